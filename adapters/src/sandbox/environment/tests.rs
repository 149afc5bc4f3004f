//! The store and the footprint, around set-ups that are plain shell commands.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;
use tollgate_workflows::effect::SetupCause;

use super::cause;
use super::footprint::Snapshot;
use super::store::{Environment, Store};
use crate::sandbox::finished::Finished;
use crate::sandbox::supervisor::Exit;
use crate::workspace::FileIds;

type Files<'a> = &'a [(&'a str, &'a str)];

const BASE: Files = &[
    ("deps.txt", "left-pad"),
    ("README.md", "A shop."),
    ("schema/order.txt", "order"),
    ("src/main.txt", "main"),
    ("web/index.txt", "index"),
];

struct Bench(TempDir);

impl Bench {
    fn new() -> Self {
        // The system's temporary folder is often mounted without access times.
        Self(tempfile::tempdir_in(std::env::current_exe().unwrap().parent().unwrap()).unwrap())
    }

    fn store(&self) -> Store {
        fs::create_dir_all(self.0.path().join("store")).unwrap();
        Store::new(self.0.path().join("store"))
    }

    /// A tree and the folder of its home.
    fn checkout(&self, files: Files) -> (PathBuf, PathBuf) {
        let top = tempfile::tempdir_in(self.0.path()).unwrap().keep();
        let (tree, own) = (top.join("tree"), top.join("own"));
        fs::create_dir_all(own.join("home")).unwrap();
        for (path, text) in files {
            fs::create_dir_all(tree.join(path).parent().unwrap()).unwrap();
            fs::write(tree.join(path), text).unwrap();
        }
        (tree, own)
    }

    fn build(&self, key: &str, script: &str) -> Environment {
        let (tree, own) = self.checkout(BASE);
        let before = Snapshot::take(&tree, &own).unwrap();
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(&tree).env_clear().env("HOME", own.join("home"));
        assert!(shell.env("PATH", std::env::var_os("PATH").unwrap()).status().unwrap().success());
        let footprint = before.footprint().unwrap().with_named(&[script.into()], &ids(&[]));
        self.store().add(key, footprint, &ids(&[]), None, &tree, &own).unwrap()
    }

    fn folders(&self) -> Vec<PathBuf> {
        let all = fs::read_dir(self.0.path().join("store")).unwrap().map(|it| it.unwrap().path());
        all.filter(|path| path.is_dir()).collect()
    }
}

/// The base with these changes. An empty text removes the file.
fn ids(changes: Files) -> FileIds {
    let mut all: FileIds = BASE
        .iter()
        .chain(changes)
        .map(|(path, text)| (path.to_string(), text.to_string()))
        .collect();
    all.retain(|_, text| !text.is_empty());
    all
}

#[test]
fn an_environment_fits_until_something_changes_that_the_setup_depended_on() {
    let script =
        "mkdir deps web/deps; cp d*.txt deps/; cat schema/* >deps/all; test -f extra.cfg || :";
    let bench = Bench::new();
    let environment = bench.build("key", script);
    for (change, fits) in [
        (("README.md", "A better shop."), true),
        (("src/main.txt", "changed"), true),
        (("src/new/test.txt", "new"), true),
        (("deps.txt", "right-pad"), false),
        (("schema/order.txt", "changed"), false),
        (("schema/refund.txt", "new"), false),
        (("schema/order.txt", ""), false),
        (("src/yarn.lock", "new"), false),
        (("extra.cfg", "new"), false),
        (("deps/vendored.txt", "new"), false),
        (("web/index.txt", ""), false),
    ] {
        assert_eq!(environment.fits(&ids(&[change])), fits, "{change:?}");
    }
}

#[test]
fn a_file_that_was_read_before_the_setup_is_still_noticed() {
    let bench = Bench::new();
    let (tree, own) = bench.checkout(BASE);
    // It waits for the clock to move on.
    Snapshot::take(&tree, &own).unwrap();
    fs::read(tree.join("deps.txt")).unwrap();
    let before = Snapshot::take(&tree, &own).unwrap();
    fs::read(tree.join("deps.txt")).unwrap();
    assert_eq!(Vec::from_iter(before.footprint().unwrap().read), ["deps.txt"]);
}

#[test]
fn only_the_checks_get_the_setups_changes_to_the_repositorys_files() {
    let bench = Bench::new();
    let script =
        "echo pinned >>deps.txt; rm -r web; mkdir -m 500 deps; ln -s src link; echo hi >~/tool";
    let environment = bench.build("key", script);
    for is_for_checks in [true, false] {
        let (tree, own) = bench.checkout(BASE);
        let added = environment.copy_to(&tree, &own, is_for_checks).unwrap();
        assert_eq!(Vec::from_iter(added), ["deps", "link"]);
        assert_eq!(fs::read_link(tree.join("link")).unwrap(), PathBuf::from("src"));
        assert_eq!(fs::read_to_string(own.join("home/tool")).unwrap(), "hi\n");
        let deps = fs::read_to_string(tree.join("deps.txt")).unwrap();
        assert_eq!(
            (deps.contains("pinned"), !tree.join("web").exists()),
            (is_for_checks, is_for_checks)
        );
    }
}

#[test]
fn a_copy_follows_no_link_that_a_run_has_left() {
    let bench = Bench::new();
    let environment =
        bench.build("key", "mkdir web/deps ~/.cache; touch web/deps/a ~/.cache/b ~/c");
    let ((tree, own), outside) = (bench.checkout(&BASE[..1]), tempfile::tempdir().unwrap());
    symlink(outside.path(), tree.join("web")).unwrap();
    symlink(outside.path(), own.join("home/.cache")).unwrap();
    symlink(outside.path().join("c"), own.join("home/c")).unwrap();
    environment.copy_to(&tree, &own, true).unwrap();
    assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 0);
    assert!(own.join("home/.cache/b").is_file());
}

#[test]
fn another_setup_starts_with_the_downloads_and_nothing_that_was_installed() {
    let bench = Bench::new();
    let environment = bench.build(
        "key",
        "mkdir -p deps ~/.npm/_cacache ~/.local/bin target/debug/deps; touch deps/a ~/.npm/_cacache/a \
         ~/.local/bin/a target/.rustc_info.json target/debug/shop target/debug/deps/word.rlib",
    );
    let (tree, own) = bench.checkout(BASE);
    environment.copy_caches_to(&tree, &own).unwrap();
    let kept = [own.join("home/.npm/_cacache/a"), tree.join("target/debug/deps/word.rlib")];
    let gone = [own.join("home/.local/bin"), tree.join("deps"), tree.join("target/debug/shop")];
    assert_eq!((kept.map(|it| it.exists()), gone.map(|it| it.exists())), ([true; 2], [false; 3]));
}

#[test]
fn a_damaged_environment_is_not_used() {
    let damages: [fn(PathBuf); 3] = [
        |folder| fs::write(folder.join("tree/tool"), "").unwrap(),
        |folder| fs::remove_dir_all(folder.join("own")).unwrap(),
        |folder| fs::write(folder.join("manifest.json"), "{").unwrap(),
    ];
    for damage in damages {
        let bench = Bench::new();
        drop(bench.build("key", "echo whole >tool"));
        assert!(bench.store().find("key", &ids(&[])).unwrap().is_some());
        damage(bench.folders().remove(0));
        assert!(bench.store().find("key", &ids(&[])).unwrap().is_none());
        bench.store().evict(u64::MAX).unwrap();
        assert_eq!(bench.folders().len(), 0);
    }
}

#[test]
fn eviction_keeps_what_was_used_last_and_what_is_in_use() {
    let (bench, script) = (Bench::new(), "head -c 100000 /dev/zero >tool");
    let held = bench.build("held", script);
    ["used", "idle"].into_iter().for_each(|key| drop(bench.build(key, script)));
    let is_there = |key| bench.store().find(key, &ids(&[])).unwrap().is_some();
    assert!(is_there("used"));
    bench.store().evict(held.bytes()).unwrap();
    assert_eq!(["held", "used", "idle"].map(is_there), [true, true, false]);
}

#[test]
fn a_failure_is_put_down_to_its_likely_cause() {
    let missing = |name: &str| SetupCause::ProgramMissing { name: name.into() };
    let blocked = SetupCause::HostsBlocked { hosts: vec!["example.com:443".into()] };
    for (code, output, is_blocked, expected) in [
        (127, "sh: 1: pnpm: not found", false, missing("pnpm")),
        (127, "run.sh: line 3: uv: command not found", false, missing("uv")),
        (127, "/usr/bin/env: ‘node’: No such file or directory", false, missing("node")),
        (2, "make: go: No such file or directory\nmake: *** [all] Error 127", false, missing("go")),
        (1, "cat: notes.txt: No such file or directory", false, SetupCause::Unknown),
        (1, "ERR_PNPM_OUTDATED_LOCKFILE", true, SetupCause::StaleLockFile),
        (2, "error: No interpreter found for Python 3.14", true, SetupCause::ToolchainVersion),
        (
            1,
            "ERROR: No matching distribution found for old",
            false,
            SetupCause::NeedsInstallScripts,
        ),
        (1, "curl: (56) CONNECT tunnel failed", true, blocked),
    ] {
        let blocked = Vec::from_iter(is_blocked.then(|| "example.com:443".into()));
        let (exit, stdout, stderr) = (Exit::Exited(code), output.into(), String::new());
        let finished = Finished { exit, cause: None, stdout, stderr, blocked };
        assert_eq!(cause::of(&finished, false), expected, "{output}");
    }
}
