//! What an adapter needs to set itself up from its section of the config and from the environment.

use std::env;

use secrecy::SecretString;
use serde::Deserialize;
use tollgate_workflows::effect::Failure;
use tollgate_workflows::{Text, text};
use url::Url;

/// One section of the config file. It knows its place there, so an error can point at its line.
pub type RawSection<'a> = toml::de::ValueDeserializer<'a>;

/// What work fails with when it needs an adapter that this process does not have.
#[derive(Clone, Copy)]
pub struct NotSetUp {
    pub what: fn() -> Text,
    /// A whole sentence. The advice to restart follows it.
    pub remedy: fn() -> Text,
}

impl NotSetUp {
    pub fn failure(self) -> Failure {
        Failure::permanent(text!(setup_missing, what = (self.what)(), remedy = (self.remedy)()))
    }
}

/// Names a key of the config, as in "`api_url` under \[github\]".
pub fn setting(key: &str, section: &str) -> Text {
    text!(setup_setting, key = Text::code(key), section)
}

/// A web address that holds no secret and does not end in a slash.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Address(pub String);

impl Address {
    pub fn or<'a>(given: &'a Option<Self>, usual: &'a str) -> &'a str {
        given.as_ref().map_or(usual, |address| &address.0)
    }
}

impl TryFrom<String> for Address {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, &'static str> {
        let is_plain = |url: &Url| {
            ["http", "https"].contains(&url.scheme()) && url.query().or(url.fragment()).is_none()
        };
        match Url::parse(text.trim()) {
            Ok(url) if !url.username().is_empty() || url.password().is_some() => {
                Err("an address may not hold a name or password: secrets come from the environment")
            }
            Ok(url) if is_plain(&url) => Ok(Self(url.as_str().trim_end_matches('/').to_owned())),
            _ => Err("expected an address such as \"https://example.com/api\""),
        }
    }
}

/// The value is trimmed, because a line's end is easily pasted along. An empty one counts as unset.
/// Secrets are read at the start, so an error reaches only the command line, and is in English.
pub fn secret(variable: &str) -> Result<Option<SecretString>, Failure> {
    let value = env::var_os(variable).unwrap_or_default();
    match value.to_str().map(str::trim) {
        Some("") => Ok(None),
        Some(value) if value.chars().all(|c| c.is_ascii_graphic()) => Ok(Some(value.into())),
        _ => Err(Failure::permanent(
            format!("{variable} holds a space or another character that no token has.").into(),
        )),
    }
}

/// `purpose` completes the sentence "It is …".
pub fn required_secret(variable: &str, purpose: &str) -> Result<SecretString, Failure> {
    secret(variable)?.ok_or_else(|| {
        Failure::permanent(format!("{variable} is not set. It is {purpose}.").into())
    })
}
