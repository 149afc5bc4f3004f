//! The rules of the search, one file per entry point.

mod analyser;
mod evaluate;
mod index;
mod likely;
mod properties;
mod sections;
mod window;

use super::{IndexedIssue, IssueIndex};

fn issue(number: u64, title: &str, body: &str) -> IndexedIssue {
    let url = format!("https://forge.example/issues/{number}");
    IndexedIssue { number, title: title.into(), body: body.into(), url, open: true }
}

fn index_of(issues: &[IndexedIssue]) -> IssueIndex {
    let mut index = IssueIndex::in_memory().unwrap();
    index.upsert(issues, "cursor").unwrap();
    index
}
