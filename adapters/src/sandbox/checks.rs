//! A repository's set-up and checks, on a fresh checkout and with a fresh home, so that nothing
//! but the commit decides how they end.

use tollgate_events::delivery::CheckResult;
use tollgate_workflows::effect::{ChecksCall, Failure};
use tollgate_workflows::markdown::end_of;

use super::Attempt;
use super::cell::{Cell, Layout, remove, unprepared};
use super::finished::Finished;
use super::supervise::{Cause, Limits};
use super::toolchain::programs_in;
use super::warden::{Ending, Order};
use crate::workspace::Workspace;

const MAX_OUTPUT_CHARS: usize = 8_000;
/// For all the commands together.
const MAX_EVIDENCE_CHARS: usize = 256_000;

impl Attempt {
    pub(super) async fn run_checks(
        &mut self,
        workspace: &Workspace,
        call: &ChecksCall,
    ) -> Result<Vec<CheckResult>, Failure> {
        let checkout = workspace.checkout(&call.commit).await?;
        let own = tempfile::tempdir_in(workspace.scratch()).map_err(unprepared)?;
        let layout = Layout {
            tree: checkout.path(),
            own: own.path(),
            git: workspace.git_mounts(),
            programs: call
                .setup
                .iter()
                .chain(&call.checks)
                .flat_map(|it| programs_in(it))
                .collect(),
            is_throwaway: true,
        };
        let cell = Cell::open(&self.sandbox.0, &self.grants, layout, None, &self.stop).await?;
        let share = MAX_EVIDENCE_CHARS / (call.setup.len() + call.checks.len()).max(1);
        let (mut results, mut log) = (Vec::new(), String::new());
        for (number, command) in call.setup.iter().chain(&call.checks).enumerate() {
            let order = Order {
                program: "sh".into(),
                arguments: vec!["-c".into(), command.clone()],
                merge_output: true,
                ..Order::default()
            };
            let limits = Limits { time: call.time_limit, silence: None };
            let finished = cell.run(order, limits, |_| false).await?;
            let trouble = finished.trouble();
            // No change to the code would mend that.
            if let (Ending::NotStarted(_), Some(trouble)) = (&finished.ending, &trouble) {
                return Err(Failure::permanent(format!("The checks {trouble}")));
            }
            log += &format!("$ {command}\n{}\n\n", report(&finished, share));
            let passed = trouble.is_none();
            let output = if passed { String::new() } else { report(&finished, MAX_OUTPUT_CHARS) };
            let result = CheckResult { command: command.clone(), passed, output };
            let is_setup = number < call.setup.len();
            results.extend((!is_setup || !passed).then_some(result));
            // After too much on disk, the checkout is gone.
            if (is_setup && !passed) || matches!(finished.cause, Some(Cause::Disk(_))) {
                break;
            }
        }
        self.evidence.push(("output", self.sandbox.0.secrets.redact(&log)));
        remove(own).await;
        Ok(results)
    }
}

fn report(finished: &Finished, max_chars: usize) -> String {
    let printed = Some(end_of(&finished.stdout, max_chars)).filter(|text| !text.is_empty());
    let trouble = finished.trouble().map(|trouble| format!("The command {trouble}"));
    [printed, trouble, finished.blocked_note()].into_iter().flatten().collect::<Vec<_>>().join("\n")
}
