//! Runs of Actions with their artifacts, and what `doctor` says of build targets.

use tollgate_events::Timestamp;
use tollgate_workflows::conversation::BuildTarget;
use tollgate_workflows::effect::{Artifact, CiRun, FindCiRun};
use tollgate_workflows::{RepoPolicy, english};

use super::*;
use crate::Level;
use crate::forge::harness::{BRANCH, assert_has, assert_refused, dispatch_of};
use crate::forge::{RunsApi, runs};

async fn start(fixture: &Fixture, git_ref: &str) -> u64 {
    fixture.github.set_permission("actions", Some("write"));
    fixture.repo.workflow("ios.yml", &[]);
    fixture.adapter.api.dispatch(REPO, &dispatch_of("ios.yml", Some(git_ref))).await.unwrap().id
}

#[tokio::test]
async fn a_run_has_its_live_artifacts_or_in_the_end_does_without() {
    let fixture = Fixture::new(true).await;
    let id = start(&fixture, BRANCH).await;
    let read = async |failures| runs::read(&*fixture.adapter.api, REPO, id, failures).await;
    fixture.repo.add_artifact(id, "old");
    fixture.repo.expire_artifacts(id);
    let url = fixture.repo.add_artifact(id, "app");
    assert_eq!(read(0).await.unwrap().artifacts, []);
    fixture.repo.end_run(id, &[("build", "success")]);
    let CiRun { number, commit, artifacts, .. } = read(0).await.unwrap();
    assert_eq!((number, commit), (Some(1), Some(fixture.origin.git(&["rev-parse", BRANCH]).await)));
    assert_eq!(artifacts, [Artifact { name: "app".into(), url }]);

    fixture.github.on("/artifacts").answer(fake::GitHub::error(403, "No"));
    fixture.github.on("/artifacts").always().answer(fake::GitHub::error(502, "Down"));
    assert_has(
        &english(&read(0).await.unwrap().artifacts_problem.unwrap()),
        &["list the artifacts"],
    );
    assert!(read(0).await.is_err());
    assert_eq!(read(3).await.unwrap().conclusion.as_deref(), Some("success"));
}

#[tokio::test]
async fn a_lost_run_is_found_only_if_it_is_surely_ours() {
    for as_app in [false, true] {
        let fixture = Fixture::new(as_app).await;
        fixture.github.set_page_cap(2);
        let find = async |since, known: &[u64]| {
            let (workflow, git_ref, since) = ("ios.yml".into(), TRUNK.into(), Timestamp(since));
            let call =
                FindCiRun { repo: fixture.repo(), workflow, git_ref, since, known: known.into() };
            fixture.perform(call).await.map(|run| run.map(|run| run.id))
        };
        let ours = start(&fixture, TRUNK).await;
        start(&fixture, BRANCH).await;
        fixture.repo.set_run_actor(start(&fixture, TRUNK).await, "writer");
        assert_eq!(find(0, &[]).await, Ok(Some(ours)));
        assert_eq!(find(u64::MAX, &[]).await, Ok(None));
        let second = start(&fixture, TRUNK).await;
        assert_refused(find(0, &[]).await, "2 runs of ios.yml");
        assert_eq!(find(0, &[ours]).await, Ok(Some(second)));
    }
}

#[tokio::test]
async fn doctor_says_why_a_target_cannot_be_started() {
    let fixture = Fixture::new(true).await;
    let mut policy = RepoPolicy::new(fixture.harness.repo.clone());
    let inputs = [("env".into(), vec!["dev".into()])].into();
    let target = BuildTarget { workflow: "ios.yml".into(), inputs, ..BuildTarget::default() };
    policy.builds.insert("ios".into(), target);
    let failures = async || {
        let findings = fixture
            .adapter
            .api
            .check(&[RepoToCheck { policy: &policy, delivers: false }])
            .await
            .into_iter();
        String::from_iter(findings.filter(|it| it.level == Level::Failure).map(|it| it.text))
    };
    assert_has(&failures().await, &["Actions (write)", "not on the default branch"]);
    fixture.github.set_permission("actions", Some("write"));
    for (file, says) in [
        ("on: push", "Add `workflow_dispatch`"),
        ("on: workflow_dispatch", "declares no input env"),
        ("on: {workflow_dispatch: {inputs: {env: {options: [prod]}}}}", "has no option dev"),
        (
            "on: {workflow_dispatch: {inputs: {env: {}, os: {required: true}}}}",
            "requires the input os",
        ),
    ] {
        fixture.repo.file(".github/workflows/ios.yml", file);
        assert_has(&failures().await, &[says]);
    }
    fixture.repo.workflow("ios.yml", &["env"]);
    assert_eq!(failures().await, "");
}
