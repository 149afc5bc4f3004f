//! The effects by which one workflow speaks to another.

use std::sync::Arc;

use actix::Addr;
use async_trait::async_trait;
use tollgate_core::card::View;
use tollgate_core::effect::{
    Attempt, Failure, Fallible, FindEnded, Health, ReadDiscussion, SendInput, SendOnce, ViewGroup,
    Workflows,
};
use tollgate_core::{CorePolicy, Input, Refusal, Target};
use tollgate_events::WorkflowId;
use tollgate_events::discussion::Statement;
use tollgate_events::log::Log;

use crate::Rejection;
use crate::engine::unreadable;
use crate::registry::{Registry, ask};
use crate::workflow_actor::Request;

pub(crate) struct Messenger {
    pub(crate) registry: Addr<Registry>,
    pub(crate) log: Log,
    pub(crate) policy: Arc<dyn CorePolicy>,
}

impl Health for Messenger {}

#[async_trait]
impl Workflows for Messenger {
    async fn send_input(&self, SendInput { to, input }: &SendInput, _: &Attempt) -> Fallible<()> {
        let key = matches!(**input, Input::Start(_)).then(|| format!("child/{to}"));
        match self.send(*to, input, key.as_deref()).await {
            Err(rejection) if key.is_some() || !is_gone(&rejection) => Err(rejection.into()),
            _ => Ok(()),
        }
    }

    async fn send_once(&self, call: &SendOnce, _: &Attempt) -> Fallible<bool> {
        let found = match &call.to {
            Target::New => Ok(None),
            Target::Workflow(workflow) => Ok(Some(*workflow)),
            Target::HolderOf(claim) => self.log.holder(claim),
            Target::Addressee(address) => self.log.addressee(address),
        };
        let Some(holder) = found.map_err(unreadable)? else {
            return Ok(self.is_taken(&call.idempotency_key));
        };
        match self.send(holder, &call.input, Some(&call.idempotency_key)).await {
            Err(rejection) if !is_gone(&rejection) => Err(rejection.into()),
            sent => Ok(sent.is_ok()),
        }
    }

    async fn find_ended(&self, call: &FindEnded, _: &Attempt) -> Fallible<Vec<WorkflowId>> {
        let mut ended = Vec::new();
        for workflow in &call.among {
            match self.view(*workflow).await {
                Ok(view) if !view.has_ended() => {}
                Ok(_) | Err(Rejection::Refused(Refusal::NoSuchWorkflow)) => ended.push(*workflow),
                Err(_) => {}
            }
        }
        Ok(ended)
    }

    async fn view_group(&self, call: &ViewGroup, _: &Attempt) -> Fallible<Vec<Vec<View>>> {
        let (members, mut families) =
            (self.log.members(&call.group).map_err(unreadable)?, Vec::new());
        for workflow in call.also.into_iter().chain(members) {
            let Some(head) = self.view_if_there(workflow).await? else { continue };
            let mut family = Vec::new();
            for child in &head.children {
                family.extend(self.view_if_there(*child).await?);
            }
            family.insert(0, head);
            families.push(family);
        }
        Ok(families)
    }

    async fn read_discussion(
        &self,
        call: &ReadDiscussion,
        _: &Attempt,
    ) -> Fallible<Vec<Statement>> {
        let request = |reply| {
            Request::read(reply, |it| Ok(it.discussion().map(|it| it.statements().to_vec())))
        };
        match ask(&self.registry, call.of, request).await {
            Err(Rejection::Refused(_) | Rejection::SetAside { .. }) => Ok(Vec::new()),
            read => Ok(read?.unwrap_or_default()),
        }
    }
}

impl Messenger {
    fn is_taken(&self, idempotency_key: &str) -> bool {
        matches!(self.log.recipient(idempotency_key), Ok(Some(_)))
    }

    /// An input whose key has been taken before counts as sent, whatever has happened since.
    async fn send(
        &self,
        to: WorkflowId,
        input: &Input,
        key: Option<&str>,
    ) -> Result<(), Rejection> {
        let is_taken = || key.is_some_and(|key| self.is_taken(key));
        if is_taken() {
            return Ok(());
        }
        let (input, idempotency_key) = (input.clone(), key.map(String::from));
        let request = |reply| Request::Input { input, idempotency_key, room: None, reply };
        ask(&self.registry, to, request)
            .await
            .map(drop)
            .or_else(|it| is_taken().then_some(()).ok_or(it))
    }

    async fn view(&self, workflow: WorkflowId) -> Result<View, Rejection> {
        let policy = self.policy.clone();
        let request = |reply| {
            Request::read(reply, move |it| it.view(&*policy).ok_or(Refusal::NoSuchWorkflow))
        };
        ask(&self.registry, workflow, request).await
    }

    /// `None` if it is gone or set aside.
    async fn view_if_there(&self, workflow: WorkflowId) -> Result<Option<View>, Failure> {
        match self.view(workflow).await {
            Err(Rejection::Refused(_) | Rejection::SetAside { .. }) => Ok(None),
            view => Ok(Some(view?)),
        }
    }
}

fn is_gone(rejection: &Rejection) -> bool {
    matches!(rejection, Rejection::Refused(Refusal::NoSuchWorkflow | Refusal::Ended(_)))
}
