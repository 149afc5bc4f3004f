//! What the steps that share a conversation have asked and been told. The host keeps it and puts it
//! before the next prompt, which works with any agent.

use serde::{Deserialize, Serialize};
use tollgate_events::Digest;
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::markdown::clip;
use tollgate_workflows::text;

use super::MAX_SAID_CHARS;
use crate::workspace::OpenWorktree;

/// Beyond this, the oldest exchanges are forgotten.
const MAX_CHARS: usize = 100_000;

/// A stored format.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Conversation {
    #[serde(skip)]
    record: String,
    forgotten: usize,
    exchanges: Vec<Exchange>,
}

#[derive(Serialize, Deserialize)]
struct Exchange {
    marker: String,
    prompt: String,
    answer: String,
}

impl Conversation {
    /// Without what an earlier attempt at the effect with this marker added just before a crash.
    pub(super) async fn before(
        marker: &str,
        name: &str,
        worktree: &OpenWorktree,
    ) -> Fallible<Self> {
        let record = format!("conversation-{}.json", Digest::of(name).short());
        let kept = worktree.read_record(&record).await?;
        let kept = kept.map(|json| serde_json::from_slice::<Self>(&json)).transpose();
        let mut kept = kept.map_err(|error| damaged(&record, &error))?.unwrap_or_default();
        kept.exchanges.retain(|exchange| exchange.marker != marker);
        Ok(Self { record, ..kept })
    }

    pub(super) fn leading_to(&self, prompt: &str) -> String {
        if self.exchanges.is_empty() {
            return prompt.into();
        }
        let mut text = String::from("This goes on from an earlier conversation.\n\n");
        if self.forgotten > 0 {
            text += &format!("(Exchanges left out at its start: {}.)\n\n", self.forgotten);
        }
        for Exchange { prompt, answer, .. } in &self.exchanges {
            text += &format!("# You were asked\n\n{prompt}\n\n# You answered\n\n{answer}\n\n");
        }
        text + "# You are now asked\n\n" + prompt
    }

    pub(super) async fn add(
        mut self,
        marker: &str,
        prompt: &str,
        answer: &str,
        worktree: &OpenWorktree,
    ) -> Fallible<()> {
        let (prompt, answer) = (clip(prompt, MAX_SAID_CHARS), answer.trim_end().into());
        self.exchanges.push(Exchange { marker: marker.into(), prompt, answer });
        let size = |it: &Exchange| it.prompt.chars().count() + it.answer.chars().count();
        while self.exchanges.iter().map(size).sum::<usize>() > MAX_CHARS {
            self.exchanges.remove(0);
            self.forgotten += 1;
        }
        let json = serde_json::to_vec(&self).map_err(|error| damaged(&self.record, &error))?;
        worktree.write_record(&self.record, json).await
    }
}

fn damaged(record: &str, error: &serde_json::Error) -> Failure {
    Failure::permanent(text!(
        sandbox_conversation_damaged,
        file = record,
        error = error.to_string()
    ))
}
