//! The network layer beneath async-openai, which would otherwise retry, and lose the status of an
//! error that has another shape than OpenAI's.

use async_openai::config::OpenAIConfig;
use async_openai::error::OpenAIError;
use async_openai::middleware::HttpRequestFactory;
use async_openai::traits::RequestOptionsBuilder;
use axum::body::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Method, Request};
use secrecy::SecretString;
use serde_json::Value;
use tollgate_workflows::effect::{Failure, Outage};
use tollgate_workflows::{Text, text};

use super::refusals::{self, Rejected};
use super::{Api, Provider, Server};
use crate::network::{Answer, Client, Exchange, Network, Refusal, Service, Size};
use crate::setup::setting;
use crate::text::root_cause;

/// The whole answer is stored, and some servers put their reasoning in it.
const MAX_ANSWER_BYTES: usize = 2 << 20;

static MODEL: Service = Service {
    name: || text!(model_server),
    address_key: || setting("base_url", "model"),
    meaning: refusals::meaning,
    default_retry_after: None,
    if_too_large: Some(|| text!(model_remedy_too_large)),
    ..Service::USUAL
};

pub(super) fn doing() -> Text {
    text!(model_doing_answer)
}

#[derive(Clone)]
pub(super) struct Connection {
    pub(super) server: Server,
    pub(super) http: Client,
}

impl Connection {
    pub(super) fn new(network: &Network, server: &Server) -> Self {
        Self { http: Client::new(network, &MODEL, server.key.as_ref()), server: server.clone() }
    }

    pub(super) async fn post(&self, api: Api, body: &Value) -> Result<Value, Rejected> {
        if api == Api::Messages {
            let url = format!("{}{}", self.server.root(), api.route());
            return self.exchange(&url, body.to_string().into()).await;
        }
        let client = self.library();
        // The library's own way to Responses would compile all of that API's types, for none to be used.
        let sent = async { client.chat().path(api.route())?.create_byot(body).await };
        sent.await.map_err(|error| match error {
            OpenAIError::Boxed(boxed) => match boxed.downcast::<Rejected>() {
                Ok(rejected) => *rejected,
                Err(other) => self.http.unreached(&doing(), root_cause(&*other)).into(),
            },
            other => self.http.unreached(&doing(), root_cause(&other)).into(),
        })
    }

    fn library(&self) -> async_openai::Client<OpenAIConfig> {
        let config = OpenAIConfig::new().with_api_base(self.server.root()).with_api_key("none");
        let connection = self.clone();
        let send = tower::service_fn(move |request: HttpRequestFactory| {
            let connection = connection.clone();
            async move {
                let request = request.build().await?;
                let body = request.body().and_then(reqwest::Body::as_bytes).unwrap_or_default();
                let (url, body) = (request.url().as_str(), Bytes::copy_from_slice(body));
                let answer = connection.exchange(url, body).await;
                let answer = answer.map_err(|rejected| OpenAIError::Boxed(Box::new(rejected)))?;
                Ok::<reqwest::Response, OpenAIError>(http::Response::new(answer.to_string()).into())
            }
        });
        // `with_config` would make a client of its own, and read the system's certificates each time.
        async_openai::Client::build(self.http.network.http().clone(), config)
            .with_http_service(send)
    }

    async fn exchange(&self, url: &str, body: Bytes) -> Result<Value, Rejected> {
        let answer = self.send(Method::POST, url, body, Size::AtMost(MAX_ANSWER_BYTES)).await?;
        if !answer.status.is_success() {
            return Err(self.rejected(Refusal::of(&answer)));
        }
        let body = answer.json::<Value>().ok().filter(Value::is_object);
        let mut body = body.ok_or_else(|| {
            let failure = self.http.unreached(&doing(), text!(model_not_json));
            // A gateway that cuts an answer short has still had it written.
            Failure { is_cut_off: answer.bytes.starts_with(b"{"), ..failure }
        })?;
        // LiteLLM has in a header what OpenRouter has in the body. It says 0 if it knows no price.
        let cost = answer.header("x-litellm-response-cost").and_then(|it| it.parse::<f64>().ok());
        let usage = body.get_mut("usage").and_then(Value::as_object_mut);
        if let Some((cost, usage)) = cost.filter(|cost| *cost > 0.0).zip(usage) {
            usage.insert("cost".into(), cost.into());
        }
        Ok(body)
    }

    pub(super) async fn get(&self, url: &str) -> Result<Answer, Failure> {
        self.send(Method::GET, url, Bytes::new(), Size::Tail(MAX_ANSWER_BYTES)).await
    }

    async fn send(
        &self,
        method: Method,
        url: &str,
        body: Bytes,
        size: Size,
    ) -> Result<Answer, Failure> {
        let server = &self.server;
        let url = server.query().map_or(url.into(), |query| format!("{url}?{query}"));
        let request = Request::builder().method(method).uri(url).body(body);
        let mut request =
            request.map_err(|error| self.http.unreached(&doing(), error.to_string()))?;
        let headers = request.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if server.provider == Provider::Anthropic {
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        }
        let auth = match server.provider {
            Provider::Anthropic if server.key_variable != Server::GATEWAY_TOKEN => {
                ("x-api-key", "")
            }
            Provider::Azure if server.query().is_some() => ("api-key", ""),
            _ => MODEL.auth,
        };
        // A server without a key ignores this one, and some want the header all the same.
        let key = server.key.clone().unwrap_or(SecretString::from("none"));
        let service = Service { auth, token_variable: server.key_variable, ..MODEL };
        headers.insert(auth.0, service.credential(&key)?);
        headers.extend(server.headers.clone());
        self.http.send(request, &Exchange { size, ..Exchange::new(doing()) }).await
    }

    /// Asks for something that is free. A server may have no such route, or keep it from this key.
    pub(super) async fn ping(&self) -> Result<(), Failure> {
        // OpenRouter lists its models to anybody.
        let route = if self.server.provider == Provider::OpenRouter { "/key" } else { "/models" };
        let answer = self.get(&format!("{}{route}", self.server.root())).await?;
        let lacks_scope = String::from_utf8_lossy(&answer.bytes).contains("api.model.read");
        if answer.status.is_success() || lacks_scope {
            return Ok(());
        }
        let failure = self.rejected(Refusal::of(&answer)).failure;
        // What a ping has found, a ping can find to be over.
        let is_down = failure.outage.is_some() || answer.status == 500;
        Err(Failure { outage: is_down.then_some(Outage::Access), ..failure })
    }
}
