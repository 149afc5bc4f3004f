//! The tool round that `doctor` tries, with the prompts and the tools of a real mention.

use serde_json::json;
use tollgate_events::conversation::{Line, ToolCall};

use super::prompts::Role;
use crate::Policy;
use crate::effect::Converse;

const TOOL: &str = "read_file";

pub struct Rehearsal {
    /// It asks the model to call a tool.
    pub call: Converse,
    /// The call that is asked for.
    pub wanted: ToolCall,
}

/// One for the main model, and one for the explorer if that is another model.
pub fn rehearsals(policy: &Policy) -> Vec<Rehearsal> {
    let repos = Vec::from_iter(&policy.repos);
    let repo = repos.first().map_or("", |it| &it.repo.name);
    let arguments = json!({ "repo": repo, "path": "README.md", "first_line": 1 }).to_string();
    let rehearsal = |role: Role| {
        let text =
            format!("Call `{TOOL}` with {arguments}, and then tell me the file's first line.");
        let lines = vec![Line::User { text, pictures: Vec::new() }];
        Some(Rehearsal {
            call: Converse { lines, may_call: true, ..role.opening_for(policy, &repos)? },
            wanted: ToolCall {
                id: "call_0".into(),
                name: TOOL.into(),
                arguments: arguments.clone(),
            },
        })
    };
    let mut all = Vec::from_iter([Role::Main, Role::Explorer].into_iter().filter_map(rehearsal));
    all.dedup_by(|a, b| a.call.model == b.call.model);
    all
}
