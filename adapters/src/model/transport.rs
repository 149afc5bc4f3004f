//! The HTTP beneath async-openai: no retries, and errors classified while the status is still
//! known, which the library loses when a server's error has another shape than OpenAI's.

use std::time::Duration;

use async_openai::Client;
use async_openai::config::OpenAIConfig;
use async_openai::error::OpenAIError;
use async_openai::middleware::HttpRequestFactory;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tollgate_workflows::effect::Failure;
use tollgate_workflows::markdown::clip;

use super::Options;
use crate::text::root_cause;

/// The whole answer is stored, and some servers put their reasoning in it.
const MAX_ANSWER_BYTES: usize = 2 << 20;

pub(super) fn client(options: &Options) -> Result<Client<OpenAIConfig>, Failure> {
    let http = reqwest::Client::builder().build().map_err(|error| {
        Failure::permanent(format!("The model's client cannot be set up: {}.", root_cause(&error)))
    })?;
    let key = options.api_key.clone();
    // A server without a key ignores this one; an empty one would make a malformed header.
    let sent_key = key.as_ref().map_or("none", ExposeSecret::expose_secret);
    let config = OpenAIConfig::new().with_api_base(&options.base_url).with_api_key(sent_key);
    let send = tower::service_fn(move |request: HttpRequestFactory| {
        let (http, key) = (http.clone(), key.clone());
        async move {
            let response = http.execute(request.build().await?).await?;
            let (head, body) = http::Response::from(response).into_parts();
            let body = Limited::new(body, MAX_ANSWER_BYTES).collect().await;
            let body = body.map(|body| body.to_bytes());
            let failure = match body {
                body if !head.status.is_success() => {
                    refusal(&head, &body.unwrap_or_default(), key.as_ref())
                }
                Ok(body) => return Ok(http::Response::from_parts(head, body).into()),
                Err(error) if error.is::<LengthLimitError>() => Failure::permanent(format!(
                    "The model's answer is over the limit of {MAX_ANSWER_BYTES} bytes. Lower `max_output_tokens`, or retry."
                )),
                Err(error) => return Err(OpenAIError::Boxed(error)),
            };
            Err::<reqwest::Response, _>(OpenAIError::Boxed(Box::new(failure)))
        }
    });
    Ok(Client::with_config(config).with_http_service(send))
}

pub(super) fn failure(error: OpenAIError) -> Failure {
    let cause = match error {
        OpenAIError::Boxed(boxed) => match boxed.downcast::<Failure>() {
            Ok(failure) => return *failure,
            Err(other) => root_cause(&*other),
        },
        OpenAIError::JSONDeserialize(..) => "its answer is not JSON".into(),
        other => root_cause(&other),
    };
    Failure::unknown(format!("The model could not be reached: {cause}. Check its address."))
}

fn refusal(head: &http::response::Parts, body: &[u8], key: Option<&SecretString>) -> Failure {
    let status = head.status;
    let retry_after = head.headers.get("retry-after").and_then(|seconds| seconds.to_str().ok());
    let retry_after =
        retry_after.and_then(|seconds| Duration::try_from_secs_f64(seconds.parse().ok()?).ok());
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    let error = &body.get(0).unwrap_or(&body)["error"];
    let mut said = error["message"].as_str().or(error.as_str()).unwrap_or_default().to_owned();
    if let Some(key) = key {
        said = said.replace(key.expose_secret(), "[the key]");
    }
    let reason = format!("{} {}", status.as_u16(), clip(&said, 300)).trim().to_owned();
    let cure = match status.as_u16() {
        // The message would quote a part of the key.
        401 => {
            return Failure::permanent(
                "The model's server refused the key (401). Check OPENAI_API_KEY, and restart Tollgate.",
            );
        }
        402 => "Add credit at the provider, then retry.",
        429 if error["type"] == "insufficient_quota" => {
            "Add credit or raise the limit at the provider, then retry."
        }
        429 => return Failure::rate_limited("The model's rate limit was reached.", retry_after),
        408 | 409 | 500.. => {
            return Failure {
                retry_after,
                ..Failure::unknown(format!("The model's server failed ({reason})."))
            };
        }
        403 | 404 => "Check the model's name and address, and that the key may use it.",
        _ => {
            "Check that the model supports JSON schemas, and that `max_output_tokens` and the request fit its limits."
        }
    };
    Failure::permanent(format!("The model's server refused the call ({reason}). {cure}"))
}
