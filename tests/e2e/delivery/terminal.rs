//! `tollgate deliver`, on the local forge.

use std::path::PathBuf;

use rustix::process::Signal;

use super::*;
use crate::{assert_has, repository};

/// A checkout with issue 1, an agent, and work that is not committed.
async fn checkout() -> (Site, Agent) {
    let site = repository().await;
    let agent = Agent::beside(&site);
    site.write(
        "tollgate.toml",
        format!("[[repos]]\nname = \"shop\"\nforge = \"local\"\n{}", agent.config()),
    );
    site.write("src/export.rs", "Not committed\n");
    let ran = site.run_with(&["request", "feat", "Export orders"], "accept").await;
    ran.exits(0).shows("deliver 1 --repo shop");
    (site, agent)
}

fn pull_file(site: &Site) -> PathBuf {
    let repo = fs::read_dir(site.data().join("repos")).unwrap().next().unwrap().unwrap().path();
    let files = fs::read_dir(repo.join("pulls")).unwrap().map(|entry| entry.unwrap().path());
    let [file] = Vec::from_iter(files.filter(|path| path.extension().is_some_and(|it| it == "md")))
        .try_into()
        .unwrap();
    file
}

#[tokio::test]
async fn an_issue_is_delivered_without_touching_the_checkout() {
    let (site, agent) = checkout().await;
    let before = site.git(&["status", "--porcelain", "--branch"]).await;
    site.run(&["deliver", "1"]).await.exits(3).shows("Export as CSV.");
    site.run(&["deliver", "1"]).await.exits(1).says("already open");
    let typed = "feedback Why CSV?\nfeedback --approve Add a header\n";
    site.run_with(&["resume"], typed)
        .await
        .exits(0)
        .shows("Spreadsheets read it.")
        .shows("is ready for review");
    assert_eq!(site.git(&["status", "--porcelain", "--branch"]).await, before);
    assert_eq!(fs::read_to_string(site.folder().join("src/export.rs")).unwrap(), "Not committed\n");
    let pull = fs::read_to_string(pull_file(&site)).unwrap();
    assert_has(&pull, &["Closes #1", "approved in advance by dev at a terminal"]);

    fs::write(pull_file(&site), format!("{pull}\nQuote the commas.\n")).unwrap();
    site.run(&["resume"]).await.exits(0).shows("is updated");
    assert_has(&agent.prompt("repair"), &["Quote the commas."]);

    site.git(&["checkout", "-q", "."]).await;
    site.git(&["merge", "-q", BRANCH]).await;
    site.run(&["resume"]).await.exits(0).shows("was merged");
    site.run(&["deliver", "1"]).await.exits(1).shows("is closed");
}

#[tokio::test]
async fn ctrl_c_ends_the_agent_and_resume_goes_on_from_its_work() {
    let (site, agent) = checkout().await;
    agent.hold("implement");
    let mut running = site.start(&["deliver", "1"]);
    running.type_in("approve\n").await;
    let pids = agent.held("implement").await;
    running.end_by(Signal::INT).await.exits(130);
    eventually("the agent to be gone", || (!any_runs(&pids)).then_some(())).await;
    agent.release("implement");
    site.run(&["resume"]).await.exits(0).shows("is ready for review");
    assert_has(
        &site.git(&["show", &format!("{BRANCH}:src/export.rs")]).await,
        &["Begun before the wait"],
    );
}

#[tokio::test]
async fn an_agent_that_changes_nothing_has_failed() {
    let (site, agent) = checkout().await;
    agent.does("implement", "echo 'All done!'");
    site.run_with(&["deliver", "1"], "approve").await.exits(1).shows("changed nothing");
    site.run(&["cancel", &site.latest_id().await]).await.exits(0).shows("Cancelled.");
    assert_eq!(site.git(&["branch", "--list", "feat/*"]).await, "");
}

#[tokio::test]
async fn without_an_agent_it_says_what_to_install() {
    let site = repository().await;
    site.run_with(&["request", "feat", "Export"], "accept")
        .await
        .exits(0)
        .shows("install Claude Code or Codex");
    site.run(&["deliver", "1"]).await.exits(2).says("Install Claude Code or Codex");
    site.run(&["deliver", "1", "--agent", "other"]).await.exits(2).says("claude, codex");
    site.run(&["deliver", "first"]).await.exits(2).says("an issue's number");
}

#[tokio::test]
async fn a_mistake_in_the_keys_of_delivery_points_at_its_line() {
    let site = repository().await;
    for (key, problem) in [
        ("agent = \"other\"", "no [agents.other]"),
        ("checks = [\" \"]", "a shell command"),
        ("risk.also_sensitive = [\"src/[a\"]", "is no pattern"),
        ("prompts.plan = \"missing.md\"", "cannot be read"),
        ("clone_url = \"https://token@example.test/a.git\"", "name or password"),
    ] {
        site.write("tollgate.toml", format!("[[repos]]\nname = \"a/b\"\n{key}\n"));
        site.run(&["list"]).await.exits(2).says("line 3").says(problem);
    }
}

#[tokio::test]
async fn what_a_failed_revision_changed_is_no_part_of_the_work() {
    let (site, agent) = checkout().await;
    agent.does("revise", "echo UNAPPROVED >>src/export.rs; exit 1");
    site.run_with(&["deliver", "1"], "feedback Why?\nback\napprove\n").await.exits(0);
    assert!(!site.git(&["show", BRANCH]).await.contains("UNAPPROVED"));
}

#[tokio::test]
async fn a_key_that_someone_pastes_reaches_neither_the_log_nor_the_agent() {
    const KEY: &str = "sk-a-dummy-key";
    let (mut site, agent) = checkout().await;
    site.set_env("OPENAI_API_KEY", KEY);
    site.run_with(&["request", "fix", &format!("Use {KEY}")], "accept").await.exits(0);
    site.run_with(&["deliver", "2"], &format!("feedback Try {KEY}")).await.exits(3);
    assert_has(&agent.prompt("revise"), &["Try [OPENAI_API_KEY]"]);
    assert!(!site.export().await.contains(KEY) && !site.local_issues().concat().contains(KEY));
}

#[tokio::test]
async fn a_secret_too_short_to_recognise_is_refused() {
    let (mut site, _agent) = checkout().await;
    let config = fs::read_to_string(site.folder().join("tollgate.toml")).unwrap();
    site.write("tollgate.toml", config.replace("[sandbox]", "[sandbox]\nsecrets = [\"PIN\"]"));
    site.set_env("PIN", "1234");
    for command in [&["deliver", "1"][..], &["serve"]] {
        site.run(command).await.exits(2).says("PIN has under 8 characters");
    }
}

#[tokio::test]
async fn the_rest_of_an_issue_is_offered_once_its_first_part_is_merged() {
    let (site, agent) = checkout().await;
    agent.does("implement", "echo '// Half' >>src/export.rs");
    site.run_with(&["deliver", "1"], "approve\n").await.exits(0);
    site.git(&["checkout", "-q", "."]).await;
    site.git(&["merge", "-q", BRANCH]).await;
    site.run(&["resume"]).await.exits(0).shows("type deliver_rest in");
    let first = site.latest_id().await;
    site.run_with(&["resume", &first], "deliver_rest\n")
        .await
        .exits(3)
        .shows("Implement this plan?");
    assert_has(&agent.prompt("plan"), &["# The earlier part", "- C1: It exports"]);
}
