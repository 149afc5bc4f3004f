//! The providers, how they are recognised, and the routes of their servers.

use http::HeaderMap;
use secrecy::SecretString;
use serde::Deserialize;
use url::Url;

const OLLAMA_PORT: u16 = 11_434;
const AZURE_DOMAINS: [&str; 3] =
    [".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    OpenAi,
    Anthropic,
    OpenRouter,
    Gemini,
    Azure,
    Ollama,
    /// Any other server with OpenAI's chat completions, such as LiteLLM, vLLM or llama.cpp.
    Compatible,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Api {
    Chat,
    Responses,
    #[serde(skip)]
    Messages,
}

#[derive(Clone)]
pub struct Server {
    pub provider: Provider,
    /// As it was configured. Azure's may end in `?api-version=…`.
    pub address: String,
    pub key: Option<SecretString>,
    /// Where the key is from, or would be.
    pub key_variable: &'static str,
    /// For calls that may use tools. `None` leaves it to the provider and the model.
    pub tools_api: Option<Api>,
    /// Added to every call.
    pub headers: HeaderMap,
}

impl Provider {
    /// Those that [`Self::of_name`] can give.
    pub const KNOWN_BY_NAME: [Self; 4] =
        [Self::OpenAi, Self::Anthropic, Self::OpenRouter, Self::Gemini];

    pub fn of_name(model: &str) -> Self {
        match model {
            _ if model.starts_with("claude-") => Self::Anthropic,
            _ if model.starts_with("gemini-") => Self::Gemini,
            _ if model.contains('/') => Self::OpenRouter,
            _ => Self::OpenAi,
        }
    }

    pub fn of_address(address: &str) -> Self {
        let Ok(url) = Url::parse(address) else { return Self::Compatible };
        let host = url.host_str().unwrap_or_default();
        let is_at_azure = AZURE_DOMAINS.iter().any(|domain| host.ends_with(domain));
        match host {
            "api.openai.com" => Self::OpenAi,
            "api.anthropic.com" => Self::Anthropic,
            "openrouter.ai" => Self::OpenRouter,
            "generativelanguage.googleapis.com" => Self::Gemini,
            _ if is_at_azure || url.query_pairs().any(|(key, _)| key == "api-version") => {
                Self::Azure
            }
            _ if url.port() == Some(OLLAMA_PORT) => Self::Ollama,
            _ => Self::Compatible,
        }
    }

    pub fn usual_address(self) -> Option<&'static str> {
        match self {
            Self::OpenAi => Some("https://api.openai.com/v1"),
            Self::Anthropic => Some("https://api.anthropic.com"),
            Self::OpenRouter => Some("https://openrouter.ai/api/v1"),
            Self::Gemini => Some("https://generativelanguage.googleapis.com/v1beta/openai"),
            Self::Ollama => Some("http://localhost:11434/v1"),
            Self::Azure | Self::Compatible => None,
        }
    }

    pub const fn key_variable(self) -> &'static str {
        match self {
            Self::Anthropic => "ANTHROPIC_API_KEY",
            Self::OpenRouter => "OPENROUTER_API_KEY",
            Self::Gemini => "GEMINI_API_KEY",
            Self::Azure => "AZURE_OPENAI_API_KEY",
            Self::OpenAi | Self::Ollama | Self::Compatible => "OPENAI_API_KEY",
        }
    }
}

impl Api {
    pub(super) fn route(self) -> &'static str {
        match self {
            Self::Chat => "/chat/completions",
            Self::Responses => "/responses",
            Self::Messages => "/messages",
        }
    }
}

impl Server {
    /// The variable for the key of a gateway that has Anthropic's API. It is sent as a bearer token.
    pub const GATEWAY_TOKEN: &str = "ANTHROPIC_AUTH_TOKEN";

    /// What comes before a route. People paste the address that the provider shows them, which may
    /// stop short of the API's version, or go on to a route.
    pub(super) fn root(&self) -> String {
        let address = self.address.split('?').next().unwrap_or_default();
        let without_route = |api: Api| address.strip_suffix(api.route());
        let root = without_route(Api::Chat).or(without_route(Api::Responses)).unwrap_or(address);
        let is_bare = Url::parse(root).is_ok_and(|url| url.path() == "/");
        let rest = match self.provider {
            Provider::Anthropic if !root.ends_with("/v1") => "/v1",
            Provider::Ollama if is_bare => "/v1",
            Provider::Azure if is_bare => "/openai/v1",
            // Its dated API has no chat completions without a deployment in the path.
            Provider::Azure if root.ends_with("/openai") => "/v1",
            _ => "",
        };
        format!("{root}{rest}")
    }

    /// The query of Azure's dated API. Its v1 takes none.
    pub(super) fn query(&self) -> Option<&str> {
        let (_, query) = self.address.split_once('?')?;
        (!self.root().ends_with("/openai/v1")).then_some(query)
    }

    /// The API for a call with a schema.
    pub(super) fn schema_api(&self) -> Api {
        if self.provider == Provider::Anthropic { Api::Messages } else { Api::Chat }
    }

    /// The API for a dialogue. `wants_responses` is whether the model has asked for that one.
    pub(super) fn dialogue_api(&self, wants_responses: bool) -> Api {
        match (self.provider, self.tools_api) {
            (Provider::Anthropic, _) => Api::Messages,
            (_, Some(chosen)) => chosen,
            (Provider::OpenAi, None) => Api::Responses,
            (_, None) if wants_responses && self.query().is_none() => Api::Responses,
            (_, None) => Api::Chat,
        }
    }
}
