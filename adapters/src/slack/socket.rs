//! Payloads by Socket Mode. Two connections are kept, and each is replaced before it is closed.
//!
//! slack-morphism's own sockets can use no proxy and no private authority, and keep to themselves
//! why they fail, so these are opened through the network layer.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::{FutureExt, SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, MissedTickBehavior, interval_at, sleep, timeout};
use tokio_tungstenite::tungstenite::{Error, Message};
use tokio_tungstenite::{Connector, MaybeTlsStream, WebSocketStream, client_async_tls_with_config};
use tokio_util::sync::CancellationToken;
use tollgate_actors::BackOff;
use tollgate_workflows::effect::Failure;
use tollgate_workflows::{Secrets, Text, text};
use url::Url;

use super::api::Api;
use super::inbox::{Inbox, Kind};
use crate::json::text;
use crate::network::Stream;
use crate::poller::{Next, Poll, Poller, Round, Schedule};

const CONNECTIONS: usize = 2;
const PING_EVERY: Duration = Duration::from_secs(4);
/// A connection that misses this many pings in a row is taken for dead.
const MAX_MISSED_PINGS: u32 = 2;
/// For each of the steps up to `hello` that have no limit of their own.
const OPEN_WITHIN: Duration = Duration::from_secs(8);
/// A replaced connection stays this long, to acknowledge what Slack has already sent on it.
const LINGER: Duration = Duration::from_secs(3);
const MIN_PAUSE: Duration = Duration::from_millis(500);
const MAX_PAUSE: Duration = Duration::from_secs(30);

type Socket = WebSocketStream<MaybeTlsStream<Stream>>;

/// The connections are kept until this is dropped.
pub struct Sockets {
    status: watch::Receiver<Status>,
    _tasks: JoinSet<()>,
}

#[derive(Default)]
struct Status {
    open: usize,
    last_error: Option<Text>,
}

struct Shared {
    /// With the app's token.
    api: Api,
    inbox: Arc<Inbox>,
    status: watch::Sender<Status>,
}

/// Each round waits until its connection has to be replaced, and opens the next one.
struct Reconnect {
    shared: Arc<Shared>,
    serving: JoinSet<()>,
    /// These are the `leaving` and `replaced` tokens of [`Shared::serve`].
    current: Option<(CancellationToken, CancellationToken)>,
}

/// Counts a connection as open until it is dropped.
struct OpenGuard {
    status: watch::Sender<Status>,
    /// When Tollgate stops, a connection is dropped without this, and nothing was lost.
    has_ended: bool,
}

impl Sockets {
    pub(super) fn open(api: Api, inbox: Arc<Inbox>) -> Self {
        let (sender, status) = watch::channel(Status::default());
        let shared = Arc::new(Shared { api, inbox, status: sender });
        let keep_one = |_| {
            let schedule = Schedule::on_demand(BackOff::of_polls(MIN_PAUSE));
            Poller::new("Connecting to Slack", &Secrets::default()).task(
                Schedule { max_back_off: MAX_PAUSE, ..schedule },
                Reconnect { shared: shared.clone(), serving: JoinSet::new(), current: None },
            )
        };
        Self { status, _tasks: (0..CONNECTIONS).map(keep_one).collect() }
    }

    /// Tells whether a connection is open, and if not, why.
    pub fn probe(&self) -> impl Fn() -> Result<(), Text> + Send + Sync + use<> {
        let status = self.status.clone();
        move || match &*status.borrow() {
            Status { open: 0, last_error } => {
                Err(last_error.clone().unwrap_or_else(|| text!(slack_socket_none_open)))
            }
            _ => Ok(()),
        }
    }
}

/// For `doctor`: opens a connection, and closes it as soon as Slack has said `hello`.
pub(super) async fn check(api: &Api) -> Result<(), Failure> {
    let _ = timeout(OPEN_WITHIN, connect(api).await?.close(None)).await;
    Ok(())
}

/// Returns once Slack has said `hello`.
async fn connect(api: &Api) -> Result<Socket, Failure> {
    let failed = |cause: Text| Failure::unknown(text!(slack_socket_failed, cause));
    let opened = timeout(OPEN_WITHIN * 3, api.read("apps.connections.open", &[])).await;
    let opened = opened.map_err(|_| failed(text!(slack_socket_address_late)))??;
    let url =
        Url::parse(text(&opened["url"])).map_err(|_| failed(text!(slack_socket_no_address)))?;
    let (host, port) = (url.host_str().unwrap_or_default(), url.port_or_known_default());
    let network = &api.connector().client.network;
    let stream = network.tunnel(host, port.unwrap_or(443)).await.map_err(failed)?;

    let handshake = async {
        let tls = Some(Connector::Rustls(network.tls()));
        let (mut socket, _) = client_async_tls_with_config(url.as_str(), stream, None, tls).await?;
        while let Some(message) = socket.next().await {
            let frame = frame(&message?);
            match text(&frame["type"]) {
                "hello" => return Ok(Ok(socket)),
                "disconnect" => return Ok(Err(text(&frame["reason"]).to_owned())),
                _ => {}
            }
        }
        Err(Error::ConnectionClosed)
    };
    Err(failed(match timeout(OPEN_WITHIN, handshake).await {
        Ok(Ok(Ok(socket))) => return Ok(socket),
        Ok(Ok(Err(reason))) if reason == "too_many_websockets" => text!(slack_socket_too_many),
        Ok(Ok(Err(reason))) => text!(slack_socket_hung_up, reason),
        Ok(Err(Error::Http(answer))) => {
            text!(slack_socket_refused, status = answer.status().to_string(), host)
        }
        Ok(Err(Error::Io(error))) => network.explain(url.as_str(), &error),
        Ok(Err(error)) => text!(slack_socket_ended, detail = error.to_string(), host),
        Err(_) => text!(slack_socket_silent, host),
    }))
}

/// Null for one that holds no JSON, such as a ping.
fn frame(message: &Message) -> Value {
    match message {
        Message::Text(json) => serde_json::from_str(json).unwrap_or_default(),
        _ => Value::Null,
    }
}

#[async_trait]
impl Poll for Reconnect {
    async fn round(&mut self) -> Result<Round, Failure> {
        if let Some((leaving, _)) = &self.current {
            leaving.cancelled().await;
        }
        while self.serving.try_join_next().is_some() {}
        let Shared { api, status, .. } = &*self.shared;
        let socket = connect(api).await.inspect_err(|failure| {
            status.send_modify(|status| status.last_error = Some(failure.message.clone()));
        })?;
        let (leaving, replaced) = (CancellationToken::new(), CancellationToken::new());
        let guard = OpenGuard::new(status);
        let served = self.shared.clone().serve(socket, leaving.clone(), replaced.clone());
        self.serving.spawn(served.map(|()| guard.ended()));
        if let Some((_, previous)) = self.current.replace((leaving, replaced)) {
            previous.cancel();
        }
        // The pause protects a Slack that keeps hanging up from a flood of connections.
        Ok(Next::At(Instant::now() + MIN_PAUSE).into())
    }
}

impl Shared {
    /// Cancels `leaving` once another connection is needed, however this one ends.
    async fn serve(
        self: Arc<Self>,
        mut socket: Socket,
        leaving: CancellationToken,
        replaced: CancellationToken,
    ) {
        let _leaves = leaving.clone().drop_guard();
        let (mut pings, mut missed) = (interval_at(Instant::now() + PING_EVERY, PING_EVERY), 0);
        pings.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut retired = std::pin::pin!(replaced.cancelled().then(|()| sleep(LINGER)));
        loop {
            let reply = tokio::select! {
                biased;
                message = socket.next() => {
                    let Some(Ok(message)) = message else { return };
                    missed = 0;
                    let frame = frame(&message);
                    if frame["type"] == "disconnect" {
                        leaving.cancel();
                    }
                    let Some(ack) = self.take(&frame).await else { continue };
                    Message::text(ack.to_string())
                }
                () = &mut retired => return drop(timeout(LINGER, socket.close(None)).await),
                _ = pings.tick() => {
                    if missed == MAX_MISSED_PINGS {
                        return;
                    }
                    missed += 1;
                    Message::Ping(Default::default())
                }
            };
            if !matches!(timeout(OPEN_WITHIN, socket.send(reply)).await, Ok(Ok(()))) {
                return;
            }
        }
    }

    /// The acknowledgement, once what the envelope holds is stored. Without one, Slack sends an
    /// event again.
    async fn take(&self, envelope: &Value) -> Option<Value> {
        let mut ack = json!({ "envelope_id": envelope["envelope_id"].as_str()? });
        let kind = match text(&envelope["type"]) {
            "slash_commands" => Kind::Command,
            "interactive" => Kind::Interaction,
            "events_api" => Kind::Event,
            _ => return Some(ack),
        };
        if let Some(payload) = self.inbox.take(kind, &envelope["payload"]).await.ok()? {
            ack["payload"] = payload;
        }
        Some(ack)
    }
}

impl OpenGuard {
    fn new(status: &watch::Sender<Status>) -> Self {
        status.send_modify(|status| {
            (status.open, status.last_error) = (status.open + 1, None);
            if status.open == 1 {
                tracing::info!("Connected to Slack");
            }
        });
        Self { status: status.clone(), has_ended: false }
    }

    fn ended(mut self) {
        self.has_ended = true;
    }
}

impl Drop for OpenGuard {
    fn drop(&mut self) {
        // In one step, since both connections can end at the same instant.
        self.status.send_modify(|status| {
            status.open -= 1;
            if status.open == 0 && self.has_ended {
                tracing::warn!("Lost the connection to Slack");
            }
        });
    }
}
