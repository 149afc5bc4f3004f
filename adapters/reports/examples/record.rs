//! Runs a command in the current folder with reporting on, and prints the report.
//!
//! `record COMMAND [SUITE NAME]...` also takes a focus. The command's output goes to stderr.

use std::io::{self, Write};
use std::path::Path;
use std::process::Command;

use tollgate_reports::{Outcome, Place, Recorder, TestId, diagnose};

fn main() -> io::Result<()> {
    let mut args = std::env::args().skip(1);
    let command = args.next().ok_or(io::Error::other("usage: record COMMAND [SUITE NAME]..."))?;
    let focus = std::iter::from_fn(|| Some(TestId { suite: args.next()?, name: args.next()? }));
    let place = |path: &Path| Place { host: path.into(), sandbox: path.into() };
    let home = tempfile::tempdir()?;
    let (tree, folder) = (std::env::current_dir()?, home.path().join("test reports"));

    let mut recorder = Recorder::start(place(&tree), place(&folder))?;
    let script = format!("exec 2>&1; {}", recorder.script(&command, &Vec::from_iter(focus)));
    let run = Command::new("sh").args(["-c", &script]).output()?;
    io::stderr().write_all(&run.stdout)?;
    recorder.feed(&run.stdout);
    let report = recorder.finish();

    println!("{}", run.status);
    for (TestId { suite, name }, case) in &report.tests {
        match case.outcome {
            Outcome::Passed | Outcome::Skipped => println!("{:?} {suite} | {name}", case.outcome),
            Outcome::Failed => {
                println!(
                    "Failed {suite} | {name} | {:?} {:?}",
                    diagnose(&case.output),
                    case.output
                );
            }
        }
    }
    report.errors.iter().for_each(|error| println!("Error {:?} {error:?}", diagnose(error)));
    Ok(())
}
