//! The `/github` route, on a loopback listener.

use std::sync::{Arc, Mutex};

use axum::body::Body;
use serde_json::json;
use tokio::net::TcpListener;
use tollgate_actors::Rejection;
use tollgate_fakes::github::deliver;
use tower::ServiceExt;

use super::*;
use crate::forge::harness::BRANCH;
use crate::forge::webhook::route;
use crate::forge::webhook::{IssueChange, WebhookAction, WebhookEvent};
use crate::github::webhook::read;

const SECRET: &str = "dummy-secret";

type Received = Arc<Mutex<Vec<String>>>;

async fn listen(answer: Result<(), Rejection>) -> (String, Received) {
    let received = Received::default();
    let sink = received.clone();
    let url = serve(move |it| {
        sink.lock().unwrap().extend(it.branches.iter().map(|name| format!("{}:{name}", it.repo)));
        answer.clone()
    });
    (url.await, received)
}

async fn serve(
    receive: impl Fn(WebhookEvent) -> Result<(), Rejection> + Send + Sync + 'static,
) -> String {
    let routes = route("/github", SECRET.into(), read, move |it| std::future::ready(receive(it)));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/github", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, routes).into_future());
    url
}

fn status(state: &str) -> String {
    let branches = json!([{"name": "a"}, {"name": null}, {"name": "b"}]);
    json!({"repository": {"full_name": REPO}, "state": state, "branches": branches}).to_string()
}

#[tokio::test]
async fn each_event_is_news_of_its_branch() {
    let (fixture, (url, received)) = (Fixture::with_pull(false).await, listen(Ok(())).await);
    let events = "pull_request pull_request_review check_suite check_run workflow_run status";
    for event in events.split(' ') {
        assert_eq!(fixture.repo.notify(&url, SECRET, event, PULL).await, 200);
        assert_eq!(received.lock().unwrap().split_off(0), [format!("{REPO}:{BRANCH}")], "{event}");
    }
    let form = serde_urlencoded::to_string([("payload", status("failure"))]).unwrap();
    assert_eq!(deliver(&url, SECRET, "status", &form).await, 200);
    assert_eq!(*received.lock().unwrap(), ["acme/shop:a", "acme/shop:b"]);
}

#[tokio::test]
async fn what_triage_cares_about_is_an_issue_change() {
    let (fixture, (sender, changes)) =
        (Fixture::with_pull(false).await, std::sync::mpsc::channel());
    let url = serve(move |event| {
        sender.send(event.issue_change).unwrap();
        Ok(())
    })
    .await;
    let (writer, by) = (fixture.repo.writer(), Some(fake::account_id(fake::WRITER)));
    for (delivery, action) in [
        (writer.open("Check the app", "", &[]), Some(WebhookAction::Opened)),
        (writer.label(ISSUE, "stop"), None),
        (writer.unlabel(ISSUE, "stop"), Some(WebhookAction::Unlabelled(vec!["stop".into()]))),
        (writer.close(ISSUE), Some(WebhookAction::Closed)),
        (writer.reopen(ISSUE), Some(WebhookAction::Reopened)),
        (writer.comment(ISSUE, "Again"), Some(WebhookAction::Commented)),
        (writer.comment(PULL, "Again"), None),
    ] {
        assert_eq!(delivery.send(&url, SECRET).await, 200);
        let issue_change = action.map(|action| IssueChange { number: delivery.number, by, action });
        assert_eq!(changes.try_recv(), Ok(issue_change));
    }
}

#[tokio::test]
async fn anything_else_is_acknowledged_and_does_nothing() {
    let (url, received) = listen(Ok(())).await;
    for (event, body) in [
        ("ping", r#"{"zen": "Hello"}"#),
        ("issues", &status("failure")),
        ("check_run", &status("failure")),
        ("status", &status("pending")),
        ("pull_request", "[1]"),
    ] {
        assert_eq!(deliver(&url, SECRET, event, body).await, 200, "{event}");
    }
    assert!(received.lock().unwrap().is_empty());
    let (url, _) = listen(Err(Rejection::Busy)).await;
    assert_eq!(deliver(&url, SECRET, "status", &status("failure")).await, 503);
}

#[tokio::test]
async fn a_wrong_secret_or_a_bad_body_is_refused() {
    let (url, received) = listen(Ok(())).await;
    assert_eq!(deliver(&url, "another", "status", &status("failure")).await, 401);
    let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    for body in ["", "{", "payload=%7B", &nested(65), &nested(100_000)] {
        assert_eq!(deliver(&url, SECRET, "status", body).await, 400);
    }
    assert!(received.lock().unwrap().is_empty());
}

async fn post(signature: &str, body: Body) -> u16 {
    let secret = "It's a Secret to Everybody".into();
    let routes = route("/github", secret, read, |_| std::future::ready(Ok(())));
    let request = http::Request::post("/github").header("x-hub-signature-256", signature);
    routes.oneshot(request.body(body).unwrap()).await.unwrap().status().as_u16()
}

/// With the example in GitHub's documentation, whose body is signed but is no JSON.
#[tokio::test]
async fn only_the_whole_signature_passes() {
    let digest = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
    assert_eq!(post(&format!("sha256={digest}"), "Hello, World!".into()).await, 400);
    for wrong in ["", "sha256=", "sha256=7571", "sha256=zz", digest, &format!("sha1={digest}")] {
        assert_eq!(post(wrong, "Hello, World!".into()).await, 401, "{wrong}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_body_that_is_too_large_or_never_ends_is_refused() {
    assert_eq!(post("", vec![b' '; (4 << 20) + 1].into()).await, 413);
    let silence = futures_util::stream::pending::<std::io::Result<Vec<u8>>>();
    assert_eq!(post("", Body::from_stream(silence)).await, 408);
}
