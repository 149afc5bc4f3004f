//! One call that has been allowed: its answer is passed on as it comes, and counted.

use std::io;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::response::{IntoResponse, Response};
use http::{StatusCode, header};
use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot};

use super::counter::{Counted, TokenCounter};
use super::inference::{Inference, only};
use super::model_error::ModelError;
use super::{Shared, refuse};
use crate::model::RefusalCause;
use crate::network::{Refusal, Size, read_body};

const MAX_ERROR_BYTES: usize = 64 << 10;
const RESPONSE_HEADERS: [&str; 4] = ["content-type", "retry-after", "x-should-retry", "request-id"];

pub(super) struct Call {
    pub(super) request: reqwest::RequestBuilder,
    /// `None` for one that is free.
    pub(super) counter: Option<TokenCounter>,
    pub(super) permit: OwnedSemaphorePermit,
}

/// A call under way.
struct Exchange<'a> {
    shared: &'a Shared,
    inference: &'a Inference,
    /// `None` for a call that is free, or has been counted.
    counter: Option<TokenCounter>,
}

impl Call {
    pub(super) async fn make(self, shared: Arc<Shared>, mut respond: oneshot::Sender<Response>) {
        let (Self { request, counter, permit: _permit }, Some(inference)) =
            (self, &shared.inference)
        else {
            return;
        };
        let mut exchange = Exchange { shared: &shared, inference, counter };
        let answer = tokio::select! {
            answer = request.send() => answer,
            () = respond.closed() => return exchange.count().await,
            () = shared.closed.cancelled() => return exchange.count().await,
        };
        let refusal = match answer {
            Ok(answer) if answer.status().is_success() && !is_web_page(&answer) => {
                return exchange.pass_on(answer, respond).await;
            }
            Ok(answer) => shared.closed.run_until_cancelled(exchange.refused(answer)).await,
            Err(error) => Some(exchange.unreached(error).await),
        };
        drop(refusal.map(|refusal| respond.send(refusal)));
    }
}

impl Exchange<'_> {
    async fn pass_on(mut self, mut answer: reqwest::Response, respond: oneshot::Sender<Response>) {
        let shared = self.shared;
        let (pieces, mut passed) = mpsc::channel::<io::Result<Bytes>>(16);
        let body = Body::from_stream(futures_util::stream::poll_fn(move |cx| passed.poll_recv(cx)));
        let _ = respond.send((only(&RESPONSE_HEADERS, answer.headers()), body).into_response());
        loop {
            let piece = tokio::select! {
                biased;
                piece = answer.chunk() => piece.map_err(io::Error::other).transpose(),
                () = pieces.closed() => None,
                () = shared.closed.cancelled() => None,
            };
            shared.activity.notify_one();
            let goes_on = matches!(piece, Some(Ok(_)));
            let bytes = piece.as_ref().and_then(|piece| piece.as_ref().ok());
            // Counted before the agent has the end, so that its next call meets the new total.
            if self.counter.as_mut().zip(bytes).is_none_or(|(counter, bytes)| counter.feed(bytes)) {
                self.count().await;
            }
            let Some(piece) = piece else { return };
            let sent = shared.closed.run_until_cancelled(pieces.send(piece)).await;
            if !goes_on || !matches!(sent, Some(Ok(()))) {
                return self.count().await;
            }
        }
    }

    async fn count(&mut self) {
        let Some(counter) = self.counter.take() else { return };
        let Counted { usage, error, is_whole } = counter.finish(&self.inference.prices);
        if let Some(usage) = usage {
            self.inference.meter.spent(usage).await;
        }
        match error {
            Some(error) => self.note(&mut self.model_error(&error)),
            None if is_whole => self.inference.history.lock().answered(),
            None => {}
        }
    }

    async fn refused(&self, mut answer: reqwest::Response) -> Response {
        let body = read_body(&mut answer, Size::AtMost(MAX_ERROR_BYTES)).await;
        let body = body.ok().flatten().unwrap_or_default();
        let body = self.inference.secrets.redact(&String::from_utf8_lossy(&body));
        let (status, headers) = (answer.status(), answer.headers());
        let json = serde_json::from_str(&body).unwrap_or_default();
        let mut model_error =
            self.model_error(&Refusal::new(status.as_u16(), headers.clone(), json));
        // Many servers cannot count tokens, and agents do without.
        if self.counter.is_some() || model_error.cause.is_final() {
            self.note(&mut model_error);
        }
        if status == StatusCode::UNAUTHORIZED || model_error.cause == RefusalCause::Key {
            // The message would quote a part of the key.
            refuse(status, "The model's server refused the key.")
        } else if status.is_success() {
            refuse(StatusCode::NOT_FOUND, "The model's address leads to a web page.")
        } else {
            let response = (status, only(&RESPONSE_HEADERS, headers), body).into_response();
            with_pause(response, &model_error)
        }
    }

    async fn unreached(&mut self, error: reqwest::Error) -> Response {
        if !error.is_connect() {
            self.count().await;
        }
        let mut model_error =
            ModelError::unreached(&self.shared.network, &self.inference.route, error);
        self.note(&mut model_error);
        with_pause(refuse(StatusCode::BAD_GATEWAY, "The model cannot be reached."), &model_error)
    }

    fn model_error(&self, refusal: &Refusal) -> ModelError {
        ModelError::refused(&self.shared.network, &self.inference.route, refusal)
    }

    fn note(&self, model_error: &mut ModelError) {
        if self.inference.history.lock().add(model_error) {
            let _ = self.shared.halt.set(model_error.failure.clone());
        }
    }
}

/// Without `Retry-After`, Codex gives up at the first 429, and uses up its tries at a 503 in seconds.
fn with_pause(mut response: Response, model_error: &ModelError) -> Response {
    if let Some(pause) = model_error.failure.retry_after {
        let seconds = pause.as_secs_f64().ceil() as u64;
        response.headers_mut().insert(header::RETRY_AFTER, seconds.into());
    }
    response
}

/// A gateway's own site answers any path with a page and the status 200.
fn is_web_page(answer: &reqwest::Response) -> bool {
    let kind = answer.headers().get(header::CONTENT_TYPE);
    kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"))
}
