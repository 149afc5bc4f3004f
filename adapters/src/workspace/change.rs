//! What a run's branch changes, and whether pushing it would publish a secret.

use std::collections::BTreeSet;

use regex::bytes::RegexSet;
use tollgate_events::worktree::{Change, ChangedFile};
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::text;

use super::run::Run;
use super::store::{printed, records, succeeded};
use crate::Secrets;

/// One changed path, with the ids of its content. A submodule has none here.
struct Difference {
    path: String,
    old: Option<String>,
    new: Option<String>,
    is_added: bool,
    /// Neither before nor after is it a link or a submodule.
    is_plain: bool,
}

/// Looks for values in bytes that come in pieces.
struct Search {
    values: RegexSet,
    longest: usize,
}

impl Run {
    pub(super) async fn change(&self, secrets: &Secrets) -> Fallible<Change> {
        let state = &self.state;
        let fork = self.store.merge_base(&state.base_tip, &state.head).await?;
        let fork = fork.as_ref().unwrap_or(&state.base_commit);
        let counted = self.diff("--numstat", fork).await?;
        let lines = records(&counted).map(|record| {
            let record = String::from_utf8_lossy(record);
            record.split('\t').take(2).map(|count| count.parse::<u64>().ok()).sum::<Option<u64>>()
        });
        // A path is shown to people and kept in the log, where no secret may be.
        let files = self.differences(fork).await?.into_iter().zip(lines).map(|(it, lines)| {
            ChangedFile { path: secrets.redact(&it.path), lines: lines.filter(|_| it.is_plain) }
        });
        let files = files.collect();
        let unpushed = self.differences(state.parent()).await?;
        Ok(Change {
            commit: state.head.clone(),
            files,
            secret: self.secret_in(&unpushed, secrets).await?,
            unpushed: unpushed.iter().map(|it| secrets.redact(&it.path)).collect(),
        })
    }

    async fn diff(&self, format: &str, from: &str) -> Fallible<Vec<u8>> {
        let arguments = ["diff-tree", "-r", "-z", "--no-renames", format, from, &self.state.head];
        printed(self.store.git(&arguments)?).await
    }

    async fn differences(&self, from: &str) -> Fallible<Vec<Difference>> {
        let raw = self.diff("--raw", from).await?;
        let records: Vec<_> = records(&raw).map(String::from_utf8_lossy).collect();
        let difference = |header: &str, path: &str| {
            let fields: Vec<_> = header.trim_start_matches(':').split(' ').collect();
            let [old_mode, new_mode, old, new, status] = fields[..] else { return None };
            let content =
                |mode, id: &str| (!matches!(mode, "000000" | "160000")).then(|| id.into());
            Some(Difference {
                path: path.into(),
                old: content(old_mode, old),
                new: content(new_mode, new),
                is_added: status == "A",
                is_plain: ![old_mode, new_mode].iter().any(|it| matches!(*it, "120000" | "160000")),
            })
        };
        let all = records.as_chunks().0.iter().map(|[header, path]| difference(header, path));
        let all: Option<_> = all.collect();
        all.ok_or_else(|| Failure::permanent(text!(git_diff_unreadable)))
    }

    /// A value that the changed files held before is on the remote already, and no repair could
    /// take that back.
    async fn secret_in(
        &self,
        unpushed: &[Difference],
        secrets: &Secrets,
    ) -> Fallible<Option<String>> {
        if unpushed.is_empty() || secrets.exposed().next().is_none() {
            return Ok(None);
        }
        let search = Search::new(secrets)?;
        let new = unpushed.iter().filter_map(|it| it.new.as_ref()).chain([&self.state.head]);
        let mut found = self.search_objects(&search, new.collect()).await?;
        for added in unpushed.iter().filter(|it| it.is_added) {
            found.extend(search.values.matches(added.path.as_bytes()));
        }
        if !found.is_empty() {
            let old = unpushed.iter().filter_map(|it| it.old.as_ref());
            found = &found - &self.search_objects(&search, old.collect()).await?;
        }
        let first = found.first().and_then(|index| secrets.exposed().nth(*index));
        Ok(first.map(|(name, _)| name.into()))
    }

    /// The positions, among the secrets, of those that these objects hold.
    async fn search_objects(
        &self,
        search: &Search,
        ids: BTreeSet<&String>,
    ) -> Fallible<BTreeSet<usize>> {
        let ids: String = ids.into_iter().flat_map(|id| [id, "\n"]).collect();
        let (mut found, mut window) = (BTreeSet::new(), Vec::new());
        let look = |bytes: &[u8]| {
            window.extend_from_slice(bytes);
            found.extend(search.values.matches(&window));
            window.drain(..window.len().saturating_sub(search.longest));
            Ok(())
        };
        let git = self.store.git_reading(ids.as_bytes(), &["cat-file", "--batch", "--buffer"])?;
        succeeded(git.stream(look).await?)?;
        Ok(found)
    }
}

impl Search {
    fn new(secrets: &Secrets) -> Fallible<Self> {
        let values = || secrets.exposed().map(|(_, value)| value);
        // The library's error would quote the value.
        let too_long = |_| Failure::permanent(text!(workspace_secret_too_long));
        Ok(Self {
            values: RegexSet::new(values().map(regex::escape)).map_err(too_long)?,
            longest: values().map(str::len).max().unwrap_or_default(),
        })
    }
}
