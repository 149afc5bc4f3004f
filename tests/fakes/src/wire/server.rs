//! The loopback listener, which passes each call through the record and the faults to a fake.

use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderMap, Method, Uri};
use tokio::net::TcpListener;
use tokio::sync::oneshot;

use super::fault::{Effect, Faults};
use super::{Answer, Call, FaultBuilder, Request, route};
use crate::locked::Locked;

pub(crate) type Violations = Locked<Vec<String>>;

/// What every fake offers. It stops when dropped.
///
/// A route is an optional method and the end of a path, where `*` is one segment:
/// `"chat.postMessage"`, `"POST /issues"`, `"GET /issues/*"`, `"/chat/completions"`.
pub struct Server {
    origin: String,
    pipeline: Arc<Pipeline>,
    _stop: oneshot::Sender<()>,
}

struct Pipeline {
    calls: Locked<Vec<Call>>,
    violations: Violations,
    faults: Faults,
    service: Box<dyn Fn(&Request) -> Answer + Send + Sync>,
}

impl Server {
    /// `streams` holds the routes that are not one request and one answer.
    pub(crate) async fn start(
        streams: Router,
        violations: Violations,
        service: impl Fn(&Request) -> Answer + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free loopback port");
        let origin = format!("http://{}", listener.local_addr().expect("a bound address"));
        let pipeline = Arc::new(Pipeline {
            calls: Locked::default(),
            violations,
            faults: Faults::default(),
            service: Box::new(service),
        });
        let (stop, stopped) = oneshot::channel();
        let server = Self { origin: origin.clone(), pipeline: pipeline.clone(), _stop: stop };

        let handler = move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| async move {
            let (path, query) = (uri.path().into(), uri.query().unwrap_or_default().into());
            let request =
                Request { origin, method: method.to_string(), path, query, headers, body };
            pipeline.serve(&request).await.into_response()
        };
        let app = streams.fallback(handler).layer(DefaultBodyLimit::disable());
        let serving = axum::serve(listener, app).with_graceful_shutdown(async {
            let _ = stopped.await;
        });
        tokio::spawn(serving.into_future());
        server
    }

    /// `http://127.0.0.1:PORT`
    pub fn origin(&self) -> &str {
        &self.origin
    }

    /// Every call, in order of arrival.
    pub fn calls(&self) -> Vec<Call> {
        self.pipeline.calls.lock().clone()
    }

    pub fn calls_to(&self, route: &str) -> Vec<Call> {
        let calls = self.pipeline.calls.lock();
        calls
            .iter()
            .filter(|call| route::matches(route, &call.method, &call.path))
            .cloned()
            .collect()
    }

    /// What was wrong with each malformed request. Injected faults and refusals that follow from
    /// what a test arranged (a wrong token, a channel the bot has left) are not among them.
    pub fn violations(&self) -> Vec<String> {
        self.pipeline.violations.lock().clone()
    }

    /// Starts describing a fault for the calls that match `route`.
    pub fn on(&self, route: &str) -> FaultBuilder {
        self.pipeline.faults.on(route)
    }

    /// Releases every fault.
    pub fn clear_faults(&self) {
        self.pipeline.faults.clear();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.clear_faults();
    }
}

impl Pipeline {
    async fn serve(&self, request: &Request) -> Answer {
        let call = self.record_call(request);
        let Some((effect, fault)) = self.faults.catch(request) else {
            return self.record_answer(call, self.act(request));
        };
        let holds = matches!(effect, Effect::ActThenHold);
        let answer = match effect {
            Effect::Answer(answer) => answer,
            Effect::ActThenAnswer(answer) => {
                self.act(request);
                answer
            }
            Effect::ActThenHold => self.act(request),
            Effect::HoldThenAct => {
                fault.count_hit();
                fault.until_released().await;
                return self.record_answer(call, self.act(request));
            }
        };
        let answer = self.record_answer(call, answer);
        fault.count_hit();
        if holds {
            fault.until_released().await;
        }
        answer
    }

    fn act(&self, request: &Request) -> Answer {
        let answer = (self.service)(request);
        if let Some(why) = &answer.violation {
            self.violations.lock().push(format!("{} {}: {why}", request.method, request.path));
        }
        answer
    }

    fn record_call(&self, request: &Request) -> usize {
        let mut calls = self.calls.lock();
        calls.push(Call {
            method: request.method.clone(),
            path: request.path.clone(),
            query: request.query.clone(),
            body: String::from_utf8_lossy(&request.body).into_owned(),
            answer: None,
        });
        calls.len() - 1
    }

    fn record_answer(&self, call: usize, answer: Answer) -> Answer {
        self.calls.lock()[call].answer = Some(answer.clone());
        answer
    }
}
