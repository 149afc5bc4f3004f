use std::fs;
use std::path::Path;

use super::{index_of, issue};
use crate::search::{IndexedIssue, IssueIndex};

fn numbers(index: &IssueIndex, title: &str) -> Vec<u64> {
    index.shortlist(title, "", 20).unwrap().iter().map(|hit| hit.number).collect()
}

fn write_one_issue(dir: &Path) {
    IssueIndex::open(dir).unwrap().upsert(&[issue(1, "Cart total", "")], "monday").unwrap();
}

#[track_caller]
fn assert_starts_again(dir: &Path) {
    let mut index = IssueIndex::open(dir).unwrap();
    assert_eq!((index.cursor(), numbers(&index, "cart")), (None, vec![]));
    index.upsert(&[issue(2, "Cart total", "")], "tuesday").unwrap();
    assert_eq!(numbers(&index, "cart"), [2]);
}

#[test]
fn the_index_can_be_shared_between_threads() {
    fn shareable<T: Send + Sync>() {}
    shareable::<IssueIndex>();
}

#[test]
fn issues_and_cursor_survive_merges_and_a_restart() {
    let root = tempfile::tempdir().unwrap();
    let dir = root.path().join("not/yet");
    let mut index = IssueIndex::open(&dir).unwrap();
    assert_eq!(index.cursor(), None);
    for number in 1..=8 {
        index.upsert(&[issue(number, "Cart total", "Off by a cent")], "monday").unwrap();
    }
    let before = index.shortlist("cart", "cent", 20).unwrap();
    drop(index);

    let mut index = IssueIndex::open(&dir).unwrap();
    assert_eq!((index.cursor().as_deref(), before.len()), (Some("monday"), 8));
    assert_eq!(index.shortlist("cart", "cent", 20).unwrap(), before);
    index.upsert(&[], "tuesday").unwrap();
    assert_eq!(IssueIndex::open(&dir).unwrap().cursor().as_deref(), Some("tuesday"));
}

#[test]
fn a_replaced_issue_leaves_no_trace() {
    let (other, last) = (issue(1, "Cart icon", ""), issue(2, "Invoice total", "VAT"));
    let last = IndexedIssue { open: false, ..last };
    let mut index = index_of(&[other.clone(), issue(2, "Cart total", "")]);
    index.upsert(&[issue(2, "Cart sum", ""), last.clone()], "later").unwrap();

    let shortlist = |index: &IssueIndex| index.shortlist("cart total", "", 20).unwrap();
    assert_eq!(shortlist(&index), shortlist(&index_of(&[other, last])));
    assert_eq!(numbers(&index, "cart"), [1]);
}

#[test]
fn a_commit_that_was_killed_before_its_last_step_can_be_made_again() {
    let dir = tempfile::tempdir().unwrap();
    let (open, meta) = (|| IssueIndex::open(dir.path()).unwrap(), dir.path().join("meta.json"));
    open().upsert(&[issue(1, "Cart total", ""), issue(2, "Cart icon", "")], "monday").unwrap();
    let before = fs::read(&meta).unwrap();
    let change = [issue(2, "Invoice icon", "")];
    open().upsert(&change, "tuesday").unwrap();
    fs::write(&meta, before).unwrap();

    let mut index = open();
    assert_eq!(index.cursor().as_deref(), Some("monday"));
    index.upsert(&change, "tuesday").unwrap();
    assert_eq!(numbers(&index, "cart"), [1]);
}

#[test]
fn a_damaged_index_starts_again() {
    let damages: [fn(&Path, Vec<u8>); 4] = [
        |path, _| fs::remove_file(path).unwrap(),
        |path, _| fs::write(path, "").unwrap(),
        |path, bytes| fs::write(path, &bytes[..5]).unwrap(),
        |path, bytes| fs::write(path, [&[!bytes[0]], &bytes[1..]].concat()).unwrap(),
    ];
    for name in ["meta.json", ".store", ".term", ".idx"] {
        for damage in damages {
            let dir = tempfile::tempdir().unwrap();
            write_one_issue(dir.path());
            let mut paths = fs::read_dir(dir.path()).unwrap().map(|entry| entry.unwrap().path());
            let path = paths.find(|path| path.to_string_lossy().ends_with(name)).unwrap();
            damage(&path, fs::read(&path).unwrap());
            assert_starts_again(dir.path());
        }
    }
}

#[test]
fn an_index_of_another_analyser_starts_again() {
    let dir = tempfile::tempdir().unwrap();
    write_one_issue(dir.path());
    let meta = dir.path().join("meta.json");
    let edited = fs::read_to_string(&meta).unwrap().replace(r#"analyser\":"#, r#"analyser\":9"#);
    fs::write(meta, edited).unwrap();
    assert_starts_again(dir.path());
}

#[test]
fn a_file_in_place_of_the_folder_is_reported_and_left_alone() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let error = IssueIndex::open(file.path()).err().unwrap().to_string();
    assert!(error.contains("writable folder") && file.path().is_file(), "{error}");
}

#[test]
fn a_request_is_never_query_syntax() {
    let index = index_of(&[issue(1, "Cart total", "")]);
    assert_eq!(numbers(&index, r#"-cart AND title:"( [* TO"#), [1]);
    assert!(numbers(&index, "*").is_empty());
    assert!(numbers(&index, "").is_empty());
}

#[test]
fn any_limit_is_respected() {
    let index = index_of(&[issue(1, "Cart total", ""), issue(2, "Cart icon", "")]);
    for (limit, expected) in [(0, 0), (1, 1), (usize::MAX, 2)] {
        assert_eq!(index.shortlist("cart", "", limit).unwrap().len(), expected);
    }
}

#[test]
fn an_excerpt_is_the_start_of_the_body() {
    let index = index_of(&[issue(1, "Cart", &"장".repeat(700))]);
    assert_eq!(index.shortlist("cart", "", 1).unwrap()[0].excerpt, "장".repeat(600));
}

#[test]
fn recency_orders_equals_without_changing_their_similarity() {
    let index = index_of(&[issue(90_000, "Cart total", ""), issue(3, "Cart total", "")]);
    let hits = index.shortlist("Cart total", "", 20).unwrap();
    assert_eq!((hits[0].number, hits[1].number), (90_000, 3));
    assert!(hits.iter().all(|hit| (0.999..=1.0).contains(&hit.similarity)));
}

#[test]
fn an_old_issue_that_is_plainly_the_same_beats_many_recent_ones() {
    let mut issues = vec![issue(1, "Cart total ignores coupons", "")];
    issues.extend((2..400).map(|n| issue(n * 1_000, "Cart total font", "")));
    assert_eq!(numbers(&index_of(&issues), "Coupon ignored in cart total")[0], 1);
}
