//! What an approval sets going: a schedule, a child or builds.

use serde_json::Value;
use tollgate_events::Timestamp;
use tollgate_events::errand::{ErrandEvent as Event, Order, Task, When};
use tollgate_events::run::{Origin, Person};

use super::{CHILD, Command, Commands, Errand, card, check, launch, short_id};
use crate::delivery::{self, Delivery, PullReady};
use crate::markdown::clip;
use crate::pipeline::{self, Pipeline};
use crate::spec::{self, Spec};
use crate::times::Times;
use crate::{ChildEnd, Context, Text, record, text};

impl Errand {
    /// It goes by the config of today, which may be days after the card.
    pub(super) fn begin(&self, context: &Context) -> Commands {
        if let Err(refusal) = check(&self.order, &self.repo, context) {
            return self.give_up(refusal.text());
        }
        match self.order.when {
            When::Now => self.run_now(context),
            When::At { time, .. } => self.schedule(Some(time), context),
            When::Cron { .. } => self.schedule(self.next_time(context.now), context),
        }
    }

    fn run_now(&self, context: &Context) -> Commands {
        let child = match self.order.task.clone() {
            Task::Build { .. } => None,
            Task::Pipeline { name, inputs } => {
                Some(Command::spawn::<Pipeline>(CHILD.into(), pipeline::Params::new(&name, inputs)))
            }
            Task::Issue { kind, title, text } => {
                Some(Command::spawn::<Spec>(CHILD.into(), spec::Params::titled(kind, title, &text)))
            }
            Task::Delivery { issue } => {
                Some(Command::spawn::<Delivery>(CHILD.into(), delivery::Params::new(issue, None)))
            }
            Task::Change { kind, title, text, context, .. } => {
                let task = tollgate_events::delivery::Task { kind, title, text, context };
                let params = delivery::Params { agent: None, source: delivery::Order::Task(task) };
                Some(Command::spawn::<Delivery>(CHILD.into(), params))
            }
        };
        let why =
            self.is_scheduled.then(|| Command::Tell(text!(errand_due, title = card::title(self))));
        why.into_iter().chain(record(Event::Began { at: context.now })).chain(child).collect()
    }

    fn next_time(&self, after: Timestamp) -> Option<Timestamp> {
        let When::Cron { pattern, zone } = &self.order.when else { return None };
        Times::cron(pattern, zone).ok()?.next(after)
    }

    fn schedule(&self, next_at: Option<Timestamp>, context: &Context) -> Commands {
        let Some(next_at) = next_at else { return self.give_up(text!(errand_no_coming_date)) };
        let command = Text::code(format!("schedules remove {}", short_id(context.id)));
        let notice = text!(errand_scheduled, title = card::title(self), command);
        vec![Command::Record(Event::Scheduled { next_at }), Command::Tell(notice)]
    }

    /// Times that were missed are made up for with one run.
    pub(super) fn run_schedule(&self, context: &Context) -> Commands {
        if let Err(refusal) = check(&self.order, &self.repo, context) {
            return self.give_up(refusal.text());
        }
        let order = Order { when: When::Now, ..self.order.clone() };
        let next = match self.next_time(context.now) {
            Some(next_at) => Command::Record(Event::Scheduled { next_at }),
            None => Command::Complete { outcome: text!(errand_outcome_due), link: None },
        };
        vec![launch(order, Origin { person: Person::system(), ..context.origin.clone() }), next]
    }

    pub(super) fn offer_builds(&self, ready: PullReady, context: &Context) -> Commands {
        let (PullReady { branch, commit, has_passed }, builds) = (ready, self.builds().to_vec());
        if self.has_offered_builds || builds.is_empty() {
            return Vec::new();
        }
        let task =
            Task::Build { git_ref: Some(branch), checked: Some((commit, has_passed)), builds };
        let launched = launch(Order { task, when: When::Now }, context.origin.clone());
        vec![Command::Record(Event::BuildsOffered {}), launched]
    }

    /// A child's status card says this too, but only a new message reaches the model's next turn.
    pub(super) fn on_task_ended(&self, end: &ChildEnd) -> Commands {
        let url = end.result["url"].as_str();
        let notice = match (&end.problem, &self.order.task) {
            (Some(problem), _) => return self.give_up(problem.clone()),
            (None, Task::Change { .. } | Task::Delivery { .. }) => None,
            // A request names the issue that it has created.
            (None, Task::Issue { .. }) => url.is_none().then(|| text!(errand_no_issue)),
            (None, Task::Pipeline { .. } | Task::Build { .. }) => {
                let result = Some(&end.result).filter(|result| !result.is_null());
                let result = result.map(|result| Text::Block(clip(&readable(result), 3_000)));
                let completed = text!(errand_completed, title = card::title(self));
                Some(Text::paragraphs([Some(completed), result]))
            }
        };
        let done =
            Command::Complete { outcome: text!(errand_outcome_done), link: url.map(String::from) };
        notice.map(Command::Tell).into_iter().chain([done]).collect()
    }
}

/// A pipeline's result, with a line for each field.
fn readable(result: &Value) -> String {
    let text = |it: &Value| it.as_str().map_or_else(|| format!("{it:#}"), String::from);
    match result.as_object() {
        Some(fields) => fields.iter().map(|(name, it)| format!("{name}: {}\n", text(it))).collect(),
        None => text(result),
    }
}
