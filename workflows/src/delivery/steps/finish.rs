//! The end of a run: settling the issue, removing the worktree, and saying what is left.

use itertools::chain;
use tollgate_events::delivery::DeliveryEvent as Event;
use tollgate_events::forge::Issue;

use crate::delivery::{Activity, Command, Commands, Delivery, Gate, Source, Stage, named};
use crate::effect::{CloseIssue, ForgeNews, PullState, RemoveWorktree, State, asks_the_same};
use crate::{Context, Text, record, text};

impl Delivery {
    /// The pull request has been merged or closed.
    pub(super) fn on_end(&self, state: &PullState, context: &Context) -> Commands {
        let (merged, pull) = (state.state == State::Merged, named(&state.pull));
        let forge_closes_it = context.policy.forge_of(&self.repo).is_hosted
            && self.worktree.as_ref().is_some_and(|it| state.base == it.default_branch)
            && self.pull.as_ref().is_some_and(|pull| pull.says_closes);
        let is_met = self.pull.as_ref().is_some_and(|pull| pull.meets_the_issue);
        let mut notice = if merged { text!(pull_merged, pull) } else { text!(pull_closed, pull) };
        let (mut close_issue, mut needs_attention) = (false, false);
        // In a group, each member's workflow settles its own issue.
        if let Source::Issue { number, .. } = self.source
            && merged
            && !forge_closes_it
        {
            (close_issue, needs_attention) = (is_met, !is_met);
            notice = notice.and((!is_met).then(|| text!(delivery_issue_stays_open, number)));
        }
        let withdrawn =
            [Gate::Stuck, Gate::Plan, Gate::Question, Gate::Issue].map(Command::Withdraw);
        // The request's own thread tells whoever has waited for this.
        let is_told = self.request.is_some() && !needs_attention;
        let notice = if is_told { Command::Show(notice) } else { Command::Tell(notice) };
        let look = (merged && forge_closes_it && self.source.number().is_some())
            .then_some(Command::Record(Event::LastLookOrdered {}));
        let ended = chain!(record(Event::PullEnded { merged, close_issue }), look, [notice]);
        chain!(
            withdrawn,
            self.end_members(merged, is_met),
            ended,
            self.report_missed(state, context)
        )
        .collect()
    }

    /// Nothing reads the issue while its pull request only waits.
    pub(in crate::delivery) fn look_last(&self) -> Activity<'_> {
        let settled = || record(Event::IssueSettled { closed: true });
        Activity::new(
            |context| Some(self.look_at_the_text(context)),
            move |news, _| {
                let Some(ForgeNews::Changes { issues, .. }) = news else { return Ok(settled()) };
                let is_edited =
                    |now: &&Issue| self.source.issues().iter().any(|it| !asks_the_same(it, now));
                let notice = issues.iter().find(is_edited).map(|it| {
                    let issue = Text::link(format!("#{}", it.at.number), &it.at.url);
                    Command::Tell(text!(issue_edited_and_closed, issue))
                });
                Ok(chain!(settled(), notice).collect())
            },
        )
        .fails_in_outage()
        .on_failure(move |_, _| Some(settled()))
    }

    pub(in crate::delivery) fn close_issue(&self) -> Option<Activity<'_>> {
        let number = self.source.number()?;
        let activity = Activity::new(
            move |_| Some(CloseIssue { repo: self.repo.clone(), number }),
            |(), _| Ok(record(Event::IssueSettled { closed: true })),
        );
        let activity = activity.unless_news(
            |context| self.look_at_the_text(context),
            move |news, _| {
                let is_open = matches!(news, ForgeNews::Changes { issues, .. } if issues.iter().any(|it| it.open));
                let notice = is_open.then(|| Command::Tell(text!(issue_edited_stays_open, number)));
                Ok(chain!(record(Event::IssueSettled { closed: !is_open }), notice).collect())
            },
        );
        Some(activity.on_failure(move |it, _| {
            let notice = text!(delivery_close_by_hand, number, cause = it.failure.message);
            Some(vec![
                Command::Record(Event::IssueSettled { closed: false }),
                Command::Tell(notice),
            ])
        }))
    }

    pub(in crate::delivery) fn remove_worktree(&self) -> Activity<'_> {
        Activity::new(
            |context| Some(RemoveWorktree { worktree: self.worktree(context) }),
            |saved, _| Ok(self.on_removed(saved)),
        )
        .on_failure(|it, context| {
            let notice = text!(worktree_stays, cause = it.failure.message, id = context.id);
            Some(chain!([Command::Tell(notice)], self.on_removed(None)).collect())
        })
    }

    fn on_removed(&self, saved: Option<String>) -> Commands {
        let notice = saved.as_ref().map(|path| Command::Tell(text!(worktree_saved, path)));
        let last = match (&self.stage, &self.pull) {
            (Stage::Removing { merged }, Some(pull)) => {
                let number = pull.at.number;
                let outcome = match merged {
                    true => text!(delivery_outcome_merged, number),
                    false => text!(delivery_outcome_closed, number),
                };
                Some(Command::Complete { outcome, link: Some(pull.at.url.clone()) })
            }
            (Stage::GivingUp { problem }, _) => Some(Command::Complete {
                outcome: text!(delivery_outcome_gave_up, problem),
                link: None,
            }),
            _ => None,
        };
        chain!(record(Event::CleanedUp { saved }), notice, last).collect()
    }

    /// What a Cancel leaves on the forge.
    pub(in crate::delivery) fn what_is_left(&self) -> Option<Text> {
        let branch = self.worktree.as_ref().map(|it| Text::from(&it.branch));
        match (self.open_pull(), &self.stage) {
            (Some(pull), _) => Some(text!(left_pull, pull = named(&pull.at))),
            (None, Stage::Pushing) => Some(text!(left_branch_perhaps, branch)),
            (None, Stage::Opening) => Some(text!(left_branch, branch)),
            (None, _) => None,
        }
    }
}
