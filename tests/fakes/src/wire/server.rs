//! A fake's hosts, which pass each call through the record and the faults to the fake.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use axum::Router;
use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderMap, Method, Uri};
use futures_util::future::{BoxFuture, FutureExt, ready};
use tokio::sync::watch;

use super::fault::{Effect, Faults};
use super::{Answer, Call, FaultBuilder, Host, Request, route};
use crate::Security;
use crate::locked::Locked;

pub(crate) type Violations = Locked<Vec<String>>;
type Service = dyn Fn(&Request) -> BoxFuture<'_, Answer> + Send + Sync;
type Picker = fn(&Request) -> bool;

/// What every fake offers. It derefs to its first [`Host`], and stops when dropped.
///
/// A route is an optional method and the end of a path, where `*` is one segment:
/// `"chat.postMessage"`, `"POST /issues"`, `"GET /issues/*"`, `"/chat/completions"`.
pub struct Server {
    host: Host,
    streams: Router,
    pipeline: Arc<Pipeline>,
    stop: watch::Sender<()>,
}

struct Pipeline {
    calls: Locked<Vec<Call>>,
    violations: Violations,
    faults: Faults,
    service: Box<Service>,
    diversion: OnceLock<(Picker, Arc<Self>)>,
}

impl Server {
    /// `streams` holds the routes that are not one request and one answer.
    pub(crate) async fn start(
        streams: Router,
        violations: Violations,
        service: impl Fn(&Request) -> Answer + Send + Sync + 'static,
    ) -> Self {
        Self::start_async(streams, violations, move |request| ready(service(request)).boxed()).await
    }

    /// For a service that waits for something, such as another program.
    pub(crate) async fn start_async(
        streams: Router,
        violations: Violations,
        service: impl Fn(&Request) -> BoxFuture<'_, Answer> + Send + Sync + 'static,
    ) -> Self {
        let pipeline = Arc::new(Pipeline {
            calls: Locked::default(),
            violations,
            faults: Faults::default(),
            service: Box::new(service),
            diversion: OnceLock::new(),
        });
        let (stop, stopped) = watch::channel(());
        let app = |host| pipeline.clone().router(host, streams.clone());
        Self { host: Host::start(Security::Trusted, stopped, app).await, streams, pipeline, stop }
    }

    /// Serves the same fake on one more port: over plain HTTP, or with a bad certificate.
    pub async fn add_host(&self, security: Security) -> Host {
        self.add_host_with(security, self.streams.clone()).await
    }

    pub(crate) async fn add_host_with(&self, security: Security, streams: Router) -> Host {
        let app = |host| self.pipeline.clone().router(host, streams);
        Host::start(security, self.stop.subscribe(), app).await
    }

    /// Hands the calls that `picks` picks to another server, with its own record and faults.
    pub(crate) fn divert(&self, picks: Picker, to: &Self) {
        let is_first = self.pipeline.diversion.set((picks, to.pipeline.clone())).is_ok();
        assert!(is_first, "a server has one diversion at most");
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

impl Deref for Server {
    type Target = Host;

    fn deref(&self) -> &Host {
        &self.host
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.clear_faults();
    }
}

impl Pipeline {
    fn router(self: Arc<Self>, host: Host, streams: Router) -> Router {
        let handler = move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| async move {
            let (path, query) = (uri.path().into(), uri.query().unwrap_or_default().into());
            let (origin, method) = (host.public_origin(), method.to_string());
            let request = Request { origin, method, path, query, headers, body };
            let diversion = self.diversion.get().filter(|(picks, _)| picks(&request));
            let pipeline = diversion.map_or(&self, |(_, other)| other);
            pipeline.serve(&request).await.into_response(&request)
        };
        streams.fallback(handler).layer(DefaultBodyLimit::disable())
    }

    async fn serve(self: &Arc<Self>, request: &Request) -> Answer {
        let call = self.record_call(request);
        let Some((effect, fault)) = self.faults.catch(request) else {
            return self.record_answer(call, self.act(request).await);
        };
        let holds = matches!(effect, Effect::ActThenHold);
        let answer = match effect {
            Effect::Answer(answer) => answer,
            Effect::ActThenAnswer(answer) => {
                self.act(request).await;
                answer
            }
            Effect::ActThenHold => self.act(request).await,
            Effect::ActLate(delay) => {
                fault.count_hit();
                let (pipeline, request) = (self.clone(), request.clone());
                let acting = tokio::spawn(async move {
                    tokio::time::sleep(delay).await;
                    pipeline.record_answer(call, pipeline.act(&request).await)
                });
                return acting.await.expect("the fake does not panic");
            }
            Effect::HoldThenAct => {
                fault.count_hit();
                fault.until_released().await;
                return self.record_answer(call, self.act(request).await);
            }
        };
        let answer = self.record_answer(call, answer);
        fault.count_hit();
        if holds {
            fault.until_released().await;
        }
        answer
    }

    async fn act(&self, request: &Request) -> Answer {
        let answer = (self.service)(request).await;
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
            headers: request.headers.clone(),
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
