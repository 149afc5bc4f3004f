//! Code search within one repository, with GitHub's limits. A term matches as a substring, in any
//! case; terms must all match, unless `OR` or `NOT` says otherwise.

use serde_json::{Value, json};

use super::api::Outcome;
use super::refusal::{malformed, rate_limited, unprocessable};
use super::state::{Repository, State, now};
use super::{paging, shapes};
use crate::wire::{Answer, Request};

const MAX_FILE_BYTES: usize = 384 * 1024;
const QUALIFIERS: [&str; 6] = ["repo", "path", "filename", "extension", "language", "in"];

#[derive(Default)]
struct Query {
    qualifiers: Vec<(String, String)>,
    /// Alternatives, each a list of terms and whether the term must be present or absent.
    any_of: Vec<Vec<(String, bool)>>,
}

pub(super) fn code(state: &mut State, request: &Request) -> Outcome {
    spend_search(state)?;
    let query = Query::parse(&request.param("q").unwrap_or_default())?;
    let name = query.qualifiers.iter().find(|(key, _)| key == "repo");
    let (_, name) = name.ok_or_else(|| malformed("q", "the search names no repo:"))?;
    let repo = state.repo(name);
    let repo =
        repo.ok_or_else(|| unprocessable("q", "The listed repositories cannot be searched"))?;
    let found: Vec<_> =
        repo.files.iter().filter(|(path, text)| query.matches(path, text)).collect();

    let wants_fragments = request.header("accept").contains("text-match");
    let item = |&(path, text): &(&String, &String)| {
        let mut item = result(state, repo, path);
        if wants_fragments {
            item["text_matches"] = query.text_matches(text, &item["url"]);
        }
        item
    };
    Ok(paging::page(state, request, &found[..found.len().min(1000)], |page| {
        let items: Value = page.iter().map(item).collect();
        json!({"total_count": found.len(), "incomplete_results": false, "items": items})
    }))
}

fn spend_search(state: &mut State) -> Result<(), Answer> {
    state.searched_at.retain(|then| then + 60 > now());
    if state.searched_at.len() >= state.searches_per_minute {
        let reset_at = state.searched_at.first().copied().unwrap_or_else(now) + 60;
        return Err(rate_limited("code_search", state.searches_per_minute, reset_at));
    }
    state.searched_at.push(now());
    Ok(())
}

fn result(state: &State, repo: &Repository, path: &str) -> Value {
    let entry = shapes::entry(&state.site, repo, path, "file");
    let mut item = json!({"repository": shapes::repository(state, repo), "score": 1.0});
    for key in ["name", "path", "sha", "url", "git_url", "html_url"] {
        item[key] = entry[key].clone();
    }
    item
}

impl Query {
    fn parse(q: &str) -> Result<Self, Answer> {
        if q.matches('"').count() % 2 == 1 {
            return Err(malformed("q", "unable to parse query: unbalanced quotes"));
        }
        let mut query = Self::default();
        let (mut terms, mut wanted, mut operators, mut length) = (Vec::new(), true, 0, 0);
        let mut quoted = false;
        let words = q.split(|c: char| {
            quoted ^= c == '"';
            c.is_whitespace() && !quoted
        });
        for word in words.filter(|word| !word.is_empty()) {
            operators += usize::from(["AND", "OR", "NOT"].contains(&word));
            match (word, word.split_once(':')) {
                ("AND", _) => {}
                ("OR", _) => query.any_of.push(std::mem::take(&mut terms)),
                ("NOT", _) => wanted = false,
                (_, Some((key, value))) if QUALIFIERS.contains(&key) => {
                    query.qualifiers.push((key.into(), value.replace('"', "")));
                }
                _ => {
                    length += word.chars().count() + 1;
                    terms.push((word.replace('"', "").to_lowercase(), wanted));
                    wanted = true;
                }
            }
        }
        query.any_of.push(terms);
        let why = if length.saturating_sub(1) > 256 {
            "The search is longer than 256 characters."
        } else if operators > 5 {
            "More than five AND / OR / NOT operators were used."
        } else if query.any_of.iter().any(Vec::is_empty) {
            "The search must include at least one term."
        } else {
            return Ok(query);
        };
        Err(malformed("q", why))
    }

    fn matches(&self, path: &str, text: &str) -> bool {
        let fits = |(key, value): &(String, String)| match key.as_str() {
            "path" => path.starts_with(value.trim_start_matches('/')),
            "filename" => path.rsplit('/').next().is_some_and(|name| name.contains(value)),
            "extension" => path.ends_with(&format!(".{value}")),
            _ => true,
        };
        let lower = text.to_lowercase();
        let holds = |(term, wanted): &(String, bool)| lower.contains(term) == *wanted;
        text.len() < MAX_FILE_BYTES
            && self.qualifiers.iter().all(fits)
            && self.any_of.iter().any(|terms| terms.iter().all(holds))
    }

    fn text_matches(&self, text: &str, url: &Value) -> Value {
        let is_hit = |line: &&str| {
            self.any_of.iter().flatten().any(|(term, _)| line.to_lowercase().contains(term))
        };
        let fragment = |line| {
            json!({
                "object_url": url,
                "object_type": "FileContent",
                "property": "content",
                "fragment": line,
                "matches": [],
            })
        };
        text.lines().filter(is_hit).take(2).map(fragment).collect()
    }
}
