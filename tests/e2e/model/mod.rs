//! A model that fails, refuses, or says what it should not.

pub(crate) mod providers;

use serde_json::json;
use tollgate_fakes::model::{API_KEY, Reply};
use tollgate_fakes::{Answer, Model};
use tollgate_rig::replies::{self, with};

use crate::{assert_has, seed_similar, usual};

#[tokio::test]
async fn a_reply_that_breaks_its_schema_is_repaired_once_and_every_call_is_costed() {
    let world = usual().await;
    world.model.once("feat_spec", with(replies::feat(), "use_cases", "not a list"));
    world.request("feat").await;
    world.draft(1).await;
    assert_has(
        &world.model.requests("feat_spec")[1].text,
        &["not a list", "does not fit the schema: use_cases"],
    );
    let usage = json!({ "model": "gpt-5-mini", "input_tokens": 1000, "cached_tokens": 200, "output_tokens": 100, "cost": 405 });
    let calls = world.site.events("run.model_called").await;
    assert_eq!(calls.iter().map(|call| &call["usage"]).collect::<Vec<_>>(), [&usage; 3]);
    assert_eq!(world.site.workflows().await[0]["cost_micro_usd"], 1215);
}

#[tokio::test]
async fn a_refusal_or_a_reply_that_stays_unusable_waits_for_a_retry() {
    for (reply, calls, told) in [
        (Reply::Refusal("I cannot help.".into()), 1, "The model refused: “I cannot help.”"),
        (Reply::Truncated("{\"title\": \"Ex".into()), 2, "Raise max_output_tokens"),
        (Reply::Text("Sure! Here it is.".into()), 2, "unusable twice"),
    ] {
        let world = usual().await;
        (0..calls).for_each(|_| world.model.once("feat_spec", reply.clone()));
        world.request("feat").await;
        let card = world.slack.wait_card("retry").await;
        assert_has(&card.text(), &["Failed while drafting", told]);
        assert_eq!(
            (card.buttons().join(" "), world.model.requests("feat_spec").len()),
            ("retry cancel".into(), calls)
        );
        world.choose("retry").await;
        world.choose("accept").await;
        world.issue().await;
    }
}

#[tokio::test]
async fn the_model_can_name_only_issues_on_the_shortlist() {
    let world = usual().await;
    seed_similar(&world);
    world.model.once("similar_issues", replies::judged(999, "duplicate"));
    world.request("feat").await;
    assert!(!world.slack.wait_card("reject_duplicate").await.text().contains("999"));
    assert_has(
        &world.model.requests("similar_issues")[1].text,
        &["Issue 999 is not on the shortlist"],
    );
}

#[tokio::test]
async fn rate_limits_and_server_errors_are_retried_whatever_their_shape() {
    let world = usual().await;
    let numeric_code =
        Answer::json(429, json!([{ "error": { "code": 429, "message": "Slow down" } }]));
    for answer in
        [Model::rate_limited(1), Model::server_error(500), numeric_code, Answer::gateway_error(502)]
    {
        world.model.on("chat/completions").answer(answer);
    }
    world.request("feat").await;
    world.draft(1).await;
    assert_eq!(world.model.calls_to("chat/completions").len(), 6);
}

#[tokio::test]
async fn no_quota_and_a_wrong_key_are_not_retried_and_no_secret_is_stored() {
    let world = usual().await;
    let wrong_key =
        Answer::json(401, json!({ "error": { "message": format!("Incorrect key {API_KEY}") } }));
    world.model.on("chat/completions").answer(Model::insufficient_quota());
    world.model.on("chat/completions").answer(wrong_key);
    world.request("feat").await;
    assert_has(&world.choose("retry").await.text(), &["Add credit"]);
    world.message("Check OPENAI_API_KEY").await;
    assert_eq!(world.model.calls_to("chat/completions").len(), 2);
    world.choose("retry").await;
    world.draft(1).await;
    let kept = world.site.run(&["export"]).await.stdout + &world.serving.as_ref().unwrap().stderr();
    assert!(world.site.env.values().all(|secret| !kept.contains(secret)));
}
