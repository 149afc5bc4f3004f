//! Starting another round on an open pull request: for CI, a conflict, a review or an approver's words.

use itertools::{Itertools, chain};
use serde_json::json;
use tollgate_events::delivery::{GivenThread, PullReply};
use tollgate_events::discussion::{Author, Statement, Venue};
use tollgate_events::run::{Place, Realm};

use super::checks::for_agent;
use super::turn::reason_for_round;
use crate::delivery::evolve::MESSAGES;
use crate::delivery::source::Source;
use crate::delivery::{Activity, Command, Commands, Delivery, Event};
use crate::effect::{Concern, ConcernKind, Remark, ReviewThread, State};
use crate::markdown::clip;
use crate::{Context, Text, text};

/// The limit on one request, thread or CI report.
const MAX_DETAIL_CHARS: usize = 20_000;
/// The others wait for the next round.
const MAX_THREADS: usize = 50;
const MAX_REVIEW_CHARS: usize = 120_000;

impl Delivery {
    /// An approver's words may be about the review, so the round gets its threads too.
    pub(in crate::delivery) fn take_up_messages(&self, context: &Context) -> Commands {
        let is_asked = context.discussion.has_waiting()
            || self.pull.as_ref().is_some_and(|it| !it.asked.is_empty());
        Vec::from_iter(is_asked.then_some(Command::Record(Event::ThreadsSought {})))
    }

    pub(in crate::delivery) fn read_threads(&self) -> Activity<'_> {
        Activity::new(
            |context| self.pull_call(true, context),
            |state, context| {
                if state.state != State::Open {
                    return Ok(self.on_end(&state, context));
                }
                let concerns = self.new_concerns(&state);
                // It stands unless a round starts after it, since all that was asked may be withdrawn.
                let at_rest = Command::Record(Event::RoundEnded { at: context.now });
                let next = self.reconcile(&state, context).unwrap_or_else(|| {
                    chain!(
                        self.hear(&concerns, context),
                        self.start_follow_up(&concerns, &state.threads, context)
                    )
                    .collect()
                });
                Ok(chain!(self.observe(&state), [at_rest], next).collect())
            },
        )
    }

    /// Starts a round on these concerns and on what approvers have asked for, if there is any.
    pub(super) fn start_follow_up(
        &self,
        concerns: &[&Concern],
        threads: &[ReviewThread],
        context: &Context,
    ) -> Commands {
        let Some(pull) = &self.pull else { return Vec::new() };
        let (trouble, concerns): (Vec<&Concern>, Vec<&Concern>) =
            concerns.iter().partition(|it| it.kind == ConcernKind::Notice);
        let mut commands = leave(&trouble, Text::default());
        let threads = within_limits(threads, &concerns);
        let is_given = |it: &&Concern| {
            it.remark().is_none_or(|it| threads.iter().any(|thread| thread.id == it.thread))
        };
        let concerns = Vec::from_iter(concerns.into_iter().filter(is_given));

        let writers =
            context.discussion.waiting().filter_map(|it| Some(&it.person()?.name)).unique();
        let written = Text::sentences(writers.map(|name| text!(request_by, name)));
        let is_addressed = concerns.iter().filter_map(|it| it.remark()).any(|it| it.is_addressed);
        let is_asked = is_addressed || !pull.asked.is_empty() || !written.is_empty();
        if !is_asked && concerns.is_empty() {
            return commands;
        }
        let limit = context.policy.delivery.follow_up_rounds;
        if !is_asked && pull.automatic_rounds >= limit {
            commands.extend(self.stop_at_the_limit(&concerns, limit, context));
            return commands;
        }

        let reports = concerns
            .iter()
            .filter(|it| it.remark().is_none())
            .map(|it| (it.title.clone(), &it.details));
        let asked = pull.asked.iter().map(|(name, text)| (text!(request_by, name), text));
        let reports = Vec::from_iter(reports.chain(asked.clone()));
        let block =
            |text: &str| (!text.is_empty()).then(|| Text::Block(clip(text, MAX_DETAIL_CHARS)));
        let reason = for_agent(&Text::paragraphs(
            reports.into_iter().flat_map(|(title, it)| [Some(title), block(it)]),
        ));
        let labelled = (1..).zip(&threads).map(|(number, it)| {
            format!("Thread T{number}:\n\n{}", for_agent(&block(&it.text).into()))
        });
        let review = (!threads.is_empty()).then(|| {
            format!(
                "The open threads of the review follow. Do what they ask, or say why not.\n\n{}",
                labelled.format("\n\n")
            )
        });
        let task = chain!([reason.clone()], review).filter(|it| !it.is_empty()).join("\n\n");

        commands.extend((!reason.is_empty()).then(|| reason_for_round(&reason)));
        commands.extend(concerns.iter().filter_map(|it| statement(it)).map(Command::Say));
        let task = if task.is_empty() { MESSAGES.into() } else { task };
        let given = Vec::from_iter(threads.iter().map(|it| given(it, &concerns)));
        let events = chain!(
            [Event::FollowUpStarted { concerns: ids_of(&concerns), task }],
            (!given.is_empty())
                .then_some(Event::ThreadsGiven { threads: given, is_asked: is_addressed }),
            (!written.is_empty()).then_some(Event::MessagesTaken {}),
        );
        commands.extend(events.map(Command::Record));
        let news = Text::sentences(chain!(
            [titles(&concerns)],
            asked.map(|(title, _)| title),
            [written, text!(round_starts)]
        ));
        commands.push(Command::Show(news));
        commands
    }

    fn stop_at_the_limit(&self, concerns: &[&Concern], limit: u32, context: &Context) -> Commands {
        let remedy = match (&context.origin.place, &self.source) {
            (Place::Terminal, _) => text!(rounds_remedy_config),
            (Place::Chat { .. }, Source::Task(_)) if self.late_for.is_none() => {
                text!(rounds_remedy_amend)
            }
            (Place::Chat { .. } | Place::Issue { .. }, _) => text!(rounds_remedy_reply),
        };
        let used_up = text!(rounds_used_up, limit);
        // A bot could answer this, and get it again.
        let bots = &context.policy.of(&self.repo).work.pulls.review_bots;
        let is_a_person = |it: &Remark| {
            it.by.realm == Realm::Forge
                && !bots.iter().any(|bot| bot.eq_ignore_ascii_case(&it.by.name))
        };
        let has_reviewers = concerns.iter().filter_map(|it| it.remark()).any(is_a_person);
        let reply = has_reviewers.then(|| {
            let text = used_up.clone().and(text!(rounds_remedy_on_pull));
            Command::Record(Event::RepliesOrdered {
                replies: vec![PullReply { thread: None, text }],
            })
        });
        // They are kept for a later round, and for the notice if the merge comes first.
        let of_people = concerns.iter().filter(|it| it.remark().is_some_and(is_a_person));
        let said = of_people.filter_map(|it| statement(it)).map(Command::Say);
        chain!(leave(concerns, used_up.and(remedy)), said, reply).collect()
    }
}

/// They start no round, and people are told of them.
pub(super) fn leave(concerns: &[&Concern], why: Text) -> Commands {
    match concerns.is_empty() {
        true => Vec::new(),
        false => vec![
            Command::Record(Event::ConcernsLeft { ids: ids_of(concerns) }),
            Command::Tell(titles(concerns).and(why)),
        ],
    }
}

pub(super) fn titles(concerns: &[&Concern]) -> Text {
    Text::sentences(concerns.iter().map(|it| &it.title).unique_by(|title| json!(title).to_string()))
}

fn ids_of(concerns: &[&Concern]) -> Vec<String> {
    concerns.iter().flat_map(|it| &it.ids).cloned().collect()
}

/// The threads in which somebody has asked come first.
fn within_limits<'a>(threads: &'a [ReviewThread], concerns: &[&Concern]) -> Vec<&'a ReviewThread> {
    let is_asked = |thread: &ReviewThread| {
        concerns.iter().filter_map(|it| it.remark()).any(|it| it.thread == thread.id)
    };
    let mut room = MAX_REVIEW_CHARS;
    let fits = |it: &&ReviewThread| {
        room.checked_sub(it.text.chars().take(MAX_DETAIL_CHARS).count())
            .inspect(|left| room = *left)
            .is_some()
    };
    threads.iter().sorted_by_key(|it| !is_asked(it)).filter(fits).take(MAX_THREADS).collect()
}

/// Whoever has started the round gets an answer in each thread that they have written in last.
fn given(thread: &ReviewThread, concerns: &[&Concern]) -> GivenThread {
    let remarks = || concerns.iter().filter_map(|it| it.remark());
    let waits = |it: &&Remark| it.thread == thread.id || thread.unanswered.contains(&it.by.name);
    let askers = remarks().filter(waits).map(|it| it.by.name.clone()).unique().collect();
    GivenThread { id: thread.id.clone(), askers }
}

fn statement(concern: &Concern) -> Option<Statement> {
    let author = Author::Person { person: concern.remark()?.by.clone(), has_authority: true };
    let text = Some(concern.details.clone()).filter(|it| !it.is_empty());
    let text = text.unwrap_or_else(|| for_agent(&concern.title));
    Some(Statement { venue: Venue::Review, ..Statement::of(author, text) })
}
