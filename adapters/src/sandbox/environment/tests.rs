//! The store and the footprint, around set-ups that are plain shell commands.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use tollgate_workflows::effect::SetupCause;

use super::footprint::Snapshot;
use super::store::{Environment, Store};
use super::{Lease, cause};
use crate::sandbox::finished::Finished;
use crate::sandbox::supervisor::Exit;
use crate::workspace::FileIds;

type Files<'a> = &'a [(&'a str, &'a str)];

const BASE: Files = &[
    ("deps.txt", "left-pad"),
    ("README.md", "A shop."),
    ("schema/order.txt", "order"),
    ("bin/setup", "if [ -d \"$PWD/migrations\" ]; then cat migrations/*; fi"),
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
        shell(script, &tree, &own);
        let footprint = before.footprint().unwrap().with_named(&[script.into()], &ids(&[]));
        self.store().add(key, footprint, &ids(&[]), None, &tree, &own).unwrap()
    }

    fn lease(&self, tree: &Path, own: &Path, is_for_checks: bool) -> Lease {
        let environment = self.store().find("key", &ids(&[])).unwrap().unwrap();
        environment.lease(tree, own, is_for_checks).unwrap()
    }

    fn folders(&self) -> Vec<PathBuf> {
        let all = fs::read_dir(self.0.path().join("store")).unwrap().map(|it| it.unwrap().path());
        all.filter(|path| path.is_dir()).collect()
    }
}

/// Gives what it printed.
fn shell(script: &str, tree: &Path, own: &Path) -> String {
    let mut shell = Command::new("sh");
    shell.args(["-ec", script]).current_dir(tree).env_clear().env("HOME", own.join("home"));
    let output = shell.env("PATH", std::env::var_os("PATH").unwrap()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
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
    let script = "mkdir deps web/deps; cp d*.txt deps/; cat schema/* >deps/all; sh bin/setup; test -f extra.cfg || :";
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
        (("migrations/1.sql", "new"), false),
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
    bench.build("key", script);
    for is_for_checks in [true, false] {
        let (tree, own) = bench.checkout(BASE);
        let added = bench.lease(&tree, &own, is_for_checks).added;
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
    environment.lease(&tree, &own, true).unwrap();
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
        let finished = Finished { exit, cause: None, stdout, stderr, blocked, notes: Vec::new() };
        assert_eq!(cause::of(&finished, false), expected, "{output}");
    }
}

#[test]
fn nothing_that_a_run_does_to_its_copy_reaches_the_next_run() {
    let look =
        "(ls -lRA deps; cd; ls -lRA) | awk 'NF > 2 { print $1, $NF }'; cat deps/*/* ~/tools/*";
    let bench = Bench::new();
    bench.build(
        "key",
        "mkdir -p deps/a deps/b ~/tools; echo one >deps/a/x; echo two >deps/b/x; echo six >~/tools/x",
    );
    let run = |script: &str| {
        let (tree, own) = bench.checkout(BASE);
        let lease = bench.lease(&tree, &own, true);
        let seen = shell(look, &tree, &own);
        shell(script, &tree, &own);
        lease.give_back().unwrap();
        seen
    };
    let clean = run(":");
    for script in [
        "cp -p deps/a/x old; echo bad >deps/a/x; touch -r old deps/a/x",
        "mv deps/a c; mv deps/b deps/a; mv c deps/b",
        "echo bad >deps/a/new; echo bad >~/.profile",
        "chmod 000 deps/a/x ~/tools",
        "rm -r deps/b; ln -s a deps/b",
        "mv deps moved; ln -s moved deps; echo bad >>deps/b/x",
        "rm -r deps ~/tools",
    ] {
        run(script);
        assert_eq!(run(":"), clean, "{script}");
    }
}

#[test]
fn what_a_home_held_before_its_copy_does_not_go_into_the_spare() {
    let bench = Bench::new();
    bench.build("key", "mkdir ~/tools; echo one >~/tools/x");
    let (tree, own) = bench.checkout(BASE);
    shell("mkdir ~/tools; echo bad | tee ~/tools/x >~/tools/own", &tree, &own);
    bench.lease(&tree, &own, false).give_back().unwrap();
    let (tree, own) = bench.checkout(BASE);
    bench.lease(&tree, &own, false);
    assert_eq!(shell("cat ~/tools/*", &tree, &own), "one\n");
}

#[test]
fn a_spare_is_moved_into_the_next_run_unless_it_is_incomplete() {
    let bench = Bench::new();
    bench.build("key", "mkdir deps; echo one >deps/x");
    let (spare, look) = (bench.folders().remove(0).join("spare/tree/deps/x"), "cat deps/x");
    let take = || {
        let (tree, own) = bench.checkout(BASE);
        let lease = bench.lease(&tree, &own, false);
        lease.replace().unwrap();
        (shell(look, &tree, &own), tree.join("deps/x").metadata().unwrap().ino())
    };
    take();
    let inode = spare.metadata().unwrap().ino();
    assert_eq!(take(), ("one\n".into(), inode));
    fs::write(&spare, "").unwrap();
    assert_eq!(take().0, "one\n");
}

#[test]
fn a_setup_that_reads_the_commit_or_writes_to_git_is_noticed() {
    let bench = Bench::new();
    for (script, uses_git) in [
        ("cat .git/config", false),
        ("cat .git/packed-refs", true),
        ("echo more >>.git/config", true),
        ("touch .git/refs/v1", true),
    ] {
        let git = [(".git/config", "a"), (".git/packed-refs", "b"), (".git/refs/main", "c")];
        let (tree, own) = bench.checkout(&git);
        let before = Snapshot::take(&tree, &own).unwrap();
        shell(script, &tree, &own);
        assert_eq!(before.footprint().unwrap().uses_git, uses_git, "{script}");
    }
}
