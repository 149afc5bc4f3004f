//! Real git, on repositories that each test makes.

mod attributes;
mod browse;
mod commit;
mod conventions;
mod crashes;
mod excluded;
mod filters;
mod http;
mod info;
mod lfs;
mod merge;
mod planted;
mod prepare;
mod push;
mod rebuild;
mod remove;
mod renames;
mod submodules;
mod sync;
mod test_paths;
mod transfer;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};

use tempfile::TempDir;
use tollgate_events::forge::{ForgeKind, Repo};
use tollgate_events::run::FailureKind;
use tollgate_events::worktree::{Change, CheckResult, WorktreeInfo};
use tollgate_workflows::effect::{Failure, OnCommit, Preparation, Pushed, SyncBranch, Synced};

use super::*;

const REPO: &str = "acme/shop";
const BRANCH: &str = "feat/issue/7";
const SECRET: &str = "xoxb-dummy-0123456789";

/// A bare remote whose trunk is `develop`, and a person's clone of it.
struct World {
    top: TempDir,
    remote: PathBuf,
    person: PathBuf,
    workspaces: Workspaces,
}

/// A prepared run.
struct TestRun<'a> {
    workspaces: &'a Workspaces,
    worktree: Worktree,
    info: WorktreeInfo,
    tree: PathBuf,
}

impl World {
    fn empty(flags: &[&str]) -> Self {
        let top = tempfile::tempdir().unwrap();
        let (remote, person) = (top.path().join("remote.git"), top.path().join("person"));
        git(top.path(), &[&["init", "--bare", "-b", "develop", "remote.git"], flags].concat());
        git(top.path(), &[&["init", "-b", "develop", "person"], flags].concat());
        git(&person, &["remote", "add", "origin", remote.to_str().unwrap()]);
        let workspaces = workspaces(top.path(), remote.to_str().unwrap(), None);
        Self { top, remote, person, workspaces }
    }

    fn new() -> Self {
        let world = Self::empty(&[]);
        let files =
            [("a.txt", "a\n"), ("src/b.txt", "1\n2\n3\n4\n5\n"), (".gitignore", "target/\n")];
        world.publish("develop", &files);
        world
    }

    /// The person commits these, and whatever else is in their clone, and pushes.
    fn publish(&self, branch: &str, files: &[(&str, &str)]) -> String {
        write(&self.person, files);
        git(&self.person, &["add", "--all"]);
        git(&self.person, &["commit", "--allow-empty", "-m", "By a person"]);
        git(&self.person, &["push", "--force", "origin", &format!("HEAD:refs/heads/{branch}")]);
        git(&self.person, &["rev-parse", "HEAD"])
    }

    fn switch_to(&self, branch: &str) {
        git(&self.person, &["fetch", "origin", branch]);
        git(&self.person, &["checkout", "--detach", "FETCH_HEAD"]);
    }

    fn tip(&self, branch: &str) -> String {
        git(&self.remote, &["rev-parse", &format!("refs/heads/{branch}")])
    }

    fn branches(&self) -> Vec<String> {
        let listed = git(&self.remote, &["for-each-ref", "--format=%(refname:short)"]);
        listed.lines().map(String::from).collect()
    }

    async fn run(&self) -> TestRun<'_> {
        start(&self.workspaces, worktree(), &asked()).await.unwrap()
    }
}

impl TestRun<'_> {
    async fn open(&self) -> OpenWorktree {
        self.workspaces.open(&self.worktree).await.unwrap()
    }

    async fn try_commit(&self) -> Result<Change, Failure> {
        self.open().await.commit("Add it\n\nRefs #7").await
    }

    async fn commit(&self, files: &[(&str, &str)]) -> Change {
        write(&self.tree, files);
        self.try_commit().await.unwrap()
    }

    async fn push(&self, change: &Change) -> Result<OnCommit<Pushed>, Failure> {
        self.workspaces.push_commit(&self.worktree, &change.commit, false).await
    }

    async fn deliver(&self, files: &[(&str, &str)]) -> Change {
        let change = self.commit(files).await;
        assert_eq!(self.push(&change).await, pushed(&self.info.branch));
        change
    }

    /// The change, and whether there was a conflict.
    async fn sync(&self) -> (Change, bool) {
        let Synced { change, conflict, .. } = self.synced().await;
        (change, conflict)
    }

    async fn synced(&self) -> Synced {
        self.workspaces.sync_branch(&sync_of(&self.worktree)).await.unwrap().unwrap()
    }

    async fn remove(&self) -> Option<String> {
        self.workspaces.dirs(&self.worktree).remove().await.unwrap()
    }

    fn folder(&self) -> &Path {
        self.tree.parent().unwrap()
    }
}

/// Has a worker make these changes. Gives its tree's status from before them.
async fn on_a_worker(run: &TestRun<'_>, work: impl FnOnce(&Path)) -> String {
    let (opened, elsewhere) = (run.open().await, tempfile::tempdir().unwrap());
    let (snapshot, bundle) = opened.export_snapshot(None).await.unwrap();
    let snapshot = serde_json::from_value(serde_json::json!(snapshot)).unwrap();
    let mirror = workspaces(elsewhere.path(), "", None).mirror(snapshot, bundle).await.unwrap();
    let status = status(mirror.worktree.tree());
    work(mirror.worktree.tree());
    let (returned, bundle) = mirror.export_changes().await.unwrap();
    opened.import_changes(returned, bundle).await.unwrap();
    status
}

/// What a failed check would be told of the submodules and LFS files.
async fn missing(run: &TestRun<'_>) -> String {
    let mut failed = CheckResult { command: "make".into(), passed: false, output: String::new() };
    run.open().await.name_missing_contents(&mut failed, Default::default());
    failed.output
}

/// The same token for every repository.
struct Token(&'static str);

#[async_trait]
impl GitCredential for Token {
    async fn password(&self, _: &str) -> Result<SecretString, Failure> {
        Ok(self.0.into())
    }

    async fn author(&self) -> Result<Author, Failure> {
        Ok(Author::default())
    }
}

fn status(folder: &Path) -> String {
    git(folder, &["status", "--porcelain"])
}

fn lines(change: &Change) -> Vec<(&str, Option<u64>)> {
    change.files.iter().map(|file| (&*file.path, file.lines)).collect()
}

fn workspaces(top: &Path, address: &str, github: Option<Arc<dyn GitCredential>>) -> Workspaces {
    let options = Options {
        local: crate::local::LocalForge { folder: Default::default(), paths: Default::default() },
        folder: top.join("work"),
        remotes: [(REPO.into(), address.into())].into(),
        credentials: github.into_iter().map(|it| (ForgeKind::Github, it)).collect(),
        commits: BTreeMap::new(),
        secrets: Secrets::new([("SLACK_BOT_TOKEN".into(), SECRET.into())]),
        network: crate::Network::for_tests(),
    };
    Workspaces::with_variables(options, Vec::new())
}

async fn start<'a>(
    workspaces: &'a Workspaces,
    worktree: Worktree,
    asked: &Preparation,
) -> Result<TestRun<'a>, Failure> {
    let info = workspaces.prepare_branch(&worktree, asked).await?;
    Ok(TestRun { tree: workspaces.dirs(&worktree).tree, workspaces, worktree, info })
}

fn worktree() -> Worktree {
    static RUNS: AtomicU64 = AtomicU64::new(1);
    let run = format!("{:032x}", RUNS.fetch_add(1, Ordering::Relaxed)).parse().unwrap();
    Worktree {
        name: None,
        recipe: None,
        setup: Default::default(),
        run,
        repo: Repo { forge: ForgeKind::Github, name: REPO.into() },
    }
}

fn sync_of(worktree: &Worktree) -> SyncBranch {
    SyncBranch { worktree: worktree.clone(), keeps_files: true }
}

fn local_worktree(path: &Path) -> Worktree {
    Worktree {
        repo: Repo { forge: ForgeKind::Local, name: path.display().to_string() },
        ..worktree()
    }
}

fn asked() -> Preparation {
    Preparation {
        kind: "feat".into(),
        takes_over: None,
        branch: BRANCH.into(),
        base: None,
        glossary: "GLOSSARY.md".into(),
        query: "refund".into(),
        max_glossary_chars: 400,
        commands: Vec::new(),
        earlier_run: None,
    }
}

fn pushed(branch: &str) -> Result<OnCommit<Pushed>, Failure> {
    Ok(Ok(Pushed::To { branch: branch.into() }))
}

fn paths(change: &Change) -> Vec<&str> {
    change.files.iter().map(|file| file.path.as_str()).collect()
}

#[track_caller]
fn assert_fails<T>(result: Result<T, Failure>, kind: FailureKind, words: &[&str]) -> String {
    let Err(failure) = result else { panic!("it did not fail with {words:?}") };
    let message = failure.to_string();
    assert_eq!(failure.kind, kind, "{message}");
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
    message
}

fn program(name: &str) -> Command {
    let mut command = Command::new(name);
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    command.env("GIT_CONFIG_NOSYSTEM", "1");
    command
}

#[track_caller]
fn git(folder: &Path, arguments: &[&str]) -> String {
    let who = ["-c", "user.name=A Person", "-c", "user.email=person@example.com"];
    let output = program("git").current_dir(folder).args(who).args(arguments).output().unwrap();
    assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
}

fn write(folder: &Path, files: &[(&str, &str)]) {
    for (name, content) in files {
        fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
        fs::write(folder.join(name), content).unwrap();
    }
}

fn read(folder: &Path, name: &str) -> String {
    fs::read_to_string(folder.join(name)).unwrap()
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

fn script(folder: &Path, name: &str, body: &str) {
    write(folder, &[(name, &format!("#!/bin/sh\n{body}\n"))]);
    set_mode(&folder.join(name), 0o755);
}

fn fifo(path: &Path) {
    assert!(program("mkfifo").arg(path).status().unwrap().success());
}

/// Every regular file beneath it, with its content.
fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut all = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        match entry.file_type().unwrap() {
            kind if kind.is_dir() => all.extend(contents(&entry.path())),
            kind if kind.is_file() => all.extend([(entry.path(), fs::read(entry.path()).unwrap())]),
            _ => {}
        }
    }
    all
}
