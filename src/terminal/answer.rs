//! From a typed line to an answer.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::{Itertools, chain};
use tollgate_events::run::ChoiceKind;
use tollgate_workflows::card::{Buttons, Field, FieldKind, Form, TICKED};
use tollgate_workflows::markdown::{clip, list_items};
use tollgate_workflows::{Answer, Arrival, SKIPPABLE_CHOICES};

use super::editor::FormFile;
use super::keyboard::{is_interactive, read_line};
use super::{Terminal, caller};
use crate::host::{Ask, refusal_in};

pub(super) enum Reply {
    Taken,
    Blank,
    /// A script cannot know which gates will come, so this does not end it.
    ForAnotherGate(String),
    Refused(String),
}

/// Before the text, it ticks a form's box.
pub(super) const TICK: &str = "--approve";

pub(super) type Values = BTreeMap<String, String>;

impl Terminal<'_> {
    pub(super) async fn reply(&mut self, buttons: &Buttons, line: &str) -> Result<Reply> {
        let line = line.trim_start_matches('\u{feff}').trim();
        let (word, rest) = line
            .split_once(char::is_whitespace)
            .map_or((line, ""), |(word, rest)| (word, rest.trim()));
        let Some(choice) =
            buttons.choices.iter().find(|choice| choice.id.eq_ignore_ascii_case(word))
        else {
            let ids = buttons.choices.iter().map(|choice| &choice.id).join(", ");
            let hint = format!("`{}` is not a choice here. Type one of: {ids}.", clip(word, 40));
            return Ok(match word {
                "" => Reply::Blank,
                _ if SKIPPABLE_CHOICES.contains(&word) => Reply::ForAnotherGate(hint),
                _ => Reply::Refused(hint),
            });
        };
        let (by, ticket) = (caller(), buttons.ticket.clone());
        let mut answer =
            Answer { by, ticket, choice: choice.id.clone(), pick: None, values: Values::new() };
        let sent = match choice.kind {
            ChoiceKind::NeedsForm => self.fill_in(answer, rest).await,
            ChoiceKind::NeedsPick => {
                answer.pick =
                    Some(rest.trim_start_matches('#').to_owned()).filter(|pick| !pick.is_empty());
                self.send(answer).await
            }
            // "accept, but change the title" is no approval.
            ChoiceKind::Plain | ChoiceKind::Approves if !rest.is_empty() => {
                Ok(Reply::Refused(format!("`{}` takes nothing after it.", choice.id)))
            }
            ChoiceKind::Plain | ChoiceKind::Approves => self.send(answer).await,
        };
        sent.or_else(|error| match refusal_in(&error) {
            Some(refusal) => Ok(Reply::Refused(refusal.to_string())),
            None => Err(error),
        })
    }

    async fn send(&mut self, answer: Answer) -> Result<Reply> {
        self.client.submit(Arrival::Answer(answer)).await.map(|_| Reply::Taken)
    }

    async fn fill_in(&mut self, answer: Answer, typed: &str) -> Result<Reply> {
        let form: Option<Form> = self.client.ask(&Ask::Form(answer.clone())).await?;
        let fields = form.map(|form| form.fields).unwrap_or_default();
        let values = match &fields[..] {
            [text] | [text, Field { kind: FieldKind::Tick, .. }] => {
                let ticked = fields.get(1).zip(after_word(typed, TICK));
                let typed = ticked.map_or(typed, |(_, rest)| rest);
                let asks = typed.is_empty() && is_interactive();
                let asked = if asks { read_line(&format!("{} ", text.label)).await? } else { None };
                let tick = ticked.map(|(tick, _)| (tick.name.clone(), TICKED.into()));
                Ok(chain([(text.name.clone(), asked.unwrap_or(typed.into()))], tick).collect())
            }
            _ if typed.is_empty() && is_interactive() => return self.edit(answer, &fields).await,
            _ => changed(&fields, &answer.choice, typed),
        };
        match values {
            Ok(values) => self.send(Answer { values, ..answer }).await,
            Err(why) => Ok(Reply::Refused(why)),
        }
    }

    async fn edit(&mut self, answer: Answer, fields: &[Field]) -> Result<Reply> {
        let file = FormFile::write(fields)?;
        let problem = match file.edit().await {
            Ok(values)
                if fields.iter().all(|field| values.get(&field.name) == Some(&field.value)) =>
            {
                return Ok(Reply::Refused("Nothing changed.".into()));
            }
            Ok(values) => {
                let dropped = fields.iter().map(|field| (field.name.clone(), String::new()));
                match self.send(Answer { values: dropped.chain(values).collect(), ..answer }).await
                {
                    Ok(taken) => return Ok(taken),
                    Err(error) => error,
                }
            }
            Err(error) => error,
        };
        Ok(Reply::Refused(format!("{problem:#} Your text is in {}.", file.keep()?.display())))
    }
}

pub(super) fn after_word<'a>(typed: &'a str, word: &str) -> Option<&'a str> {
    let rest = typed.strip_prefix(word)?;
    (rest.is_empty() || rest.starts_with(char::is_whitespace)).then(|| rest.trim_start())
}

/// Reads `SECTION=TEXT` or `drop SECTION [N]`.
fn changed(fields: &[Field], choice: &str, typed: &str) -> Result<Values, String> {
    let names = fields.iter().map(|field| &field.name).join(", ");
    let find = |name: &str| {
        let name = name.trim().to_lowercase();
        let found = fields.iter().find(|field| {
            field.name == name.replace(' ', "_") || field.label.to_lowercase() == name
        });
        found.ok_or_else(|| format!("There is no section `{name}`. The sections are: {names}."))
    };
    let (field, value) = match (typed.split_once('='), typed.strip_prefix("drop ")) {
        (Some((name, text)), _) => (find(name)?, text.trim().to_owned()),
        (None, Some(what)) => match what.rsplit_once(' ') {
            Some((name, item)) if let Ok(item) = item.parse() => {
                let field = find(name)?;
                let rest = without_item(&field.value, item);
                (field, rest.ok_or_else(|| format!("{} has no item {item}.", field.label))?)
            }
            _ => (find(what)?, String::new()),
        },
        (None, None) => {
            return Err(format!(
                "Type `{choice} SECTION=TEXT` or `{choice} drop SECTION [N]`. The sections are: {names}."
            ));
        }
    };
    Ok(Values::from([(field.name.clone(), value)]))
}

/// Items count from 1.
fn without_item(markdown: &str, item: usize) -> Option<String> {
    let range = list_items(markdown).get(item.checked_sub(1)?)?.clone();
    Some(format!("{}{}", markdown.get(..range.start)?, markdown.get(range.end..)?))
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use tollgate_cases::{cases, line};

    use super::*;

    fn edited(value: &str, typed: &str) -> Result<Values, String> {
        let (name, label) = ("use_cases".into(), "Use cases".into());
        let field = Field {
            name,
            label,
            hint: String::new(),
            value: value.into(),
            required: false,
            kind: FieldKind::Text,
        };
        changed(&[field], "edit", typed)
    }

    proptest! {
        #![proptest_config(cases(256))]

        #[test]
        fn a_section_takes_all_after_the_first_equals_sign(name in "(?i-u)use[ _]cases ?", text in line()) {
            let values = edited("Old", &format!("{name}={text}"));
            prop_assert_eq!(values, Ok([("use_cases".into(), text)].into()));
        }

        #[test]
        fn dropping_an_item_leaves_the_others(texts in vec(line(), 1..5), number in 0..6usize) {
            let mut items: Vec<_> = texts.iter().map(|text| format!("- a {text}\n  - b\n")).collect();
            let values = edited(&items.concat(), &format!("drop use cases {number}"));
            let left = (1..=items.len()).contains(&number).then(|| {
                items.remove(number - 1);
                Values::from([("use_cases".into(), items.concat())])
            });
            prop_assert_eq!(values.ok(), left);
        }

        #[test]
        fn a_line_that_names_no_section_changes_nothing(start in "(drop )?", text in line()) {
            let refusal = edited("Old", &format!("{start}{text}")).unwrap_err();
            prop_assert!(refusal.ends_with("The sections are: use_cases."));
        }
    }
}
