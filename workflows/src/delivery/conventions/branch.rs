//! The names of a run's branch: the usual ones, and those of a pattern in the config.

use itertools::Itertools;
use serde_json::{Value, json};
use tollgate_events::Digest;

use super::kind::{ChangeKind, Title};
use crate::markdown::slug;
use crate::template;

/// A forge keeps a branch as a file, and a taken name gets a suffix.
const MAX_NAME_BYTES: usize = 200;

/// A MiniJinja template with `type`, `number` and `slug`, which is known to give valid names.
#[derive(Clone, Debug)]
pub struct BranchPattern(String);

impl BranchPattern {
    /// The error says what is wrong with it, for the config's reader.
    pub fn new(source: &str) -> Result<Self, String> {
        let pattern = Self(source.trim().into());
        for kind in ChangeKind::all() {
            let name = pattern.render(kind, json!(123), "export-orders").map_err(|error| {
                format!("the pattern fails ({error}). It can use `type`, `number` and `slug`")
            })?;
            if !is_valid(&name) {
                return Err(format!("the pattern gives {name:?}, which is no name for a branch"));
            }
            let is_fixed = pattern.render(kind, json!(45), "dark-mode").is_ok_and(|it| it == name);
            if is_fixed || name.contains(['{', '}']) {
                return Err(format!(
                    "the pattern gives {name:?} for issue 123. It needs `{{{{ number }}}}` or \
                     `{{{{ slug }}}}`, and each value needs two braces"
                ));
            }
        }
        Ok(pattern)
    }

    fn render(
        &self,
        kind: ChangeKind,
        number: Value,
        slug: &str,
    ) -> Result<String, minijinja::Error> {
        template::render(&self.0, &json!({ "type": kind.name(), "number": number, "slug": slug }))
    }

    /// `None` if the template fails for just these values. The usual name is taken then.
    pub(crate) fn name(
        &self,
        kind: ChangeKind,
        number: Option<u64>,
        title: &str,
    ) -> Option<String> {
        let slug = title_slug(&Title::parse(title).subject);
        let with = |number| {
            let name = self.render(kind, number, &slug).ok()?;
            Some(without_gaps(&name)).filter(|name| is_valid(name))
        };
        match number {
            Some(number) => with(json!(number)),
            // Without an issue only the slug tells runs apart, so it may stand in for the number.
            None => (with(json!("")).filter(|name| name.contains(&slug)))
                .or_else(|| with(json!(slug)))
                .or_else(|| with(json!(0))),
        }
    }
}

pub(in crate::delivery) fn issue_branch(kind: ChangeKind, number: u64) -> String {
    format!("{}/issue/{number}", kind.name())
}

pub(super) fn task_branch(kind: ChangeKind, title: &str) -> String {
    format!("{}/{}", kind.name(), title_slug(title))
}

/// It is ASCII, since CI often makes tags and host names of a branch's name.
fn title_slug(title: &str) -> String {
    let mut name = slug(title).unwrap_or("change".into());
    if title.contains(|c: char| c.is_alphanumeric() && !c.is_ascii()) {
        name += &format!("-{:.6}", Digest::of(title).short());
    }
    name
}

/// Takes out the separators that an empty value has left, as in `feature/#-dark-mode`.
fn without_gaps(name: &str) -> String {
    let tidy = |part: &str| {
        let part = part.replace("#-", "").replace("#_", "");
        part.trim_start_matches('-').trim_end_matches(['-', '_', '#']).to_owned()
    };
    name.split('/').map(tidy).filter(|part| !part.is_empty()).join("/")
}

/// By the rules of `git check-ref-format --branch`. A forge also refuses names under `refs/`.
fn is_valid(name: &str) -> bool {
    let is_part = |it: &str| !(it.is_empty() || it.starts_with('.') || it.ends_with(".lock"));
    name.len() <= MAX_NAME_BYTES
        && name.split('/').all(is_part)
        && !name.contains(|c: char| c.is_control() || c.is_whitespace() || "~^:?*[\\".contains(c))
        && !["..", "@{"].iter().any(|it| name.contains(it))
        && !["-", "refs/"].iter().any(|it| name.starts_with(it))
        && !name.ends_with('.')
        && !["@", "HEAD"].contains(&name)
}
