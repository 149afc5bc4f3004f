//! A pipeline's script, with a fresh home and no route to the model. The run's values reach it as
//! arguments and variables, which the warden sets for the shell alone.

use std::fs;

use serde_json::Value;
use tollgate_events::run::FaultKind;
use tollgate_workflows::effect::{Failure, ScriptCall};

use super::Attempt;
use super::cell::{Cell, Layout, remove, unprepared};
use super::supervise::Limits;
use super::task::Task;
use super::toolchain::programs_in;
use super::warden::Order;
use crate::workspace::Workspace;

const MAX_STDOUT_BYTES: usize = 1 << 20;
/// Linux starts no program with one of over 128 KB.
const MAX_VALUE_BYTES: usize = 120 << 10;
const MAX_ALL_VALUES_BYTES: usize = 512 << 10;

impl Attempt {
    pub(super) async fn run_script_step(
        &mut self,
        workspace: Option<&Workspace>,
        call: &ScriptCall,
    ) -> Result<Value, Failure> {
        let printed: String = self.carry_out(Task::Script(call.clone()), workspace).await?;
        if let Some(workspace) = workspace {
            workspace.settle("Keep the work of a script").await?;
        }
        Ok(printed.into())
    }

    /// Without a worktree, it runs in an empty folder.
    pub(super) async fn run_script(
        &mut self,
        workspace: Option<&Workspace>,
        call: &ScriptCall,
    ) -> Result<Value, Failure> {
        let (own, tree, git) = match workspace {
            Some(workspace) => {
                let own = tempfile::tempdir_in(workspace.scratch()).map_err(unprepared)?;
                (own, workspace.tree().to_owned(), workspace.git_mounts())
            }
            None => {
                let own = self.workspaces.spare_folder().await?;
                let tree = own.path().join("tree");
                fs::create_dir(&tree).map_err(unprepared)?;
                (own, tree, Vec::new())
            }
        };
        let programs = programs_in(&call.script);
        let layout = Layout { tree: &tree, own: own.path(), git, programs, is_throwaway: false };
        let printed = self.run_script_in(layout, call).await;
        remove(own).await;
        printed
    }

    async fn run_script_in(
        &mut self,
        layout: Layout<'_>,
        call: &ScriptCall,
    ) -> Result<Value, Failure> {
        let order = order(call)?;
        let mut cell = Cell::open(&self.sandbox.0, &self.grants, layout, None, &self.stop).await?;
        cell.if_lost = FaultKind::Unknown;
        let mut stdout = Vec::<u8>::new();
        // One byte too many settles the result, and a script that goes on after that is stopped.
        let keep = |bytes: &[u8]| {
            stdout.extend(bytes.iter().take(MAX_STDOUT_BYTES + 1 - stdout.len()));
            stdout.len() > MAX_STDOUT_BYTES
        };
        let finished =
            cell.run(order, Limits { time: call.time_limit, silence: None }, keep).await?;
        let texts = [("output", finished.stdout.clone()), ("errors", finished.stderr.clone())];
        self.evidence.extend(texts.into_iter().filter(|(_, text)| !text.is_empty()));

        let trouble = match finished.trouble() {
            _ if stdout.len() > MAX_STDOUT_BYTES => {
                return Err(Failure::permanent(format!(
                    "The script has printed over the limit of {} MB. Have it print less, or write to a file in a writable worktree.",
                    MAX_STDOUT_BYTES >> 20
                )));
            }
            None => return Ok(self.redact(&String::from_utf8_lossy(&stdout)).into()),
            Some(trouble) => format!("The script {trouble}"),
        };
        Err(Failure::new(
            finished.fault_kind(self.class),
            finished.account(trouble, &finished.stderr),
        ))
    }
}

fn order(ScriptCall { script, arguments, variables, .. }: &ScriptCall) -> Result<Order, Failure> {
    let numbered = arguments.iter().zip(1..).map(|(value, n)| (format!("argument ${n}"), value));
    let named = variables.iter().map(|(name, value)| (format!("variable {name}"), value));
    let mut total = 0;
    for (what, value) in [("text".into(), script)].into_iter().chain(numbered).chain(named) {
        // The name stands for what the system needs besides the value.
        total += what.len() + value.len();
        let problem = if value.contains('\0') {
            format!("{what} holds a NUL character, which no program can be given")
        } else if value.len() > MAX_VALUE_BYTES {
            format!("{what} is over the limit of {} KB", MAX_VALUE_BYTES >> 10)
        } else if total > MAX_ALL_VALUES_BYTES {
            format!(
                "arguments and variables are over the limit of {} KB in all",
                MAX_ALL_VALUES_BYTES >> 10
            )
        } else {
            continue;
        };
        return Err(Failure::permanent(format!(
            "The script's {problem}, so it was not started. Change what the step passes to it."
        )));
    }
    let start = ["-c", "--", script, "script"].map(String::from);
    Ok(Order {
        // By its path, since the template may set PATH.
        program: "/bin/sh".into(),
        arguments: start.into_iter().chain(arguments.iter().cloned()).collect(),
        env: variables.iter().map(|(name, value)| (name.clone(), value.into())).collect(),
        ..Order::default()
    })
}
