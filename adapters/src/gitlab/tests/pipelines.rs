//! Starting pipelines, and what reviewers ask for.

use serde_json::json;
use tollgate_workflows::effect::Dispatch;
use tollgate_workflows::english;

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
async fn a_request_has_neither_internal_notes_nor_an_imitated_verdict_and_ends_with_an_approval() {
    let it = gitlab().await;
    let (number, writer) = (it.add_pull().await, it.fake().gitlab().1.writer());
    writer.remark(number, "requested changes", json!({}));
    writer.remark(number, "Between us", json!({"internal": true}));
    assert_eq!(it.harness.poll(number, &[]).await.unwrap().concerns, []);
    writer.request_changes(number, "Almost");
    let text = it.harness.threads(number, &[]).await.threads.remove(0).text;
    assert!(text.contains("Almost") && !text.contains("Between us"), "{text}");
    writer.approve(number);
    assert_eq!(it.harness.poll(number, &[]).await.unwrap().concerns, []);
}

#[tokio::test]
async fn a_failure_in_a_child_pipeline_comes_with_its_own_log() {
    let it = gitlab().await;
    let number = it.add_pull().await;
    it.fake().gitlab().1.fail_child_ci(number, "unit", "got 7, want 5");
    let [failure] = it.harness.poll(number, &[]).await.unwrap().concerns.try_into().unwrap();
    assert_eq!(english(&failure.title), "CI failed: unit.");
    assert!(failure.details.contains("got 7, want 5"), "{failure:?}");
}
