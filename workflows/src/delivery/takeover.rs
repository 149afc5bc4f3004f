//! Taking over the pull request of a run that a restore has lost, instead of opening a second one.
//!
//! The new run plans and works on that branch. From there it goes the way of a pull request that an
//! agent has opened itself: it is read again, and the whole change is checked and gets a receipt.

use tollgate_events::Timestamp;
use tollgate_events::delivery::{DeliveryEvent, LostPull};
use tollgate_events::forge::PullRef;

use super::{Acts, Delivery, is_branch_variant, named, record};
use crate::effect::{ForgeCall, Listed, Query, Stance};
use crate::{Act, Context, times};

impl Delivery {
    /// A commissioned run is started again under its old id, and finds its own pull request.
    pub(super) fn seek_lost_pull(&self, context: &Context) -> Option<Act<DeliveryEvent>> {
        let restored_at = context.log_restored_at.filter(|_| self.shares.is_none())?;
        Some(Act::Record(DeliveryEvent::LostPullSought { restored_at }))
    }

    pub(super) fn on_open_pulls(
        &self,
        open: Vec<Listed>,
        restored_at: Timestamp,
        context: &Context,
    ) -> Acts {
        let wanted = self.wanted_branch(context).unwrap_or_default();
        let found = open.into_iter().filter(|it| it.ours).find_map(|it| {
            times::parse(&it.created_at).filter(|opened_at| *opened_at <= restored_at)?;
            let branch = it.branch.filter(|branch| is_branch_variant(branch, &wanted))?;
            let at = PullRef { number: it.number, url: it.url };
            Some(LostPull { at, branch, base: it.base?, restored_at })
        });
        record(DeliveryEvent::LostPullFound { found })
    }

    /// The lost pull request, from the time when the run has taken it over.
    pub(super) fn taken_over(&self) -> Option<&LostPull> {
        let number = self.pull.as_ref()?.at.number;
        self.lost_pull.as_ref().filter(|lost| lost.at.number == number)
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
         to it. To start afresh, cancel this run, close that pull request and deliver again.",
        named(&lost.at)
    )
}
