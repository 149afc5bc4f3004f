//! What people do. They know only the cards that they have seen, so they can drive any workflow.

use std::collections::{BTreeMap, BTreeSet};

use tollgate_actors::{Engine, Receipt, Rejection};
use tollgate_events::WorkflowId;
use tollgate_events::forge::{ForgeKind, Repo};
use tollgate_events::run::{ChoiceKind, Origin, Person, Place, Realm};
use tollgate_events::spec::{ModelChoice, RequestKind};
use tollgate_workflows::card::{Button, Card, FieldKind, TICKED};
use tollgate_workflows::spec::{Params, request_form};
use tollgate_workflows::{
    Addressee, Answer, Arrival, BUDGET_GATE, Caller, GO_ON, Policy, Refusal, conversation, delivery,
};

use crate::world::{Process, World};

pub(crate) const APPROVER: &str = "approver";
pub(crate) const OPERATOR: &str = "operator";
const REQUESTERS: [&str; 3] = ["first", "second", "third"];

#[derive(Default)]
pub(crate) struct People {
    /// Every version of every card with buttons. A screen can be stale for any length of time.
    seen: Vec<Card>,
    /// Everything ever sent. Its index is its idempotency key.
    pub(crate) sent: Vec<Arrival>,
    /// By idempotency key.
    pub(crate) acknowledged: BTreeMap<String, WorkflowId>,
    /// The deliveries that were answered as new.
    taken: BTreeSet<usize>,
    /// Who clicked to approve which card of which workflow.
    approvals: Vec<(WorkflowId, String, Card)>,
    /// Read from the log, since a start can be taken without its acknowledgement arriving.
    requesters: BTreeMap<WorkflowId, String>,
    /// By the text of a form whose box was ticked: who sent it, and the plans that came of it.
    ticks: BTreeMap<String, (String, Vec<String>)>,
}

pub(crate) fn repo() -> Repo {
    Repo { forge: ForgeKind::Github, name: "acme/shop".into() }
}

pub(crate) fn caller(id: &str) -> Caller {
    let realm = if id == OPERATOR { Realm::Terminal } else { Realm::Chat };
    Caller { person: Person { realm, id: id.into(), name: id.into() }, groups: Vec::new() }
}

fn origin(by: &str) -> Origin {
    let place = if by == OPERATOR { Place::Terminal } else { Place::Chat { channel: "C".into() } };
    Origin { person: caller(by).person, place, repo: Some(repo()) }
}

/// A tick covers only what its own feedback brings about.
fn is_last_word(prompt: &str, typed: &str) -> bool {
    prompt.split_once(typed).is_some_and(|(_, later)| !later.contains("wrote to you"))
}

impl People {
    fn see(&mut self, card: &Card) {
        if card.buttons.is_some() && self.seen.last() != Some(card) {
            self.seen.push(card.clone());
        }
    }

    pub(crate) fn learn(&mut self, workflow: WorkflowId, requester: &str) {
        self.requesters.insert(workflow, requester.into());
    }

    /// Whether an entitled person approved a card of this effect's workflow that showed these texts.
    pub(crate) fn approved(&self, marker: &str, texts: &[&str]) -> bool {
        self.approvals.iter().any(|(workflow, by, card)| {
            let requester = self.requesters.get(workflow).map_or("", String::as_str);
            let entitled = by == requester || (by == APPROVER && requester != OPERATOR);
            marker.starts_with(&workflow.to_string())
                && entitled
                && texts.iter().all(|text| card.body.contains(text))
        })
    }

    /// The same for a plan, which the one who asked for the run may approve only as an approver.
    pub(crate) fn approved_plan(&self, marker: &str, plan: &str) -> bool {
        let run = marker[..36].parse().unwrap();
        let decider = if self.requesters.get(&run).is_some_and(|by| by == OPERATOR) {
            OPERATOR
        } else {
            APPROVER
        };
        self.approvals
            .iter()
            .any(|(of, by, card)| (*of, by.as_str(), card.body.as_str()) == (run, decider, plan))
            || self
                .ticks
                .values()
                .any(|(by, plans)| by == decider && plans.iter().any(|it| it == plan))
    }

    /// What the approver has clicked to approve: each card's workflow and text.
    pub(crate) fn approvers_clicks(&self) -> impl Iterator<Item = (WorkflowId, &str)> {
        let clicks = self.approvals.iter().filter(|(_, by, _)| by == APPROVER);
        clicks.map(|(workflow, _, card)| (*workflow, card.body.as_str()))
    }

    pub(crate) fn workflows(&self) -> Vec<WorkflowId> {
        self.requesters.keys().copied().collect()
    }

    pub(crate) fn is_ticked(&self, prompt: &str) -> bool {
        self.ticks.keys().any(|typed| is_last_word(prompt, typed))
    }

    pub(crate) fn note_revision(&mut self, prompt: &str, plan: &str) {
        let answered = self.ticks.iter_mut().filter(|(typed, _)| is_last_word(prompt, typed));
        answered.for_each(|(_, (_, plans))| plans.push(plan.into()));
    }

    pub(crate) fn send(&mut self, arrival: Arrival) -> usize {
        self.sent.push(arrival);
        self.sent.len() - 1
    }

    pub(crate) fn click(&mut self, card: &Card, choice: &Button, by: &str) -> Option<usize> {
        let ticket = card.buttons.as_ref()?.ticket.clone();
        if choice.kind == ChoiceKind::Approves {
            self.approvals.push((ticket.workflow, by.into(), card.clone()));
        }
        let (choice, values) = (choice.id.clone(), BTreeMap::new());
        Some(self.send(Arrival::Answer(Answer {
            by: caller(by),
            ticket,
            choice,
            pick: None,
            values,
        })))
    }
}

impl World {
    /// A chat or a terminal shows the card.
    pub(crate) fn show(&mut self, card: &Card) {
        self.check_card(card);
        self.people.see(card);
    }

    /// Someone does something. Returns the deliveries that it makes.
    pub(crate) fn someone_acts(&mut self) -> Vec<usize> {
        let requester = REQUESTERS[self.rng.usize(..3)];
        let known = self.rng.choice(self.people.workflows());
        let arrival = match (self.rng.u32(..100), known) {
            _ if self.is_an_agent_at_work()
                && let Some(message) = self.someone_writes(requester) =>
            {
                message
            }
            (0..6, _) | (_, None) => self.request(requester),
            (6..10, _) => {
                let by = [APPROVER, APPROVER, OPERATOR, requester][self.rng.usize(..4)];
                let params = delivery::Params::new(self.rng.u64(1..4), None);
                Arrival::Start(params.start(origin(by)))
            }
            (10..12, _) => self.request(OPERATOR),
            (12..15, _) => Arrival::Drop { channel: "C".into(), by: caller(requester).person },
            (15, Some(workflow)) => Arrival::Cancel { workflow, by: caller(OPERATOR) },
            (16..19, Some(workflow)) => Arrival::Retry { workflow, by: caller(OPERATOR) },
            (19..23, _) if let Some(message) = self.someone_writes(requester) => message,
            (23..35, _) => {
                self.count("redelivery");
                return vec![self.rng.usize(..self.people.sent.len())];
            }
            (clicks, _) => return self.clicks(if clicks < 50 { 2 } else { 1 }),
        };
        vec![self.people.send(arrival)]
    }

    fn request(&mut self, by: &str) -> Arrival {
        let kind = RequestKind::ALL[self.rng.usize(..3)];
        let mut params = Params::new(kind, "", BTreeMap::new());
        let text = format!("Request {}", self.people.sent.len());
        params.fields = request_form(&params, self.language)
            .fields
            .into_iter()
            .map(|field| (field.name, text.clone()))
            .collect();
        params.model = (self.rng.u32(..4) == 0).then_some(ModelChoice::None);
        Arrival::Start(params.start(origin(by)))
    }

    pub(crate) fn clicks(&mut self, at_once: usize) -> Vec<usize> {
        let reach = [1, 2, 4, usize::MAX][self.rng.usize(..4)];
        let recent: Vec<_> = self.people.seen.iter().rev().take(reach).collect();
        let Some(card) = self.rng.choice(recent).cloned() else { return Vec::new() };
        let Some(buttons) = &card.buttons else { return Vec::new() };
        if at_once > 1 {
            self.count("two clicks at once");
        }
        let owner =
            self.people.requesters.get(&buttons.ticket.workflow).cloned().unwrap_or_default();
        let mut click = || {
            // Earlier buttons are likelier, and Cancel is the last.
            let [a, b] = [(); 2].map(|()| self.rng.usize(..buttons.choices.len()));
            let by = [&owner, &owner, &owner, APPROVER, "bystander", REQUESTERS[0], OPERATOR]
                [self.rng.usize(..7)];
            let feedback = buttons.choices.iter().find(|it| it.id == "feedback" && a != b);
            self.people.click(&card, feedback.unwrap_or(&buttons.choices[a.min(b)]), by)
        };
        let mut sent: Vec<_> = (0..at_once).filter_map(|_| click()).collect();
        if self.fault("second thoughts", 0.03) {
            let (workflow, by) = (buttons.ticket.workflow, caller(OPERATOR));
            sent.push(self.people.send(Arrival::Cancel { workflow, by }));
        }
        sent
    }
}

/// A mention in a thread that has no conversation opens one, unless another has just done so.
async fn submit(
    engine: &Engine<Policy>,
    arrival: &Arrival,
    key: &str,
) -> Result<Receipt, Rejection> {
    let submit = |arrival| engine.submit(arrival, Some(key.into()));
    match (submit(arrival.clone()).await, arrival) {
        (
            Err(Rejection::Refused(Refusal::NoSuchWorkflow | Refusal::Ended(_))),
            Arrival::Mention { thread, mention },
        ) => {
            let start = conversation::open(thread.clone(), mention.clone(), engine.policy());
            match submit(Arrival::Start(start)).await {
                Err(Rejection::Claimed(_)) => submit(arrival.clone()).await,
                taken => taken,
            }
        }
        (taken, _) => taken,
    }
}

/// Takes a delivery to the engine after some time on the way, as an adapter would.
pub(crate) async fn deliver(process: Process, engine: Engine<Policy>, number: usize) {
    let longest_ms = if process.world().fault("late delivery", 0.1) { 120_000 } else { 100 };
    process.pause(longest_ms).await;
    let (mut arrival, key) = (process.world().people.sent[number].clone(), number.to_string());
    if let Arrival::Answer(Answer { ticket, choice, .. }) = &arrival
        && (&*ticket.gate, &**choice) == (BUDGET_GATE, GO_ON)
    {
        process.world().spend.allowed.insert(ticket.workflow);
    }
    if let Arrival::Answer(answer) = &mut arrival
        && let Ok(Some(form)) = engine.form(answer.clone()).await
    {
        process.world().check_form(&form);
        let typed = format!("Typed {number}.");
        answer.values.extend(form.fields.first().map(|field| (field.name.clone(), typed.clone())));
        if let Some(tick) =
            form.fields.iter().find(|it| it.kind == FieldKind::Tick && !number.is_multiple_of(4))
        {
            answer.values.insert(tick.name.clone(), TICKED.into());
            process
                .world()
                .people
                .ticks
                .entry(typed)
                .or_insert((answer.by.person.id.clone(), Vec::new()));
        }
    }
    process.world().note_outside_words(&arrival);
    let taken = submit(&engine, &arrival, &key).await;
    let Some(mut world) = process.reach() else { return };
    let name = if let Arrival::Answer(answer) = &arrival { &answer.choice } else { "other" };
    world.note(&format!("delivery {number} ({name}): {taken:?}"));
    if let Err(rejection) = &taken {
        world.check_text(&rejection.text());
    }
    match taken {
        // A remark that no discussion wants is not stored.
        Ok(_) if matches!(&arrival, Arrival::Message { message, .. } if message.to != Addressee::Tollgate) =>
            {}
        Ok(receipt) => {
            if let Arrival::Message { workflow, message } = &arrival {
                world.note_acknowledged(*workflow, message);
            }
            if name == "reopen" {
                world.count("reopen");
            }
            // Of two copies at once, the one that is told it is a repeat can be answered first.
            let is_second = !receipt.repeated && !world.people.taken.insert(number);
            let before = world.people.acknowledged.insert(key, receipt.workflow);
            if is_second || before.is_some_and(|before| before != receipt.workflow) {
                world.violate(format!(
                    "nothing is created twice: delivery {number} was taken again"
                ));
            }
        }
        Err(Rejection::Refused(Refusal::Superseded { .. })) => world.count("refused: superseded"),
        Err(Rejection::Refused(Refusal::NotEntitled { .. })) => {
            world.count("refused: not entitled")
        }
        Err(Rejection::Claimed(_)) => world.count("refused: claimed"),
        Err(Rejection::Busy) => world.count("refused: busy"),
        Err(_) => {}
    }
}
