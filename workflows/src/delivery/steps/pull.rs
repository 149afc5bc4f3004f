//! Opening the pull request, asking for its review, and adding the receipt of each later round.

use itertools::{Itertools, chain};
use tollgate_events::delivery::DeliveryEvent as Event;

use crate::delivery::pull_state::Opener;
use crate::delivery::risk::describe;
use crate::delivery::{Activity, Command, Commands, Delivery, PullPolicy, Stage, named};
use crate::effect::{
    Comment, OpenPull, OpenedPull, PullState, ReadPull, RequestReview, State, Topic,
};
use crate::markdown::{TemplateRequests, template_requests};
use crate::{Context, Text, text};

impl Delivery {
    pub(in crate::delivery) fn open_pull_request(&self) -> Activity<'_> {
        Activity::new(
            |context| {
                let (plan, pull) = (self.approved_plan(context)?, self.new_pull(context)?);
                Some(OpenPull { repo: self.repo.clone(), plan, pull })
            },
            |opened, context| Ok(self.on_opened(opened, context)),
        )
        .if_not_done(text!(pull_not_opened))
        // To give up while in doubt could leave a pull request that nobody knows of.
        .on_failure(|it, context| {
            let is_certain = it.failure.is_permanent() && !it.is_unsure;
            self.fail_members(it.failure.message, context).filter(|_| is_certain)
        })
    }

    fn on_opened(&self, OpenedPull { pull: at, draft }: OpenedPull, context: &Context) -> Commands {
        let pull = named(&at);
        let news = match (context.cancelled, self.round.risks.is_empty(), draft) {
            (true, ..) => text!(pull_opened_before_cancel, pull),
            (_, true, _) => text!(pull_ready, pull),
            (_, false, true) => text!(pull_draft, pull),
            (_, false, false) => text!(pull_cannot_be_draft, pull),
        };
        let mut commands = vec![
            Command::Record(Event::PullOpened { pull: at, by_agent: false }),
            Command::Tell(news.and(self.risk_notice())),
        ];
        commands.extend((!context.cancelled).then_some(Command::Record(Event::VerdictOrdered {})));
        commands
    }

    pub(super) fn after_first_round(&self, context: &Context) -> Command {
        let PullPolicy { labels, reviewers, .. } = self.labels_and_reviewers(context);
        Command::Record(match labels.is_empty() && reviewers.is_empty() {
            true => Event::RoundEnded { at: context.now },
            false => Event::ReviewRequestOrdered {},
        })
    }

    /// Those of the config, and those that the template's quick actions name.
    fn labels_and_reviewers(&self, context: &Context) -> PullPolicy {
        let configured = context.policy.of(&self.repo).work.pulls.clone();
        let TemplateRequests { labels, reviewers } = template_requests(self.pull_template());
        let both = |a: Vec<String>, b| chain!(a, b).unique_by(|it| it.to_lowercase()).collect();
        PullPolicy {
            labels: both(configured.labels, labels),
            reviewers: both(configured.reviewers, reviewers),
            ..configured
        }
    }

    /// It is a step of its own, so that no label and no reviewer can cost the pull request.
    pub(in crate::delivery) fn request_review(&self) -> Activity<'_> {
        let end = |problems: Vec<Text>, context: &Context| -> Commands {
            let ended = Command::Record(Event::RoundEnded { at: context.now });
            let notice = (!problems.is_empty())
                .then(|| Text::paragraphs([text!(pull_needs_hand), Text::bullets(problems)]));
            notice.map(Command::Tell).into_iter().chain([ended]).collect()
        };
        Activity::new(
            |context| {
                let PullPolicy { labels, reviewers, .. } = self.labels_and_reviewers(context);
                let number = self.pull.as_ref()?.at.number;
                Some(RequestReview { repo: self.repo.clone(), number, labels, reviewers })
            },
            move |problems, context| Ok(end(problems, context)),
        )
        .on_failure(move |it, context| Some(end(vec![it.failure.message], context)))
    }

    /// The round is over with or without it.
    pub(in crate::delivery) fn add_receipt(&self) -> Activity<'_> {
        Activity::new(
            |context| {
                let on = Topic::Pull(self.pull.as_ref()?.at.number);
                Some(Comment { repo: self.repo.clone(), on, body: self.round_report(context)? })
            },
            |(), context| Ok(self.on_updated(None, context)),
        )
        .on_failure(|it, context| Some(self.on_updated(Some(it.failure.message), context)))
    }

    fn on_updated(&self, problem: Option<Text>, context: &Context) -> Commands {
        let Some(pull) = &self.pull else { return Vec::new() };
        let closes_too_much = pull.says_closes && !pull.meets_the_issue;
        let number = self.source.number().filter(|_| closes_too_much);
        let notices = [
            Some(text!(pull_updated, pull = named(&pull.at)).and(self.risk_notice())),
            number.map(|number| text!(pull_no_longer_closes, number)),
            problem.map(|cause| text!(pull_lacks_receipt, cause)),
        ];
        let ended = match (&pull.opened_by, pull.quiet_since) {
            (Opener::Agent, None) => self.after_first_round(context),
            _ => Command::Record(Event::RoundEnded { at: context.now }),
        };
        notices.into_iter().flatten().map(Command::Tell).chain([ended]).collect()
    }

    /// The agent says that it has opened a pull request. Only an open one from the run's own branch
    /// to its base is taken over.
    pub(in crate::delivery) fn verify_agents_pull(&self) -> Option<Activity<'_>> {
        let Stage::Verifying { number } = self.stage else { return None };
        let ignore = |cause: Text| {
            let notice = text!(agent_pull_ignored, cause);
            vec![Command::Record(Event::PullNotFound {}), Command::Tell(notice)]
        };
        let activity = Activity::new(
            move |_| Some(ReadPull::plain(self.repo.clone(), number)),
            move |found, _| {
                if !self.is_from_its_branch(&found) {
                    return Ok(ignore(text!(agent_pull_is_another)));
                }
                let notice = text!(agent_pull_opened, pull = named(&found.pull));
                let opened = Event::PullOpened { pull: found.pull, by_agent: true };
                Ok(vec![Command::Record(opened), Command::Tell(notice)])
            },
        );
        Some(activity.on_failure(move |it, _| Some(ignore(it.failure.message))))
    }

    fn is_from_its_branch(&self, pull: &PullState) -> bool {
        self.worktree.as_ref().is_some_and(|it| {
            (pull.state, pull.branch.as_ref(), &pull.base)
                == (State::Open, Some(&it.branch), &it.base)
        })
    }

    fn risk_notice(&self) -> Text {
        self.headline().and(match self.round.risks.as_slice() {
            [] => text!(pull_low_risk),
            risks => {
                Text::paragraphs([text!(pull_high_risk), Text::bullets(risks.iter().map(describe))])
            }
        })
    }
}
