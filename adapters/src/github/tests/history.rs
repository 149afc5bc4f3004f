//! Who has done what to an issue.

use tollgate_workflows::effect::{Deed, Docket, ForgeCall, Interest, Output, Standing};

use super::*;
use crate::forge::Forge;
use crate::forge::harness::assert_refused;

const STOP: &str = "ai::failed";

fn reading(number: u64) -> ForgeCall {
    let interest = Interest { labels: vec![STOP.into()], signs: vec!["again".into()] };
    ForgeCall::ReadDocket { number, interest }
}

async fn docket(fixture: &Fixture, number: u64) -> Docket {
    match fixture.perform(reading(number)).await.unwrap() {
        Output::Docket(docket) => docket,
        other => panic!("{other:?} is no docket"),
    }
}

#[tokio::test]
async fn a_docket_has_every_page_and_each_standing() {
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

        let Docket { issue, author, entries } = docket(&fixture, number).await;
        assert_eq!((&*issue.body, issue.open, author), ("It changed.\n", true, Standing::Member));
        assert_eq!(
            Vec::from_iter(entries.into_iter().map(|it| (it.by, it.deed))),
            [
                (Standing::Own, Deed::Labelled(STOP.into())),
                (Standing::Outsider, Deed::Commented("Look again".into())),
                (Standing::Outsider, Deed::Unlabelled(STOP.into())),
                (Standing::Member, Deed::Reopened),
                (Standing::Outsider, Deed::Commented("And again".into())),
            ]
        );
        let calls = fixture.github.calls().len();
        assert_eq!(fixture.adapter.forge.own_id().await, Ok(fake::account_id(own)));
        assert_eq!(fixture.github.calls().len(), calls);
    }
}

#[tokio::test]
async fn a_pull_request_or_a_missing_issue_has_none() {
    let fixture = Fixture::with_pull(false).await;
    for number in [PULL, 99] {
        assert_eq!(fixture.perform(reading(number)).await, Ok(Output::Absent));
    }
}

#[tokio::test]
async fn a_credential_that_may_not_ask_for_access_makes_nobody_an_outsider() {
    let fixture = Fixture::new(false).await;
    assert_eq!(docket(&fixture, ISSUE).await.author, Standing::Outsider);
    fixture.repo.set_push(false);
    assert_refused(fixture.perform(reading(ISSUE)).await, "say who has write access");
}
