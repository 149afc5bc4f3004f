//! Single calls to the REST API, as whichever account may act on a repository.

use std::collections::BTreeMap;
use std::sync::Arc;

use http::header::{ACCEPT, HeaderName, LINK};
use http::{Method, StatusCode};
use http_body_util::{BodyExt, Limited};
use octocrab::Octocrab;
use octocrab::service::middleware::retry::RetryConfig;
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::{Mutex, OnceCell};
use tollgate_workflows::effect::Failure;

use super::Credential;
use super::errors::Refused;

const API_VERSION: &str = "2022-11-28";
const JSON: &str = "application/vnd.github+json";
/// A page of 100 issues of the largest size fits.
const MAX_ANSWER_BYTES: usize = 64 << 20;

pub(super) struct Client {
    root: Octocrab,
    pub(super) is_app: bool,
    /// By repository. Each renews its own token, which a clone of it would not share.
    installations: Mutex<BTreeMap<String, Arc<Octocrab>>>,
    login: OnceCell<String>,
}

/// One call, before it is made. `doing` completes "GitHub refused to …".
pub(super) struct Call<'a> {
    client: &'a Client,
    repo: Option<&'a str>,
    doing: String,
    path: String,
    accept: &'static str,
    body: Option<Value>,
}

pub(super) struct Answer {
    pub(super) bytes: Vec<u8>,
    pub(super) has_next_page: bool,
}

impl Client {
    pub(super) fn new(api_url: &str, credential: &Credential) -> Result<Self, Failure> {
        let unusable = |error: &dyn std::fmt::Display| {
            let cause = error.to_string();
            Failure::permanent(format!(
                "GitHub cannot be set up: {}",
                cause.lines().next().unwrap_or_default()
            ))
        };
        // octocrab would otherwise send a create again after a 502.
        let builder = Octocrab::builder().add_retry_config(RetryConfig::None);
        let builder =
            builder.add_header(HeaderName::from_static("x-github-api-version"), API_VERSION.into());
        let builder = match credential {
            Credential::Token(token) => builder.personal_token(token.expose_secret().to_owned()),
            Credential::App { id, private_key_pem } => {
                let key = jsonwebtoken::EncodingKey::from_rsa_pem(
                    private_key_pem.expose_secret().as_bytes(),
                );
                let key = key.map_err(|_| {
                    unusable(&"`private_key_file` is not an App's private key in PEM form.")
                })?;
                builder.app((*id).into(), key)
            }
        };
        let root = builder
            .base_uri(api_url)
            .and_then(|builder| builder.build())
            .map_err(|e| unusable(&e))?;
        let is_app = matches!(credential, Credential::App { .. });
        Ok(Self { root, is_app, installations: Mutex::default(), login: OnceCell::new() })
    }

    /// A call on behalf of a repository.
    pub(super) fn call<'a>(
        &'a self,
        repo: &'a str,
        doing: &str,
        path: impl Into<String>,
    ) -> Call<'a> {
        Call { repo: Some(repo), ..self.call_as_root(&format!("{doing} in {repo}"), path) }
    }

    pub(super) fn call_as_root(&self, doing: &str, path: impl Into<String>) -> Call<'_> {
        Call {
            client: self,
            repo: None,
            doing: doing.into(),
            path: path.into(),
            accept: JSON,
            body: None,
        }
    }

    /// The author of whatever we create.
    pub(super) async fn login(&self) -> Result<&str, Failure> {
        let ask = || async {
            let (path, field, ending) =
                if self.is_app { ("/app", "slug", "[bot]") } else { ("/user", "login", "") };
            let account: Value =
                self.call_as_root("say whose credential this is", path).json().await?;
            let name = account[field]
                .as_str()
                .ok_or_else(|| Failure::unknown("GitHub named no account."))?;
            Ok::<_, Failure>(format!("{name}{ending}"))
        };
        self.login.get_or_try_init(ask).await.map(String::as_str)
    }

    async fn installation(&self, repo: &str) -> Result<Arc<Octocrab>, Refused> {
        #[derive(Deserialize)]
        struct Installation {
            id: u64,
        }
        if let Some(known) = self.installations.lock().await.get(repo) {
            return Ok(known.clone());
        }
        let call = self.call_as_root(
            &format!("find the App's installation on {repo}"),
            format!("/repos/{repo}/installation"),
        );
        let answer = call.send_as(&self.root).await.map_err(|refused| match refused.status {
            Some(StatusCode::NOT_FOUND) => Failure::permanent(format!(
                "The GitHub App is not installed on {repo}. Install it there."
            ))
            .into(),
            _ => refused,
        })?;
        let Installation { id } = answer.json()?;
        let crab = self
            .root
            .installation(id.into())
            .map(Arc::new)
            .map_err(|error| Refused::by(&call.doing, error))?;
        self.installations.lock().await.insert(repo.into(), crab.clone());
        Ok(crab)
    }
}

impl Call<'_> {
    pub(super) fn query(mut self, pairs: &[(&str, &str)]) -> Self {
        self.path =
            format!("{}?{}", self.path, serde_urlencoded::to_string(pairs).unwrap_or_default());
        self
    }

    pub(super) fn raw(self) -> Self {
        Self { accept: "application/vnd.github.raw+json", ..self }
    }

    pub(super) fn post(self, body: Value) -> Self {
        Self { body: Some(body), ..self }
    }

    pub(super) async fn json<T: DeserializeOwned>(self) -> Result<T, Refused> {
        Ok(self.send().await?.json()?)
    }

    pub(super) async fn send(self) -> Result<Answer, Refused> {
        let Some(repo) = self.repo.filter(|_| self.client.is_app) else {
            return self.send_as(&self.client.root).await;
        };
        let answer = self.send_as(&*self.client.installation(repo).await?).await;
        // An App that was installed again has a new installation.
        if answer.as_ref().is_err_and(|refused| refused.is_permanent()) {
            self.client.installations.lock().await.remove(repo);
        }
        answer
    }

    async fn send_as(&self, crab: &Octocrab) -> Result<Answer, Refused> {
        let method = if self.body.is_some() { Method::POST } else { Method::GET };
        let request =
            http::Request::builder().method(method).uri(&self.path).header(ACCEPT, self.accept);
        let failed = |error| Refused::by(&self.doing, error);
        let request = crab.build_request(request, self.body.as_ref()).map_err(failed)?;
        let (head, body) = crab.execute(request).await.map_err(failed)?.into_parts();
        let body = Limited::new(body, MAX_ANSWER_BYTES).collect().await;
        let bytes = body.map_err(|error| Refused::unanswered(&self.doing, &*error))?.to_bytes();
        if !head.status.is_success() {
            let body = serde_json::from_slice(&bytes).unwrap_or_default();
            return Err(Refused::with(&self.doing, head.status, &head.headers, &body));
        }
        let links = head.headers.get(LINK).and_then(|links| links.to_str().ok());
        Ok(Answer {
            bytes: bytes.into(),
            has_next_page: links.is_some_and(|links| links.contains("rel=\"next\"")),
        })
    }
}

impl Answer {
    pub(super) fn json<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        serde_json::from_slice(&self.bytes).map_err(|error| {
            Failure::unknown(format!(
                "GitHub's answer cannot be read ({error}). Check `api_url` under [github]."
            ))
        })
    }
}
