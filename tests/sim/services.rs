//! The chat, the forge and the model. They notice a gated effect without its approval, and a
//! second copy of anything, the moment that it happens.

use std::future::pending;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;
use tollgate_events::WorkflowId;
use tollgate_events::forge::{Candidate, IssueRef, Relation};
use tollgate_events::run::{Class, Posted};
use tollgate_rig::replies;
use tollgate_workflows::card::Card;
use tollgate_workflows::effect::*;
use tollgate_workflows::text;

use crate::spend::usage;
use crate::wording::{ANY, shows};
use crate::world::{Process, World};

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
pub(crate) enum Downtime {
    Outage,
    Unauthorised,
}

pub(crate) fn workflow_of(job: &Job) -> WorkflowId {
    job.marker[..36].parse().unwrap()
}

impl Process {
    /// One attempt at a call. `act` is what the service does if the call reaches it.
    pub(crate) async fn perform<T: OutputValue>(
        &self,
        attempt: &Attempt,
        act: impl FnOnce(&mut World) -> Fallible<T>,
    ) -> Outcome<T> {
        let (job, is_one_call) = (&attempt.job, attempt.job.effect.port() == Port::Model);
        if let Err(failure) = self.report_spend(attempt).await {
            return Err(failure).into();
        }
        let act = |world: &mut World| {
            if is_one_call {
                world.charge(job);
            }
            if let Effect::Model(ModelCall::AskModel(call)) = &job.effect {
                world.note_told(&call.material);
            }
            world.assert_forge_access(job);
            let result = act(world);
            world.note_outside_words(&result);
            result.inspect(|output| world.note_created(job, Output::new(output.clone())))
        };
        let result = self.call(job, "do", act).await.flatten();
        let paid_call = (is_one_call && result.is_ok()).then(|| PaidCall {
            usage: usage(),
            prompt: "A prompt that all share".into(),
            reply: job.marker.clone(),
        });
        Outcome { result, paid_call, evidence: Vec::new() }
    }

    /// A model's call is announced before it is sent. An agent of a delivery makes two calls.
    async fn report_spend(&self, attempt @ Attempt { job, meter }: &Attempt) -> Fallible<()> {
        match job.effect {
            Effect::Model(_) => meter.sending(usage()).await?,
            Effect::Sandbox(
                SandboxCall::WritePlan(WritePlan { ref agent, .. })
                | SandboxCall::WriteCode(WriteCode { ref agent, .. }),
            ) => {
                self.work_beside_people(agent, attempt).await;
                self.work_visibly(attempt).await;
                for _ in 0..2 {
                    if !meter.may_call().await {
                        return Err(Failure::unknown("Stopped".into()));
                    }
                    meter.sending(usage()).await?;
                    self.reach().iter_mut().for_each(|world| world.charge(job));
                    meter.spent(usage()).await;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The look-up of a findable call.
    pub(crate) async fn find<T: OutputValue>(&self, job: &Job) -> Fallible<Option<T>> {
        let look = |world: &mut World| {
            let mut listed =
                world.services.created.iter().filter(|it| it.listed_from <= Instant::now());
            let found =
                listed.find(|it| it.marker.ends_with(job.marker_end())).map(|it| it.output.clone());
            world.count(if found.is_some() {
                "look-up that found it"
            } else {
                "look-up that found nothing"
            });
            found
        };
        Ok(self.call(job, "find", look).await?.map(Output::into_value))
    }

    /// One call over a network that cannot be trusted.
    async fn call<T>(
        &self,
        job: &Job,
        verb: &str,
        act: impl FnOnce(&mut World) -> T,
    ) -> Result<T, Failure> {
        self.travel().await;
        let answer = self.reach().and_then(|mut world| {
            world.note(&format!("{verb} {}", &job.marker[32..]));
            if let Effect::Chat(ChatCall::EditCard(EditCard { message, card, .. })) = &job.effect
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
            if let Some(failure) = world.refusal(job.effect.port()) {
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
        self.travel().await;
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
        self.travel().await;
        answer
    }

    /// Where the chat is timed, the figures are to show Tollgate's pacing and not the luck of a seed.
    async fn travel(&self) {
        let longest_ms = if self.world().watched.is_some() { 200 } else { 1_500 };
        self.pause(longest_ms).await;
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
            Err(Failure::unknown("502".into()).cut_off())
        } else {
            Ok(done)
        })
    }

    fn refusal(&mut self, port: Port) -> Option<Failure> {
        for (what, downtime) in [("outage", Downtime::Outage), ("401", Downtime::Unauthorised)] {
            if self.fault(what, 0.01) {
                let until = Instant::now() + self.delay(2_000_000);
                self.downtimes.insert(port, (downtime, until.min(self.calm_from)));
            }
        }
        self.outage(port).or_else(|| {
            let is_limited = self.fault("429", 0.03);
            is_limited.then(|| Failure::rate_limited("429".into(), Some(self.delay(90_000))))
        })
    }

    pub(crate) fn outage(&mut self, port: Port) -> Option<Failure> {
        let failure =
            match self.downtimes.get(&port).filter(|(_, until)| Instant::now() < *until)? {
                (Downtime::Outage, _) => Failure::unknown("503".into()),
                (Downtime::Unauthorised, _) => {
                    self.services.chat_refused |= port == Port::Chat;
                    Failure::permanent("401".into())
                }
            };
        Some(failure.because_of(Outage::Access))
    }

    /// The simulator has its own list of the calls that create something, whatever class they have.
    fn note_created(&mut self, job: &Job, mut output: Output) {
        let creates = matches!(
            job.effect,
            Effect::Chat(ChatCall::PostCard(_) | ChatCall::PostQrCode(_))
                | Effect::Tracker(TrackerCall::AddTodo(_))
                | Effect::Forge(
                    ForgeCall::CreateIssue(_)
                        | ForgeCall::Relate(_)
                        | ForgeCall::OpenPull(_)
                        | ForgeCall::Comment(_)
                        | ForgeCall::ReplyInThread(_)
                )
        );
        if !creates {
            return;
        }
        if self.services.created.iter().any(|created| created.marker.ends_with(job.marker_end())) {
            self.violate(format!("nothing is created twice: {}", job.marker));
        }
        if let Some(card) = output.get::<PostedCard>() {
            output = Output::new(PostedCard { found: true, ..card.clone() });
        }
        let listed_from = Instant::now() + self.delay(MAX_LISTING_LAG_MS);
        self.services.created.push(Created { marker: job.marker.clone(), output, listed_from });
    }

    pub(crate) fn assert_approved(&mut self, job: &Job, is_approved: bool) {
        if !is_approved {
            self.violate(format!(
                "nothing gated happens without a matching approval: {}",
                job.marker
            ));
        }
    }

    pub(crate) fn post_card(&mut self, PostCard { card, .. }: &PostCard, job: &Job) -> PostedCard {
        self.note_answer(job, card);
        self.services.land_late_edits();
        let ticket = |card: &Card| card.buttons.as_ref().map(|buttons| buttons.ticket.clone());
        if ticket(card).is_some_and(|_| self.restores == 0)
            && self.services.cards.iter().flatten().any(|shown| ticket(shown) == ticket(card))
        {
            self.violate(format!("nothing is created twice: a card for {:?}", ticket(card)));
        }
        let id = self.services.cards.len().to_string();
        self.services.cards.push(Some(card.clone()));
        self.show_in_chat(card);
        let posted = Posted { channel: "C".into(), link: format!("https://chat.test/{id}"), id };
        PostedCard { posted, found: false }
    }

    pub(crate) fn edit_card(
        &mut self,
        EditCard { message, card, .. }: &EditCard,
        job: &Job,
    ) -> Edited {
        self.note_shown(&job.marker, &card.body, false);
        self.services.land_late_edits();
        let Some(shown) = &mut self.services.cards[message.id.parse::<usize>().unwrap()] else {
            return Edited::Gone;
        };
        shown.clone_from(card);
        self.show_in_chat(card);
        Edited::Done
    }

    fn show_in_chat(&mut self, card: &Card) {
        if card.footer.iter().any(|it| shows(it, &text!(gate_approved_in_advance), card.language)) {
            self.count("plan approved in advance");
        }
        let titles = [text!(budget_request_title), text!(budget_daily_title)];
        if titles.iter().any(|title| card.title == Some(card.language.plain(title))) {
            self.count("stopped at the budget");
        }
        self.show(card);
    }

    pub(crate) fn find_similar(&mut self, _: &FindSimilar, _: &Job) -> Vec<Candidate> {
        let (title, excerpt) = ("Old".into(), String::new());
        let similar = Candidate { issue: issue(1), title, excerpt, open: true, likely: true };
        Vec::from_iter(self.rng.bool().then_some(similar))
    }

    pub(crate) fn create_issue(&mut self, call: &CreateIssue, job: &Job) -> CreatedIssue {
        self.assert_approved(
            job,
            self.people.approved(&job.marker, &[&call.issue.title, &call.issue.body]),
        );
        self.check_wording(&format!("{}\n{}", call.issue.body, call.credit));
        self.count("issue");
        CreatedIssue { issue: issue(2 + self.counts["issue"]), dropped: Vec::new() }
    }

    pub(crate) fn relate(&mut self, call: &Relate, job: &Job) {
        let shown = match *call.relation {
            Relation::Blocks(_) => text!(shown_blocks, issue = ANY),
            Relation::SubIssueOf(_) => text!(shown_sub_issue, issue = ANY),
        };
        let shown = self.language.plain(&shown);
        self.assert_approved(
            job,
            self.people.approved(&job.marker, &Vec::from_iter(shown.split(ANY))),
        );
        self.count("relation");
    }

    pub(crate) fn comment(&mut self, call: &Comment, job: &Job) {
        self.check_triage_comment(call, job);
        self.check_wording(&call.body);
        self.pipelines.comments.push(call.body.clone());
        self.count("receipt of a follow-up");
    }

    pub(crate) fn ask(&mut self, call: &AskModel, _: &Job) -> Reply {
        Reply { text: self.reply(call).to_string(), truncated: false }
    }

    fn reply(&mut self, call: &AskModel) -> Value {
        if call.instructions.starts_with("Echo") {
            return json!({ "echo": call.material });
        }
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

pub(crate) fn issue(number: u64) -> IssueRef {
    IssueRef { number, url: format!("https://forge.test/{number}") }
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
        let is_it = |output: &Output| {
            output.get::<PostedCard>().is_some_and(|it| it.posted.id == message.to_string())
        };
        self.created.retain(|created| !is_it(&created.output));
    }
}

/// A status card's button is always there to press, and nothing waits on it.
pub(crate) fn asks(card: &Card) -> bool {
    card.buttons.as_ref().is_some_and(|buttons| !buttons.ticket.is_of_status())
}
