//! Issues as files. A stored format.

use serde::{Deserialize, Serialize};
use tollgate_events::forge::{Issue, IssueRef, NewIssue, Relation};
use tollgate_workflows::effect::{Fallible, State, TypedIssue};

use super::file_store::FileStore;
use super::{front_matter, items};
use crate::forge::items::Item;
use crate::search::IndexedIssue;

/// What follows it is no part of the issue.
const DIVIDER: &str = "<!-- tollgate: comments are below this line -->";

pub(super) struct IssueFiles(pub(super) FileStore);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct FrontMatter {
    title: String,
    state: String,
    labels: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    assignees: Vec<String>,
    #[serde(rename = "type")]
    issue_type: Option<String>,
    sub_issue_of: Option<u64>,
    blocks: Option<u64>,
}

impl FrontMatter {
    fn is_open(&self) -> bool {
        !self.state.eq_ignore_ascii_case("closed")
    }
}

impl IssueFiles {
    pub(super) fn all(&self) -> Fallible<Vec<IndexedIssue>> {
        let indexed = |(number, file): (u64, String)| {
            let (front, body) = parse(&file);
            let (open, url) = (front.is_open(), self.0.url(number));
            IndexedIssue { number, title: front.title, body, url, open }
        };
        Ok(self.0.all()?.into_iter().map(indexed).collect())
    }

    pub(super) fn add(&self, issue: &NewIssue) -> Fallible<IssueRef> {
        let number = self.0.add(&render(issue)?)?;
        Ok(IssueRef { number, url: self.0.url(number) })
    }

    /// Unlike a search, a delivery must not take invalid front matter for text.
    fn parts(&self, number: u64) -> Fallible<(FrontMatter, String)> {
        let file = self.0.read(number)?;
        front_matter::split::<FrontMatter>(&file)
            .map_err(|problem| problem.of(&self.0.url(number)))?;
        Ok(parse(&file))
    }

    pub(super) fn item(&self, number: u64) -> Fallible<Item> {
        let (front, body) = self.parts(number)?;
        let state = if front.is_open() { State::Open } else { State::Closed };
        let mut item = items::item(&self.0, number, front.title, body, front.labels)?;
        (item.listed.state, item.listed.assignees) = (state, front.assignees);
        Ok(item)
    }

    pub(super) fn comment(&self, number: u64, body: &str) -> Fallible<()> {
        self.0.edit(number, |file| {
            let divider = if file.contains(DIVIDER) { "---" } else { DIVIDER };
            Ok(format!("{}\n\n{divider}\n\n{body}\n", file.trim_end()))
        })
    }

    pub(super) fn read(&self, number: u64) -> Fallible<Issue> {
        Ok(self.read_typed(number)?.issue)
    }

    pub(super) fn read_typed(&self, number: u64) -> Fallible<TypedIssue> {
        let (front, body) = self.parts(number)?;
        let (at, open) = (IssueRef { number, url: self.0.url(number) }, front.is_open());
        let issue = Issue { at, title: front.title, body, labels: front.labels, open };
        Ok(TypedIssue { issue, issue_type: front.issue_type })
    }

    pub(super) fn close(&self, number: u64) -> Fallible<()> {
        if self.read(number)?.open { self.0.set_state(number, "closed") } else { Ok(()) }
    }
}

fn render(issue: &NewIssue) -> Fallible<String> {
    let mut front = FrontMatter {
        title: issue.title.clone(),
        state: "open".into(),
        labels: issue.labels.clone(),
        issue_type: issue.issue_type.clone(),
        ..FrontMatter::default()
    };
    match &issue.relation {
        Some(Relation::SubIssueOf(parent)) => front.sub_issue_of = Some(parent.number),
        Some(Relation::Blocks(blocked)) => front.blocks = Some(blocked.number),
        None => {}
    }
    front_matter::join(&front, &issue.body)
}

/// A file without valid front matter is an open issue. If it has no title, its first line is used.
fn parse(file: &str) -> (FrontMatter, String) {
    let (mut front, body) = match front_matter::split::<FrontMatter>(file) {
        Ok(Some((front, body))) => (front, body.trim()),
        _ => (FrontMatter::default(), file),
    };
    let body = body.split_once(DIVIDER).map_or(body, |(body, _)| body.trim_end());
    if front.title.is_empty() {
        let mut lines = body.lines().map(|line| line.trim_matches(['#', '+', ' ']));
        front.title = lines.find(|line| !line.is_empty()).unwrap_or_default().into();
    }
    (front, body.into())
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use tollgate_cases::{cases, line, markdown};
    use tollgate_events::forge::{ForgeKind, Repo};

    use super::*;

    proptest! {
        #![proptest_config(cases(256))]

        #[test]
        fn an_issue_comes_back_from_its_file(
            (title, body, labels) in (line(), markdown(), vec(line(), 0..3)),
            issue_type in prop::option::of(line()),
            blocks in prop::option::of(1..1u64 << 53),
        ) {
            let title = format!("A{title}");
            let repo = Repo { forge: ForgeKind::Local, name: "shop".into() };
            let relation = blocks.map(|number| Relation::Blocks(IssueRef { number, url: "".into() }));
            let issue = NewIssue { repo, title, body, labels, issue_type, relation };
            let (front, body) = parse(&render(&issue)?);
            prop_assert_eq!((front.title, front.labels), (issue.title, issue.labels));
            prop_assert_eq!((front.issue_type, front.blocks), (issue.issue_type, blocks));
            prop_assert_eq!((&*front.state, &*body), ("open", issue.body.trim()));
        }

        #[test]
        fn a_file_with_a_broken_head_is_kept_whole(front in markdown(), body in markdown()) {
            let file = format!("+++\n= {front}\n+++\n{body}");
            let (front, body) = parse(&file);
            prop_assert!(file.contains(&front.title) && front.state.is_empty());
            prop_assert_eq!(body, file);
        }
    }
}
