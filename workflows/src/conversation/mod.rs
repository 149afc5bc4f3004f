//! The `conversation` workflow: one thread, in which people mention Tollgate.
//!
//! mention → a command, carried out by code
//!         → a turn: read the instructions and the thread → model ⇄ reads → answer, and cards for what it proposes
//!
//! It only reads and answers. Each side effect is an [`errand`], behind its own gate.

mod answer;
mod command_steps;
mod commands;
mod evolve;
mod exchange;
mod instructions;
mod links;
mod policy;
mod probe;
mod prompts;
mod proposals;
mod reads;
mod tools;
mod transcript;
mod turn;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tollgate_events::conversation::{
    CommandStep, ConversationEvent as Event, Mention, SeenFile, Source,
};
use tollgate_events::errand::Order;
use tollgate_events::forge::Repo;
use tollgate_events::run::{Lineage, Origin, Person, Place, Posted, Realm};
use tollgate_events::{Digest, Timestamp};

pub use commands::is_command_beside_a_run;
use exchange::Exchange;
pub use policy::{AssistantPolicy, BuildTarget};
pub use probe::{Probe, probes};

use crate::effect::React;
use crate::markdown::{clip, one_line};
use crate::{
    Answer, ChildEnd, Context, Input, KeyPart, MAX_TEXT_CHARS, Policy, Refusal, RepoPolicy, Start,
    Step, Summary, Text, Workflow, errand, keys, record, text,
};

pub const KIND: &str = "conversation";

keys! {
    pub(crate) enum Work {
        "mark" => AddReaction { message: String },
        "unmark" => RemoveReaction { message: String },
        "command" => CommandStep { number: u32 },
        "instructions" => ReadInstructions { era: u32, place: u32 },
        "thread" => ReadThread { era: u32 },
        "think" => Think { era: u32, who: Speaker },
        "explore" => Explore { era: u32, who: Speaker },
        "compact" => Compact { era: u32, who: Speaker },
        "read" => Read { era: u32, who: Speaker, call: u32 },
        "answer" => Answer { era: u32 },
    }
}

keys! {
    /// Each of its questions is an errand's.
    pub(crate) enum Gate {}
}

/// The explorer that works on the main model's call with this place, or `None` for the main model.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Speaker(Option<u32>);

impl KeyPart for Speaker {
    fn write(&self) -> Option<String> {
        self.0.write().or(Some("main".into()))
    }

    fn read(part: Option<&str>) -> Option<Self> {
        if part == Some("main") { Some(Self(None)) } else { u32::read(part).map(Some).map(Self) }
    }
}

const MENTION: &str = "mention";
const MAX_WAITING: usize = 20;
/// The time that is allowed for removing a reaction.
const A_WHILE: Duration = Duration::from_mins(5);

type Command = crate::Command<Conversation>;
type Commands = Vec<Command>;
type Activity<'a> = crate::Activity<'a, Policy, Commands>;

#[derive(Debug, Default, Serialize)]
pub(crate) struct Conversation {
    /// The claim of its thread.
    claim: String,
    title: String,
    /// The mention that has opened it, until that has been heard.
    first: Option<Mention>,
    idle_until: Timestamp,
    /// The messages that have the reaction that shows that they are being worked on.
    reacted: BTreeSet<String>,
    /// Those that are getting it. It is added even if their work is dropped, since a reaction that is
    /// on its way cannot be removed.
    reacting: BTreeSet<String>,
    command_steps: BTreeMap<u32, (Mention, CommandStep)>,
    steps_queued: u32,
    queue: VecDeque<Mention>,
    turn: Option<Turn>,
    /// Goes up whenever the work of a turn starts over, and is in its keys.
    era: u32,
    /// What each repository tells its agents, by its name.
    instructions: BTreeMap<String, String>,
    /// The repositories whose instructions the turn has yet to read, by their places in its list.
    unread_instructions: BTreeMap<u32, String>,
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
    remarks: Vec<Text>,
    /// Its mention has gone to the work that is under way in the thread.
    #[serde(skip)]
    is_passed_on: bool,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
enum Stage {
    Reading,
    Talking,
    Answering(Text),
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
    Start { thread: Some(thread), ..Start::new(KIND, origin, json!(mention)) }
}

impl Workflow for Conversation {
    const KIND: &str = KIND;
    const HAS_STATUS_CARD: bool = false;
    const KEEPS_CLAIMS: bool = true;
    type Policy = Policy;
    type Params = Mention;
    type Event = Event;
    type Work = Work;
    type Gate = Gate;
    type Message = ();

    fn start(mention: Mention, context: &Context) -> Result<Event, Refusal> {
        let thread = context.thread.ok_or(text!(needs_thread))?;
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
            ..Self::default()
        })
    }

    fn proceed(&self, context: &Context) -> Commands {
        match self.first.clone() {
            Some(first) => self.hear(first, context).unwrap_or_default(),
            None => self.go_on(context),
        }
    }

    fn evolve(&mut self, event: Event) {
        self.apply(event);
    }

    fn pending(&self) -> Vec<Work> {
        let in_hand = self.turn.iter().map(|turn| &turn.mention).chain(&self.queue);
        let in_hand = in_hand.chain(self.command_steps.values().map(|(mention, _)| mention));
        let wanted = BTreeSet::from_iter(in_hand.map(|mention| mention.message.clone()));
        let added = self.reacting.iter().cloned().map(|message| Work::AddReaction { message });
        let removed = self.reacted.difference(&wanted).cloned();
        let removed = removed.map(|message| Work::RemoveReaction { message });
        // The reaction is added before any work starts, so that removing it always comes later.
        let has_reaction = |mention: &Mention| self.reacted.contains(&mention.message);
        let steps = self.command_steps.iter().filter(|(_, it)| has_reaction(&it.0));
        let steps = steps.map(|(&number, _)| Work::CommandStep { number });
        let turn = self.turn.iter().filter(|turn| has_reaction(&turn.mention));
        added.chain(removed).chain(steps).chain(turn.flat_map(|turn| self.work_of(turn))).collect()
    }

    fn cleanup(&self) -> Option<Work> {
        let message = self.reacted.union(&self.reacting).next()?.clone();
        Some(Work::RemoveReaction { message })
    }

    /// No failure waits for a Retry: the thread is told, and anybody can ask again. Somebody is
    /// waiting, and would rather hear of an outage, unless that is the chat's own.
    fn activity(&self, work: Work) -> Option<Activity<'_>> {
        let activity = match work {
            Work::AddReaction { message } => react(message, true),
            Work::RemoveReaction { message } => react(message, false),
            Work::CommandStep { number } => self.command_step(number)?,
            Work::ReadInstructions { place, .. } => self.read_instructions(place)?,
            Work::ReadThread { .. } => self.read_thread()?,
            Work::Think { who, .. } | Work::Explore { who, .. } => self.converse(who.0)?,
            Work::Compact { who, .. } => self.compact(who.0)?,
            Work::Read { who, call, .. } => self.read(who.0, call)?,
            Work::Answer { .. } => return self.post_answer(),
        };
        Some(activity.fails_in_outage())
    }

    fn on_answer(&self, gate: Gate, _: &Answer, _: &Context) -> Result<Commands, Refusal> {
        match gate {}
    }

    fn on_signal(
        &self,
        by: &Person,
        name: &str,
        value: Value,
        context: &Context,
    ) -> Result<Commands, Refusal> {
        let mention = Mention::deserialize(value).ok();
        let mention = mention.filter(|_| name == MENTION && by.realm == Realm::Chat);
        let mention = mention.ok_or(text!(run_takes_no_signals))?;
        admit(&mention, context)?;
        self.hear(mention, context)
    }

    fn on_child_ended(&self, _key: &str, end: &ChildEnd, _: &Context) -> Commands {
        vec![Command::Tell(text!(proposal_refused, cause = end.problem.clone()))]
    }

    fn on_alarm(&self, context: &Context) -> Commands {
        if self.idle_until <= context.now { self.expire(context) } else { Vec::new() }
    }

    fn gate_lifetime(policy: &Policy) -> Duration {
        policy.gate_lifetime
    }

    fn alarm(&self) -> Option<Timestamp> {
        Some(self.idle_until)
    }

    fn claims(&self, _origin: &Origin, _lineage: &Lineage) -> Vec<String> {
        vec![self.claim.clone()]
    }

    fn summary(&self) -> Summary {
        let step = match self.turn.as_ref().map(|turn| &turn.stage) {
            Some(Stage::Reading) => text!(step_reading_thread),
            Some(Stage::Talking) => text!(step_thinking),
            Some(Stage::Answering(_)) => text!(step_answering),
            None if self.command_steps.is_empty() => text!(step_listening),
            None => text!(step_running_command),
        };
        let is_idle = self.turn.is_none() && self.command_steps.is_empty();
        let (title, waiting) =
            (text!(thread_title, title = &self.title), is_idle.then(|| step.clone()));
        Summary { title, step, waiting, ..Summary::default() }
    }

    fn thread_status(&self) -> Option<Text> {
        let is_a_read = |work: &Work| matches!(work, Work::Read { .. } | Work::Explore { .. });
        Some(match self.turn.as_ref()?.stage {
            Stage::Reading => text!(assistant_reads_thread),
            Stage::Talking if self.pending().iter().any(is_a_read) => text!(assistant_reads),
            Stage::Talking => text!(live_thinking),
            Stage::Answering(_) => return None,
        })
    }

    fn steps(&self) -> Vec<Step> {
        let current = match self.turn.as_ref().map(|turn| &turn.stage) {
            Some(Stage::Reading) => 0,
            Some(Stage::Talking) => 1,
            Some(Stage::Answering(_)) => 2,
            None => 3,
        };
        let steps: [(_, &[_]); _] = [
            ("Read the thread", &["instructions", "thread"]),
            ("Think and read", &["think", "explore", "read", "compact"]),
            ("Answer", &["answer"]),
            ("Listen", &["mark", "unmark", "command"]),
        ];
        Step::chain(&steps, current)
    }
}

impl Conversation {
    fn hear(&self, mention: Mention, context: &Context) -> Result<Commands, Refusal> {
        let idle_until = context.now + context.policy.assistant.idle_time;
        let commands = match commands::parse(&mention.text, &repos(context)) {
            Some(command) => self.obey(command, mention, context),
            None if !context.policy.has_model => {
                let help = commands::help(&repos(context), context.policy);
                vec![Command::Tell(Text::paragraphs([text!(mention_no_model), help]))]
            }
            None if self.queue.len() >= MAX_WAITING => {
                return Err(text!(mentions_waiting, count = MAX_WAITING).into());
            }
            None if context.is_paused_at_budget() => vec![
                Command::Record(Event::Queued { mention }),
                Command::Tell(text!(mention_waits_for_budget)),
            ],
            None => record(Event::Queued { mention }),
        };
        Ok([Command::Record(Event::Heard { idle_until })].into_iter().chain(commands).collect())
    }

    /// What has waited at the budget all this time is dropped first, so that its reactions are removed.
    fn expire(&self, context: &Context) -> Commands {
        if self.cleanup().is_none() {
            return vec![Command::Complete { outcome: text!(gate_expired), link: None }];
        }
        let stop = self.turn.iter().flat_map(|_| stop_answering(text!(mention_waited_too_long)));
        let later = Command::Record(Event::Heard { idle_until: context.now + A_WHILE });
        [later].into_iter().chain(stop).collect()
    }
}

/// The work goes on without the reaction. One that could not be removed is tried again later.
fn react<'a>(message: String, is_on: bool) -> Activity<'a> {
    let (event, to_react_to) =
        (Event::Reacted { message: message.clone(), is_on }, message.clone());
    let after_failure = event.clone();
    Activity::new(
        move |context| {
            Some(React { channel: context.thread?.channel.clone(), message: to_react_to, is_on })
        },
        |(), _| Ok(record(event)),
    )
    .on_failure(move |it, context| {
        Some(match is_on || it.failure.is_permanent() || context.cancelled {
            true => record(after_failure),
            false => {
                vec![Command::RetryAt(Work::RemoveReaction { message }, context.now + A_WHILE)]
            }
        })
    })
}

fn admit(mention: &Mention, context: &Context) -> Result<(), Text> {
    if repos(context).is_empty() {
        Err(text!(mention_no_repo))
    } else if mention.text.chars().nth(MAX_TEXT_CHARS).is_some() {
        Err(text!(over_character_limit, limit = MAX_TEXT_CHARS))
    } else {
        Ok(())
    }
}

/// Those that are open to its channel today. It can reach no others.
fn repos<'a>(context: &Context<'a>) -> Vec<&'a RepoPolicy> {
    let channel = context.thread.map_or("", |thread| &thread.channel);
    context.policy.repos.iter().filter(|repo| repo.is_open_to(channel)).collect()
}

/// Starts an errand for the person who wrote the mention.
fn launch(order: Order, repo: &Repo, mention: &Mention, context: &Context) -> Command {
    let (person, repo) = (mention.by.clone(), Some(repo.clone()));
    errand::launch(order, Origin { person, repo, ..context.origin.clone() })
}

fn stop_answering(notice: Text) -> Commands {
    vec![
        Command::Record(Event::QueueDropped {}),
        Command::Record(Event::TurnEnded {}),
        Command::Tell(notice),
    ]
}
