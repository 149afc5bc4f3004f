use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use tempfile::TempDir;
use tollgate_cases::cases;

use super::pins::{Format, Pin};
use super::{Machine, Toolchain, look_up, version};

const MISE: &str = ".local/share/mise/installs";
const UV: &str = ".local/share/uv/python";

struct Home {
    _folder: TempDir,
    path: PathBuf,
}

impl Home {
    fn with(programs: &[&str]) -> Self {
        let _folder = tempfile::tempdir().unwrap();
        let home = Self { path: _folder.path().canonicalize().unwrap(), _folder };
        for program in programs {
            home.write(program, "");
            let mode = fs::Permissions::from_mode(0o755);
            fs::set_permissions(home.path.join(program), mode).unwrap();
        }
        home
    }

    fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.path.join(path).parent().unwrap()).unwrap();
        fs::write(self.path.join(path), text).unwrap();
    }

    /// For a repository with these files.
    fn toolchain(&self, on_path: &[&str], files: &[(&str, &str)]) -> Toolchain {
        let _ = fs::remove_dir_all(self.path.join("repo"));
        files.iter().for_each(|(name, text)| self.write(&format!("repo/{name}"), text));
        self.for_the_repo(on_path)
    }

    fn for_the_repo(&self, on_path: &[&str]) -> Toolchain {
        let folders = on_path.iter().map(|folder| self.path.join(folder)).collect();
        let machine = Machine { folders, variables: [].into(), home: Some(self.path.clone()) };
        Toolchain::on(&machine, &[], Some(&self.path.join("repo")))
    }

    /// Where the sandbox finds the program, which has to be shown there.
    fn which(&self, toolchain: &Toolchain, name: &str) -> String {
        let folders = Vec::from_iter(std::env::split_paths(&toolchain.variables["PATH"]));
        let program = look_up(&folders, Path::new(name)).unwrap();
        assert!(toolchain.paths.iter().any(|shown| program.starts_with(shown)), "{program:?}");
        program.strip_prefix(&self.path).unwrap().display().to_string()
    }
}

#[test]
fn a_repository_gets_the_version_that_it_asks_for_from_whichever_manager_has_it() {
    let (node_18, node_20) =
        (&*format!("{MISE}/node/18.20.4/bin/node"), &*format!("{MISE}/node/20.9.0/bin/node"));
    let (node_22, newer_20) =
        (".nvm/versions/node/v22.1.0/bin/node", ".asdf/installs/nodejs/20.10.0/bin/node");
    let uv = &*format!("{UV}/cpython-3.12.4-linux-x86_64-gnu/bin/python3");
    let preview = &*format!("{UV}/cpython-3.12.5rc1-linux-x86_64-gnu/bin/python3");
    let (pyenv, go) =
        (".pyenv/versions/3.1.5/bin/python3", ".asdf/installs/golang/1.22.1/go/bin/go");
    let just = &*format!("{MISE}/aqua-casey-just/1.40.0/just");
    let shim = ".local/share/mise/shims/node";
    let home =
        Home::with(&[node_18, node_20, node_22, newer_20, uv, preview, pyenv, go, just, shim]);
    home.write(".config/mise/config.toml", "[tools]\nnode = '18'\n");
    for (file, text, program, expected) in [
        ("README.md", "", "node", node_18),
        (".nvmrc", "\u{feff}v20.9.0\r\n", "node", node_20),
        (".nvmrc", "20", "node", newer_20),
        (".nvmrc", "20.3.1", "node", newer_20),
        (".nvmrc", "lts/Jod", "node", node_22),
        (".node-version", "lts/*", "node", node_22),
        (".tool-versions", "# Tools\nnodejs 22.1.0 # the newest\n", "node", node_22),
        (".tool-versions", "golang 1.22.1\n", "go", go),
        ("mise.toml", "[tools]\nnode = ['99', { version = '20.9' }]", "node", node_20),
        (".config/mise.toml", "tools.'aqua:casey/just' = 'latest'", "just", just),
        (".python-version", "3.12\n", "python3", uv),
        (".python-version", "3.1\n", "python3", pyenv),
    ] {
        let toolchain = home.toolchain(&[".local/share/mise/shims"], &[(file, text)]);
        assert_eq!(home.which(&toolchain, program), expected, "{file}: {text}");
        assert_eq!(toolchain.missing, []);
    }
}

#[test]
fn a_missing_version_gives_the_usual_one_and_a_note() {
    let usual = ".pyenv/versions/3.11.7/bin/python3";
    let home = Home::with(&[usual, ".pyenv/versions/shop/bin/python3", "private/bin/python3"]);
    home.write(".pyenv/version", "3.11.7\n");
    home.write(".pyenv/versions/shop/pyvenv.cfg", "");
    for wanted in ["3.9", "shop", "../../private"] {
        let toolchain = home.toolchain(&[], &[(".python-version", wanted)]);
        assert_eq!(home.which(&toolchain, "python3"), usual);
        assert_eq!(toolchain.variables["PYENV_VERSION"], "3.11.7");
        assert_eq!(toolchain.missing[0].versions, [wanted]);
    }
}

#[test]
fn a_link_out_of_the_repository_is_not_read() {
    let home = Home::with(&[".nvm/versions/node/v22.1.0/bin/node", "repo/README.md"]);
    home.write("token", "a-private-word");
    symlink("../token", home.path.join("repo/.nvmrc")).unwrap();
    assert_eq!(home.for_the_repo(&[]).missing, []);
}

#[test]
fn rustup_is_told_the_installed_toolchain_that_the_file_means() {
    let names = ["stable", "1.80.1", "nightly", "nightly-2025-01-01"];
    let name = |channel: &str| format!("{channel}-x86_64-unknown-linux-gnu");
    let programs = names.map(|it| format!(".rustup/toolchains/{}/bin/rustc", name(it)));
    let home = Home::with(&programs.each_ref().map(String::as_str));
    home.write(
        &format!(
            ".rustup/toolchains/{}/lib/rustlib/multirust-channel-manifest.toml",
            name("stable")
        ),
        "[pkg.rustc]\nversion = \"1.90.0 (1159e78c4 2025-09-14)\"\n",
    );
    for (file, text, expected) in [
        ("rust-toolchain", "nightly\n", Some("nightly")),
        ("rust-toolchain", "[toolchain]\nchannel = '1.80'", Some("1.80.1")),
        ("rust-toolchain.toml", "toolchain.channel = '1.90.0'", Some("stable")),
        ("rust-toolchain.toml", "toolchain.channel = 'stable'", Some("stable")),
        ("rust-toolchain.toml", "toolchain.channel = '1.70.0'", None),
    ] {
        let chosen = home.toolchain(&[], &[(file, text)]).variables.remove("RUSTUP_TOOLCHAIN");
        assert_eq!(chosen, expected.map(|it| name(it).into()), "{text}");
    }
}

proptest! {
    #![proptest_config(cases(256))]

    #[test]
    fn every_format_gives_the_version_that_was_written(
        written in "[0-9]{1,2}(\\.[0-9]{1,2}){0,2}",
        end in "(\n|\r\n| # \\PC{0,10}\n)?",
    ) {
        for (text, format) in [
            (format!("[tools]\nnode = '{written}'{end}"), Format::Mise),
            (format!("nodejs\t{written}{end}"), Format::ToolVersions),
            (format!("{written}{end}"), Format::Of("node")),
        ] {
            let expected = Pin { tool: "node".into(), versions: vec![written.clone()] };
            prop_assert_eq!(Pin::parse(&text, format), [expected]);
        }
    }

    #[test]
    fn no_text_gives_an_empty_pin_or_a_version_of_another_number(text in "\\PC{0,30}") {
        for format in [Format::Mise, Format::ToolVersions, Format::Of("node"), Format::Rustup] {
            prop_assert!(Pin::parse(&text, format).iter().all(|pin| !pin.versions.is_empty()));
        }
        let wanted = format!("7{text}");
        prop_assert!(!version::matches(&wanted, "17.0.1"));
    }
}
