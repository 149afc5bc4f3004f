//! The host's own subjects. They pass `@commitlint/config-conventional`, except where one of the
//! repository's rules asks for something else.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use tollgate_events::conventions::CommitRule;

use super::kind::{ChangeKind, Title};
use super::rules::{Header, is_met, length, max_body_line};
use crate::effect::{CommitReason, FileAction, MessageRecipe, TouchedFile};
use crate::markdown::{JOINER, compile, disarm_plain, line_as_shown};
use crate::{Text, text};

const MAX_HEADER: u64 = 100;
const MAX_SCOPE_CHARS: usize = 30;
const MAX_NAMED_FILES: usize = 3;

/// The marks by which the common CI services leave a commit alone.
pub(super) static SKIPS_CI: LazyLock<Regex> = LazyLock::new(|| {
    let in_brackets = r"skip[\s_-]+[\w -]+|[\w-]+[\s_-]+skip|no[\s_-]+ci";
    compile(&format!(r"(?im)\[\s*(?:{in_brackets})\s*\]|\*\*\*NO_CI\*\*\*|^skip-checks\s*:"))
});

/// A header, and a body where the rules want one.
pub(super) fn own_message(recipe: &MessageRecipe, files: &[TouchedFile]) -> String {
    let header = own_header(recipe, files);
    if !recipe.rules.contains(&CommitRule::NeedsBody) {
        return header;
    }
    let limit = max_body_line(&recipe.rules);
    let body = inert(&plain(&recipe.language.plain(&change_of(files, 1))));
    format!("{header}\n\n{}", cut(&body, limit.unwrap_or(MAX_HEADER)))
}

pub(super) fn own_header(recipe: &MessageRecipe, files: &[TouchedFile]) -> String {
    let rules = &recipe.rules[..];
    let title = match &recipe.reason {
        CommitReason::Request(title) => Title::parse(title),
        CommitReason::Ci | CommitReason::Review | CommitReason::MoreIssues => Title::default(),
    };
    let scope = scope(title.scope, rules, files).map(|it| format!("({it})")).unwrap_or_default();
    let bang = if title.is_breaking { "!" } else { "" };
    let head = format!("{}{scope}{bang}: ", allowed_type(&recipe.kind, rules));
    let room = rules.iter().filter_map(|rule| match rule {
        CommitRule::MaxHeader(limit) => Some(limit.saturating_sub(length(&head))),
        CommitRule::MaxSubject(limit) => Some(*limit),
        _ => None,
    });
    let room = room.fold(MAX_HEADER.saturating_sub(length(&head)), u64::min);

    let wordings = match plain(&title.subject) {
        subject if subject.contains(char::is_alphanumeric) => vec![subject],
        _ => Vec::from_iter(by_files(recipe, files).map(|it| plain(&recipe.language.plain(&it)))),
    };
    // Each is disarmed behind its head, since "fix: " before "#7 is slow" would close that issue.
    let subjects = Vec::from_iter(wordings.iter().map(|words| {
        let whole = inert(&format!("{head}{}", in_case(words, rules)));
        whole.strip_prefix(&head).unwrap_or(&whole).to_owned()
    }));
    let subject = subjects.iter().find(|it| length(it) <= room).or(subjects.last());
    format!("{head}{}", cut(subject.map_or("", String::as_str), room))
}

/// Text that pings nobody and closes nothing, and whose type a linter still recognises.
pub(super) fn inert(message: &str) -> String {
    let disarmed = |text: &str| disarm_plain(text, &mut BTreeSet::new());
    let has_type = Header::parse(message.lines().next().unwrap_or_default()).kind.is_some();
    match (message.split_once(": ").filter(|_| has_type), disarmed(message)) {
        (Some((head, rest)), whole) if !whole.starts_with(&disarmed(head)) => {
            format!("{}: {JOINER}{}", disarmed(head), disarmed(rest))
        }
        (_, whole) => whole,
    }
}

/// Wordings of what has changed and why, from the fullest to the shortest.
fn by_files(recipe: &MessageRecipe, files: &[TouchedFile]) -> impl Iterator<Item = Text> {
    let with_reason = |named| {
        let change = change_of(files, named);
        match recipe.reason {
            CommitReason::Request(_) => change,
            CommitReason::Ci => text!(commit_for_ci, change),
            CommitReason::Review => text!(commit_for_review, change),
            CommitReason::MoreIssues => text!(commit_for_more_issues, change),
        }
    };
    let all = Vec::from_iter((1..=MAX_NAMED_FILES).rev().map(with_reason));
    all.into_iter().chain([change_of(files, 1)])
}

fn change_of(touched: &[TouchedFile], at_most: usize) -> Text {
    let name = |file: &TouchedFile| file.path.rsplit('/').next().unwrap_or_default().to_owned();
    let named = Vec::from_iter(touched.iter().map(name).unique().take(at_most));
    let (count, names) = (touched.len() - named.len(), Text::commas(named));
    let files = if count == 0 { names } else { text!(commit_more_files, names, count) };
    match touched.iter().map(|file| file.action).all_equal_value() {
        Ok(FileAction::Added) => text!(commit_adds, files),
        Ok(FileAction::Removed) => text!(commit_removes, files),
        Ok(FileAction::Modified) | Err(Some(_)) => text!(commit_updates, files),
        // A round that changes no file makes no commit, so these words are never pushed.
        Err(None) => text!(commit_follow_up),
    }
}

/// The kind as the repository spells it, such as `Feature`, or else the nearest type that it has.
fn allowed_type<'a>(kind: &'a str, rules: &'a [CommitRule]) -> &'a str {
    let types = rules.iter().find_map(|rule| match rule {
        CommitRule::Types(types) => Some(types),
        _ => None,
    });
    let Some(types) = types.filter(|types| types.iter().all(|it| it != kind)) else { return kind };
    let nearest = [ChangeKind::named(kind), Some(ChangeKind::Chore), Some(ChangeKind::Fix)];
    let spelling = |wanted| types.iter().find(|it| ChangeKind::named(it) == Some(wanted));
    nearest.into_iter().flatten().find_map(spelling).or(types.first()).map_or(kind, String::as_str)
}

/// The title's scope if the rules allow it. Where they need one, the changed paths suggest it.
fn scope(of_title: Option<String>, rules: &[CommitRule], files: &[TouchedFile]) -> Option<String> {
    let is_allowed = |scope: &String| {
        let is_about_scopes = |rule: &&CommitRule| {
            matches!(rule, CommitRule::Scopes(_) | CommitRule::NoScope | CommitRule::LowerCaseScope)
        };
        let header = format!("feat({scope}): x");
        (1..=MAX_SCOPE_CHARS).contains(&scope.chars().count())
            && scope.chars().all(|c| c.is_alphanumeric() || "-_./, ".contains(c))
            && rules.iter().filter(is_about_scopes).all(|rule| is_met(rule, &header))
    };
    let mut candidates =
        Vec::from_iter(of_title.into_iter().flat_map(|it| [it.clone(), it.to_lowercase()]));
    if rules.contains(&CommitRule::NeedsScope) {
        let folders = files.iter().flat_map(|file| file.path.rsplit('/').skip(1));
        let names = files.iter().filter_map(|file| file.path.rsplit('/').next()?.split('.').next());
        candidates.extend(folders.chain(names).map(str::to_lowercase));
        for rule in rules {
            if let CommitRule::Scopes(scopes) = rule {
                candidates.extend_from_slice(scopes);
            }
        }
        candidates.push("repo".into());
    }
    candidates.into_iter().find(is_allowed)
}

/// One line that skips no CI and ends in no full stop. A linter would end the scope at `): `.
fn plain(words: &str) -> String {
    let mut line = line_as_shown(words).replace("): ", ") ").replace(")!: ", ") ");
    if SKIPS_CI.is_match(&line) {
        line = line.replace('[', "(").replace(']', ")").replace(['*', ':'], "");
    }
    line.trim_start().trim_end_matches(['.', '。', ' ']).into()
}

static TICKET_KEY: LazyLock<Regex> = LazyLock::new(|| compile(r"^[A-Z][A-Z0-9]+-[0-9]+\b"));

fn in_case(subject: &str, rules: &[CommitRule]) -> String {
    if rules.contains(&CommitRule::UpperCaseStart) {
        let mut letters = subject.chars();
        return letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
    }
    // A tracker links its key only in capitals.
    if let Some(key) =
        TICKET_KEY.find(subject).filter(|_| !rules.contains(&CommitRule::AllLowerCase))
    {
        return subject.replacen(key.as_str(), &format!("`{}`", key.as_str()), 1);
    }
    let words = || subject.split(' ').filter(|word| word.starts_with(char::is_alphabetic));
    let is_headline = words().count() > 2 && words().all(|it| it.starts_with(char::is_uppercase));
    let is_capitalised = |word: &str| !word.chars().skip(1).any(char::is_uppercase);
    if rules.contains(&CommitRule::AllLowerCase)
        || (is_headline && !subject.contains(char::is_lowercase))
    {
        return subject.to_lowercase();
    }
    let lower = |word: &str| match is_headline && is_capitalised(word) {
        true => word.to_lowercase(),
        false => word.to_owned(),
    };
    let subject = subject.split(' ').map(lower).join(" ");
    let is_in_name = |c: char| c.is_uppercase() || c.is_lowercase() || c.is_numeric() || c == '_';
    let (first, rest) = subject.split_at(subject.find(|c| !is_in_name(c)).unwrap_or(subject.len()));
    let lowered = first.to_lowercase();
    if !first.starts_with(char::is_uppercase) {
        subject
    } else if is_capitalised(first) && !lowered.starts_with(char::is_uppercase) {
        format!("{lowered}{rest}")
    } else {
        // A name such as OrderService or CSV keeps its spelling, and a linter passes over code.
        format!("`{first}`{rest}")
    }
}

/// It ends with a whole word, unless that would lose more than half.
fn cut(text: &str, room: u64) -> String {
    if length(text) <= room {
        return text.into();
    }
    let mut used = 0;
    let start = String::from_iter(text.chars().take_while(|c| {
        used += c.len_utf16() as u64;
        used < room
    }));
    let words = start.rsplit_once(' ').map(|(words, _)| words);
    let kept = words.filter(|words| words.len() * 2 > start.len()).unwrap_or(&start);
    format!("{}…", kept.trim_end_matches([' ', ',', '.']))
}
