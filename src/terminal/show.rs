//! A card as text.

use tollgate_events::run::{Choice, ChoiceKind};
use tollgate_workflows::card::{Buttons, Card};
use tollgate_workflows::markdown::unescaped;

use super::answer::TICK;

const RULE: &str = "────────────────────────────────────────────────────────────";

pub(super) fn card(card: &Card) -> String {
    let mut lines = vec![String::new()];
    lines.extend(card.title.clone());
    lines.extend(card.remarks.iter().map(|remark| format!("  Note: {}", unescaped(remark))));
    lines.extend([RULE.into(), unescaped(&card.body), RULE.into()]);
    lines.extend(card.changes.iter().map(|changes| unescaped(changes)));
    let named = card.mention.as_ref().map(|person| format!(" {}", person.name)).unwrap_or_default();
    lines.extend(card.footer.iter().map(|footer| format!("{footer}{named}")));
    lines.join("\n")
}

pub(super) fn choices(buttons: &Buttons) -> String {
    let first_pick = buttons.picks.first().map_or("", |pick| &pick.value);
    let lines = |Choice { id, label, kind }: &Choice| match kind {
        ChoiceKind::NeedsPick => vec![(
            format!("{id} [NUMBER]"),
            format!("{label} (#{first_pick} unless you name another)"),
        )],
        ChoiceKind::NeedsForm if id == "edit" => vec![
            (id.clone(), "Change the text in your editor".into()),
            (format!("{id} SECTION=TEXT"), "Replace a section, such as title or about".into()),
            (format!("{id} drop SECTION [N]"), "Remove a section, or its Nth item".into()),
        ],
        ChoiceKind::NeedsForm if id == "feedback" => vec![
            (format!("{id} TEXT"), "Ask a question, or say what should change".into()),
            (format!("{id} {TICK} TEXT"), "The same, and approve once revised".into()),
        ],
        ChoiceKind::NeedsForm => vec![(format!("{id} TEXT"), label.clone())],
        ChoiceKind::Plain | ChoiceKind::Approves => vec![(id.clone(), label.clone())],
    };
    let lines: Vec<_> = buttons.choices.iter().flat_map(lines).collect();
    let width = lines.iter().map(|(words, _)| words.len()).max().unwrap_or(0);
    let lines = lines.iter().map(|(words, meaning)| format!("\n  {words:width$}  {meaning}"));
    format!("\nType one of:{}", lines.collect::<String>())
}
