//! What each model is told before the thread, and how much room that leaves.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::{Value, json};
use tollgate_events::Digest;

use super::{repos, tools};
use crate::effect::Converse;
use crate::{Context, Policy, RepoPolicy, template};

/// Few texts have fewer to a token, Korean and code included.
const BYTES_PER_TOKEN: usize = 3;
const MAX_RESULT_BYTES: usize = 60_000;
const MAX_INSTRUCTIONS_BYTES: usize = 60_000;

/// What each repository tells its agents, by its name.
type Instructions = BTreeMap<String, String>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    Main,
    Explorer,
    Summariser,
}

impl Role {
    pub(super) fn of(explorer: Option<u32>) -> Self {
        explorer.map_or(Self::Main, |_| Self::Explorer)
    }

    /// All of a call but its lines. Nothing in it depends on the time or the thread.
    pub(super) fn opening(self, known: &Instructions, context: &Context) -> Option<Converse> {
        self.opening_for(known, context.policy, &repos(context))
    }

    /// The same, in a channel that has these repositories.
    pub(super) fn opening_for(
        self,
        known: &Instructions,
        policy: &Policy,
        repos: &[&RepoPolicy],
    ) -> Option<Converse> {
        let settings = &policy.assistant;
        let (source, model) = match self {
            Self::Main => (include_str!("prompts/assistant.md"), &None),
            Self::Explorer => (include_str!("prompts/explorer.md"), &settings.explorer_model),
            Self::Summariser => (include_str!("prompts/summary.md"), &settings.explorer_model),
        };
        Some(Converse {
            model: model.clone().or(settings.model.clone()),
            instructions: template::render(source, &values(known, policy, repos)).ok()?,
            lines: Vec::new(),
            reasoning: BTreeMap::new(),
            tools: tools::offered(self, policy, repos),
            may_call: false,
        })
    }
}

fn values(known: &Instructions, policy: &Policy, repos: &[&RepoPolicy]) -> Value {
    let repo = |it: &&RepoPolicy| {
        let builds =
            it.builds.iter().map(|(name, target)| (name, json!(target.inputs).to_string()));
        json!({
            "name": it.repo.name,
            "about": it.about,
            "builds": Vec::from_iter(builds),
            "instructions": known.get(&it.repo.name),
        })
    };
    let installed = policy.pipelines.installed.values();
    let offered = installed.filter(|it| repos.iter().any(|repo| it.is_offered_for(&repo.repo)));
    let pipelines = offered.map(|it| {
        let (name, does) = (it.template.name(), it.template.description().lines().next());
        let input = |(name, needed)| format!("{name}{}", if needed { "" } else { "?" });
        let inputs = it.template.inputs().map(input).join(", ");
        format!("{name}({inputs}): {}", does.unwrap_or_default())
    });
    json!({
        "repos": Vec::from_iter(repos.iter().map(repo)),
        "pipelines": Vec::from_iter(pipelines),
        "instructions": policy.assistant.instructions.trim(),
    })
}

/// Of the prompts, tools and models, and so of all the config that goes into them.
pub(super) fn fingerprint(known: &Instructions, context: &Context) -> Digest {
    let parts = [Role::Main, Role::Explorer].map(|role| {
        let Converse { model, instructions, tools, .. } = role.opening(known, context)?;
        Some(json!([model, instructions, tools]))
    });
    Digest::of(&json!(parts).to_string())
}

/// How many bytes an exchange's lines may have. The rest is for the prompt, the tools and the answer.
pub(super) fn room(context: &Context) -> usize {
    let settings = &context.policy.assistant;
    let whole = settings.context_tokens * BYTES_PER_TOKEN;
    (whole * 2 / 3).saturating_sub(settings.instructions.len()).max(whole / 4)
}

/// How many bytes each repository's instructions may have, out of the part that is for the prompt.
pub(super) fn instructions_room(context: &Context) -> usize {
    let whole = context.policy.assistant.context_tokens * BYTES_PER_TOKEN;
    (whole / 10).min(MAX_INSTRUCTIONS_BYTES) / repos(context).len().max(1)
}

/// For each result of a round with this many calls.
pub(super) fn share(calls: usize, context: &Context) -> usize {
    (room(context) * 2 / 5 / calls.max(1)).min(MAX_RESULT_BYTES)
}
