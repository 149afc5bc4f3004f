//! Reading the issue.

use tollgate_events::delivery::DeliveryEvent as Event;
use tollgate_events::forge::Issue;

use crate::delivery::{Activity, Command, Commands, Delivery, MAX_BODY_CHARS};
use crate::effect::ReadIssue;
use crate::{Context, Refusal, text};

impl Delivery {
    pub(in crate::delivery) fn read_issue(&self) -> Activity<'_> {
        Activity::new(
            |_| Some(ReadIssue { repo: self.repo.clone(), number: self.source.number()? }),
            |issue, context| self.on_issue(issue, context),
        )
    }

    fn on_issue(&self, issue: Issue, context: &Context) -> Result<Commands, Refusal> {
        let number = issue.at.number;
        if !issue.open {
            return Err(text!(delivery_issue_closed, number).into());
        }
        if issue.body.chars().nth(MAX_BODY_CHARS).is_some() {
            return Err(text!(delivery_issue_too_long, number, limit = MAX_BODY_CHARS).into());
        }
        let events = [Event::IssueRead { issue }].into_iter().chain(self.lost_pull_sought(context));
        Ok(events.map(Command::Record).collect())
    }
}
