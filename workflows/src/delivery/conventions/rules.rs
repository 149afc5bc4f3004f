//! Whether a message meets a repository's rules, which are judged as commitlint judges them.

use std::sync::LazyLock;

use regex::Regex;
use tollgate_events::conventions::CommitRule;

use super::ChangeKind;
use crate::markdown::compile;
use crate::{Text, text};

/// Fewer commits than this show no habit.
const MIN_SUBJECTS: usize = 5;

/// A first line such as `fix(api): return 404`. One of another form is all subject.
pub(super) struct Header<'a> {
    pub(super) kind: Option<&'a str>,
    scope: Option<&'a str>,
    subject: &'a str,
}

impl<'a> Header<'a> {
    pub(super) fn parse(line: &'a str) -> Self {
        static FORM: LazyLock<Regex> = LazyLock::new(|| compile(r"^(\w+)(?:\((.*)\))?!?: (\S.*)$"));
        let found = FORM.captures(line);
        let part = |place| Some(found.as_ref()?.get(place)?.as_str());
        let scope = part(2).filter(|scope| !scope.is_empty());
        Self { kind: part(1), scope, subject: part(3).unwrap_or(line) }
    }
}

/// Whether four in five of a branch's subjects are Conventional Commits. `net: add a flag` is not.
pub fn are_conventional(subjects: &[String]) -> bool {
    let fits = |it: &&String| Header::parse(it).kind.and_then(ChangeKind::named).is_some();
    subjects.len() >= MIN_SUBJECTS && subjects.iter().filter(fits).count() * 5 >= subjects.len() * 4
}

/// commitlint is JavaScript, where an emoji counts twice.
pub(super) fn length(text: &str) -> u64 {
    text.encode_utf16().count() as u64
}

pub(super) fn max_body_line(rules: &[CommitRule]) -> Option<u64> {
    rules.iter().find_map(|rule| match rule {
        CommitRule::MaxBodyLine(limit) => Some(*limit),
        _ => None,
    })
}

pub(super) fn is_met(rule: &CommitRule, message: &str) -> bool {
    let (line, body) = message.split_once('\n').unwrap_or((message, ""));
    let Header { kind, scope, subject } = Header::parse(line);
    let among = |names: &[String], name: &str| names.iter().any(|it| it == name);
    match rule {
        CommitRule::Conventional => kind.is_some(),
        CommitRule::Types(types) => kind.is_none_or(|kind| among(types, kind)),
        CommitRule::Scopes(scopes) => scope.is_none_or(|scope| {
            among(scopes, scope) || scope.split(['/', '\\', ',']).all(|it| among(scopes, it.trim()))
        }),
        CommitRule::NeedsScope => scope.is_some(),
        CommitRule::NoScope => scope.is_none(),
        CommitRule::LowerCaseScope => scope.is_none_or(|scope| !scope.contains(char::is_uppercase)),
        CommitRule::MaxHeader(limit) => length(line) <= *limit,
        CommitRule::MaxSubject(limit) => length(subject) <= *limit,
        CommitRule::LowerCaseStart => !subject.starts_with(char::is_uppercase),
        CommitRule::UpperCaseStart => !subject.starts_with(char::is_lowercase),
        CommitRule::AllLowerCase => is_all_lower_case(subject),
        CommitRule::NoFullStop => !line.ends_with('.') || line.ends_with("..."),
        CommitRule::NeedsBody => !body.trim().is_empty(),
        CommitRule::MaxBodyLine(limit) => body.lines().all(|line| length(line) <= *limit),
    }
}

/// A name in quotes may have any case, and a subject that starts with no letter is not judged.
fn is_all_lower_case(subject: &str) -> bool {
    static QUOTED: LazyLock<Regex> = LazyLock::new(|| compile(r#"`.*?`|".*?"|'.*?'"#));
    !subject.starts_with(|c: char| c.is_uppercase() || c.is_lowercase())
        || !QUOTED.replace_all(subject, "").contains(char::is_uppercase)
}

/// The same sentence tells the agent the rule, and tells people why its proposal was not used.
pub(super) fn describe(rule: &CommitRule) -> Text {
    let listed = |names: &[String]| Text::commas(names.iter().map(Text::code));
    match rule {
        CommitRule::Conventional => {
            text!(rule_conventional, form = Text::code("type(scope): subject"))
        }
        CommitRule::Types(types) => text!(rule_types, types = listed(types)),
        CommitRule::Scopes(scopes) => text!(rule_scopes, scopes = listed(scopes)),
        CommitRule::NeedsScope => text!(rule_needs_scope),
        CommitRule::NoScope => text!(rule_no_scope),
        CommitRule::LowerCaseScope => text!(rule_lower_case_scope),
        CommitRule::MaxHeader(limit) => text!(rule_max_header, limit = *limit),
        CommitRule::MaxSubject(limit) => text!(rule_max_subject, limit = *limit),
        CommitRule::LowerCaseStart => text!(rule_lower_case_start),
        CommitRule::UpperCaseStart => text!(rule_upper_case_start),
        CommitRule::AllLowerCase => text!(rule_all_lower_case),
        CommitRule::NoFullStop => text!(rule_no_full_stop),
        CommitRule::NeedsBody => text!(rule_needs_body),
        CommitRule::MaxBodyLine(limit) => text!(rule_max_body_line, limit = *limit),
    }
}
