//! The front matter of an issue's or pull request's file: TOML between two `+++` lines. It is a
//! stored format.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::{Text, text};
use toml::Spanned;

use crate::forge::items::among;

/// This says what is wrong with the front matter.
#[derive(Debug)]
pub(super) struct InvalidFrontMatter(pub(super) Text);

impl InvalidFrontMatter {
    pub(super) fn of(self, path: &str) -> Failure {
        let problem = text!(local_unreadable, path, reason = self.0);
        Failure::permanent(problem.and(text!(local_correct_file)))
    }
}

pub(super) fn join(front: &impl Serialize, body: &str) -> Fallible<String> {
    let front =
        toml::to_string(front).map_err(|error| Failure::permanent(error.to_string().into()))?;
    Ok(format!("+++\n{front}+++\n\n{body}\n"))
}

/// Gives the front matter and the body, or `None` if the file has no front matter.
pub(super) fn split<H: DeserializeOwned>(
    file: &str,
) -> Result<Option<(H, &str)>, InvalidFrontMatter> {
    let Some((front, body)) = places(file)? else { return Ok(None) };
    Ok(Some((parse(file, front)?, &file[body..])))
}

/// Changes a list such as `labels` or `reviewers`.
pub(super) fn with_names(
    file: &str,
    key: &str,
    add: &[String],
    remove: &[String],
) -> Result<String, InvalidFrontMatter> {
    let old = split::<toml::Table>(file)?.and_then(|(mut front, _)| front.remove(key));
    let not_a_list = |_| InvalidFrontMatter(text!(local_not_a_list, key = Text::code(key)));
    let old: Vec<String> =
        old.map(toml::Value::try_into).transpose().map_err(not_a_list)?.unwrap_or_default();
    let mut names = old.clone();
    names.retain(|name| !among(remove, name) || among(add, name));
    for name in add {
        if !among(&names, name) {
            names.push(name.clone());
        }
    }
    if names == old { Ok(file.into()) } else { with(file, key, names.into()) }
}

/// Sets one key, and changes nothing else in the file, not even a comment.
pub(super) fn with(
    file: &str,
    key: &str,
    value: toml::Value,
) -> Result<String, InvalidFrontMatter> {
    let line = format!("{key} = {value}\n");
    let Some((front, _)) = places(file)? else { return Ok(format!("+++\n{line}+++\n\n{file}")) };
    let (start, mut changed) = (front.start, file.to_owned());
    match parse::<BTreeMap<String, Spanned<toml::Value>>>(file, front)?.get(key).map(Spanned::span)
    {
        Some(old) => changed.replace_range(start + old.start..start + old.end, &value.to_string()),
        None => changed.insert_str(start, &line),
    }
    Ok(changed)
}

/// Finds where the TOML is, and where the body starts. Both are at the ends of lines.
fn places(file: &str) -> Result<Option<(Range<usize>, usize)>, InvalidFrontMatter> {
    let mut lines = lines(file).skip_while(|(_, line)| line.is_empty());
    let Some((first, "+++")) = lines.next() else { return Ok(None) };
    let (last, _) = lines
        .find(|(_, line)| *line == "+++")
        .ok_or_else(|| InvalidFrontMatter(text!(local_front_matter_unclosed)))?;
    Ok(Some((first.end..last.start, last.end)))
}

/// Gives each line's range with its line end, and its text without the space around it.
pub(super) fn lines(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    text.split_inclusive('\n').scan(0, |end, line| {
        let start = std::mem::replace(end, *end + line.len());
        Some((start..*end, line.trim()))
    })
}

fn parse<H: DeserializeOwned>(file: &str, front: Range<usize>) -> Result<H, InvalidFrontMatter> {
    toml::from_str(&file[front.clone()]).map_err(|error: toml::de::Error| {
        let at = front.start + error.span().map_or(0, |span| span.start);
        let line = 1 + file.bytes().take(at).filter(|byte| *byte == b'\n').count();
        let reason = error.message().trim_end().replace('\n', ", ");
        InvalidFrontMatter(text!(local_bad_line, line, reason))
    })
}
