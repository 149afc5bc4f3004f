//! A recorder on an empty tree, and short forms of its report.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use tollgate_reports::{Place, Recorder, Report, TestId};

pub(crate) struct Site(TempDir);

impl Site {
    pub(crate) fn new() -> Self {
        let site = Self(TempDir::new().unwrap());
        ["tree", "home", "bin"].iter().for_each(|name| fs::create_dir(site.path(name)).unwrap());
        site
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The run's folder has an awkward name, to show that the scripts quote it.
    pub(crate) fn folder(&self) -> PathBuf {
        self.path("home/it's a run")
    }

    pub(crate) fn write(&self, name: impl AsRef<Path>, content: &str) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub(crate) fn start(&self) -> Recorder {
        let place = |path: PathBuf| Place { host: path.clone(), sandbox: path };
        Recorder::start(place(self.path("tree")), place(self.folder())).unwrap()
    }

    /// Runs the command with `bin` first on `PATH`, and returns its status, output and report.
    pub(crate) fn run(&self, command: &str, focus: &[(&str, &str)]) -> (i32, String, Report) {
        let id = |&(suite, name): &(&str, &str)| TestId { suite: suite.into(), name: name.into() };
        let mut recorder = self.start();
        let script = recorder.script(command, &Vec::from_iter(focus.iter().map(id)));
        let path = format!("{}:{}", self.path("bin").display(), std::env::var("PATH").unwrap());
        let kept = ["HOME", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"];
        let output = Command::new("sh")
            .args(["-c", &format!("exec 2>&1; {script}")])
            .current_dir(self.path("tree"))
            .env_clear()
            .envs(std::env::vars().filter(|(name, _)| kept.contains(&name.as_str())))
            .env("PATH", path)
            .output()
            .unwrap();
        recorder.feed(&output.stdout);
        (
            output.status.code().unwrap(),
            String::from_utf8(output.stdout).unwrap(),
            recorder.finish(),
        )
    }
}

pub(crate) fn read(output: &str) -> Report {
    let site = Site::new();
    let mut recorder = site.start();
    recorder.feed(output.as_bytes());
    recorder.finish()
}

pub(crate) fn rows(report: &Report) -> Vec<String> {
    let tests = report.tests.iter();
    tests.map(|(id, case)| format!("{:?} {} | {}", case.outcome, id.suite, id.name)).collect()
}

pub(crate) fn output_of<'a>(report: &'a Report, name: &str) -> &'a str {
    &report.tests.iter().find(|(id, _)| id.name == name).unwrap().1.output
}
