//! What a card leaves out where anybody can read it: the output of commands, the causes of failures,
//! paths on the server, and what has been spent.

use std::borrow::Cow;

use tollgate_events::{Text, WorkflowId};
use tollgate_text::{Language, text};

use tollgate_text::markdown::without_blocks;

use super::BUDGET_GATE;
use super::gates::Gate;

/// A message of the catalogue has such things only in arguments of these names.
const PRIVATE_ARGUMENTS: [&str; 4] = ["cause", "problem", "path", "words"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Audience {
    Team,
    Public,
}

impl Audience {
    pub(super) fn text(self, text: Text) -> Text {
        match text {
            _ if self == Self::Team => text,
            Text::Block(_) => text!(not_shown_in_public),
            Text::Message { id, args } => {
                let shown = |(name, value): (Cow<'static, str>, Text)| match PRIVATE_ARGUMENTS
                    .contains(&&*name)
                {
                    true => (name, text!(not_shown_in_public)),
                    false => (name, self.text(value)),
                };
                Text::Message { id, args: args.into_iter().map(shown).collect() }
            }
            Text::List(layout, items) => {
                Text::List(layout, items.into_iter().map(|it| self.text(it)).collect())
            }
            Text::Link { label, url } => Text::link(self.text(*label), url),
            Text::Quote(quoted) => Text::quote(self.text(*quoted)),
            Text::Plain(_)
            | Text::Markdown(_)
            | Text::Number(_)
            | Text::Time(_)
            | Text::Code(_) => text,
        }
    }

    /// A plan is shown whole, since an approval is for exactly that.
    pub(super) fn gate(self, gate: &Gate, workflow: WorkflowId, language: Language) -> Gate {
        let mut shown = gate.clone();
        let is_private = gate.is_failure() || gate.name == BUDGET_GATE;
        if self == Self::Team || (gate.approving_choice().is_some() && !is_private) {
            return shown;
        }
        let question = &mut shown.question;
        let remarks = std::mem::take(&mut question.remarks).into_iter();
        question.remarks = remarks.filter(|_| !is_private).map(|it| self.text(it)).collect();
        let rest = if is_private { String::new() } else { without_blocks(&question.subject) };
        if rest != question.subject {
            let command = Text::code(format!("tollgate replay {workflow}"));
            let hint = text!(details_at_terminal, command);
            question.subject = language.markdown(&Text::paragraphs([Text::Markdown(rest), hint]));
        }
        shown
    }
}
