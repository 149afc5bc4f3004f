//! What a call can do without. Behind a gateway or an alias, nothing tells which model will answer
//! or what it takes. A refusal costs nothing, so the call is sent again without what was refused.

use std::collections::BTreeMap;

use super::refusals::{CAP_TOO_HIGH, Rejected};
use crate::mutex::Mutex;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Fallbacks {
    /// A schema's limits are only told in words, and tools are not strict.
    pub(super) plain_schemas: bool,
    /// The server knows the cap on the answer only as `max_tokens`.
    pub(super) older_cap_name: bool,
    /// The server has less room for the answer than our cap allows, so its own limit serves.
    pub(super) no_cap: bool,
    /// Earlier reasoning no longer holds, as when the lines before it were summed up.
    pub(super) no_reasoning: bool,
    /// The model takes tools only through the Responses API.
    pub(super) responses_api: bool,
    pub(super) images: Images,
}

/// An image stays in the conversation, so its refusal would otherwise be that of every later turn.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Images {
    #[default]
    All,
    /// Only those that every provider takes.
    Portable,
    None,
}

/// What has worked since the start, by the model and the name of the schema. A dialogue has none.
#[derive(Default)]
pub(super) struct Learned(Mutex<BTreeMap<(String, Option<String>), Fallbacks>>);

impl Fallbacks {
    /// The further fallbacks that may get past this refusal, the likeliest first.
    pub(super) fn after(self, rejected: &Rejected) -> impl Iterator<Item = Self> + use<> {
        let is_invalid = matches!(rejected.status, Some(400 | 422));
        let says = |phrases: &[&str]| is_invalid && rejected.mentions(phrases);
        // llama.cpp refuses an image with a 500.
        let blames_images = rejected.status == Some(413)
            || (rejected.status != Some(429)
                && rejected.mentions(&["image", "multimodal", "vision"]));
        let blames_reasoning = says(&["signature", "thinking", "reasoning", "encrypted"]);
        let lacks_a_parameter = says(&["unrecognized", "unsupported", "unknown", "extra"]);
        let blames_cap_name = lacks_a_parameter && says(&["max_completion_tokens"]);
        let sends_all = self.images == Images::All;
        let ways = [
            (blames_images && sends_all, Self { images: Images::Portable, ..self }),
            (blames_images, Self { images: Images::None, ..self }),
            (says(&["/v1/responses"]), Self { responses_api: true, ..self }),
            (blames_cap_name, Self { older_cap_name: true, ..self }),
            (says(&CAP_TOO_HIGH) && !lacks_a_parameter, Self { no_cap: true, ..self }),
            (blames_reasoning, Self { no_reasoning: true, ..self }),
            (is_invalid && !rejected.is_explained(), Self { plain_schemas: true, ..self }),
        ];
        ways.into_iter().filter_map(move |(may_help, way)| (may_help && way != self).then_some(way))
    }
}

impl Learned {
    pub(super) fn of(&self, model: &str, schema_name: Option<&str>) -> Fallbacks {
        let key = (model.into(), schema_name.map(String::from));
        self.0.lock().get(&key).copied().unwrap_or_default()
    }

    /// Keeps what is true of the model. The other fallbacks depend on the one call.
    pub(super) fn note(&self, model: &str, schema_name: Option<&str>, worked: Fallbacks) {
        let Fallbacks { plain_schemas, older_cap_name, responses_api, .. } = worked;
        let lasting =
            Fallbacks { plain_schemas, older_cap_name, responses_api, ..Fallbacks::default() };
        if lasting != Fallbacks::default() {
            self.0.lock().insert((model.into(), schema_name.map(String::from)), lasting);
        }
    }
}
