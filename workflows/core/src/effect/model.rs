//! The model: one call with a structured reply, or one round of an exchange with tools.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tollgate_events::Digest;
use tollgate_events::conversation::{Line, ToolCall};
use tollgate_events::run::Repair;
use tollgate_events::spec::ModelChoice;

use super::port::port;

port! {
    pub trait Model for ModelCall => Outcome;
    paid {
        fn ask(AskModel) -> Reply;
        fn converse(Converse) -> Completion;
    }
}

#[derive(Clone, Debug)]
pub struct AskModel {
    pub model: ModelChoice,
    pub instructions: String,
    pub material: String,
    /// They belong to the material. The latest is first.
    pub pictures: Vec<Digest>,
    pub schema_name: String,
    pub schema: Value,
    /// The model's last reply and what was wrong with it.
    pub repair: Option<Repair>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    /// It ran into the limit on its tokens.
    pub truncated: bool,
}

/// A call that only has more lines than an earlier one is sent with the same beginning, byte for
/// byte, so that the provider's cache is hit.
#[derive(Clone, Debug, PartialEq)]
pub struct Converse {
    /// `None` for the configured one.
    pub model: Option<String>,
    pub instructions: String,
    pub lines: Vec<Line>,
    /// The [`Completion::reasoning`] of the model's own lines, by their place among the lines.
    pub reasoning: BTreeMap<usize, String>,
    pub tools: Vec<Tool>,
    /// Otherwise it has to answer, though it is still shown the tools.
    pub may_call: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Tool {
    pub name: String,
    pub description: String,
    /// A JSON Schema within OpenAI's strict rules.
    pub parameters: Value,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Completion {
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// It ran into the limit on its tokens.
    pub is_cut_off: bool,
    /// What the model needs back with this line. The rules store it, and never read it.
    pub reasoning: Option<String>,
}
