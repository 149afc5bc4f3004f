//! A comment whose first line is `/tollgate ACTION`.

use std::sync::LazyLock;

use regex::Regex;
use tollgate_workflows::CANCEL;
use tollgate_workflows::delivery::{DELIVER, DELIVER_LATE, DELIVER_REST};
use tollgate_workflows::markdown::compile;

pub(crate) const NAME: &str = "/tollgate";
const APPROVE: &str = "approve";
/// Those that a run offers while it has a pull request, or just after.
const CHOICES: [&str; 8] =
    [APPROVE, "retry", "recheck", "replan", "continue", "push_anyway", DELIVER_LATE, DELIVER_REST];

#[derive(Debug, PartialEq)]
pub(crate) struct Command {
    /// In lower case. It is empty if none is named.
    pub(crate) action: String,
    /// All that follows the action, also on further lines.
    pub(super) text: String,
}

impl Command {
    /// A quote or a piece of code starts with other characters, or with a deep indent.
    pub(crate) fn read(comment: &str) -> Option<Self> {
        static FORM: LazyLock<Regex> = LazyLock::new(|| {
            compile(
                r"(?is)\A(?:[ \t]*\r?\n)* {0,3}/tollgate(?:[\t\p{Zs}]+([a-z0-9_-]+)[.:,!]?)?(?:\s+(.*))?\z",
            )
        });
        let found = FORM.captures(comment)?;
        let part = |group| found.get(group).map_or("", |it| it.as_str().trim());
        Some(Self { action: part(1).to_lowercase(), text: part(2).replace("\r\n", "\n") })
    }

    /// Whether it is meant for a card. `retry with a back-off` can be a reviewer's wish too.
    pub(crate) fn decides(&self) -> bool {
        let is_bare = self.text.is_empty() && CHOICES.contains(&&*self.action);
        is_bare || self.action == CANCEL || (self.action == APPROVE && self.revision().is_some())
    }

    /// The revision that an approval names on its first line.
    pub(super) fn revision(&self) -> Option<u32> {
        self.text.split_whitespace().next()?.trim_end_matches(['.', ',', '!']).parse().ok()
    }

    /// The words beside a start or an approval, which no form takes. They count as a comment.
    pub(crate) fn remark(self) -> String {
        match &*self.action {
            DELIVER => self.text,
            APPROVE => self
                .text
                .split_once(char::is_whitespace)
                .map(|(_, rest)| rest.into())
                .unwrap_or_default(),
            _ => String::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use tollgate_cases::{cases, markdown};

    use super::*;

    #[test]
    fn only_a_first_line_of_the_writers_own_is_a_command() {
        for typed in ["/tollgate approve 2", "\r\n /Tollgate  Approve\u{a0}2.\r\n\r\nThanks"] {
            let command = Command::read(typed).unwrap();
            assert_eq!((&*command.action, command.revision()), ("approve", Some(2)), "{typed:?}");
        }
        for typed in [
            "> /tollgate approve 2",
            "    /tollgate approve 2",
            "`/tollgate approve 2`",
            "Try\n/tollgate approve 2",
            "/tollgates approve",
        ] {
            assert_eq!(Command::read(typed), None, "{typed:?}");
        }
    }

    proptest! {
        #![proptest_config(cases(256))]

        #[test]
        fn any_text_follows_its_action_whole(text in markdown()) {
            let command = Command::read(&format!("/tollgate feedback {text}")).unwrap();
            prop_assert_eq!((&*command.action, command.text), ("feedback", text.trim().replace("\r\n", "\n")));
        }
    }
}
