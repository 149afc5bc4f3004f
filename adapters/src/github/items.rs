//! Listing issues and pull requests for pipelines, labelling them, and reading a diff.

use std::collections::BTreeSet;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::json;
use tollgate_events::Timestamp;
use tollgate_workflows::effect::{Fallible, Listed, PullFile, Query, State, Topic};
use tollgate_workflows::text;

use super::GitHub;
use super::issue_or_pull::IssueOrPull;
use crate::forge::items::{Diff, Item, Listing, changed_since, label_changes, patch, timestamp};
use crate::forge::{ItemsApi, no_such};
use crate::network::{Call, segment, unless};

#[derive(Deserialize)]
struct File {
    filename: String,
    previous_filename: Option<String>,
    status: String,
    additions: u64,
    deletions: u64,
    /// GitHub leaves this out for a binary file, and for a very large change.
    patch: Option<String>,
}

#[async_trait]
impl ItemsApi for GitHub {
    /// An edit during the listing moves its item to the front, so another can come twice, but none
    /// slips onto a page that has been read.
    async fn list(&self, repo: &str, query: &Query) -> Fallible<Listing> {
        let login = self.login().await?;
        let (doing, path) = match query.pulls {
            true => (text!(github_list_pulls), "/pulls"),
            false => (text!(forge_list_issues), "/issues"),
        };
        let state = match query.state {
            None => "all",
            Some(State::Open) => "open",
            Some(State::Closed | State::Merged) => "closed",
        };
        let mut call = self.call(repo, doing, path);
        call = call.query(&[("state", state), ("sort", "updated"), ("direction", "desc")]);
        // Only issues can be filtered, and not by a label with a comma. `fits` does the rest.
        if !query.pulls {
            if let Some(since) = changed_since(query) {
                call = call.query(&[("since", &since)]);
            }
            if let Some(label) = query.labels.iter().find(|label| !label.contains(',')) {
                call = call.query(&[("labels", label)]);
            }
        }
        let (mut items, mut as_of, mut numbers) = (Vec::new(), Timestamp(0), BTreeSet::new());
        for page in 1_u32.. {
            let (entries, has_next) = call.page::<IssueOrPull>(page).await?;
            let is_in_time =
                |last: &IssueOrPull| query.since.is_none_or(|at| timestamp(last.updated_at) >= at);
            let has_more = has_next && entries.last().is_some_and(is_in_time);
            for entry in entries {
                as_of = as_of.max(timestamp(entry.updated_at));
                if entry.pull_request.is_none() && numbers.insert(entry.number) {
                    items.extend(Some(entry.item(login)).filter(|item| item.fits(query)));
                }
            }
            if !has_more || items.len() >= query.limit {
                break;
            }
        }
        items.truncate(query.limit);
        Ok(Listing { items, as_of, unreadable: Vec::new() })
    }

    /// The diff is put together from the files, since GitHub refuses a whole one of over 300 files or
    /// 20,000 lines.
    async fn view_pull(&self, repo: &str, number: u64) -> Fallible<(Item, Diff)> {
        let (login, path) = (self.login().await?, format!("/pulls/{number}"));
        let pull = self.call(repo, text!(github_read_pull), &path).json::<IssueOrPull>().await;
        let pull = unless(&[404], pull)?.ok_or_else(|| no_such(repo, text!(forge_pull, number)))?;
        let files: Vec<File> = self.files(repo, number).all().await?;
        let is_whole = files.len() >= pull.changed_files.unwrap_or_default()
            && files.iter().all(File::is_whole);
        let text = files.iter().map(File::diff).collect();
        let files = files.into_iter().map(File::counted).collect();
        Ok((pull.item(login), Diff { files, text, is_whole }))
    }

    /// GraphQL would list them without their patches, but has no old name for a renamed file.
    async fn changed_paths(
        &self,
        repo: &str,
        pull: &Listed,
        max_files: usize,
    ) -> Fallible<Vec<String>> {
        let files = self.files(repo, pull.number).optional().first::<File>(max_files).await?;
        Ok(files.into_iter().flat_map(File::paths).collect())
    }

    /// GitHub creates a label that the repository lacks.
    async fn label(
        &self,
        repo: &str,
        on: Topic,
        add: &[String],
        remove: &[String],
    ) -> Fallible<()> {
        let number = on.number();
        let path = format!("/issues/{number}");
        // A removal gets the same 404 whether the label or the issue is missing.
        let entry = self.call(repo, text!(github_read_labels), &path).json::<IssueOrPull>().await;
        let entry = unless(&[404, 410], entry)?.filter(|entry| entry.number == number);
        let has =
            entry.ok_or_else(|| no_such(repo, text!(github_issue_or_pull, number)))?.label_names();
        let (new, old) = label_changes(&has, add, remove);
        if !new.is_empty() {
            let call = self.call(repo, text!(github_add_labels), format!("{path}/labels"));
            call.post(json!({ "labels": new })).send().await?;
        }
        for label in old {
            let path = format!("{path}/labels/{}", segment(label));
            let call = self.call(repo, text!(github_remove_label), path);
            unless(&[404], call.delete().send().await)?;
        }
        Ok(())
    }
}

impl GitHub {
    fn files<'a>(&'a self, repo: &'a str, number: u64) -> Call<'a> {
        self.call(repo, text!(forge_list_changed_files), format!("/pulls/{number}/files"))
    }
}

impl File {
    /// A copy names its source too, which it leaves unchanged.
    fn paths(self) -> impl Iterator<Item = String> {
        let old = self.previous_filename.filter(|_| self.status == "renamed");
        old.into_iter().chain([self.filename])
    }

    fn is_whole(&self) -> bool {
        self.patch.is_some() || self.additions + self.deletions == 0
    }

    fn counted(self) -> PullFile {
        PullFile { path: self.filename, added: self.additions, removed: self.deletions }
    }

    fn diff(&self) -> String {
        let old = self.previous_filename.as_ref().unwrap_or(&self.filename);
        let hunks = self.patch.as_deref().unwrap_or_default();
        patch(old, &self.filename, self.status == "added", self.status == "removed", hunks)
    }
}
