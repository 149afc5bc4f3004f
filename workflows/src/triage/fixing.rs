//! Having an issue fixed: by a delivery of its own, or by the one that an issue from the same source
//! has started.

use itertools::chain;
use tollgate_events::delivery::{Member, MemberUpdate};
use tollgate_events::forge::PullRef;
use tollgate_events::run::Place;
use tollgate_events::triage::{SideEffect, TriageEvent as Event};

use super::report::{asked, heading};
use super::side_effects::{conclude, queue};
use super::{Activity, Command, Commands, Fix, Stage, Triage, Work, case};
use crate::delivery::{self, Delivery, FixUpdate, GroupRequest, Order};
use crate::effect::{MayCiRun, PullState, ReadPull, State};
use crate::{ChildEnd, Context, Refusal, Text, record, text};

/// Each race with another issue of the group takes one.
const MAX_TURNS: u32 = 8;

impl Triage {
    pub(super) fn want_fix(&self, context: &Context) -> Commands {
        let settings = self.settings(context);
        match settings.plan_gate || settings.accepts_ci_risk {
            true => self.seek_fix(settings.plan_gate, context),
            false => record(Event::FixWanted {}),
        }
    }

    /// Pushed code would run in CI with its secrets, so where CI may run, a person sees the plan.
    pub(super) fn check_ci(&self) -> Activity<'_> {
        Activity::new(
            |context| {
                let base = context.policy.of(&self.repo).work.base.clone();
                let branch = case::branch(&self.case, &context.policy.of(&self.repo));
                Some(MayCiRun { repo: self.repo.clone(), base, branch })
            },
            |may_run, context| Ok(self.seek_fix(may_run, context)),
        )
        .on_failure(|_, context| Some(self.seek_fix(true, context)))
    }

    fn seek_fix(&self, needs_gate: bool, context: &Context) -> Commands {
        let command = Text::code(format!("tollgate resume {}", context.id));
        let next = match context.origin.place {
            Place::Chat { .. } => text!(triage_plan_waits_in_chat),
            Place::Issue { .. } => text!(triage_plan_waits_on_issue),
            Place::Terminal => text!(triage_plan_waits, command),
        };
        let comment = needs_gate.then(|| self.report(text!(triage_change_needed), next, context));
        let comment = comment.map(|comment| queue([SideEffect::Comment(comment)]));
        comment.into_iter().chain(record(Event::FixSought { needs_gate })).collect()
    }

    pub(super) fn join_fix(&self, work: Work) -> Activity<'_> {
        Activity::new(
            |context| Some(self.to_fix(work, GroupRequest::Join(self.as_member(context)), context)),
            |has_joined, context| {
                let start = (!has_joined).then(|| self.start_own_fix(context));
                Ok(chain!(record(Event::FixFound { is_own: !has_joined }), start).collect())
            },
        )
    }

    fn as_member(&self, context: &Context) -> Member {
        let (issue, findings) = (self.case.issue.clone(), self.findings());
        let Fix { turn, needs_gate, .. } = self.fix;
        Member { run: context.id, turn, issue, findings, needs_gate }
    }

    fn start_own_fix(&self, context: &Context) -> Command {
        let source = Order::Group {
            branch: case::branch(&self.case, &context.policy.of(&self.repo)),
            claim: case::fix_claim(&self.repo, &self.case),
            member: self.as_member(context),
        };
        let params = delivery::Params { agent: None, source };
        Command::spawn::<Delivery>(child_key(self.fix.turn), params)
    }

    pub(super) fn dismiss_own_fix(&self) -> Commands {
        let ended = (0..self.fix.children).map(|_| Command::Record(Event::OwnFixEnded {}));
        (1..=self.fix.turn).map(child_key).map(Command::Dismiss).chain(ended).collect()
    }

    /// A fix that has started sends an update before it ends. So this one has not started, mostly
    /// since another issue's was quicker.
    pub(super) fn on_own_fix_ended(
        &self,
        key: &str,
        end: &ChildEnd,
        context: &Context,
    ) -> Commands {
        let mut commands: Commands = record(Event::OwnFixEnded {});
        if key == child_key(self.fix.turn) && matches!(self.stage, Stage::Fixing) {
            commands.extend(self.seek_again(end.problem.clone().unwrap_or_default(), context));
        }
        commands
    }

    fn seek_again(&self, problem: Text, context: &Context) -> Commands {
        match self.fix.leaving.clone() {
            Some(outcome) => record(Event::Concluded { outcome }),
            None if self.fix.turn >= MAX_TURNS => {
                self.fail(text!(step_starting_fix), problem, context)
            }
            None => record(Event::FixSought { needs_gate: self.fix.needs_gate }),
        }
    }

    /// An update can come twice, or be for an earlier turn.
    pub(super) fn on_fix_update(
        &self,
        FixUpdate { turn, update }: FixUpdate,
        context: &Context,
    ) -> Commands {
        let is_waiting = matches!(self.stage, Stage::Seeking | Stage::Fixing);
        let is_following = matches!(self.stage, Stage::Following);
        let then_look = |event| vec![Command::Record(event), Command::Record(Event::LookDue {})];
        match update {
            _ if turn != self.fix.turn || !(is_waiting || is_following) => Vec::new(),
            MemberUpdate::Opened { pull, unmet } if is_waiting => {
                self.on_opened(pull, unmet, context)
            }
            MemberUpdate::Dropped if is_waiting => {
                self.seek_again(text!(triage_fix_always_dropped), context)
            }
            MemberUpdate::Failed { step, problem } => self.fail(step, problem, context),
            MemberUpdate::Asked { question } => self.on_fix_question(&question, context),
            MemberUpdate::Cancelled => self.on_fix_cancelled(context),
            MemberUpdate::Ended { merged, is_whole } if is_following => then_look(match merged {
                true => Event::MergeReported { is_whole },
                false => Event::Leaving { outcome: text!(triage_outcome_pull_closed) },
            }),
            MemberUpdate::Opened { .. } | MemberUpdate::Dropped | MemberUpdate::Ended { .. } => {
                Vec::new()
            }
        }
    }

    /// It is handed over as a `hold` is.
    fn on_fix_question(&self, question: &str, context: &Context) -> Commands {
        if let Some(outcome) = self.fix.leaving.clone() {
            return record(Event::Concluded { outcome });
        }
        let (headline, asked) = (text!(triage_hold), asked(question));
        let next = Text::paragraphs([asked.clone(), self.how_to_go_on(context)]);
        let outcome = text!(triage_outcome_verdict, headline = &headline);
        vec![
            self.call_a_person(self.report(headline, next, context), asked, context),
            conclude(outcome),
        ]
    }

    fn on_fix_cancelled(&self, context: &Context) -> Commands {
        if let Some(outcome) = self.fix.leaving.clone() {
            return record(Event::Concluded { outcome });
        }
        let news = match &self.fix.pull {
            Some(pull) => text!(triage_pull_not_followed, pull = named(pull)),
            None => text!(triage_fix_stopped).and(self.how_to_go_on(context)),
        };
        vec![
            self.hand_over(text!(triage_fix_cancelled), news, context),
            conclude(text!(triage_outcome_fix_cancelled)),
        ]
    }

    /// It does nothing unless the pull request has been closed unmerged.
    pub(super) fn end_if_not_taken(&self, context: &Context) -> Commands {
        let (Some(pull), Some(outcome)) = (&self.fix.pull, self.fix.leaving.clone()) else {
            return Vec::new();
        };
        let news = text!(pull_closed, pull = named(pull)).and(self.how_to_go_on(context));
        vec![self.hand_over(text!(triage_fix_not_taken), news, context), conclude(outcome)]
    }

    pub(super) fn how_to_go_on(&self, context: &Context) -> Text {
        text!(triage_to_judge_again, label = Text::code(self.settings(context).names.needs_human))
    }

    fn on_opened(&self, at: PullRef, unmet: Option<Text>, context: &Context) -> Commands {
        let (pull, opened) = (named(&at), Command::Record(Event::PullOpened { pull: at }));
        let (headline, next) = match (&self.fix.leaving, unmet) {
            (None, None) => {
                let comment =
                    self.report(text!(triage_fix_ready), text!(triage_pull_has_fix, pull), context);
                let label = self.relabel(Some(&self.settings(context).names.mr_open), context);
                return vec![opened, queue([SideEffect::Comment(comment), label])];
            }
            (None, Some(unmet)) => (
                text!(triage_fixed_in_part),
                Text::paragraphs([text!(triage_pull_has_part, pull), unmet]),
            ),
            (Some(why), _) => {
                (text!(triage_fix_not_stopped), text!(triage_stopped_too_late, why, pull))
            }
        };
        let comment = self.report(headline, next.clone(), context);
        vec![
            opened,
            self.call_a_person(comment, next, context),
            Command::Record(Event::LeftToAPerson {}),
        ]
    }

    pub(super) fn hand_over(&self, headline: Text, news: Text, context: &Context) -> Command {
        self.call_a_person(Text::paragraphs([heading(headline), news.clone()]), news, context)
    }

    /// The forge has to confirm the merge itself. If it cannot be read for good, it could not be told
    /// either, so a person is asked.
    pub(super) fn verify_merge(&self) -> Activity<'_> {
        Activity::new(
            |_| {
                let number = self.fix.pull.as_ref()?.number;
                Some(ReadPull::plain(self.repo.clone(), number))
            },
            |state, context| self.on_merge(&state, context),
        )
        .fails_in_outage()
        .on_failure(|it, context| {
            let at = context.now + context.policy.delivery.poll_every;
            (!it.failure.is_permanent()).then(|| vec![Command::RetryAt(Work::VerifyMerge, at)])
        })
    }

    fn on_merge(&self, state: &PullState, context: &Context) -> Result<Commands, Refusal> {
        let (State::Merged, Some(commit)) = (state.state, &state.merge_commit) else {
            return Err(text!(triage_no_merge, url = &state.pull.url).into());
        };
        let (settings, pull) = (self.settings(context), named(&state.pull));
        let news =
            text!(triage_merged, pull, base = Text::code(&state.base), commit = Text::code(commit));
        let is_whole = matches!(self.stage, Stage::Landing { is_whole: true });
        let (effects, outcome) = if is_whole && !self.fix.needs_person {
            let effects = [
                SideEffect::Comment(Text::paragraphs([heading(text!(triage_fixed)), news])),
                self.relabel(Some(&settings.names.merged), context),
                SideEffect::CloseIssue,
            ];
            let todo = settings.project.map(|project| SideEffect::TickOff { project });
            (queue(effects.into_iter().chain(todo)), text!(triage_outcome_fixed))
        } else {
            let headline =
                if is_whole { text!(triage_merged_to_check) } else { text!(triage_merged_in_part) };
            let news = news.and(text!(triage_check_the_rest));
            (self.hand_over(headline, news, context), text!(triage_outcome_merged_in_part))
        };
        Ok(vec![effects, conclude(outcome)])
    }
}

fn child_key(turn: u32) -> String {
    format!("fix/{turn}")
}

/// It has no `#`, which on some forges would name an issue.
pub(super) fn named(pull: &PullRef) -> Text {
    Text::link(text!(triage_pull, number = pull.number), &pull.url)
}
