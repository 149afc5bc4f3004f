//! Tollgate's own secrets, for keeping them out of the log, and so out of prompts and messages.

use std::sync::Arc;

use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tollgate_text::text;

use crate::effect::{Failure, Outcome};
use crate::{Input, Progress};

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
        self.hide_all([&mut text]);
        text
    }

    /// For a line out of a stream, which can be one line of a secret that has several.
    pub fn redact_line(&self, line: &str) -> String {
        let parts =
            self.exposed().flat_map(|(name, it)| it.lines().map(move |it| (name, it.trim())));
        let parts = parts.filter(|(_, part)| part.len() >= Self::MIN_CHARS);
        parts.fold(line.into(), |line, (name, part)| line.replace(part, &format!("[{name}]")))
    }

    /// Returns whether they held any.
    fn hide_all<'a>(&self, texts: impl IntoIterator<Item = &'a mut String>) -> bool {
        let mut has_changed = false;
        for text in texts {
            for (name, value) in self.exposed() {
                if text.contains(value) {
                    (*text, has_changed) = (text.replace(value, &format!("[{name}]")), true);
                }
            }
        }
        has_changed
    }

    /// Hides them in every text that people, repositories and services can have written.
    pub(crate) fn hide_in(&self, input: &mut Input) {
        let texts = match input {
            _ if self.0.is_empty() => return,
            Input::Start(start) => strings(&mut start.params),
            Input::Answer(answer) => answer.values.values_mut().collect(),
            Input::Wrote(message) => vec![&mut message.text],
            Input::Signal { value, .. } | Input::Message(value) => strings(value),
            Input::Report(report) | Input::Polled(report) => {
                return self.hide_in_outcome(&mut report.outcome);
            }
            Input::Progress { progress: Progress::Live(live), .. } => live.texts_mut(),
            Input::Cancel(_)
            | Input::Retry(_)
            | Input::Recheck(_)
            | Input::Progress { .. }
            | Input::ChildEnded { .. }
            | Input::Nudge
            | Input::Refresh
            | Input::Wake
            | Input::Closing => return,
        };
        self.hide_all(texts);
    }

    fn hide_in_outcome(&self, Outcome { result, paid_call, evidence }: &mut Outcome) {
        self.hide_all(paid_call.iter_mut().flat_map(|call| [&mut call.prompt, &mut call.reply]));
        self.hide_all(evidence.iter_mut().map(|(_, text)| text));
        match result {
            Err(failure) => {
                self.hide_all(failure.message.values_mut());
            }
            Ok(output) => {
                // This fails only for a secret that is also a word of the output's own structure.
                if output.change_as_json(|json| self.hide_all(strings(json))).is_err() {
                    *result = Err(Failure::permanent(text!(run_secret_is_a_word)));
                }
            }
        }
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
