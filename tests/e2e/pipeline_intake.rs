//! Pipelines that are started by a webhook or from Slack.

use serde_json::{Value, json};
use tollgate_fakes::hook;
use tollgate_fakes::slack::{APPROVER, BOT_USER, BYSTANDER, CHANNEL, Message, REQUESTER};
use tollgate_rig::{Setup, Transport, World};

use crate::{assert_has, unserved};

const SECRET: &str = "the-secret-of-ship";
const SHIP: &str = r#"
secret_env = "SHIP_SECRET"
steps.start = { kind = "trigger", on = "webhook", when = "event.skip is not defined" }
steps.built = { after = "start", body = "wait", signal = "built" }
steps.tested = { after = "built", body = "wait", signal = "tested" }
steps.done = { kind = "terminal", after = "tested", result = ["{{ event.tag }}", "{{ built }}", "{{ tested }}"] }
"#;
const GATED: &str = r#"
description = "Asks first"
inputs.what = {}
steps.start = { kind = "trigger", on = "manual" }
steps.ask = { after = "start", body = "human", show = "Release {{ what }}?" }
steps.say = { after = "ask", body = "post", text = "Released {{ what }} from {{ run.repo }}" }
"#;
const ECHO: &str = r#"
steps.start = { kind = "trigger", on = "message", channel = "C0ENG" }
steps.sort = { kind = "router", after = "start", routes = [{ when = "'help' in event.text", to = "say" }], default = [] }
steps.say = { after = "sort", body = "post", text = "Heard: {{ event.text }}" }
"#;

async fn with(templates: &[(&str, &str)], setup: Setup) -> World {
    let mut world = unserved(setup).await;
    for (name, text) in templates {
        world.site.write(format!("pipelines/{name}.toml"), text);
    }
    world.site.set_env("SHIP_SECRET", SECRET);
    world
}

fn url(world: &World, path: &str) -> String {
    format!("{}/hooks/{path}", world.serving.as_ref().unwrap().address("webhooks"))
}

async fn taken(world: &World, path: &str, headers: &[(&str, &str)], body: &str) -> Value {
    let (status, answer) = hook::send(&url(world, path), SECRET, headers, body).await;
    assert_eq!(status, 200, "{answer}");
    answer
}

fn signal(run: &Value, name: &str, value: u32) -> String {
    json!({ "run": run["id"], "signal": name, "value": value }).to_string()
}

#[tokio::test]
async fn a_webhook_and_an_early_signal_are_each_taken_once_across_a_crash() {
    let mut world = with(&[("ship", SHIP)], Setup::default()).await;
    world.serve().await;
    let (body, first) = (r#"{"tag":"v1"}"#, [("x-github-delivery", "1")]);
    let run = taken(&world, "ship", &first, body).await;
    assert_eq!(
        run,
        json!({ "id": run["id"], "repeated": false, "status": "waiting", "step": "built", "signals": ["built"], "result": null })
    );
    let early = signal(&run, "tested", 2);
    assert_eq!(taken(&world, "ship/signal", &[], &early).await, run);

    world.crash().await;
    for (path, headers, body) in [("ship", &first[..], body), ("ship/signal", &[], &early)] {
        let again = taken(&world, path, headers, body).await;
        assert_eq!((&again["id"], &again["repeated"]), (&run["id"], &json!(true)));
    }
    let key = [("idempotency-key", "2"), first[0]];
    for (value, repeated) in [(1, false), (9, true)] {
        let end = taken(&world, "ship/signal", &key, &signal(&run, "built", value)).await;
        assert_eq!((&end["status"], &end["repeated"]), (&json!("completed"), &json!(repeated)));
        assert_eq!(end["result"], json!(["v1", 1, 2]));
    }
    let late = signal(&run, "built", 3);
    assert_eq!(hook::send(&url(&world, "ship/signal"), SECRET, &[], &late).await.0, 409);

    // The key counts before GitHub's id, and a signal's key only within its run.
    let second = taken(&world, "ship", &key, body).await;
    let moved = taken(&world, "ship/signal", &key, &signal(&second, "built", 1)).await;
    assert_eq!((&moved["id"], &moved["step"]), (&second["id"], &json!("tested")));
    world.site.statuses_become(&["completed", "waiting"]).await;
}

#[tokio::test]
async fn a_hook_refuses_clearly_and_tells_a_stranger_nothing() {
    let more = "[pipelines.off]\nenabled = false";
    let templates = [("ship", SHIP), ("other", SHIP), ("off", SHIP)];
    let mut world = with(&templates, Setup { more, ..Setup::default() }).await;
    world.serve().await;
    let send =
        async |path, secret, body: &str| hook::send(&url(&world, path), secret, &[], body).await;
    let wrong = send("ship", "wrong", "{}").await;
    assert_eq!(wrong.0, 401);
    for (path, secret) in [
        ("nothing", SECRET),
        ("off", SECRET),
        ("hello", ""),
        ("hello/signal", ""),
        ("ship/signal", ""),
    ] {
        assert_eq!(send(path, secret, "{}").await, wrong, "{path}");
    }
    assert_eq!(taken(&world, "ship", &[], r#"{"skip":1}"#).await, json!({ "started": false }));
    let run = taken(&world, "ship", &[], "").await;
    assert_eq!(taken(&world, "ship", &[], "{ }").await["id"], run["id"]);
    for (path, body, status, why) in [
        ("ship", "tag=v1".into(), 400, "has to be JSON"),
        ("ship", "[".repeat(70) + &"]".repeat(70), 400, "nested"),
        ("ship", json!({ "tag": "x".repeat(3 << 20) }).to_string(), 422, "over the limit"),
        ("ship/signal", "{}".into(), 400, "missing field `run`"),
        ("ship/signal", signal(&run, "biult", 1), 422, "No step of this run waits for `biult`"),
        ("other/signal", signal(&run, "built", 1), 404, "no such run"),
    ] {
        let (got, answer) = send(path, SECRET, &body).await;
        assert_eq!(got, status, "{answer}");
        assert_has(&answer.to_string(), &[why]);
    }
    world.site.statuses_become(&["waiting"]).await;
    // As a repeat of a signal that the run has taken, it does not show the run either.
    let built = signal(&run, "built", 1);
    assert_eq!(send("ship/signal", SECRET, &built).await.0, 200);
    assert_eq!(send("other/signal", SECRET, &built).await.0, 404);
}

#[tokio::test]
async fn only_approvers_start_a_pipeline_in_slack_and_pass_its_gate() {
    let more = "[[repos]]\nname = \"acme/blog\"\nchannels = [\"C0ENG\"]";
    let mut world =
        with(&[("gated", GATED), ("ship", SHIP)], Setup { more, ..Setup::default() }).await;
    world.serve().await;
    let slack = &world.slack;
    let typed = "gated what=“the big one” repo=acme/shop";
    let list = slack.command(APPROVER, CHANNEL, "/pipeline", "").await.to_string();
    assert_has(&list, &["gated what=…: Asks first", "hello [name=…]"]);
    assert!(!list.contains("ship"), "{list}");
    for (user, typed, why) in [
        (REQUESTER, typed, "Only "),
        (APPROVER, "gatde", "no pipeline"),
        (APPROVER, "gated what=it", "repo=acme/shop, repo=acme/blog"),
        (APPROVER, "hello repo=acme/blog", "Only "),
    ] {
        let ack = slack.command(user, CHANNEL, "/pipeline", typed).await;
        assert_has(&ack.to_string(), &[why, typed]);
    }
    assert!(slack.messages().is_empty());

    let command = slack.build_command(APPROVER, CHANNEL, "/pipeline", typed);
    for delivery in [&command, &command.redelivery()] {
        assert_eq!(slack.deliver(delivery).await, Value::Null);
    }
    let gate = slack.wait_card("approve").await;
    assert_has(&gate.text(), &["Release the big one?"]);
    slack.click(BYSTANDER, &gate, "approve").await;
    world.ephemeral(BYSTANDER, "can do this").await;
    slack.click(APPROVER, &gate, "approve").await;
    world.message("Released the big one from acme/shop").await;
    world.quiet().await;

    slack.command(APPROVER, CHANNEL, "/pipeline", "gated what=more repo=acme/shop").await;
    slack.click(APPROVER, &slack.wait_card("reject").await, "reject").await;
    world.site.statuses_become(&["completed", "cancelled"]).await;
    world.quiet().await;
    assert_eq!(world.count_messages("Released"), 1);
}

#[tokio::test]
async fn a_persons_message_starts_one_run_which_is_silent_unless_it_has_something_to_say() {
    let setup = Setup { transport: Transport::Http, ..Setup::default() };
    let mut world = with(&[("echo", ECHO)], setup).await;
    world.serve().await;
    let slack = &world.slack;
    slack.add_channel("C0ELSE");
    let written =
        |user, channel, text| slack.build_event(&slack.plant(Message::new(user, channel, text)));
    let idle = written(REQUESTER, CHANNEL, "Good morning");
    let (mut edit, mut bots) =
        (written(REQUESTER, CHANNEL, "help"), written("U0CI", CHANNEL, "help"));
    edit.payload["event"]["subtype"] = json!("message_changed");
    bots.payload["event"]["bot_id"] = json!("B0CI");
    let reply = slack.build_reply(REQUESTER, CHANNEL, &slack.messages()[0].ts, "help");
    let (ours, elsewhere) =
        (written(BOT_USER, CHANNEL, "help"), written(REQUESTER, "C0ELSE", "help"));
    let asked = written(REQUESTER, CHANNEL, "help &amp; advice");
    let planted = slack.messages().len();
    for delivery in [&edit, &bots, &reply, &ours, &elsewhere, &idle] {
        slack.deliver(delivery).await;
    }
    world.site.statuses_become(&["completed"]).await;
    world.site.rests().await;
    assert_eq!(slack.messages().len(), planted);

    slack.deliver(&asked).await;
    world.crash().await;
    world.slack.deliver(&asked.redelivery()).await;
    world.message("Heard: help & advice").await;
    world.site.statuses_become(&["completed", "completed"]).await;
    world.quiet().await;
    assert_eq!(world.count_messages("Heard"), 1);
}

#[tokio::test]
async fn a_mention_is_heard_once_by_a_pipeline_and_answered_too() {
    let mut world = with(&[("echo", ECHO)], Setup::default()).await;
    world.serve().await;
    world.slack.mention(REQUESTER, CHANNEL, "help").await;
    world.message("Heard").await;
    world.message("changelog").await;
    assert_eq!(world.site.workflows().await.len(), 2);
}

#[tokio::test]
async fn doctor_names_what_keeps_a_pipeline_from_running() {
    let more = "[pipelines.off]\nenabled = false\n[pipelines.ship]\nchannel = \"C0SHIP\"";
    let (echo, broken) = (ECHO.replace(CHANNEL, "C0HELP"), GATED.replace("human", "humna"));
    let templates = [("ship", SHIP), ("off", SHIP), ("echo", &echo), ("broken", &broken)];
    let mut world = with(&templates, Setup { more, ..Setup::default() }).await;
    world.site.env.remove("SHIP_SECRET");
    for channel in ["C0SHIP", "C0HELP"] {
        world.slack.add_channel(channel);
        world.slack.set_member(channel, false);
    }
    let said = world.site.run(&["doctor"]).await.exits(1).stdout;
    assert_has(
        &said,
        &[
            "broken.toml, line 5",
            "off is disabled",
            "SHIP_SECRET",
            "not in C0SHIP",
            "not in C0HELP",
        ],
    );
}
