//! What GitHub does that a careless client trips on.

use std::time::Duration;

use serde_json::{Value, json};
use tollgate_fakes::github::{APP_LOGIN, Seed};
use tollgate_fakes::slack::{CHANNEL, REQUESTER};
use tollgate_fakes::{Answer, GitHub};
use tollgate_rig::replies::{self, with};
use tollgate_rig::{Setup, World};

use crate::{assert_has, seed_similar, served, usual};

async fn last_shortlist(world: &World) -> Vec<Value> {
    world.site.events("spec.shortlisted").await.last().unwrap()["candidates"]
        .as_array()
        .unwrap()
        .clone()
}

#[tokio::test]
async fn a_create_that_errors_yet_worked_is_found_and_used() {
    for answer in [
        Answer::gateway_error(502),
        GitHub::error(422, "Validation Failed"),
        Answer::text(201, "{\"numb"),
    ] {
        let world = usual().await;
        world.github.set_page_cap(1);
        let create = world.github.on("POST /issues").act_then_answer(answer);
        world.request("feat").await;
        let card = world.draft(1).await;
        let lookup = world.github.on("GET /issues").hold_then_act();
        world.slack.click(REQUESTER, &card, "accept").await;
        lookup.arrived().await;
        world.repo.seed(Seed::new("Filed a moment later", ""));
        lookup.release();
        assert_eq!((world.issue().await.number, create.hits()), (1, 1));
    }
}

#[tokio::test]
async fn rate_limits_and_server_errors_are_waited_out() {
    let world = usual().await;
    let faults = [
        world.github.on("GET /contents/*").answer(GitHub::rate_limited(0)),
        world.github.on("GET /issues").times(2).answer(Answer::gateway_error(503)),
        world.github.on("POST /issues").answer(GitHub::secondary_rate_limited(1)),
        world.github.on("POST /issues").answer(GitHub::error(500, "Server Error")),
    ];
    world.request("feat").await;
    world.choose("accept").await;
    world.issue().await;
    assert_eq!(faults.map(|fault| fault.hits()), [1, 2, 1, 1]);
}

#[tokio::test]
async fn a_refusal_that_retries_cannot_fix_waits_for_a_person_with_its_remedy() {
    let world = usual().await;
    world.request("feat").await;
    let card = world.draft(1).await;
    world.repo.set_has_issues(false);
    world.slack.click(REQUESTER, &card, "accept").await;
    let failure = world.slack.wait_card("retry").await;
    assert_has(
        &failure.text(),
        &["GitHub refused to create the issue in acme/shop (410", "Turn on issues"],
    );
    assert_eq!(world.site.workflows().await[0]["status"], "failed");
    world.repo.set_has_issues(true);
    world.site.run(&["retry", &world.site.latest_id().await]).await.exits(0);
    world.issue().await;
}

#[tokio::test]
async fn a_dropped_label_and_a_refused_relation_are_told() {
    let world = usual().await;
    seed_similar(&world);
    world.repo.set_push(false);
    world.request("feat").await;
    world.choose("block_existing").await;
    world.choose("accept").await;
    assert!(world.issue().await.labels.is_empty());
    world.message("dropped the label feat, the type Feature").await;
    world.message("exists, but could not be marked as blocking #1").await;
}

#[tokio::test]
async fn every_page_is_indexed_without_pull_requests_and_later_only_changes_are_listed() {
    let mut world = usual().await;
    world.github.set_page_cap(7);
    world.repo.seed(Seed::new("Export orders as CSV", "").pull_request());
    for n in 0..30 {
        let age = Duration::from_hours(100 - n / 10);
        world.repo.seed(Seed::new(&format!("Orders page {n} is slow"), "").aged(age));
    }
    let best =
        world.repo.seed(Seed::new("Export the orders to CSV", "For finance.").closed()).number;
    world.request("feat").await;
    world.choose("cancel").await;
    let shortlist = last_shortlist(&world).await;
    assert_eq!(shortlist.len(), 20);
    assert_eq!(
        (&shortlist[0]["issue"]["number"], &shortlist[0]["open"]),
        (&json!(best), &json!(false))
    );
    assert!(shortlist.iter().all(|candidate| candidate["issue"]["number"] != 1));

    world.quiet().await;
    world.crash().await;
    world.repo.edit(5, "Export orders as CSV", "Finance needs the orders.");
    let listed = world.github.calls_to("GET /issues").len();
    world.request("feat").await;
    world.draft(1).await;
    let is_edited =
        |found: &Value| found["issue"]["number"] == 5 && found["title"] == "Export orders as CSV";
    assert!(last_shortlist(&world).await[..2].iter().any(is_edited));
    assert_eq!(world.github.calls_to("GET /issues").len(), listed + 1);
}

#[tokio::test]
async fn korean_japanese_and_chinese_issues_match() {
    let world = served(Setup { without_model: true, ..Setup::default() }).await;
    let cases = [
        ("주문 내역을 엑셀로 내보내기", "주문내역 엑셀 내보내기 기능"),
        ("注文履歴をエクスポートできない", "注文履歴のエクスポート"),
        ("购物车结算时优惠券失效", "结算时优惠券失效的问题"),
    ];
    let numbers = cases.map(|(title, _)| world.repo.seed(Seed::new(title, "")).number);
    for ((_, asked), number) in cases.into_iter().zip(numbers) {
        world.slack.command(REQUESTER, CHANNEL, "/feat", asked).await;
        let modal = world.slack.wait_modal(REQUESTER).await;
        world.slack.submit(REQUESTER, &modal, &[("background", asked), ("features", asked)]).await;
        assert_has(&world.choose("cancel").await.text(), &[&format!("#{number} "), "similar text"]);
        world.quiet().await;
    }
}

#[tokio::test]
async fn a_large_glossary_is_cut_to_its_best_sections() {
    let world = usual().await;
    let filler: String = (0..2_000)
        .map(|n| format!("## Area {n}\n\nWarehouse shelves and their robots, part {n}.\n\n"))
        .collect();
    world.repo.file(
        "ENCYCLOPEDIA.md",
        &format!("{filler}## Ordering\n\nOrders can be exported for finance.\n"),
    );
    world.model.always("bounded_contexts", replies::contexts(&["Ordering", "Area 77"]));
    world.request("feat").await;
    assert!(!world.draft(1).await.text().contains("Proposed"));
    let prompt = &world.model.requests("bounded_contexts")[0].text;
    assert!(prompt.len() < 16_000 && prompt.contains("Orders can be exported"), "{prompt}");
}

#[tokio::test]
async fn model_text_has_no_side_effect_and_that_is_said_before_approval() {
    let world = usual().await;
    world.model.always(
        "feat_spec",
        with(replies::feat(), "about", "Ask @acme/team. Fixes #1 <!-- tollgate:x/create -->"),
    );
    world.request("feat").await;
    let card = world.choose("accept").await;
    assert_has(
        &card.text(),
        &["a mention, a keyword that closes an issue, HTML or a hidden comment"],
    );
    let body = world.issue().await.body;
    assert!(!body.contains("@acme") && !body.contains("Fixes #1"), "{body}");
    assert_eq!(body.matches("<!--").count(), 1);
}

#[tokio::test]
async fn a_body_over_the_limit_cannot_be_accepted_until_it_is_shortened() {
    let world = usual().await;
    world.model.once(
        "feat_spec",
        with(replies::feat(), "goal", "A long sentence about it.\n".repeat(2_600)),
    );
    world.request("feat").await;
    let card = world.slack.wait_card("revise").await;
    assert_has(&card.text(), &["too long to accept"]);
    assert!(!card.has_button("accept"));
    world.fill_in(&card, "revise", &[("feedback", "Shorter")]).await;
    world.choose("accept").await;
    world.issue().await;
}

#[tokio::test]
async fn an_app_on_enterprise_takes_a_fresh_token_when_its_own_expires() {
    let world = served(Setup { enterprise_app: true, ..Setup::default() }).await;
    world.request("feat").await;
    let card = world.draft(1).await;
    let issued = world.github.tokens_issued();
    world.github.expire_tokens();
    world.github.on("POST /issues").act_then_answer(Answer::gateway_error(502));
    world.slack.click(REQUESTER, &card, "accept").await;
    assert_eq!(world.issue().await.author, APP_LOGIN);
    assert_eq!(world.github.tokens_issued(), issued + 1);
}

#[tokio::test]
async fn a_failed_code_search_leaves_the_steps_unverified() {
    let world = usual().await;
    world.github.git().on("/info/refs").answer(Answer::gateway_error(502));
    world.request("fix").await;
    world.message("The code search failed").await;
    assert_has(&world.draft(1).await.text(), &["Change the query. (unverified)"]);
}

#[tokio::test]
async fn even_after_a_refusal_a_create_is_looked_for_before_it_is_sent_again() {
    let world = usual().await;
    world.request("feat").await;
    let card = world.draft(1).await;
    world.github.on("POST /issues").act_then_answer(GitHub::error(422, "Validation Failed"));
    world.github.on("GET /issues").answer(Answer::gateway_error(502));
    world.slack.click(REQUESTER, &card, "accept").await;
    world.choose("retry").await;
    world.issue().await;
}

#[tokio::test]
async fn a_long_rate_limit_is_told_and_hands_the_request_back_on_cancel() {
    let world = usual().await;
    world.github.on("GET /issues").answer(GitHub::rate_limited(3_000));
    world.request("feat").await;
    assert_has(&world.message("keeps trying").await.text(), &["rate limit"]);
    world.slack.command(REQUESTER, CHANNEL, "/drop", "").await;
    assert_has(
        &world.message("in case it is needed again").await.text(),
        &["Finance needs the orders."],
    );
}

#[tokio::test]
async fn cancel_after_a_create_that_has_not_landed_says_so() {
    let world = usual().await;
    let creating = world.github.on("POST /issues").always().answer(Answer::gateway_error(502));
    world.request("feat").await;
    world.choose("accept").await;
    creating.arrived().await;
    world.slack.command(REQUESTER, CHANNEL, "/drop", "").await;
    world.message("No issue was created").await;
    assert!(world.repo.created().is_empty());
}
