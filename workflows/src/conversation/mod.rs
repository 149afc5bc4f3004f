//! The `conversation` workflow: one thread, in which people mention Tollgate.
//!
//! mention → a command, carried out by code
//!         → a turn: read the thread → model ⇄ reads → answer, and cards for what it proposes
//!
//! It only reads and answers. Each side effect is an [`errand`](crate::errand), behind its own gate.

mod answer;
mod chores;
mod commands;
mod evolve;
mod exchange;
mod links;
mod policy;
mod prompts;
mod proposals;
mod reads;
mod rehearsal;
mod tools;
mod transcript;
mod turn;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;
use tollgate_events::conversation::{Chore, ConversationEvent as Event, Mention, SeenFile, Source};
use tollgate_events::errand::Order;
use tollgate_events::forge::Repo;
use tollgate_events::run::{FaultKind, Lineage, Origin, Place, Posted, Realm};
use tollgate_events::{Digest, Timestamp};

pub use commands::is_command;
use exchange::Exchange;
pub use policy::{AssistantPolicy, BuildTarget};
pub use rehearsal::{Rehearsal, rehearsals};

use crate::effect::{ChatCall, Effect, Output};
use crate::input::MAX_TEXT_CHARS;
use crate::markdown::{clip, literal, one_line};
use crate::workflow::record;
use crate::{
    Act, Context, Cue, Input, Owed, Policy, Refusal, RepoPolicy, Start, Step, Summary, Workflow,
    step_of,
};

// The keys of owed work are stored formats. Each is followed by `/` and what tells it apart.
const MARK: &str = "mark";
const UNMARK: &str = "unmark";
const CHORE: &str = "command";
const THREAD: &str = "thread";
const THINK: &str = "think";
const EXPLORE: &str = "explore";
const COMPACT: &str = "compact";
const READ: &str = "read";
const ANSWER: &str = "answer";

const MENTION: &str = "mention";
const MAX_WAITING: usize = 20;
/// For a sign to be taken off.
const A_WHILE: Duration = Duration::from_mins(5);

type Acts = Vec<Act<Event>>;

#[derive(Debug, Serialize)]
pub struct Conversation {
    /// The claim of its thread.
    claim: String,
    title: String,
    /// The mention that has opened it, until that has been heard.
    first: Option<Mention>,
    idle_until: Timestamp,
    /// The messages that have the sign that they are being worked on.
    marked: BTreeSet<String>,
    /// Those that are getting it. That is seen through even if their work is dropped, since a sign
    /// that is on its way cannot be taken off.
    marking: BTreeSet<String>,
    chores: BTreeMap<u32, (Mention, Chore)>,
    chores_ordered: u32,
    queue: VecDeque<Mention>,
    turn: Option<Turn>,
    /// Goes up whenever the work of a turn starts over, and is in its keys.
    era: u32,
    fingerprint: Option<Digest>,
    /// The last message that the model has been given.
    cursor: Option<String>,
    main: Exchange,
    /// In play, the latest last.
    sources: Vec<Source>,
    /// What an answer may link to, the latest last.
    seen: Vec<SeenFile>,
}

#[derive(Debug, Serialize)]
struct Turn {
    mention: Mention,
    stage: Stage,
    /// By the place of the main model's call.
    explorers: BTreeMap<u32, Exchange>,
    proposals: Vec<(Repo, Order)>,
    remarks: Vec<String>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
enum Stage {
    Reading,
    Talking,
    Answering(String),
}

pub(crate) fn claim(thread: &Posted) -> String {
    format!("conversation/{}/{}", thread.channel, thread.id)
}

pub(crate) fn signal(mention: Mention) -> Input {
    Input::Signal { by: mention.by.clone(), name: MENTION.into(), value: json!(mention) }
}

/// Its repository is the channel's first, whose approvers decide on its budget.
pub fn open(thread: Posted, mention: Mention, policy: &Policy) -> Start {
    let repo = policy.repos_in(&thread.channel).first().copied().cloned();
    let place = Place::Chat { channel: thread.channel.clone() };
    let origin = Origin { person: mention.by.clone(), place, repo };
    Start { thread: Some(thread), ..Start::new(Conversation::KIND, origin, json!(mention)) }
}

impl Workflow for Conversation {
    const KIND: &str = "conversation";
    const HAS_STATUS: bool = false;
    const STAYS_IN_PLACE: bool = true;
    type Brief = Mention;
    type Event = Event;

    fn start(mention: Mention, context: &Context) -> Result<Event, Refusal> {
        let thread = context.thread.ok_or_else(|| Refusal::invalid("It needs a thread."))?;
        admit(&mention, context)?;
        Ok(Event::Opened { claim: claim(thread), mention })
    }

    fn from_first(event: Event, _origin: &Origin) -> Option<Self> {
        let Event::Opened { claim, mention } = event else { return None };
        Some(Self {
            claim,
            title: clip(&one_line(&mention.text), 100),
            first: Some(mention),
            idle_until: Timestamp(u64::MAX),
            marked: BTreeSet::new(),
            marking: BTreeSet::new(),
            chores: BTreeMap::new(),
            chores_ordered: 0,
            queue: VecDeque::new(),
            turn: None,
            era: 0,
            fingerprint: None,
            cursor: None,
            main: Exchange::default(),
            sources: Vec::new(),
            seen: Vec::new(),
        })
    }

    fn decide(&self, cue: Cue, context: &Context) -> Result<Acts, Refusal> {
        Ok(match cue {
            Cue::Signalled { by, name: MENTION, value } if by.realm == Realm::Chat => {
                let mention = Mention::deserialize(value);
                let mention = mention.map_err(|error| Refusal::invalid(error.to_string()))?;
                admit(&mention, context)?;
                self.hear(mention, context)?
            }
            Cue::Done { key, output } => self.on_outcome(key, Ok(output), context)?,
            Cue::Failed { key, fault, .. }
                if step_of(key) == UNMARK
                    && fault.kind != FaultKind::Permanent
                    && !context.cancelled =>
            {
                vec![Act::RetryAt { key: key.into(), at: context.now + A_WHILE }]
            }
            Cue::Failed { key, fault, is_unsure } if step_of(key) == ANSWER => {
                self.on_unposted(&fault.message, is_unsure, context).unwrap_or_default()
            }
            Cue::Failed { key, fault, .. } => self.on_outcome(key, Err(&fault.message), context)?,
            Cue::ChildEnded { end, .. } => {
                let why = literal(end.problem.as_deref().unwrap_or_default());
                vec![Act::Tell(format!("That cannot be offered. {why}"))]
            }
            Cue::Alarm if self.idle_until <= context.now => self.expire(context),
            _ => Vec::new(),
        })
    }

    fn proceed(&self, context: &Context) -> Acts {
        match self.first.clone() {
            Some(first) => self.hear(first, context).unwrap_or_default(),
            None => self.go_on(context),
        }
    }

    fn evolve(&mut self, event: Event) {
        self.apply(event);
    }

    fn owed(&self) -> Vec<Owed> {
        let in_hand = self.turn.iter().map(|turn| &turn.mention).chain(&self.queue);
        let in_hand = in_hand.chain(self.chores.values().map(|(mention, _)| mention));
        let wanted = BTreeSet::from_iter(in_hand.map(|mention| mention.message.clone()));
        let marks = self.marking.iter().map(|it| format!("{MARK}/{it}"));
        let unmarks = self.marked.difference(&wanted).map(|it| format!("{UNMARK}/{it}"));
        let chores = self.chores.keys().map(|number| format!("{CHORE}/{number}"));
        // Nothing is done for a mention before its sign is up, so a sign cannot outlast its work.
        let is_marked = |mention: &Mention| self.marked.contains(&mention.message);
        let chores = chores.zip(self.chores.values()).filter(|(_, it)| is_marked(&it.0));
        let turn = self.turn.iter().filter(|turn| is_marked(&turn.mention));
        let quick = marks.chain(unmarks).chain(chores.map(|(key, _)| key)).map(Owed::repeatable);
        quick.chain(turn.flat_map(|turn| self.owed_by(turn))).collect()
    }

    fn leftover(&self) -> Option<Owed> {
        self.marked
            .union(&self.marking)
            .next()
            .map(|message| Owed::repeatable(format!("{UNMARK}/{message}")))
    }

    fn alarm(&self) -> Option<Timestamp> {
        Some(self.idle_until)
    }

    fn effect(&self, key: &str, context: &Context) -> Option<Effect> {
        let (step, rest) = key.split_once('/')?;
        match step {
            MARK | UNMARK => Some(Effect::Chat(ChatCall::Mark {
                channel: context.thread?.channel.clone(),
                message: rest.into(),
                is_on: step == MARK,
            })),
            CHORE => self.chore_effect(rest.parse().ok()?, context),
            _ => self.turn_effect(key, context),
        }
    }

    /// Somebody is waiting, and would rather hear of the outage, unless that is the chat's own.
    fn outlasts_outage(&self, key: &str) -> bool {
        step_of(key) == ANSWER
    }

    fn claims(&self, _origin: &Origin, _lineage: &Lineage) -> Vec<String> {
        vec![self.claim.clone()]
    }

    fn summary(&self) -> Summary {
        let step = match self.turn.as_ref().map(|turn| &turn.stage) {
            Some(Stage::Reading) => "reading the thread",
            Some(Stage::Talking) => "thinking",
            Some(Stage::Answering(_)) => "answering",
            None if self.chores.is_empty() => "listening",
            None => "running a command",
        };
        let (title, waiting) = (format!("Thread: {}", self.title), step == "listening");
        Summary { title, step: step.into(), waiting, ..Summary::default() }
    }

    fn steps(&self) -> Vec<Step> {
        let current = match self.turn.as_ref().map(|turn| &turn.stage) {
            Some(Stage::Reading) => 0,
            Some(Stage::Talking) => 1,
            Some(Stage::Answering(_)) => 2,
            None => 3,
        };
        let steps: [(_, &[_]); _] = [
            ("Read the thread", &[THREAD]),
            ("Think and read", &[THINK, EXPLORE, READ, COMPACT]),
            ("Answer", &[ANSWER]),
            ("Listen", &[MARK, UNMARK, CHORE]),
        ];
        Step::chain(&steps, current)
    }
}

/// What came of some work, or why it was given up.
type Outcome<'a> = Result<&'a Output, &'a String>;

impl Conversation {
    fn hear(&self, mention: Mention, context: &Context) -> Result<Acts, Refusal> {
        let idle_until = context.now + context.policy.assistant.idle_time;
        let acts = match commands::parse(&mention.text, &repos(context)) {
            Some(command) => self.obey(command, mention, context),
            None if !context.policy.has_model => vec![Act::Tell(format!(
                "Tollgate has no model, so it understands only its commands.\n\n{}",
                commands::help(&repos(context), context.policy)
            ))],
            None if self.queue.len() >= MAX_WAITING => {
                return Err(Refusal::invalid(format!(
                    "{MAX_WAITING} mentions are waiting in this thread. Ask again once they are answered."
                )));
            }
            None if context.gates.wait_for_money() => vec![
                Act::Record(Event::Queued { mention }),
                Act::Tell(
                    "That has to wait: this thread is paused at its budget. See the card above."
                        .into(),
                ),
            ],
            None => record(Event::Queued { mention }),
        };
        Ok(record(Event::Heard { idle_until }).into_iter().chain(acts).collect())
    }

    /// What has waited at the budget all this time is dropped first, so that its signs come off.
    fn expire(&self, context: &Context) -> Acts {
        if self.leftover().is_none() {
            return vec![Act::Complete { outcome: "Expired".into(), link: None }];
        }
        let notice = "Stopped answering, since this has waited too long. Mention me to ask again.";
        let stop = self.turn.iter().flat_map(|_| stop_answering(notice));
        record(Event::Heard { idle_until: context.now + A_WHILE }).into_iter().chain(stop).collect()
    }

    /// No failure waits for a Retry: the thread is told, and anybody can ask again.
    fn on_outcome(&self, key: &str, outcome: Outcome, context: &Context) -> Result<Acts, Refusal> {
        let rest = key.split_once('/').map_or("", |(_, rest)| rest);
        let acts = match step_of(key) {
            step @ (MARK | UNMARK) => {
                Some(record(Event::Marked { message: rest.into(), is_on: step == MARK }))
            }
            CHORE => rest.parse().ok().and_then(|number| self.on_chore(number, outcome, context)),
            _ => self.on_turn(key, outcome, context),
        };
        acts.ok_or_else(Refusal::wrong_output)
    }
}

fn admit(mention: &Mention, context: &Context) -> Result<(), Refusal> {
    let problem = if repos(context).is_empty() {
        "No repository is open to this conversation. Add the channel's id, or \"dm\" for direct \
         messages, to a repository's `channels` in Tollgate's config."
            .into()
    } else if mention.text.chars().nth(MAX_TEXT_CHARS).is_some() {
        format!("That is over the limit of {MAX_TEXT_CHARS} characters.")
    } else {
        return Ok(());
    };
    Err(Refusal::invalid(problem))
}

/// Those that are open to its channel today. It can reach no others.
fn repos<'a>(context: &Context<'a>) -> Vec<&'a RepoPolicy> {
    let channel = context.thread.map_or("", |thread| &thread.channel);
    context.policy.repos.iter().filter(|repo| repo.is_open_to(channel)).collect()
}

fn stop_answering(notice: &str) -> Acts {
    vec![
        Act::Record(Event::QueueDropped {}),
        Act::Record(Event::TurnEnded {}),
        Act::Tell(notice.into()),
    ]
}
