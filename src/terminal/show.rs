//! A card as text.

use tollgate_events::run::ChoiceKind;
use tollgate_workflows::card::{Button, Buttons, Card};
use tollgate_workflows::markdown::unescaped;
use tollgate_workflows::{Language, text};

use super::answer::TICK;

const RULE: &str = "────────────────────────────────────────────────────────────";

pub(super) fn card(card: &Card) -> String {
    let note =
        |remark: &String| card.language.plain(&text!(terminal_note, text = indented(remark)));
    let mut lines = vec![String::new()];
    lines.extend(card.title.clone());
    lines.extend(card.changes.iter().map(|changes| unescaped(changes)));
    lines.extend(card.remarks.iter().map(|remark| format!("  {}", note(remark))));
    lines.extend([RULE.into(), unescaped(&card.body), RULE.into()]);
    let named = card.mention.as_ref().map(|person| format!(" {}", person.name)).unwrap_or_default();
    let digest = card.digest.as_ref().map(|it| format!(" · sha256 {it}")).unwrap_or_default();
    lines.extend(card.footer.iter().map(|footer| format!("{footer}{named}{digest}")));
    lines.join("\n")
}

/// Puts a remark's further lines under its first, and indents its code blocks in place of fences.
fn indented(remark: &str) -> String {
    let (text, mut lines, mut fence) = (unescaped(remark), Vec::new(), None);
    for line in text.lines() {
        match fence {
            Some(opening) if line == opening => fence = None,
            Some(_) => lines.push(format!("  {line}")),
            None if line.len() >= 3 && line.chars().all(|c| c == '`') => fence = Some(line),
            None if line.is_empty() => {}
            None => lines.push(line.into()),
        }
    }
    lines.join("\n    ")
}

pub(super) fn choices(buttons: &Buttons, language: Language) -> String {
    let number = buttons.picks.first().map_or("", |pick| &pick.value);
    let lines = |Button { id, label, kind }: &Button| match kind {
        ChoiceKind::NeedsPick => {
            vec![(format!("{id} [NUMBER]"), text!(terminal_pick, label, number))]
        }
        ChoiceKind::NeedsForm if id == "edit" => vec![
            (id.clone(), text!(terminal_edit)),
            (format!("{id} SECTION=TEXT"), text!(terminal_edit_section)),
            (format!("{id} drop SECTION [N]"), text!(terminal_drop_section)),
        ],
        ChoiceKind::NeedsForm if id == "feedback" => vec![
            (format!("{id} TEXT"), text!(terminal_feedback)),
            (format!("{id} {TICK} TEXT"), text!(terminal_feedback_approve)),
        ],
        ChoiceKind::NeedsForm => vec![(format!("{id} TEXT"), label.into())],
        ChoiceKind::Plain | ChoiceKind::Approves => vec![(id.clone(), label.into())],
    };
    let lines: Vec<_> = buttons.choices.iter().flat_map(lines).collect();
    let width = lines.iter().map(|(words, _)| words.len()).max().unwrap_or(0);
    let lines = lines
        .iter()
        .map(|(words, meaning)| format!("\n  {words:width$}  {}", language.plain(meaning)));
    format!("\n{}{}", language.plain(&text!(terminal_choices)), String::from_iter(lines))
}
