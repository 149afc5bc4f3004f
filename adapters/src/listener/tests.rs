//! On connections in memory, and on virtual time.

use std::convert::Infallible;

use axum::Router;
use axum::body::Body;
use axum::routing::{get, post};
use futures_util::{FutureExt, StreamExt, stream};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex};
use tokio::sync::mpsc;
use tokio::time::sleep;

use super::*;

const LIMIT: usize = 4;
const ASK: &str = "GET / HTTP/1.1\r\nhost: x\r\n\r\n";
const HALF_A_HEAD: &str = "GET / HTTP/1.1\r\nhos";
const HALF_A_BODY: &str = "POST / HTTP/1.1\r\nhost: x\r\ncontent-length: 9\r\n\r\n{";
const STREAM: &str = "GET /stream HTTP/1.1\r\nhost: x\r\n\r\n";

struct Backlog(mpsc::UnboundedReceiver<DuplexStream>);

impl Listener for Backlog {
    type Io = DuplexStream;
    type Addr = ();

    async fn accept(&mut self) -> (DuplexStream, ()) {
        match self.0.recv().await {
            Some(stream) => (stream, ()),
            None => std::future::pending().await,
        }
    }

    fn local_addr(&self) -> io::Result<()> {
        Ok(())
    }
}

struct Server(mpsc::UnboundedSender<DuplexStream>);

impl Server {
    fn start() -> Self {
        let (server, connections) = Self::unserved();
        let endless = || stream::iter([Ok::<_, Infallible>("first")]).chain(stream::pending());
        let routes = Router::new()
            .route("/", get(async || "answer").post(async |body: String| body))
            .route("/slow", post(async |_: String| sleep(REQUEST_TIMEOUT * 3).await))
            .route("/stream", get(async move || Body::from_stream(endless())));
        tokio::spawn(http::serve(connections, routes));
        server
    }

    fn unserved() -> (Self, Connections<Backlog>) {
        let (sender, backlog) = mpsc::unbounded_channel();
        (Self(sender), Connections::new(Backlog(backlog), LIMIT))
    }

    async fn send(&self, text: &str) -> DuplexStream {
        let (mut ours, theirs) = duplex(1 << 16);
        self.0.send(theirs).unwrap();
        ours.write_all(text.as_bytes()).await.unwrap();
        ours
    }

    async fn send_many(&self, count: usize, text: &str) -> Vec<DuplexStream> {
        stream::iter(0..count).then(|_| self.send(text)).collect().await
    }
}

async fn is_answered(stream: &mut DuplexStream) -> bool {
    let mut start = [0; 12];
    stream.read_exact(&mut start).await.is_ok() && start == *b"HTTP/1.1 200"
}

fn is_open(stream: &mut DuplexStream) -> bool {
    stream.read_to_end(&mut Vec::new()).now_or_never().is_none()
}

#[tokio::test(start_paused = true)]
async fn connections_that_stall_at_any_point_give_way_to_a_real_sender() {
    for stalled in ["", HALF_A_HEAD, HALF_A_BODY, ASK, STREAM] {
        let (server, began) = (Server::start(), Instant::now());
        let mut crowd = server.send_many(3 * LIMIT, stalled).await;
        assert!(is_answered(&mut server.send(ASK).await).await, "{stalled}");
        assert!(began.elapsed() < REQUEST_TIMEOUT / 5, "{stalled}");
        assert_eq!(crowd.iter_mut().map(is_open).filter(|it| *it).count(), LIMIT - 1, "{stalled}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_silent_a_slow_and_an_idle_connection_are_closed_in_time() {
    let server = Server::start();
    let mut all = [server.send("").await, server.send(HALF_A_HEAD).await, server.send(ASK).await];
    sleep(REQUEST_TIMEOUT - GRACE).await;
    all[1].write_all(b"t").await.unwrap();
    assert_eq!(all.each_mut().map(is_open), [true; 3]);
    sleep(GRACE * 2).await;
    assert_eq!(all.each_mut().map(is_open), [false; 3]);
}

#[tokio::test(start_paused = true)]
async fn a_request_that_is_being_worked_on_and_a_stream_outlast_a_flood() {
    let server = Server::start();
    let slow = "POST /slow HTTP/1.1\r\nhost: x\r\ncontent-length: 2\r\n\r\n{}";
    let (mut working, mut streaming) = (server.send(slow).await, server.send(STREAM).await);
    let _crowd = server.send_many(5 * LIMIT, "").await;
    assert!(is_answered(&mut working).await);
    assert!(is_open(&mut streaming));
}

#[tokio::test(start_paused = true)]
async fn a_command_that_never_comes_loses_its_place() {
    let (server, mut connections) = Server::unserved();
    let _silent = server.send("").await;
    let (mut stream, slot) = connections.accept().await;
    let waited = slot.receive(stream.read_u8()).await;
    assert_eq!(waited.unwrap_err().kind(), io::ErrorKind::TimedOut);
}
