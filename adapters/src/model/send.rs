//! Sending a call until it is taken, and reading what it has cost and what the model has said.

use serde_json::Value;
use tollgate_events::run::Usage;
use tollgate_workflows::effect::{Failure, Outcome, PaidCall};

use super::chat::{self, Choice};
use super::fallbacks::Fallbacks;
use super::{Api, Model, Provider, Target, Tokens, context, messages, responses};

/// A chat completion, with neither a model nor a cap on its tokens yet.
pub(super) struct Request {
    pub(super) api: Api,
    pub(super) sent: Value,
    /// The same for the log, with hashes in place of images.
    pub(super) stored: Value,
}

impl Model {
    /// `schema_name` is `None` for a dialogue.
    pub(super) async fn send<T>(
        &self,
        target: &Target<'_>,
        schema_name: Option<&str>,
        build: impl Fn(Fallbacks) -> Request,
        read: impl FnOnce(Choice, Fallbacks) -> T,
    ) -> Outcome<T> {
        let prepare = |fallbacks: Fallbacks| {
            let Request { api, sent, stored } = build(fallbacks);
            let cap = self.options.max_output_tokens;
            let [sent, stored] =
                [sent, stored].map(|call| chat::request(target, cap, fallbacks, call));
            let sent = match api {
                Api::Chat => sent,
                Api::Responses => responses::request(&sent, fallbacks),
                Api::Messages => messages::request(&sent),
            };
            (fallbacks, Request { api, sent, stored })
        };
        let connection = &target.connection;
        let (mut fallbacks, mut request) = prepare(self.learned.of(target.model, schema_name));
        let answer = loop {
            let rejected = match connection.post(request.api, &request.sent).await {
                Ok(answer) => match connection.late_error(&answer) {
                    Some(rejected) if !answer["usage"].is_object() => rejected,
                    // What was paid for is not tried again here, since its cost has to reach the log.
                    _ => break answer,
                },
                Err(rejected) => rejected,
            };
            let mut others = fallbacks.after(&rejected).map(&prepare);
            match others.find(|(_, other)| other.sent != request.sent) {
                Some(next) => (fallbacks, request) = next,
                None => return Err(rejected.failure).into(),
            }
        };
        self.learned.note(target.model, schema_name, fallbacks);

        let result = reply(target, &request, &answer).map(|reply| read(reply, fallbacks));
        let (prompt, reply) = (request.stored.to_string(), answer.to_string());
        let by_length = Tokens::from_sizes(prompt.len(), reply.len());
        let usage = self.usage(target, request.api, &answer, by_length);
        let paid_call = Some(PaidCall { usage, prompt, reply });
        Outcome { result, paid_call, evidence: Vec::new() }
    }

    fn usage(&self, target: &Target, api: Api, answer: &Value, by_length: Tokens) -> Usage {
        let (prices, reported) = (&self.options.prices, &answer["usage"]);
        let tokens = match api {
            Api::Messages => Tokens::of_anthropic(reported),
            Api::Chat | Api::Responses => Tokens::of_openai(reported),
        };
        // An Azure deployment has any name, and the answer tells which model it is.
        let deployed = answer["model"].as_str().filter(|model| {
            target.provider() == Provider::Azure
                && prices.of(target.model).is_none()
                && prices.of(model).is_some()
        });
        prices.usage(deployed.unwrap_or(target.model), tokens.or(Some(by_length)))
    }
}

fn reply(target: &Target, request: &Request, answer: &Value) -> Result<Choice, Failure> {
    if let Some(rejected) = target.connection.late_error(answer) {
        return Err(rejected.failure);
    }
    context::check_uncut(target.provider(), &request.stored, answer)?;
    chat::reply(match request.api {
        Api::Chat => answer["choices"][0].clone(),
        Api::Responses => responses::choice(answer),
        Api::Messages => messages::choice(answer),
    })
}
