//! The password for git, and what `doctor` says of permissions.

use secrecy::ExposeSecret;
use serde_json::json;
use tollgate_workflows::RepoPolicy;

use super::*;
use crate::Level;
use crate::forge::harness::assert_refused;
use crate::workspace::GitCredential;

const WRITE_STATUSES: &str = "Commit statuses (write)";

#[tokio::test]
async fn git_gets_the_token_or_a_fresh_one_for_just_that_repository() {
    let fixture = Fixture::new(false).await;
    let password = GitHub::new(fixture.options.clone()).unwrap().password(REPO).await;
    assert_eq!(password.unwrap().expose_secret(), fake::TOKEN);

    let fixture = Fixture::new(true).await;
    let github = GitHub::new(fixture.options.clone()).unwrap();
    let (first, second) =
        (github.password(REPO).await.unwrap(), github.password(REPO).await.unwrap());
    assert!(first.expose_secret().starts_with("ghs_"));
    assert_ne!(first.expose_secret(), second.expose_secret());
    assert_eq!(
        fixture.github.calls_to("/access_tokens")[0].json()["repositories"],
        json!(["shop"])
    );
    fixture.repo.set_app_installed(false);
    assert_refused(github.password(REPO).await, "is not installed on acme/shop");
}

#[tokio::test]
async fn a_poll_outlives_the_apps_token() {
    let fixture = Fixture::with_pull(true).await;
    fixture.github.expire_tokens();
    assert_eq!(fixture.concerns().await, []);
}

async fn lacks(fixture: &Fixture, delivers: bool) -> Vec<(Level, String)> {
    let (github, policy) = (
        GitHub::new(fixture.options.clone()).unwrap(),
        RepoPolicy::new(fixture.harness.repo.clone()),
    );
    let findings = github.check(&[RepoToCheck { policy: &policy, delivers }]).await;
    let lack = |finding: crate::Finding| {
        let name = finding.text.strip_prefix("Without the permission ")?.split(',').next()?;
        Some((finding.level, name.to_owned()))
    };
    findings.into_iter().filter_map(lack).collect()
}

#[tokio::test]
async fn doctor_names_each_missing_permission_only_where_there_is_an_agent() {
    for as_app in [false, true] {
        let fixture = Fixture::new(as_app).await;
        assert_eq!(lacks(&fixture, true).await, []);
        let mut expected = Vec::new();
        for (key, level, name) in [
            ("pull_requests", Level::Failure, "Pull requests (write)"),
            ("checks", Level::Warning, "Checks (read)"),
            ("statuses", Level::Warning, "Commit statuses (read)"),
            ("actions", Level::Warning, "Actions (read)"),
            ("metadata", Level::Warning, "Metadata (read)"),
        ] {
            fixture.github.set_permission(key, None);
            expected.push((level, name.to_owned()));
            expected.extend((key == "statuses").then(|| (level, WRITE_STATUSES.into())));
            assert_eq!(lacks(&fixture, true).await, expected);
        }
        fixture.github.set_permission("contents", Some("read"));
        fixture.repo.set_push(false);
        assert_eq!(lacks(&fixture, true).await[0], (Level::Failure, "Contents (write)".into()));
        assert_eq!(lacks(&fixture, false).await, []);
    }
}

#[tokio::test]
async fn without_leave_to_write_statuses_only_the_status_is_refused() {
    for as_app in [false, true] {
        let fixture = Fixture::with_pull(as_app).await;
        let status = fixture.status(&fixture.repo.pull(PULL).head, true);
        fixture.github.set_permission("statuses", Some("read"));
        assert_refused(fixture.perform(status.clone()).await, WRITE_STATUSES);
        let warning = as_app.then(|| (Level::Warning, WRITE_STATUSES.to_owned()));
        assert_eq!(lacks(&fixture, true).await, Vec::from_iter(warning));
        fixture.update(PULL, "Proven.", true).await.unwrap();
        assert_eq!(fixture.concerns().await, []);

        fixture.github.set_permission("statuses", Some("write"));
        assert_eq!(fixture.perform(status).await, Ok(()));
    }
}
