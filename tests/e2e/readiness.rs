//! `/readyz` follows each service, with and without traffic.

use std::time::Duration;

use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};
use tollgate_fakes::slack::CHANNEL;
use tollgate_fakes::{Answer, GitHub, Model, Slack, eventually};
use tollgate_rig::{Setup, Transport, World};

use crate::{assert_has, served, unserved, usual};

/// Not served yet. Its services are checked, and alerts raised, without the usual minutes.
/// A part that has not answered yet counts as down, so the time until an alert outlasts a slow start.
pub(crate) async fn watchful(setup: Setup) -> World {
    let world = unserved(setup).await;
    world.reconfigure("runtime = {", "runtime = { check_every = \"50ms\", alert_after = \"2s\",");
    world
}

async fn parts(world: &World) -> Value {
    let (status, body) = world.get("/readyz").await;
    let body: Value = body.parse().unwrap();
    let all_ok = body["parts"].as_object().unwrap().values().all(|verdict| verdict == "ok");
    assert_eq!(status, if all_ok { 200 } else { 503 });
    body["parts"].clone()
}

/// Waits until the part's verdict is `ok`, or else holds this text.
pub(crate) async fn part_says(world: &World, part: &str, text: &str) {
    let deadline = Instant::now() + Duration::from_secs(30);
    loop {
        let parts = parts(world).await;
        let verdict = parts[part].as_str().unwrap();
        if verdict == text || (text != "ok" && verdict.contains(text)) {
            return;
        }
        assert!(Instant::now() < deadline, "{part} never said `{text}`: {parts}");
        sleep(Duration::from_millis(20)).await;
    }
}

#[tokio::test]
async fn each_service_is_seen_to_fail_and_to_recover_without_any_traffic() {
    for (transport, enterprise_app) in [(Transport::Socket, false), (Transport::Http, true)] {
        let mut world = watchful(Setup { transport, enterprise_app, ..Setup::default() }).await;
        world.serve().await;
        let (slack, github, model) = (&*world.slack, &*world.github, &*world.model);
        let account = if enterprise_app { "GET /app" } else { "GET /user" };
        for (part, server, route, answer, said) in [
            ("slack", slack, "auth.test", Slack::error("invalid_auth"), "SLACK_BOT_TOKEN"),
            ("slack", slack, "auth.test", Answer::text(401, "No"), "SLACK_BOT_TOKEN"),
            ("github", github, account, GitHub::error(401, "Bad credentials"), "GITHUB_TOKEN"),
            ("github", github, account, Answer::gateway_error(503), "503"),
            ("model", model, "GET /models", Answer::text(401, "No"), "OPENAI_API_KEY"),
            ("model", model, "GET /models", Model::server_error(500), "500"),
        ] {
            part_says(&world, part, "ok").await;
            let fault = server.on(route).always().answer(answer);
            part_says(&world, part, said).await;
            fault.release();
            part_says(&world, part, "ok").await;
        }
        assert!(world.model.calls_to("chat/completions").is_empty());
        world.quiet().await;
    }
}

#[tokio::test]
async fn wrong_keys_and_a_dead_address_show_from_the_start() {
    let mut world = unserved(Setup { transport: Transport::Http, ..Setup::default() }).await;
    world.site.set_env("SLACK_BOT_TOKEN", "xoxb-revoked");
    world.site.set_env("OPENAI_API_KEY", "sk-revoked");
    // Bound, so that it stays ours, and not listening.
    let dead = tokio::net::TcpSocket::new_v4().unwrap();
    dead.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    world.reconfigure(&world.github.api_url(), &format!("http://{}", dead.local_addr().unwrap()));
    world.serve().await;
    part_says(&world, "slack", "invalid_auth").await;
    part_says(&world, "github", "could not be reached").await;
    part_says(&world, "model", "refused the key").await;
    let parts = parts(&world).await;
    assert_eq!((&parts["disk"], &parts["log"]), (&json!("ok"), &json!("ok")));
    assert_has(&world.stop_by(Signal::TERM).await.exits(0).stderr, &["SLACK_BOT_TOKEN"]);
}

#[tokio::test]
async fn no_quota_lasts_until_a_paid_call_works() {
    let mut world = watchful(Setup::default()).await;
    world.serve().await;
    world.model.on("chat/completions").answer(Model::insufficient_quota());
    world.request("feat").await;
    world.slack.wait_card("retry").await;
    let pings = || world.model.calls_to("GET /models").len();
    let before = pings();
    eventually("more pings", || (pings() > before + 2).then_some(())).await;
    assert_has(parts(&world).await["model"].as_str().unwrap(), &["Add credit"]);
    world.choose("retry").await;
    part_says(&world, "model", "ok").await;
}

#[tokio::test]
async fn a_refusal_met_by_work_shows_before_the_next_check_and_heals_by_itself() {
    let world = usual().await;
    world.github.on("GET /contents/*").answer(GitHub::error(401, "Bad credentials"));
    let ping = world.github.on("GET /user").hold_then_act();
    world.request("feat").await;
    part_says(&world, "github", "Bad credentials").await;
    ping.release();
    part_says(&world, "github", "ok").await;
}

#[tokio::test]
async fn what_concerns_one_request_leaves_it_ready() {
    let mut world = unserved(Setup::default()).await;
    world.model.on("GET /models").always().answer(Answer::text(404, "Not Found"));
    world.serve().await;
    world.slack.set_member(CHANNEL, false);
    world.github.on("GET /issues").always().answer(GitHub::error(410, "Issues are disabled"));
    world.request("feat").await;
    world.message("not_in_channel").await;
    eventually("GitHub's refusal", || world.github.calls_to("GET /issues").pop()).await;
    world.site.rests().await;
    let names = ["disk", "github", "log", "model", "slack", "slack_socket"];
    assert_eq!(parts(&world).await, names.map(|name| (name, "ok")).into_iter().collect::<Value>());
}

#[tokio::test]
async fn a_model_that_is_not_named_is_no_part() {
    let world = served(Setup { without_model: true, ..Setup::default() }).await;
    assert!(parts(&world).await.get("model").is_none());
}

#[tokio::test]
async fn a_refusal_that_only_work_meets_outlasts_the_pings() {
    let mut world = watchful(Setup::default()).await;
    world.serve().await;
    world.model.on("chat/completions").answer(Answer::text(401, "No"));
    world.request("feat").await;
    world.slack.wait_card("retry").await;
    let pings = || world.model.calls_to("GET /models").len();
    let before = pings();
    eventually("more pings", || (pings() > before + 2).then_some(())).await;
    assert_has(parts(&world).await["model"].as_str().unwrap(), &["OPENAI_API_KEY"]);
    world.choose("retry").await;
    part_says(&world, "model", "ok").await;
}
