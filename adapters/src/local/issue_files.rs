//! Issues as files: `N.md`, with TOML between `+++` lines and then the body. A stored format.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use tollgate_events::forge::{IssueRef, NewIssue, Relation};
use tollgate_workflows::effect::Failure;

use crate::search::IndexedIssue;
use crate::text;

pub(super) struct IssueFiles(pub(super) PathBuf);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Head {
    title: String,
    state: String,
    labels: Vec<String>,
    #[serde(rename = "type")]
    issue_type: Option<String>,
    sub_issue_of: Option<u64>,
    blocks: Option<u64>,
}

impl IssueFiles {
    pub(super) fn all(&self) -> Result<Vec<IndexedIssue>, Failure> {
        let read = |number| {
            let path = self.path(number);
            let (head, body) = parse(&text::decode_lossy(&fs::read(&path)?));
            let open = !head.state.eq_ignore_ascii_case("closed");
            Ok(IndexedIssue {
                number,
                title: head.title,
                body,
                url: path.display().to_string(),
                open,
            })
        };
        let issues = self.numbers().and_then(|numbers| numbers.into_iter().map(read).collect());
        issues.map_err(|error| self.failed(&error))
    }

    /// The file appears whole or not at all, and is on disk when this returns.
    pub(super) fn add(&self, issue: &NewIssue) -> Result<IssueRef, Failure> {
        let write = || {
            fs::create_dir_all(&self.0)?;
            let mut file = NamedTempFile::new_in(&self.0)?;
            file.write_all(render(issue)?.as_bytes())?;
            file.as_file().sync_all()?;
            let mut number = self.numbers()?.into_iter().max().unwrap_or(0).saturating_add(1);
            while let Err(taken) = file.persist_noclobber(self.path(number)) {
                if taken.error.kind() != ErrorKind::AlreadyExists || number == u64::MAX {
                    return Err(taken.error);
                }
                (file, number) = (taken.file, number + 1);
            }
            self.0.ancestors().take(4).try_for_each(|folder| File::open(folder)?.sync_all())?;
            Ok(IssueRef { number, url: self.path(number).display().to_string() })
        };
        write().map_err(|error| self.failed(&error))
    }

    fn path(&self, number: u64) -> PathBuf {
        self.0.join(format!("{number}.md"))
    }

    fn numbers(&self) -> io::Result<Vec<u64>> {
        let entries = match fs::read_dir(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?.collect::<io::Result<Vec<_>>>()?,
        };
        let number = |entry: &fs::DirEntry| {
            let number = entry.file_name().to_str()?.strip_suffix(".md")?.parse().ok()?;
            (self.path(number) == entry.path()).then_some(number)
        };
        Ok(entries.iter().filter_map(number).collect())
    }

    fn failed(&self, error: &io::Error) -> Failure {
        Failure::permanent(format!(
            "The issues in {} cannot be read or written: {error}.",
            self.0.display()
        ))
    }
}

fn render(issue: &NewIssue) -> io::Result<String> {
    let mut head = Head {
        title: issue.title.clone(),
        state: "open".into(),
        labels: issue.labels.clone(),
        issue_type: issue.issue_type.clone(),
        ..Head::default()
    };
    match &issue.relation {
        Some(Relation::SubIssueOf(parent)) => head.sub_issue_of = Some(parent.number),
        Some(Relation::Blocks(blocked)) => head.blocks = Some(blocked.number),
        None => {}
    }
    Ok(format!("+++\n{}+++\n\n{}\n", toml::to_string(&head).map_err(io::Error::other)?, issue.body))
}

/// A file without a readable head is an open issue whose first line is its title.
fn parse(file: &str) -> (Head, String) {
    let parts = file.strip_prefix("+++\n").and_then(|rest| rest.split_once("\n+++\n"));
    parts
        .and_then(|(head, body)| Some((toml::from_str(head).ok()?, body.trim().into())))
        .unwrap_or_else(|| {
            let title = file
                .lines()
                .map(|line| line.trim_matches(['#', '+', ' ']))
                .find(|line| !line.is_empty());
            (Head { title: title.unwrap_or_default().into(), ..Head::default() }, file.into())
        })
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
            let repo = Repo { forge: ForgeKind::Local, name: "shop".into() };
            let relation = blocks.map(|number| Relation::Blocks(IssueRef { number, url: "".into() }));
            let issue = NewIssue { repo, title, body, labels, issue_type, relation };
            let (head, body) = parse(&render(&issue)?);
            prop_assert_eq!((head.title, head.labels), (issue.title, issue.labels));
            prop_assert_eq!((head.issue_type, head.blocks), (issue.issue_type, blocks));
            prop_assert_eq!((&*head.state, &*body), ("open", issue.body.trim()));
        }

        #[test]
        fn a_file_with_a_broken_head_is_kept_whole(head in markdown(), body in markdown()) {
            let file = format!("+++\n= {head}\n+++\n{body}");
            let (head, body) = parse(&file);
            prop_assert!(file.contains(&head.title) && head.state.is_empty());
            prop_assert_eq!(body, file);
        }
    }
}
