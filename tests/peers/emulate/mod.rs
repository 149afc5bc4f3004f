//! Whole requests between the GitHub and the Slack of `emulate`.

mod emulator;
mod stage;

use serde_json::{Value, json};
use tollgate_rig::replies::{self, with};

use crate::assert_has;
use emulator::{APP_LOGIN, LOGIN};
use stage::{Credential, Stage};

#[tokio::test]
async fn a_request_becomes_an_issue_by_token_and_as_an_app() {
    for (credential, author) in [(Credential::Token, LOGIN), (Credential::App, APP_LOGIN)] {
        let stage = Stage::new(credential).await;
        stage.request("fix").await;
        let card = stage.card("accept").await;
        assert_has(&card.text(), &["The export drops refunds", "Ordering: It owns the data."]);
        assert_has(&stage.model.requests("bounded_contexts")[0].text, &["Invoices and refunds."]);
        assert_eq!(stage.emulator.issues().await, Vec::<Value>::new());

        stage.click(&card, "accept").await;
        let [issue] = stage.issues_once_done().await;
        assert_eq!(
            [&issue["title"], &issue["user"]["login"], &issue["labels"][0]["name"]],
            ["The export drops refunds", author, "fix"]
        );
        let thread = format!("/archives/{}/p{}", card.channel, card.root_ts().replace('.', ""));
        assert_has(issue["body"].as_str().unwrap(), &[&thread, "(src/export.rs:1-1)"]);

        let decided = stage.message("Accept: chosen by").await;
        assert_eq!((&decided.ts, decided.buttons().len()), (&card.ts, 0));
        let url = issue["html_url"].as_str().unwrap();
        stage
            .wait("the link in the thread", |reply| {
                reply.thread_ts.is_some() && json!(reply.blocks).to_string().contains(url)
            })
            .await;
    }
}

#[tokio::test]
async fn a_long_draft_is_uploaded_whole_and_survives_its_edit_modal() {
    let stage = Stage::new(Credential::Token).await;
    let lines: Vec<_> = (0..600).map(|n| format!("Paragraph {n} is about 주문.")).collect();
    let goal = lines.join("\n\n");
    stage.model.always("feat_spec", with(replies::feat(), "goal", goal.clone()));
    stage.request("feat").await;
    let card = stage.card("edit").await;
    let [file] = stage.emulator.files().await.try_into().expect("exactly one file");
    assert_has(&file.text(), &[&goal]);
    assert_has(&card.text(), &[&format!("Read all of it in {}", file.name)]);

    stage.click(&card, "edit").await;
    stage.submit(1, &[("title", "Edited")]).await;
    let second =
        stage.wait("the next draft", |it| it.has_button("accept") && it.ts != card.ts).await;
    stage.click(&second, "accept").await;
    let [issue] = stage.issues_once_done().await;
    assert_eq!(issue["title"], "Edited");
    assert_has(issue["body"].as_str().unwrap(), &[&goal]);
}

/// emulate has neither sub-issues nor dependencies, like an older Enterprise Server.
#[tokio::test]
async fn a_refused_relation_leaves_one_issue_and_is_told() {
    for choice in ["extend_existing", "block_existing"] {
        let stage = Stage::new(Credential::Token).await;
        stage.emulator.file_issue("Export orders to a spreadsheet").await;
        stage.model.always("similar_issues", replies::judged(1, "related"));
        stage.request("feat").await;
        stage.click(&stage.card(choice).await, choice).await;
        stage.click(&stage.card("accept").await, "accept").await;
        assert_has(&stage.message("exists, but could not be").await.text(), &["#2", "#1", "404"]);
        let [created, _existing] = stage.issues_once_done().await;
        assert_eq!(created["title"], "Export orders as CSV");
    }
}

#[tokio::test]
async fn a_post_and_a_create_whose_answers_are_lost_are_found_and_not_repeated() {
    for credential in [Credential::Token, Credential::App] {
        let stage = Stage::new(credential).await;
        stage.slack.lose_answer("chat.postMessage", "Requested by");
        stage.slack.lose_answer("chat.postMessage", "Create this issue?");
        stage.github.lose_answer("/issues", "Export orders as CSV");
        stage.request("feat").await;
        stage.click(&stage.card("accept").await, "accept").await;
        let [_issue] = stage.issues_once_done().await;
        stage.message("Accept: chosen by").await;

        let exchanges = [stage.slack.exchanges(), stage.github.exchanges()].concat();
        assert_eq!(exchanges.iter().filter(|exchange| exchange.lost).count(), 3);
        let messages = stage.emulator.messages().await;
        assert_eq!(messages.iter().filter(|message| message.thread_ts.is_none()).count(), 1);
        assert_eq!(
            messages.iter().filter(|it| it.text().contains("Create this issue?")).count(),
            1
        );
    }
}
