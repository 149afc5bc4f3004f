//! Setting a value, waiting, and posting to the chat.

use std::time::Duration;

use serde_json::{Value, json};
use tollgate_events::pipeline::Need;

use super::{About, Activity, Body, FIRST_PHASE, Move, TaskContext, USUAL_TIME_LIMIT, work};
use crate::card::Card;
use crate::effect::{Destination, PostCard};
use crate::pipeline::expression::has_placeholder;
use crate::pipeline::keys::{Shape, filled, fixed, span};
use crate::pipeline::plan::StepPlan;
use crate::{Context, Text, english, text, times};

const MAX_POST_CHARS: usize = 100_000;

pub(super) struct Set;
pub(super) struct Wait;
pub(super) struct Post;

impl Body for Set {
    fn about(&self) -> About {
        let keys = const { &[filled("value", Shape::Any, "Any value").required()] };
        About { name: "set", does: "Gives a value", keys, needs: &[] }
    }

    fn begin(&self, task: TaskContext, _: &Context) -> Move {
        Move::Done(task.arguments["value"].clone())
    }
}

pub(in crate::pipeline) fn signal_of(step: &StepPlan) -> Option<&str> {
    step.params.get("signal")?.as_str()
}

impl Body for Wait {
    fn about(&self) -> About {
        let keys = const {
            &[
                filled("for", Shape::Span, "How long"),
                filled("until", Shape::Text, "A time such as 2026-01-31T09:00:00Z"),
                fixed("signal", Shape::Name, "The name of a signal, whose value it gives"),
            ]
        };
        About { name: "wait", does: "Waits for a time or a signal", keys, needs: &[] }
    }

    fn check(&self, step: &StepPlan) -> Result<(), (&'static str, String)> {
        let until = step.params.get("until").and_then(Value::as_str);
        if step.params.len() != 1 {
            Err(("body", "`wait` needs exactly one of `for`, `until` and `signal`.".into()))
        } else if until.is_some_and(|text| !has_placeholder(text) && times::parse(text).is_none()) {
            Err(("until", english(&text!(pipeline_bad_until))))
        } else {
            Ok(())
        }
    }

    fn time_limit(&self, arguments: &Value) -> Option<Duration> {
        arguments.get("signal").map(|_| USUAL_TIME_LIMIT)
    }

    fn begin(&self, task: TaskContext, context: &Context) -> Move {
        let need = match (task.given("signal"), span(&task.arguments["for"])) {
            (Some(name), _) => Need::Signal(name.into()),
            (_, Some(span)) => Need::Time(context.now + span),
            _ => match times::parse(task.text("until")) {
                Some(at) => Need::Time(at),
                None => return Move::Fail(text!(pipeline_bad_until)),
            },
        };
        Move::Needs(need, Value::Null)
    }
}

impl Body for Post {
    fn about(&self) -> About {
        let keys = const {
            &[
                filled("text", Shape::Text, "Markdown").required(),
                fixed(
                    "channel",
                    Shape::Text,
                    "A channel's id. Without it, the run's thread or terminal",
                ),
            ]
        };
        About { name: "post", does: "Posts to the chat", keys, needs: &[] }
    }

    fn begin(&self, task: TaskContext, _: &Context) -> Move {
        task.refuse_length("text", MAX_POST_CHARS).unwrap_or_else(|| match task.given("channel") {
            Some(_) => work(FIRST_PHASE),
            None => Move::Tell(Text::Markdown(task.markdown("text"))),
        })
    }

    fn work<'a>(&'a self, task: TaskContext<'a>, _: u32) -> Option<Activity<'a>> {
        Some(Activity::new(
            move |context| {
                let card = Card::of_markdown(task.markdown("text"), context.language());
                Some(PostCard { to: Destination::Channel(task.text("channel").into()), card })
            },
            |card, _| Ok(Move::Done(json!({ "url": card.posted.link }))),
        ))
    }
}
