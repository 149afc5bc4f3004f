//! HTTP/1.1 on a listener with limits.

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use axum::Router;
use axum::body::{Body, Bytes, HttpBody};
use axum::serve::Listener;
use http::Request;
use hyper::body::{Frame, Incoming, SizeHint};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tower::ServiceExt;

use super::{Connections, Phase, REQUEST_TIMEOUT, Slot, share_of_descriptors};

/// Bounds the memory that a head which never ends can take up.
const MAX_HEAD_BYTES: usize = 64 << 10;

/// A body at whose end the connection enters its next phase.
struct Tracked {
    body: Body,
    next: Option<(Arc<Slot>, Phase)>,
}

/// Never returns. It takes at most a quarter of the process's descriptors.
pub async fn serve_http(listener: impl Listener, routes: Router) {
    serve(Connections::new(listener, share_of_descriptors(4)), routes).await;
}

pub(super) async fn serve(mut connections: Connections<impl Listener>, routes: Router) {
    loop {
        let (stream, slot) = connections.accept().await;
        let (evicted, slot, routes) = (slot.evicted.clone(), Arc::new(slot), routes.clone());
        let service = service_fn(move |request: Request<Incoming>| {
            let (slot, routes) = (slot.clone(), routes.clone());
            async move {
                slot.enter(Phase::Receiving);
                let request =
                    request.map(|it| Tracked::until(Body::new(it), &slot, Phase::Working));
                let response = routes.oneshot(request).await?;
                slot.enter(Phase::Sending);
                Ok::<_, Infallible>(response.map(|it| Tracked::until(it, &slot, Phase::Receiving)))
            }
        });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(REQUEST_TIMEOUT)
            .max_buf_size(MAX_HEAD_BYTES)
            .serve_connection(TokioIo::new(stream), service);
        tokio::spawn(evicted.run_until_cancelled_owned(connection));
    }
}

impl Tracked {
    fn until(body: Body, slot: &Arc<Slot>, next: Phase) -> Self {
        let mut tracked = Self { body, next: Some((slot.clone(), next)) };
        if tracked.body.is_end_stream() {
            tracked.end();
        }
        tracked
    }

    fn end(&mut self) {
        if let Some((slot, phase)) = self.next.take() {
            slot.enter(phase);
        }
    }
}

impl HttpBody for Tracked {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(context));
        if frame.is_none() {
            self.end();
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for Tracked {
    fn drop(&mut self) {
        self.end();
    }
}
