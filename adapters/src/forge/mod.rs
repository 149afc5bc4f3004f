//! What every forge's adapter does the same way, on top of the few things that each does its own.

mod indexes;

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use tollgate_actors::{Adapter, Meter};
use tollgate_events::forge::{Document, Excerpt, IssueRef, NewIssue, Relation};
use tollgate_events::run::FaultKind;
use tollgate_events::{Digest, Timestamp};
use tollgate_workflows::effect::{Effect, Failure, ForgeCall, Job, Outcome, Output};

use crate::search::{Cut, IndexedIssue, Window, best_window, cut_to_best_sections};
use crate::{Finding, Level, text};
use indexes::Indexes;

/// GitHub allows ten code searches a minute.
const MAX_SEARCHES: usize = 3;
const MAX_EXCERPT_LINES: usize = 60;
const MAX_EXCERPT_CHARS: usize = 3_000;
pub(crate) const MAX_FILE_BYTES: u64 = 8 << 20;

#[async_trait]
pub(crate) trait Forge: Send + Sync + 'static {
    /// From the default branch; `None` if there is no such file.
    async fn file(&self, repo: &str, path: &str) -> Result<Option<Vec<u8>>, Failure>;

    /// Its path and its content.
    async fn readme(&self, repo: &str) -> Result<Option<(String, Vec<u8>)>, Failure>;

    /// The paths of some files that hold the term, best first.
    async fn files_with(&self, repo: &str, term: &str) -> Result<Vec<String>, Failure>;

    /// Where the index of its issues is kept, or `None` to build it anew each time.
    fn index_folder(&self, repo: &str) -> Option<PathBuf>;

    async fn changed_issues(&self, repo: &str, cursor: Option<String>) -> Result<Changes, Failure>;

    /// Creates the issue with this body in place of its own.
    async fn create(&self, issue: &NewIssue, body: &str) -> Result<Output, Failure>;

    /// The issue that our own account created with this marker, not before `since`.
    async fn created(
        &self,
        issue: &NewIssue,
        marker: &str,
        since: Timestamp,
    ) -> Result<Option<Output>, Failure>;

    async fn relate(
        &self,
        repo: &str,
        issue: &IssueRef,
        relation: &Relation,
    ) -> Result<(), Failure>;

    async fn is_related(
        &self,
        repo: &str,
        issue: &IssueRef,
        relation: &Relation,
    ) -> Result<bool, Failure>;
}

/// One page of the issues that changed since a cursor. Pull requests are not issues.
pub(crate) struct Changes {
    pub(crate) issues: Vec<IndexedIssue>,
    pub(crate) cursor: String,
    pub(crate) more: bool,
}

pub(crate) struct ForgeAdapter<F> {
    forge: F,
    indexes: Indexes,
}

#[async_trait]
impl<F: Forge> Adapter for ForgeAdapter<F> {
    async fn perform(&self, job: &Job, _: Arc<dyn Meter>) -> Outcome {
        let Effect::Forge(repo, call) = &job.effect else {
            return Err(Failure::permanent("That is not work for a forge.")).into();
        };
        let repo = &repo.name;
        match call {
            ForgeCall::ReadGlossary { path, query, max_chars } => {
                self.glossary(repo, path, query, *max_chars).await.map(Output::Document)
            }
            ForgeCall::FindSimilar { title, body, limit } => {
                let shortlist = self.indexes.shortlist(&self.forge, repo, title, body, *limit);
                shortlist.await.map(Output::Candidates)
            }
            ForgeCall::FindCode { terms, limit } => {
                self.excerpts(repo, terms, *limit).await.map(Output::Excerpts)
            }
            ForgeCall::CreateIssue { issue, credit } => self.create(job, issue, credit).await,
            ForgeCall::Relate { issue, relation } => {
                self.forge.relate(repo, issue, relation).await.map(|()| Output::Done)
            }
            _ => todo!(), // SKELETON
        }
        .into()
    }

    async fn find(&self, job: &Job) -> Result<Option<Output>, Failure> {
        match &job.effect {
            Effect::Forge(_, ForgeCall::CreateIssue { issue, .. }) => {
                self.forge.created(issue, &marker(job), job.since).await
            }
            Effect::Forge(repo, ForgeCall::Relate { issue, relation }) => Ok(self
                .forge
                .is_related(&repo.name, issue, relation)
                .await?
                .then_some(Output::Done)),
            _ => Ok(None),
        }
    }
}

impl<F: Forge> ForgeAdapter<F> {
    pub(crate) fn new(forge: F) -> Self {
        Self { forge, indexes: Indexes::default() }
    }

    async fn create(&self, job: &Job, issue: &NewIssue, credit: &str) -> Result<Output, Failure> {
        let body = format!("{}\n\n---\n\n{credit}\n\n{}", issue.body, marker(job));
        match self.forge.create(issue, &body).await {
            // A forge can store the issue and then refuse one of its attributes.
            Err(refusal) if refusal.fault.kind == FaultKind::Permanent => {
                self.find(job).await.ok().flatten().ok_or(refusal)
            }
            created => created,
        }
    }

    async fn glossary(
        &self,
        repo: &str,
        path: &str,
        query: &str,
        max_chars: usize,
    ) -> Result<Option<Document>, Failure> {
        let (path, markdown) = match glossary_text(&self.forge, repo, path).await? {
            Some(markdown) => (path.to_owned(), markdown),
            None => match self.forge.readme(repo).await? {
                Some((path, bytes)) => (path, text::decode_lossy(&bytes)),
                None => return Ok(None),
            },
        };
        let query = query.to_owned();
        let Cut { text, headings, shortened } =
            blocking(move || Ok(cut_to_best_sections(&markdown, &query, max_chars))).await?;
        Ok(Some(Document { path, text, headings, shortened }))
    }

    /// Files that hold more of the first terms come first.
    async fn excerpts(
        &self,
        repo: &str,
        terms: &[String],
        limit: usize,
    ) -> Result<Vec<Excerpt>, Failure> {
        let mut found: Vec<(String, usize)> = Vec::new();
        for term in terms.iter().take(MAX_SEARCHES) {
            for path in self.forge.files_with(repo, term).await? {
                match found.iter_mut().find(|(seen, _)| *seen == path) {
                    Some((_, hits)) => *hits += 1,
                    None if is_code(&path) => found.push((path, 1)),
                    None => {}
                }
            }
        }
        found.sort_by_key(|(_, hits)| std::cmp::Reverse(*hits));
        let mut excerpts = Vec::new();
        for (path, _) in found.into_iter().take(limit) {
            let Some(bytes) = self.forge.file(repo, &path).await? else { continue };
            let window = best_window(
                &text::decode_lossy(&bytes),
                terms,
                MAX_EXCERPT_LINES,
                MAX_EXCERPT_CHARS,
            );
            if let Some(Window { first_line, last_line, text }) = window {
                excerpts.push(Excerpt { path, first_line, last_line, text });
            }
        }
        Ok(excerpts)
    }
}

async fn glossary_text(
    forge: &impl Forge,
    repo: &str,
    path: &str,
) -> Result<Option<String>, Failure> {
    let text = forge.file(repo, path).await?.map(|bytes| text::decode(path, &bytes)).transpose();
    Ok(text
        .map_err(|error| Failure::permanent(error.to_string()))?
        .filter(|text| !text.trim().is_empty()))
}

pub(crate) async fn check_glossary(forge: &impl Forge, repo: &str, path: &str) -> Finding {
    match glossary_text(forge, repo, path).await {
        Ok(Some(_)) => Level::Ok.of(repo, format!("The glossary is {path}.")),
        Ok(None) => Level::Warning.of(
            repo,
            format!("There is no {path}, so the README is used. Add one with a heading for each bounded context."),
        ),
        Err(failure) => Level::Failure.of(repo, failure),
    }
}

/// Prose, generated files and likely secrets ground no step, and are not shown to a model.
fn is_code(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    let endings =
        [".md", ".txt", ".rst", ".lock", "-lock.json", ".min.js", ".map", ".svg", ".pem", ".key"];
    !name.starts_with(".env") && !endings.iter().any(|ending| name.ends_with(ending))
}

fn marker(job: &Job) -> String {
    format!("<!-- tollgate:{} -->", job.marker)
}

/// A folder name that a person can recognise, and that no other `name` has.
pub(crate) fn folder_name(name: &str) -> String {
    let last = name.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let readable: String =
        last.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c)).take(40).collect();
    format!("{readable}-{}", Digest::of(name).short())
}

pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Failure::unknown(error.to_string()))?
}
