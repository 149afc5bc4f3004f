//! Where an agent's calls go, and how the key goes with them.

use http::HeaderMap;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

#[derive(Clone)]
pub struct Route {
    /// Its name in the config.
    pub agent: String,
    pub api: Api,
    /// As the provider's own clients take it: with `/v1` for OpenAI, and without a version for the others.
    pub base_url: String,
    pub key: Option<Key>,
    /// Added on the host, over what the agent has sent.
    pub headers: HeaderMap,
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Api {
    Anthropic,
    Openai,
    Gemini,
}

#[derive(Clone)]
pub struct Key {
    pub variable: String,
    pub value: SecretString,
    /// A token of a Claude subscription, and no key of the API.
    pub is_subscription: bool,
}

impl Route {
    /// `path` is one of the provider's own client's.
    pub(super) fn url(&self, path: &str) -> String {
        // A gateway has one address for both APIs, and people copy it with its `/v1`.
        let without_version = match self.api {
            Api::Anthropic => self.base_url.strip_suffix("/v1"),
            Api::Gemini => self.base_url.strip_suffix("/v1beta"),
            Api::Openai => None,
        };
        format!("{}{path}", without_version.unwrap_or(&self.base_url))
    }

    pub(in crate::sandbox) fn host(&self) -> String {
        let url = Url::parse(&self.base_url).ok();
        url.as_ref().and_then(Url::host_str).unwrap_or_default().into()
    }

    pub(in crate::sandbox) fn authorize(
        &self,
        request: reqwest::RequestBuilder,
    ) -> reqwest::RequestBuilder {
        let Some(Key { value, is_subscription, .. }) = &self.key else { return request };
        let (key, host) = (value.expose_secret(), self.host());
        if self.api == Api::Gemini {
            return request.header("x-goog-api-key", key);
        }
        if self.api == Api::Openai || *is_subscription {
            return request.bearer_auth(key);
        }
        // Anthropic and Azure read `x-api-key`, and keep the other header for tokens of other kinds.
        // OpenRouter, LiteLLM, vLLM and Ollama document a bearer token, so any other server gets both.
        let is_anthropics = key.starts_with("sk-ant-") || host == "api.anthropic.com";
        let request = request.header("x-api-key", key);
        if is_anthropics || host.ends_with(".azure.com") {
            request
        } else {
            request.bearer_auth(key)
        }
    }
}
