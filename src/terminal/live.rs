//! Following an agent at work, and writing to it.

use anyhow::Result;
use itertools::chain;
use tollgate_workflows::card::View;
use tollgate_workflows::live::LiveProgress;
use tollgate_workflows::{Arrival, ChatMessage, Text, text};

use super::answer::{Reply, after_word};
use super::keyboard::{has_line, is_interactive, read_line};
use super::{Terminal, caller};
use crate::host::refusal_in;
use crate::output::note;

/// Before the text, it makes a line a message.
const SAY: &str = "say";

impl Terminal<'_> {
    /// Prints each part that has changed, as the status card would show it.
    pub(super) fn show_live(&mut self, view: &View) {
        let Some(live) = &view.live else { return self.live_shown = None };
        let plain = |text: &Text| view.language.plain(text);
        if !self.has_offered_say && view.has_discussion && is_interactive() {
            self.has_offered_say = true;
            note(plain(&text!(terminal_how_to_say)));
        }
        let before = self.live_shown.replace(live.clone()).unwrap_or_default();
        let changed = |part: fn(&LiveProgress) -> Option<Text>| {
            part(live).filter(|it| Some(it) != part(&before).as_ref())
        };
        let meters = Vec::from_iter(view.meters.iter().map(plain)).join(" · ");
        let doing =
            changed(LiveProgress::doing_text).map(|it| format!("[{meters}] {}", plain(&it)));
        let checklist = changed(|it| Some(it.checklist_text())).filter(|it| !it.is_empty());
        let files = changed(LiveProgress::files_text);
        for part in chain!(checklist.iter().map(plain), doing, files.iter().map(plain)) {
            part.lines().filter(|line| !line.is_empty()).for_each(|line| note(format!("  {line}")));
        }
    }

    /// Only a person's lines are read while work runs. A script's are for the gates.
    pub(super) async fn take_typed_message(&mut self, view: &View) -> Result<()> {
        if !(view.has_discussion && has_line()) {
            return Ok(());
        }
        let line = read_line("").await?.unwrap_or_default();
        match self.say(view, &line).await? {
            Some(Reply::Refused(why)) => note(why),
            Some(_) => note(view.language.plain(&text!(terminal_said))),
            None if line.trim().is_empty() => {}
            None => note(view.language.plain(&text!(terminal_not_a_message))),
        }
        Ok(())
    }

    /// `None` unless the line is a message.
    pub(super) async fn say(&mut self, view: &View, line: &str) -> Result<Option<Reply>> {
        let Some(text) = after_word(line.trim(), SAY).filter(|_| view.has_discussion) else {
            return Ok(None);
        };
        let message = ChatMessage::direct(caller(), text.into());
        match self.client.submit(Arrival::Message { workflow: view.id, message }).await {
            Ok(_) => Ok(Some(Reply::Taken)),
            Err(error) => match refusal_in(&error) {
                Some(refusal) => Ok(Some(Reply::Refused(view.language.plain(&refusal.text())))),
                None => Err(error),
            },
        }
    }
}
