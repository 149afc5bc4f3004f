//! A workflow lets go of its claims while one of its gates is expired, so that a forgotten request
//! blocks nobody. By the time that it goes on, another workflow may have them.

use tollgate_events::WorkflowId;
use tollgate_events::run::RunEvent;

use super::Live;
use super::turn::Turn;
use crate::Workflow;

impl<W: Workflow> Live<W> {
    pub(super) fn claims(&self) -> Vec<String> {
        let is_open =
            self.shared.ending.is_none() || (self.workflow.is_unattended() && self.is_stopping());
        if is_open && !self.has_released_claims() { self.wanted_claims() } else { Vec::new() }
    }

    pub(super) fn has_released_claims(&self) -> bool {
        !self.workflow.is_unattended() && !W::KEEPS_CLAIMS && self.shared.gates.any_expired()
    }

    fn wanted_claims(&self) -> Vec<String> {
        match self.shared.has_lost_claims {
            true => Vec::new(),
            false => self.workflow.claims(&self.shared.origin, &self.shared.children.lineage),
        }
    }
}

impl<W: Workflow> Turn<'_, W> {
    fn other_holder(&self) -> Option<WorkflowId> {
        let claims = self.live.wanted_claims();
        let mut holders = claims.iter().filter_map(|claim| (self.env.holder)(claim));
        holders.find(|holder| *holder != self.live.shared.id)
    }

    /// Work that goes on by itself must not double that of a workflow which has taken its place.
    pub(super) fn may_retry_automatically(&self) -> bool {
        !self.live.has_released_claims() || self.other_holder().is_none()
    }

    /// For a turn that has ended the expiry by itself, say because a pull request was closed. The
    /// writer would refuse its record, and there is nobody to tell.
    pub(super) fn yield_claims(&mut self) {
        if !self.live.claims().is_empty()
            && let Some(to) = self.other_holder()
        {
            self.emit(RunEvent::ClaimsLost { to });
        }
    }
}
