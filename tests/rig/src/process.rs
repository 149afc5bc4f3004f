//! A running program, and what it has printed.

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};
use tollgate_fakes::eventually;

const TIMEOUT: Duration = Duration::from_mins(10);

/// Dropping it kills the program.
pub struct Process {
    child: Child,
    stdout: PathBuf,
    stderr: PathBuf,
}

#[derive(Debug)]
pub struct Ran {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Process {
    pub(crate) fn start(mut command: Command, outputs: PathBuf) -> Self {
        let (stdout, stderr) = (outputs.with_extension("out"), outputs.with_extension("err"));
        command
            .stdout(fs::File::create(&stdout).unwrap())
            .stderr(fs::File::create(&stderr).unwrap());
        let child =
            command.stdin(Stdio::piped()).kill_on_drop(true).spawn().expect("the program starts");
        Self { child, stdout, stderr }
    }

    pub fn pid(&self) -> u32 {
        self.child.id().expect("it is running")
    }

    pub fn stdout(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stdout).unwrap_or_default()).into_owned()
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stderr).unwrap_or_default()).into_owned()
    }

    /// Waits until it has printed this, on either stream.
    pub async fn prints(&self, text: &str) {
        let what = format!("the program to print `{text}`");
        eventually(&what, || {
            (self.stdout().contains(text) || self.stderr().contains(text)).then_some(())
        })
        .await;
    }

    /// The address of `serve`'s listener for `status` or `webhooks`.
    pub fn address(&self, section: &str) -> String {
        let log = self.stderr();
        let (_, rest) =
            log.split_once(&format!("Listening for {section} on ")).expect("it has that listener");
        rest.lines().next().unwrap().to_owned()
    }

    /// A program that has stopped reading is no error: its exit code tells.
    pub async fn type_in(&mut self, text: &str) {
        let _ = self.child.stdin.as_mut().expect("stdin is open").write_all(text.as_bytes()).await;
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_raw(self.pid().cast_signed()).unwrap(), signal).unwrap();
    }

    /// Closes its input and waits for its end.
    pub async fn finish(mut self) -> Ran {
        self.child.stdin = None;
        self.ended().await
    }

    /// Waits for its end, with its input still open.
    pub async fn ended(mut self) -> Ran {
        let _stdin = self.child.stdin.take();
        let status = tokio::time::timeout(TIMEOUT, self.child.wait())
            .await
            .expect("the program ends")
            .unwrap();
        Ran { code: status.code(), stdout: self.stdout(), stderr: self.stderr() }
    }

    pub async fn end_by(self, signal: Signal) -> Ran {
        self.signal(signal);
        self.ended().await
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The program's stdout:\n{}\nIts stderr:\n{}", self.stdout(), self.stderr());
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// On stdout.
    #[track_caller]
    pub fn shows(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text),
            "`{text}` is not in stdout:\n{}\nstderr:\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    /// On stderr.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stderr.contains(text),
            "`{text}` is not in stderr:\n{}\nstdout:\n{}",
            self.stderr,
            self.stdout
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}
