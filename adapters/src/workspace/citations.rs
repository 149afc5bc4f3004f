//! What it takes to tell whether a cited `file:line` exists. It is read from the host's own
//! repository, so nothing that an agent has written can pass for the code.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tollgate_workflows::effect::{Desk, Failure};

use super::Workspaces;
use super::run::Run;

impl Workspaces {
    pub(super) async fn count_lines(
        &self,
        desk: &Desk,
        paths: &[String],
    ) -> Result<Value, Failure> {
        let (places, _held) = self.hold(desk).await?;
        let run = Run::enter(&places).await?;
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
                lines.insert(path, breaks + usize::from(last != b'\n'));
            }
        }
        Ok(json!({ "commit": commit, "lines": lines }))
    }
}
