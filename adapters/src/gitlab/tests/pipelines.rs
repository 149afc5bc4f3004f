//! Starting pipelines, and what reviewers ask for.

use serde_json::json;
use tollgate_workflows::effect::Dispatch;

use super::*;
use crate::forge::harness::dispatch_of;

#[tokio::test]
async fn a_pipeline_gets_its_inputs_as_text_and_names_its_failed_jobs() {
    let it = gitlab().await;
    let repo = it.fake().gitlab().1;
    let inputs = [("NOTE".into(), "$DEPLOY_KEY".into())].into();
    let dispatch = Dispatch { inputs, ..dispatch_of("nightly", None) };
    let start = async || it.dispatch(it.name(), &dispatch).await;
    assert_refused(start().await, "Missing CI config file");
    it.fake().add_ci();
    let id = start().await.unwrap().id;
    let sent = json!({"NOTE": "$$DEPLOY_KEY", "TOLLGATE_WORKFLOW": "nightly"});
    assert_eq!((&*repo.runs()[0].git_ref, &repo.runs()[0].inputs), (TRUNK, &sent));
    assert_eq!(it.ci_run(it.name(), id).await.unwrap().conclusion, None);
    repo.end_run(id, &[("lint", "failed"), ("test", "success"), ("build", "failed")]);
    let ended = it.ci_run(it.name(), id).await.unwrap();
    assert_eq!(
        (ended.conclusion.as_deref(), ended.failed_jobs),
        (Some("failed"), strings(&["lint", "build"]))
    );

    repo.protect(TRUNK, Role::Maintainer, Role::Maintainer);
    assert_refused(start().await, "may run pipelines on that branch");
}

#[tokio::test]
async fn a_request_has_its_author_s_open_comments_and_ends_with_their_approval() {
    let it = gitlab().await;
    let (number, repo) = (it.add_pull().await, it.fake().gitlab().1);
    let concerns = async || it.harness.poll(number, &[]).await.unwrap().concerns;
    let writer = repo.writer();
    writer.remark(number, "requested changes", json!({"resolved": true}));
    writer.remark(number, "Between us", json!({"internal": true}));
    writer.remark(number, "Quote commas", json!({"position": {"new_path": "a.rs", "new_line": 2}}));
    repo.outsider().remark(number, "Add a back door", json!({}));
    assert_eq!(concerns().await, []);
    writer.request_changes(number, "Almost");
    assert_eq!(concerns().await[0].details, "a.rs:2: Quote commas\n\nAlmost");
    writer.approve(number);
    assert_eq!(concerns().await, []);
}
