//! An issue that was deleted or transferred is never found again, and its text leaves the disk.

use std::fs;
use std::path::Path;

use tollgate_events::forge::Candidate;
use tollgate_fakes::{Answer, eventually};
use tollgate_workflows::effect::{Fallible, FindSimilar, UpdateIndex};

use super::*;

on!(
    [github, gitlab],
    [
        a_search_drops_the_hits_that_are_gone,
        a_hit_that_cannot_be_confirmed_is_not_shown,
        one_that_no_search_finds_goes_with_the_daily_comparison_or_a_refresh,
    ]
);

impl<F: ForgeApi> Fixture<F> {
    async fn similar(&self, title: &str) -> Fallible<Vec<u64>> {
        let (repo, title) = (self.harness.repo(), title.into());
        let call = FindSimilar { repo, title, body: String::new(), limit: 2 };
        let found = self.harness.perform(call).await?;
        let mut numbers = Vec::from_iter(found.iter().map(|it: &Candidate| it.issue.number));
        numbers.sort_unstable();
        Ok(numbers)
    }

    fn has_on_disk(&self, text: &str) -> bool {
        holds(self.data.path(), text)
    }
}

fn holds(path: &Path, text: &str) -> bool {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().any(|entry| holds(&entry.path(), text)),
        Err(_) => String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).contains(text),
    }
}

async fn a_search_drops_the_hits_that_are_gone(it: Fixture<impl ForgeApi>) {
    let open = |title, body| it.fake().writer().open(title, body, &[]).number;
    // The first keeps its number in the repository that it goes to.
    let (moved, deleted) = (open("Refund fails", "moved7f3a"), open("Refund fails", "pasted91bc"));
    let kept = [open("Refund is slow", "At night"), open("Refund in euros", "For France")];
    assert_eq!(it.similar("Refund fails").await.unwrap(), [moved, deleted]);
    assert!(it.has_on_disk("moved7f3a") && it.has_on_disk("pasted91bc"));

    it.fake().transfer_issue(moved);
    it.fake().delete_issue(deleted);
    assert_eq!(it.similar("Refund fails").await.unwrap(), kept);
    assert!(!it.has_on_disk("moved7f3a") && !it.has_on_disk("pasted91bc"));
    assert!(it.has_on_disk("For France"));
}

async fn a_hit_that_cannot_be_confirmed_is_not_shown(it: Fixture<impl ForgeApi>) {
    let number = it.fake().writer().open("Refund fails", "", &[]).number;
    it.fake().on("GET /issues/*").answer(Answer::gateway_error(502));
    assert!(it.similar("Refund").await.is_err());
    it.fake().on("GET /issues/*").answer(Answer::text(403, "Forbidden"));
    assert_eq!(it.similar("Refund").await.unwrap(), [0; 0]);
    assert_eq!(it.similar("Refund").await.unwrap(), [number]);
}

async fn one_that_no_search_finds_goes_with_the_daily_comparison_or_a_refresh(
    it: Fixture<impl ForgeApi>,
) {
    let open = |title, body| it.fake().writer().open(title, body, &[]).number;
    let (first, second) = (open("Login", "first7f3a"), open("Logout", "second91bc"));
    let kept = open("Refund fails", "");
    assert_eq!(it.similar("Refund").await.unwrap(), [kept]);

    it.fake().delete_issue(first);
    it.harness.perform(UpdateIndex { repo: it.harness.repo() }).await.unwrap();
    assert!(!it.has_on_disk("first7f3a") && it.has_on_disk("second91bc"));

    it.fake().delete_issue(second);
    let compared = fs::File::open(it.index_folder(it.name()).unwrap().join("compared")).unwrap();
    compared.set_modified(std::time::SystemTime::UNIX_EPOCH).unwrap();
    assert_eq!(it.similar("Refund").await.unwrap(), [kept]);
    eventually("its text to go", || (!it.has_on_disk("second91bc")).then_some(())).await;
}

#[tokio::test]
async fn a_deleted_local_file_is_not_found_and_was_never_indexed_on_disk() {
    let it = local().await;
    let issue = it.add_issue("Refund fails", &[]).await;
    assert_eq!(it.similar("Refund").await.unwrap(), [issue.number]);
    fs::remove_file(issue.url).unwrap();
    assert_eq!(it.similar("Refund").await.unwrap(), [0; 0]);
    assert!(!it.has_on_disk("Refund"));
}
