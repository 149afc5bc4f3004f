//! What one comment or label on an issue asks of a workflow, and the answer if it is refused.

use std::collections::BTreeMap;

use tollgate_actors::Engine;
use tollgate_actors::Rejection;
use tollgate_events::forge::Repo;
use tollgate_events::run::Place;
use tollgate_events::run::{ChoiceKind, Origin};
use tollgate_events::{Digest, WorkflowId};
use tollgate_workflows::card::View;
use tollgate_workflows::delivery::{DELIVER, Params};
use tollgate_workflows::effect::{Acknowledge, Failure, Fallible, Topic};
use tollgate_workflows::markdown::without_marker;
use tollgate_workflows::triage::issue_claim;
use tollgate_workflows::{
    Answer, Arrival, CANCEL, Caller, ChatMessage, CorePolicy, Entitled, Policy, Refusal, Start,
    Text, Ticket, text,
};

use super::IssueChat;
use super::card::{Seal, comments, typed};
use super::command::{Command, NAME};
use crate::forge::posts::Own;
use crate::forge::{Account, Post};

const SAY: &str = "say";

pub(super) struct Decisions<'a> {
    pub(super) engine: &'a Engine<Policy>,
    pub(super) repo: &'a Repo,
    pub(super) chat: &'a dyn IssueChat,
    pub(super) number: u64,
    pub(super) own: &'a Own,
    /// All of the issue's comments, oldest first.
    pub(super) posts: &'a [Post],
}

/// Why something that a person has written is not taken.
enum Declined {
    Rejected(Rejection),
    Failed(Failure),
}

impl<T: Into<Rejection>> From<T> for Declined {
    fn from(rejection: T) -> Self {
        Self::Rejected(rejection.into())
    }
}

fn declined<T>(why: Text) -> Result<T, Declined> {
    Err(Refusal::invalid(why).into())
}

impl Decisions<'_> {
    pub(super) async fn on_label(&self, id: u64, by: &Account, caller: Caller) -> Fallible<()> {
        let key = format!("{}#{}/label/{id}", self.repo.name, self.number);
        if self.is_settled(&key) {
            return Ok(());
        }
        let outcome = self.deliver(caller, &key).await;
        self.settle(outcome, by, &key).await
    }

    /// Gives whether it was meant for Tollgate.
    pub(super) async fn on_comment(
        &self,
        post: &Post,
        by: &Account,
        caller: Caller,
    ) -> Fallible<bool> {
        let (command, key) = (
            Command::read(&post.body),
            format!("{}#{}/comment/{}", self.repo.name, self.number, post.id),
        );
        if command.is_none() && !self.own.is_mentioned_in(&post.body) || self.is_settled(&key) {
            return Ok(false);
        }
        let outcome = match &command {
            _ if caller.groups.is_empty() => Err(Refusal::NotEntitled(Entitled::Approver).into()),
            // Whoever has write access can edit anybody's comment.
            _ if self.chat.is_edited(post).await? => declined(text!(issue_chat_edited_command)),
            Some(command) if command.action == DELIVER => self.deliver(caller, &key).await,
            Some(command) if command.action == SAY => {
                self.pass_on(post, command.text.clone(), caller, &key).await
            }
            Some(command) => self.answer(post, command, caller, &key).await,
            None => self.pass_on(post, post.body.clone(), caller, &key).await,
        };
        if outcome.is_ok() && command.is_some() {
            let (repo, on) = (self.repo.clone(), Topic::Issue(self.number));
            // The cards show what has come of it, with or without this.
            let _ =
                self.chat.acknowledge(&Acknowledge { repo, on, remark: post.id.to_string() }).await;
        }
        self.settle(outcome, by, &key).await.map(|()| true)
    }

    async fn deliver(&self, by: Caller, key: &str) -> Result<(), Declined> {
        let origin = Origin {
            person: by.person,
            place: Place::Issue { number: self.number },
            repo: Some(self.repo.clone()),
        };
        self.submit(
            Arrival::Start(Start {
                groups: by.groups,
                ..Params::new(self.number, None).start(origin)
            }),
            key,
        )
        .await
    }

    async fn pass_on(
        &self,
        post: &Post,
        text: String,
        by: Caller,
        key: &str,
    ) -> Result<(), Declined> {
        let Some((.., ticket)) = self.cards_before(post).next() else {
            return declined(self.without_a_card());
        };
        self.own_view(&ticket).await?;
        let message =
            ChatMessage { id: Some(post.id.to_string()), ..ChatMessage::direct(by, text) };
        self.submit(Arrival::Message { workflow: ticket.workflow, message }, key).await
    }

    /// It is for the last card above it that offers its action, so it can decide nothing that came later.
    async fn answer(
        &self,
        post: &Post,
        command: &Command,
        by: Caller,
        key: &str,
    ) -> Result<(), Declined> {
        let offers_it =
            |(_, seal, _): &(&Post, Seal, Ticket)| seal.choices.contains(&command.action);
        let of_status =
            self.cards_before(post).filter(offers_it).find(|(.., it)| it.is_of_status());
        let Some((_, seal, ticket)) = of_status.or(self.cards_before(post).find(offers_it)) else {
            return self.explain(post, command, key).await;
        };
        let view = self.own_view(&ticket).await?;
        if ticket.is_of_status() && command.action != CANCEL {
            let start = self.engine.follow_up(ticket.workflow, by.person).await?;
            return self.submit(Arrival::Start(Start { groups: by.groups, ..start }), key).await;
        }
        let mut answer = Answer {
            by,
            ticket,
            choice: command.action.clone(),
            pick: None,
            values: BTreeMap::new(),
        };
        let form = self.engine.form(answer.clone()).await?;
        let card = view
            .gates
            .iter()
            .find(|it| it.buttons.as_ref().is_some_and(|it| it.ticket == answer.ticket));
        if let Some(card) = card.filter(|_| command.action != CANCEL) {
            let button =
                card.buttons.iter().flat_map(|it| &it.choices).find(|it| it.id == command.action);
            if let Some(button) = button.filter(|it| it.kind == ChoiceKind::Approves) {
                let (current, wanted) =
                    (answer.ticket.revision, Text::code(typed(button, &answer.ticket, card)));
                match command.revision() {
                    Some(named) if named == current.0 => {}
                    Some(_) => return declined(text!(issue_chat_other_revision, current, wanted)),
                    None => return declined(text!(issue_chat_name_revision, wanted)),
                }
            }
            self.check_card(&seal, &answer.ticket, key).await?;
        }
        let field = form.into_iter().flat_map(|it| it.fields).next();
        answer.values.extend(field.map(|it| (it.name, command.text.clone())));
        self.submit(Arrival::Answer(answer), key).await
    }

    /// Refuses unless every part of the card is there, as Tollgate has written it.
    async fn check_card(&self, last: &Seal, ticket: &Ticket, key: &str) -> Result<(), Declined> {
        let parts = Vec::from_iter(self.cards().filter(|(_, seal, _)| seal.marker == last.marker));
        let mut is_whole = parts.len() == last.parts;
        for (post, seal, _) in &parts {
            is_whole &=
                seal.is_intact && !self.chat.is_edited(post).await.map_err(Declined::Failed)?;
        }
        if is_whole {
            return Ok(());
        }
        let void = self.marked(&text!(issue_chat_void), &format!("{key}/void"));
        self.show_again(ticket.workflow, key).await?;
        for (post, ..) in parts {
            self.chat
                .replace(&self.repo.name, self.number, post.id, &void)
                .await
                .map_err(Declined::Failed)?;
        }
        declined(text!(issue_chat_edited_card))
    }

    /// No card offers the action. If one should, somebody has deleted it or has damaged its seal.
    async fn explain(&self, post: &Post, command: &Command, key: &str) -> Result<(), Declined> {
        let holder = self.engine.holder(&issue_claim(self.repo, self.number))?;
        let Some(workflow) = self.cards_before(post).next().map(|(.., it)| it.workflow).or(holder)
        else {
            return declined(self.without_a_card());
        };
        let view = self.engine.view(workflow).await?;
        if view.place != (Place::Issue { number: self.number }) {
            return declined(self.without_a_card());
        }
        let gates = view.gates.iter().filter_map(|card| Some((card, card.buttons.as_ref()?)));
        let offered = Vec::from_iter(gates.flat_map(|(card, it)| {
            it.choices.iter().map(move |button| (card, &it.ticket, button))
        }));
        match offered.iter().find(|(.., button)| button.id == command.action) {
            Some((_, ticket, _)) if self.cards().any(|(.., it)| it == **ticket) => {
                declined(text!(issue_chat_too_early))
            }
            Some(_) => {
                self.show_again(workflow, key).await?;
                declined(text!(issue_chat_edited_card))
            }
            None if offered.is_empty() => declined(text!(issue_chat_nothing_waits)),
            None => {
                let all = Text::commas(
                    offered.iter().map(|(card, ticket, it)| Text::code(typed(it, ticket, card))),
                );
                declined(text!(issue_chat_no_such_action, all))
            }
        }
    }

    /// They are shown as for anybody, which is right whoever can read the issue.
    async fn show_again(&self, workflow: WorkflowId, key: &str) -> Result<(), Declined> {
        for (place, card) in self.engine.view(workflow).await?.public_gates.iter().enumerate() {
            let marker = marker(&format!("{key}/{place}"));
            let posted = self.cards().filter(|(_, seal, _)| seal.marker == marker).count();
            for part in comments(card, &marker).iter().skip(posted) {
                self.chat
                    .post(&self.repo.name, self.number, part)
                    .await
                    .map_err(Declined::Failed)?;
            }
        }
        Ok(())
    }

    /// A seal can be edited too, so it counts only for a workflow of this very issue.
    async fn own_view(&self, ticket: &Ticket) -> Result<View, Declined> {
        let view = self.engine.view(ticket.workflow).await?;
        let is_here = view.place == Place::Issue { number: self.number }
            && view.repo.as_ref() == Some(self.repo);
        if is_here { Ok(view) } else { Err(Refusal::NoSuchWorkflow.into()) }
    }

    fn without_a_card(&self) -> Text {
        match self.engine.holder(&issue_claim(self.repo, self.number)) {
            Ok(Some(_)) => text!(issue_chat_decided_elsewhere),
            _ => text!(issue_chat_no_run, command = Text::code(format!("{NAME} {DELIVER}"))),
        }
    }

    fn cards(&self) -> impl DoubleEndedIterator<Item = (&Post, Seal, Ticket)> {
        let ours = self.posts.iter().filter(|it| self.own.has_written(it.by.as_ref(), &it.body));
        ours.filter_map(|post| {
            let mut seal = Seal::read(&post.body)?;
            seal.ticket.take().map(|ticket| (post, seal, ticket))
        })
    }

    /// The last part of each, and the latest first.
    fn cards_before(&self, post: &Post) -> impl Iterator<Item = (&Post, Seal, Ticket)> {
        let id = post.id;
        self.cards().rev().filter(move |(it, seal, _)| it.id < id && seal.part == seal.parts)
    }

    async fn submit(&self, arrival: Arrival, key: &str) -> Result<(), Declined> {
        Ok(self.engine.submit(arrival, Some(format!("chat/{key}"))).await.map(drop)?)
    }

    /// It has been taken or answered before a crash.
    fn is_settled(&self, key: &str) -> bool {
        let answer = marker_of_answer(key);
        matches!(self.engine.log().recipient(&format!("chat/{key}")), Ok(Some(_)))
            || self.posts.iter().any(|it| {
                self.own.has_written(it.by.as_ref(), &it.body) && it.body.contains(&answer)
            })
    }

    /// An outsider gets no answer, or anybody could make Tollgate write.
    async fn settle(&self, outcome: Result<(), Declined>, by: &Account, key: &str) -> Fallible<()> {
        let why = match outcome {
            Ok(()) => return Ok(()),
            Err(Declined::Failed(failure)) => return Err(failure),
            Err(Declined::Rejected(Rejection::Refused(Refusal::NotEntitled(_))))
                if !self.chat.is_member(&self.repo.name, by).await? =>
            {
                return Ok(());
            }
            Err(Declined::Rejected(Rejection::Refused(refusal))) => refusal.text(),
            Err(Declined::Rejected(Rejection::Claimed(_))) => text!(issue_chat_has_run),
            Err(Declined::Rejected(Rejection::SetAside { .. })) => text!(issue_chat_set_aside),
            Err(Declined::Rejected(passing)) => return Err(passing.into()),
        };
        let text = Text::Markdown(format!("@{}", by.name)).and(why);
        self.chat.post(&self.repo.name, self.number, &self.marked(&text, key)).await
    }

    fn marked(&self, text: &Text, key: &str) -> String {
        let language = self.engine.policy().language(Some(self.repo));
        format!("{}\n\n{}", without_marker(&language.markdown(text)), marker_of_answer(key))
    }
}

fn marker(key: &str) -> String {
    format!("answer/{}", Digest::of(key).short())
}

fn marker_of_answer(key: &str) -> String {
    crate::forge::items::as_marker(&marker(key))
}
