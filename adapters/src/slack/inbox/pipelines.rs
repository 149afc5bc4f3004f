//! The ways to start a pipeline: the command, and a message in a channel that one listens to.

use std::collections::BTreeMap;

use serde_json::Value;
use tollgate_events::forge::Repo;
use tollgate_events::run::Person;
use tollgate_workflows::markdown::clip;
use tollgate_workflows::pipeline::{Fact, Installed, Params};
use tollgate_workflows::{Refusal, Start, Text, text};

use super::requests::{name_the_repo, origin, repo_named};
use super::{Inbox, NotTaken};
use crate::json::text;
use crate::slack::card::unescape;
use crate::triggers;

/// With these, a list fits into one message.
const MAX_LISTED: usize = 30;
const MAX_LINE_CHARS: usize = 200;
/// Slack's clients turn straight quotes into curly ones, and not always into a matching pair.
const QUOTES: [&[char]; 2] = [&['"', '“', '”', '„'], &['\'', '‘', '’']];

impl Inbox {
    /// Lists those that a person can run for these repositories.
    pub(super) fn list_pipelines(&self, repos: &[&Repo]) -> Text {
        let is_offered = |it: &&Installed| repos.iter().any(|repo| it.is_offered_for(repo));
        let line = |Installed { template, .. }: &Installed| {
            let inputs = template.inputs().map(|(name, is_required)| match is_required {
                true => format!(" {name}=…"),
                false => format!(" [{name}=…]"),
            });
            let usage = format!("{}{}", template.name(), String::from_iter(inputs));
            let usage = clip(&usage, MAX_LINE_CHARS);
            match template.about() {
                None => usage.into(),
                Some(text) => text!(labelled, label = usage, text),
            }
        };
        let mut offered = self.engine.policy().pipelines.installed.values().filter(is_offered);
        let lines = Text::bullets(offered.by_ref().take(MAX_LISTED).map(line));
        let more = match offered.count() {
            0 => Text::default(),
            count => text!(slack_pipelines_more, count),
        };
        let usage = text!(slack_pipelines_usage, command = &self.commands.pipeline);
        Text::paragraphs([usage, lines, more])
    }

    /// Every run has a repository, since that says who the approvers are.
    pub(super) fn start_of_pipeline(
        &self,
        typed: &str,
        channel: &str,
        repos: &[&Repo],
        by: Person,
    ) -> Result<Start, Refusal> {
        let (name, mut inputs) = parse(typed)?;
        let installed = self.engine.policy().pipelines.find(name)?;
        let fitting = Vec::from_iter(repos.iter().filter(|repo| installed.is_for(repo)));
        let named = match installed.template.inputs().any(|(input, _)| input == "repo") {
            true => inputs.get("repo").filter(|_| fitting.len() > 1).cloned(),
            false => inputs.remove("repo"),
        };
        let repo = match (named, &fitting[..]) {
            (Some(named), _) => repo_named(&named, repos)?,
            (None, [only]) => only,
            (None, []) => return Err(text!(slack_pipeline_not_here, name).into()),
            (None, _) => {
                let choices = fitting.iter().map(|repo| format!("repo={}", repo.name));
                return Err(name_the_repo(choices));
            }
        };
        Ok(Params::new(name, inputs).start(origin(by, channel, repo)))
    }

    /// The fact is named by the message, so a second copy of it starts nothing.
    pub(super) async fn announce(&self, event: &Value) -> Result<(), NotTaken> {
        let (channel, written) = (text(&event["channel"]), unescape(text(&event["text"])));
        let fact = Fact::of_message(channel, text(&event["ts"]), &self.author(event), &written);
        triggers::announce(&self.engine, fact).await.map_err(|_| NotTaken)
    }
}

/// `NAME input=value input="two words"`. Not by a shell's rules, which would trip over an apostrophe
/// and take the quotes out of a JSON list.
fn parse(typed: &str) -> Result<(&str, BTreeMap<String, String>), Text> {
    let ((name, mut rest), mut inputs) = (first_word(typed.trim()), BTreeMap::new());
    while !rest.is_empty() {
        let is_name = |name: &str| !name.is_empty() && !name.contains(char::is_whitespace);
        let (input, after) = rest.split_once('=').filter(|it| is_name(it.0)).ok_or_else(|| {
            text!(slack_input_malformed, word = Text::code(clip(first_word(rest).0, 60)))
        })?;
        let shown = clip(input, 60);
        let (value, after) =
            first_value(after).ok_or_else(|| text!(slack_input_open_quote, name = &shown))?;
        if inputs.insert(input.to_owned(), value.to_owned()).is_some() {
            return Err(text!(slack_input_twice, name = Text::code(shown)));
        }
        rest = after;
    }
    Ok((name, inputs))
}

fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word, rest.trim_start())
}

/// A quote closes a value only at the end of a word.
fn first_value(text: &str) -> Option<(&str, &str)> {
    let opened = QUOTES.into_iter().find_map(|quotes| Some((quotes, text.strip_prefix(quotes)?)));
    let Some((quotes, inside)) = opened else { return Some(first_word(text)) };
    inside.match_indices(quotes).find_map(|(at, quote)| {
        let (value, rest) = (inside.get(..at)?, inside.get(at + quote.len()..)?);
        rest.chars().next().is_none_or(char::is_whitespace).then(|| (value, rest.trim_start()))
    })
}

#[cfg(test)]
mod tests {
    use tollgate_workflows::english;

    use super::*;

    #[test]
    fn values_are_read_as_people_type_them() {
        let typed = " go a=O'Brien  b=“two words” c='it’s 5=5' d= e=[\"x\",\"y\"]\nf=\"\" ";
        let (name, inputs) = parse(typed).unwrap();
        assert_eq!(name, "go");
        assert_eq!(
            Vec::from_iter(inputs.values()),
            ["O'Brien", "two words", "it’s 5=5", "", "[\"x\",\"y\"]", ""]
        );
    }

    #[test]
    fn what_cannot_be_read_is_named() {
        for (typed, problem) in [
            ("go a=two words b=1", "`words` is not input=value"),
            ("go =1", "`=1` is not input=value"),
            ("go a=“open", "The quote after a= is not closed"),
            ("go a=1 a=2", "`a` is given twice"),
        ] {
            assert!(english(&parse(typed).unwrap_err()).starts_with(problem), "{typed}");
        }
    }
}
