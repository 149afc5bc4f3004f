//! `eval triage`, and the config's mistakes.

use rustix::process::Signal;
use serde_json::json;

use super::*;

#[tokio::test]
async fn past_issues_are_scored_and_nothing_is_written() {
    let inbox = unserved_inbox(Kind::GitLab, "enabled = false").await;
    let old = inbox.site.git(&["rev-parse", "HEAD"]).await;
    inbox.site.commit(&[("src/export.rs", "")]).await;
    inbox.site.git(&["push", "-q", "../remote.git", "develop"]).await;
    let line = |(number, word, expected): (u64, &str, &str)| {
        let body = inbox.about_the_source(word);
        json!({"number": number, "title": "장바구니", "body": body, "expected": expected, "commit": old.trim()})
    };
    let mut lines =
        [(1, "no_action", "no_action"), (2, "waver", "proceed"), (3, "no_action", "hold")]
            .map(line);
    // Today the line that it cites is gone.
    lines[2]["commit"].take();
    inbox.site.write("past.jsonl", lines.map(|line| format!("{line}\r\n")).concat());

    let score = inbox.site.run(&["eval", "triage", "past.jsonl", "--runs", "2", "--json"]).await;
    let score = score.exits(0).json();
    assert_eq!((&score["runs"], &score["right"]), (&json!(6), &json!(5)));
    let of_proceed = json!({"proceed": 1, "no_action": 1, "hold": 0, "reject": 0, "failed": 0});
    assert_eq!(score["confusion"]["proceed"], of_proceed);
    for list in ["flipped", "wrong_no_action"] {
        let [row] = &score[list].as_array().unwrap()[..] else { panic!("{score}") };
        assert_eq!(row["number"], 2);
    }

    inbox.site.write(
        "past.jsonl",
        [(4, "no_action", "hold"), (5, "crash", "hold")]
            .map(|it| format!("{}\n", line(it)))
            .concat(),
    );
    let ran = inbox.site.run(&["eval", "triage", "past.jsonl", "--runs", "1"]).await.exits(1);
    assert_has(
        &ran.stdout,
        &["Wrongly judged no_action: 1", "#4 장바구니", "never calls that", "Failed: 1"],
    );
    assert!(inbox.forge.calls().iter().all(|call| call.method == "GET"));
    assert!(inbox.plane.calls().is_empty() && inbox.slack.messages().is_empty());
    assert!(inbox.site.workflows().await.is_empty() && !inbox.site.data().join("eval").exists());
}

#[tokio::test]
async fn a_slow_run_holds_up_no_other_and_ctrl_c_keeps_those_that_have_ended() {
    let inbox = unserved_inbox(Kind::GitHub, "").await;
    inbox.reconfigure("[delivery]", "[delivery]\nparallel = 2");
    let script = r#"if [ "$(git rev-list --count HEAD)" = 1 ]; then sleep 600; fi
        echo '{"verdict": "hold", "reason": "Unclear."}'"#;
    inbox.agent.does("judge", script);
    let first = inbox.site.git(&["rev-list", "--max-parents=0", "HEAD"]).await;
    inbox.site.commit(&[("later.txt", "")]).await;
    inbox.site.git(&["push", "-q", "../remote.git", "develop"]).await;
    let line = |number| {
        let commit = (number == 1).then(|| first.trim());
        format!(
            "{}\n",
            json!({"number": number, "title": "A", "expected": "hold", "commit": commit})
        )
    };
    inbox.site.write("past.jsonl", String::from_iter((1..=10).map(line)));

    let eval = inbox.site.start(&["eval", "triage", "past.jsonl", "--runs", "1"]);
    eventually("nine runs", || (eval.stderr().matches(": hold").count() == 9).then_some(())).await;
    let ran = eval.end_by(Signal::INT).await.exits(130);
    assert_has(&ran.stdout, &["Right: 9 of 9 runs. Issues: 9."]);
    assert_has(&ran.stderr, &["only the runs that had ended"]);
}

#[tokio::test]
async fn an_issue_as_gitlab_lists_it_is_judged_by_its_description() {
    let inbox = unserved_inbox(Kind::GitLab, "").await;
    let line =
        r#"{"id": 907, "iid": 7, "title": "A", "description": "SAY:reject", "expected": "reject"}"#;
    inbox.site.write("past.jsonl", format!("[{line}]"));
    let ran = inbox.site.run(&["eval", "triage", "past.jsonl"]).await.exits(1);
    assert_has(&ran.stderr, &["it is a JSON array", "jq -c"]);

    inbox.site.write("past.jsonl", line);
    let ran = inbox.site.run(&["eval", "triage", "past.jsonl", "--runs", "1"]).await.exits(0);
    assert_has(&ran.stderr, &["#7, run 1 of 1: reject"]);
}

#[tokio::test]
async fn a_bad_line_is_named_before_anything_is_judged() {
    let inbox = unserved_inbox(Kind::GitHub, "").await;
    let good = r#"{"number": 1, "title": "A", "expected": "hold"}"#;
    for (line, problem) in [
        (r#"{"number": 2, "title": "B", "expected": "maybe"}"#, "`no_action`"),
        (r#"{"number": 2, "title": "B", "expected": "hold", "commit": "--all"}"#, "`commit`"),
        (r#"{"number": 2, "title": "B", "expected": "hold", "repo": "a/b"}"#, "`a/b`"),
        (good, "already on line 1"),
    ] {
        inbox.site.write("past.jsonl", format!("{good}\n{line}"));
        let ran = inbox.site.run(&["eval", "triage", "past.jsonl"]).await;
        assert_has(&ran.stderr, &["past.jsonl: line 2", problem]);
    }
    assert_eq!(inbox.agent.stages(), "");
}

#[tokio::test]
async fn a_mistake_in_its_config_is_named() {
    let inbox = unserved_inbox(Kind::GitHub, "").await;
    for (old, new, problem) in [
        ("sources = [", "sources = [\"acme/api\", ", "no [[repos]] has the name acme/api"),
        ("sources", "marker = \"{key}\"\nsources", "{key} and {rev} once each"),
        ("sources", "labels = [\"AI::done\"]\nsources", "`ai::done` has two meanings"),
        ("sources", "agent = \"judge\"\nsources", "there is no [agents.judge]"),
        ("[agents.default]", "[agents.other]", "No agent is chosen"),
        ("checks =", "forge = \"local\"\nchecks =", "the local forge has no accounts"),
    ] {
        inbox.reconfigure(old, new);
        assert_has(
            &inbox.site.run(&["list"]).await.exits(2).stderr,
            &["tollgate.toml, line ", problem],
        );
        inbox.reconfigure(new, old);
    }
}

#[tokio::test]
async fn a_label_that_gitlab_would_split_is_refused() {
    for settings in ["labels = [\"web, api\"]", "label_names.done = \"web, api\""] {
        let inbox = unserved_inbox(Kind::GitLab, settings).await;
        assert_has(&inbox.site.run(&["list"]).await.exits(2).stderr, &["a comma, as `web, api`"]);
    }
}
