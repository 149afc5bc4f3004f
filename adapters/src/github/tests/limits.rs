//! What polling costs of the rate limit, and what happens when that is used up.

use tollgate_events::run::FailureKind;
use tollgate_fakes::github::Review;

use super::*;
use crate::forge::{ContentsApi, ForgeApi, IssuesApi};

impl Fixture {
    async fn cost_of_a_poll(&self) -> usize {
        let before = self.github.counted_calls();
        self.poll(PULL, &[]).await.unwrap();
        self.github.counted_calls() - before
    }
}

#[tokio::test]
async fn a_poll_that_finds_nothing_new_is_free_also_under_the_apps_next_token() {
    let fixture = Fixture::with_pull(true).await;
    fixture.repo.status(PULL, "jenkins", "success", "");
    assert_eq!([fixture.cost_of_a_poll().await, fixture.cost_of_a_poll().await], [5, 0]);
    fixture.github.expire_tokens();
    assert_eq!(fixture.cost_of_a_poll().await, 0);
    fixture.repo.review(PULL, Review::changes("writer", "No."));
    assert_eq!(fixture.concerns().await.len(), 1);
}

#[tokio::test]
async fn with_tags_of_another_make_only_a_new_token_costs_anything() {
    let fixture = Fixture::with_pull(true).await;
    assert_eq!(fixture.cost_of_a_poll().await, 5, "the first waits for the test merge");
    fixture.github.make_tags_opaque();
    assert_eq!([fixture.cost_of_a_poll().await, fixture.cost_of_a_poll().await], [4, 0]);
    fixture.github.expire_tokens();
    assert_eq!([fixture.cost_of_a_poll().await, fixture.cost_of_a_poll().await], [4, 0]);
}

#[tokio::test]
async fn a_page_that_is_added_behind_an_unchanged_one_is_found() {
    let fixture = Fixture::with_pull(false).await;
    for _ in 0..100 {
        fixture.repo.review(PULL, Review::comment("writer", "Nice."));
    }
    assert_eq!(fixture.concerns().await, []);
    fixture.repo.review(PULL, Review::changes("writer", "No."));
    assert_eq!(fixture.concerns().await.len(), 1);
    assert_eq!(fixture.concerns().await.len(), 1);
}

#[tokio::test]
async fn a_short_limit_is_waited_out_and_never_met() {
    let fixture = Fixture::new(false).await;
    fixture.github.set_rate_limit(4, 2);
    let github = &fixture.harness.adapter.api;
    github.own_id().await.unwrap();
    let names = Vec::from_iter((0..9).map(|n| format!("missing-{n}")));
    let reads = futures_util::future::join_all(names.iter().map(|name| github.file(REPO, name)));
    assert_eq!(reads.await, vec![Ok(None); 9]);
    assert!(fixture.github.calls().iter().all(|call| call.answer.as_ref().unwrap().status != 403));
}

#[tokio::test]
async fn a_long_limit_that_is_used_up_is_not_tried_and_says_when_it_ends() {
    let fixture = Fixture::new(false).await;
    fixture.github.set_rate_limit(1, 3_000);
    let github = &fixture.harness.adapter.api;
    github.issue(REPO, ISSUE).await.unwrap();
    let failure = github.issue(REPO, ISSUE).await.unwrap_err();
    assert_eq!(failure.kind, FailureKind::Transient);
    assert!((2_000..=3_002).contains(&failure.retry_after.unwrap().as_secs()));
    assert_eq!(fixture.github.calls().len(), 1);
}
