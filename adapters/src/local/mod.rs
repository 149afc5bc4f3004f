//! The forge that needs no account: a git repository on this machine, with its issues and pull
//! requests as Markdown files in the data folder. Nothing here writes to the repository itself.

mod branches;
mod config;
mod doctor;
mod file_store;
mod folders;
mod front_matter;
mod git;
mod issue_files;
mod items;
mod pull_files;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use tollgate_events::Timestamp;
use tollgate_events::forge::{IssueRef, NewIssue, Relation, Repo};
use tollgate_workflows::effect::{
    CiRun, CreatedIssue, Dispatch, Failure, Fallible, Health, NewPull, OpenedPull, PullState,
    ReadPull, SetStatus, State, Topic, TypedIssue, UpdatePull,
};
use tollgate_workflows::text;

pub(crate) use config::DESCRIPTOR;
use file_store::FileStore;
pub(crate) use git::Repository;
pub use git::{common_folder, remote_addresses, repository_root};
use issue_files::IssueFiles;
use pull_files::{PullFile, PullFiles};

use crate::forge::history::{Author, History};
use crate::forge::items::has_marker;
use crate::forge::{
    Changes, CommentsApi, ContentsApi, ForgeApi, IssuesApi, PullsApi, RelationsApi, RunsApi,
    StatusesApi, blocking, readme_among,
};

pub struct LocalForge {
    /// This holds a folder for each repository.
    pub folder: PathBuf,
    /// These are the paths of the repositories that have a name. Any other is named by its path.
    pub paths: BTreeMap<String, PathBuf>,
}

impl LocalForge {
    pub(crate) async fn repository(&self, repo: &str) -> Fallible<Repository> {
        Repository::at(self.path(repo)).await
    }

    fn path<'a>(&'a self, repo: &'a str) -> &'a Path {
        self.paths.get(repo).map_or(Path::new(Repo::path_in(repo)), PathBuf::as_path)
    }

    async fn folder_of(&self, repo: &str) -> Fallible<PathBuf> {
        let root = repository_root(self.path(repo)).await?;
        folders::locate(&self.folder, &root).await
    }

    async fn issues(&self, repo: &str) -> Fallible<IssueFiles> {
        let folder = self.folder_of(repo).await?.join(file_store::ISSUES);
        Ok(IssueFiles(FileStore { folder, name_of: |number| text!(issue_number, number) }))
    }

    async fn pulls(&self, repo: &str) -> Fallible<PullFiles> {
        let folder = self.folder_of(repo).await?.join(file_store::PULLS);
        Ok(PullFiles(FileStore { folder, name_of: |number| text!(forge_pull, number) }))
    }

    async fn store_of(&self, repo: &str, on: Topic) -> Fallible<FileStore> {
        Ok(match on {
            Topic::Issue(_) => self.issues(repo).await?.0,
            Topic::Pull(_) => self.pulls(repo).await?.0,
        })
    }

    /// Reads the file, and brings it up to date with its branch.
    async fn refreshed(&self, repo: &str, files: &PullFiles, number: u64) -> Fallible<PullFile> {
        let (reader, files) = (files.clone(), files.clone());
        let mut file = blocking(move || reader.read(number)).await?;
        if file.state == State::Open {
            let path = self.path(repo);
            let tip = branches::tip(path, &file.front.branch).await?;
            if let Some(tip) = tip.filter(|tip| *tip != file.front.commit) {
                file.front.commit.clone_from(&tip);
                let files = files.clone();
                blocking(move || files.remember(number, &tip)).await?;
            }
            if branches::contains(path, &file.front.base, &file.front.commit).await? {
                file.state = State::Merged;
                blocking(move || files.0.set_state(number, "merged")).await?;
            }
        }
        Ok(file)
    }

    async fn merge_commit(&self, repo: &str, file: &PullFile) -> Fallible<Option<String>> {
        match file.state {
            State::Merged => {
                branches::merge_of(self.path(repo), &file.front.base, &file.front.commit).await
            }
            State::Open | State::Closed => Ok(None),
        }
    }
}

impl Health for LocalForge {}

#[async_trait]
impl ForgeApi for LocalForge {
    const HAS_ACCOUNTS: bool = false;

    /// People edit and delete the files by hand, so no index of them would stay true.
    fn index_folder(&self, _repo: &str) -> Option<PathBuf> {
        None
    }

    async fn pull(&self, call: &ReadPull) -> Fallible<PullState> {
        let (repo, seen) = (&call.repo.name, &call.seen);
        let file = self.refreshed(repo, &self.pulls(repo).await?, call.number).await?;
        let merge_commit = self.merge_commit(repo, &file).await?;
        Ok(PullState { merge_commit, ..file.into_pull_state(seen)? })
    }

    async fn history(&self, repo: &str, number: u64) -> Fallible<Option<History>> {
        let files = self.issues(repo).await?;
        blocking(move || match files.read(number) {
            Ok(issue) => Ok(Some(History { issue, author: Author::Anyone, timeline: Vec::new() })),
            Err(_) if files.0.is_deleted(number) => Ok(None),
            Err(failure) => Err(failure),
        })
        .await
    }
}

#[async_trait]
impl ContentsApi for LocalForge {
    async fn file(&self, repo: &str, path: &str) -> Fallible<Option<Vec<u8>>> {
        self.repository(repo).await?.file(path).await
    }

    async fn readme(&self, repo: &str) -> Fallible<Option<(String, Vec<u8>)>> {
        let repository = self.repository(repo).await?;
        let Some(name) = readme_among(repository.top_level_names().await?) else {
            return Ok(None);
        };
        Ok(repository.file(&name).await?.map(|bytes| (name, bytes)))
    }
}

#[async_trait]
impl IssuesApi for LocalForge {
    async fn changed_issues(&self, repo: &str, _cursor: Option<String>) -> Fallible<Changes> {
        let files = self.issues(repo).await?;
        let issues = blocking(move || files.all()).await?;
        Ok(Changes { issues, cursor: String::new(), more: false })
    }

    async fn has_issue(&self, repo: &str, number: u64) -> Fallible<bool> {
        Ok(self.issues(repo).await?.0.path(number).exists())
    }

    async fn create(&self, issue: &NewIssue, body: &str) -> Fallible<CreatedIssue> {
        let (files, issue) =
            (self.issues(&issue.repo.name).await?, NewIssue { body: body.into(), ..issue.clone() });
        Ok(CreatedIssue { issue: blocking(move || files.add(&issue)).await?, dropped: Vec::new() })
    }

    async fn created(
        &self,
        issue: &NewIssue,
        marker: &str,
        _: Timestamp,
    ) -> Fallible<Option<CreatedIssue>> {
        let files = self.issues(&issue.repo.name).await?;
        let all = blocking(move || files.all()).await?;
        let found = all.into_iter().find(|issue| issue.body.contains(marker));
        let issue = found.map(|found| IssueRef { number: found.number, url: found.url });
        Ok(issue.map(|issue| CreatedIssue { issue, dropped: Vec::new() }))
    }

    async fn typed_issue(&self, repo: &str, number: u64) -> Fallible<TypedIssue> {
        let files = self.issues(repo).await?;
        blocking(move || files.read_typed(number)).await
    }

    async fn close_issue(&self, repo: &str, number: u64) -> Fallible<()> {
        let files = self.issues(repo).await?;
        blocking(move || files.close(number)).await
    }
}

#[async_trait]
impl RelationsApi for LocalForge {
    /// The relation was written with the issue.
    async fn relate(&self, _: &str, _: &IssueRef, _: &Relation) -> Fallible<()> {
        Ok(())
    }

    async fn is_related(&self, _: &str, _: &IssueRef, _: &Relation) -> Fallible<bool> {
        Ok(true)
    }
}

#[async_trait]
impl PullsApi for LocalForge {
    async fn open_pull(&self, repo: &str, pull: &NewPull) -> Fallible<OpenedPull> {
        let (files, pull) = (self.pulls(repo).await?, pull.clone());
        // A hosted forge refuses a second pull request from one branch. Here only the marker, which
        // is the last line, shows that a restored log has forgotten the first.
        let marker = pull.body.lines().last().filter(|line| has_marker(line)).map(String::from);
        blocking(move || match marker.map(|it| files.marked(&it)).transpose()?.flatten() {
            Some(opened) => Ok(opened),
            None => files.add(&pull),
        })
        .await
    }

    async fn opened_pull(
        &self,
        repo: &str,
        _branch: &str,
        marker: &str,
    ) -> Fallible<Option<OpenedPull>> {
        let (files, marker) = (self.pulls(repo).await?, marker.to_owned());
        blocking(move || files.marked(&marker)).await
    }

    async fn add_reviewer(&self, repo: &str, number: u64, reviewer: &str) -> Fallible<()> {
        let (files, add) = (self.pulls(repo).await?, [reviewer.to_owned()]);
        let change = move |file: &str| front_matter::with_names(file, "reviewers", &add, &[]);
        blocking(move || files.0.edit_front_matter(number, change)).await
    }

    async fn update_pull(&self, call: &UpdatePull) -> Fallible<()> {
        let (files, call) = (self.pulls(&call.repo.name).await?, call.clone());
        blocking(move || files.update(&call)).await
    }
}

#[async_trait]
impl StatusesApi for LocalForge {
    async fn set_status(&self, status: &SetStatus) -> Fallible<()> {
        let (files, status) = (self.pulls(&status.repo.name).await?, status.clone());
        blocking(move || files.set_status(&status)).await
    }
}

#[async_trait]
impl CommentsApi for LocalForge {
    async fn comment(&self, repo: &str, on: Topic, body: &str) -> Fallible<()> {
        let (pulls, issues, body) =
            (self.pulls(repo).await?, self.issues(repo).await?, body.to_owned());
        blocking(move || match on {
            Topic::Pull(number) => pulls.comment(number, &body),
            Topic::Issue(number) => issues.comment(number, &body),
        })
        .await
    }

    async fn has_comment(&self, repo: &str, on: Topic, marker: &str) -> Fallible<bool> {
        let (store, marker) = (self.store_of(repo, on).await?, marker.to_owned());
        blocking(move || Ok(store.read(on.number())?.contains(&marker))).await
    }
}

#[async_trait]
impl RunsApi for LocalForge {
    async fn dispatch(&self, repo: &str, _: &Dispatch) -> Fallible<CiRun> {
        Err(no_ci(repo))
    }

    async fn ci_run(&self, repo: &str, _: u64) -> Fallible<CiRun> {
        Err(no_ci(repo))
    }
}

fn no_ci(repo: &str) -> Failure {
    Failure::permanent(text!(local_no_ci, repo))
}
