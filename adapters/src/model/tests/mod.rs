//! The adapter against the fake of each provider.

mod dialogue;
mod parsing;
mod providers;
mod reasoning;
mod refusals;

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};
use tollgate_events::Digest;
use tollgate_events::conversation::Line;
use tollgate_events::spec::ModelChoice;
use tollgate_fakes::Answer;
use tollgate_fakes::model::{self as fake, Flavour, Reply};
use tollgate_workflows::effect::{self, AskModel, Completion, Converse, Failure, Outcome, Tool};

use super::{Api, Model, Options, Prices, Provider, Server};
use crate::{Network, Pictures};

/// A model and its server. OpenAI's takes tools through Responses, and Azure's through chat.
struct Pair {
    server: fake::Model,
    model: Model,
    _folder: tempfile::TempDir,
}

async fn start(flavour: Flavour) -> Pair {
    start_with(flavour, |_| {}).await
}

async fn start_with(flavour: Flavour, change: impl FnOnce(&mut Server)) -> Pair {
    let (server, folder) = (fake::Model::start_as(flavour).await, tempfile::tempdir().unwrap());
    server.always("", "Yes.");
    server.always("list", json!({ "items": [] }));
    let provider = match flavour {
        Flavour::OpenAi => Provider::OpenAi,
        Flavour::Anthropic => Provider::Anthropic,
        Flavour::OpenRouter => Provider::OpenRouter,
        Flavour::Gemini => Provider::Gemini,
        Flavour::Azure => Provider::Azure,
        Flavour::LiteLlm | Flavour::Vllm => Provider::Compatible,
        Flavour::Ollama => Provider::Ollama,
    };
    let mut settings =
        Server { key: Some(fake::API_KEY.into()), ..at(provider, &server.base_url()) };
    change(&mut settings);
    let model = Model::new(Options {
        servers: Provider::KNOWN_BY_NAME.map(|it| (it, Ok(settings.clone()))).into(),
        name: Some(flavour.model().into()),
        max_output_tokens: 16_000,
        timeout: Duration::from_mins(1),
        concurrency: 1,
        prices: Prices::default(),
        pictures: Pictures::new(folder.path().into()),
        network: Network::for_tests(),
    });
    Pair { server, model, _folder: folder }
}

fn at(provider: Provider, address: &str) -> Server {
    let (address, key_variable) = (address.into(), provider.key_variable());
    Server {
        provider,
        address,
        key: None,
        key_variable,
        tools_api: None,
        headers: http::HeaderMap::new(),
    }
}

fn object(properties: Value) -> Value {
    let required = Value::from_iter(properties.as_object().unwrap().keys().cloned());
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}

/// Its schema has each kind of limit that the workflows use.
fn listing(material: &str) -> AskModel {
    let item = object(json!({
        "number": { "type": "integer", "enum": [4, 7] },
        "reason": { "type": "string", "maxLength": 80 },
    }));
    let items =
        json!({ "description": "The best.", "type": "array", "maxItems": 3, "items": item });
    AskModel {
        model: ModelChoice::Configured,
        instructions: "List.".into(),
        material: material.into(),
        pictures: Vec::new(),
        schema_name: "list".into(),
        schema: object(json!({ "items": items })),
        repair: None,
    }
}

fn dialogue(lines: &[Line]) -> Converse {
    let tool = |name: &str| Tool {
        name: name.into(),
        description: "Does it.".into(),
        parameters: object(json!({})),
    };
    Converse {
        model: None,
        instructions: "Help.".into(),
        lines: lines.into(),
        reasoning: BTreeMap::new(),
        tools: ["look", "listen", "ask", "wait"].map(tool).into(),
        may_call: true,
    }
}

fn user(pictures: &[Digest]) -> Line {
    Line::User { text: "Well?".into(), pictures: pictures.into() }
}

fn two_calls() -> Reply {
    Reply::Calls("So.".into(), vec![("look".into(), json!({})); 2])
}

impl Pair {
    /// The model replies so, and the call goes on as the workflow would have it.
    async fn round(&self, call: &mut Converse, reply: Reply) -> Completion {
        self.server.once("", reply);
        let said = self.model.next_round(call).await.result.unwrap();
        call.reasoning.extend(said.reasoning.clone().map(|it| (call.lines.len(), it)));
        call.lines.push(Line::Model { text: said.text.clone(), calls: said.calls.clone() });
        let result = |id: &String| Line::Result { call: id.clone(), text: "Seen.".into() };
        call.lines.extend(said.calls.iter().map(|it| result(&it.id)));
        said
    }

    async fn list(&self) -> Outcome<effect::Reply> {
        self.model.complete(&listing("All.")).await
    }

    /// What comes of this answer to a call with a schema.
    async fn failure(&self, answer: Answer) -> Failure {
        self.server.on("POST /*").always().answer(answer);
        let failure = self.list().await.result.unwrap_err();
        self.server.clear_faults();
        failure
    }

    fn last_sent(&self) -> Value {
        self.server.calls().pop().unwrap().json()
    }

    /// Of each call so far.
    fn statuses(&self) -> Vec<u16> {
        self.server.calls().into_iter().map(|call| call.answer.unwrap().status).collect()
    }
}
