//! Toolchains under version managers, in a home that also holds their settings.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use serde_json::json;
use tollgate_rig::Site;

use super::projects::passes;
use super::{configure, scripted, shop};
use crate::installed;

const PRIVATE: &str = "private-setting";

struct Laptop {
    site: Site,
    home: PathBuf,
}

impl Laptop {
    /// `on_path` are folders in the home.
    async fn new(files: &[(&str, &str)], on_path: &[&str]) -> Self {
        let mut site = shop(files, "").await;
        let home = site.folder().with_file_name("home");
        let own = String::from_iter(on_path.iter().map(|it| format!("{}/{it}:", home.display())));
        site.set_env("PATH", &(own + &site.env["PATH"]));
        Self { site, home }
    }

    fn write(&self, path: &str, text: &str) {
        self.site.write(self.home.join(path), text);
    }

    fn install(&self, path: &str, script: &str) {
        self.write(path, &format!("{script}\n"));
        fs::set_permissions(self.home.join(path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// A program that finds what it prints in its own installation.
    fn install_version(&self, top: &str, name: &str, version: &str) {
        let script = "#!/bin/sh\ncat \"$(dirname \"$(readlink -f \"$0\")\")/../lib/version\"";
        self.install(&format!("{top}/bin/{name}"), script);
        self.write(&format!("{top}/lib/version"), version);
    }

    fn link(&self, path: &str, target: impl Into<PathBuf>) {
        fs::create_dir_all(self.home.join(path).parent().unwrap()).unwrap();
        symlink(target.into(), self.home.join(path)).unwrap();
    }

    /// Each command has to print its text, and none of the home's settings may be readable.
    async fn prints(&self, expected: &[(&str, &str)], more: &str) {
        let prints = expected
            .iter()
            .map(|(command, text)| format!("{command} | tee /dev/stderr | grep -qxF '{text}'"));
        let hides = format!("! grep -rsI {PRIVATE} {}", self.home.display());
        let checks = json!(Vec::from_iter(prints.chain([hides])));
        let agent = scripted("echo CRITERIA_MET:all");
        configure(
            &self.site,
            &format!("checks = {checks}\n{more}\n[delivery]\nrepair_rounds = 0\n{agent}"),
        );
        passes(&self.site).await;
    }
}

#[tokio::test]
async fn mise_with_its_shims_or_activated() {
    const DATA: &str = ".local/share/mise";
    for on_path in ["shims", "installs/node/22/bin"] {
        let pins = "[tools]\nnode = '18'\n[tasks.which]\nrun = 'node'\n";
        let laptop =
            Laptop::new(&[("mise.toml", pins)], &[&format!("{DATA}/{on_path}"), ".local/bin"])
                .await;
        for (tool, version) in [("node", "18.20.4"), ("node", "22.1.0"), ("deno", "2.1.0")] {
            laptop.install_version(&format!("{DATA}/installs/{tool}/{version}"), tool, version);
        }
        laptop.link(".local/bin/mise", format!("{}/mise", installed::path("PEER_MISE")));
        let settings = format!("[tools]\nnode = '22'\ndeno = '2'\n[env]\nTOKEN = '{PRIVATE}'\n");
        laptop.write(".config/mise/config.toml", &settings);
        laptop.write(&format!("{DATA}/installs/node/18.20.4/etc/npmrc"), PRIVATE);
        // The real program makes the shims, and links such as `22`.
        let (mise, home) = (laptop.home.join(".local/bin/mise"), laptop.home.display().to_string());
        let arguments = ["MISE_OFFLINE=1", mise.to_str().unwrap(), "-C", &home, "install"];
        laptop.site.start_program("env", &arguments).finish().await.exits(0);
        assert!(laptop.home.join(DATA).join(on_path).join("node").exists());

        let expected = [
            ("node", "18.20.4"),
            ("deno", "2.1.0"),
            ("mise install && mise run which", "18.20.4"),
            ("mise exec node@22 -- node", "22.1.0"),
        ];
        laptop.prints(&expected, "").await;
    }
}

#[tokio::test]
async fn asdf_in_its_shell_and_its_go_version() {
    for program in [".asdf/bin", "bin"] {
        let files = [(".tool-versions", "nodejs 18.20.4\r\ngolang 1.22.1 # for the server\r\n")];
        let laptop = Laptop::new(&files, &[".asdf/shims", program]).await;
        laptop.install(&format!("{program}/asdf"), "#!/bin/sh\nexit 1");
        for (top, name, version) in [
            ("nodejs/18.20.4", "node", "18.20.4"),
            ("nodejs/22.1.0", "node", "22.1.0"),
            ("golang/1.22.1/go", "go", "1.22.1"),
            ("ruby/3.2.0", "ruby", "3.2.0"),
            ("ruby/3.3.0", "ruby", "3.3.0"),
        ] {
            laptop.install_version(&format!(".asdf/installs/{top}"), name, version);
            let shim = format!("#!/usr/bin/env bash\nexec asdf exec \"{name}\" \"$@\"");
            laptop.install(&format!(".asdf/shims/{name}"), &shim);
        }
        laptop.write(".tool-versions", &format!("nodejs 22.1.0\nruby 3.2.0\n# {PRIVATE}\n"));
        laptop.write(".asdfrc", PRIVATE);
        laptop.prints(&[("node", "18.20.4"), ("go", "1.22.1"), ("ruby", "3.2.0")], "").await;
    }
}

#[tokio::test]
async fn the_pythons_and_tools_of_uv_beside_a_pyenv_that_lacks_the_version() {
    const UV: &str = ".local/share/uv";
    let files = [(".python-version", "3.13\n"), ("Makefile", "lint:\n\t@lint\n")];
    let laptop = Laptop::new(&files, &[".pyenv/shims", ".local/bin"]).await;
    let python = |version: &str| format!("{UV}/python/cpython-{version}-linux-x86_64-gnu");
    laptop.install_version(&python("3.13.1"), "python3", "3.13.1");
    laptop.install_version(&python("3.9.2"), "python3.9", "3.9.2");
    laptop.write(&format!("{}/lib/python3.9/os.py", python("3.9.2")), "");
    laptop.link(&python("3.9"), laptop.home.join(python("3.9.2")));
    let tool = format!("{UV}/tools/lint");
    laptop
        .link(&format!("{tool}/bin/python"), laptop.home.join(python("3.9")).join("bin/python3.9"));
    let its_python = laptop.home.join(&tool).join("bin/python");
    laptop.install(&format!("{tool}/bin/lint"), &format!("#!{}", its_python.display()));
    for file in ["pyvenv.cfg", "lib/python3.9/lint.py"] {
        laptop.write(&format!("{tool}/{file}"), "");
    }
    laptop.link(".local/bin/lint", laptop.home.join(&tool).join("bin/lint"));
    for file in [&format!("{tool}/uv-receipt.toml"), &format!("{UV}/credentials/credentials.toml")]
    {
        laptop.write(file, PRIVATE);
    }
    laptop.install_version(".pyenv/versions/3.11.7", "tox", "tox of 3.11.7");
    laptop.write(".pyenv/version", "3.11.7\n");
    let versions = laptop.home.join(".pyenv/versions");
    let shim = format!(
        "#!/bin/sh\nexec {}/${{PYENV_VERSION:-$(cat .python-version)}}/bin/tox",
        versions.display()
    );
    laptop.install(".pyenv/shims/tox", &shim);
    let expected = [
        ("python3", "3.13.1"),
        ("python3.9", "3.9.2"),
        ("make lint", "3.9.2"),
        ("tox", "tox of 3.11.7"),
    ];
    laptop.prints(&expected, "").await;
}

#[tokio::test]
async fn a_failed_check_names_the_version_that_is_missing() {
    let laptop = Laptop::new(&[(".nvmrc", "16")], &[]).await;
    laptop.install_version(".nvm/versions/node/v22.1.0", "node", "22.1.0");
    configure(
        &laptop.site,
        &format!("checks = ['false']\n[delivery]\nrepair_rounds = 0\n{}", scripted("")),
    );
    laptop.site.run_with(&["deliver", "1"], "approve\n").await.exits(3).shows("asks for `node 16`");
}

#[tokio::test]
async fn caches_and_the_user_work_on_a_bubblewrap_without_overlays() {
    let mut laptop = Laptop::new(&[], &[]).await;
    let path = format!("{}:{}", installed::path("PEER_OLD_BUBBLEWRAP"), laptop.site.env["PATH"]);
    laptop.site.set_env("PATH", &path);
    laptop.write(".cache/shop/old", "old\n");
    let expected = [
        ("tr '\\n' , < ~/.cache/shop/old", "old,more,"),
        ("test $(id -u) != 0 && getent passwd $(id -u) | cut -d: -f1,6", "tollgate:/sandbox/home"),
    ];
    let config = "setup = ['echo more >> ~/.cache/shop/old']\nsandbox.caches = ['~/.cache/shop']";
    laptop.prints(&expected, config).await;
    assert_eq!(fs::read_to_string(laptop.home.join(".cache/shop/old")).unwrap(), "old\n");
}
