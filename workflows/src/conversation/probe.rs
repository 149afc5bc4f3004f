//! The tool round that `doctor` tries, with the prompts and the tools of a real mention.

use itertools::Itertools;
use serde_json::json;
use tollgate_events::conversation::ToolCall;

use super::exchange::user_line;
use super::prompts::Role;
use crate::Policy;
use crate::effect::Converse;

const TOOL: &str = "read_file";

pub struct Probe {
    /// It asks the model to call a tool.
    pub call: Converse,
    /// The call that is asked for.
    pub wanted: ToolCall,
}

/// One for the main model, and one for the explorer if that is another model.
pub fn probes(policy: &Policy) -> Vec<Probe> {
    let repos = Vec::from_iter(&policy.repos);
    let repo = repos.first().map_or("", |it| &it.repo.name);
    let arguments = json!({ "repo": repo, "path": "README.md", "first_line": 1 }).to_string();
    let text = format!("Call `{TOOL}` with {arguments}, and then tell me the file's first line.");
    let wanted = ToolCall { id: "call_0".into(), name: TOOL.into(), arguments };
    let probe = |opening| Probe {
        call: Converse { lines: vec![user_line(text.clone())], may_call: true, ..opening },
        wanted: wanted.clone(),
    };
    let openings = [Role::Main, Role::Explorer]
        .map(|role| role.opening_for(&Default::default(), policy, &repos));
    openings.into_iter().flatten().dedup_by(|a, b| a.model == b.model).map(probe).collect()
}
