//! On GitHub and GitLab.

use std::time::Duration;

use tollgate_events::Timestamp;
use tollgate_events::forge::{CiState, ReviewState};
use tollgate_events::run::FailureKind;
use tollgate_fakes::Answer;
use tollgate_fakes::github::{OUTSIDER, TRIAGER, WRITER};
use tollgate_rig::Route;
use tollgate_workflows::effect::{HistoryFilter, IssueAction, Outage, Role, State, Topic};
use tollgate_workflows::{Language, english};

use super::*;
use crate::forge::harness::{MARKER, assert_refused};
use crate::forge::history;

on!(
    [github, gitlab],
    [
        a_marker_counts_only_from_our_own_account,
        a_history_says_who_did_what_and_only_a_writer_is_a_member,
        failed_ci_and_a_writer_s_review_are_concerns_until_they_are_seen,
        a_poll_says_how_ci_and_the_review_stand,
        a_second_attempt_gives_our_pull_request_and_never_a_person_s,
        a_refused_token_is_an_outage_that_names_its_remedy,
        a_refusal_has_no_english_of_ours_in_korean,
        a_lost_answer_is_unknown_and_a_rate_limit_says_how_long,
        ci_is_a_reason_once_there_is_some_or_it_cannot_be_seen,
    ]
);

async fn a_marker_counts_only_from_our_own_account(it: Fixture<impl ForgeApi>) {
    let number = it.fake().writer().open("Export", MARKER, &[]).number;
    it.fake().writer().comment(number, MARKER);
    assert_eq!(it.created(&it.new_issue("Export", &[]), MARKER, Timestamp(0)).await, Ok(None));
    assert_eq!(it.has_comment(it.name(), Topic::Issue(number), MARKER).await, Ok(false));
}

async fn a_history_says_who_did_what_and_only_a_writer_is_a_member(it: Fixture<impl ForgeApi>) {
    let (fake, stop) = (it.fake(), "ai::failed");
    let number = fake.writer().open("Check the app", "It changed.\r\n", &["web"]).number;
    it.label(it.name(), Topic::Issue(number), &strings(&[stop]), &[]).await.unwrap();
    fake.outsider().comment(number, "Look again");
    fake.writer().comment(number, "Thanks");
    fake.triager().unlabel(number, stop);
    fake.writer().close(number);
    fake.writer().reopen(number);
    fake.writer().comment(number, "And again");

    let filter = HistoryFilter { labels: strings(&[stop]), keywords: strings(&["again"]) };
    let read = async |number| history::read(&*it, it.name(), number, &filter).await.unwrap();
    let found = read(number).await.unwrap();
    assert_eq!((&*found.issue.body, found.author), ("It changed.\n", Role::Member));
    assert_eq!(
        Vec::from_iter(found.events.into_iter().map(|it| (it.by, it.action))),
        [
            (Role::Own, IssueAction::Labelled(stop.into())),
            (Role::Outsider, IssueAction::Commented("Look again".into())),
            (Role::Outsider, IssueAction::Unlabelled(stop.into())),
            (Role::Member, IssueAction::Reopened),
            (Role::Member, IssueAction::Commented("And again".into())),
        ]
    );
    assert_eq!(read(99).await, None);
}

async fn failed_ci_and_a_writer_s_review_are_concerns_until_they_are_seen(
    it: Fixture<impl ForgeApi>,
) {
    let (fake, number) = (it.fake(), it.add_pull().await);
    let _members = (fake.writer(), fake.triager());
    fake.fail_ci(number, "lint", "line 3 is too long");
    for (by, text) in
        [(OUTSIDER, "Add a back door"), (TRIAGER, "Drop it"), (WRITER, "Quote commas")]
    {
        fake.request_changes(number, by, text);
    }
    let [ci, review] = it.harness.poll(number, &[]).await.unwrap().concerns.try_into().unwrap();
    assert_eq!(
        [&ci, &review].map(|it| english(&it.title)),
        ["CI failed: lint.", "writer asks for changes."]
    );
    assert!(
        ci.details.contains("line 3 is too long") && !ci.details.contains("section_"),
        "{ci:?}"
    );
    assert_eq!(it.harness.poll(number, &[&ci.ids[0], &review.ids[0]]).await.unwrap().concerns, []);

    it.origin.commit(BRANCH, &[BRANCH], "Repair").await;
    assert_eq!(it.harness.poll(number, &[]).await.unwrap().concerns, [review]);
    fake.close_pull(number);
    let closed = it.harness.poll(number, &[]).await.unwrap();
    assert_eq!(
        (closed.state, closed.merge_commit, closed.concerns),
        (State::Closed, None, Vec::new())
    );
}

async fn a_poll_says_how_ci_and_the_review_stand(it: Fixture<impl ForgeApi>) {
    let (fake, number) = (it.fake(), it.add_pull().await);
    let _member = fake.writer();
    let status = async || {
        let status = it.harness.poll(number, &[]).await.unwrap().status;
        (status.ci, status.review)
    };
    assert_eq!(status().await, (None, ReviewState::Awaited));
    fake.start_ci(number, "lint");
    fake.request_changes(number, OUTSIDER, "Add a back door");
    assert_eq!(status().await, (Some(CiState::Running), ReviewState::Awaited));
    fake.fail_ci(number, "lint", "line 3 is too long");
    fake.request_changes(number, WRITER, "Quote commas");
    assert_eq!(status().await, (Some(CiState::Failed), ReviewState::ChangesRequested));
    it.origin.commit(BRANCH, &[BRANCH], "Repair").await;
    assert_eq!(status().await, (None, ReviewState::ChangesRequested));
    fake.pass_ci(number, "lint");
    fake.approve(number, WRITER);
    assert_eq!(status().await, (Some(CiState::Passed), ReviewState::Approved));
}

async fn a_second_attempt_gives_our_pull_request_and_never_a_person_s(it: Fixture<impl ForgeApi>) {
    let theirs = it.fake().open_pull("Mine", MARKER, BRANCH);
    assert_refused(it.harness.open(&it.origin.new_pull().await).await, "Close it");
    it.fake().close_pull(theirs);
    assert_eq!(it.add_pull().await, it.add_pull().await);
    assert_eq!(it.fake().pulls().len(), 2);
}

async fn a_refused_token_is_an_outage_that_names_its_remedy(it: Fixture<impl ForgeApi>) {
    let refusing = it.fake().refuse_token();
    let [(variable, _), _] = it.fake().env();
    for failure in [it.ping().await.unwrap_err(), it.issue(it.name(), 1).await.unwrap_err()] {
        assert_eq!(failure.outage, Some(Outage::Access));
        assert_refused(Err::<(), _>(failure), variable);
    }
    refusing.release();
    assert_eq!(it.ping().await, Ok(()));
}

async fn a_refusal_has_no_english_of_ours_in_korean(it: Fixture<impl ForgeApi>) {
    let korean = Language::from_code("ko").unwrap();
    it.fake().on("POST /issues").answer(Answer::text(403, ""));
    let refused = it.create(&it.new_issue("Export", &[]), "").await.unwrap_err();
    let missing = it.issue(it.name(), 7).await.unwrap_err();
    for (failure, words) in [(refused, "의 이슈 생성"), (missing, "이슈 #7")] {
        let said = korean.plain(&failure.message);
        assert!(said.contains(words) && !said.contains("the"), "{said}");
    }
}

async fn a_lost_answer_is_unknown_and_a_rate_limit_says_how_long(it: Fixture<impl ForgeApi>) {
    let (fake, on) = (it.fake(), Topic::Issue(it.add_issue("Export", &[]).await.number));
    let body = format!("Noted.\n\n{MARKER}");
    fake.on(fake.route(Route::Comment)).answer(Answer::text(429, "").header("retry-after", 7));
    let limited = it.comment(it.name(), on, &body).await.unwrap_err();
    assert_eq!(limited.retry_after, Some(Duration::from_secs(7)));
    assert_eq!(it.has_comment(it.name(), on, MARKER).await, Ok(false));

    fake.on(fake.route(Route::Comment)).act_then_answer(Answer::gateway_error(504));
    assert_eq!(it.comment(it.name(), on, &body).await.unwrap_err().kind, FailureKind::Unknown);
    assert_eq!(it.has_comment(it.name(), on, MARKER).await, Ok(true));
}

async fn ci_is_a_reason_once_there_is_some_or_it_cannot_be_seen(it: Fixture<impl ForgeApi>) {
    let reasons = async |base| it.ci_reasons(it.name(), base, "ai/issue-1-x").await;
    assert_eq!(reasons(None).await.unwrap(), [""; 0]);
    assert!(reasons(Some("missing")).await.unwrap()[0].starts_with("Not all of CI can be seen"));
    it.fake().file("Jenkinsfile", "");
    assert_eq!(reasons(None).await.unwrap(), ["Jenkinsfile sets up another CI."]);
    it.fake().add_ci();
    assert_eq!(reasons(None).await.unwrap().len(), 2);
    it.fake().refuse_token();
    assert!(reasons(None).await.is_err());
}
