//! What Tollgate's own words must never look like. Every story is checked for it.

use std::sync::LazyLock;

use regex::Regex;
use tollgate_events::run::Status;

use crate::card::{Card, View};
use crate::effect::{ChatCall, EditCard, Effect, ForgeCall, PostCard};
use crate::markdown::compile;
use crate::{Language, delivery, english, spec, text, triage};

static PERCENTAGE: LazyLock<Regex> = LazyLock::new(|| compile(r"\([0-9]+ ?%\)"));
/// The first word of a step, where a sentence needs an activity such as "planning".
static STEP: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"^(?:Now |Failed while |Working: |(?:At most n|N)umber [0-9]+ in line for )(\w+)")
});

fn has_a_bare_step(line: &str) -> bool {
    STEP.captures(line).is_some_and(|found| !found[1].ends_with("ing"))
}

/// A run at a terminal has no status card, so its step is checked as if it had.
pub(super) fn check_view(view: &View) {
    if view.status == Status::Running
        && [spec::KIND, delivery::KIND, triage::KIND].contains(&&*view.kind)
    {
        let line = english(&text!(status_working, step = &view.step));
        assert!(!has_a_bare_step(&line), "{line}");
    }
}

pub(super) fn check_effect(effect: &Effect) {
    match effect {
        Effect::Forge(ForgeCall::CreateIssue(call)) => {
            assert!(!PERCENTAGE.is_match(&call.issue.body), "a percentage in {:?}", call.issue);
        }
        Effect::Chat(
            ChatCall::PostCard(PostCard { card, .. }) | ChatCall::EditCard(EditCard { card, .. }),
        ) if card.language == Language::default() => {
            let Card { title, body, .. } = card;
            assert!(!title.iter().chain([body]).any(|it| has_a_bare_step(it)), "{card:?}");
        }
        _ => {}
    }
}

#[test]
fn the_check_knows_a_step_from_a_key() {
    let lines = ["Working: pr…", "Now pr…", "Failed while plan", "Now opening the pull request…"];
    assert_eq!(lines.map(has_a_bare_step), [true, true, true, false]);
}
