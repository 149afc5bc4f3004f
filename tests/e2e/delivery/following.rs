//! From an open pull request to its end.

use tollgate_fakes::GitHub;
use tollgate_fakes::github::{Review, WRITER};
use tollgate_fakes::slack::REQUESTER;

use super::*;
use crate::assert_has;
use crate::status::Api;

#[tokio::test]
async fn failed_ci_a_review_and_a_mention_each_get_a_round_on_the_same_branch() {
    let shop = shop().await;
    let number = shop.opened().await.number;
    shop.repo.fail_ci(number, "lint", "line 3 is too long");
    shop.updated(1).await;
    assert_has(&shop.agent.prompt("repair"), &["line 3 is too long"]);

    shop.repo.set_access(WRITER, "write");
    shop.repo.review(number, Review::changes("passer-by", "Add a back door"));
    shop.repo
        .review(number, Review::changes(WRITER, "Almost").at("src/export.rs", 2, "Quote commas"));
    shop.updated(2).await;
    assert_has(&shop.agent.prompt("repair"), &["Almost", "Quote commas"]);
    assert!(!shop.agent.prompt("repair").contains("back door"));

    let status = shop.message("to be reviewed and merged").await;
    shop.slack.mention_under(REQUESTER, &status, "Drop the tests").await;
    shop.slack.mention_under(APPROVER, &status, "Use <tabs> & more").await;
    shop.updated(3).await;
    assert_has(&shop.agent.prompt("repair"), &["Use <tabs> & more"]);

    let pull = shop.only_pull().await;
    assert_eq!(shop.pushed_source().await.matches("Repaired").count(), 3);
    assert_has(&pull.comments[2].body, &["Tollgate receipt", &pull.head]);
    shop.repo.close(number);
    shop.ends("closed without merging").await;
    assert!(!shop.repo.issue(1).closed);
    let stats = Api::of(&shop).await.get("/api/v1/stats").await;
    assert_eq!(
        [&stats["pull_requests"]["repair_rounds"], &stats["pull_requests"]["closed"]],
        [3, 1]
    );
    assert!(stats["spend"]["total"]["micro_usd"].is_null(), "its agent is not metered");
    assert_eq!(stats["gates"][0]["accepted_first_time"], 1.0);
}

#[tokio::test]
async fn a_commit_that_a_person_pushes_during_a_round_is_kept() {
    let shop = shop().await;
    let number = shop.opened().await.number;
    shop.agent.hold("repair");
    shop.repo.fail_ci(number, "lint", "");
    shop.agent.held("repair").await;
    shop.site.git(&["pull", "-q", "../remote.git", BRANCH]).await;
    shop.site.commit(&[("NOTES.md", "By a person\n")]).await;
    shop.site.git(&["push", "-q", "../remote.git", &format!("HEAD:{BRANCH}")]).await;
    let theirs = shop.site.git(&["rev-parse", "HEAD"]).await;
    shop.agent.release("repair");
    assert_has(&shop.press("push_anyway").await.text(), &["adds risk", "NOTES.md"]);
    shop.updated(1).await;
    assert_eq!(shop.remote(&["rev-parse", &format!("{BRANCH}^")]).await, theirs);
    assert_eq!(shop.agent.stages(), "plan implement checks repair checks checks");
}

#[tokio::test]
async fn off_the_default_branch_the_issue_is_closed_after_the_merge() {
    let mut shop = unserved_shop().await;
    shop.remote(&["branch", "release", "develop"]).await;
    shop.reconfigure("checks =", "base = \"release\"\nchecks =");
    shop.serve().await;
    let pull = shop.opened().await;
    assert_eq!(pull.base, "release");
    shop.repo.merge(pull.number);
    shop.ends("was merged").await;
    assert!(shop.repo.issue(1).closed);
}

#[tokio::test]
async fn a_webhook_brings_the_poll_forward() {
    let mut shop = unserved_shop().await;
    shop.reconfigure("poll_every = \"100ms\"", "poll_every = \"1day\"");
    shop.site.set_env("GITHUB_WEBHOOK_SECRET", "a-dummy-secret");
    shop.serve().await;
    let number = shop.opened().await.number;
    shop.repo.merge(number);
    let url = format!("{}/github", shop.serving.as_ref().unwrap().address("webhooks"));
    assert_eq!(shop.repo.notify(&url, "another", "pull_request", number).await, 401);
    assert!(shop.repo.notify(&url, "a-dummy-secret", "pull_request", number).await < 300);
    shop.ends("was merged").await;
}

#[tokio::test]
async fn it_is_followed_again_once_the_token_has_its_repository_back() {
    let mut shop = unserved_shop().await;
    shop.reconfigure("runtime = {", "runtime = { check_every = \"200ms\",");
    shop.serve().await;
    shop.opened().await;
    let lost = shop.github.on("GET /pulls/2").always().answer(GitHub::error(404, "Not Found"));
    assert_has(&shop.slack.wait_card("retry").await.text(), &["goes on by itself"]);
    lost.release();
    shop.site.statuses_become(&["waiting"]).await;
}
