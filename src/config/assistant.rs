//! `[assistant]` and `[repos.builds]`. `docs/assistant.md` explains them.

use std::collections::BTreeMap;
use std::num::NonZeroU8;
use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;
use tollgate_adapters::registry;
use tollgate_workflows::conversation::{AssistantPolicy, BuildTarget};
use tollgate_workflows::english;
use toml::Spanned;

use super::values::{Name, Span, checked};
use super::{Config, Source, file};

const MAX_INSTRUCTION_BYTES: usize = 50_000;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Assistant {
    instructions: Option<Spanned<PathBuf>>,
    model: Option<Spanned<Name>>,
    explorer_model: Option<Name>,
    context_tokens: Option<ContextSize>,
    max_rounds: Option<NonZeroU8>,
    expire_after: Option<Span>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Build {
    workflow: Name,
    #[serde(default)]
    inputs: BTreeMap<String, Allowed>,
    install_url: Option<String>,
    artifact: Option<Name>,
}

checked!(ContextSize(usize) from "usize": tokens: usize => match tokens {
    12_000..=2_000_000 => Ok(tokens),
    _ => Err("expected a number of tokens from 12000 to 2000000"),
});

checked!(Allowed(Vec<String>) from "toml::Value": given: toml::Value => {
    let text = |value: &toml::Value| match value {
        toml::Value::String(text) => Some(text.clone()),
        toml::Value::Boolean(_) | toml::Value::Integer(_) => Some(value.to_string()),
        _ => None,
    };
    let values = given.as_array().map_or(std::slice::from_ref(&given), Vec::as_slice);
    let values = values.iter().map(text).collect::<Option<Vec<_>>>().filter(|it| !it.is_empty());
    values.ok_or("expected the values that it may have, the default first, such as [\"dev\", \"prod\"]")
});

impl Config {
    pub(super) fn read_assistant(&mut self) -> Result<()> {
        let (Some(source), given) = (&self.source, &self.file.assistant) else { return Ok(()) };
        if let Some(model) = given.model.as_ref().filter(|_| !self.policy.has_model) {
            return Err(source.error(model.span(), "this needs a `name` under [model] too"));
        }
        let mut instructions = String::new();
        if let Some(path) = &given.instructions {
            instructions = source.read(path)?;
            if instructions.len() > MAX_INSTRUCTION_BYTES {
                return Err(
                    source.error(path.span(), "the instructions are over the limit of 50 KB")
                );
            }
        }
        let usual = AssistantPolicy::default();
        self.policy.assistant = AssistantPolicy {
            instructions,
            model: given.model.as_ref().map(|it| it.get_ref().0.clone()),
            explorer_model: given.explorer_model.clone().map(|it| it.0),
            context_tokens: given.context_tokens.as_ref().map_or(usual.context_tokens, |it| it.0),
            max_rounds: given.max_rounds.map_or(usual.max_rounds, |rounds| rounds.get().into()),
            idle_time: Span::or(&given.expire_after, usual.idle_time),
            has_pages: self.file.notion.is_some(),
            has_designs: self.file.figma.is_some(),
        };
        for (place, entry) in self.file.repos.iter().enumerate() {
            let home = self.web_url(&self.policy.repos[place].repo);
            let server = registry::forge(entry.forge).server.as_ref();
            let policy = &mut self.policy.repos[place];
            policy.about = entry.about.as_deref().map(str::trim).unwrap_or_default().into();
            policy.builds = builds(entry, source)?;
            policy.code_url =
                home.zip(server).map(|(home, it)| format!("{home}/{}", it.file_pages));
        }
        Ok(())
    }
}

fn builds(entry: &file::Repo, source: &Source) -> Result<BTreeMap<String, BuildTarget>> {
    let target = |(name, given): (&Spanned<String>, &Build)| {
        let target = build_target(entry, name.get_ref(), given);
        Ok((name.get_ref().clone(), target.map_err(|problem| source.error(name.span(), problem))?))
    };
    entry.builds.iter().map(target).collect()
}

fn build_target(entry: &file::Repo, name: &str, given: &Build) -> Result<BuildTarget, String> {
    let mut names = entry.builds.keys().map(Spanned::get_ref);
    if names.any(|other| other != name && other.eq_ignore_ascii_case(name)) {
        return Err("another target has this name in another case, and people type either".into());
    }
    let server = registry::forge(entry.forge).server.as_ref();
    let builds = server.and_then(|it| it.builds.as_ref()).ok_or_else(no_builds)?;
    let target = BuildTarget {
        workflow: (builds.workflow)(&given.workflow.0)?,
        inputs: given.inputs.iter().map(|(name, it)| (name.clone(), it.0.clone())).collect(),
        install_url: given.install_url.clone(),
        artifact: given.artifact.clone().map(|name| name.0),
    };
    let fits = |c: char| c.is_alphanumeric() || "-_".contains(c);
    if !(1..=40).contains(&name.len()) || !name.chars().all(fits) {
        return Err("a target's name is one word, of letters, digits, `-` and `_`".into());
    }
    target.check().map(|()| target).map_err(|problem| english(&problem))
}

fn no_builds() -> String {
    let with_builds = registry::hosted_forges()
        .filter_map(|(kind, it)| Some((it.builds.as_ref()?.ci_name, registry::forge(kind).name)));
    let (ci, forges): (Vec<_>, Vec<_>) = with_builds.unzip();
    let (ci, forges) = (ci.join(" or "), forges.join(" or "));
    format!("builds run on {ci}, and this repository is not on {forges}")
}
