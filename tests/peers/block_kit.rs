//! Every kind of message and modal that the product sends, against slack_sdk's checks.

use serde_json::{Value, json};
use tollgate_fakes::model::Reply;
use tollgate_fakes::slack::{BYSTANDER, CHANNEL, REQUESTER};
use tollgate_fakes::{Call, Slack, github::Seed};
use tollgate_rig::replies::{self, with};
use tollgate_rig::{Setup, World};

use crate::{BINARY, assert_has, installed};

async fn served(more: &'static str) -> World {
    let mut world = World::new(BINARY, Setup { more, ..Setup::default() }).await;
    world.serve().await;
    world
}

async fn problems(surfaces: &[Value]) -> Vec<String> {
    serde_json::from_value(installed::python("block_kit.py", &[], &json!(surfaces)).await).unwrap()
}

/// Checks all that was sent, in calls and in these acknowledgements. `expected` shows that the
/// story did reach each thing that it is meant to cover.
async fn assert_valid(world: &World, acks: &[Value], expected: &[&str]) {
    let sent = world.slack.calls().iter().map(Call::json).chain(acks.to_vec()).collect::<Vec<_>>();
    let surfaces = sent.iter().map(|sent| sent.get("view").unwrap_or(sent));
    let surfaces: Vec<_> = surfaces.filter(|sent| sent["blocks"].is_array()).cloned().collect();
    assert_has(&json!(surfaces).to_string(), expected);
    assert_eq!(problems(&surfaces).await, Vec::<String>::new());
}

#[tokio::test]
async fn the_cards_and_modals_of_each_kind_of_request_are_valid() {
    for (kind, field) in [("feat", "features"), ("fix", "symptom"), ("refactor", "as_is")] {
        let world = served("").await;
        let long_title = format!("Export orders {}", "to a spreadsheet ".repeat(12));
        world.repo.seed(Seed::new(&long_title, "Finance wants CSV."));
        world.model.always("similar_issues", replies::judged(1, "related"));
        world.request(kind).await;
        world.choose("extend_existing").await;
        world.fill_in(&world.draft(1).await, "revise", &[("feedback", "Shorter")]).await;
        world.fill_in(&world.draft(2).await, "edit", &[("title", &long_title)]).await;
        world.slack.click(REQUESTER, &world.draft(3).await, "accept").await;
        world.issue().await;
        world.message("is now a sub-issue").await;
        let cards = ["Similar issues exist", "static_select", "What changed", "Accept: chosen by"];
        let field = format!(r#""block_id":"{field}""#);
        let modals = [&field, r#""block_id":"feedback""#, r#""block_id":"about""#];
        assert_valid(&world, &[], &[&cards[..], &modals, &["Created issue"]].concat()).await;
    }
}

#[tokio::test]
async fn rich_text_a_draft_that_overflows_and_its_split_inputs_are_valid() {
    let world = served("").await;
    let about = "**Bold** _and_ ~~gone~~ `code` [a link](https://docs.example/a)\n\n\
                 > Quoted\n\n1. one\n   - nested\n\n```\nfenced\n```";
    let goal = format!("{}{}", "A long sentence about it.\n\n".repeat(600), "가".repeat(4_000));
    world.model.always("feat_spec", with(with(replies::feat(), "about", about), "goal", goal));
    world.request("feat").await;
    world.fill_in(&world.draft(1).await, "edit", &[("title", "Edited")]).await;
    world.draft(2).await;
    let rich = ["rich_text_quote", "rich_text_list", "rich_text_preformatted", "docs.example"];
    assert_valid(&world, &[], &[&rich[..], &["Read all of it in", ", part 2"]].concat()).await;
}

#[tokio::test]
async fn failures_in_a_direct_message_and_in_the_thread_are_valid() {
    let world = served("").await;
    world.model.once("feat_spec", Reply::Refusal("I cannot help.".into()));
    world.slack.set_member(CHANNEL, false);
    world.request("feat").await;
    let direct = world.slack.wait_card("retry").await;
    world.slack.set_member(CHANNEL, true);
    world.slack.click(REQUESTER, &direct, "retry").await;
    world.slack.click(REQUESTER, &world.message("The model refused").await, "cancel").await;
    world.message("Cancelled by").await;
    assert_valid(&world, &[], &["not_in_channel", "Failed while drafting", "Cancelled by"]).await;
}

#[tokio::test]
async fn a_reminder_and_an_expired_card_are_valid() {
    let world = served("[gates]\nexpire_after = \"4s\"").await;
    world.request("feat").await;
    world.slack.wait_card("reopen").await;
    world.message("has expired").await;
    assert_valid(&world, &[], &["Reminder", "has expired", r#""action_id":"reopen""#]).await;
}

#[tokio::test]
async fn the_picker_and_what_one_person_alone_is_shown_are_valid() {
    let world = served("[[repos]]\nname = \"acme/app\"\nchannels = [\"*\"]").await;
    let slack = &world.slack;
    slack.command(REQUESTER, CHANNEL, "/feat", "Opened early").await;
    let early = slack.wait_modal(REQUESTER).await;
    slack.command(REQUESTER, CHANNEL, "/feat", "Export orders as CSV").await;
    let values = [("repo", "acme/shop"), ("background", "Finance"), ("features", "A button")];
    slack.submit(REQUESTER, &slack.wait_modal(REQUESTER).await, &values).await;
    let card = world.draft(1).await;

    let mut acks = vec![
        slack.submit(REQUESTER, &early, &values).await,
        slack.command(REQUESTER, CHANNEL, "/fix", "A second thought").await,
    ];
    world.ephemeral(REQUESTER, "Opened early").await;
    // The refusal then goes to the click's response_url.
    slack.on("chat.postEphemeral").answer(Slack::error("channel_not_found"));
    slack.click(BYSTANDER, &card, "accept").await;
    world.ephemeral(BYSTANDER, "Only the requester").await;
    slack.mention_under(REQUESTER, &card, "Use semicolons").await;
    world.draft(2).await;
    acks.push(slack.command(REQUESTER, CHANNEL, "/drop", "").await);

    let picker = [r#""block_id":"repo""#, "initial_option"];
    let private = ["A second thought", "replace_original", "Your request is cancelled"];
    assert_valid(&world, &acks, &[&picker[..], &private].concat()).await;
}

#[tokio::test]
async fn the_check_finds_each_kind_of_mistake() {
    let text = |length| json!({ "type": "plain_text", "text": "x".repeat(length) });
    let message = |block| json!({ "blocks": [block] });
    let button = json!({ "type": "button", "action_id": "a", "text": text(76) });
    let select =
        json!({ "type": "static_select", "options": [{ "text": text(76), "value": "a" }] });
    let input = json!({ "type": "plain_text_input", "action_id": "a".repeat(256) });
    let section = json!({ "type": "rich_text_section", "elements": [{ "type": "bold" }] });
    let mistakes = [
        (message(json!({ "type": "header", "text": text(151) })), "150"),
        (message(json!({ "type": "section", "text": text(3001) })), "3000"),
        (message(json!({ "type": "actions", "elements": [button] })), "75"),
        (message(json!({ "type": "actions", "elements": [select] })), "75"),
        (message(json!({ "type": "input", "label": text(1), "element": input })), "255"),
        (message(json!({ "type": "paragraph" })), "Unknown block"),
        (message(json!({ "type": "rich_text", "elements": [section] })), "Unknown element"),
        (json!({ "type": "modal", "title": text(25), "blocks": [{ "type": "divider" }] }), "24"),
    ];
    let (surfaces, expected): (Vec<_>, Vec<_>) = mistakes.into_iter().unzip();
    let problems = problems(&surfaces).await;
    assert_eq!(problems.len(), expected.len(), "{problems:#?}");
    problems.iter().zip(expected).for_each(|(problem, part)| assert_has(problem, &[part]));
}
