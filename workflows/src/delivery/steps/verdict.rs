//! Putting a pushed commit's verdict on the forge: as its status, and into the pull request's text.
//! The round goes on with or without either.

use itertools::chain;
use tollgate_events::delivery::DeliveryEvent as Event;

use crate::delivery::{Activity, Command, Commands, Delivery, Stage, named};
use crate::effect::{SetStatus, UpdatePull};
use crate::{Context, Text, record, text};

impl Delivery {
    pub(in crate::delivery) fn set_status(&self) -> Activity<'_> {
        Activity::new(
            |context| {
                Some(SetStatus {
                    repo: self.repo.clone(),
                    commit: self.round.commit()?,
                    branch: self.worktree.as_ref()?.branch.clone(),
                    passed: self.verdict().holds(),
                    description: context.language().plain(&self.headline()).replace("**", ""),
                    url: self.pull.as_ref().map(|pull| pull.at.url.clone()),
                })
            },
            |(), context| Ok(self.after_status(None, context)),
        )
        .on_failure(|it, context| Some(self.after_status(Some(it.failure.message), context)))
    }

    /// People are told of a refusal once, since a missing permission refuses every status.
    fn after_status(&self, problem: Option<Text>, context: &Context) -> Commands {
        let settled = Command::Record(Event::StatusSettled { is_set: problem.is_none() });
        let notice = problem.filter(|_| !self.is_status_refused);
        let notice = notice.map(|cause| Command::Tell(text!(status_not_set, cause)));
        let is_first = matches!(self.stage, Stage::SettingStatus { is_first: true });
        chain!([settled], notice, is_first.then(|| self.after_first_round(context))).collect()
    }

    pub(in crate::delivery) fn update_receipt(&self) -> Activity<'_> {
        Activity::new(
            |context| {
                let (pull, receipt) = (self.pull.as_ref()?, self.receipt(context)?);
                Some(UpdatePull {
                    repo: self.repo.clone(),
                    number: pull.at.number,
                    rewrite: self.rewrite(&receipt, context),
                    receipt: Some(receipt),
                    issues: self.source.numbers(),
                    closes: pull.meets_the_issue,
                })
            },
            |(), _| Ok(record(Event::ReceiptSettled { is_updated: true })),
        )
        .on_failure(|it, _| {
            let pull = named(&self.pull.as_ref()?.at);
            let notice = text!(receipt_not_updated, pull, cause = it.failure.message);
            let settled = Event::ReceiptSettled { is_updated: false };
            Some(vec![Command::Record(settled), Command::Tell(notice)])
        })
    }
}
