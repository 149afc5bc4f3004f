//! `[model]`: which server a model's name leads to, and with which key. `docs/models.md` explains it.

use std::collections::BTreeMap;
use std::num::{NonZeroU16, NonZeroU32};
use std::time::Duration;

use anyhow::Result;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use tollgate_adapters::model::{self, Api, Provider, Server};
use tollgate_workflows::{Text, text};

use super::Config;
use super::network::Headers;
use super::secrets::{needed_for_work, secret};
use super::values::{Address, Dollars, Name, Span, checked};
use crate::output::{text_of, usage_text};

pub(super) const OPENAI: &str = "https://api.openai.com/v1";
const OPENAI_KEY: &str = Provider::OpenAi.key_variable();

/// They are redacted like Tollgate's own secrets. Unlike those, one may be given to the sandbox,
/// for an agent or a test, and then the model does not use it.
pub(super) const OTHER_KEYS: [&str; 4] = [
    Server::GATEWAY_TOKEN,
    Provider::OpenRouter.key_variable(),
    Provider::Gemini.key_variable(),
    Provider::Azure.key_variable(),
];

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Model {
    provider: Option<Provider>,
    base_url: Option<ModelAddress>,
    pub(super) name: Option<Name>,
    headers: Headers,
    tools_api: Option<Api>,
    max_output_tokens: Option<NonZeroU32>,
    timeout: Option<Span>,
    concurrency: Option<NonZeroU16>,
    prices: BTreeMap<String, Price>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Price {
    input: Dollars,
    cached_input: Option<Dollars>,
    cache_write: Option<Dollars>,
    output: Dollars,
}

checked!(
    /// An address, which may end in Azure's `?api-version=…`.
    ModelAddress(String) from "String": text: String => {
        let is_version = |it: &str| !it.is_empty() && it.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        let dated = text.trim().split_once("?api-version=").filter(|(_, version)| is_version(version));
        let address = Address::try_from(dated.map_or(&*text, |(address, _)| address).to_owned())?.0;
        Ok(dated.map_or(address.clone(), |(_, version)| format!("{address}?api-version={version}")))
    }
);

impl Config {
    /// Fails unless the configured model has a key, or an address that may need none. Having these
    /// options calls no model: a workflow does that only if it was started with one.
    pub(crate) fn model(&self) -> Result<model::Options> {
        let section = self.model_section();
        let name = section.name.map(|name| name.0);
        let server = |maker| (maker, self.server_for(maker).map_err(text_of));
        let servers = BTreeMap::from(Provider::KNOWN_BY_NAME.map(server));
        if name.is_some() || servers.values().all(Result::is_err) {
            self.model_server(None)?;
        }
        Ok(model::Options {
            servers,
            name,
            max_output_tokens: section.max_output_tokens.map_or(16_000, Into::into),
            timeout: Span::or(&section.timeout, Duration::from_mins(5)),
            concurrency: section.concurrency.map_or(4, |calls| calls.get().into()),
            prices: self.prices(),
            pictures: self.pictures(),
            network: self.network.clone(),
        })
    }

    /// Of this model, or else of the configured one.
    pub(crate) fn model_server(&self, name: Option<&str>) -> Result<Server> {
        self.server_for(self.maker_of(name))
    }

    /// Those that a call can go to.
    pub(crate) fn model_addresses(&self) -> Vec<String> {
        let servers = Provider::KNOWN_BY_NAME.into_iter().flat_map(|it| self.server_for(it));
        servers.map(|server| server.address).collect()
    }

    /// For an agent that speaks OpenAI's API. It shares the model's address unless the model has
    /// another API or another key there, since OPENAI_API_KEY is then meant for OpenAI.
    pub(super) fn openai_address(&self, agent: &str, has_own_key: bool) -> Result<String> {
        let exposed = |key: Option<SecretString>| key.map(|key| key.expose_secret().to_owned());
        let openai_key = exposed(secret(OPENAI_KEY)?);
        let shared = match self.model_server(None) {
            Ok(server) if exposed(server.key.clone()) != openai_key => None,
            Ok(server)
                if server.provider == Provider::Anthropic || server.address.contains('?') =>
            {
                if openai_key.is_some() && !has_own_key {
                    let (address, name, agent) = (server.address, agent, Text::code(agent));
                    return Err(usage_text(text!(config_key_not_for_agent, address, agent, name)));
                }
                None
            }
            _ => self.model_section().base_url,
        };
        match shared {
            Some(address) => Ok(address.0),
            None => Ok(address_in("OPENAI_BASE_URL")?.unwrap_or(OPENAI.into())),
        }
    }

    pub(super) fn prices(&self) -> model::Prices {
        let price = |Price { input, cached_input, cache_write, output }| model::Price {
            input: input.0,
            cached_input: cached_input.unwrap_or(input).0,
            cache_write: cache_write.map(|dollars| dollars.0),
            output: output.0,
        };
        let given = self.model_section().prices;
        model::Prices(given.into_iter().map(|(name, given)| (name, price(given))).collect())
    }

    fn model_section(&self) -> Model {
        self.file.model.clone().unwrap_or_default()
    }

    fn maker_of(&self, name: Option<&str>) -> Provider {
        let configured = self.file.model.as_ref().and_then(|it| Some(&*it.name.as_ref()?.0));
        name.or(configured).map_or(Provider::OpenAi, Provider::of_name)
    }

    /// A provider or an address that is given serves every model. Otherwise `maker` does, which is
    /// the provider that the model's name points to.
    fn server_for(&self, maker: Provider) -> Result<Server> {
        let section = self.model_section();
        let given = match (section.base_url, section.provider) {
            (Some(address), _) => Some(address.0),
            (None, None | Some(Provider::OpenAi | Provider::Azure | Provider::Compatible)) => {
                address_in("OPENAI_BASE_URL")?
            }
            (None, Some(_)) => None,
        };
        let recognised = given.as_deref().map(Provider::of_address);
        let provider = section.provider.or(recognised).unwrap_or(maker);
        let is_for_all = section.provider.is_some() || given.is_some();
        let address = match (given, provider) {
            (None, Provider::Anthropic) => address_in("ANTHROPIC_BASE_URL")?,
            (given, _) => given,
        };
        let address = address
            .or(provider.usual_address().map(String::from))
            .ok_or_else(|| usage_text(text!(config_no_usual_address)))?;

        // OPENAI_API_KEY goes to no provider that the operator has not named by its address.
        let may_borrow = recognised.is_some() && section.provider.is_none();
        let (key_variable, key) = self.key_for(provider, &address, may_borrow)?;
        // Headers can hold a secret, so they go only to the server that they were written for.
        let has_headers = is_for_all || section.name.is_none() || maker == self.maker_of(None);
        let headers = if has_headers { section.headers } else { Headers::default() }.0;
        Ok(Server { provider, address, key, key_variable, tools_api: section.tools_api, headers })
    }

    /// The key with its variable. With `may_borrow`, OPENAI_API_KEY stands in for a missing one.
    fn key_for(
        &self,
        provider: Provider,
        address: &str,
        may_borrow: bool,
    ) -> Result<(&'static str, Option<SecretString>)> {
        let has_gateway_token = provider == Provider::Anthropic
            && Provider::of_address(address) != provider
            && secret(provider.key_variable())?.is_none()
            && secret(Server::GATEWAY_TOKEN)?.is_some();
        let own = if has_gateway_token { Server::GATEWAY_TOKEN } else { provider.key_variable() };
        let is_passed_on = self.passed_secrets().any(|name| name == own);
        let has_own = !is_passed_on && secret(own)?.is_some();
        let borrows = !has_own && may_borrow && secret(OPENAI_KEY)?.is_some();
        let key_variable = if borrows { OPENAI_KEY } else { own };
        let key = match Provider::of_address(address) {
            // Ollama takes no key, so this one is meant for another server.
            Provider::Ollama if !may_borrow => None,
            _ if is_passed_on && !borrows => {
                return Err(usage_text(text!(config_key_in_sandbox, variable = own)));
            }
            Provider::Ollama | Provider::Compatible => secret(key_variable)?,
            _ => Some(needed_for_work(key_variable, purpose(provider))?),
        };
        Ok((key_variable, key))
    }
}

fn purpose(provider: Provider) -> Text {
    match provider {
        Provider::OpenAi => text!(config_for_model).and(text!(config_other_provider)),
        Provider::Anthropic => text!(config_for_model).and(text!(config_no_subscription)),
        Provider::OpenRouter => text!(config_for_model_or_own_server),
        Provider::Gemini | Provider::Azure | Provider::Ollama | Provider::Compatible => {
            text!(config_for_model)
        }
    }
}

fn address_in(variable: &str) -> Result<Option<String>> {
    let address = super::variable(variable).map(ModelAddress::try_from).transpose();
    Ok(address.map_err(|_| usage_text(text!(config_bad_address, variable)))?.map(|it| it.0))
}
