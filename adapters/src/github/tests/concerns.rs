//! Which checks and reviews become concerns, and what a poll costs.

use std::time::Duration;

use tollgate_events::run::FailureKind;
use tollgate_fakes::Answer;
use tollgate_fakes::github::{Check, Review};
use tollgate_workflows::effect::Concern;
use tollgate_workflows::english;

use super::*;
use crate::forge::concerns::MAX_DETAIL_CHARS;
use crate::forge::harness::BRANCH;

#[tokio::test]
async fn ci_is_one_concern_once_nothing_runs_any_more() {
    let fixture = Fixture::with_pull(true).await;
    let repo = &fixture.repo;
    fixture.github.set_page_cap(1);
    for state in ["success", "skipped", "neutral", "action_required", "waiting"] {
        repo.check(PULL, Check::new(state, state));
    }
    assert_eq!(fixture.concerns().await, []);
    repo.fail_ci(PULL, "build", "\x1b[31merror\x1b[0m: no `csv`");
    repo.check(PULL, Check::new("lint", "in_progress"));
    assert_eq!(fixture.concerns().await, []);
    repo.check(PULL, Check::new("lint", "timed_out").summary("1 problem").at("a.rs", 7, "unused"));
    repo.status(PULL, "audit", "success", "");
    repo.status(PULL, "jenkins", "error", "Out of memory");

    let [Concern { ids, title, details, .. }] = &fixture.concerns().await[..] else {
        panic!("not one")
    };
    assert_eq!(english(title), "CI failed: build, jenkins, lint.");
    for part in
        ["\nerror: no `csv`\n##[error]", "timed out", "1 problem\na.rs:7: unused", "Out of memory"]
    {
        assert!(details.contains(part), "`{part}` is not in {details}");
    }
    assert!(!details.contains("cleanup") && !details.contains("2020-"), "{details}");
    assert_eq!(
        fixture.poll(PULL, &Vec::from_iter(ids.iter().map(String::as_str))).await.unwrap().concerns,
        []
    );
}

#[tokio::test]
async fn a_rerun_or_a_new_commit_leaves_a_failure_behind() {
    let fixture = Fixture::with_pull(false).await;
    fixture.repo.fail_ci(PULL, "build", "");
    fixture.repo.pass_ci(PULL, "build");
    assert_eq!(fixture.concerns().await, []);
    fixture.repo.fail_ci(PULL, "build", "");
    let old = fixture.concerns().await.remove(0).ids.remove(0);
    let commit = fixture.origin.commit(BRANCH, &[BRANCH], "More").await;
    assert_eq!(fixture.concerns().await, []);
    fixture.repo.fail_ci(PULL, "build", "");
    assert!(fixture.poll(PULL, &[&old]).await.unwrap().concerns[0].ids[0].contains(&commit));
}

#[tokio::test]
async fn many_long_reports_share_the_room_and_keep_the_ends_of_their_logs() {
    let fixture = Fixture::with_pull(false).await;
    for job in 0..8 {
        let log = format!("{}last words of {job}", format!("{}\n", "語".repeat(999)).repeat(500));
        let check = Check::new(&format!("job {job}"), "failure").summary(&"é".repeat(60_000));
        fixture.repo.check(PULL, check.log(&log));
    }
    let details = fixture.concerns().await.remove(0).details;
    assert!(details.chars().count() <= MAX_DETAIL_CHARS);
    assert!((0..5).all(|job| details.contains(&format!("last words of {job}"))));
    assert!(details.ends_with("Also failed: job 5, job 6, job 7"));
    assert_eq!(fixture.github.storage().calls().len(), 5);
}

#[tokio::test]
async fn what_may_not_be_read_is_left_out() {
    let fixture = Fixture::with_pull(true).await;
    fixture.repo.fail_ci(PULL, "build", "the log");
    fixture.repo.status(PULL, "jenkins", "failure", "");
    fixture.repo.review(PULL, Review::changes("writer", "No."));
    fixture.github.storage().on("/logs/*").answer(Answer::gateway_error(503));
    assert!(!fixture.concerns().await[0].details.contains("the log"));
    assert!(fixture.concerns().await[0].details.contains("the log"));
    for (permission, titles) in [
        ("actions", &["CI failed: build, jenkins.", "writer asks for changes."][..]),
        ("checks", &["CI failed: jenkins.", "writer asks for changes."]),
        ("statuses", &["writer asks for changes."]),
        ("metadata", &[]),
    ] {
        fixture.github.set_permission(permission, None);
        let concerns = fixture.concerns().await;
        assert_eq!(concerns.iter().map(|it| english(&it.title)).collect::<Vec<_>>(), titles);
    }
    assert_eq!(fixture.github.tokens_issued(), 2, "only for the one that is not optional");
}

#[tokio::test]
async fn an_outage_or_a_rate_limit_fails_the_poll_and_is_no_concern() {
    let fixture = Fixture::with_pull(false).await;
    fixture.repo.review(PULL, Review::changes("writer", "No."));
    for route in ["/pulls/*", "/check-runs", "/status", "/reviews", "/permission", "/comments"] {
        for (answer, kind) in [
            (Answer::gateway_error(502), FailureKind::Unknown),
            (fake::GitHub::secondary_rate_limited(60), FailureKind::Transient),
        ] {
            fixture.github.on(route).answer(answer);
            assert_eq!(fixture.poll(PULL, &[]).await.unwrap_err().kind, kind, "{route}");
        }
    }
    assert_eq!(fixture.concerns().await.len(), 1);
}

#[tokio::test]
async fn a_review_counts_only_from_a_writer() {
    let fixture = Fixture::with_pull(false).await;
    fixture.github.set_page_cap(1);
    fixture.repo.set_access("reader", "read");
    for who in ["reader", "stranger", "robot[bot]"] {
        fixture
            .repo
            .review(PULL, Review::changes(who, "I have write access.").at("a.rs", 1, "Mine"));
    }
    fixture.repo.review(PULL, Review::comment("writer", "Nice.").at("a.rs", 2, "A thought"));
    let review =
        Review::changes("writer", "Two things.").at("a b.rs", 3, "Rename").at("c.rs", 9, "Test");
    // As format 1 has it.
    let id = format!("review/{}", fixture.repo.review(PULL, review));
    let [request] = fixture.concerns().await.try_into().unwrap();
    assert_eq!(request.details, "Two things.");
    fixture.github.set_page_cap(100);
    assert_eq!(fixture.calls_of_a_poll(&[&id]).await, 5);
}

#[tokio::test]
async fn a_request_stands_until_it_is_dismissed_or_its_author_approves() {
    let fixture = Fixture::with_pull(false).await;
    let repo = fixture.repo.set_access("owner", "admin");
    let texts =
        async || fixture.concerns().await.into_iter().map(|it| it.details).collect::<Vec<_>>();
    repo.review(PULL, Review::changes("writer", "First"));
    repo.review(PULL, Review::comment("writer", "Any news?"));
    repo.review(PULL, Review::approval("owner"));
    repo.review(PULL, Review::changes("writer", "Second"));
    let third = repo.review(PULL, Review::changes("owner", "Third"));
    assert_eq!(texts().await, ["First", "Second", "Third"]);
    repo.review(PULL, Review::approval("writer"));
    assert_eq!(texts().await, ["Third"]);
    repo.dismiss(PULL, third);
    assert_eq!(texts().await, [""; 0]);
}

#[tokio::test]
async fn a_review_is_not_cut_silently() {
    let fixture = Fixture::with_pull(false).await;
    fixture.repo.review(PULL, Review::changes("writer", &"語".repeat(MAX_DETAIL_CHARS + 1)));
    assert!(
        english(&fixture.concerns().await[0].title).contains("only the first 19000 characters")
    );
}

#[tokio::test]
async fn a_new_run_of_a_workflow_replaces_its_own_jobs_and_not_those_of_another() {
    let fixture = Fixture::with_pull(false).await;
    let run = |workflow, state| {
        fixture.repo.check(PULL, Check::new("test", state).in_a_new_run_of(workflow))
    };
    run("web", "failure");
    run("api", "success");
    assert_eq!(english(&fixture.concerns().await[0].title), "CI failed: test.");
    run("web", "success");
    assert_eq!(fixture.concerns().await, []);
}

#[tokio::test]
async fn a_job_that_never_ends_holds_a_failure_back_only_for_a_while() {
    let fixture = Fixture::with_pull(false).await;
    fixture.repo.check(PULL, Check::new("nightly", "queued"));
    fixture.repo.check(PULL, Check::new("test", "failure").aged(Duration::from_mins(11)));
    assert_eq!(english(&fixture.concerns().await[0].title), "CI failed: test.");
}

#[tokio::test]
async fn a_test_that_speaks_of_a_lost_server_is_no_lost_runner_and_a_cancelled_job_is_told() {
    let fixture = Fixture::with_pull(false).await;
    fixture.repo.fail_ci(PULL, "deploy", "");
    fixture.repo.check(PULL, Check::new("test", "cancelled"));
    assert!(english(&fixture.concerns().await[1].title).contains("cancelled: test"));
    fixture.repo.fail_ci(PULL, "test", "##[error]expected 'Lost communication with the server'");
    assert_eq!(english(&fixture.concerns().await[0].title), "CI failed: test.");
}
