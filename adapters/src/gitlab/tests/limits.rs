//! The rate limit, and answers that have not changed.

use futures_util::{StreamExt, TryStreamExt, stream};
use tollgate_workflows::effect::Topic;

use super::*;

fn statuses(it: &Fixture<GitLab>, route: &str) -> Vec<u16> {
    it.fake().calls_to(route).into_iter().filter_map(|call| Some(call.answer?.status)).collect()
}

#[tokio::test]
async fn a_burst_of_three_times_the_limit_is_never_refused() {
    let it = gitlab().await;
    let number = it.add_issue("Export", &[]).await.number;
    it.fake().gitlab().0.set_rate_limit(12, 2);
    it.ping().await.unwrap();
    let reads = stream::iter(0..36).map(|_| it.issue(it.name(), number)).buffer_unordered(8);
    assert_eq!(reads.try_collect::<Vec<_>>().await.unwrap().len(), 36);
    assert!(!statuses(&it, "GET /issues/1").contains(&429));
}

#[tokio::test]
async fn an_unchanged_page_is_not_sent_again_and_hides_no_page_behind_it() {
    let it = gitlab().await;
    let on = Topic::Issue(it.add_issue("Export", &[]).await.number);
    it.fake().set_page_cap(1);
    it.comment(it.name(), on, "One").await.unwrap();
    assert_eq!(it.has_comment(it.name(), on, "Two").await, Ok(false));
    it.comment(it.name(), on, "Two").await.unwrap();
    assert_eq!(it.has_comment(it.name(), on, "Two").await, Ok(true));
    assert_eq!(statuses(&it, "GET /notes"), [200, 304, 200]);
}
