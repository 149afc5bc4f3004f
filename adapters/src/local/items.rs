//! The files as pipelines see them. A file has one time, that of its last change.

use std::path::Path;

use async_trait::async_trait;
use tollgate_events::Timestamp;
use tollgate_workflows::effect::{Failure, Fallible, Listed, PullFile, Query, State, Topic};
use tollgate_workflows::text;

use super::file_store::FileStore;
use super::{LocalForge, PullFiles, branches, front_matter};
use crate::forge::items::{Diff, Item, Listing, has_marker, timestamp};
use crate::forge::{ItemsApi, blocking};
use crate::git::Git;

/// This is more than the longest diff that a step may ask for.
const MAX_DIFF_BYTES: usize = 1 << 20;

#[async_trait]
impl ItemsApi for LocalForge {
    const DATES_CHANGES: bool = false;

    /// A file that cannot be read does not hide the others, since somebody may be editing it.
    async fn list(&self, repo: &str, query: &Query) -> Fallible<Listing> {
        let (store, read) = if query.pulls {
            let (files, mut read) = (self.pulls(repo).await?, Vec::new());
            let store = files.0.clone();
            for number in blocking(move || store.listed()).await? {
                read.push((number, self.pull_item(repo, &files, number).await));
            }
            (files.0, read)
        } else {
            let files = self.issues(repo).await?;
            blocking(move || {
                let read = files.0.listed()?.into_iter().map(|it| (it, files.item(it))).collect();
                Ok((files.0, read))
            })
            .await?
        };
        let (mut items, mut unreadable) = (Vec::new(), Vec::new());
        for (number, item) in read {
            match item {
                Ok(item) => items.push(item),
                Err(failure) => unreadable.extend(store.describe_failure(number, failure)),
            }
        }

        let as_of = items.iter().map(|item| item.updated).max().unwrap_or(Timestamp(0));
        items.retain(|item| item.fits(query));
        items.sort_by_key(|item| std::cmp::Reverse((item.updated, item.listed.number)));
        items.truncate(query.limit);
        Ok(Listing { items, as_of, unreadable })
    }

    async fn view_pull(&self, repo: &str, number: u64) -> Fallible<(Item, Diff)> {
        let item = self.pull_item(repo, &self.pulls(repo).await?, number).await?;
        let diff = diff(self.path(repo), &item.listed).await?;
        Ok((item, diff))
    }

    async fn changed_paths(&self, repo: &str, pull: &Listed, _: usize) -> Fallible<Vec<String>> {
        let path = self.path(repo);
        let files = files(path, pull, &range(path, pull).await?).await?;
        Ok(files.into_iter().map(|file| file.path).collect())
    }

    async fn label(
        &self,
        repo: &str,
        on: Topic,
        add: &[String],
        remove: &[String],
    ) -> Fallible<()> {
        let (store, add, remove) = (self.store_of(repo, on).await?, add.to_vec(), remove.to_vec());
        let change = move |file: &str| front_matter::with_names(file, "labels", &add, &remove);
        blocking(move || store.edit_front_matter(on.number(), change)).await
    }
}

impl LocalForge {
    async fn pull_item(&self, repo: &str, files: &PullFiles, number: u64) -> Fallible<Item> {
        let file = self.refreshed(repo, files, number).await?;
        let merge_commit = self.merge_commit(repo, &file).await?;
        let front = file.front;
        let mut item = item(&files.0, number, front.title, file.description, front.labels)?;
        let listed = &mut item.listed;
        (listed.state, listed.merge_commit) = (file.state, merge_commit);
        (listed.branch, listed.base) = (Some(front.branch), Some(front.base));
        (listed.head, listed.draft) = (Some(front.commit), front.draft);
        Ok(item)
    }
}

/// Makes an item whose state is open.
pub(super) fn item(
    store: &FileStore,
    number: u64,
    title: String,
    body: String,
    labels: Vec<String>,
) -> Fallible<Item> {
    let changed = jiff::Timestamp::try_from(store.changed_at(number)?).unwrap_or_default();
    let (ours, time) = (has_marker(&body), format!("{changed:.0}"));
    let listed = Listed {
        merge_commit: None,
        number,
        title,
        body,
        url: store.url(number),
        state: State::Open,
        author: if ours { "Tollgate" } else { "local" }.into(),
        ours,
        outsider: false,
        labels,
        assignees: Vec::new(),
        draft: false,
        created_at: time.clone(),
        updated_at: time,
        branch: None,
        base: None,
        head: None,
    };
    let at = timestamp(changed);
    Ok(Item { listed, created: at, updated: at, ended: None, is_from_fork: false })
}

/// After a merge, git no longer says where the branch began.
async fn diff(repository: &Path, pull: &Listed) -> Fallible<Diff> {
    let range = range(repository, pull).await?;
    let files = files(repository, pull, &range).await?;
    let mut bytes = Vec::new();
    let keep_the_start = |more: &[u8]| {
        bytes.extend(more.iter().take(MAX_DIFF_BYTES - bytes.len()));
        Ok(())
    };
    let git = git_diff(repository, &range, &["--src-prefix=a/", "--dst-prefix=b/"]);
    if !git.stream(keep_the_start).await?.status.success() {
        return Err(gone(pull));
    }
    let is_whole = pull.state != State::Merged || !files.is_empty();
    Ok(Diff { files, text: String::from_utf8_lossy(&bytes).into(), is_whole })
}

/// A renamed file is listed as one that is deleted and one that is new.
async fn files(repository: &Path, pull: &Listed, range: &str) -> Fallible<Vec<PullFile>> {
    let counted = git_diff(repository, range, &["--numstat", "-z"]).output().await?;
    if !counted.status.success() {
        return Err(gone(pull));
    }
    let file = |line: &str| {
        let mut parts = line.splitn(3, '\t');
        // git prints dashes instead of counts for a binary file.
        let mut count = || Some(parts.next()?.parse().unwrap_or(0));
        let (added, removed) = (count()?, count()?);
        Some(PullFile { path: parts.next()?.into(), added, removed })
    };
    Ok(String::from_utf8_lossy(&counted.stdout).split('\0').filter_map(file).collect())
}

async fn range(repository: &Path, pull: &Listed) -> Fallible<String> {
    let base = branches::tip(repository, pull.base.as_deref().unwrap_or_default()).await?;
    let head = pull.head.as_ref().filter(|head| branches::is_commit(head));
    base.zip(head).map(|(base, head)| format!("{base}...{head}")).ok_or_else(|| gone(pull))
}

fn git_diff(repository: &Path, range: &str, options: &[&str]) -> Git {
    let plainly = ["diff", "--no-color", "--no-ext-diff", "--no-textconv", "--no-renames"];
    Git::as_user(repository).args(plainly).args(options).args([range, "--"])
}

fn gone(pull: &Listed) -> Failure {
    Failure::permanent(text!(local_commit_gone, path = &pull.url))
}
