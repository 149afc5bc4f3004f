//! Who has done what to an issue.

use tollgate_workflows::effect::{
    Fallible, HistoryFilter, IssueAction, IssueHistory, ReadHistory, Role,
};

use super::*;
use crate::forge::ForgeApi;
use crate::forge::harness::assert_refused;

const STOP: &str = "ai::failed";

async fn history(fixture: &Fixture, number: u64) -> Fallible<Option<IssueHistory>> {
    let filter = HistoryFilter { labels: vec![STOP.into()], keywords: vec!["again".into()] };
    fixture.perform(ReadHistory { repo: fixture.repo(), number, filter }).await
}

#[tokio::test]
async fn a_history_has_every_page_and_each_role() {
    for (as_app, own) in [(false, fake::TOKEN_LOGIN), (true, fake::APP_LOGIN)] {
        let fixture = Fixture::new(as_app).await;
        let repo = &fixture.repo;
        fixture.github.set_page_cap(2);
        let number = repo.writer().open("Check the app", "It changed.\r\n", &["web"]).number;
        repo.person(own).label(number, STOP);
        repo.outsider().comment(number, "Look again");
        repo.writer().comment(number, "Thanks");
        repo.triager().unlabel(number, STOP);
        repo.writer().close(number);
        repo.set_access("keeper", "maintain").person("keeper").reopen(number);
        repo.person("other[bot]").comment(number, "And again");

        let IssueHistory { issue, author, events } =
            history(&fixture, number).await.unwrap().unwrap();
        assert_eq!((&*issue.body, issue.open, author), ("It changed.\n", true, Role::Member));
        assert_eq!(
            Vec::from_iter(events.into_iter().map(|it| (it.by, it.action))),
            [
                (Role::Own, IssueAction::Labelled(STOP.into())),
                (Role::Outsider, IssueAction::Commented("Look again".into())),
                (Role::Outsider, IssueAction::Unlabelled(STOP.into())),
                (Role::Member, IssueAction::Reopened),
                (Role::Outsider, IssueAction::Commented("And again".into())),
            ]
        );
        let calls = fixture.github.calls().len();
        assert_eq!(fixture.adapter.api.own_id().await, Ok(fake::account_id(own)));
        assert_eq!(fixture.github.calls().len(), calls);
    }
}

#[tokio::test]
async fn a_pull_request_or_a_missing_issue_has_none() {
    let fixture = Fixture::with_pull(false).await;
    for number in [PULL, 99] {
        assert_eq!(history(&fixture, number).await, Ok(None));
    }
}

#[tokio::test]
async fn a_credential_that_may_not_ask_for_access_makes_nobody_an_outsider() {
    let fixture = Fixture::new(false).await;
    assert_eq!(history(&fixture, ISSUE).await.unwrap().unwrap().author, Role::Outsider);
    fixture.repo.set_push(false);
    assert_refused(history(&fixture, ISSUE).await, "say who has write access");
}
