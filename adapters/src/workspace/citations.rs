//! What it takes to tell whether a cited `file:line` exists. It is read from the host's own
//! repository, so nothing that an agent has written can pass for the code.

use std::collections::BTreeMap;

use tollgate_workflows::effect::{Fallible, LineCounts, Worktree};

use super::Workspaces;
use super::run::Run;

impl Workspaces {
    pub(super) async fn line_counts(
        &self,
        worktree: &Worktree,
        paths: &[String],
    ) -> Fallible<LineCounts> {
        let (dirs, _held) = self.hold(worktree).await?;
        let run = Run::enter(&dirs).await?;
        let (commit, mut lines) = (&run.state.head, BTreeMap::new());
        for path in paths.iter().filter(|path| !path.contains('\0')) {
            let (mut breaks, mut last) = (0, b'\n');
            let file = run.store.git(&["cat-file", "blob", &format!("{commit}:{path}")])?;
            let count = |bytes: &[u8]| {
                breaks += bytes.iter().filter(|byte| **byte == b'\n').count();
                last = bytes.last().copied().unwrap_or(last);
                Ok(())
            };
            if file.stream(count).await?.status.success() {
                lines.insert(path.clone(), breaks as u64 + u64::from(last != b'\n'));
            }
        }
        Ok(LineCounts { commit: commit.clone(), lines })
    }
}
