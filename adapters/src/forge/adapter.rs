//! Turns jobs into calls to a forge, and marks what they create so that it can be found again.

use std::sync::Arc;

use async_trait::async_trait;
use tollgate_actors::{Adapter, Meter};
use tollgate_events::run::FaultKind;
use tollgate_workflows::effect::{
    Dispatch, Effect, Failure, ForgeCall, Job, NewPull, Outcome, Output,
};
use tollgate_workflows::markdown::clip;

use super::indexes::Indexes;
use super::items::{Item, Listing, among};
use super::{Forge, deletions, history, reading};

pub(crate) struct ForgeAdapter<F> {
    pub(crate) forge: Arc<F>,
    indexes: Indexes,
}

#[async_trait]
impl<F: Forge> Adapter for ForgeAdapter<F> {
    async fn perform(&self, job: &Job, _: Arc<dyn Meter>) -> Outcome {
        let Effect::Forge(repo, call) = &job.effect else {
            return Err(Failure::permanent("That is not work for a forge.")).into();
        };
        let (forge, repo, marker) = (&*self.forge, &repo.name, marker(job));
        let done = |()| Output::Done;
        match call {
            ForgeCall::ReadGlossary { path, query, max_chars } => {
                reading::glossary(forge, repo, path, query, *max_chars).await.map(Output::Document)
            }
            ForgeCall::FindSimilar { title, body, limit } => {
                let shortlist = self.indexes.shortlist(forge, repo, title, body, *limit);
                let compare = |_: &_| self.indexes.compare_if_due(&self.forge, repo);
                shortlist.await.inspect(compare).map(Output::Candidates)
            }
            ForgeCall::CreateIssue { issue, credit } => {
                let body = format!("{}\n\n---\n\n{credit}\n\n{marker}", issue.body);
                match forge.create(issue, &body).await {
                    // A forge can store the issue and then refuse one of its attributes.
                    Err(refusal) if refusal.fault.kind == FaultKind::Permanent => {
                        self.find(job).await.ok().flatten().ok_or(refusal)
                    }
                    created => created,
                }
            }
            ForgeCall::Relate { issue, relation } => {
                forge.relate(repo, issue, relation).await.map(done)
            }
            ForgeCall::ReadIssue { number } => forge.issue(repo, *number).await.map(Output::Issue),
            ForgeCall::FindDeleted { issues } => {
                let found = deletions::presence(forge, repo, issues.clone()).await;
                found.map(|found| data(deletions::gone_among(&found)))
            }
            ForgeCall::CloseIssue { number } => forge.close_issue(repo, *number).await.map(done),
            ForgeCall::OpenPull { pull, .. } => self.open_pull(repo, pull, &marker).await,
            ForgeCall::Comment { on, body } => {
                forge.comment(repo, *on, &format!("{body}\n\n{marker}")).await.map(done)
            }
            ForgeCall::ViewPull { number, max_diff_chars } => {
                let viewed = forge.view_pull(repo, *number).await;
                viewed.map(|(pull, diff)| data(pull.with_diff(diff, *max_diff_chars)))
            }
            ForgeCall::List(query) => forge.list(repo, query).await.and_then(whole_list),
            ForgeCall::Label { on, add, remove, unless } => {
                let label = async {
                    let has = match unless.is_empty() {
                        true => Vec::new(),
                        false => forge.issue(repo, on.number()).await?.labels,
                    };
                    let is_held_back = unless.iter().any(|label| among(&has, label));
                    forge.label(repo, *on, if is_held_back { &[] } else { add }, remove).await
                };
                label.await.map(done)
            }
            ForgeCall::Dispatch(dispatch) => {
                let Dispatch { workflow, git_ref, inputs, .. } = &**dispatch;
                forge.dispatch(repo, workflow, git_ref.as_deref(), inputs).await.map(data)
            }
            ForgeCall::ReadRun { id } => {
                super::runs::read(forge, repo, *id, job.failures).await.map(data)
            }
            ForgeCall::FindRun { workflow, git_ref, since, known } => {
                let found = forge.find_run(repo, workflow, git_ref, *since, known).await;
                found.map(|run| run.map_or(Output::Absent, data))
            }
            ForgeCall::ReadDocket { number, interest } => {
                let docket = history::read(forge, repo, *number, interest).await;
                docket.map(|found| found.map_or(Output::Absent, Output::Docket))
            }
            ForgeCall::FindCi { base, branch } => {
                forge.ci_on(repo, base.as_deref(), branch).await.map(data)
            }
            ForgeCall::Reindex => self.reindex(repo).await.map(done),
            ForgeCall::ReadPull { number, seen } => {
                // A forge answers 404 while the credential has lost the repository.
                let read = forge.pull(repo, *number, seen).await;
                read.map(Output::PullState).map_err(Failure::forbidden)
            }
        }
        .into()
    }

    async fn find(&self, job: &Job) -> Result<Option<Output>, Failure> {
        let Effect::Forge(repo, call) = &job.effect else { return Ok(None) };
        let (forge, repo, marker) = (&*self.forge, &repo.name, format!("{} -->", job.marker_end()));
        let done = |found: bool| found.then_some(Output::Done);
        match call {
            ForgeCall::CreateIssue { issue, .. } => forge.created(issue, &marker, job.since).await,
            ForgeCall::Relate { issue, relation } => {
                forge.is_related(repo, issue, relation).await.map(done)
            }
            ForgeCall::OpenPull { pull, .. } => {
                forge.opened_pull(repo, &pull.branch, &marker).await
            }
            ForgeCall::Comment { on, .. } => forge.has_comment(repo, *on, &marker).await.map(done),
            _ => Ok(None),
        }
    }

    fn part(&self) -> Option<&'static str> {
        F::PART
    }

    async fn ping(&self) -> Result<(), Failure> {
        self.forge.ping().await
    }
}

impl<F: Forge> ForgeAdapter<F> {
    pub(crate) fn new(forge: Arc<F>) -> Self {
        Self { forge, indexes: Indexes::default() }
    }

    async fn reindex(&self, repo: &str) -> Result<(), Failure> {
        self.indexes.compare(&*self.forge, repo).await?;
        self.indexes.refreshed(&*self.forge, repo).await.map(drop)
    }

    pub(crate) async fn open_pull(
        &self,
        repo: &str,
        pull: &NewPull,
        marker: &str,
    ) -> Result<Output, Failure> {
        let marked = NewPull { body: format!("{}\n\n{marker}", pull.body), ..pull.clone() };
        match self.forge.open_pull(repo, &marked).await {
            // What stands in the way may be from an earlier attempt that arrived late. Nobody is
            // told to close it until a look-up has shown that it is not ours.
            Err(refusal) if refusal.fault.kind == FaultKind::Permanent => {
                match self.forge.opened_pull(repo, &pull.branch, marker).await {
                    Err(failure) if failure.fault.kind != FaultKind::Permanent => Err(failure),
                    found => found.ok().flatten().ok_or(refusal),
                }
            }
            opened => opened,
        }
    }
}

/// Refuses a list with gaps, because a step would take it to be complete.
fn whole_list(Listing { items, unreadable, .. }: Listing) -> Result<Output, Failure> {
    if !unreadable.is_empty() {
        let named = clip(&unreadable.join(" "), 2_000);
        return Err(Failure::permanent(format!("{named} Mend or delete that, then retry.")));
    }
    Ok(data(Vec::from_iter(items.into_iter().map(Item::summary))))
}

fn data(value: impl serde::Serialize) -> Output {
    Output::Data(serde_json::json!(value))
}

fn marker(job: &Job) -> String {
    format!("<!-- tollgate:{} -->", job.marker)
}
