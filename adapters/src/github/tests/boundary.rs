//! What CI would run on our branches, and what `doctor` says of the boundary.

use fake::Protection::{Classic, Ruleset};
use tollgate_workflows::RepoPolicy;

use super::*;
use crate::Level;
use crate::forge::ForgeApi;
use crate::forge::harness::BRANCH;

async fn reasons(fixture: &Fixture, base: Option<&str>) -> Vec<String> {
    fixture.adapter.api.ci_reasons(REPO, base, "ai/issue-1-x").await.unwrap()
}

#[tokio::test]
async fn each_sign_of_ci_is_a_reason() {
    let fixture = Fixture::new(true).await;
    let (repo, head) = (&fixture.repo, fixture.origin.git(&["rev-parse", TRUNK]).await);
    assert_eq!(reasons(&fixture, None).await, [""; 0]);
    repo.file(".github/workflows/release.yml", "on: {push: {branches: [develop]}}");
    repo.file(".github/workflows/README.md", "Notes").file("README.md", "Notes");
    repo.check_commit(&head, fake::Check::new("release", "success").log("Done"));
    assert_eq!(reasons(&fixture, None).await, [""; 0]);

    repo.file(".github/workflows/a #1.yaml", "on: [push, create]")
        .file(".github/workflows/b.yml", "{");
    repo.file(".circleci/config.yml", "").check_commit(&head, fake::Check::new("build", "success"));
    repo.status_of_commit(&head, "jenkins", "success", "");
    assert_eq!(
        reasons(&fixture, None).await,
        [
            ".github/workflows/a #1.yaml in develop runs on push, create.",
            "The triggers of .github/workflows/b.yml in develop are not understood.",
            ".circleci sets up another CI.",
            "other-ci runs checks on develop.",
            "jenkins reports a status on develop.",
        ]
    );
}

#[tokio::test]
async fn another_base_has_its_own_workflows_and_some_of_the_default_branch() {
    let fixture = Fixture::new(false).await;
    fixture.repo.file(".github/workflows/a.yml", "on: [push, pull_request_target]");
    fixture.repo.file_on(BRANCH, ".github/workflows/b.yml", "on: pull_request");
    assert_eq!(
        reasons(&fixture, Some(BRANCH)).await,
        [
            &format!(".github/workflows/b.yml in {BRANCH} runs on pull_request."),
            ".github/workflows/a.yml in develop runs on pull_request_target.",
        ]
    );
}

#[tokio::test]
async fn a_refusal_is_a_reason_and_an_outage_is_a_failure() {
    let fixture = Fixture::new(false).await;
    assert!(reasons(&fixture, Some("missing")).await[0].contains("refused to list the files"));
    fixture.github.set_permission("checks", None);
    let [reason] = reasons(&fixture, None).await.try_into().unwrap();
    assert!(reason.contains("refused to list the check runs"), "{reason}");
    for status in [401, 502] {
        fixture.github.on("GET /workflows").answer(fake::GitHub::error(status, "No"));
        assert!(fixture.adapter.api.ci_reasons(REPO, None, "ai/x").await.is_err());
    }
}

async fn assert_finds(fixture: &Fixture, level: Level, words: &str) {
    let policy = RepoPolicy::new(fixture.harness.repo.clone());
    let findings =
        fixture.adapter.api.check(&[RepoToCheck { policy: &policy, delivers: true }]).await;
    assert!(
        findings.iter().any(|it| it.level == level && it.text.contains(words)),
        "{words}: {findings:#?}"
    );
    assert!(
        fixture.github.calls().iter().all(|it| it.method == "GET" || it.path.ends_with("_tokens"))
    );
}

#[tokio::test]
async fn doctor_warns_until_a_ruleset_stops_both_pushing_and_merging() {
    for as_app in [false, true] {
        let fixture = Fixture::new(as_app).await;
        fixture.repo.protect(BRANCH, Ruleset { approvals: 1, bypass: "never" });
        for (approvals, bypass, level, words) in [
            (1, "always", Level::Warning, "could push to and merge into develop."),
            (1, "pull_requests_only", Level::Warning, "could merge into develop."),
            (0, "never", Level::Warning, "could merge into develop."),
            (1, "never", Level::Ok, "can neither push to develop"),
        ] {
            fixture.repo.protect(TRUNK, Ruleset { approvals, bypass });
            assert_finds(&fixture, level, words).await;
        }
    }
}

#[tokio::test]
async fn doctor_trusts_classic_protection_only_as_far_as_it_can_read_it() {
    let fixture = Fixture::new(true).await;
    fixture.repo.protect(TRUNK, Classic { approvals: 1, binds_admins: false });
    assert_finds(&fixture, Level::Warning, "unless rules that it may not read").await;
    fixture.github.set_permission("administration", Some("read"));
    assert_finds(&fixture, Level::Ok, "can neither push").await;

    for (binds_admins, words) in [(false, "could push to"), (true, "could lift the protection")] {
        let fixture = Fixture::new(false).await;
        fixture
            .repo
            .set_access(fake::TOKEN_LOGIN, "admin")
            .protect(TRUNK, Classic { approvals: 1, binds_admins });
        assert_finds(&fixture, Level::Warning, words).await;
    }
}

#[tokio::test]
async fn doctor_names_needless_rights_and_ci() {
    let fixture = Fixture::new(false).await;
    assert_finds(&fixture, Level::Ok, "the role Write, and GitHub does not list").await;
    fixture.github.set_scopes("read:org, repo, workflow");
    fixture.repo.set_access(fake::TOKEN_LOGIN, "admin");
    assert_finds(&fixture, Level::Warning, "not need: the role Admin, the scope workflow.").await;

    let fixture = Fixture::new(true).await;
    assert_finds(&fixture, Level::Ok, "contents (write)").await;
    assert_finds(&fixture, Level::Ok, "No CI").await;
    fixture.github.set_permission("workflows", Some("write"));
    fixture.repo.file(".github/workflows/ci.yml", "on: {push: {branches: ['ai/**']}}");
    assert_finds(&fixture, Level::Warning, "not need: workflows (write).").await;
    assert_finds(&fixture, Level::Warning, "ci.yml in develop runs on push.").await;
}
