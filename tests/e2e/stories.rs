//! From a command to an issue: every kind, and every choice.

use serde_json::{Value, json};
use tollgate_fakes::github::Seed;
use tollgate_fakes::slack::{CHANNEL, REQUESTER, TEAM_URL};
use tollgate_rig::replies::{self, with};
use tollgate_rig::{Setup, Transport};

use crate::{assert_has, seed_similar, served, unserved, usual};

#[tokio::test]
async fn a_feature_becomes_an_issue_only_once_accepted_over_either_transport() {
    for transport in [Transport::Socket, Transport::Http] {
        let world = served(Setup { transport, ..Setup::default() }).await;
        world.request("feat").await;
        let card = world.draft(1).await;
        assert_eq!(card.buttons(), ["accept", "revise", "edit", "restart", "cancel"]);
        assert_has(
            &card.text(),
            &[
                "Export orders as CSV",
                "A date filter",
                "Which time zone?",
                "Ordering: It owns the data.",
            ],
        );
        assert!(world.repo.created().is_empty());

        world.choose("accept").await;
        let issue = world.issue().await;
        assert_eq!(issue.title, "Export orders as CSV");
        assert!(issue.body.contains("Ordering") && !issue.body.contains("%)"), "{}", issue.body);
        assert_eq!(
            (issue.labels, issue.issue_type),
            (vec!["feat".to_owned()], Some("Feature".into()))
        );
        let headings = [
            "## About",
            "## Goal",
            "## Use cases",
            "## New features",
            "## Constraints",
            "## Domain rules",
        ];
        assert_has(&issue.body, &headings);
        assert_has(
            &issue.body,
            &[
                "## Acceptance criteria",
                "## Open questions",
                "Requested by requester",
                &format!("{TEAM_URL}archives/{CHANNEL}/p"),
            ],
        );
        let approved = &world.site.events("spec.drafted").await[0]["issue"]["body"];
        assert!(issue.body.starts_with(&format!("{}\n\n---\n", approved.as_str().unwrap())));
        let is_link = |message: &tollgate_fakes::slack::Message| {
            message.thread_ts.is_some()
                && json!(message.blocks).to_string().contains(&issue.html_url)
        };
        world.slack.wait_message("the link in the thread", is_link).await;
        assert_has(&world.slack.current(&card).unwrap().text(), &["Accept: chosen by"]);
    }
}

#[tokio::test]
async fn each_modal_has_its_fields_and_is_prefilled() {
    let world = usual().await;
    for (command, fields) in [
        ("/feat", "name background features constraints? design_requirements?"),
        ("/fix", "title symptom reproduction expected related_areas?"),
        ("/refactor", "target background as_is to_be constraints?"),
    ] {
        world.slack.command(REQUESTER, CHANNEL, command, "Vec<T> & more").await;
        let inputs = world.slack.wait_modal(REQUESTER).await.inputs();
        let names: Vec<_> = inputs
            .iter()
            .map(|input| format!("{}{}", input.block_id, if input.optional { "?" } else { "" }))
            .collect();
        assert_eq!(names.join(" "), fields);
        assert_eq!(inputs[0].initial.as_deref(), Some("Vec<T> & more"));
    }
}

#[tokio::test]
async fn a_fix_cites_the_code_that_was_found_and_marks_the_rest_unverified() {
    let world = usual().await;
    world.request("fix").await;
    world.choose("accept").await;
    let issue = world.issue().await;
    assert_eq!((issue.labels, issue.issue_type), (vec!["fix".to_owned()], Some("Bug".into())));
    assert_has(
        &issue.body,
        &["## Symptom", "## Reproduction", "## Expected", "**Suggestion:** Drop the filter."],
    );
    assert_has(
        &issue.body,
        &["1. Change the query. (src/export.rs:1-5)", "2. Update the report. (unverified)"],
    );
    assert_has(&world.model.requests("fix_spec")[0].text, &["pub fn export_orders"]);
}

#[tokio::test]
async fn a_refactor_leaves_out_a_type_that_the_organisation_lacks() {
    let world = usual().await;
    world.request("refactor").await;
    world.choose("accept").await;
    let issue = world.issue().await;
    assert_eq!((issue.labels, issue.issue_type), (vec!["refactor".to_owned()], None));
    assert_has(
        &issue.body,
        &["**As is:** All rows are held in memory.", "**To be:** Rows are streamed."],
    );
    assert_eq!(world.count_messages("dropped"), 0);
}

#[tokio::test]
async fn each_choice_about_a_similar_issue_has_its_effect() {
    for choice in ["create_independent", "extend_existing", "block_existing"] {
        let world = usual().await;
        let existing = seed_similar(&world);
        world.request("feat").await;
        let card = world.choose(choice).await;
        assert_has(
            &card.text(),
            &["#1 Export orders to a spreadsheet", "related", "Both export orders."],
        );
        world.choose("accept").await;
        let issue = world.issue().await;
        assert_eq!(issue.parent, (choice == "extend_existing").then_some(existing));
        assert_eq!(
            world.repo.issue(existing).blocked_by,
            Vec::from_iter((choice == "block_existing").then_some(issue.number))
        );
    }
}

#[tokio::test]
async fn rejecting_a_duplicate_ends_with_the_link_to_the_picked_issue() {
    let world = usual().await;
    world.repo.seed(Seed::new("Export orders to a spreadsheet", ""));
    let closed = world.repo.seed(Seed::new("CSV export for orders", "").closed());
    let verdict =
        |number| json!({ "number": number, "verdict": "duplicate", "reason": "The same." });
    world.model.always("similar_issues", json!({ "issues": [verdict(1), verdict(2)] }));
    world.request("feat").await;
    let card = world.slack.wait_card("reject_duplicate").await;
    assert_has(&card.text(), &["CSV export for orders>: closed"]);
    world.slack.choose(REQUESTER, &card, "pick", "2").await;
    world.slack.click_with(REQUESTER, &card, "reject_duplicate", &[("pick", "2")]).await;
    let notice = world.message("duplicate of #2").await;
    assert_has(&json!(notice.blocks).to_string(), &[&closed.html_url]);
    world.quiet().await;
    assert!(world.repo.created().is_empty() && world.model.requests("feat_spec").is_empty());
}

#[tokio::test]
async fn revise_edit_and_restart_each_give_a_new_revision() {
    let world = usual().await;
    world.model.once("bounded_contexts", replies::contexts(&["ordering", "Reporting"]));
    world.request("feat").await;
    let first = world.draft(1).await;
    assert_has(
        &first.text(),
        &["Proposed new contexts", "Proposed entry for ENCYCLOPEDIA.md: All about Reporting."],
    );

    world.model.once("feat_spec", with(replies::feat(), "goal", "A shorter goal."));
    world.fill_in(&first, "revise", &[("feedback", "Make it shorter")]).await;
    let second = world.draft(2).await;
    assert_has(&world.model.requests("feat_spec")[1].text, &["Make it shorter", "A date filter"]);
    assert_has(
        &second.text(),
        &["What changed", "- Finance gets its figures", "+ A shorter goal."],
    );

    world
        .fill_in(&second, "edit", &[("new_contexts", ""), ("new_features", "- An export button")])
        .await;
    world.draft(3).await;
    let edited = world.site.events("spec.drafted").await[2]["issue"]["body"].to_string();
    assert!(
        edited.contains("A shorter goal.")
            && !edited.contains("Reporting")
            && !edited.contains("date filter")
    );
    assert_eq!(world.model.requests("feat_spec").len(), 2);

    world.choose("restart").await;
    world.draft(4).await;
    assert_eq!(world.model.requests("bounded_contexts").len(), 2);
    world.choose("accept").await;
    assert_has(&world.issue().await.body, &["A date filter", "Revision 4 accepted by requester"]);
}

#[tokio::test]
async fn an_accepted_proposal_for_a_context_is_in_the_issue_whatever_the_template() {
    let repo =
        "feat = { labels = [\"idea\", \"triage\"], type = \"Task\", template = \"feat.md\" }";
    let mut world = unserved(Setup { repo, ..Setup::default() }).await;
    world.site.write("feat.md", "### Why\r\n{{ about }}\r\n");
    world.serve().await;
    world.model.always("bounded_contexts", replies::contexts(&["Reporting"]));
    world.request("feat").await;
    world.choose("accept").await;
    let issue = world.issue().await;
    assert_eq!(
        (issue.labels.join(","), issue.issue_type),
        ("idea,triage".into(), Some("Task".into()))
    );
    assert!(issue.body.starts_with("### Why\nFinance copies orders by hand."));
    assert_has(&issue.body, &["Proposed entry for ENCYCLOPEDIA.md: All about Reporting."]);
}

#[tokio::test]
async fn cancel_ends_it_at_either_gate() {
    let world = usual().await;
    seed_similar(&world);
    world.request("feat").await;
    world.choose("cancel").await;
    world.message("Cancelled by requester").await;
    world.quiet().await;

    world.request("feat").await;
    world.choose("create_independent").await;
    world.slack.click(REQUESTER, &world.draft(1).await, "cancel").await;
    world.quiet().await;
    assert!(world.site.workflows().await.iter().all(|row| row["status"] == "cancelled"));
    assert!(world.repo.created().is_empty());
}

#[tokio::test]
async fn a_channel_with_several_repositories_gets_a_picker_and_commands_can_be_renamed() {
    let more =
        "[[repos]]\nname = \"acme/app\"\nchannels = [\"*\"]\n[slack.commands]\nfeat = \"idea\"";
    let world = served(Setup { more, ..Setup::default() }).await;
    let app = world.github.repo("acme/app");
    app.file("README.md", "# App\n\nThe mobile app.");
    assert_has(
        &world.slack.command(REQUESTER, CHANNEL, "/feat", "").await.to_string(),
        &["no command /feat"],
    );
    world.slack.command(REQUESTER, CHANNEL, "/idea", "Dark mode").await;
    let modal = world.slack.wait_modal(REQUESTER).await;
    assert_eq!(modal.input("repo").options.len(), 2);
    let ack = world
        .slack
        .submit(
            REQUESTER,
            &modal,
            &[("repo", "acme/app"), ("background", "Night"), ("features", "Dark")],
        )
        .await;
    assert_eq!(ack, Value::Null);
    assert_has(
        &world.choose("accept").await.text(),
        &["no ENCYCLOPEDIA.md, so README.md was used", "Repository: acme/app"],
    );
    world.message("Created issue #1").await;
    assert_eq!((app.created().len(), world.repo.created().len()), (1, 0));
}

#[tokio::test]
async fn without_a_model_the_persons_own_words_fill_the_template() {
    let world = served(Setup { without_model: true, ..Setup::default() }).await;
    world.request("feat").await;
    assert_has(&world.choose("accept").await.text(), &["No model is in use"]);
    assert_has(&world.issue().await.body, &["## New features\n\nFinance needs the orders."]);
    assert!(world.model.calls().is_empty());
}
