//! Which results of CI call for a round, and which are only mentioned. And a conflict with the base.

use tollgate_workflows::effect::ConcernKind;
use tollgate_workflows::{Text, english, text};

use super::*;

on!(
    [github, gitlab],
    [
        each_run_of_a_check_is_judged_once_and_a_pending_one_hides_nothing,
        what_code_cannot_mend_is_only_mentioned,
        a_failure_counts_once_the_base_is_mended,
        the_failure_is_found_in_the_middle_of_a_long_log,
        a_conflict_is_a_concern_once_for_each_commit,
    ]
);

impl<F: ForgeApi> Fixture<F> {
    /// The kind and the title of each concern that is not in `seen`, to which they are then added.
    pub(super) async fn news(
        &self,
        number: u64,
        seen: &mut Vec<String>,
    ) -> Vec<(ConcernKind, String)> {
        let concerns = self.harness.threads(number, seen).await.concerns;
        seen.extend(concerns.iter().flat_map(|it| it.ids.clone()));
        concerns.into_iter().map(|it| (it.kind, english(&it.title))).collect()
    }
}

async fn each_run_of_a_check_is_judged_once_and_a_pending_one_hides_nothing(
    it: Fixture<impl ForgeApi>,
) {
    let (fake, number, seen) = (it.fake(), it.add_pull().await, &mut Vec::new());
    for _ in 0..2 {
        fake.fail_ci(number, "test", "");
        fake.add_pending_check(number, "licence");
        assert_eq!(
            it.news(number, seen).await,
            [(ConcernKind::FailedCi, "CI failed: test.".into())]
        );
        assert_eq!(it.news(number, seen).await, []);
    }
    fake.pass_ci(number, "test");
    assert_eq!(it.news(number, &mut Vec::new()).await, []);
}

async fn what_code_cannot_mend_is_only_mentioned(it: Fixture<impl ForgeApi>) {
    let (fake, number, seen) = (it.fake(), it.add_pull().await, &mut Vec::new());
    let mut mentioned = async |sentence: Text| {
        assert_eq!(it.news(number, seen).await, [(ConcernKind::Notice, english(&sentence))]);
        assert_eq!(it.news(number, seen).await, []);
    };
    fake.fail_ci(number, "Deploy preview", "");
    mentioned(text!(forge_ci_ignored, checks = "Deploy preview")).await;
    fake.lose_runner(number, "test");
    mentioned(text!(forge_ci_runner, checks = "test")).await;
    fake.spend_quota(number, "test");
    mentioned(text!(forge_ci_quota, checks = "test")).await;
}

async fn a_failure_counts_once_the_base_is_mended(it: Fixture<impl ForgeApi>) {
    let (fake, number, seen) = (it.fake(), it.add_pull().await, &mut Vec::new());
    fake.run_base_ci("audit", Some(false));
    fake.fail_ci(number, "audit", "");
    let sentence = english(&text!(forge_ci_on_base, checks = "audit"));
    assert_eq!(it.news(number, seen).await, [(ConcernKind::Notice, sentence)]);
    assert_eq!(it.news(number, seen).await, []);
    fake.move_base(&[("Cargo.lock", "mended")]);
    fake.run_base_ci("audit", None);
    assert_eq!(it.news(number, seen).await, []);
    fake.run_base_ci("audit", Some(true));
    assert_eq!(it.news(number, seen).await, [(ConcernKind::FailedCi, "CI failed: audit.".into())]);
}

async fn the_failure_is_found_in_the_middle_of_a_long_log(it: Fixture<impl ForgeApi>) {
    let (number, noise) = (it.add_pull().await, "Uploading a part of the cache\n".repeat(40_000));
    it.fake().fail_ci(number, "test", &format!("{noise}FAILED test_total: got 7\n{noise}"));
    let details = it.harness.poll(number, &[]).await.unwrap().concerns.remove(0).details;
    assert!(details.contains("FAILED test_total: got 7"), "{details}");
}

async fn a_conflict_is_a_concern_once_for_each_commit(it: Fixture<impl ForgeApi>) {
    it.origin.stage("a.txt", "ours").await;
    it.origin.commit(BRANCH, &[BRANCH], "Ours").await;
    let (number, seen) = (it.add_pull().await, &mut Vec::new());
    it.fake().move_base(&[("b.txt", "theirs")]);
    assert_eq!(it.news(number, seen).await, []);
    it.fake().move_base(&[("a.txt", "theirs")]);
    for _ in 0..2 {
        assert_eq!(it.news(number, seen).await[0].0, ConcernKind::Conflict);
        assert_eq!(it.news(number, seen).await, []);
        it.origin.commit(BRANCH, &[BRANCH], "More").await;
    }
}
