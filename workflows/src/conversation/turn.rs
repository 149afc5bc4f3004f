//! One turn: from a mention to the answer, and to the errands that it proposes.

use tollgate_events::conversation::{CommandStep, ConversationEvent as Event, Purpose};

use super::exchange::{Exchange, retold, user_line, within};
use super::prompts::{self, Role};
use super::tools::ToolRequest;
use super::{Activity, Command, Commands, Conversation, Speaker, Stage, Turn, Work, launch};
use crate::card::Card;
use crate::effect::{Completion, Converse, Destination, PostCard, ReadThread};
use crate::markdown::visible;
use crate::{Context, Text, english, record, text};

/// The limit for one round. The model is not shown any others again.
const MAX_CALLS: usize = 8;

const PASSED_ON: &str = "Tollgate passes it on, or tells the thread why it cannot. Say in one short \
                         sentence that you are passing it on.";

impl Conversation {
    pub(super) fn exchange(&self, explorer: Option<u32>) -> Option<&Exchange> {
        match explorer {
            None => Some(&self.main),
            Some(call) => self.turn.as_ref()?.explorers.get(&call),
        }
    }

    fn exchanges<'a>(
        &'a self,
        turn: &'a Turn,
    ) -> impl Iterator<Item = (Option<u32>, &'a Exchange)> {
        let explorers = turn.explorers.iter().map(|(call, exchange)| (Some(*call), exchange));
        [(None, &self.main)].into_iter().chain(explorers)
    }

    pub(super) fn work_of(&self, turn: &Turn) -> Vec<Work> {
        let era = self.era;
        let of = |(explorer, exchange): (Option<u32>, &Exchange)| {
            let who = Speaker(explorer);
            match (exchange.compacting, explorer) {
                (Some(_), _) => vec![Work::Compact { era, who }],
                _ if !exchange.calls().is_empty() => {
                    let is_read =
                        |call: &u32| explorer.is_some() || !turn.explorers.contains_key(call);
                    let reads = exchange.open_calls().filter(is_read);
                    reads.map(|call| Work::Read { era, who, call }).collect()
                }
                (None, None) => vec![Work::Think { era, who }],
                (None, Some(_)) => vec![Work::Explore { era, who }],
            }
        };
        match turn.stage {
            Stage::Reading if !self.unread_instructions.is_empty() => {
                let places = self.unread_instructions.keys();
                places.map(|&place| Work::ReadInstructions { era, place }).collect()
            }
            Stage::Reading => vec![Work::ReadThread { era }],
            Stage::Talking => self.exchanges(turn).flat_map(of).collect(),
            Stage::Answering(_) => vec![Work::Answer { era }],
        }
    }

    /// The next step that needs nothing from outside.
    pub(super) fn go_on(&self, context: &Context) -> Commands {
        let Some(turn) = &self.turn else {
            return if self.queue.is_empty() { Vec::new() } else { Self::begin_turn(context) };
        };
        if let Stage::Answering(answer) = &turn.stage {
            return if answer.is_empty() { self.end_turn(turn, context) } else { Vec::new() };
        }
        if !self.unread_instructions.is_empty() {
            return self.skip_closed_repos(context);
        }
        // In mid-turn too, so that nothing of a repository that was taken away is sent again.
        let fingerprint = prompts::fingerprint(&self.instructions, context);
        if self.fingerprint != Some(fingerprint) {
            return record(Event::StartedAfresh { fingerprint });
        }
        let next = |(explorer, exchange): (Option<u32>, &Exchange)| match explorer {
            _ if !exchange.calls().is_empty() || exchange.compacting.is_some() => None,
            None if exchange.has_answered() || !turn.proposals.is_empty() => {
                Some(Event::Concluded { answer: self.answer(turn, context) })
            }
            Some(call) if exchange.has_answered() => {
                Some(self.returned(None, call, exchange.last_words(), context))
            }
            _ => {
                let lines = exchange.excess(prompts::room(context))? as u32;
                Some(Event::CompactionDue { explorer, lines })
            }
        };
        match turn.stage {
            Stage::Talking => self.exchanges(turn).find_map(next).map(record).unwrap_or_default(),
            _ => Vec::new(),
        }
    }

    pub(super) fn read_thread(&self) -> Option<Activity<'_>> {
        let turn = self.turn.as_ref()?;
        let activity = Activity::new(
            |context| {
                Some(ReadThread {
                    thread: context.thread?.clone(),
                    after: self.cursor.clone(),
                    until: turn.mention.message.clone(),
                    asker: turn.mention.by.id.clone(),
                })
            },
            |transcript, context| Ok(self.on_thread(turn, transcript, context)),
        );
        Some(self.ends_on_failure(None, activity))
    }

    pub(super) fn converse(&self, explorer: Option<u32>) -> Option<Activity<'_>> {
        let (turn, exchange) = (self.turn.as_ref()?, self.exchange(explorer)?);
        let activity = Activity::new(
            move |context| {
                Some(Converse {
                    lines: exchange.lines.clone(),
                    reasoning: exchange.reasoning.clone(),
                    may_call: exchange.rounds < context.policy.assistant.max_rounds,
                    ..Role::of(explorer).opening(&self.instructions, context)?
                })
            },
            move |completion, context| Ok(self.on_completion(turn, explorer, completion, context)),
        );
        Some(self.ends_on_failure(explorer, activity))
    }

    pub(super) fn compact(&self, explorer: Option<u32>) -> Option<Activity<'_>> {
        let exchange = self.exchange(explorer)?;
        let activity = Activity::new(
            |context| {
                let text = retold(exchange.lines.iter().take(exchange.compacting?));
                let lines = vec![user_line(within(&text, prompts::room(context)))];
                Some(Converse { lines, ..Role::Summariser.opening(&self.instructions, context)? })
            },
            move |completion, context| {
                let said = within(&completion.text, prompts::room(context) / 8);
                let summary = format!("A summary of all that came before:\n\n{said}");
                Ok(record(Event::Compacted { explorer, summary }))
            },
        );
        Some(self.ends_on_failure(explorer, activity))
    }

    /// An explorer's failure goes back to the main model, and any other is the answer.
    fn ends_on_failure<'a>(
        &'a self,
        explorer: Option<u32>,
        activity: Activity<'a>,
    ) -> Activity<'a> {
        activity.on_failure(move |it, context| {
            let cause = it.failure.message;
            Some(match explorer {
                Some(call) => vec![
                    Command::Record(Event::Remarked {
                        text: text!(answer_search_failed, cause = &cause),
                    }),
                    Command::Record(self.failed(None, call, &cause, context)),
                ],
                None => record(Event::Concluded { answer: text!(answer_failed, cause) }),
            })
        })
    }

    /// An answer that cannot be posted becomes a notice, whose failure reaches the person who asked.
    pub(super) fn post_answer(&self) -> Option<Activity<'_>> {
        let turn = self.turn.as_ref()?;
        let Stage::Answering(answer) = &turn.stage else { return None };
        let activity = Activity::new(
            |context| {
                let card =
                    Card::of_markdown(context.language().markdown(answer), context.language());
                Some(PostCard { to: Destination::Thread(context.thread?.clone()), card })
            },
            |_, context| Ok(self.end_turn(turn, context)),
        );
        Some(activity.on_failure(|it, context| {
            let notice = match it.is_unsure {
                true => text!(answer_perhaps_unposted, cause = it.failure.message),
                false => answer.clone(),
            };
            Some([Command::Tell(notice)].into_iter().chain(self.end_turn(turn, context)).collect())
        }))
    }

    fn on_completion(
        &self,
        turn: &Turn,
        explorer: Option<u32>,
        completion: Completion,
        context: &Context,
    ) -> Commands {
        let Completion { text, mut calls, is_cut_off, reasoning } = completion;
        let rounds = self.exchange(explorer).map_or(0, |exchange| exchange.rounds);
        let limit = context.policy.assistant.max_rounds;
        calls.truncate(if rounds < limit && !is_cut_off { MAX_CALLS } else { 0 });
        let remark = match explorer {
            None if is_cut_off => Some(text!(answer_cut_off)),
            None if rounds >= limit => Some(text!(answer_stopped_reading, limit)),
            _ => None,
        };
        let (mut events, mut proposed) =
            (Vec::from_iter(remark.map(|text| Event::Remarked { text })), 0);
        let mut is_passed_on = turn.is_passed_on;
        let take = |(place, call)| match ToolRequest::parse(call, Role::of(explorer), context)? {
            ToolRequest::Explore { question } => {
                let question = within(&question, prompts::room(context) / 8);
                Ok(Some(Event::Delegated { call: place, question }))
            }
            // The words and the authority are the person's. The model only picks where they go.
            ToolRequest::PassOn { .. } if std::mem::replace(&mut is_passed_on, true) => {
                Err("It has been passed on already.".to_owned())
            }
            ToolRequest::PassOn { .. } => {
                let step = CommandStep::ListWorkflows(Purpose::Amend(turn.mention.text.clone()));
                Ok(Some(Event::CommandStepQueued { mention: turn.mention.clone(), step }))
            }
            request if request.is_proposal() => {
                proposed += 1;
                let proposal = self.propose(request, proposed - 1, &turn.mention, context);
                proposal.map(Some).map_err(|problem| english(&problem))
            }
            // It is pending work now.
            request => request.check_read(context).map(|()| None),
        };
        let taken = Vec::from_iter((0..).zip(&calls).map(take));
        // A proposal ends the turn, and the model would not hear of the one that was refused.
        let is_any_refused = calls
            .iter()
            .zip(&taken)
            .any(|(call, it)| it.is_err() && call.name.starts_with("propose"));
        let share = prompts::share(calls.len(), context);
        for (place, taken) in (0..).zip(taken) {
            let given = |text: &str| Event::Returned {
                explorer,
                call: place,
                text: within(text, share),
                picture: None,
                files: Vec::new(),
            };
            match taken {
                Ok(Some(Event::Proposed { .. })) if is_any_refused => events.push(given(
                    "No card is shown, since another proposal of this round was refused. Propose it again.",
                )),
                Ok(Some(proposal @ Event::Proposed { .. })) => {
                    events.extend([proposal, given(include_str!("prompts/proposed.md"))]);
                }
                Ok(Some(queued @ Event::CommandStepQueued { .. })) => {
                    events.extend([queued, given(PASSED_ON)]);
                }
                Ok(event) => events.extend(event),
                Err(why) => events.push(given(&format!("That cannot be done. {why}"))),
            }
        }
        let calls = self.exchange(explorer).map(|it| it.repaired(calls)).unwrap_or_default();
        let spoke = Event::Spoke { explorer, text: visible(&text), calls };
        let reasoned = reasoning.map(|reasoning| Event::Reasoned { explorer, reasoning });
        [spoke].into_iter().chain(reasoned).chain(events).map(Command::Record).collect()
    }

    /// A result, cut to its share of the room.
    pub(super) fn fitted(&self, explorer: Option<u32>, text: &str, context: &Context) -> String {
        let calls = self.exchange(explorer).map_or(1, |exchange| exchange.calls().len());
        let text = if text.trim().is_empty() { "Nothing was found." } else { text };
        within(text, prompts::share(calls, context))
    }

    pub(super) fn failed(
        &self,
        explorer: Option<u32>,
        call: u32,
        cause: &Text,
        context: &Context,
    ) -> Event {
        self.returned(explorer, call, &format!("It has failed. {}", english(cause)), context)
    }

    fn returned(&self, explorer: Option<u32>, call: u32, text: &str, context: &Context) -> Event {
        let text = self.fitted(explorer, text, context);
        Event::Returned { explorer, call, text, picture: None, files: Vec::new() }
    }

    fn end_turn(&self, turn: &Turn, context: &Context) -> Commands {
        let proposals = turn.proposals.iter();
        let launches = proposals.map(|(repo, it)| launch(it.clone(), repo, &turn.mention, context));
        [Command::Record(Event::TurnEnded {})].into_iter().chain(launches).collect()
    }
}
