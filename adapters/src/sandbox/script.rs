//! A pipeline's script, with a home of its own and no route to the model. The run's values reach it as
//! arguments and variables, which the supervisor sets for the shell alone.

use std::fs;

use tollgate_events::run::FailureKind;
use tollgate_workflows::effect::{Failure, Fallible, ScriptCall};
use tollgate_workflows::text;

use super::Execution;
use super::environment::Consumer;
use super::instance::{Instance, Layout, remove, setup_failure};
use super::monitor::Limits;
use super::supervisor::CommandSpec;
use super::task::Task;
use super::toolchain::programs_in;
use crate::workspace::OpenWorktree;

const MAX_STDOUT_BYTES: usize = 1 << 20;
/// Linux starts no program with one of over 128 KB.
const MAX_VALUE_BYTES: usize = 120 << 10;
const MAX_ALL_VALUES_BYTES: usize = 512 << 10;
/// The system needs a pointer and separators for each value.
const OVERHEAD_BYTES: usize = 10;

impl Execution {
    pub(super) async fn run_script(
        &mut self,
        worktree: Option<&OpenWorktree>,
        call: ScriptCall,
    ) -> Fallible<String> {
        let printed = match self.queue.clone() {
            Some(queue) => self.delegate(&queue, Task::Script(call), worktree).await?,
            None => self.run_script_here(worktree, &call).await?,
        };
        if let Some(worktree) = worktree {
            worktree.commit("Keep the work of a script").await?;
        }
        Ok(printed)
    }

    /// Without a worktree, it runs in an empty folder.
    pub(super) async fn run_script_here(
        &mut self,
        worktree: Option<&OpenWorktree>,
        call: &ScriptCall,
    ) -> Fallible<String> {
        let mut programs = programs_in(&call.script);
        let (own, tree, git) = match worktree {
            // Its home holds a part of what the set-up has installed, so it lasts as the tree does.
            Some(worktree) if !self.recipe.is_empty() => {
                self.install_for(worktree, Consumer::Script).await?;
                programs.extend(self.recipe.programs());
                let (tree, git) = (worktree.tree(), worktree.git_mounts());
                let own = &Consumer::Script.folder(worktree);
                let layout = Layout { tree, own, git, programs, is_throwaway: false };
                return self.run_script_in(layout, call).await;
            }
            Some(worktree) => {
                let own = worktree.temporary_folder()?;
                (own, worktree.tree().to_owned(), worktree.git_mounts())
            }
            None => {
                let own = self.workspaces.spare_folder().await?;
                let tree = own.path().join("tree");
                fs::create_dir(&tree).map_err(setup_failure)?;
                (own, tree, Vec::new())
            }
        };
        let layout = Layout { tree: &tree, own: own.path(), git, programs, is_throwaway: false };
        let printed = self.run_script_in(layout, call).await;
        remove(own).await;
        printed
    }

    async fn run_script_in(&mut self, layout: Layout<'_>, call: &ScriptCall) -> Fallible<String> {
        let spec = command_spec(call)?;
        let mut instance =
            Instance::open(&self.sandbox.0, &self.grants, layout, None, &self.stop).await?;
        instance.if_lost = FailureKind::Unknown;
        let mut stdout = Vec::<u8>::new();
        // One byte too many settles the result, and a script that goes on after that is stopped.
        let keep = |bytes: &[u8]| {
            stdout.extend(bytes.iter().take(MAX_STDOUT_BYTES + 1 - stdout.len()));
            stdout.len() > MAX_STDOUT_BYTES
        };
        let mut services = self.services_for_script(&instance).await?;
        let finished =
            services.run(spec, Limits { time: call.time_limit, silence: None }, keep).await?;
        services.stop().await;
        let texts = [("output", finished.stdout.clone()), ("errors", finished.stderr.clone())];
        self.evidence.extend(texts.into_iter().filter(|(_, text)| !text.is_empty()));

        if stdout.len() > MAX_STDOUT_BYTES {
            let limit = MAX_STDOUT_BYTES >> 20;
            return Err(Failure::permanent(text!(script_output_too_large, limit)));
        }
        let Some(problem) = finished.problem(&text!(sandbox_subject_script)) else {
            return Ok(self.redact(&String::from_utf8_lossy(&stdout)));
        };
        let message = finished.failure_message(problem, &finished.stderr);
        Err(Failure::new(finished.failure_kind(self.class), message))
    }
}

fn command_spec(
    ScriptCall { script, arguments, variables, .. }: &ScriptCall,
) -> Fallible<CommandSpec> {
    let numbered = arguments.iter().zip(1u32..);
    let numbered = numbered.map(|(value, number)| (text!(script_part_argument, number), "", value));
    let named =
        variables.iter().map(|(name, value)| (text!(script_part_variable, name), &**name, value));
    let mut total = 0;
    for (part, name, value) in
        [(text!(script_part_text), "", script)].into_iter().chain(numbered).chain(named)
    {
        total += OVERHEAD_BYTES + name.len() + value.len();
        let problem = if value.contains('\0') {
            text!(script_has_nul, part)
        } else if value.len() > MAX_VALUE_BYTES {
            text!(script_value_too_large, part, limit = MAX_VALUE_BYTES >> 10)
        } else if total > MAX_ALL_VALUES_BYTES {
            text!(script_values_too_large, limit = MAX_ALL_VALUES_BYTES >> 10)
        } else {
            continue;
        };
        return Err(Failure::permanent(problem.and(text!(script_remedy_values))));
    }
    let start = ["-c", "--", script, "script"].map(String::from);
    Ok(CommandSpec {
        // By its path, since the template may set PATH.
        program: "/bin/sh".into(),
        arguments: start.into_iter().chain(arguments.iter().cloned()).collect(),
        env: variables.iter().map(|(name, value)| (name.clone(), value.into())).collect(),
        ..CommandSpec::default()
    })
}
