//! Reading the issue.

use itertools::chain;
use tollgate_events::delivery::DeliveryEvent as Event;

use crate::delivery::{Activity, Command, Delivery, MAX_BODY_CHARS};
use crate::effect::{ReadIssue, TypedIssue};
use crate::text;

impl Delivery {
    pub(in crate::delivery) fn read_issue(&self) -> Activity<'_> {
        Activity::new(
            |_| Some(ReadIssue { repo: self.repo.clone(), number: self.source.number()? }),
            |TypedIssue { issue, issue_type }, context| {
                let number = issue.at.number;
                if !issue.open {
                    return Err(text!(delivery_issue_closed, number).into());
                }
                if issue.body.chars().nth(MAX_BODY_CHARS).is_some() {
                    let limit = MAX_BODY_CHARS;
                    return Err(text!(delivery_issue_too_long, number, limit).into());
                }
                let typed = issue_type.map(|name| Event::IssueTyped { name });
                let events = chain!(
                    [Event::IssueRead { issue }],
                    typed,
                    self.lost_pull_sought(context),
                    self.request_found(number, context),
                );
                Ok(events.map(Command::Record).collect())
            },
        )
    }
}
