//! One installation: a working folder, a home folder and a data folder, all temporary.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;
use tokio::process::Command;
use tokio::time::{Instant, sleep};
use tollgate_fakes::authority;

use crate::{Process, Ran};

const TIMEOUT: Duration = Duration::from_secs(60);
const POLL_EVERY: Duration = Duration::from_millis(100);

pub struct Site {
    binary: PathBuf,
    root: TempDir,
    pub env: BTreeMap<String, String>,
    runs: AtomicUsize,
}

impl Site {
    /// It trusts the fakes through `SSL_CERT_FILE`, which needs no config.
    pub fn new(binary: impl Into<PathBuf>) -> Self {
        let mut site = Self::under(&std::env::temp_dir(), binary);
        site.set_env("SSL_CERT_FILE", &authority().path().to_string_lossy());
        site
    }

    /// For a benchmark, since the usual temporary folder may be in memory.
    pub fn under(parent: &Path, binary: impl Into<PathBuf>) -> Self {
        let site = Self {
            binary: binary.into(),
            root: TempDir::new_in(parent).unwrap(),
            env: BTreeMap::new(),
            runs: 0.into(),
        };
        fs::create_dir(site.folder()).unwrap();
        site
    }

    /// Where commands run.
    pub fn folder(&self) -> PathBuf {
        self.root.path().join("shop")
    }

    /// The default data folder.
    pub fn data(&self) -> PathBuf {
        self.root.path().join("home/.local/state/tollgate")
    }

    pub fn set_env(&mut self, name: &str, value: &str) {
        self.env.insert(name.into(), value.into());
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.folder().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Makes the working folder a git repository, with these files committed on `develop`.
    pub async fn commit(&self, files: &[(&str, &str)]) {
        files.iter().for_each(|(path, content)| self.write(path, content));
        self.git(&["init", "-q", "-b", "develop"]).await;
        self.git(&["add", "."]).await;
        let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"];
        self.git(&[&identity[..], &["commit", "-q", "--allow-empty", "-m", "Start"]].concat())
            .await;
    }

    pub async fn git(&self, arguments: &[&str]) -> String {
        self.start_program("git", arguments).finish().await.exits(0).stdout
    }

    pub fn start(&self, arguments: &[&str]) -> Process {
        self.start_program(&self.binary, arguments)
    }

    pub fn start_program(&self, program: impl AsRef<Path>, arguments: &[&str]) -> Process {
        let mut command = Command::new(program.as_ref());
        command.args(arguments).current_dir(self.folder()).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command.env("HOME", self.root.path().join("home")).env("USER", "dev").envs(&self.env);
        Process::start(
            command,
            self.root.path().join(self.runs.fetch_add(1, Ordering::Relaxed).to_string()),
        )
    }

    pub async fn run(&self, arguments: &[&str]) -> Ran {
        self.run_with(arguments, "").await
    }

    pub async fn run_with(&self, arguments: &[&str], input: &str) -> Ran {
        let mut process = self.start(arguments);
        process.type_in(input).await;
        process.finish().await
    }

    pub async fn serve(&self) -> Process {
        let serving = self.start(&["serve"]);
        serving.prints("Serving from").await;
        serving
    }

    pub async fn workflows(&self) -> Vec<Value> {
        serde_json::from_value(self.run(&["list", "--json"]).await.exits(0).json()).unwrap()
    }

    pub async fn latest_id(&self) -> String {
        self.workflows().await.last().expect("there is a workflow")["id"].as_str().unwrap().into()
    }

    /// Waits until `list` shows these statuses, oldest workflow first.
    pub async fn statuses_become(&self, wanted: &[&str]) {
        let deadline = Instant::now() + TIMEOUT;
        loop {
            let rows = self.workflows().await;
            if rows.iter().map(|row| &row["status"]).eq(wanted) {
                return;
            }
            assert!(Instant::now() < deadline, "waited in vain for {wanted:?}: {rows:#?}");
            sleep(POLL_EVERY).await;
        }
    }

    /// Waits until the running `serve` has recorded the outcome of every attempt that it started.
    pub async fn rests(&self) {
        let deadline = Instant::now() + TIMEOUT;
        loop {
            let mut running = BTreeSet::new();
            for record in self.records().await {
                for event in record["events"].as_array().into_iter().flatten() {
                    let work = format!("{} {}", record["workflow"], event["data"]["key"]);
                    match event["name"].as_str().unwrap() {
                        "run.attempt_started" => running.insert(work),
                        "run.attempt_succeeded" | "run.attempt_failed" | "run.work_dropped" => {
                            running.remove(&work)
                        }
                        _ => false,
                    };
                }
            }
            if running.is_empty() {
                return;
            }
            assert!(Instant::now() < deadline, "waited in vain for {running:?} to end");
            sleep(POLL_EVERY).await;
        }
    }

    pub async fn export(&self) -> String {
        self.run(&["export"]).await.exits(0).stdout
    }

    /// Imports this in place of all that the data folder holds.
    pub async fn restore(&self, export: impl AsRef<[u8]>) -> Ran {
        if self.data().exists() {
            fs::remove_dir_all(self.data()).unwrap();
        }
        self.write("export.jsonl", export);
        self.run(&["import", "export.jsonl"]).await
    }

    pub async fn verify(&self) {
        self.run(&["verify"]).await.exits(0).shows("Problems: 0.");
    }

    /// What `replay --json` shows of each workflow.
    pub async fn replays(&self) -> Vec<Value> {
        let mut replays = Vec::new();
        for row in self.workflows().await {
            let id = row["id"].as_str().unwrap();
            replays.push(self.run(&["replay", id, "--json"]).await.exits(0).json());
        }
        replays
    }

    /// The export's lines, without the first and the last.
    pub async fn records(&self) -> Vec<Value> {
        let export = self.export().await;
        let lines = export.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        lines.filter(|line| line.get("position").is_some()).collect()
    }

    /// The data of every exported event with this name.
    pub async fn events(&self, name: &str) -> Vec<Value> {
        let records = self.records().await.into_iter();
        let events =
            records.flat_map(|record| record["events"].as_array().cloned().unwrap_or_default());
        events.filter(|event| event["name"] == name).map(|event| event["data"].clone()).collect()
    }

    /// The files of the local forge's issues, oldest first.
    pub fn local_issues(&self) -> Vec<String> {
        let repos = fs::read_dir(self.data().join("repos")).into_iter().flatten();
        let folders: Vec<_> = repos.map(|repo| repo.unwrap().path().join("issues")).collect();
        let numbered = |folder: PathBuf| {
            (1..).map_while(move |n| fs::read_to_string(folder.join(format!("{n}.md"))).ok())
        };
        folders.into_iter().flat_map(numbered).collect()
    }
}
