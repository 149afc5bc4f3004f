//! Single calls to the REST API, as whichever account may act on a repository. octocrab signs
//! them and renews an App's tokens, and the network layer beneath it sends them.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use axum::body::Bytes;
use http::{HeaderValue, Request, Response};
use http_body_util::{BodyExt, Full};
use octocrab::auth::AppAuth;
use octocrab::{AuthState, OctoBody, Octocrab, OctocrabBuilder};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{Mutex, OnceCell};
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::{Text, text};

use super::service::GITHUB;
use super::{Credential, Options};
use crate::forge::posts::Outsiders;
use crate::network::{
    self, Answer, Call, Exchange, Refusal, Refused, Service, Transport, causes, unless,
};
use crate::text::root_cause;

const API_VERSION: &str = "2022-11-28";
const GRAPHQL: &str = "/graphql";
const JSON: &str = "application/vnd.github+json";

pub(crate) struct GitHub {
    pub(super) options: Options,
    http: network::Client,
    root: Octocrab,
    pub(super) is_app: bool,
    /// Each repository has one client, which renews its own token. A clone would not share that
    /// token.
    installations: Mutex<BTreeMap<String, Arc<Octocrab>>>,
    pub(super) login: OnceCell<String>,
    pub(super) own_id: OnceCell<u64>,
    pub(super) outsiders: Outsiders,
}

impl GitHub {
    pub(crate) fn new(options: Options) -> Fallible<Self> {
        let Options { api_url, credential, network, .. } = &options;
        let (auth, secret) = match credential {
            Credential::Token(token) => {
                (AuthState::AccessToken { token: token.clone() }, Some(token))
            }
            Credential::App { id, private_key_pem } => {
                let pem = private_key_pem.expose_secret().as_bytes();
                let key = jsonwebtoken::EncodingKey::from_rsa_pem(pem).map_err(|_| {
                    Failure::permanent(
                        "GitHub cannot be set up: `private_key_file` is not an App's private key in PEM form.".into(),
                    )
                })?;
                (AuthState::App(AppAuth { app_id: (*id).into(), key }), None)
            }
        };
        let http = network::Client::new(network, &GITHUB, secret);
        let beneath = Arc::new((http.clone(), api_url.clone()));
        let service = tower::service_fn(move |request| {
            let beneath = beneath.clone();
            async move { send(&beneath.0, &beneath.1, request).await }
        });
        let Ok(root) = OctocrabBuilder::new_empty().with_service(service).with_auth(auth).build();
        let is_app = secret.is_none();
        let (installations, login, own_id, outsiders) = Default::default();
        Ok(Self { options, http, root, is_app, installations, login, own_id, outsiders })
    }

    /// Prepares a call about a repository. `path` follows the repository's own.
    pub(super) fn call<'a>(
        &'a self,
        repo: &'a str,
        doing: Text,
        path: impl AsRef<str>,
    ) -> Call<'a> {
        self.call_anywhere(repo, doing, format!("/repos/{repo}{}", path.as_ref()))
    }

    /// Prepares a call to any path of the API, on behalf of a repository.
    pub(super) fn call_anywhere<'a>(
        &'a self,
        repo: &'a str,
        doing: Text,
        path: String,
    ) -> Call<'a> {
        let mut call = self.call_as_root(text!(forge_in_repo, doing, repo), path);
        call.repo = Some(repo);
        // An App has a limit for each account that has installed it.
        if self.is_app {
            call.exchange.account = owner_of(repo).to_lowercase();
        }
        call
    }

    /// For what REST lacks and a run can do without. Gives `None` if it is refused.
    pub(super) async fn graphql(
        &self,
        repo: &str,
        doing: Text,
        query: &str,
        variables: Value,
    ) -> Fallible<Option<Value>> {
        let call = self.call_anywhere(repo, doing, GRAPHQL.into()).optional();
        let answer =
            call.post(json!({ "query": query, "variables": variables })).json::<Value>().await;
        Ok(unless(&[403, 404], answer)?.map(|mut it| it["data"].take()).filter(|it| !it.is_null()))
    }

    pub(super) fn about<'a>(&'a self, repo: &'a str) -> Call<'a> {
        self.call(repo, text!(github_show_repo), "")
    }

    pub(super) fn call_as_root(&self, doing: Text, path: impl Into<String>) -> Call<'_> {
        Call::new(self, doing, path).header("accept", JSON)
    }

    /// Makes a new token each time, so that it lasts for a slow clone. It is valid for this
    /// repository only.
    pub(super) async fn installation_token(&self, repo: &str) -> Result<SecretString, Refused> {
        let failed = |error| self.failed(&text!(github_issue_token_for, repo), error);
        let name = repo.rsplit('/').next().unwrap_or(repo);
        let builder = self.root.installation_builder(self.installation_id(repo).await?.into());
        let crab = builder.repositories(vec![name.into()]).build().map_err(failed)?;
        crab.installation_token().await.map_err(failed)
    }

    pub(super) fn as_installation(&self, id: u64) -> Result<Octocrab, Refused> {
        let crab = self.root.installation(id.into());
        crab.map_err(|error| self.failed(&text!(github_act_as_app), error))
    }

    async fn installation(&self, repo: &str) -> Result<Arc<Octocrab>, Refused> {
        if let Some(known) = self.installations.lock().await.get(repo) {
            return Ok(known.clone());
        }
        let crab = Arc::new(self.as_installation(self.installation_id(repo).await?)?);
        Ok(self.installations.lock().await.entry(repo.into()).or_insert(crab).clone())
    }

    async fn installation_id(&self, repo: &str) -> Result<u64, Refused> {
        #[derive(Deserialize)]
        struct Installation {
            id: u64,
        }
        let path = format!("/repos/{repo}/installation");
        let call = self.call_as_root(text!(github_find_installation, repo), path);
        let answer = self.send_as(&self.root, &call, call.request()?).await;
        let answer = answer.map_err(|refused| match refused.status {
            Some(404) => Failure::permanent(text!(github_app_not_installed, repo)).into(),
            _ => refused,
        })?;
        Ok(answer.json::<Installation>()?.id)
    }

    pub(super) async fn send_as(
        &self,
        crab: &Octocrab,
        call: &Call<'_>,
        mut request: Request<Bytes>,
    ) -> Result<Answer, Refused> {
        let doing = &call.exchange.doing;
        request.extensions_mut().insert(call.exchange.clone());
        let response = crab.execute(request).await.map_err(|error| self.failed(doing, error))?;
        let (head, body) = response.into_parts();
        let bytes = body.collect().await.map_err(|error| self.failed(doing, error))?.to_bytes();
        let (status, headers, bytes) = (head.status, head.headers, bytes.into());
        let is_from_cache = head.extensions.get::<FromCache>().is_some();
        self.http.accept(doing, Answer { service: &GITHUB, status, headers, bytes, is_from_cache })
    }

    /// Classifies an error of octocrab's, which comes from the network layer or from a refusal to
    /// issue an App's token.
    fn failed(&self, doing: &Text, error: octocrab::Error) -> Refused {
        let octocrab::Error::GitHub { source, .. } = error else {
            let own = causes(&error).find_map(|it| it.downcast_ref::<Failure>()).cloned();
            return own.unwrap_or_else(|| self.http.unreached(doing, root_cause(&error))).into();
        };
        let (headers, body) =
            (source.headers.unwrap_or_default(), json!({ "message": source.message }));
        let refusal = Refusal::new(source.status_code.as_u16(), headers, body);
        // It is the token that was refused, so the status says nothing of what was asked for.
        Refused { status: None, ..self.http.refused(doing, &refusal) }
    }
}

#[async_trait]
impl Transport for GitHub {
    fn service(&self) -> &'static Service {
        &GITHUB
    }

    async fn carry(&self, call: &Call<'_>, request: Request<Bytes>) -> Result<Answer, Refused> {
        let Some(repo) = call.repo.filter(|_| self.is_app) else {
            return self.send_as(&self.root, call, request).await;
        };
        let answer = self.send_as(&*self.installation(repo).await?, call, request).await;
        // An App that was installed again, or given more permissions, needs a new token.
        let is_expected = |refused: &Refused| call.is_optional && refused.status.is_some();
        if answer.as_ref().is_err_and(|it| it.failure.is_permanent() && !is_expected(it)) {
            self.installations.lock().await.remove(repo);
        }
        answer
    }
}

pub(super) fn owner_of(repo: &str) -> &str {
    repo.split('/').next().unwrap_or(repo)
}

/// Carries [`Answer::is_from_cache`] up through octocrab.
#[derive(Clone)]
struct FromCache;

async fn send(
    http: &network::Client,
    api_url: &str,
    request: Request<OctoBody>,
) -> Fallible<Response<Full<Bytes>>> {
    // An Enterprise Server has it beside the REST API's `/api/v3`.
    let api_url = if request.uri() == GRAPHQL { api_url.trim_end_matches("/v3") } else { api_url };
    let (mut head, body) = GITHUB.at(api_url, request)?.into_parts();
    // The only call that octocrab makes by itself is the one for a token.
    let exchange =
        head.extensions.remove().unwrap_or_else(|| Exchange::new(text!(github_issue_token)));
    let body =
        body.collect().await.map_err(|error| Failure::permanent(root_cause(&error).into()))?;
    head.headers.insert("x-github-api-version", HeaderValue::from_static(API_VERSION));
    head.headers.entry("accept").or_insert(HeaderValue::from_static(JSON));
    let answer = http.send(Request::from_parts(head, body.to_bytes()), &exchange).await?;
    let mut response = Response::new(Full::from(answer.bytes));
    (*response.status_mut(), *response.headers_mut()) = (answer.status, answer.headers);
    if answer.is_from_cache {
        response.extensions_mut().insert(FromCache);
    }
    Ok(response)
}
