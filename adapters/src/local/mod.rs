//! The forge that needs no account: a git repository on this machine, with its issues and pull
//! requests as Markdown files in the data folder. Nothing here writes to the repository itself.

mod branches;
mod git;
mod head;
mod issue_files;
mod pull_files;
mod shelf;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tollgate_actors::Link;
use tollgate_events::Timestamp;
use tollgate_events::forge::{Issue, IssueRef, NewIssue, Relation};
use tollgate_workflows::RepoPolicy;
use tollgate_workflows::effect::{Failure, Fate, NewPull, Output, PullState};

pub use git::repository_root;
use issue_files::IssueFiles;
use pull_files::PullFiles;
use shelf::Shelf;

use crate::forge::{Changes, Forge, ForgeAdapter, blocking, check_glossary, folder_name};
use crate::{Finding, Level};

pub struct LocalForge {
    /// Holds a folder for each repository.
    pub folder: PathBuf,
    /// Of the repositories that have a name. Any other is named by its path.
    pub paths: BTreeMap<String, PathBuf>,
}

impl LocalForge {
    pub fn link(self) -> Link {
        let adapter = Arc::new(ForgeAdapter::new(self));
        Link {
            name: "The local repository",
            adapter,
            concurrency: 4,
            timeout: Duration::from_secs(60),
        }
    }

    pub async fn check(&self, policy: &RepoPolicy) -> Finding {
        let repo = &policy.repo.name;
        match repository_root(self.path(repo)).await {
            Ok(_) => check_glossary(self, repo, &policy.glossary).await,
            Err(failure) => Level::Failure.of(repo, failure),
        }
    }

    fn path<'a>(&'a self, repo: &'a str) -> &'a Path {
        self.paths.get(repo).map_or(Path::new(repo), PathBuf::as_path)
    }

    /// By the repository's place, so that giving it a name in the config changes nothing.
    async fn folder_of(&self, repo: &str) -> Result<PathBuf, Failure> {
        let root = repository_root(self.path(repo)).await?;
        Ok(self.folder.join(folder_name(&root.to_string_lossy())))
    }

    async fn issues(&self, repo: &str) -> Result<IssueFiles, Failure> {
        Ok(IssueFiles(Shelf { folder: self.folder_of(repo).await?.join("issues"), holds: "issue" }))
    }

    async fn pulls(&self, repo: &str) -> Result<PullFiles, Failure> {
        let folder = self.folder_of(repo).await?.join("pulls");
        Ok(PullFiles(Shelf { folder, holds: "pull request" }))
    }
}

#[async_trait]
impl Forge for LocalForge {
    async fn file(&self, repo: &str, path: &str) -> Result<Option<Vec<u8>>, Failure> {
        git::Repository::at(self.path(repo)).await?.file(path).await
    }

    async fn readme(&self, repo: &str) -> Result<Option<(String, Vec<u8>)>, Failure> {
        let repository = git::Repository::at(self.path(repo)).await?;
        let is_readme = |name: &String| name.to_lowercase().split('.').next() == Some("readme");
        // The shortest is the original, where there are translations such as README.ja.md.
        let names = repository.top_level_names().await?.into_iter().filter(is_readme);
        let Some(name) = names.min_by_key(|name| (name.len(), name.clone())) else {
            return Ok(None);
        };
        Ok(repository.file(&name).await?.map(|bytes| (name, bytes)))
    }

    async fn files_with(&self, repo: &str, term: &str) -> Result<Vec<String>, Failure> {
        git::Repository::at(self.path(repo)).await?.files_with(term).await
    }

    /// People edit and delete the files by hand, so no index of them would stay true.
    fn index_folder(&self, _repo: &str) -> Option<PathBuf> {
        None
    }

    async fn changed_issues(
        &self,
        repo: &str,
        _cursor: Option<String>,
    ) -> Result<Changes, Failure> {
        let files = self.issues(repo).await?;
        Ok(Changes {
            issues: blocking(move || files.all()).await?,
            cursor: String::new(),
            more: false,
        })
    }

    async fn create(&self, issue: &NewIssue, body: &str) -> Result<Output, Failure> {
        let (files, issue) =
            (self.issues(&issue.repo.name).await?, NewIssue { body: body.into(), ..issue.clone() });
        Ok(Output::Created {
            issue: blocking(move || files.add(&issue)).await?,
            dropped: Vec::new(),
        })
    }

    async fn created(
        &self,
        issue: &NewIssue,
        marker: &str,
        _: Timestamp,
    ) -> Result<Option<Output>, Failure> {
        let files = self.issues(&issue.repo.name).await?;
        let found = blocking(move || files.all())
            .await?
            .into_iter()
            .find(|issue| issue.body.contains(marker));
        let issue = found.map(|found| IssueRef { number: found.number, url: found.url });
        Ok(issue.map(|issue| Output::Created { issue, dropped: Vec::new() }))
    }

    /// The relation was written with the issue.
    async fn relate(&self, _: &str, _: &IssueRef, _: &Relation) -> Result<(), Failure> {
        Ok(())
    }

    async fn is_related(&self, _: &str, _: &IssueRef, _: &Relation) -> Result<bool, Failure> {
        Ok(true)
    }

    async fn issue(&self, repo: &str, number: u64) -> Result<Issue, Failure> {
        let files = self.issues(repo).await?;
        blocking(move || files.read(number)).await
    }

    async fn close_issue(&self, repo: &str, number: u64) -> Result<(), Failure> {
        let files = self.issues(repo).await?;
        blocking(move || files.close(number)).await
    }

    async fn open_pull(&self, repo: &str, pull: &NewPull) -> Result<Output, Failure> {
        let (files, pull) = (self.pulls(repo).await?, pull.clone());
        blocking(move || files.add(&pull)).await
    }

    async fn opened_pull(
        &self,
        repo: &str,
        _branch: &str,
        marker: &str,
    ) -> Result<Option<Output>, Failure> {
        let (files, marker) = (self.pulls(repo).await?, marker.to_owned());
        blocking(move || files.marked(&marker)).await
    }

    async fn comment(&self, repo: &str, pull: u64, body: &str) -> Result<(), Failure> {
        let (files, body) = (self.pulls(repo).await?, body.to_owned());
        blocking(move || files.comment(pull, &body)).await
    }

    async fn has_comment(&self, repo: &str, pull: u64, marker: &str) -> Result<bool, Failure> {
        let (files, marker) = (self.pulls(repo).await?, marker.to_owned());
        blocking(move || files.holds(pull, &marker)).await
    }

    async fn pull(&self, repo: &str, number: u64, seen: &[String]) -> Result<PullState, Failure> {
        let files = self.pulls(repo).await?;
        let reader = files.clone();
        let mut file = blocking(move || reader.read(number)).await?;
        if file.fate == Fate::Open {
            let (path, known) = (self.path(repo), file.commit.clone());
            let commit = branches::tip(path, &file.branch).await?.unwrap_or(file.commit.clone());
            if branches::contains(path, &file.base, &commit).await? {
                file.fate = Fate::Merged;
                blocking(move || files.set_merged(number)).await?;
            } else if commit != known {
                blocking(move || files.remember(number, &commit)).await?;
            }
        }
        file.state(seen)
    }
}
