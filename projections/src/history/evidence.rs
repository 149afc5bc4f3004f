//! What a workflow's models saw and said, what its gates showed, and where it left traces.

use serde::Serialize;
use tollgate_events::log::LogError;
use tollgate_events::run::{Milestone, RunEvent};
use tollgate_events::{Digest, Revision, Seq, Timestamp};
use tollgate_workflows::english;
use utoipa::ToSchema;

use super::History;
use crate::cost::Cost;

const THREAD: &str = "Thread";

#[derive(Debug, Default, Serialize, ToSchema)]
pub struct Evidence {
    pub cost: Cost,
    pub links: Vec<Link>,
    pub calls: Vec<Call>,
    /// Each time that a gate opened.
    pub gates: Vec<GateRevision>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Link {
    pub label: String,
    /// A web address, or on the local forge a path.
    pub url: String,
}

/// One attempt of a model, an agent or the checks.
#[derive(Debug, Default, Serialize, ToSchema)]
pub struct Call {
    /// The record with its outcome, or its latest while it runs.
    #[schema(value_type = u32)]
    pub seq: Seq,
    #[schema(value_type = u64)]
    pub at: Timestamp,
    pub key: String,
    pub model: Option<String>,
    /// One request to a model, which `replay --redo` can make again.
    pub is_model_call: bool,
    pub cost: Cost,
    pub attachments: Vec<Attachment>,
    /// Why the attempt failed, or why its reply was sent back.
    pub problem: Option<String>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Attachment {
    /// Such as `prompt` or `reply`.
    pub name: String,
    #[schema(value_type = String)]
    pub sha256: Digest,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Asking)]
pub struct GateRevision {
    #[schema(value_type = u32)]
    pub seq: Seq,
    #[schema(value_type = u64)]
    pub at: Timestamp,
    pub gate: String,
    #[schema(value_type = u32)]
    pub revision: Revision,
    pub title: String,
    /// The Markdown that was decided on.
    pub subject: String,
    #[schema(value_type = String)]
    pub sha256: Digest,
    /// `open`, `expired`, `withdrawn` or `decided`.
    pub state: &'static str,
    pub decision: Option<Decision>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Decision {
    pub choice: String,
    pub by: String,
    #[schema(value_type = u64)]
    pub at: Timestamp,
}

impl History {
    pub fn evidence(&self) -> Result<Evidence, LogError> {
        let (mut all, mut fresh) = (Evidence::default(), Vec::<String>::new());
        for (record, event) in self.shared(self.last())? {
            all.take(event, record.seq, record.at, &mut fresh);
        }
        Ok(all)
    }
}

impl Evidence {
    /// `fresh` has the keys whose latest attempt has no call yet.
    fn take(&mut self, event: RunEvent, seq: Seq, at: Timestamp, fresh: &mut Vec<String>) {
        let attachment = |name: &str, sha256| Attachment { name: name.into(), sha256 };
        if let Some((key, _, cost)) = Cost::of(&event) {
            self.cost += cost;
            self.call(key.into(), seq, at, fresh).cost += cost;
        }
        match event {
            RunEvent::AttemptStarted { key, .. } if !fresh.contains(&key) => fresh.push(key),
            RunEvent::ModelCalled { key, usage, prompt, reply } => {
                let call = self.call(key, seq, at, fresh);
                (call.model, call.is_model_call) = (Some(usage.model), true);
                call.attachments.extend([attachment("prompt", prompt), attachment("reply", reply)]);
            }
            RunEvent::Spent { key, usage } => {
                self.call(key, seq, at, fresh).model = Some(usage.model);
            }
            RunEvent::EvidenceKept { key, name, content } => {
                self.call(key, seq, at, fresh).attachments.push(attachment(&name, content));
            }
            RunEvent::AttemptFailed { key, failure, .. } if !fresh.contains(&key) => {
                self.call(key, seq, at, fresh).problem = Some(english(&failure.message));
            }
            RunEvent::RepairAsked { key, repair, .. } if !fresh.contains(&key) => {
                self.call(key, seq, at, fresh).problem = Some(repair.problem);
            }
            RunEvent::AttemptSucceeded { key, .. } => fresh.retain(|fresh| *fresh != key),

            RunEvent::MessagePosted { posted, .. }
            | RunEvent::ThreadJoined { thread: posted, .. }
                if !self.links.iter().any(|link| link.label == THREAD) =>
            {
                self.links.push(Link { label: THREAD.into(), url: posted.link });
            }
            RunEvent::Reached { milestone: Milestone::Issue(issue) } => {
                self.links.push(Link { label: format!("Issue #{}", issue.number), url: issue.url });
            }
            RunEvent::Reached { milestone: Milestone::PullOpened(pull) } => {
                let label = format!("Pull request #{}", pull.number);
                self.links.push(Link { label, url: pull.url });
            }

            RunEvent::GateOpened { gate, revision, digest, question, .. }
            | RunEvent::GateAskedAgain { gate, revision, digest, question, .. } => {
                self.gates.push(GateRevision {
                    seq,
                    at,
                    gate,
                    revision,
                    title: english(&question.title),
                    subject: question.subject,
                    sha256: digest,
                    state: "open",
                    decision: None,
                })
            }
            RunEvent::GateExpired { gate } => self.settle(&gate, "expired", None),
            RunEvent::GateReopened { gate, .. } => self.settle(&gate, "open", None),
            RunEvent::GateWithdrawn { gate } => self.settle(&gate, "withdrawn", None),
            RunEvent::GateDecided { gate, choice, by, .. } => {
                self.settle(&gate, "decided", Some(Decision { choice, by: by.name, at }));
            }
            _ => {}
        }
    }

    fn call(&mut self, key: String, seq: Seq, at: Timestamp, fresh: &mut Vec<String>) -> &mut Call {
        let begun = self.calls.iter().rposition(|call| call.key == key && !fresh.contains(&key));
        fresh.retain(|fresh| *fresh != key);
        let index = begun.unwrap_or_else(|| {
            self.calls.push(Call { key, ..Call::default() });
            self.calls.len() - 1
        });
        let call = &mut self.calls[index];
        (call.seq, call.at) = (seq, at);
        call
    }

    fn settle(&mut self, gate: &str, state: &'static str, decision: Option<Decision>) {
        if let Some(revision) = self.gates.iter_mut().rfind(|revision| revision.gate == gate) {
            (revision.state, revision.decision) = (state, decision);
        }
    }
}
