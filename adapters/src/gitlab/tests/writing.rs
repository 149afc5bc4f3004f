//! Quick actions, labels and links.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use tollgate_events::forge::Relation;
use tollgate_workflows::effect::{NewPull, Topic};
use tollgate_workflows::english;

use super::*;

const ORDERS: &str = "Done.\n/close\n\n/label ~urgent\r\n/MERGE";

#[tokio::test]
async fn no_text_of_ours_runs_a_quick_action() {
    let it = gitlab().await;
    it.create(&it.new_issue("Export", &[]), ORDERS).await.unwrap();
    it.harness.open(&NewPull { body: ORDERS.into(), ..it.origin.new_pull().await }).await.unwrap();
    for on in [Topic::Issue(1), Topic::Pull(1)] {
        it.comment(it.name(), on, ORDERS).await.unwrap();
    }
    let (issue, pull) = (it.fake().issue(1), it.fake().pull(1));
    assert!(!issue.closed && issue.labels.is_empty() && !pull.closed);
    assert_eq!(issue.comments[0].body, "Done.\n\\/close\n\n\\/label ~urgent\n\\/MERGE");
}

#[tokio::test]
async fn a_branch_that_does_not_show_yet_is_waited_for() {
    let it = gitlab().await;
    let pull = NewPull { branch: "late".into(), ..it.origin.new_pull().await };
    let failure = it.harness.open(&pull).await.unwrap_err();
    assert_eq!(failure.kind, tollgate_events::run::FailureKind::Transient, "{failure}");
}

/// The fake reads Markdown with a real parser, and the adapter does not.
#[tokio::test]
async fn no_mix_of_fences_quotes_and_lists_hides_one_from_the_adapter() {
    let it = gitlab().await;
    let on = Topic::Issue(it.add_issue("Export", &[]).await.number);
    let lines = "((| |   |    |\t|- |> )(```|````|``` a|~~~|`|<pre>|</pre>|<!--|-->|a|)(|\t)\r?\n|/close\n){1,9}/close";
    let mut runner = TestRunner::deterministic();
    for _ in 0..tollgate_cases::cases(1_000).cases {
        let text = lines.new_tree(&mut runner).unwrap().current();
        it.comment(it.name(), on, &text).await.unwrap();
        assert_eq!(it.fake().quick_actions(), [""; 0], "{text:?}");
    }
}

#[tokio::test]
async fn a_long_title_is_cut_and_a_label_that_is_left_off_is_named() {
    let it = gitlab().await;
    let dropped = async |labels| {
        let created = it.create(&it.new_issue(&"題".repeat(300), labels), "").await.unwrap();
        Vec::from_iter(created.dropped.iter().map(english))
    };
    assert_eq!(dropped(&["a,b", "c"]).await, ["the label a,b"]);
    let label = async |name| it.label(it.name(), Topic::Issue(1), &strings(&[name]), &[]).await;
    assert_refused(label("a,b").await, "no comma");
    it.fake().gitlab().1.set_access(TOKEN_LOGIN, Role::Guest);
    assert_eq!(dropped(&["c"]).await, ["the label c"]);
    assert_refused(label("d").await, "the role Developer");
}

#[tokio::test]
async fn on_premium_a_scoped_label_displaces_another_without_an_error() {
    let it = gitlab().await;
    it.fake().gitlab().0.set_premium();
    let on = Topic::Issue(it.add_issue("Export", &["web", "ai::in-progress"]).await.number);
    it.label(it.name(), on, &strings(&["ai::mr-open", "ai::needs-human"]), &[]).await.unwrap();
    assert_eq!(it.fake().issue(1).labels, ["web", "ai::needs-human"]);
}

#[tokio::test]
async fn without_premium_a_blocking_issue_is_only_related() {
    let it = gitlab().await;
    let (server, repo) = it.fake().gitlab();
    let blocks = Relation::Blocks(it.add_issue("Export", &[]).await);
    let (second, third) = (it.add_issue("Second", &[]).await, it.add_issue("Third", &[]).await);
    assert_refused(it.relate(it.name(), &second, &blocks).await, "need GitLab Premium");
    assert_eq!(it.is_related(it.name(), &second, &blocks).await, Ok(false));
    server.set_premium();
    for _ in 0..2 {
        it.relate(it.name(), &third, &blocks).await.unwrap();
    }
    assert_eq!(repo.links(), [(2, "relates_to".into(), 1), (3, "blocks".into(), 1)]);
}

#[tokio::test]
async fn a_merge_request_takes_the_projects_defaults_for_squashing_and_deleting() {
    let it = gitlab().await;
    let repo = it.fake().gitlab().1;
    let options =
        [("never", false), ("default_off", false), ("default_on", true), ("always", true)];
    for (number, (option, squashes)) in (1..).zip(options) {
        let deletes = number % 2 == 0;
        repo.set("squash_option", option).set("remove_source_branch_after_merge", deletes);
        it.harness.open(&it.origin.new_pull().await).await.unwrap();
        let path = format!("/merge_requests/{number}");
        let made: serde_json::Value =
            it.project(it.name()).call("read".into(), path).json().await.unwrap();
        assert!(
            made["squash"] == squashes && made["force_remove_source_branch"] == deletes,
            "{made}"
        );
        repo.close_pull(number);
    }
}

#[tokio::test]
async fn an_update_runs_no_quick_action_of_ours_or_of_anybody_else_s() {
    let it = gitlab().await;
    let number = it.add_pull().await;
    it.fake().set_pull_body(number, "Mine\n\n/merge");
    for _ in 0..2 {
        it.harness.update(number, "/close", true).await.unwrap();
    }
    assert_eq!(it.fake().quick_actions(), [""; 0]);
    assert_eq!(it.fake().calls_to("PUT /merge_requests/*").len(), 1);
}
