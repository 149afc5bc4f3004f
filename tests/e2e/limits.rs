//! Past each stated limit comes a refusal that names it, and everything else goes on working.

use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tollgate_fakes::slack::{APPROVER, CHANNEL, REQUESTER};
use tollgate_rig::replies::{self, with};
use tollgate_rig::{Setup, Transport, World};

use crate::{assert_has, repository, served, usual};

async fn over_http() -> World {
    served(Setup { transport: Transport::Http, ..Setup::default() }).await
}

/// Sends a request as far as it is given, and gives the wait for the answer.
async fn post(world: &World, header: &str, body: &str) -> impl Future<Output = String> + use<> {
    let address = world.serving.as_ref().unwrap().address("webhooks");
    let mut stream = TcpStream::connect(address.trim_start_matches("http://")).await.unwrap();
    let head = format!("POST /slack/events HTTP/1.1\r\nhost: x\r\nconnection: close\r\n{header}");
    stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).await.unwrap();
    async move {
        let mut answer = String::new();
        stream.read_to_string(&mut answer).await.unwrap();
        answer
    }
}

#[tokio::test]
async fn a_body_over_the_limit_is_refused_whether_or_not_its_length_is_announced() {
    let (world, limit) = (over_http().await, 4 << 20);
    let full = post(&world, &format!("content-length: {limit}"), &"x".repeat(limit)).await;
    assert_has(&full.await, &["401", "signature"]);
    let chunk = format!("{:x}\r\n{}", limit + 1, "x".repeat(limit + 1));
    for (header, body) in [("content-length: 4194305", ""), ("transfer-encoding: chunked", &chunk)]
    {
        let answer = post(&world, header, body).await.await;
        assert_has(&answer, &["413", "over the limit of 4194304 bytes"]);
    }
}

#[tokio::test]
async fn json_that_is_nested_too_deeply_is_refused() {
    let world = over_http().await;
    let nested = |depth| {
        let mut delivery = world.slack.build_url_verification("abc");
        delivery.payload["more"] = (1..depth).fold(Value::Null, |inner, _| json!([inner]));
        delivery
    };
    for depth in [65, 500] {
        let refusal = world.slack.try_deliver(&nested(depth)).await.unwrap_err();
        assert_has(&refusal, &["400", "nested over 64 deep"]);
    }
    assert_eq!(world.slack.deliver(&nested(64)).await["challenge"], "abc");
}

#[tokio::test]
async fn only_so_many_large_bodies_are_read_at_once_and_a_slow_one_loses_its_turn() {
    let (world, mut waits) = (over_http().await, JoinSet::new());
    let large = "x".repeat(130 << 10);
    for _ in 0..=128 {
        waits.spawn(post(&world, "content-length: 200000", &large).await);
    }
    world.request("feat").await;
    let mut answers = waits.join_all().await;
    answers.sort();
    assert_has(&answers.pop().unwrap(), &["HTTP/1.1 503", "128 requests are being read"]);
    for answer in answers {
        assert_has(&answer, &["HTTP/1.1 408", "did not arrive within 3s"]);
    }
}

#[tokio::test]
async fn a_person_who_acts_too_often_is_told_privately_and_loses_no_text() {
    const TOLD: &str = "over the limit of 60 actions a minute";
    for transport in [Transport::Socket, Transport::Http] {
        let world = served(Setup { transport, ..Setup::default() }).await;
        let slack = &world.slack;
        world.request("feat").await;
        let card = world.draft(1).await;
        slack.click(REQUESTER, &card, "revise").await;
        let modal = slack.wait_modal(REQUESTER).await;
        slack.reply(REQUESTER, CHANNEL, card.root_ts(), "A reply does not count.").await;
        for _ in 4..=60 {
            let ack = slack.command(REQUESTER, CHANNEL, "/feat", "").await;
            assert_has(&ack.to_string(), &["There is already"]);
        }

        slack.click(REQUESTER, &card, "accept").await;
        world.ephemeral(REQUESTER, TOLD).await;
        let ack = slack.submit(REQUESTER, &modal, &[("feedback", "Shorter.")]).await;
        assert_has(ack["errors"]["feedback"].as_str().unwrap(), &[TOLD]);
        slack.command(REQUESTER, CHANNEL, "/fix", "My words").await;
        assert_has(&world.ephemeral(REQUESTER, "My words").await.text(), &[TOLD]);
        assert_eq!((world.count_messages(TOLD), world.repo.created().len()), (0, 0));

        slack.click(APPROVER, &card, "accept").await;
        assert_has(&world.issue().await.body, &["Revision 1 accepted"]);
    }
}

#[tokio::test]
async fn a_models_answer_over_a_limit_waits_for_a_retry() {
    for (chars, calls, told) in [
        (2 << 20, 1, "over the limit of 2 MiB"),
        (200_000, 2, "over the limit of 200000 characters"),
    ] {
        let (world, reply) = (usual().await, with(replies::feat(), "about", "x".repeat(chars)));
        (0..calls).for_each(|_| world.model.once("feat_spec", reply.clone()));
        world.request("feat").await;
        assert_has(&world.choose("retry").await.text(), &[told]);
        world.draft(1).await;
    }
}

#[tokio::test]
async fn a_command_too_large_for_the_socket_is_refused_by_name() {
    let site = repository().await;
    let line = format!("revise {}\n", "결".repeat(3 << 20));
    let ran = site.run_with(&["request", "feat", "Export orders"], &line).await;
    ran.exits(1).says("over the limit of 8388608 bytes");
    assert_eq!(site.workflows().await[0]["status"], "waiting");
}

#[tokio::test]
async fn markdown_that_is_nested_thousands_deep_still_makes_a_draft() {
    let world = usual().await;
    let nest = |open: &str, close: &str| format!("{}x{}", open.repeat(2_000), close.repeat(2_000));
    let about = [nest("[", "](a)"), nest("*a ", " a*"), nest("`` ` ", "")].join("\n\n");
    let goal = [nest("> ", "\na"), nest("- ", "\na")].join("\n\n");
    world.model.once("feat_spec", with(with(replies::feat(), "about", &*about), "goal", &*goal));
    world.request("feat").await;
    world.choose("accept").await;
    let shown = world.issue().await.body.replace('\u{2060}', "");
    assert_has(&shown, &[&about, &format!("```\n{goal}\n```")]);
}
