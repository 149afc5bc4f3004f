//! The network layer as slack-morphism's connector. The library's own has no proxy and takes no
//! authority.

use axum::body::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::Request;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use serde::Serialize;
use serde::de::DeserializeOwned;
use slack_morphism::errors::{SlackClientError, SlackClientSystemError};
use slack_morphism::multipart_form::FileMultipartData;
use slack_morphism::{
    ClientResult, SlackClientApiCallContext as Context, SlackClientHttpConnector, SlackClientId,
    SlackClientSecret,
};
use tollgate_workflows::effect::{Failure, Outage};
use tollgate_workflows::{Text, text};
use url::Url;

use crate::network::{Answer, Client, Exchange};
use crate::text::root_cause;

#[derive(Clone)]
pub(super) struct Connector {
    pub(super) client: Client,
    pub(super) api_url: String,
}

impl Connector {
    pub(super) async fn post(
        &self,
        url: &str,
        token: Option<&str>,
        content_type: &str,
        body: Bytes,
        doing: &Text,
    ) -> Result<Answer, Failure> {
        let mut request = Request::post(url).header(CONTENT_TYPE, content_type);
        if let Some(token) = token {
            request = request.header(AUTHORIZATION, self.client.service.credential(&token.into())?);
        }
        let request = request.body(body);
        let request = request.map_err(|error| self.client.unreached(doing, error.to_string()))?;
        Ok(self.client.call(request, &Exchange::new(doing.clone())).await?)
    }

    fn call<'a, T: DeserializeOwned + Send + 'a>(
        &'a self,
        url: Url,
        content_type: String,
        body: Bytes,
        context: Context<'a>,
    ) -> BoxFuture<'a, ClientResult<T>> {
        let answer = async move {
            let method = url.path().rsplit('/').next().unwrap_or_default();
            let token = context.token.map(|token| token.token_value.0.as_str());
            let doing = text!(slack_doing_method, method);
            let answer = self.post(url.as_str(), token, &content_type, body, &doing).await?;
            answer.json().map_err(|failure| failure.because_of(Outage::Access))
        };
        answer.map(|answer| answer.map_err(wrapped)).boxed()
    }
}

/// Every method of the Web API takes a POST of a form or of JSON, so no other way is offered.
impl SlackClientHttpConnector for Connector {
    fn create_method_uri_path(&self, method: &str) -> ClientResult<Url> {
        Ok(format!("{}/{method}", self.api_url).parse()?)
    }

    fn http_post_uri<'a, RQ: Serialize + Send + Sync, RS: DeserializeOwned + Send + 'a>(
        &'a self,
        url: Url,
        body: &'a RQ,
        context: Context<'a>,
    ) -> BoxFuture<'a, ClientResult<RS>> {
        match serde_json::to_vec(body) {
            Ok(body) => {
                self.call(url, "application/json; charset=utf-8".into(), body.into(), context)
            }
            Err(error) => unsupported(&error.to_string()),
        }
    }

    fn http_post_uri_binary<'a, 'p, RS: DeserializeOwned + Send + 'a>(
        &'a self,
        url: Url,
        content_type: String,
        body: &'a [u8],
        context: Context<'a>,
    ) -> BoxFuture<'a, ClientResult<RS>> {
        self.call(url, content_type, Bytes::copy_from_slice(body), context)
    }

    fn http_get_uri<'a, RS: DeserializeOwned + Send + 'a>(
        &'a self,
        _: Url,
        _: Context<'a>,
    ) -> BoxFuture<'a, ClientResult<RS>> {
        unsupported("Slack is called by POST only.")
    }

    fn http_get_with_client_secret<'a, RS: DeserializeOwned + Send + 'a>(
        &'a self,
        _: Url,
        _: &'a SlackClientId,
        _: &'a SlackClientSecret,
    ) -> BoxFuture<'a, ClientResult<RS>> {
        unsupported("Slack is called with a token only.")
    }

    fn http_post_uri_multipart_form<'a, 'p, RS, PT, TS>(
        &'a self,
        _: Url,
        _: Option<FileMultipartData<'p>>,
        _: &'p PT,
        _: Context<'a>,
    ) -> BoxFuture<'a, ClientResult<RS>>
    where
        RS: DeserializeOwned + Send + 'a,
        PT: IntoIterator<Item = (&'p str, Option<TS>)> + Clone,
        TS: AsRef<str> + 'p + Send,
    {
        unsupported("Files go to the address that Slack gives for them.")
    }
}

/// For what no call of ours asks for, so that it can only come of a bug.
fn unsupported<'a, T: Send + 'a>(why: &str) -> BoxFuture<'a, ClientResult<T>> {
    tracing::error!("{why}");
    std::future::ready(Err(wrapped(Failure::permanent(text!(runtime_bug))))).boxed()
}

fn wrapped(failure: Failure) -> SlackClientError {
    let cause = Some(failure.into());
    SlackClientError::SystemError(SlackClientSystemError { message: None, cause })
}

/// The failure that the connector has handed up through the library.
pub(super) fn unwrapped(error: SlackClientError) -> Failure {
    match error {
        SlackClientError::SystemError(SlackClientSystemError { cause: Some(cause), .. }) => {
            cause.downcast().map_or_else(|it| Failure::unknown(root_cause(&*it).into()), |own| *own)
        }
        other => Failure::unknown(root_cause(&other).into()),
    }
}
