use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use tollgate_workflows::english;

use crate::sandbox::bubblewrap::{remedy, shown_and_masked};
use crate::sandbox::toolchain::{Machine, Toolchain, programs_in};

fn make(top: &Path, files: &[&str]) {
    for path in files.iter().map(|file| top.join(file)) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let is_script = ["tools/bin/rake", "maven/bin/mvn"].iter().any(|it| path.ends_with(it));
        fs::write(&path, if is_script { "#!/bin/sh" } else { "x" }).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }
}

#[test]
fn toolchains_in_the_home_are_shown_and_the_rest_of_it_is_not() {
    let folder = tempfile::tempdir().unwrap();
    let home = folder.path().canonicalize().unwrap();
    let needed = [
        ".cargo/bin/cargo",
        ".rustup/toolchains/stable",
        ".pyenv/shims/python3",
        ".pyenv/versions/3/bin/python3",
        ".nvm/v20/bin/node",
        ".nvm/v20/lib/npm.js",
        ".local/bin/uv",
        ".local/share/claude/versions/2",
        "bin/java",
        "shop/bin/go",
        "bin/lint",
        ".cargo/bin/cargo-nextest",
        ".local/bin/python3.12",
        "conda/bin/pip",
        "conda/lib/python3/os.py",
        "maven/bin/mvn",
        "maven/lib/maven.jar",
        "maven/conf/logging/simplelogger.properties",
        "venv/bin/python",
        "venv/lib/site.py",
        "venv/pyvenv.cfg",
        "tools/bin/rake",
    ];
    let private = [
        ".cargo/credentials.toml",
        ".ssh/id",
        ".local/lib/x",
        ".local/share/keys",
        "lib/x",
        "shop/lib/x",
        "shop/.git/config",
        "bin/deploy",
        ".local/bin/backup.sh",
        ".cargo/bin/.env",
        ".rustup/token",
        ".pyenv/versions/conda/envs/prod/conda-meta/state",
        ".nvm/v20/etc/npmrc",
        ".nvm/v20/lib/node_modules/npm/npmrc",
        "conda/.condarc",
        "conda/conda-meta/state",
        "conda/envs/prod/bin/python",
        "conda/etc/conda/activate.d/keys.sh",
        "maven/conf/settings.xml",
        "venv/pip.conf",
        "venv/bin/activate",
        "tools/bin/database.sh",
        "tools/lib/keys.sh",
        "shadowed/bin/node",
        "shadowed/lib/x",
        ".pyenv/versions/shop/pyvenv.cfg",
        ".pyenv/versions/shop/lib/x",
    ];
    make(&home, &[&needed[..], &private].concat());
    symlink(home.join(needed[7]), home.join(".local/bin/claude")).unwrap();
    let path = [
        "venv/bin",
        ".cargo/bin",
        ".pyenv/shims",
        ".nvm/v20/bin",
        ".local/bin",
        "bin",
        "shop/bin",
        "",
        "gone",
    ];
    let path = path.iter().chain(&["conda/bin", "maven/bin", "tools/bin", "shadowed/bin"]);
    let path = Vec::from_iter(path.map(|folder| home.join(folder)));
    let agent = home.join(".local/bin/claude");
    let named = [vec![agent.clone()], programs_in("CI=1 timeout 60 lint && make deploy")].concat();

    let machine = Machine { folders: path, variables: [].into(), home: Some(home.clone()) };
    let found = Toolchain::on(&machine, &named, None);
    let is_shown = |file: &&str| {
        let holds_it = |path: &PathBuf| home.join(file).starts_with(path);
        found.paths.iter().any(holds_it) && !found.private.iter().any(holds_it)
    };
    assert_eq!(found.links[&agent], home.join(needed[7]));
    assert_eq!(needed.into_iter().find(|file| !is_shown(file)), None);
    assert_eq!(private.into_iter().find(is_shown), None);
    assert_eq!(found.variables["RUSTUP_HOME"], home.join(".rustup"));
}

#[test]
fn what_is_hidden_is_covered_wherever_it_would_appear() {
    let folder = tempfile::tempdir().unwrap();
    let at = |paths: &[&str]| Vec::from_iter(paths.iter().map(|path| folder.path().join(path)));
    make(folder.path(), &["opt/bin/x", "opt/config", "opt/data/key", "opt/data/bin/x"]);
    symlink("opt", folder.path().join("alias")).unwrap();
    symlink("opt/data", folder.path().join("inner")).unwrap();
    let wanted = at(&["opt", "opt/bin", "alias", "inner/bin"]).into_iter().collect();
    let hidden: Vec<PathBuf> = at(&["opt/config", "inner", "opt/data/key"]);
    let masked = at(&["alias/config", "alias/data", "opt/config", "opt/data"]);
    assert_eq!(shown_and_masked(wanted, &hidden), (at(&["alias", "opt"]), masked));
}

#[test]
fn the_remedy_fits_what_bubblewrap_said_and_how_the_kernel_is_set() {
    let ubuntu = |name: &str| name.contains("apparmor").then(|| "1".into());
    for said in
        ["bwrap: setting up uid map: Permission denied", "bwrap: loopback: Failed RTM_NEWADDR"]
    {
        assert!(english(&remedy(said, ubuntu)).contains("bwrap-userns-restrict"));
        assert!(english(&remedy(said, |_| None)).contains("Docker"));
    }
    assert!(english(&remedy("bwrap: Can't make overlay mount", ubuntu)).contains("caches"));
    assert!(english(&remedy("bwrap: Can't find source path /x", ubuntu)).contains("paths"));
}

#[test]
fn a_command_names_the_programs_that_it_starts_and_not_their_arguments() {
    let script = "# deploy\nif ! ruff check; then env A=1 just fix \\\n deploy | tee log; fi\n\
                  ./local.sh \"$(mypy .)\" && sh -c 'tox -k x' && tox -k '(deploy or a)'";
    assert_eq!(
        programs_in(script),
        ["ruff", "just", "tee", "fi", "mypy", "tox", "tox"].map(PathBuf::from)
    );
}
