//! Tollgate's own secrets, for keeping them out of the log, and so out of prompts and messages.

use std::sync::Arc;

use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tollgate_events::delivery::Change;

use crate::Input;
use crate::effect::{Deed, Docket, Outcome, Output};

/// Each with the name of its variable or file.
#[derive(Clone, Debug, Default)]
pub struct Secrets(Arc<[(String, SecretString)]>);

impl Secrets {
    /// A shorter value, such as a local server's dummy key, would turn up in any text.
    pub const MIN_CHARS: usize = 8;

    pub fn new(all: impl IntoIterator<Item = (String, SecretString)>) -> Self {
        let real =
            all.into_iter().filter(|(_, value)| value.expose_secret().len() >= Self::MIN_CHARS);
        Self(real.collect())
    }

    /// Each name with its value.
    pub fn exposed(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.expose_secret()))
    }

    pub fn redact(&self, text: &str) -> String {
        let mut text = text.to_owned();
        self.hide(&mut text);
        text
    }

    fn hide(&self, text: &mut String) {
        for (name, value) in self.exposed() {
            if text.contains(value) {
                *text = text.replace(value, &format!("[{name}]"));
            }
        }
    }

    /// Every text that people, repositories and services can have written.
    pub(crate) fn hide_in(&self, input: &mut Input) {
        let texts = match input {
            Input::Start(start) => strings(&mut start.brief),
            Input::Answer(answer) => answer.values.values_mut().collect(),
            Input::Replied { text, .. } => vec![text],
            Input::Signal { value, .. } => strings(value),
            Input::Report(report) => texts_of(&mut report.outcome),
            Input::Cancel(_)
            | Input::Retry(_)
            | Input::Recheck(_)
            | Input::Progress { .. }
            | Input::ChildEnded { .. }
            | Input::Nudge
            | Input::Wake
            | Input::Closing => return,
        };
        texts.into_iter().for_each(|text| self.hide(text));
    }
}

fn strings(value: &mut Value) -> Vec<&mut String> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter_mut().flat_map(strings).collect(),
        Value::Object(fields) => fields.values_mut().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

fn texts_of(Outcome { result, spend, evidence }: &mut Outcome) -> Vec<&mut String> {
    let mut texts = match result {
        Err(failure) => vec![&mut failure.fault.message],
        Ok(Output::Reply { text, .. }) => vec![text],
        Ok(Output::Document(file)) => file.iter_mut().map(|file| &mut file.text).collect(),
        Ok(Output::Candidates(all)) => {
            all.iter_mut().flat_map(|it| [&mut it.title, &mut it.excerpt]).collect()
        }
        Ok(Output::Excerpts(all)) => all.iter_mut().map(|it| &mut it.text).collect(),
        Ok(Output::Issue(issue)) => vec![&mut issue.title, &mut issue.body],
        Ok(Output::Docket(Docket { issue, entries, .. })) => {
            let comments = entries.iter_mut().filter_map(|entry| match &mut entry.deed {
                Deed::Commented(text) => Some(text),
                _ => None,
            });
            comments.chain([&mut issue.title, &mut issue.body]).collect()
        }
        Ok(Output::PullState(state)) => {
            state.concerns.iter_mut().flat_map(|it| [&mut it.title, &mut it.details]).collect()
        }
        Ok(Output::Site(site)) => {
            let files = site.instructions.values_mut().chain(site.commands.values_mut());
            let glossary = site.glossary.iter_mut().map(|file| &mut file.text);
            files.chain(glossary).chain(&mut site.pull_template).collect()
        }
        Ok(Output::CommitLost { why }) => vec![why],
        Ok(Output::Synced { change, .. }) => paths(change).collect(),
        Ok(Output::Agent(result)) => {
            let written = result.plan.iter_mut().chain(&mut result.description);
            written
                .chain([&mut result.said])
                .chain(result.change.iter_mut().flat_map(paths))
                .collect()
        }
        Ok(Output::Data(value)) => strings(value),
        Ok(Output::Checks(results)) => results.iter_mut().map(|it| &mut it.output).collect(),
        Ok(
            Output::Done
            | Output::Absent
            | Output::Posted { .. }
            | Output::Created { .. }
            | Output::Pull { .. }
            | Output::Pushed { .. }
            | Output::RefMoved { .. }
            | Output::BranchMoved
            | Output::Removed { .. },
        ) => Vec::new(),
    };
    texts.extend(spend.iter_mut().flat_map(|spend| [&mut spend.prompt, &mut spend.reply]));
    texts.extend(evidence.iter_mut().map(|(_, text)| text));
    texts
}

fn paths(change: &mut Change) -> impl Iterator<Item = &mut String> {
    change.files.iter_mut().map(|file| &mut file.path).chain(&mut change.unpushed)
}
