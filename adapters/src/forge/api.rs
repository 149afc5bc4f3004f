//! The single operations in which forges differ. Markers, indexes and roles are built on them once,
//! for all forges. There is a trait for each topic, so that a forge implements it in its file about
//! that topic.

use std::path::PathBuf;

use async_trait::async_trait;
use tollgate_events::Timestamp;
use tollgate_events::forge::{Issue, IssueRef, NewIssue, Relation};
use tollgate_workflows::effect::{
    Acknowledge, Artifact, CiRun, CreatedIssue, Dispatch, Failure, Fallible, FindCiRun, Health,
    Listed, NewPull, OpenedPull, PullState, Query, ReadPull, ReplyInThread, SetStatus, State,
    Topic, TypedIssue, UpdatePull,
};
use tollgate_workflows::text;

use super::Changes;
use super::history::{Account, History};
use super::items::{Diff, Item, Listing};
use crate::forge::Post;

#[async_trait]
pub(crate) trait ForgeApi:
    Health
    + ContentsApi
    + IssuesApi
    + RelationsApi
    + PullsApi
    + CommentsApi
    + ItemsApi
    + RunsApi
    + StatusesApi
{
    const HAS_ACCOUNTS: bool = true;

    /// Says where the index of its issues is kept. With `None`, it is built anew each time.
    fn index_folder(&self, repo: &str) -> Option<PathBuf>;

    async fn pull(&self, call: &ReadPull) -> Fallible<PullState>;

    /// It costs less than [`Self::pull`].
    async fn is_pull_open(&self, call: &ReadPull) -> Fallible<bool> {
        Ok(self.pull(call).await?.state == State::Open)
    }

    /// Whether people outside the team can read it.
    async fn is_public(&self, _repo: &str) -> Fallible<bool> {
        Ok(false)
    }

    /// Gives `None` if the issue is gone, has moved, or is a pull request.
    async fn history(&self, repo: &str, number: u64) -> Fallible<Option<History>>;

    /// Gives the id of our own account. A forge without accounts needs neither this method nor
    /// those below it.
    async fn own_id(&self) -> Fallible<u64> {
        Err(no_triage())
    }

    async fn own_login(&self) -> Fallible<String> {
        Err(no_triage())
    }

    /// Gives `None` if no account has this login.
    async fn account_id(&self, _login: &str) -> Fallible<Option<u64>> {
        Err(no_triage())
    }

    /// Says whether the account has Developer or write access, or more.
    async fn may_write(&self, _repo: &str, _account: &Account) -> Fallible<bool> {
        Err(no_triage())
    }

    /// The same, but it may remember a no for some minutes.
    async fn is_member(&self, repo: &str, account: &Account) -> Fallible<bool> {
        self.may_write(repo, account).await
    }

    /// Gives the reasons, in English, why CI may run on `branch`. What cannot be read or understood
    /// is a reason too.
    async fn ci_reasons(
        &self,
        _repo: &str,
        _base: Option<&str>,
        _branch: &str,
    ) -> Fallible<Vec<String>> {
        Err(no_triage())
    }
}

#[async_trait]
pub(crate) trait ContentsApi {
    /// Reads from the default branch, and gives `None` if there is no such file.
    async fn file(&self, repo: &str, path: &str) -> Fallible<Option<Vec<u8>>>;

    /// Gives the README's path and its content.
    async fn readme(&self, repo: &str) -> Fallible<Option<(String, Vec<u8>)>>;
}

#[async_trait]
pub(crate) trait IssuesApi {
    async fn changed_issues(&self, repo: &str, cursor: Option<String>) -> Fallible<Changes>;

    /// Gives false for an issue that was deleted, or has moved to another repository.
    async fn has_issue(&self, repo: &str, number: u64) -> Fallible<bool>;

    /// Creates the issue with this body in place of its own.
    async fn create(&self, issue: &NewIssue, body: &str) -> Fallible<CreatedIssue>;

    /// Finds the issue that our own account created with this marker, not before `since`.
    async fn created(
        &self,
        issue: &NewIssue,
        marker: &str,
        since: Timestamp,
    ) -> Fallible<Option<CreatedIssue>>;

    async fn typed_issue(&self, repo: &str, number: u64) -> Fallible<TypedIssue>;

    async fn issue(&self, repo: &str, number: u64) -> Fallible<Issue> {
        Ok(self.typed_issue(repo, number).await?.issue)
    }

    /// Changes nothing if it is closed already.
    async fn close_issue(&self, repo: &str, number: u64) -> Fallible<()>;
}

#[async_trait]
pub(crate) trait RelationsApi {
    async fn relate(&self, repo: &str, issue: &IssueRef, relation: &Relation) -> Fallible<()>;

    async fn is_related(&self, repo: &str, issue: &IssueRef, relation: &Relation)
    -> Fallible<bool>;
}

#[async_trait]
pub(crate) trait PullsApi {
    async fn open_pull(&self, repo: &str, pull: &NewPull) -> Fallible<OpenedPull>;

    /// Finds the pull request that our own account opened from this branch with this marker,
    /// whatever has become of it.
    async fn opened_pull(
        &self,
        repo: &str,
        branch: &str,
        marker: &str,
    ) -> Fallible<Option<OpenedPull>>;

    /// Adds a login or an `organisation/team` to the reviewers. It fails if the forge leaves it out.
    async fn add_reviewer(&self, repo: &str, number: u64, reviewer: &str) -> Fallible<()>;

    /// Reads the text, and writes what [`receipts::updated`](super::receipts::updated) makes of it.
    async fn update_pull(&self, call: &UpdatePull) -> Fallible<()>;
}

#[async_trait]
pub(crate) trait StatusesApi {
    async fn set_status(&self, status: &SetStatus) -> Fallible<()>;
}

/// The methods with a body are for a forge that has accounts.
#[async_trait]
pub(crate) trait CommentsApi: Sync {
    async fn comment(&self, repo: &str, on: Topic, body: &str) -> Fallible<()> {
        self.post(repo, on, body).await.map(drop)
    }

    /// Says whether our own account has left a comment with this marker.
    async fn has_comment(&self, repo: &str, on: Topic, marker: &str) -> Fallible<bool>;

    /// The same as `comment`, and gives what the forge has stored.
    async fn post(&self, _repo: &str, _on: Topic, _body: &str) -> Fallible<Post> {
        Err(no_triage())
    }

    /// Oldest first, without those that only some readers of the issue can see.
    async fn posts(&self, _repo: &str, _on: Topic) -> Fallible<Vec<Post>> {
        Ok(Vec::new())
    }

    /// Gives false if it has been deleted.
    async fn edit_post(&self, _repo: &str, _on: Topic, _id: u64, _body: &str) -> Fallible<bool> {
        Err(no_triage())
    }

    /// It is asked only about one whose time of update is not that of its creation.
    async fn is_edited(&self, _post: &Post) -> Fallible<bool> {
        Ok(true)
    }

    /// The text as the forge would store it.
    fn as_stored(&self, body: &str) -> String {
        body.into()
    }

    async fn acknowledge(&self, _call: &Acknowledge) -> Fallible<()> {
        Ok(())
    }

    async fn reply(&self, _call: &ReplyInThread, _body: &str) -> Fallible<()> {
        Err(no_triage())
    }

    /// Says whether our own account has left a reply with this marker.
    async fn has_reply(&self, _call: &ReplyInThread, _marker: &str) -> Fallible<bool> {
        Ok(false)
    }

    /// Downloads a picture that an issue shows, in its text or in the comment with this id. Gives
    /// `None` if the address is not on the forge.
    async fn picture(
        &self,
        _repo: &str,
        _issue: u64,
        _post: Option<u64>,
        _address: &str,
    ) -> Fallible<Option<Vec<u8>>> {
        Ok(None)
    }
}

/// Issues and pull requests as pipelines see them.
#[async_trait]
pub(crate) trait ItemsApi {
    /// This says whether an item keeps its time of creation, and every change moves its time of
    /// update. If not, each poll reads all items.
    const DATES_CHANGES: bool = true;

    /// Lists the items for which [`Item::fits`] holds, up to the query's limit.
    async fn list(&self, repo: &str, query: &Query) -> Fallible<Listing>;

    async fn view_pull(&self, repo: &str, number: u64) -> Fallible<(Item, Diff)>;

    /// Names the files that a pull request changes, and a renamed one by both its names. A forge
    /// that has to page through them stops after `max_files`.
    async fn changed_paths(
        &self,
        repo: &str,
        pull: &Listed,
        max_files: usize,
    ) -> Fallible<Vec<String>>;

    /// A label that is in both lists is added.
    async fn label(&self, repo: &str, on: Topic, add: &[String], remove: &[String])
    -> Fallible<()>;
}

/// Runs of CI.
#[async_trait]
pub(crate) trait RunsApi {
    /// A failure is transient only if surely no run has started.
    async fn dispatch(&self, repo: &str, dispatch: &Dispatch) -> Fallible<CiRun>;

    async fn ci_run(&self, repo: &str, id: u64) -> Fallible<CiRun>;

    /// Lists the run's artifacts that can still be downloaded.
    async fn artifacts(&self, _repo: &str, _run: &CiRun) -> Fallible<Vec<Artifact>> {
        Ok(Vec::new())
    }

    async fn find_run(&self, _call: &FindCiRun) -> Fallible<Option<CiRun>> {
        Err(Failure::permanent(text!(forge_cannot_list_runs)))
    }
}

fn no_triage() -> Failure {
    Failure::permanent(text!(forge_no_triage))
}
