//! Faults of git, a remote, or a repository on GitHub.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use serde_json::{Value, json};
use tollgate_fakes::github::{APP_LOGIN, Seed, account_id};
use tollgate_fakes::slack::{APPROVER, CHANNEL};
use tollgate_rig::{REPO, Setup, World};

use super::{fails, passes};
use crate::delivery::equip;
use crate::unserved;

/// It has an App and an agent, and nothing is wrong with it.
async fn delivering() -> World {
    let world = unserved(Setup { enterprise_app: true, ..Setup::default() }).await;
    equip(&world).await;
    world.slack.set_usergroup("S0LEADS", &[]);
    world
}

fn pattern(kind: &str, operator: &str, pattern: &str) -> Value {
    json!({ "type": kind, "parameters": { "operator": operator, "pattern": pattern } })
}

#[tokio::test]
async fn a_git_that_is_too_old_is_named() {
    let mut world = delivering().await;
    let (old, path) = (world.site.folder().join("old/git"), std::env::var("PATH").unwrap());
    let script = format!(
        "#!/bin/sh\n[ \"$1\" = version ] && exec echo git version 2.34.1\nPATH='{path}' exec git \"$@\"\n"
    );
    world.site.write(&old, script);
    std::fs::set_permissions(&old, PermissionsExt::from_mode(0o755)).unwrap();
    world.site.set_env("PATH", &format!("{}:{path}", old.parent().unwrap().display()));
    fails(&world, &["need git 2.38 or later", "2.34.1"]).await;
    world.reconfigure("[agents.default]", "[agents.unused]");
    passes(&world).await.shows("warning  git");
    world.reconfigure("[agents.unused]", "[agents.default]");
    world.site.set_env("PATH", &path);
    passes(&world).await.shows("git version");
}

#[tokio::test]
async fn a_remote_that_leads_nowhere_or_lacks_the_base_is_named() {
    let world = delivering().await;
    for (line, remedy) in [
        (
            "clone_url = \"../nowhere.git\"",
            ["nowhere.git", "Check the repository's name and `clone_url`"],
        ),
        ("base = \"trunk\"", ["has no branch trunk", "change `base`"]),
    ] {
        let broken = format!("{line}\nchannels = ");
        world.reconfigure("channels = ", &broken);
        fails(&world, &remedy).await;
        world.reconfigure(&broken, "channels = ");
    }
    passes(&world).await.shows("git can fetch from and push to https://");
}

#[tokio::test]
async fn a_credential_that_git_may_not_push_with_is_named() {
    let world = delivering().await;
    world.github.set_permission("contents", Some("read"));
    fails(&world, &["try a push", "needs write access"]).await;
    world.github.set_permission("contents", Some("write"));
    passes(&world).await;
}

#[tokio::test]
async fn a_renamed_repository_is_named_and_still_takes_an_issue() {
    let mut world = delivering().await;
    world.repo.add_former_name("acme/store");
    world.reconfigure(&format!("\"{REPO}\""), "\"acme/store\"");
    fails(&world, &["renamed or moved to acme/shop", "`name` under [[repos]]"]).await;
    world.serve().await;
    world.request("feat").await;
    world.choose("accept").await;
    world.message("Created issue #").await;
    assert_eq!(world.repo.created().len(), 1);
    world.reconfigure("\"acme/store\"", &format!("\"{REPO}\""));
    passes(&world).await;
}

#[tokio::test]
async fn a_rule_against_our_push_is_named_until_the_app_may_bypass_it() {
    let world = delivering().await;
    for (rule, why) in [
        (json!({ "type": "creation" }), "lets nobody create the branch"),
        (json!({ "type": "required_signatures" }), "wants signed commits"),
        (pattern("branch_name_pattern", "regex", "^SHOP-"), "has to match “^SHOP-”"),
        (pattern("commit_author_email_pattern", "ends_with", "@acme.example"), "has to end with"),
        (pattern("commit_message_pattern", "contains", "SHOP-"), "a message such as"),
    ] {
        world.repo.set_ruleset("fix/", std::slice::from_ref(&rule), "never");
        fails(&world, &["a push to fix/issue/1", why, "Add tollgate[bot] to its bypass list"])
            .await;
        world.repo.set_ruleset("fix/", &[rule], "always");
        passes(&world).await;
    }
}

#[tokio::test]
async fn a_rule_against_merging_our_commits_is_named_until_it_is_changed() {
    let world = delivering().await;
    let author = |ending| pattern("commit_author_email_pattern", "contains", ending);
    for rule in [json!({ "type": "required_signatures" }), author("@acme.example")] {
        world.repo.set_ruleset("develop", &[rule], "always");
        fails(&world, &["keep people from merging", "Change or remove that rule"]).await;
    }
    world.repo.set_ruleset("develop", &[author("@users.noreply.")], "never");
    passes(&world).await.shows("No rule refuses its branches");
}

#[tokio::test]
async fn commits_carry_the_address_that_doctor_has_checked() {
    let mut world = delivering().await;
    let email = format!("{}+{APP_LOGIN}@users.noreply.127.0.0.1", account_id(APP_LOGIN));
    passes(&world).await.shows(&email);
    world.repo.seed(Seed::new("Export orders", "As CSV."));
    world.serve().await;
    world.slack.command(APPROVER, CHANNEL, "/deliver", "1").await;
    world.slack.click(APPROVER, &world.slack.wait_card("approve").await, "approve").await;
    world.message("to be reviewed and merged").await;
    let log = ["--git-dir", "../remote.git", "log", "-1", "--format=%an %ae %ce", "feat/issue/1"];
    assert_eq!(world.site.git(&log).await.trim(), format!("{APP_LOGIN} {email} {email}"));
}

#[tokio::test]
async fn a_token_in_its_last_week_is_warned_of_by_doctor_and_by_serve() {
    let mut world = unserved(Setup::default()).await;
    world.slack.set_usergroup("S0LEADS", &[]);
    world.github.set_token_lifetime(Duration::from_hours(8 * 24));
    assert!(!passes(&world).await.stdout.contains("expires"));
    world.github.set_token_lifetime(Duration::from_hours(60));
    let warning = "GITHUB_TOKEN expires in under 3 days. Make a new token";
    passes(&world).await.shows(warning);
    world.slack.add_channel("C0OPS");
    world.reconfigure("[slack]", "[slack]\nops_channel = \"C0OPS\"");
    world.serve().await;
    assert_eq!(world.message(warning).await.channel, "C0OPS");
}
