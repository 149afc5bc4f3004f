//! Listing issues and pull requests for pipelines, labelling them, and reading a diff.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::json;
use tollgate_events::Timestamp;
use tollgate_workflows::effect::{Fallible, PullFile, Query, State};
use tollgate_workflows::text;

use super::client::Client;
use super::issue_or_pull::IssueOrPull;
use crate::forge::items::{Diff, Item, Listing, among, changed_since, patch, timestamp};
use crate::forge::no_such;
use crate::network::{segment, unless};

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

/// An edit during the listing moves its item to the front, so another can come twice, but none
/// slips onto a page that has been read.
pub(super) async fn list(client: &Client, repo: &str, query: &Query) -> Fallible<Listing> {
    let login = client.login().await?;
    let (doing, path) = match query.pulls {
        true => (text!(github_list_pulls), format!("/repos/{repo}/pulls")),
        false => (text!(forge_list_issues), format!("/repos/{repo}/issues")),
    };
    let state = match query.state {
        None => "all",
        Some(State::Open) => "open",
        Some(State::Closed | State::Merged) => "closed",
    };
    let mut call = client.call(repo, doing, path);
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
pub(super) async fn view(client: &Client, repo: &str, number: u64) -> Fallible<(Item, Diff)> {
    let (login, path) = (client.login().await?, format!("/repos/{repo}/pulls/{number}"));
    let pull = client.call(repo, text!(github_read_pull), &path).json::<IssueOrPull>().await;
    let pull = unless(&[404], pull)?.ok_or_else(|| no_such(repo, text!(forge_pull, number)))?;
    let files: Vec<File> =
        client.call(repo, text!(forge_list_changed_files), format!("{path}/files")).all().await?;
    let is_whole = files.len() >= pull.changed_files.unwrap_or_default()
        && files.iter().all(|file| file.patch.is_some() || file.additions + file.deletions == 0);
    let text = files.iter().map(File::diff).collect();
    let counted = |file: File| PullFile {
        path: file.filename,
        added: file.additions,
        removed: file.deletions,
    };
    Ok((pull.item(login), Diff { files: files.into_iter().map(counted).collect(), text, is_whole }))
}

impl File {
    fn diff(&self) -> String {
        let (new, old) =
            (&self.filename, self.previous_filename.as_ref().unwrap_or(&self.filename));
        let hunks = self.patch.as_deref().unwrap_or_default();
        patch(old, new, self.status == "added", self.status == "removed", hunks)
    }
}

/// GitHub creates a label that the repository lacks.
pub(super) async fn label(
    client: &Client,
    repo: &str,
    number: u64,
    add: &[String],
    remove: &[String],
) -> Fallible<()> {
    let path = format!("/repos/{repo}/issues/{number}");
    // A removal gets the same 404 whether the label or the issue is missing.
    let entry = client.call(repo, text!(github_read_labels), &path).json::<IssueOrPull>().await;
    let entry = unless(&[404, 410], entry)?.filter(|entry| entry.number == number);
    let has =
        entry.ok_or_else(|| no_such(repo, text!(github_issue_or_pull, number)))?.label_names();
    let new = Vec::from_iter(add.iter().filter(|label| !among(&has, label)));
    if !new.is_empty() {
        let call = client.call(repo, text!(github_add_labels), format!("{path}/labels"));
        call.post(json!({ "labels": new })).send().await?;
    }
    for label in has.iter().filter(|label| among(remove, label) && !among(add, label)) {
        let call = client.call(
            repo,
            text!(github_remove_label),
            format!("{path}/labels/{}", segment(label)),
        );
        unless(&[404], call.delete().send().await)?;
    }
    Ok(())
}
