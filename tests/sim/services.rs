//! The chat, the forge and the model. They notice a gated effect without its approval, and a
//! second copy of anything, the moment that it happens.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::time::Instant;
use tollgate_actors::{Adapter, Meter};
use tollgate_events::forge::{Candidate, Issue, IssueRef, Relation};
use tollgate_events::run::{Class, Posted};
use tollgate_rig::replies;
use tollgate_workflows::card::Card;
use tollgate_workflows::effect::{
    BrowseCall, ChatCall, Effect, Failure, ForgeCall, Job, ModelCall, Outage, Outcome, Output,
    Port, SandboxCall, Spend, TrackerCall, Wish,
};

use crate::spend::usage;
use crate::world::{Life, World};

pub(crate) const TIMEOUT: Duration = Duration::from_secs(20);
/// How long a listing can miss what has been created. The guarantee needs it under `lookup_delay`.
pub(crate) const MAX_LISTING_LAG_MS: u64 = 9_000;

#[derive(Default)]
pub(crate) struct Services {
    /// Every message, issue, relation, pull request, comment and tracker item.
    pub(crate) created: Vec<Created>,
    /// By message id. `None` once someone has deleted it.
    pub(crate) cards: Vec<Option<Card>>,
    /// If so, Tollgate may have given up editing a card.
    pub(crate) chat_refused: bool,
    /// Those that a killed process has sent: when each lands, on which message, and with what.
    late_edits: Vec<(Instant, usize, Card)>,
    drafts: u32,
}

pub(crate) struct Created {
    pub(crate) marker: String,
    pub(crate) output: Output,
    pub(crate) listed_from: Instant,
}

#[derive(Clone, Copy)]
pub(crate) enum Trouble {
    Outage,
    Unauthorised,
}

/// What is behind one port, as one process sees it.
pub(crate) struct Outside {
    pub(crate) life: Life,
    pub(crate) port: Port,
}

#[async_trait]
impl Adapter for Outside {
    async fn perform(&self, job: &Job, meter: Arc<dyn Meter>) -> Outcome {
        self.life.perform(job, meter).await
    }

    async fn find(&self, job: &Job) -> Result<Option<Output>, Failure> {
        self.life.find(job).await
    }

    fn part(&self) -> Option<&'static str> {
        match self.port {
            Port::Chat => Some("chat"),
            Port::Model => Some("model"),
            Port::Forge(_) => Some("forge"),
            _ => None,
        }
    }

    async fn ping(&self) -> Result<(), Failure> {
        self.life.world().trouble(self.port).map_or(Ok(()), Err)
    }
}

impl Life {
    async fn perform(&self, job: &Job, meter: Arc<dyn Meter>) -> Outcome {
        let is_one_call = job.effect.terms().port == Port::Model;
        if is_one_call && let Err(failure) = meter.sending(usage()).await {
            return Err(failure).into();
        }
        if let Effect::Sandbox(_, SandboxCall::Agent(_)) = job.effect {
            for _ in 0..2 {
                if !meter.may_call().await {
                    return Err(Failure::unknown("No call is allowed.")).into();
                }
                if let Err(failure) = meter.sending(usage()).await {
                    return Err(failure).into();
                }
                self.reach().iter_mut().for_each(|world| world.charge(job));
                meter.spent(usage()).await;
            }
        }
        let result = self
            .call(job, "do", |world| {
                if is_one_call {
                    world.charge(job);
                }
                let special = world
                    .for_triage(job)
                    .or_else(|| world.for_a_pipeline(job))
                    .or_else(|| world.for_a_conversation(job));
                special.unwrap_or_else(|| Ok(world.act(job)))
            })
            .await
            .flatten();
        let is_paid = matches!(
            (&job.effect, &result),
            (Effect::Dialogue(_), Ok(_)) | (_, Ok(Output::Reply { .. }))
        );
        let spend = is_paid.then(|| Spend {
            usage: usage(),
            prompt: "A prompt that all share".into(),
            reply: job.marker.clone(),
        });
        Outcome { result, spend, evidence: Vec::new() }
    }

    async fn find(&self, job: &Job) -> Result<Option<Output>, Failure> {
        let look = |world: &mut World| {
            let listed = world
                .services
                .created
                .iter()
                .filter(|created| created.listed_from <= Instant::now());
            let found = { listed }
                .find(|created| created.marker.ends_with(job.marker_end()))
                .map(|created| created.output.clone());
            world.count(if found.is_some() {
                "look-up that found it"
            } else {
                "look-up that found nothing"
            });
            found
        };
        Ok(self.call(job, "find", look).await?.map(|found| match found {
            Output::Posted { posted, .. } => Output::Posted { posted, found: true },
            other => other,
        }))
    }

    /// One call over a network that cannot be trusted.
    async fn call<T>(
        &self,
        job: &Job,
        verb: &str,
        act: impl FnOnce(&mut World) -> T,
    ) -> Result<T, Failure> {
        self.pause(1_500).await;
        let answer = self.reach().and_then(|mut world| {
            world.note(&format!("{verb} {}", &job.marker[32..]));
            if let Effect::Chat(ChatCall::Edit { message, card, .. }) = &job.effect
                && verb == "do"
                && world.crashes("late edit", 0.01)
            {
                let lands_at =
                    Instant::now() + Duration::from_millis(world.rng.u64(..MAX_LISTING_LAG_MS));
                world.services.late_edits.push((
                    lands_at,
                    message.id.parse().unwrap(),
                    card.clone(),
                ));
                return None;
            }
            if world.loses_request() {
                world.note_failure(job);
                return None;
            }
            if let Some(failure) = world.refusal(job.effect.terms().port) {
                world.note_failure(job);
                return Some(Err(failure));
            }
            let done = act(&mut world);
            // The moment after a create is the one that matters most.
            let weight = if job.class == Class::Findable { 3.0 } else { 1.0 };
            world.answer(done, weight)
        });
        self.receive(answer).await
    }

    /// A poller's call belongs to no job, but it meets the same faults.
    pub(crate) async fn request<T>(
        &self,
        port: Port,
        what: &str,
        weight: f64,
        act: impl FnOnce(&mut World) -> T,
    ) -> Result<T, Failure> {
        self.pause(1_500).await;
        let answer = self.reach().and_then(|mut world| {
            world.note(what);
            if world.loses_request() {
                return None;
            }
            if let Some(failure) = world.refusal(port) {
                return Some(Err(failure));
            }
            let done = act(&mut world);
            world.answer(done, weight)
        });
        self.receive(answer).await
    }

    async fn receive<T>(&self, answer: Option<T>) -> T {
        let Some(answer) = answer else { return pending().await };
        self.pause(1_500).await;
        answer
    }
}

impl World {
    fn loses_request(&mut self) -> bool {
        self.crashes("crash before a call", 0.008) || self.fault("unanswered call", 0.01)
    }

    /// Gives `None` if no answer ever comes. `weight` scales the chance of each fault.
    fn answer<T>(&mut self, done: T, weight: f64) -> Option<Result<T, Failure>> {
        if self.crashes("crash after a call", 0.008 * weight)
            || self.fault("unanswered call", 0.01 * weight)
        {
            return None;
        }
        Some(if self.fault("lost answer", 0.03 * weight) {
            Err(Failure::unknown("502").cut_off())
        } else {
            Ok(done)
        })
    }

    fn refusal(&mut self, port: Port) -> Option<Failure> {
        for (what, trouble) in [("outage", Trouble::Outage), ("401", Trouble::Unauthorised)] {
            if self.fault(what, 0.01) {
                let until = Instant::now() + self.delay(2_000_000);
                self.troubles.insert(port, (trouble, until.min(self.calm_from)));
            }
        }
        self.trouble(port).or_else(|| {
            let is_limited = self.fault("429", 0.03);
            is_limited.then(|| Failure::rate_limited("429", Some(self.delay(90_000))))
        })
    }

    fn trouble(&mut self, port: Port) -> Option<Failure> {
        let failure = match self.troubles.get(&port).filter(|(_, until)| Instant::now() < *until)? {
            (Trouble::Outage, _) => Failure::unknown("503"),
            (Trouble::Unauthorised, _) => {
                self.services.chat_refused |= port == Port::Chat;
                Failure::permanent("401")
            }
        };
        Some(failure.because_of(Outage::Access))
    }

    fn act(&mut self, job: &Job) -> Output {
        let issue = |number| IssueRef { number, url: format!("https://forge.test/{number}") };
        let output = match &job.effect {
            Effect::Chat(ChatCall::PostCode { .. }) => {
                self.count("QR code");
                Output::Done
            }
            Effect::Chat(call) => self.chat(call),
            Effect::Model(call) => {
                Output::Reply { text: self.reply(call).to_string(), truncated: false }
            }
            Effect::Forge(_, ForgeCall::ReadGlossary { .. }) => Output::Document(None),
            Effect::Browse(BrowseCall::FindCode { .. }) => Output::Excerpts(Vec::new()),
            Effect::Forge(_, ForgeCall::FindSimilar { .. }) => {
                let similar = Candidate {
                    issue: issue(1),
                    title: "Old".into(),
                    excerpt: String::new(),
                    open: true,
                    likely: true,
                };
                Output::Candidates(self.rng.bool().then_some(similar).into_iter().collect())
            }
            Effect::Forge(_, ForgeCall::CreateIssue { issue: wanted, .. }) => {
                if !self.people.approved(&job.marker, &[&wanted.title, &wanted.body]) {
                    self.violate(format!(
                        "nothing gated happens without a matching approval: {}",
                        job.marker
                    ));
                }
                self.count("issue");
                Output::Created {
                    issue: issue(2 + self.services.created.len() as u64),
                    dropped: Vec::new(),
                }
            }
            Effect::Forge(_, ForgeCall::Relate { relation, .. }) => {
                let shown = if matches!(**relation, Relation::Blocks(_)) {
                    "Blocks"
                } else {
                    "Sub-issue of"
                };
                if !self.people.approved(&job.marker, &[shown]) {
                    self.violate(format!(
                        "nothing gated happens without a matching approval: {}",
                        job.marker
                    ));
                }
                self.count("relation");
                Output::Done
            }
            Effect::Forge(_, ForgeCall::ReadIssue { number }) => {
                let (title, body, labels) = ("An issue".into(), String::new(), Vec::new());
                Output::Issue(Issue { at: issue(*number), title, body, labels, open: true })
            }
            Effect::Forge(_, ForgeCall::FindDeleted { .. }) => Output::Data(json!([])),
            Effect::Forge(_, ForgeCall::CloseIssue { .. }) => Output::Done,
            Effect::Forge(_, ForgeCall::OpenPull { plan, pull }) => self.open_pull(job, plan, pull),
            Effect::Forge(_, ForgeCall::ReadPull { number, .. }) => self.read_pull(*number),
            Effect::Forge(_, ForgeCall::Comment { .. }) => {
                self.count("receipt of a follow-up");
                Output::Done
            }
            Effect::Tracker(_) => Output::Data(json!({ "url": "https://tracker.test/1" })),
            Effect::Workspace(desk, call) => self.workspace(job, desk.run, call),
            Effect::Sandbox(desk, SandboxCall::Agent(call)) => self.agent(job, desk.run, call),
            Effect::Sandbox(desk, SandboxCall::Checks(call)) => self.checks(desk.run, call),
            other => panic!("nothing here asks for {other:?}"),
        };
        // Whatever class the product gives them.
        let creates = matches!(
            job.effect,
            Effect::Chat(ChatCall::Post { .. } | ChatCall::PostCode { .. })
                | Effect::Tracker(TrackerCall { wish: Wish::Todo { .. }, .. })
                | Effect::Forge(
                    _,
                    ForgeCall::CreateIssue { .. }
                        | ForgeCall::Relate { .. }
                        | ForgeCall::OpenPull { .. }
                        | ForgeCall::Comment { .. }
                )
        );
        if creates {
            if self
                .services
                .created
                .iter()
                .any(|created| created.marker.ends_with(job.marker_end()))
            {
                self.violate(format!("nothing is created twice: {}", job.marker));
            }
            let listed_from = Instant::now() + self.delay(MAX_LISTING_LAG_MS);
            self.services.created.push(Created {
                marker: job.marker.clone(),
                output: output.clone(),
                listed_from,
            });
        }
        output
    }

    fn chat(&mut self, call: &ChatCall) -> Output {
        let (ChatCall::Post { card, .. } | ChatCall::Edit { card, .. }) = call else {
            panic!("only a conversation asks for that")
        };
        self.services.land_late_edits();
        let ticket = |card: &Card| card.buttons.as_ref().map(|buttons| buttons.ticket.clone());
        let output = match call {
            ChatCall::Post { .. } => {
                // A plan that a question has left standing is asked about on a new card.
                if ticket(card).is_some_and(|ticket| ticket.gate != "plan" && self.restores == 0)
                    && self
                        .services
                        .cards
                        .iter()
                        .flatten()
                        .any(|shown| ticket(shown) == ticket(card))
                {
                    self.violate(format!(
                        "nothing is created twice: a card for {:?}",
                        ticket(card)
                    ));
                }
                let id = self.services.cards.len().to_string();
                self.services.cards.push(Some(card.clone()));
                let posted =
                    Posted { channel: "C".into(), link: format!("https://chat.test/{id}"), id };
                Output::Posted { posted, found: false }
            }
            ChatCall::Edit { message, .. } => {
                match &mut self.services.cards[message.id.parse::<usize>().unwrap()] {
                    Some(shown) => {
                        shown.clone_from(card);
                        Output::Done
                    }
                    None => return Output::Absent,
                }
            }
            _ => unreachable!("it has a card"),
        };
        if card.footer.as_ref().is_some_and(|footer| footer.contains("in advance")) {
            self.count("plan approved in advance");
        }
        if card.title.as_ref().is_some_and(|title| title.contains("budget")) {
            self.count("stopped at the budget");
        }
        self.people.see(card);
        output
    }

    fn reply(&mut self, call: &ModelCall) -> Value {
        if self.fault("unusable reply", 0.1) {
            return json!({ "sorry": true });
        }
        let draft = match call.schema_name.as_str() {
            "bounded_contexts" => return replies::contexts(&["Ordering"]),
            "similar_issues" => return replies::judged(1, "related"),
            "feat_spec" => replies::feat(),
            "fix_spec" => replies::fix(),
            _ => replies::refactor(),
        };
        // No two drafts are alike, so an approval fits only the one that it was given for.
        self.services.drafts += 1;
        replies::with(draft, "about", format!("Draft {}.", self.services.drafts))
    }
}

impl Services {
    pub(crate) fn land_late_edits(&mut self) {
        self.late_edits.sort_by_key(|(at, ..)| *at);
        for (_, message, card) in self.late_edits.extract_if(.., |(at, ..)| *at <= Instant::now()) {
            self.cards[message].iter_mut().for_each(|shown| shown.clone_from(&card));
        }
    }

    /// No listing shows it any more, so a post that went unanswered is rightly made again.
    pub(crate) fn delete(&mut self, message: usize) {
        self.cards[message] = None;
        let is_it = |output: &Output| matches!(output, Output::Posted { posted, .. } if posted.id == message.to_string());
        self.created.retain(|created| !is_it(&created.output));
    }
}

/// A status card's button is always there to press, and nothing waits on it.
pub(crate) fn asks(card: &Card) -> bool {
    card.buttons.as_ref().is_some_and(|buttons| !buttons.ticket.is_of_status())
}
