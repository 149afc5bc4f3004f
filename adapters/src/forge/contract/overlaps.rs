//! Finding the open pull requests that change the same files.

use tollgate_fakes::Answer;
use tollgate_rig::Route;

use super::*;

on!([local, github, gitlab], [an_open_one_overlaps_by_either_name_of_a_file_unless_it_is_our_own]);

mod hosted {
    use super::*;

    on!(
        [github, gitlab],
        [
            files_are_read_once_for_each_head,
            only_a_rate_limit_fails_the_search,
            the_latest_fifty_are_looked_at
        ]
    );
}

async fn an_open_one_overlaps_by_either_name_of_a_file_unless_it_is_our_own(
    it: Fixture<impl ForgeApi>,
) {
    it.put_files(&[("old.rs", "fn export_orders() {}\n"), ("kept.rs", "kept\n")]).await;
    it.origin.git(&["read-tree", "--empty"]).await;
    for (path, text) in
        [("new.rs", "fn export_orders() {}\n"), ("kept.rs", "kept\n"), ("a/注文 b.rs", "b\n")]
    {
        it.origin.stage(path, text).await;
    }
    it.origin.commit(BRANCH, &[TRUNK], "Rename").await;
    let number = it.add_pull().await;

    let paths = ["old.rs", "kept.rs", "a/注文 b.rs", "a", "new.rs", "old.rs"];
    let found = it.harness.overlaps(&paths, "fix/other").await;
    assert_eq!(found, Ok(vec![(number, "old.rs a/注文 b.rs new.rs".into())]));
    assert_eq!(it.harness.overlaps(&["kept.rs"], "fix/other").await, Ok(Vec::new()));
    assert_eq!(it.harness.overlaps(&paths, BRANCH).await, Ok(Vec::new()));
    it.merge(number).await;
    assert_eq!(it.harness.overlaps(&paths, "fix/other").await, Ok(Vec::new()));
}

async fn files_are_read_once_for_each_head(it: Fixture<impl ForgeApi>) {
    let (fake, number) =
        (it.fake(), it.fake().open_pull_changing("Mine", "kim/a", &[("a.rs", "")]));
    for _ in 0..2 {
        assert_eq!(it.harness.overlaps(&["a.rs"], BRANCH).await, Ok(vec![(number, "a.rs".into())]));
    }
    assert_eq!(fake.calls_to(fake.route(Route::ListPullFiles)).len(), 1);
    it.origin.stage("b.rs", "b\n").await;
    it.origin.commit("kim/a", &[TRUNK], "Another way").await;
    let found = it.harness.overlaps(&["a.rs", "b.rs"], BRANCH).await;
    assert_eq!(found, Ok(vec![(number, "b.rs".into())]));
}

async fn only_a_rate_limit_fails_the_search(it: Fixture<impl ForgeApi>) {
    let (fake, route) = (it.fake(), it.fake().route(Route::ListPullFiles));
    for branch in ["kim/a", "kim/b"] {
        fake.open_pull_changing("Mine", branch, &[("a.rs", branch)]);
    }
    fake.on(route).answer(Answer::gateway_error(500));
    assert_eq!(it.harness.overlaps(&["a.rs"], BRANCH).await.unwrap().len(), 1);
    fake.on(route).answer(Answer::text(429, "").header("retry-after", 7));
    assert!(it.harness.overlaps(&["a.rs"], BRANCH).await.unwrap_err().retry_after.is_some());
}

async fn the_latest_fifty_are_looked_at(it: Fixture<impl ForgeApi>) {
    let fake = it.fake();
    fake.set_page_cap(100);
    let oldest = fake.open_pull_changing("Old", "kim/old", &[("a.rs", "")]);
    fake.open_pull_changing("Next", "kim/next", &[("a.rs", "")]);
    for _ in 0..49 {
        fake.open_pull("Ours", "", BRANCH);
    }
    assert_eq!(it.harness.overlaps(&["a.rs"], BRANCH).await, Ok(vec![(oldest + 1, "a.rs".into())]));
}
