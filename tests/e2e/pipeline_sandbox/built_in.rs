//! The built-in templates that work on files.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::*;

async fn with_an_issue() -> (Site, Agent) {
    let (site, agent) = sandboxed_site().await;
    site.run_with(&["request", "feat", "Export orders"], "accept").await.exits(0);
    (site, agent)
}

#[tokio::test]
async fn pr_merged_cleanup_removes_an_orphan_and_keeps_a_live_delivery() {
    let (site, _agent) = with_an_issue().await;
    assert_eq!(result_of(&site, "pr_merged_cleanup", &[]).await["removed"], 0);
    site.run(&["deliver", "1"]).await.exits(3);
    let [live] = held_in(&site, "runs").try_into().unwrap();
    let orphan = live.with_file_name("01900000-0000-7000-8000-000000000000");
    let copy = ["-R", live.to_str().unwrap(), orphan.to_str().unwrap()];
    site.start_program("cp", &copy).finish().await.exits(0);
    fs::write(orphan.join("tree/left.txt"), "Left behind\n").unwrap();

    let swept = result_of(&site, "pr_merged_cleanup", &[]).await;
    let [patch] = held_in(&site, "saved").try_into().unwrap();
    assert_eq!(swept, json!({ "removed": 1, "saved": [patch] }));
    assert_has(&fs::read_to_string(patch).unwrap(), &["+Left behind"]);
    assert_eq!(held_in(&site, "runs"), [live]);
}

#[tokio::test]
async fn ticket_to_pr_has_its_plan_approved_in_the_terminal() {
    let (site, _agent) = with_an_issue().await;
    let run = ["pipeline", "run", "ticket_to_pr", "--input", "issue=1"];
    site.run_with(&run, "approve\n").await.shows("Export as CSV.").shows("is ready for review");
    define(
        &site,
        "[worktrees.head]\npr = 2\n[steps.last]\nafter = 'start'\nbody = 'script'\nworktree = 'head'\nrun = 'tail -1 src/export.rs'",
        "last",
    );
    let id = site.workflows().await.into_iter().find(|it| it.to_string().contains("ticket_to_pr"));
    assert_eq!(result_of(&site, "own", &[]).await, "// For issue 1");

    site.git(&["merge", "-q", "feat/issue/1"]).await;
    let resumed = site.run(&["resume", id.unwrap()["id"].as_str().unwrap()]).await;
    resumed.exits(0).shows("Pull request #2 for #1 was merged");
    assert!(held_in(&site, "runs").is_empty());
}

#[tokio::test]
async fn dep_audit_files_its_findings_once() {
    let (mut site, _agent) = sandboxed_site().await;
    site.commit(&[("Cargo.lock", "")]).await;
    let auditor = outside(&site, "cargo-audit");
    let path = format!("{}:{}", outside(&site, "").display(), std::env::var("PATH").unwrap());
    site.set_env("PATH", &path);
    for (does, outcome) in [
        ("true", "No auditor has found anything"),
        ("echo A hole in a crate; exit 1", "The findings are in issue #1"),
        ("echo Another; exit 1", "is still open"),
    ] {
        fs::write(&auditor, format!("#!/bin/sh\n{does}\n")).unwrap();
        fs::set_permissions(&auditor, fs::Permissions::from_mode(0o755)).unwrap();
        site.run(&["pipeline", "run", "dep_audit"]).await.exits(0).shows(outcome);
    }
    let [issue] = site.local_issues().try_into().unwrap();
    assert_has(&issue, &["$ cargo-audit audit", "A hole in a crate"]);
}

#[tokio::test]
async fn pre_merge_gate_finds_conflict_markers_in_the_head() {
    let (site, agent) = with_an_issue().await;
    agent.does("implement", "echo '<<<<<<< ours' >>src/export.rs");
    site.run_with(&["deliver", "1"], "approve\n").await.exits(0);
    let verdict = result_of(&site, "pre_merge_gate", &["--input", "number=2"]).await;
    assert_eq!(verdict, json!({ "ready": false, "blockers": ["A file has conflict markers."] }));
}

#[tokio::test]
async fn index_code_brings_the_clone_up_to_date() {
    let (site, _agent) = sandboxed_site().await;
    for text in ["One", "Two"] {
        site.commit(&[("news.txt", text)]).await;
        let commit = site.git(&["rev-parse", "--short=12", "HEAD"]).await;
        let outcome = format!("is at {} on develop", commit.trim());
        site.run(&["pipeline", "run", "index_code"]).await.exits(0).shows(&outcome);
    }
}
