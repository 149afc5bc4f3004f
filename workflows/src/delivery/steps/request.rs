//! The request that has created the issue: its discussion comes first in the delivery's, and it hears
//! how the delivery goes.

use itertools::chain;
use tollgate_events::delivery::DeliveryEvent as Event;
use tollgate_events::discussion::{Statement, Venue};
use tollgate_events::spec::DeliveryState;

use crate::delivery::{Activity, Command, Commands, Delivery};
use crate::effect::ReadDiscussion;
use crate::spec::{DeliveryNews, Spec, request_address};
use crate::{Context, Notification, Recipient};

/// The latest. A prompt has room for no more.
const MAX_STATEMENTS: usize = 50;

impl Delivery {
    pub(super) fn request_found(&self, issue: u64, context: &Context) -> Option<Event> {
        let request = (context.addressee)(&request_address(&self.repo, issue))?;
        Some(Event::RequestFound { request, run: context.id })
    }

    /// The plan can do without it.
    pub(in crate::delivery) fn read_request(&self) -> Activity<'_> {
        Activity::new(
            |_| Some(ReadDiscussion { of: self.request.as_ref()?.id }),
            |statements, context| Ok(on_read(statements, context)),
        )
        .on_failure(|_, context| Some(on_read(Vec::new(), context)))
    }

    pub(in crate::delivery) fn news_for_request(&self, event: &Event) -> Option<Notification> {
        let (request, pull) = (self.request.as_ref()?, self.pull.as_ref());
        let state = match event {
            Event::RequestRead { thread } => DeliveryState::Started { thread: thread.clone() },
            Event::PullOpened { pull, .. } => DeliveryState::InReview(pull.clone()),
            Event::LostPullFound { found } => DeliveryState::InReview(found.as_ref()?.at.clone()),
            Event::PullEnded { merged: true, .. } => {
                DeliveryState::Merged { pull: pull?.at.clone(), is_whole: pull?.meets_the_issue }
            }
            Event::PullEnded { merged: false, .. } => DeliveryState::Closed(pull?.at.clone()),
            Event::CleanedUp { .. } if !self.is_over() => DeliveryState::Stopped,
            _ => return None,
        };
        let news = DeliveryNews { run: request.run, state };
        Some(Notification::new::<Spec>(Recipient::Workflow(request.id), news))
    }
}

fn on_read(mut statements: Vec<Statement>, context: &Context) -> Commands {
    statements.retain(|it| it.person().is_some() && it.may_reach_a_model());
    let latest = statements.split_off(statements.len().saturating_sub(MAX_STATEMENTS));
    let retold = |it| Command::Say(Statement { venue: Venue::Request, is_addressed: false, ..it });
    let read = Event::RequestRead { thread: context.thread.map(|root| root.link.clone()) };
    chain!(latest.into_iter().map(retold), [Command::Record(read)]).collect()
}
