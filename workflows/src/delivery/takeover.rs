//! Taking over the pull request of a run that a restore has lost, instead of opening a second one.
//!
//! The new run follows it from the start, so it ends with it. It plans and works on that branch, and
//! then the whole change is checked and gets a receipt.

use tollgate_events::Timestamp;
use tollgate_events::delivery::{DeliveryEvent, LostPull};
use tollgate_events::forge::{ForgeKind, PullRef};
use tollgate_events::spec::RequestKind;

use super::order::issue_branch;
use super::{Acts, Delivery, Pull, is_branch_variant, named, record};
use crate::effect::{ForgeCall, Listed, Query, Stance};
use crate::{Act, Context, times};

impl Delivery {
    /// A commissioned run is started again under its old id, and finds its own pull request. The
    /// local forge's pull requests go back in time with the log.
    pub(super) fn seek_lost_pull(&self, context: &Context) -> Option<Act<DeliveryEvent>> {
        let may_have_one = self.shares.is_none() && self.repo.forge != ForgeKind::Local;
        let restored_at = context.log_restored_at.filter(|_| may_have_one)?;
        Some(Act::Record(DeliveryEvent::LostPullSought { restored_at }))
    }

    pub(super) fn on_open_pulls(&self, open: Vec<Listed>, restored_at: Timestamp) -> Acts {
        // The issue's labels, and so its kind, may have changed since.
        let names = RequestKind::ALL.map(|kind| issue_branch(kind, self.number));
        let found = open.into_iter().filter(|it| it.ours).find_map(|it| {
            times::parse(&it.created_at).filter(|opened_at| *opened_at <= restored_at)?;
            let says = |word| it.body.lines().any(|line| line.trim() == self.references(word));
            let says_closes = (says("Closes") || says("Refs")).then(|| says("Closes"));
            let is_the_issues = |it: &String| names.iter().any(|name| is_branch_variant(it, name));
            Some(LostPull {
                at: PullRef { number: it.number, url: it.url },
                branch: it.branch.filter(is_the_issues)?,
                base: it.base?,
                head: it.head,
                is_draft: it.draft,
                says_closes,
                restored_at,
            })
        });
        record(DeliveryEvent::LostPullFound { found })
    }

    /// Whether its first round adds to a pull request that says that it is ready for review.
    pub(super) fn adds_to_a_ready_pull(&self) -> bool {
        self.lost_pull.as_ref().is_some_and(|lost| !lost.is_draft)
            && self.round.change.as_ref().is_some_and(|change| !change.unpushed.is_empty())
    }
}

impl From<&LostPull> for Pull {
    /// Where its text is not known, people are warned as if it closed the issue.
    fn from(lost: &LostPull) -> Self {
        Self {
            says_closes: lost.says_closes != Some(false),
            meets_the_issue: lost.says_closes == Some(true),
            ..Self::new(lost.at.clone(), lost.head.clone())
        }
    }
}

pub(super) fn open_pulls() -> ForgeCall {
    let (state, labels) = (Some(Stance::Open), Vec::new());
    ForgeCall::List(Query { pulls: true, state, labels, since: None, limit: usize::MAX })
}

/// For the plan's card.
pub(super) fn remark(lost: &LostPull) -> String {
    format!(
        "{} for this issue is from before Tollgate was restored, and is still open. The work is added \
         to it. To start afresh, close that pull request and deliver again.",
        named(&lost.at)
    )
}
