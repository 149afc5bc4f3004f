//! Runs of Actions with their artifacts, and what `doctor` says of build targets.

use tollgate_events::Timestamp;
use tollgate_workflows::RepoPolicy;
use tollgate_workflows::conversation::BuildTarget;
use tollgate_workflows::effect::{Artifact, CiRun};

use super::*;
use crate::Level;
use crate::forge::trial::{BRANCH, assert_has, assert_refused};
use crate::forge::{Forge, runs};

async fn start(scene: &Scene, git_ref: &str) -> u64 {
    scene.github.set_permission("actions", Some("write"));
    scene.repo.workflow("ios.yml", &[]);
    scene.adapter.forge.dispatch(REPO, "ios.yml", Some(git_ref), &[].into()).await.unwrap().id
}

#[tokio::test]
async fn a_run_has_its_live_artifacts_or_in_the_end_does_without() {
    let scene = Scene::new(true).await;
    let id = start(&scene, BRANCH).await;
    let read = async |failures| runs::read(&*scene.adapter.forge, REPO, id, failures).await;
    scene.repo.add_artifact(id, "old");
    scene.repo.expire_artifacts(id);
    let url = scene.repo.add_artifact(id, "app");
    assert_eq!(read(0).await.unwrap().artifacts, []);
    scene.repo.end_run(id, &[("build", "success")]);
    let CiRun { number, commit, artifacts, .. } = read(0).await.unwrap();
    assert_eq!((number, commit), (Some(1), Some(scene.origin.git(&["rev-parse", BRANCH]).await)));
    assert_eq!(artifacts, [Artifact { name: "app".into(), url }]);

    scene.github.on("/artifacts").answer(fake::GitHub::error(403, "No"));
    scene.github.on("/artifacts").always().answer(fake::GitHub::error(502, "Down"));
    assert_has(&read(0).await.unwrap().artifacts_problem.unwrap(), &["list the artifacts"]);
    assert!(read(0).await.is_err());
    assert_eq!(read(3).await.unwrap().conclusion.as_deref(), Some("success"));
}

#[tokio::test]
async fn a_lost_run_is_found_only_if_it_is_surely_ours() {
    for as_app in [false, true] {
        let scene = Scene::new(as_app).await;
        scene.github.set_page_cap(2);
        let find = async |since, known: &[u64]| {
            let found =
                scene.adapter.forge.find_run(REPO, "ios.yml", TRUNK, Timestamp(since), known);
            found.await.map(|run| run.map(|run| run.id))
        };
        let ours = start(&scene, TRUNK).await;
        start(&scene, BRANCH).await;
        scene.repo.set_run_actor(start(&scene, TRUNK).await, "writer");
        assert_eq!(find(0, &[]).await, Ok(Some(ours)));
        assert_eq!(find(u64::MAX, &[]).await, Ok(None));
        let second = start(&scene, TRUNK).await;
        assert_refused(find(0, &[]).await, "2 runs of ios.yml");
        assert_eq!(find(0, &[ours]).await, Ok(Some(second)));
    }
}

#[tokio::test]
async fn doctor_says_why_a_target_cannot_be_started() {
    let scene = Scene::new(true).await;
    let mut policy = RepoPolicy::new(scene.trial.repo.clone());
    let inputs = [("env".into(), vec!["dev".into()])].into();
    let target = BuildTarget { workflow: "ios.yml".into(), inputs, ..BuildTarget::default() };
    policy.builds.insert("ios".into(), target);
    let failures = async || {
        let findings = scene
            .adapter
            .forge
            .check(&[RepoToCheck { policy: &policy, delivers: false }])
            .await
            .into_iter();
        String::from_iter(findings.filter(|it| it.level == Level::Failure).map(|it| it.text))
    };
    assert_has(&failures().await, &["Actions (write)", "not on the default branch"]);
    scene.github.set_permission("actions", Some("write"));
    for (file, says) in [
        ("on: push", "Add `workflow_dispatch`"),
        ("on: workflow_dispatch", "declares no input env"),
        ("on: {workflow_dispatch: {inputs: {env: {options: [prod]}}}}", "has no option dev"),
        (
            "on: {workflow_dispatch: {inputs: {env: {}, os: {required: true}}}}",
            "requires the input os",
        ),
    ] {
        scene.repo.file(".github/workflows/ios.yml", file);
        assert_has(&failures().await, &[says]);
    }
    scene.repo.workflow("ios.yml", &["env"]);
    assert_eq!(failures().await, "");
}
