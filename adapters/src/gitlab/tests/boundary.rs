//! What CI would run on our branches, and what `doctor` says of the boundary.

use Role::{Developer, Maintainer};
use serde_json::json;
use tollgate_fakes::Answer;
use tollgate_workflows::RepoPolicy;

use super::*;
use crate::Level::{self, Failure, Ok, Warning};
use crate::forge::{ForgeDoctor, RepoToCheck};

async fn assert_finds(it: &Fixture<GitLab>, level: Level, words: &str) {
    let findings = it
        .check(&[RepoToCheck { policy: &RepoPolicy::new(it.harness.repo.clone()), delivers: true }])
        .await;
    let has = findings.iter().any(|it| it.level == level && it.text.contains(words));
    assert!(has, "{words}: {findings:#?}");
    assert!(it.fake().calls().iter().all(|call| call.method == "GET"));
}

#[tokio::test]
async fn each_sign_of_ci_is_a_reason() {
    let it = gitlab().await;
    let repo = it.fake().gitlab().1;
    let reasons = async |base| it.ci_reasons(it.name(), base, "ai/x").await.unwrap().join(" ");
    repo.file(".gitlab-ci.yml", "workflow: {rules: [{when: never}]}");
    assert_eq!(reasons(None).await, "");
    repo.status_of_commit(&it.origin.git(&["rev-parse", TRUNK]).await, "jenkins", "success");
    assert_eq!(reasons(None).await, "jenkins reports a status on develop.");
    repo.set("builds_access_level", "private");
    assert_eq!(reasons(None).await, "develop has a .gitlab-ci.yml.");
    assert!(reasons(Some(BRANCH)).await.contains("a .gitlab-ci.yml that a change adds"));
    repo.set("ci_config_path", "a.yml@acme/ci");
    assert_eq!(reasons(None).await, "The project takes its CI config from a.yml@acme/ci.");
}

#[tokio::test]
async fn doctor_warns_unless_every_rule_keeps_the_token_from_pushing_and_merging() {
    let (pushes, merges) = ("could push to and merge into develop.", "could merge into develop.");
    let strict = (TRUNK, Role::None, Maintainer);
    for (role, rules, level, words) in [
        (Developer, &[("main", Maintainer, Maintainer)][..], Warning, pushes),
        (Developer, &[(TRUNK, Developer, Maintainer)], Warning, pushes),
        (Developer, &[strict, ("dev*", Maintainer, Developer)], Warning, merges),
        (Maintainer, &[strict], Warning, merges),
        (Developer, &[strict], Ok, "can neither push to develop"),
    ] {
        let it = gitlab().await;
        let repo = it.fake().gitlab().1.set_access(TOKEN_LOGIN, role);
        for (pattern, push, merge) in rules {
            repo.protect(pattern, *push, *merge);
        }
        assert_finds(&it, level, words).await;
        it.fake().on("GET /protected_branches").answer(fake::GitLab::error(403, "403 Forbidden"));
        assert_finds(&it, level, words).await;
    }
}

#[tokio::test]
async fn a_rule_for_a_group_or_a_custom_role_may_include_the_token() {
    let it = gitlab().await;
    it.fake().gitlab().1.protect(TRUNK, Role::None, Maintainer);
    for (key, level) in [("group_id", Warning), ("member_role_id", Warning), ("user_id", Ok)] {
        let grant = json!({ "access_level": null, key: 7 });
        let rules = json!([{ "name": TRUNK, "merge_access_levels": [grant] }]);
        it.fake().on("GET /protected_branches").answer(Answer::json(200, rules));
        let words = if level == Ok { "can neither push" } else { "could merge into" };
        assert_finds(&it, level, words).await;
    }
}

#[tokio::test]
async fn doctor_names_too_few_rights_needless_ones_and_ci() {
    let it = gitlab().await;
    let (server, repo) = it.fake().gitlab();
    for words in ["Acting as the bot", "role is Developer", "nothing beyond it", "No CI"] {
        assert_finds(&it, Ok, words).await;
    }
    it.fake().add_ci();
    assert_finds(&it, Warning, "CI's secrets and network. develop has a .gitlab-ci.yml.").await;
    let today = jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now()).date();
    server.set_token(&["api", "sudo"], Some(&today.to_string()));
    assert_finds(&it, Warning, "does not need: sudo.").await;
    assert_finds(&it, Warning, "Rotate it").await;
    server.set_token(&["read_api"], Some("2999-01-01"));
    assert_finds(&it, Failure, "lacks the scope `api`").await;
    assert_finds(&it, Ok, "lasts until 2999-01-01").await;
    repo.set_access(TOKEN_LOGIN, Maintainer);
    assert_finds(&it, Warning, "could lift a branch's protection").await;
    repo.set_access(TOKEN_LOGIN, Role::Reporter);
    assert_finds(&it, Failure, "it needs Developer").await;
    server.set_owner(false);
    assert_finds(&it, Warning, "triage skips their issues").await;
    server.set_owner(true);
    assert_finds(&it, Warning, "is an administrator").await;
    repo.set("merge_requests_access_level", "disabled");
    assert_finds(&it, Failure, "merge requests turned off").await;
}
