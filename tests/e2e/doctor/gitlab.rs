//! What GitLab would refuse only after the work has been paid for.

use serde_json::{Value, json};
use tollgate_fakes::eventually;
use tollgate_fakes::gitlab::{Role, TOKEN_EMAIL, TOKEN_LOGIN, TOKEN_NAME};
use tollgate_fakes::slack::{APPROVER, CHANNEL};
use tollgate_rig::{Kind, Ran, Setup, World};

use crate::delivery::{Agent, equip};
use crate::{BINARY, assert_has};

async fn premium() -> (World, Agent) {
    let world = World::on(Kind::GitLab, BINARY, Setup::default()).await;
    world.slack.set_usergroup("S0LEADS", &[]);
    world.forge.gitlab().0.set_premium();
    let agent = equip(&world).await;
    (world, agent)
}

async fn doctor(world: &World) -> Ran {
    world.site.run(&["doctor"]).await
}

/// The text between `before` and `after` in the report.
fn quoted(report: &Ran, before: &str, after: &str) -> String {
    let found = report.stdout.split_once(before).and_then(|(_, rest)| rest.split_once(after));
    found.unwrap_or_else(|| panic!("no {before:?} in:\n{}", report.stdout)).0.into()
}

/// Gives the branch of the merge request.
async fn deliver(world: &mut World) -> String {
    world.forge.writer().open("Export orders", "Finance wants the invoices as CSV.", &[]);
    world.serve().await;
    world.slack.command(APPROVER, CHANNEL, "/deliver", "1").await;
    let card = world.slack.wait_card("approve").await;
    world.slack.click(APPROVER, &card, "approve").await;
    eventually("the merge request", || world.forge.pulls().pop()).await.branch
}

#[tokio::test]
async fn each_expression_that_would_refuse_us_fails_until_it_is_widened_as_advised() {
    let (world, _agent) = premium().await;
    let repo = world.forge.gitlab().1;
    // A Developer reads the rules through GraphQL, and a Maintainer through REST.
    for role in [Role::Developer, Role::Maintainer] {
        repo.set_access(TOKEN_LOGIN, role);
        for (rule, pattern, refused) in [
            ("author_email_regex", r"@acme\.test$", TOKEN_EMAIL),
            ("branch_name_regex", "^JIRA-", "feat/issue/1"),
            ("commit_message_regex", r"JIRA\-\d+", "feat: "),
        ] {
            repo.set_push_rules(json!({ rule: pattern }));
            let report = doctor(&world).await.exits(1).shows(refused);
            let widened = format!("{pattern}{}", quoted(&report, "Add `", "` to its end"));
            repo.set_push_rules(json!({ rule: widened }));
            doctor(&world).await.exits(0).shows("No push rule refuses");
        }
    }
    assert_eq!(world.forge.violations(), [""; 0]);
}

#[tokio::test]
async fn each_rule_that_no_commit_of_ours_meets_fails_until_it_is_off() {
    let (world, _agent) = premium().await;
    let repo = world.forge.gitlab().1;
    for (rule, value, words) in [
        ("reject_unsigned_commits", json!(true), "which are not signed. Turn it off"),
        ("reject_non_dco_commits", json!(true), "which have no sign-off. Turn it off"),
        ("commit_message_negative_regex", json!("^Refs"), "Narrow it or clear it"),
    ] {
        repo.set_push_rules(json!({ rule: value }));
        doctor(&world).await.exits(1).shows(words);
        repo.set_push_rules(json!({ rule: Value::Null }));
        doctor(&world).await.exits(0);
    }
}

#[tokio::test]
async fn rules_that_cannot_be_read_or_tried_are_a_warning() {
    let (world, _agent) = premium().await;
    let (server, repo) = world.forge.gitlab();
    repo.set_push_rules(json!({ "branch_name_regex": r"\Qfeat/\E" }));
    doctor(&world).await.exits(0).shows("cannot be tried here");
    server.set_old_graphql();
    doctor(&world).await.exits(0).shows("only to a Maintainer").shows(TOKEN_EMAIL);
    repo.set_push_rules(json!({ "reject_unsigned_commits": true }));
    doctor(&world).await.exits(1).shows("Reject unsigned commits");
}

#[tokio::test]
async fn a_protected_pattern_over_our_branches_fails_until_developers_may_push() {
    let (world, _agent) = premium().await;
    let repo = world.forge.gitlab().1;
    repo.protect("develop", Role::Maintainer, Role::Maintainer);
    repo.protect("fix/*", Role::Maintainer, Role::Developer);
    doctor(&world).await.exits(1).shows("fix/issue/1").shows("allow Developers to push");
    repo.unprotect("fix/*").protect("fix/*", Role::Developer, Role::Maintainer);
    doctor(&world).await.exits(0);
}

#[tokio::test]
async fn a_fine_grained_token_with_only_what_doctor_asks_for_delivers() {
    let (mut world, _agent) = premium().await;
    let mut granted = Vec::<String>::new();
    loop {
        let permissions = Vec::from_iter(granted.iter().map(String::as_str));
        world.forge.gitlab().0.set_permissions(&permissions);
        let report = doctor(&world).await;
        if !report.stdout.contains(": [") {
            report.exits(0).shows("The token is fine-grained.");
            break;
        }
        assert_has(&report.stdout, &["Make one that has"]);
        for permission in quoted(&report, ": [", "]").split(", ") {
            assert!(!granted.iter().any(|it| it == permission), "{permission} is asked for twice");
            granted.push(permission.into());
        }
    }
    let manual = include_str!("../../../docs/gitlab.md");
    assert_has(manual, &Vec::from_iter(granted.iter().map(String::as_str)));

    let all = Vec::from_iter(granted.iter().map(String::as_str));
    let read_only = Vec::from_iter(all.iter().copied().filter(|it| it.ends_with("Read")));
    world.forge.gitlab().0.set_permissions(&read_only);
    doctor(&world).await.exits(1).shows("Code: Push").shows("Work Item: Create");
    world.forge.gitlab().0.set_permissions(&all);
    deliver(&mut world).await;
    world.message("to be reviewed and merged").await;
    assert_eq!(world.site.events("run.attempt_failed").await, Vec::<Value>::new());
}

/// `doctor` judges examples, so they have to be like the real thing.
#[tokio::test]
async fn a_real_commit_is_as_the_rules_that_doctor_passed_require() {
    let (mut world, _agent) = premium().await;
    let email = world.forge.gitlab().0.use_private_commit_email();
    world.forge.gitlab().1.set_push_rules(json!({
        "author_email_regex": r"@users\.noreply\.gitlab\.test$",
        "branch_name_regex": r"^(feat|fix|refactor)/issue/\d+$",
        "commit_message_regex": r"\A(feat|fix|refactor): .+\n\nRefs #\d+$",
        "commit_committer_check": true,
        "commit_committer_name_check": true,
        "member_check": true,
    }));
    doctor(&world).await.exits(0);
    let branch = deliver(&mut world).await;
    let log =
        ["--git-dir", "../remote.git", "log", "-1", "--format=%an <%ae>%n%cn <%ce>%n%B", &branch];
    let identity = format!("{TOKEN_NAME} <{email}>");
    let commit = format!("{identity}\n{identity}\nfeat: export orders\n\nRefs #1");
    assert_eq!((&*branch, world.site.git(&log).await.trim()), ("feat/issue/1", &*commit));
}
