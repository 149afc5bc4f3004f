//! Our own commit status among a project's pipelines.

use serde_json::json;
use tollgate_events::run::FailureKind;
use tollgate_fakes::Answer;
use tollgate_workflows::{RepoPolicy, english};

use super::*;
use crate::Level;
use crate::forge::harness::dispatch_of;
use crate::forge::{ForgeDoctor, RepoToCheck};

async fn set(it: &Fixture<GitLab>, passed: bool) -> Fallible<()> {
    it.harness.perform(it.harness.status(&it.head().await, passed)).await
}

async fn concerns(it: &Fixture<GitLab>, number: u64) -> Vec<String> {
    let concerns = it.harness.poll(number, &[]).await.unwrap().concerns;
    concerns.iter().map(|concern| english(&concern.title)).collect()
}

#[tokio::test]
async fn a_pipeline_that_fails_only_for_it_is_no_concern() {
    let it = gitlab().await;
    let (number, repo) = (it.add_pull().await, it.fake().gitlab().1);
    repo.fail_ci(number, "flaky", "");
    repo.pass_ci(number, "flaky");
    set(&it, false).await.unwrap();
    assert_eq!(concerns(&it, number).await, [""; 0]);
    repo.status_of_commit(&it.head().await, "jenkins", "failed");
    assert_eq!(concerns(&it, number).await, ["CI failed: jenkins."]);
}

#[tokio::test]
async fn it_joins_the_merge_request_s_own_pipeline() {
    let it = gitlab().await;
    let (number, repo) = (it.add_pull().await, it.fake().gitlab().1);
    repo.run_merge_request_ci(number, "lint", "failed");
    repo.pass_ci(number, "docs");
    set(&it, true).await.unwrap();
    let (sent, run) = (it.fake().calls_to("POST /statuses/*")[0].json(), &repo.runs()[0]);
    assert_eq!((&sent["pipeline_id"], &sent["ref"]), (&json!(run.id), &json!(run.git_ref)));
}

#[tokio::test]
async fn a_pipeline_of_its_own_does_not_hide_one_that_started_meanwhile() {
    for passed in [true, false] {
        let it = gitlab().await;
        let (number, repo) = (it.add_pull().await, it.fake().gitlab().1);
        repo.run_merge_request_ci(number, "lint", "failed");
        it.fake().on("GET /pipelines").answer(Answer::json(200, json!([])));
        set(&it, passed).await.unwrap();
        assert_eq!(concerns(&it, number).await, ["CI failed: lint."]);
    }
}

#[tokio::test]
async fn it_does_not_become_the_result_of_a_pipeline_that_ran_nothing() {
    let not_started = english(&text!(forge_ci_not_started, checks = "pipeline"));
    for (status, titles) in [("skipped", &[][..]), ("failed", &[not_started])] {
        let it = gitlab().await;
        let number = it.add_pull().await;
        it.fake().gitlab().1.end_ci_without_jobs(number, status);
        assert_refused(set(&it, true).await, "has run no job");
        assert_eq!(concerns(&it, number).await, titles);
    }
}

#[tokio::test]
async fn a_run_that_it_has_joined_ends_as_its_jobs_did() {
    let it = gitlab().await;
    let repo = it.fake().gitlab().1;
    repo.file_on(BRANCH, ".gitlab-ci.yml", "test: {script: make}");
    for status in ["success", "canceled", "failed"] {
        let id = it.dispatch(it.name(), &dispatch_of("nightly", Some(BRANCH))).await.unwrap().id;
        set(&it, false).await.unwrap();
        repo.end_run(id, &[("test", status)]);
        let run = it.ci_run(it.name(), id).await.unwrap();
        assert_eq!(run.conclusion.as_deref(), Some(status));
        assert_eq!(run.failed_jobs, Vec::from_iter((status == "failed").then_some("test")));
    }
}

#[tokio::test]
async fn a_write_that_meets_another_is_tried_again() {
    let it = gitlab().await;
    it.fake().on("POST /statuses/*").answer(fake::GitLab::error(409, "Conflict"));
    assert_eq!(set(&it, true).await.unwrap_err().kind, FailureKind::Transient);
}

#[tokio::test]
async fn a_token_from_before_it_gets_a_warning_and_a_refusal_that_name_the_permission() {
    let it = gitlab().await;
    let read = "User, Personal Access Token, Project, Member, Label, Repository, Work Item, \
                Merge Request, Branch, Protected Branch, Commit, Pipeline, Job";
    let read = Vec::from_iter(read.split(", ").map(|name| format!("{name}: Read")));
    let write = [
        "Code: Download",
        "Code: Push",
        "Work Item: Create",
        "Work Item: Update",
        "Merge Request: Create",
    ];
    let granted = Vec::from_iter(read.iter().map(String::as_str).chain(write));
    it.fake().gitlab().0.set_permissions(&granted);

    let policy = RepoPolicy::new(it.harness.repo());
    let findings = it.check(&[RepoToCheck { policy: &policy, delivers: true }]).await;
    let warning = "[Commit Status: Create, Merge Request: Update]";
    assert!(findings.iter().any(|it| it.text.contains(warning)), "{findings:#?}");
    assert!(findings.iter().all(|it| it.level != Level::Failure), "{findings:#?}");
    assert_refused(set(&it, true).await, "Commit Status: Create");
}
