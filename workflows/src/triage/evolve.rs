//! Folding the workflow's events into its state.

use tollgate_events::triage::{SideEffect, TriageEvent as Event};

use super::{Stage, Triage};

impl Triage {
    pub(super) fn apply(&mut self, event: Event) {
        let fix = &mut self.fix;
        match event {
            Event::Ordered { .. } => {}
            Event::Began { .. } => (self.has_worktree, self.stage) = (true, Stage::Reading),
            Event::SideEffectsQueued { effects } => self.side_effects.extend(effects),
            Event::SideEffectDone {} => {
                self.has_worktree &= self.side_effects.get(self.side_effects_done)
                    != Some(&SideEffect::RemoveWorktree);
                self.side_effects_done += 1;
            }
            Event::SideEffectsDropped {} => self.side_effects_done = self.side_effects.len(),

            Event::SourceRead { diff } => self.diffs.push(diff),
            Event::CheckedOut {} => self.stage = Stage::Judging { problem: None },
            Event::Misjudged { problem } => self.stage = Stage::Judging { problem: Some(problem) },
            Event::Judged { judgement } => {
                (self.judgement, self.stage) = (Some(judgement), Stage::Citing)
            }
            Event::Ruled { ruling } => (self.ruling, self.stage) = (Some(ruling), Stage::Ruled),

            Event::LookDue {} => self.is_look_due = true,
            Event::Looked { revision, at } => {
                (self.is_look_due, self.case.revision, self.looked_at) = (false, revision, at);
            }
            Event::FixWanted {} => self.stage = Stage::CheckingCi,
            Event::FixSought { needs_gate } => {
                (fix.turn, fix.needs_gate, self.stage) = (fix.turn + 1, needs_gate, Stage::Seeking);
            }
            Event::FixFound { is_own } => {
                (fix.children, self.stage) = (fix.children + u32::from(is_own), Stage::Fixing);
            }
            Event::OwnFixEnded {} => fix.children = fix.children.saturating_sub(1),
            Event::Leaving { outcome } => fix.leaving = Some(outcome),
            Event::PullOpened { pull } => {
                (fix.pull, fix.leaving, self.stage) = (Some(pull), None, Stage::Following);
            }
            Event::LeftToAPerson {} => fix.needs_person = true,
            Event::MergeReported { is_whole } => self.stage = Stage::Landing { is_whole },
            Event::Concluded { outcome } => self.stage = Stage::Ending { outcome },
        }
    }
}
