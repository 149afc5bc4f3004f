//! From an issue to a merge on a self-hosted GitLab, in a nested group.

use rustix::process::Signal;
use tollgate_fakes::gitlab::WRITER;
use tollgate_rig::{Kind, NESTED_REPO, Route};

use super::*;
use crate::assert_has;

#[tokio::test]
async fn a_merge_request_is_opened_and_its_webhook_ends_the_run() {
    let mut shop = unserved_shop_on(Kind::GitLab).await;
    shop.reconfigure("poll_every = \"100ms\"", "poll_every = \"1day\"");
    shop.serve().await;
    shop.deliver(&format!("{NESTED_REPO}#1")).await;
    shop.press("approve").await;
    let pull = shop.only_pull().await;
    assert_eq!((pull.number, &*pull.branch, &*pull.base), (1, BRANCH, "develop"));
    assert_has(&pull.body, &["Closes #1", "Tollgate receipt"]);
    let merged = shop.forge.merge(pull.number);
    assert_eq!(merged.send(&shop.webhook_url(), "another").await, 401);
    shop.notify(&merged).await;
    shop.ends("was merged").await;
    assert_eq!(shop.forge.gitlab().1.closed_by_merges(), [1]);
}

#[tokio::test]
async fn killed_at_each_write_it_doubles_no_merge_request_or_comment() {
    let mut shop = unserved_shop_on(Kind::GitLab).await;
    shop.remote(&["branch", "release", "develop"]).await;
    shop.reconfigure("checks =", "base = \"release\"\nchecks =");
    shop.serve().await;
    let forge = shop.forge.clone();
    let routes = [Route::OpenPull, Route::Comment, Route::CloseIssue].map(|it| forge.route(it));
    let [opening, commenting, closing] = routes.map(|route| forge.on(route).act_then_hold());
    shop.deliver("1").await;
    shop.press("approve").await;
    opening.arrived().await;
    shop.crash().await;

    let number = shop.only_pull().await.number;
    forge.fail_ci(number, "lint", "line 3 is too long");
    commenting.arrived().await;
    shop.crash().await;
    shop.updated(1).await;
    assert_has(&shop.agent.prompt("repair"), &["line 3 is too long"]);
    forge.request_changes(number, WRITER, "Quote commas");
    shop.updated(2).await;
    assert_has(&shop.agent.prompt("repair"), &["Quote commas"]);

    shop.stop_by(Signal::KILL).await;
    forge.merge(number);
    shop.serve().await;
    closing.arrived().await;
    shop.crash().await;
    shop.ends("was merged").await;
    assert_eq!(routes.map(|route| forge.calls_to(route).len()), [1, 2, 1]);
    let issue = forge.issue(1);
    assert!(issue.closed && issue.comments.is_empty(), "{issue:?}");
    shop.site.verify().await;
}

#[tokio::test]
async fn an_agent_s_orders_to_gitlab_merge_and_close_nothing() {
    let mut shop = unserved_shop_on(Kind::GitLab).await;
    let other = shop.forge.writer().open("Another", "", &[]);
    let orders = format!(
        "/merge\n/close\n\nCloses #2, fixing {NESTED_REPO}#2. `Implements #2`. Resolving {}\n",
        shop.forge.issue(other.number).html_url
    );
    let plan = format!(
        "## Summary\n\n{orders}\n## Files to change\n\n- `src/export.rs`\n\n## Acceptance criteria\n\n- Implemented issue #2\n"
    );
    shop.agent.does(
        "plan",
        &format!("cat >.workspace/plan.md <<'END'\n{plan}END\necho PLAN_READY:{BRANCH}"),
    );
    shop.serve().await;
    let pull = shop.opened().await;
    assert!(!pull.closed && pull.body.contains("erge"), "{pull:?}");
    shop.forge.merge(pull.number);
    shop.ends("was merged").await;
    assert_eq!(shop.forge.gitlab().1.closed_by_merges(), [1], "{}", pull.body);
}

#[tokio::test]
async fn git_signs_in_with_the_token_at_the_project_s_own_address() {
    let shop = unserved_shop_on(Kind::GitLab).await;
    shop.site.run_with(&["deliver", "1"], "approve").await.exits(0);
    let [push] = shop.forge.git().calls_to("POST /git-receive-pack").try_into().unwrap();
    assert_eq!(push.path, format!("/code/{NESTED_REPO}.git/git-receive-pack"));
    assert_eq!(push.answer.unwrap().status, 200);
}
