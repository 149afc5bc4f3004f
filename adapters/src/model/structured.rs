//! One call whose reply has to fit a schema.

use serde_json::{Value, json};
use tollgate_events::spec::ModelChoice;
use tollgate_workflows::effect::{AskModel, Failure, Outcome, Reply};
use tollgate_workflows::text;

use super::chat::Choice;
use super::fallbacks::Fallbacks;
use super::parts::words;
use super::send::Request;
use super::{Model, Provider, Target, or_nothing, schema};

impl Model {
    pub(super) async fn complete(&self, call: &AskModel) -> Outcome<Reply> {
        let target = match self.target_of(&call.model) {
            Ok(target) => target,
            Err(failure) => return Err(failure).into(),
        };
        let inlined = self.inline(call.pictures.clone()).await;
        let build = |fallbacks: Fallbacks| {
            let [sent, stored] = [false, true].map(|is_stored| {
                let pictures = call.pictures.iter().rev();
                let images = pictures.map(|it| inlined.part(it, fallbacks.images, is_stored));
                request(&target, call, fallbacks, images.collect())
            });
            Request { api: target.connection.server.schema_api(), sent, stored }
        };
        let read = |reply: Choice, _| Reply { text: reply.text, truncated: reply.is_cut_off };
        self.send(&target, Some(&call.schema_name), build, read).await
    }

    /// A request that was made for one address goes to no other.
    pub(super) fn target_of<'a>(&'a self, choice: &'a ModelChoice) -> Result<Target<'a>, Failure> {
        let ModelChoice::Named { name, address } = choice else { return self.target(None) };
        let target = self.target(Some(name))?;
        let now = &target.connection.server.address;
        if address.is_empty() || address == now {
            return Ok(target);
        }
        let variable = match target.provider() {
            Provider::Anthropic => text!(
                model_either_variable,
                first = "ANTHROPIC_BASE_URL",
                second = "OPENAI_BASE_URL"
            ),
            _ => "OPENAI_BASE_URL".into(),
        };
        Err(Failure::permanent(text!(model_other_address, address, now, variable)))
    }
}

fn request(target: &Target, call: &AskModel, fallbacks: Fallbacks, images: Vec<Value>) -> Value {
    let plain = schema::plain(&call.schema);
    // Ollama, vLLM and llama.cpp hold the model to a schema without showing it the descriptions.
    let instructions = match target.provider() {
        Provider::Ollama | Provider::Compatible => {
            format!("{}\n\nThe schema:\n{plain}", call.instructions.trim_end())
        }
        _ => call.instructions.clone(),
    };
    let message = |role: &str, content: &str| json!({ "role": role, "content": content });
    let mut messages = vec![message("system", &instructions), message("user", &call.material)];
    if !images.is_empty() {
        messages[1]["content"] = [words(&call.material)].into_iter().chain(images).collect();
    }
    if let Some(repair) = &call.repair {
        // Some servers refuse two in a row from one side.
        let reply = or_nothing(&repair.reply);
        let problem = format!(
            "That reply cannot be used. {} Send the whole reply again, corrected.",
            repair.problem
        );
        messages.extend([message("assistant", reply), message("user", &problem)]);
    }
    // The others get the limits, since a small model repeats itself for ever without them.
    let refuses_limits = [Provider::Anthropic, Provider::Gemini, Provider::Azure]
        .into_iter()
        .any(|it| target.is_by(it));
    let schema = if refuses_limits || fallbacks.plain_schemas { &plain } else { &call.schema };
    json!({
        "messages": messages,
        "response_format": {
            "type": "json_schema",
            "json_schema": { "name": call.schema_name, "strict": true, "schema": schema },
        },
    })
}
