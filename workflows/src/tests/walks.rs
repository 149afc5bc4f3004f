//! Seeded walks through inputs in any order. [`Story`] checks safety at each; every walk must
//! then be able to come to rest.

use std::collections::BTreeSet;

use tollgate_events::Digest;
use tollgate_events::forge::Excerpt;
use tollgate_events::run::{FailureKind, Status};
use tollgate_events::spec::RequestKind;

use super::steps::*;
use super::story::{Step, Story, given};
use crate::effect::{Effect, Mode, NotDone};
use crate::{Answer, Input, english};

const WALKS: u32 = 100;
const STEPS: u32 = 70;

struct Dice(Digest);

impl Dice {
    fn roll(&mut self, sides: usize) -> usize {
        self.0 = Digest::of(&self.0.short());
        usize::from(self.0.0[0]) % sides
    }

    fn among<T>(&mut self, items: impl IntoIterator<Item = T>) -> Option<T> {
        let mut items: Vec<_> = items.into_iter().collect();
        (!items.is_empty()).then(|| items.swap_remove(self.roll(items.len())))
    }
}

fn success(story: &Story, key: &str) -> Step {
    let job = story.job(key);
    match key {
        _ if job.mode == Mode::FindOnly => done(key, NotDone),
        _ if matches!(job.effect, Effect::Chat(_)) => {
            let key = key.to_owned();
            Box::new(move |story| story.deliver(&key, false))
        }
        "glossary" => glossary_read(&["Billing"]),
        "contexts" => contexts_named(&["Export"]),
        "shortlist" => shortlisted(&[7]),
        "judge" => judged(&[(7, "related")]),
        "code" => done(key, Vec::<Excerpt>::new()),
        "draft" => drafted(story.attempt(key)),
        "create" => created(9),
        _ => done(key, ()),
    }
}

fn next_success(story: &Story) -> Option<Step> {
    story.run.running().into_values().next().map(|key| success(story, key))
}

fn click(story: &Story, dice: &mut Dice) -> Option<Step> {
    let buttons = dice.among(story.view().gates)?.buttons?;
    let wanted = buttons.choices.iter().filter(|choice| choice.id != "cancel");
    let choice = &dice.among(buttons.choices.first().into_iter().chain(wanted))?.id;
    let by = dice.among([REQUESTER, REQUESTER, APPROVER, BYSTANDER])?;
    let revision = buttons.ticket.revision.0 - u32::from(dice.roll(8) == 0);
    let field = if choice == "revise" { "feedback" } else { "about" };
    let values = [(field.into(), "Changed.".into())].into();
    let answer = Answer { values, ..answer(by, &buttons.ticket.gate, revision, choice) };
    Some(input(Input::Answer(answer)))
}

fn any_step(story: &Story, dice: &mut Dice, edits_get_lost: bool) -> Option<Step> {
    use FailureKind::{Interrupted, Permanent, Transient, Unknown};
    let key = dice.among(story.run.running().into_values());
    match (dice.roll(40), key) {
        (0, _) if dice.roll(3) == 0 => Some(cancel(REQUESTER)),
        (1, _) => Some(after_hours(13)),
        (2, _) => Some(retry(OPERATOR)),
        (3..=5, Some(key)) => Some(fails(key, dice.among([Transient, Unknown, Interrupted])?)),
        (6, Some(key)) if edits_get_lost || !key.starts_with("edit/") => {
            Some(given_up(key, dice.among([Unknown, Permanent])?))
        }
        (7..=30, Some(key)) => Some(success(story, key)),
        (31..=33, _) => None,
        _ => click(story, dice),
    }
}

#[test]
fn any_order_of_inputs_is_safe_and_can_come_to_rest() {
    let mut endings = BTreeSet::new();
    for seed in 0..WALKS {
        println!("seed {seed}");
        let mut dice = Dice(Digest::of(&seed.to_string()));
        let kind = dice.among(RequestKind::ALL).unwrap();
        let edits_get_lost = seed % 2 == 1;
        let mut story = given([slow_chat(), request(REQUESTER, params(kind))]);
        for _ in 0..STEPS {
            match any_step(&story, &mut dice, edits_get_lost) {
                Some(step) => drop(step(&mut story)),
                None => story = story.when(after(ATTEMPT_PAUSE)),
            }
            let overdue = story.run.index_entries().deadline.filter(|at| *at <= story.now);
            assert_eq!(overdue, None, "a deadline passed and changed nothing");
        }

        // Refused if it has already ended.
        drop(cancel(OPERATOR)(&mut story));
        story = story.when(chat_catches_up());
        while let Some(step) = next_success(&story) {
            story = story.when(step);
        }
        let view = story.view();
        assert!(matches!(view.status, Status::Completed | Status::Cancelled));
        let story = story.then_rests(view.status);
        let buttons_are_left = story.chat.iter().any(|(_, card)| card.buttons.is_some());
        assert!(edits_get_lost || !buttons_are_left);
        endings.insert(view.outcome.as_ref().map(english));
    }
    assert_eq!(endings.len(), 3, "the walks miss an ending: {endings:?}");
}
