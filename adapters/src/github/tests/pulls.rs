//! Issues, and opening, finding and ending pull requests.

use tollgate_events::run::FailureKind;
use tollgate_fakes::Answer;
use tollgate_fakes::github::{APP_LOGIN, Seed};
use tollgate_workflows::effect::{NewPull, OpenedPull, State};

use super::*;
use crate::forge::harness::{BRANCH, MARKER, assert_refused};

#[tokio::test]
async fn an_issue_is_read_and_closed_once() {
    let fixture = Fixture::with_pull(false).await;
    let read = async |number| fixture.read_issue(number).await;
    let issue = read(ISSUE).await.unwrap();
    assert_eq!((&*issue.title, &*issue.body), ("Export orders", "As CSV.\nSoon."));
    assert!(issue.open && issue.labels == ["feat"]);
    assert_refused(read(PULL).await, "is a pull request");
    assert_refused(read(9).await, "has no issue #9");
    for _ in 0..2 {
        assert_eq!(fixture.close(ISSUE).await, Ok(()));
    }
    assert!(fixture.repo.issue(ISSUE).closed);
    assert_eq!(fixture.github.calls_to("PATCH /issues/*").len(), 1);
}

#[tokio::test]
async fn an_issue_that_has_moved_is_not_taken_for_another() {
    let fixture = Fixture::new(false).await;
    let elsewhere = format!("{}/repos/{REPO}/issues/{ISSUE}", fixture.github.api_url());
    fixture.github.on("GET /issues/7").answer(Answer::text(301, "").header("location", elsewhere));
    assert_refused(fixture.read_issue(7).await, "has moved");
}

#[tokio::test]
async fn a_pull_request_whose_answer_was_lost_is_found_whatever_became_of_it() {
    for as_app in [false, true] {
        let fixture = Fixture::new(as_app).await;
        let pull = NewPull { draft: true, ..fixture.origin.new_pull().await };
        assert_eq!(fixture.find_pull().await, None);
        fixture.github.on("POST /pulls").act_then_answer(Answer::gateway_error(502));
        assert_eq!(fixture.open(&pull).await.unwrap_err().kind, FailureKind::Unknown);
        let found = fixture.find_pull().await.unwrap();
        assert!(matches!(&found, OpenedPull { pull, draft: true } if pull.number == PULL));
        // "A pull request already exists" is settled by the same look-up.
        assert_eq!(fixture.open(&pull).await.as_ref(), Ok(&found));
        fixture.repo.merge(PULL);
        fixture.origin.git(&["branch", "-D", BRANCH]).await;
        assert_eq!(fixture.find_pull().await, Some(found));
        assert_eq!(fixture.repo.pulls().len(), 1);
    }
}

#[tokio::test]
async fn somebody_elses_pull_request_is_never_adopted_even_with_our_marker() {
    let fixture = Fixture::new(true).await;
    let (theirs, pull) = (
        fixture.repo.open_pull(Seed::new("Mine", MARKER), BRANCH),
        fixture.origin.new_pull().await,
    );
    assert_eq!(fixture.find_pull().await, None);
    assert_refused(fixture.open(&pull).await, "that this run did not open");

    // Until a look-up has answered, it might be ours.
    fixture.github.on("GET /pulls").answer(Answer::gateway_error(502));
    assert_eq!(fixture.open(&pull).await.unwrap_err().kind, FailureKind::Unknown);

    fixture.repo.close(theirs);
    let ours = fixture.open(&pull).await.unwrap();
    fixture.repo.close(theirs + 1);
    fixture.repo.open_pull(Seed::new("Mine again", MARKER), BRANCH);
    fixture.github.set_page_cap(1);
    assert_eq!(fixture.find_pull().await, Some(ours));
    assert_eq!(fixture.repo.pull(theirs + 1).author, APP_LOGIN);
}

#[tokio::test]
async fn without_drafts_a_normal_one_is_opened() {
    let fixture = Fixture::new(false).await;
    fixture.repo.set_has_drafts(false);
    let opened = fixture.open(&NewPull { draft: true, ..fixture.origin.new_pull().await }).await;
    assert!(matches!(opened, Ok(OpenedPull { draft: false, .. })), "{opened:?}");
    assert_eq!(fixture.repo.pull(PULL).body, format!("Adds the export.\n\nCloses #1\n\n{MARKER}"));
}

#[tokio::test]
async fn a_refusal_to_open_says_why() {
    let fixture = Fixture::new(false).await;
    let pull = fixture.origin.new_pull().await;
    let missing = NewPull { branch: "gone".into(), ..pull.clone() };
    assert_refused(fixture.open(&missing).await, "from gone to develop");
    fixture.origin.git(&["branch", "-f", BRANCH, TRUNK]).await;
    assert_refused(fixture.open(&pull).await, "No commits between");
    fixture.github.set_permission("pull_requests", Some("read"));
    assert_refused(fixture.open(&pull).await, "the permission pull requests (write)");
}

#[tokio::test]
async fn a_comment_is_found_by_its_marker_and_author_on_any_page() {
    let fixture = Fixture::with_pull(true).await;
    fixture.github.set_page_cap(1);
    fixture.repo.set_has_issues(false).comment(PULL, "writer", "<!-- tollgate:run/first -->");
    assert!(!fixture.finds_comment(PULL, "run/first").await);
    fixture.github.on("POST /comments").act_then_answer(Answer::gateway_error(504));
    assert_eq!(fixture.comment(PULL, "Receipt").await.unwrap_err().kind, FailureKind::Unknown);
    assert!(fixture.finds_comment(PULL, "run/first").await);
    assert!(!fixture.finds_comment(PULL, "run/second").await);
}

#[tokio::test]
async fn a_poll_tells_the_state_and_a_fork_has_no_branch() {
    let fixture = Fixture::with_pull(false).await;
    let state = fixture.poll(PULL, &[]).await.unwrap();
    assert_eq!(
        (state.state, state.branch.as_deref(), &*state.base),
        (State::Open, Some(BRANCH), TRUNK)
    );
    let fork = fixture.repo.open_pull(Seed::new("Theirs", ""), &format!("other:{BRANCH}"));
    fixture.repo.close(fork);
    let state = fixture.poll(fork, &[]).await.unwrap();
    assert_eq!((state.state, state.branch), (State::Closed, None));
    fixture.repo.fail_ci(PULL, "build", "");
    fixture.repo.merge(PULL);
    assert_eq!(fixture.poll(PULL, &[]).await.unwrap().state, State::Merged);
    assert_eq!(fixture.calls_of_a_poll(&[]).await, 2);
    assert_refused(fixture.poll(ISSUE, &[]).await, "has no pull request #1");
}

#[tokio::test]
async fn closing_keywords_act_only_on_the_default_branch() {
    for (base, closes) in [(TRUNK, true), ("release", false)] {
        let fixture = Fixture::new(false).await;
        fixture.origin.git(&["branch", "release", TRUNK]).await;
        fixture
            .open(&NewPull { base: base.into(), ..fixture.origin.new_pull().await })
            .await
            .unwrap();
        fixture.repo.merge(PULL);
        fixture.origin.git(&["merge-base", "--is-ancestor", BRANCH, base]).await;
        assert_eq!(fixture.repo.issue(ISSUE).closed, closes);
    }
}

#[tokio::test]
async fn a_fork_s_branch_of_the_same_name_is_not_our_own() {
    let fixture = Fixture::new(false).await;
    fixture.repo.add_branch("fix/a", &[("a.rs", "")]);
    fixture.repo.open_pull(fake::Seed::new("Ours", ""), "fix/a");
    let theirs = fixture.repo.open_pull(fake::Seed::new("Theirs", ""), "kim:fix/a");
    assert_eq!(fixture.overlaps(&["a.rs"], "fix/a").await, Ok(vec![(theirs, "a.rs".into())]));
}
