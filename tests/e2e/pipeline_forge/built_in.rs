//! The templates that ship for pull requests.

use serde_json::json;
use tollgate_fakes::slack::APPROVER;

use super::*;
use crate::assert_has;

async fn reviews(enabling: &'static str, reviewers: [&str; 3]) {
    let mut world = world(enabling).await;
    for name in reviewers {
        let finding =
            json!({"file": "NOTES.md", "severity": "low", "problem": format!("A flaw of {name}")});
        world.model.always(name, json!({ "findings": [finding] }));
    }
    world.model.always("verdict", json!({"verdict": "needs changes", "summary": "Three flaws."}));
    watch(&mut world, &["pull requests"]).await;
    let number = open_pull(&world, Seed::new("Add notes", "For us."), "notes").await;
    let card = world.slack.wait_card("approve").await;
    assert!(world.repo.pull(number).comments.is_empty());
    for name in reviewers {
        let asked = &world.model.requests(name)[0].text;
        assert_has(asked, &["+Notes on notes", "b/NOTES.md", "1: Notes on", "Indent with tabs."]);
        assert_has(&card.text(), &[&format!("A flaw of {name}")]);
    }
    world.slack.click(APPROVER, &card, "approve").await;
    world.message("Reviewed #1: it needs changes").await;
    let [comment] = world.repo.pull(number).comments.try_into().unwrap();
    let letters = |text: &str| text.replace(|c: char| !c.is_alphanumeric(), "");
    let (said, _marker) = comment.body.split_once("<!--").unwrap();
    assert_has(said, &["Three flaws.", &world.repo.pull(number).head]);
    assert_has(&letters(&card.text()), &[&letters(said)]);
    world.quiet().await;
}

#[tokio::test]
async fn pr_review_posts_what_was_approved() {
    reviews("[pipelines.pr_review]\nenabled = true", ["risk", "architecture", "style"]).await;
}

#[tokio::test]
async fn a_review_is_framed_and_asked_for_in_the_team_s_language() {
    let mut world = world("[pipelines.pr_review]\nenabled = true").await;
    world.reconfigure("status.listen", "language = \"ko\"\nstatus.listen");
    let finding = json!({"file": "NOTES.md", "severity": "high", "problem": "오타"});
    world.model.always("risk", json!({ "findings": [finding] }));
    ["architecture", "style"].iter().for_each(|it| world.model.always(it, json!({"findings": []})));
    world
        .model
        .always("verdict", json!({"verdict": "has minor findings", "summary": "오타 하나."}));
    watch(&mut world, &["pull requests"]).await;
    let number = open_pull(&world, Seed::new("Add notes", "For us."), "notes").await;
    let card = world.slack.wait_card("approve").await;
    assert_has(&card.text(), &["이 리뷰를 게시할까요?"]);
    assert_has(&world.model.requests("risk")[0].text, &["Write in Korean."]);
    world.slack.click(APPROVER, &card, "approve").await;
    world.message("#1 리뷰 완료: 사소한 지적 있음").await;
    let [comment] = world.repo.pull(number).comments.try_into().unwrap();
    assert_has(&comment.body, &["## 리뷰: 사소한", "### 위험", "높음", "발견된 문제가 없습니다."]);
}

#[tokio::test]
async fn a_review_says_so_if_it_has_seen_only_the_diff() {
    let mut world = world("[pipelines.pr_review]\nenabled = true").await;
    world.reconfigure("checks = [", "clone_url = \"../nowhere.git\"\nchecks = [");
    for name in ["risk", "architecture", "style"] {
        world.model.always(name, json!({"findings": []}));
    }
    world.model.always("verdict", json!({"verdict": "looks good", "summary": "Fine."}));
    watch(&mut world, &["pull requests"]).await;
    open_pull(&world, Seed::new("Add notes", "For us."), "notes").await;
    assert_has(&world.slack.wait_card("approve").await.text(), &["Fine.", "saw only the diff"]);
}

#[tokio::test]
async fn cross_review_posts_what_was_approved() {
    let reviewers = ["security", "performance", "accessibility"];
    reviews("[pipelines.cross_review]\nenabled = true", reviewers).await;
}

#[tokio::test]
async fn a_member_s_pull_request_is_triaged_and_an_outsider_s_is_welcomed() {
    let both = "[pipelines]\npr_triage.enabled = true\nexternal_pr_welcome.enabled = true";
    let mut world = world(both).await;
    world.model.always("sort", json!({"kind": "docs"}));
    watch(&mut world, &["pull requests"]).await;
    let own = open_pull(&world, Seed::new("Add notes", ""), "notes").await;
    let other =
        open_pull(&world, Seed::new("Mend a typo", "").by_outsider("passer-by"), "typo").await;
    world.message("passer-by has opened a pull request").await;
    world.site.statuses_become(&["completed"; 2]).await;
    let (own, other) = (world.repo.issue(own), world.repo.issue(other));
    assert_eq!([own.labels.join(" "), other.labels.join(" ")], ["size/small docs", "external"]);
    assert_eq!((own.comments.len(), other.comments.len()), (0, 1));
    world.quiet().await;
}

#[tokio::test]
async fn release_notes_are_of_the_merged_and_the_digest_is_of_the_open() {
    let world = world("").await;
    let run = async |name| {
        let ran = world.site.run(&["pipeline", "run", name]).await.exits(0);
        ran.stdout + &ran.stderr
    };
    assert_has(&run("release_notes").await, &["Nothing has been merged"]);
    world.repo.merge(open_pull(&world, Seed::new("Export orders", "As CSV."), "merged").await);
    world.repo.close(open_pull(&world, Seed::new("Drop the tests", ""), "refused").await);
    open_pull(&world, Seed::new("Export invoices", ""), "open").await;
    world.github.set_page_cap(1);
    world
        .model
        .always("notes", json!({"features": ["Orders as CSV (#1)"], "fixes": [], "other": []}));
    assert_has(&run("release_notes").await, &["Orders as CSV", "Pull requests in these notes: 1"]);
    assert_has(&world.model.requests("notes")[0].text, &["#1 Export orders", "As CSV."]);
    assert_has(&run("pr_digest").await, &["Export invoices, by reporter", "Open pull requests: 1"]);
    assert_eq!(world.github.violations(), [""; 0]);
}
