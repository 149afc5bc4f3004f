//! Given, when, then. After every input it checks what must hold whatever the input was.

use std::collections::BTreeMap;

use tollgate_events::forge::NewIssue;
use tollgate_events::log::group_claim;
use tollgate_events::run::{Posted, RunEvent, Status};
use tollgate_events::{Cause, Digest, Family, Record, Seq, Source, Spent, Timestamp, WorkflowId};

use super::steps::{ATTEMPT_PAUSE, policy};
use super::twin::Twin;
use super::wording;
use crate::card::{Card, View};
use crate::effect::*;
use crate::spec::Spec;
use crate::{
    Input, Instance, Language, POLLING_GROUP, Policy, Refusal, Report, Run, ScheduledPoll, Shown,
    Start, TurnContext, catalog, english, replay,
};

pub(super) type Step = Box<dyn FnOnce(&mut Story) -> Result<(), Refusal>>;

pub(super) struct Story {
    pub(super) run: Box<dyn Instance>,
    pub(super) policy: Policy,
    pub(super) now: Timestamp,
    pub(super) may_start: bool,
    /// Whether messages are delivered as soon as they are pending.
    pub(super) chat_is_prompt: bool,
    /// Whether a delivery finds at once that its base has not moved and its review has no threads.
    pub(super) forge_is_quiet: bool,
    /// The messages in the order posted, as they read now. The index is the message's id.
    pub(super) chat: Vec<(Destination, Card)>,
    pub(super) attachments: Vec<String>,
    /// What other workflows have spent, by account.
    pub(super) ledger: BTreeMap<String, Spent>,
    /// The claims and the addresses of other workflows.
    pub(super) holders: BTreeMap<String, WorkflowId>,
    pub(super) restored_at: Option<Timestamp>,
    pub(super) twin: Option<Twin>,
    records: Vec<Record>,
    /// Where the records of the last `when` begin.
    last_step: usize,
    refusal: Option<Refusal>,
}

pub(super) fn id() -> WorkflowId {
    "018bcfe5-6800-7000-8000-0123456789ab".parse().unwrap()
}

#[track_caller]
pub(super) fn given(steps: impl IntoIterator<Item = Step>) -> Story {
    let story = Story {
        run: Box::new(Run::<Spec>::new(id())),
        policy: policy(),
        now: Timestamp(1_700_000_000_000),
        may_start: true,
        chat_is_prompt: true,
        forge_is_quiet: true,
        chat: Vec::new(),
        attachments: Vec::new(),
        ledger: BTreeMap::new(),
        holders: BTreeMap::new(),
        restored_at: None,
        twin: Some(Twin::default()),
        records: Vec::new(),
        last_step: 0,
        refusal: None,
    };
    steps.into_iter().fold(story, Story::when).then_taken()
}

impl Story {
    /// A refusal of the step before fails the test, unless `then_refused` expected it.
    #[track_caller]
    pub(super) fn when(self, step: Step) -> Self {
        let mut story = self.then_taken();
        story.last_step = story.records.len();
        story.refusal = step(&mut story).err();
        story
    }

    #[track_caller]
    fn then_taken(self) -> Self {
        assert_eq!(self.refusal, None);
        self
    }

    #[track_caller]
    pub(super) fn then_refused(mut self, refusal: Refusal) -> Self {
        assert_eq!(self.refusal.take(), Some(refusal));
        self
    }

    #[track_caller]
    pub(super) fn then_invalid(mut self, field: Option<&str>, words: &str) -> Self {
        match self.refusal.take() {
            Some(Refusal::Invalid { field: named, problem })
                if english(&problem).contains(words) =>
            {
                assert_eq!(named.as_deref(), field);
            }
            other => panic!("expected a refusal with {words:?}, got {other:?}"),
        }
        self
    }

    /// The names of all events since the last `when`.
    #[track_caller]
    pub(super) fn then_records(self, names: &[&str]) -> Self {
        let events = self.records[self.last_step..].iter().flat_map(|record| &record.events);
        assert_eq!(events.map(|event| &event.name).collect::<Vec<_>>(), names);
        self.then_taken()
    }

    /// The keys of all running work, messages included.
    #[track_caller]
    pub(super) fn then_runs(self, keys: &[&str]) -> Self {
        assert_eq!(self.run.running().into_values().collect::<Vec<_>>(), keys);
        self.then_taken()
    }

    /// The keys of the reads that the runtime is to repeat.
    #[track_caller]
    pub(super) fn then_polls(self, keys: &[&str]) -> Self {
        assert_eq!(Vec::from_iter(self.polls().into_iter().map(|poll| poll.key)), keys);
        self.then_taken()
    }

    #[track_caller]
    pub(super) fn then_is(self, status: Status) -> Self {
        assert_eq!(self.view().status, status);
        self.then_taken()
    }

    #[track_caller]
    pub(super) fn then_asks(self, gate: &str, revision: u32) -> Self {
        let ticket = self.card().buttons.unwrap().ticket;
        assert_eq!((ticket.gate.as_str(), ticket.revision.0), (gate, revision));
        self.then_taken()
    }

    #[track_caller]
    pub(super) fn then_tells(self, words: &str) -> Self {
        let notices = self.notices();
        assert!(notices.iter().any(|notice| notice.contains(words)), "{words:?}: {notices:?}");
        self.then_taken()
    }

    /// The card of the standing gate has these words somewhere.
    #[track_caller]
    pub(super) fn then_shows(self, words: &str) -> Self {
        let text = self.card_text();
        assert!(text.contains(words), "{words:?} is not in:\n{text}");
        self.then_taken()
    }

    #[track_caller]
    pub(super) fn then_hides(self, words: &str) -> Self {
        let text = self.card().body;
        assert!(!text.contains(words), "{words:?} is in:\n{text}");
        self.then_taken()
    }

    #[track_caller]
    pub(super) fn then_holds_its_claim(self, held: bool) -> Self {
        assert_eq!(self.claims(), Vec::from_iter(held.then_some("request/C1/requester")));
        self.then_taken()
    }

    /// It has ended, and nothing will ever wake it.
    #[track_caller]
    pub(super) fn then_rests(self, status: Status) -> Self {
        let index_entries = self.run.index_entries();
        assert_eq!(
            (index_entries.has_work, index_entries.deadline, self.view().gates),
            (false, None, vec![])
        );
        self.then_polls(&[]).then_holds_its_claim(false).then_is(status)
    }

    pub(super) fn view(&self) -> View {
        self.run.view(&self.policy).unwrap()
    }

    pub(super) fn polls(&self) -> Vec<ScheduledPoll> {
        self.run.polls(self.now, &self.policy)
    }

    fn is_polled(&self, key: &str) -> bool {
        self.polls().iter().any(|poll| poll.key == key)
    }

    /// Without the one by which the runtime finds the workflows that poll.
    pub(super) fn claims(&self) -> Vec<String> {
        let mut claims = self.run.index_entries().claims;
        claims.retain(|claim| *claim != group_claim(POLLING_GROUP, id()));
        claims
    }

    /// All of this family so far.
    pub(super) fn events<F: Family>(&self) -> impl Iterator<Item = F> {
        events(&self.records)
    }

    /// The card of the only standing gate.
    #[track_caller]
    pub(super) fn card(&self) -> Card {
        let [card] = self.view().gates.try_into().expect("exactly one gate stands");
        card
    }

    #[track_caller]
    fn card_text(&self) -> String {
        let Card { remarks, body, changes, footer, .. } = self.card();
        remarks
            .into_iter()
            .chain([body])
            .chain(changes)
            .chain(footer)
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// The notices since the last `when`.
    pub(super) fn notices(&self) -> Vec<String> {
        let text = |event| match event {
            RunEvent::NoticeAdded { text, .. } => Some(Language::default().markdown(&text)),
            _ => None,
        };
        events(&self.records[self.last_step..]).filter_map(text).collect()
    }

    /// The status card has these words.
    #[track_caller]
    pub(super) fn then_status_has(self, words: &str) -> Self {
        let body = &self.chat[0].1.body;
        assert!(body.contains(words), "{words:?} is not in:\n{body}");
        self.then_taken()
    }

    #[track_caller]
    pub(super) fn attempt(&self, key: &str) -> u32 {
        let running = self.run.running();
        let found = running.iter().find(|(_, running)| **running == key);
        *found.unwrap_or_else(|| panic!("{key} is not among {running:?}")).0
    }

    #[track_caller]
    pub(super) fn job(&self, key: &str) -> Job {
        if !self.is_polled(key) {
            self.attempt(key);
        }
        self.run.job(key, &self.policy).expect("running work has a job")
    }

    #[track_caller]
    pub(super) fn model_call(&self, key: &str) -> AskModel {
        let Effect::Model(ModelCall::AskModel(call)) = self.job(key).effect else {
            panic!("{key} calls no model")
        };
        call
    }

    #[track_caller]
    pub(super) fn dispatch(&self, key: &str) -> Dispatch {
        match self.job(key).effect {
            Effect::Forge(ForgeCall::DispatchCi(call)) => (*call.dispatch).clone(),
            other => panic!("{other:?} starts no CI"),
        }
    }

    /// The issue being created, and its credit line.
    #[track_caller]
    pub(super) fn order(&self) -> (NewIssue, String) {
        match self.job("create").effect {
            Effect::Forge(ForgeCall::CreateIssue(call)) => ((*call.issue).clone(), call.credit),
            other => panic!("{other:?} creates no issue"),
        }
    }

    pub(super) fn send(&mut self, input: Input) -> Result<(), Refusal> {
        self.take(input)?;
        while self.chat_is_prompt
            && let Some(key) = self.running_message()
        {
            self.deliver(&key, false)?;
        }
        self.nothing_new().filter(|_| self.forge_is_quiet).map_or(Ok(()), |step| step(self))
    }

    /// The report on the running attempt with this key, or else on the poll.
    pub(super) fn report(&self, key: &str, outcome: Outcome, give_up: bool) -> Input {
        self.report_with(key, outcome, |it| Report { pause: ATTEMPT_PAUSE, give_up, ..it })
    }

    pub(super) fn report_with(
        &self,
        key: &str,
        outcome: Outcome,
        change: impl FnOnce(Report) -> Report,
    ) -> Input {
        match self.is_polled(key) {
            true => Input::Polled(change(Report::new(key.into(), 0, outcome))),
            false => Input::Report(change(Report::new(key.into(), self.attempt(key), outcome))),
        }
    }

    /// What the work with this key sends to another workflow.
    #[track_caller]
    pub(super) fn sent_input(&self, key: &str) -> (WorkflowId, Input) {
        let Effect::Workflows(WorkflowsCall::SendInput(call)) = self.job(key).effect else {
            panic!("{key} sends nothing")
        };
        (call.to, *call.input)
    }

    /// Adds an event to the log, as another release might have written it.
    pub(super) fn append(&mut self, event: RunEvent) {
        let cause = Cause { source: Source::Clock, idempotency_key: None };
        let last = self.records.last().unwrap().clone();
        let record = Record { seq: last.seq.next(), cause, events: vec![event.encode()], ..last };
        self.run.replay(&record).unwrap();
        self.records.push(record);
        self.twin = None;
    }

    pub(super) fn running_key(&self, test: impl Fn(&str) -> bool) -> Option<String> {
        self.run.running().into_values().find(|key| test(key)).map(String::from)
    }

    pub(super) fn running_message(&self) -> Option<String> {
        self.running_key(|key| {
            matches!(
                self.job(key).effect,
                Effect::Chat(ChatCall::PostCard(_) | ChatCall::EditCard(_))
            )
        })
    }

    /// Lets each workflow start that it is starting, and returns their starts.
    pub(super) fn starts(&mut self) -> Vec<Start> {
        let mut starts = Vec::new();
        while let Some(key) = self.running_key(|key| key.starts_with("kin/start")) {
            let (_, Input::Start(start)) = self.sent_input(&key) else { panic!() };
            starts.push(start);
            self.send(self.report(&key, Ok(Output::new(())).into(), false)).unwrap();
        }
        starts
    }

    /// With `found`, an earlier attempt turns out to have posted it, showing who knows what.
    pub(super) fn deliver(&mut self, key: &str, found: bool) -> Result<(), Refusal> {
        let output = match self.job(key).effect {
            Effect::Chat(ChatCall::PostCard(PostCard { to, card })) => {
                self.chat.push((to, if found { Card::default() } else { card }));
                Output::new(PostedCard { posted: posted(self.chat.len() - 1), found })
            }
            Effect::Chat(ChatCall::EditCard(EditCard { message, card, .. })) => {
                self.chat[message.id.parse::<usize>().unwrap()].1 = card;
                Output::new(Edited::Done)
            }
            other => panic!("{other:?} is no message"),
        };
        self.take(self.report(key, Ok(output).into(), false))
    }

    fn take(&mut self, input: Input) -> Result<(), Refusal> {
        if let (Input::Start(start), true) = (&input, self.records.is_empty()) {
            self.run = catalog(&start.kind, id()).unwrap();
        }
        let before = format!("{:?}", self.run);
        let cause = Cause { source: input.source(), idempotency_key: None };
        let charges = self.run.index_entries().charges;
        let ledger = &|account: &str| {
            let [own, others] =
                [&charges, &self.ledger].map(|all| all.get(account).copied().unwrap_or_default());
            own + others
        };
        let holder = &|claim: &str| self.holders.get(claim).copied();
        let Self { now, may_start, restored_at, .. } = *self;
        let context = TurnContext {
            now,
            policy: &self.policy,
            may_start,
            is_chat_busy: false,
            ledger,
            holder,
            addressee: holder,
            restored_at,
        };
        let decision = self.run.handle(input.clone(), &context);
        if let Some(twin) = &mut self.twin {
            twin.take(input, &context, &self.policy, &decision);
        }
        let after = format!("{:?}", self.run);
        let decision = match decision {
            Ok(decision) if !decision.events.is_empty() => decision,
            nothing => {
                assert_eq!(after, before, "the state changed with nothing to store");
                return nothing.map(drop);
            }
        };
        self.records.push(Record {
            workflow: id(),
            kind: self.run.kind().into(),
            seq: Seq(self.records.len() as u32).next(),
            at: self.now,
            cause,
            events: decision.events,
            attachments: decision.attachments.iter().map(|text| Digest::of(text)).collect(),
        });
        self.attachments.extend(decision.attachments);
        let replayed = replay(catalog, &self.records).unwrap().unwrap();
        assert_eq!(format!("{replayed:?}"), after, "replay differs from the live state");
        wording::check_view(&self.view());
        let is_polling = self.run.index_entries().claims != self.claims();
        assert!(is_polling || self.polls().is_empty(), "a new process would not find its polls");
        for key in self.run.running().into_values() {
            let effect = self.job(key).effect;
            wording::check_effect(&effect);
            if let Effect::Forge(ForgeCall::CreateIssue(call)) = effect {
                self.assert_accepted(&call.issue);
            }
        }
        Ok(())
    }

    /// Judged from the log alone: the last draft shown was this issue, and it was accepted.
    fn assert_accepted(&self, issue: &NewIssue) {
        let mut latest = BTreeMap::new();
        for event in self.events() {
            match event {
                RunEvent::GateOpened { gate, revision, question, .. } => {
                    latest.insert(gate, (revision, question.subject, None));
                }
                RunEvent::GateDecided { gate, revision, digest, choice, .. } => {
                    latest.get_mut(&gate).unwrap().2 = Some((revision, digest, choice));
                }
                _ => {}
            }
        }
        let (revision, subject, decision) = &latest["draft"];
        assert!(Language::all().any(|language| *subject == issue.shown(language)));
        assert_eq!(*decision, Some((*revision, Digest::of(subject), "accept".into())));
    }
}

pub(super) fn posted(number: usize) -> Posted {
    let link = format!("https://chat.test/{number}");
    Posted { channel: "C1".into(), id: number.to_string(), link }
}

fn events<F: Family>(records: &[Record]) -> impl Iterator<Item = F> {
    let events = records.iter().flat_map(|record| &record.events);
    events.filter_map(|event| F::decode(event).unwrap())
}
