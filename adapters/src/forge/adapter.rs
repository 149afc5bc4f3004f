//! The forge port, on top of any forge's API. It marks what it creates, so that a look-up can find
//! that again.

use std::slice;
use std::sync::Arc;

use async_trait::async_trait;
use tollgate_events::forge::{Candidate, Document};
use tollgate_workflows::effect::{
    Acknowledge, Attempt, CiRun, CloseIssue, Comment, CreateIssue, CreatedIssue, DispatchCi,
    Dispatched, EditIssueCard, Edited, Failure, Fallible, FindCiRun, FindOverlaps, FindSimilar,
    Forge, ForgeNews, Health, IssueHistory, Label, List, Listed, LookAgain, MayCiRun, NewPull,
    OpenPull, OpenedPull, Overlap, PostIssueCard, PostedCard, PullState, PullView, ReadCiRun,
    ReadGlossary, ReadHistory, ReadIssue, ReadPull, Relate, ReplyInThread, RequestReview,
    SetStatus, Topic, TypedIssue, UpdateIndex, UpdatePull, ViewPull,
};
use tollgate_workflows::{Text, text};

use super::indexes::Indexes;
use super::items::{Item, Listing, among};
use super::overlaps::ChangedPaths;
use super::{ForgeApi, history, reading, runs};
use super::{chat, material};
use crate::Pictures;

const MAX_UNREADABLE_NAMED: usize = 10;

pub(crate) struct ForgeAdapter<F> {
    pub(crate) api: Arc<F>,
    indexes: Indexes,
    changed_paths: ChangedPaths,
    /// The local forge serves none.
    pub(super) pictures: Option<Pictures>,
}

#[async_trait]
impl<F: ForgeApi> Health for ForgeAdapter<F> {
    fn part(&self) -> Option<&'static str> {
        self.api.part()
    }

    async fn ping(&self) -> Fallible<()> {
        self.api.ping().await
    }
}

#[async_trait]
impl<F: ForgeApi> Forge for ForgeAdapter<F> {
    async fn read_glossary(&self, call: &ReadGlossary, _: &Attempt) -> Fallible<Option<Document>> {
        reading::glossary(&*self.api, call).await
    }

    async fn find_similar(&self, call: &FindSimilar, _: &Attempt) -> Fallible<Vec<Candidate>> {
        let found = self.indexes.shortlist(&*self.api, call).await?;
        self.indexes.compare_if_due(&self.api, &call.repo.name);
        Ok(found)
    }

    async fn update_index(&self, call: &UpdateIndex, _: &Attempt) -> Fallible<()> {
        self.indexes.compare(&*self.api, &call.repo.name).await?;
        self.indexes.refreshed(&*self.api, &call.repo.name).await.map(drop)
    }

    async fn read_issue(&self, call: &ReadIssue, _: &Attempt) -> Fallible<TypedIssue> {
        self.api.typed_issue(&call.repo.name, call.number).await
    }

    async fn read_history(
        &self,
        call: &ReadHistory,
        _: &Attempt,
    ) -> Fallible<Option<IssueHistory>> {
        history::read(&*self.api, &call.repo.name, call.number, &call.filter).await
    }

    async fn look_again(&self, call: &LookAgain, _: &Attempt) -> Fallible<Option<ForgeNews>> {
        material::look_again(&*self.api, self.pictures.as_ref(), call).await
    }

    async fn close_issue(&self, call: &CloseIssue, _: &Attempt) -> Fallible<()> {
        self.api.close_issue(&call.repo.name, call.number).await
    }

    async fn label(&self, call: &Label, _: &Attempt) -> Fallible<()> {
        let Label { repo, on, add, remove, unless } = call;
        let has = match unless.is_empty() {
            true => Vec::new(),
            false => self.api.issue(&repo.name, on.number()).await?.labels,
        };
        let is_held_back = unless.iter().any(|label| among(&has, label));
        self.api.label(&repo.name, *on, if is_held_back { &[] } else { add }, remove).await
    }

    /// Each is asked for alone, because a forge refuses a whole list for one bad name in it.
    async fn request_review(&self, call: &RequestReview, _: &Attempt) -> Fallible<Vec<Text>> {
        let (repo, on, mut problems) = (&call.repo.name, Topic::Pull(call.number), Vec::new());
        let refusal = |result: Fallible<()>| match result {
            Err(failure) if failure.is_permanent() && failure.outage.is_none() => {
                Ok(Some(failure.message))
            }
            other => other.map(|()| None),
        };
        for label in &call.labels {
            let cause = refusal(self.api.label(repo, on, slice::from_ref(label), &[]).await)?;
            problems
                .extend(cause.map(|it| text!(pull_lacks_label, label = Text::code(label)).and(it)));
        }
        for name in &call.reviewers {
            let cause = refusal(self.api.add_reviewer(repo, call.number, name).await)?;
            problems.extend(
                cause.map(|it| text!(pull_lacks_reviewer, name = Text::code(name)).and(it)),
            );
        }
        Ok(problems)
    }

    /// Refuses a list with gaps, because a step would take it to be complete.
    async fn list(&self, call: &List, _: &Attempt) -> Fallible<Vec<Listed>> {
        let Listing { items, unreadable, .. } = self.api.list(&call.repo.name, &call.query).await?;
        if !unreadable.is_empty() {
            let named = Text::sentences(unreadable.into_iter().take(MAX_UNREADABLE_NAMED));
            return Err(Failure::permanent(named.and(text!(forge_correct_files))));
        }
        Ok(items.into_iter().map(Item::summary).collect())
    }

    async fn read_pull(&self, call: &ReadPull, _: &Attempt) -> Fallible<PullState> {
        // A forge answers 404 while the credential has lost the repository.
        self.api.pull(call).await.map_err(Failure::forbidden)
    }

    async fn view_pull(&self, call: &ViewPull, _: &Attempt) -> Fallible<PullView> {
        let (pull, diff) = self.api.view_pull(&call.repo.name, call.number).await?;
        Ok(pull.with_diff(diff, call.max_diff_chars))
    }

    async fn set_status(&self, call: &SetStatus, _: &Attempt) -> Fallible<()> {
        self.api.set_status(call).await
    }

    async fn update_pull(&self, call: &UpdatePull, _: &Attempt) -> Fallible<()> {
        self.api.update_pull(call).await
    }

    async fn find_overlaps(&self, call: &FindOverlaps, _: &Attempt) -> Fallible<Vec<Overlap>> {
        self.changed_paths.overlaps(&*self.api, call).await
    }

    async fn may_ci_run(&self, call: &MayCiRun, _: &Attempt) -> Fallible<bool> {
        let MayCiRun { repo, base, branch } = call;
        Ok(!self.api.ci_reasons(&repo.name, base.as_deref(), branch).await?.is_empty())
    }

    async fn read_ci_run(&self, call: &ReadCiRun, attempt: &Attempt) -> Fallible<CiRun> {
        runs::read(&*self.api, &call.repo.name, call.id, attempt.job.failures).await
    }

    async fn find_ci_run(&self, call: &FindCiRun, _: &Attempt) -> Fallible<Option<CiRun>> {
        self.api.find_run(call).await
    }

    async fn create_issue(&self, call: &CreateIssue, attempt: &Attempt) -> Fallible<CreatedIssue> {
        let body = format!("{}\n\n---\n\n{}\n\n{}", call.issue.body, call.credit, marker(attempt));
        match self.api.create(&call.issue, &body).await {
            // A forge can store the issue and then refuse one of its attributes.
            Err(refusal) if refusal.is_permanent() => {
                self.find_issue(call, attempt).await.ok().flatten().ok_or(refusal)
            }
            created => created,
        }
    }

    async fn find_issue(
        &self,
        call: &CreateIssue,
        attempt: &Attempt,
    ) -> Fallible<Option<CreatedIssue>> {
        self.api.created(&call.issue, &marker_end(attempt), attempt.job.since).await
    }

    async fn relate(&self, call: &Relate, _: &Attempt) -> Fallible<()> {
        self.api.relate(&call.repo.name, &call.issue, &call.relation).await
    }

    async fn find_relation(&self, call: &Relate, _: &Attempt) -> Fallible<Option<()>> {
        Ok(self.api.is_related(&call.repo.name, &call.issue, &call.relation).await?.then_some(()))
    }

    async fn open_pull(&self, call: &OpenPull, attempt: &Attempt) -> Fallible<OpenedPull> {
        self.open_marked(&call.repo.name, &call.pull, &marker(attempt)).await
    }

    async fn find_pull(&self, call: &OpenPull, attempt: &Attempt) -> Fallible<Option<OpenedPull>> {
        self.api.opened_pull(&call.repo.name, &call.pull.branch, &marker_end(attempt)).await
    }

    async fn comment(&self, call: &Comment, attempt: &Attempt) -> Fallible<()> {
        let body = format!("{}\n\n{}", call.body, marker(attempt));
        self.api.comment(&call.repo.name, call.on, &body).await
    }

    async fn find_comment(&self, call: &Comment, attempt: &Attempt) -> Fallible<Option<()>> {
        let marker = marker_end(attempt);
        Ok(self.api.has_comment(&call.repo.name, call.on, &marker).await?.then_some(()))
    }

    async fn acknowledge(&self, call: &Acknowledge, _: &Attempt) -> Fallible<()> {
        let remark = call.remark.split(super::reviews::VERSION_SIGN).next().unwrap_or_default();
        self.api.acknowledge(&Acknowledge { remark: remark.into(), ..call.clone() }).await
    }

    async fn reply(&self, call: &ReplyInThread, attempt: &Attempt) -> Fallible<()> {
        self.api.reply(call, &format!("{}\n\n{}", call.body, marker(attempt))).await
    }

    async fn find_reply(&self, call: &ReplyInThread, attempt: &Attempt) -> Fallible<Option<()>> {
        Ok(self.api.has_reply(call, &marker_end(attempt)).await?.then_some(()))
    }

    async fn post_issue_card(
        &self,
        call: &PostIssueCard,
        attempt: &Attempt,
    ) -> Fallible<PostedCard> {
        chat::outbound::post(&*self.api, call, &attempt.job).await
    }

    async fn find_issue_card(
        &self,
        call: &PostIssueCard,
        attempt: &Attempt,
    ) -> Fallible<Option<PostedCard>> {
        chat::outbound::find(&*self.api, call, &attempt.job).await
    }

    async fn edit_issue_card(&self, call: &EditIssueCard, _: &Attempt) -> Fallible<Edited> {
        chat::outbound::edit(&*self.api, call).await
    }

    async fn dispatch_ci(&self, call: &DispatchCi, _: &Attempt) -> Fallible<Dispatched> {
        self.api.dispatch(&call.repo.name, &call.dispatch).await.map(Dispatched::Started)
    }
}

impl<F: ForgeApi> ForgeAdapter<F> {
    pub(crate) fn new(api: Arc<F>) -> Self {
        Self {
            api,
            indexes: Indexes::default(),
            changed_paths: ChangedPaths::default(),
            pictures: None,
        }
    }

    pub(super) async fn open_marked(
        &self,
        repo: &str,
        pull: &NewPull,
        marker: &str,
    ) -> Fallible<OpenedPull> {
        let marked = NewPull { body: format!("{}\n\n{marker}", pull.body), ..pull.clone() };
        match self.api.open_pull(repo, &marked).await {
            // What stands in the way may be from an earlier attempt that arrived late. Nobody is
            // told to close it until a look-up has shown that it is not ours.
            Err(refusal) if refusal.is_permanent() => {
                match self.api.opened_pull(repo, &pull.branch, marker).await {
                    Err(failure) if !failure.is_permanent() => Err(failure),
                    found => found.ok().flatten().ok_or(refusal),
                }
            }
            opened => opened,
        }
    }
}

fn marker(attempt: &Attempt) -> String {
    super::items::as_marker(&attempt.job.marker)
}

/// Gives the part of the marker that stays the same after a restore.
fn marker_end(attempt: &Attempt) -> String {
    format!("{} -->", attempt.job.marker_end())
}
