//! One installation: a working folder, a home folder and a data folder, all temporary.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::Value;
use tempfile::TempDir;
use tokio::process::Command;

use crate::{Process, Ran};

pub struct Site {
    binary: PathBuf,
    root: TempDir,
    pub env: BTreeMap<String, String>,
    runs: AtomicUsize,
}

impl Site {
    pub fn new(binary: impl Into<PathBuf>) -> Self {
        Self::under(&std::env::temp_dir(), binary)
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

    /// The data of every exported event with this name.
    pub async fn events(&self, name: &str) -> Vec<Value> {
        let export = self.run(&["export"]).await.exits(0).stdout;
        let records =
            export.lines().skip(1).map(|line| serde_json::from_str::<Value>(line).unwrap());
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
