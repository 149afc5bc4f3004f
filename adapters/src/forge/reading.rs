//! The parts of a repository's files that a model is shown: the glossary, or else the README.

use tollgate_events::forge::Document;
use tollgate_workflows::effect::{Failure, Fallible, ReadGlossary};

use super::{ForgeApi, blocking};
use crate::search::{Cut, cut_to_best_sections};
use crate::{Finding, Level, text};

pub(super) async fn glossary(
    forge: &impl ForgeApi,
    call: &ReadGlossary,
) -> Fallible<Option<Document>> {
    let (repo, path, max_chars) = (&call.repo.name, &call.path, call.max_chars);
    let (path, markdown) = match glossary_text(forge, repo, path).await? {
        Some(markdown) => (path.to_owned(), markdown),
        None => match forge.readme(repo).await? {
            Some((path, bytes)) => (path, text::decode_lossy(&bytes)),
            None => return Ok(None),
        },
    };
    let query = call.query.clone();
    let Cut { text, headings, shortened } =
        blocking(move || Ok(cut_to_best_sections(&markdown, &query, max_chars))).await?;
    Ok(Some(Document { path, text, headings, shortened }))
}

async fn glossary_text(forge: &impl ForgeApi, repo: &str, path: &str) -> Fallible<Option<String>> {
    let Some(bytes) = forge.file(repo, path).await? else { return Ok(None) };
    let text = text::decode(path, &bytes).map_err(|error| Failure::permanent(error.text()))?;
    Ok(Some(text).filter(|text| !text.trim().is_empty()))
}

pub(crate) async fn check_glossary(forge: &impl ForgeApi, repo: &str, path: &str) -> Finding {
    match glossary_text(forge, repo, path).await {
        Ok(Some(_)) => Level::Ok.of(repo, format!("The glossary is {path}.")),
        Ok(None) => Level::Warning.of(
            repo,
            format!("There is no {path}, so the README is used. Add one with a heading for each bounded context."),
        ),
        Err(failure) => Level::Failure.of(repo, failure),
    }
}

/// Takes the shortest name, because the longer ones are translations such as README.ja.md.
pub(crate) fn readme_among(names: impl IntoIterator<Item = String>) -> Option<String> {
    let is_readme = |name: &String| name.to_lowercase().split('.').next() == Some("readme");
    names.into_iter().filter(is_readme).min_by_key(|name| (name.len(), name.clone()))
}

pub(crate) fn is_likely_secret(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    name.starts_with(".env") || name.ends_with(".pem") || name.ends_with(".key")
}
