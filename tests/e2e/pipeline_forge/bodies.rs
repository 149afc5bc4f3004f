//! The bodies that write to a forge, when answers are lost and when there is no GitHub.

use rustix::process::Signal;
use serde_json::json;
use tollgate_fakes::Answer;
use tollgate_fakes::eventually;

use super::*;
use crate::{assert_has, repository};

const WRITES: &str = r#"
body = "create_issue"
title = "Export"
text = "As CSV."
labels = ["area/old", "kept"]
[steps.say]
after = "made"
body = "comment"
issue = "{{ made.number }}"
text = "Noted."
[steps.mark]
after = "say"
body = "label"
issue = "{{ made.number }}"
add = ["area/new"]
remove = ["Area/Old", "absent"]
[steps.found]
after = "mark"
body = "list_issues"
labels = ["area/new"]
[steps.done]
kind = "terminal"
after = "found"
text = "Done"
result = "{{ found }}"
"#;
const BUILD: &str = "body = \"ci\"\nworkflow = \"build.yml\"\ninputs = { level = 2 }\n";

async fn writes(site: &tollgate_rig::Site) {
    site.write("pipelines/writes.toml", manual("made", WRITES));
    let ran = site.run(&["pipeline", "run", "writes", "--json"]).await.exits(0).json();
    let [found] = &ran["result"].as_array().unwrap()[..] else { panic!("{ran}") };
    assert_eq!((&found["labels"], &found["ours"]), (&json!(["kept", "area/new"]), &json!(true)));
    let body = found["body"].as_str().unwrap();
    assert!(body.starts_with("As CSV.") && !body.contains("<!--") && !body.contains("Noted"));
}

#[tokio::test]
async fn an_issue_and_a_comment_are_not_doubled_when_the_answer_is_lost() {
    let world = world("").await;
    let lost = ["POST /issues", "POST /comments", "DELETE /labels/*"]
        .map(|route| world.github.on(route).act_then_answer(Answer::gateway_error(504)));
    writes(&world.site).await;
    assert_eq!(lost.map(|fault| fault.hits()), [1; 3]);
    let [issue] = world.repo.created().try_into().unwrap();
    assert_eq!(issue.comments.len(), 1);
    assert_eq!(world.github.violations(), [""; 0]);
}

#[tokio::test]
async fn ci_is_awaited_and_never_dispatched_twice_unasked() {
    let world = world("").await;
    let (site, repo) = (&world.site, &world.repo);
    site.write("pipelines/build.toml", manual("build", BUILD));
    let start = || site.start(&["pipeline", "run", "build"]);
    let told =
        |ran: tollgate_rig::Ran, parts: &[&str]| assert_has(&(ran.stdout + &ran.stderr), parts);
    let run = async |n: usize| eventually("a CI run", || repo.runs().get(n).cloned()).await;
    told(start().finish().await, &["Actions (write)"]);
    world.github.set_permission("actions", Some("write"));
    told(start().finish().await, &["has no workflow build.yml"]);
    repo.workflow("build.yml", &["level"]);

    let (passing, first) = (start(), run(0).await);
    assert_eq!((&*first.git_ref, &first.inputs), ("develop", &json!({"level": "2"})));
    repo.end_run(first.id, &[("test", "success")]);
    passing.finish().await.exits(0);

    let failing = start();
    repo.end_run(run(1).await.id, &[("test", "success"), ("lint", "failure")]);
    told(failing.finish().await.exits(1), &["has failed: ", "The job lint has failed."]);

    world.github.on("POST /dispatches").act_then_answer(Answer::text(204, ""));
    told(start().finish().await.exits(1), &["was started", "too old"]);

    let held = world.github.on("POST /dispatches").act_then_hold();
    let killed = start();
    held.arrived().await;
    killed.end_by(Signal::KILL).await;
    told(site.run(&["resume", &site.latest_id().await]).await, &["must not run twice"]);
    assert_eq!(repo.runs().len(), 4);
    assert_eq!(world.github.violations(), [""; 0]);
}

#[tokio::test]
async fn the_local_forge_has_all_of_it_but_ci() {
    let site = repository().await;
    writes(&site).await;
    assert_has(&site.local_issues()[0], &["Noted.", "area/new"]);

    site.git(&["checkout", "-q", "-b", "topic"]).await;
    site.write("src/export.rs", "fn export_invoices() {}\n");
    let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"];
    site.git(&[&identity[..], &["commit", "-qam", "Invoices"]].concat()).await;
    let folder = std::fs::read_dir(site.data().join("repos")).unwrap().next().unwrap().unwrap();
    let head = "+++\ntitle = \"Invoices\"\nstate = \"open\"\nbranch = \"topic\"\nbase = \"develop\"\n+++\n";
    site.write(folder.path().join("pulls/1.md"), head);
    let read = "body = \"read_pr\"\npr = 1\n[steps.done]\nkind = \"terminal\"\nafter = \"pr\"\ntext = \"Read\"\nresult = \"{{ pr }}\"";
    site.write("pipelines/read.toml", manual("pr", read));
    let pull =
        site.run(&["pipeline", "run", "read", "--json"]).await.exits(0).json()["result"].take();
    assert_eq!(pull["files"], json!([{"path": "src/export.rs", "added": 1, "removed": 1}]));
    assert_has(pull["diff"].as_str().unwrap(), &["+fn export_invoices"]);

    site.write("pipelines/build.toml", manual("build", BUILD));
    let ran = site.run(&["pipeline", "run", "build"]).await.exits(1);
    assert_has(&(ran.stdout + &ran.stderr), &["the local forge, which has no CI"]);
}
