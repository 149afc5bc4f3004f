//! The kind of change that an issue asks for, as far as its labels, its type and its title say.

use std::sync::LazyLock;

use itertools::chain;
use regex::Regex;
use strum::VariantArray;
use tollgate_events::forge::Issue;
use tollgate_events::spec::RequestKind;

use crate::RepoPolicy;
use crate::markdown::{compile, line_as_shown};

/// What a label such as `kind/bug` starts with. `area/docs` names a place, and so no kind.
const LABEL_GROUPS: [&str; 11] =
    ["type", "kind", "category", "issue", "t", "k", "c", "유형", "타입", "종류", "분류"];

/// The types of Conventional Commits. Where an issue names several, the first here counts.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "snake_case")]
pub enum ChangeKind {
    Refactor,
    Fix,
    Revert,
    Perf,
    Docs,
    Feat,
    Test,
    Build,
    Ci,
    Style,
    Chore,
}

/// An issue's title, apart from a prefix such as `fix(api):` or `[Bug]`.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Title {
    pub(super) kind: Option<ChangeKind>,
    pub(super) scope: Option<String>,
    pub(super) is_breaking: bool,
    pub(super) subject: String,
}

impl ChangeKind {
    pub fn all() -> impl Iterator<Item = Self> {
        Self::VARIANTS.iter().copied()
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The kind that a whole label or word stands for. `not a bug` stands for none.
    pub fn named(label: &str) -> Option<Self> {
        static EMOJI_CODE: LazyLock<Regex> = LazyLock::new(|| compile(r"(^|\s):[a-z0-9_+-]+:"));
        let label = EMOJI_CODE.replace_all(&label.to_lowercase(), " ").into_owned();
        let words = label.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
        let name = String::from_iter(words.skip_while(|word| LABEL_GROUPS.contains(word)));
        let mut lines = include_str!("kinds.txt").lines().filter(|line| !line.starts_with('#'));
        let line = lines.find(|line| line.split(' ').any(|word| word == name))?;
        Self::all().find(|kind| line.split(' ').next() == Some(kind.name()))
    }

    /// The labels that the config gives to fixes and refactors come first. Then comes the title,
    /// whose author has chosen one kind, and then the type and the other labels.
    pub(crate) fn of(issue: &Issue, issue_type: Option<&str>, policy: &RepoPolicy) -> Option<Self> {
        let has = |name: &str| issue.labels.iter().any(|label| label.eq_ignore_ascii_case(name));
        let of_features = policy.style(RequestKind::Feat);
        // A label or a type that features get too says nothing.
        let by_config = [RequestKind::Refactor, RequestKind::Fix].into_iter().find(|&kind| {
            let own = policy.style(kind).labels;
            has(kind.name())
                || (kind == RequestKind::Fix && has("bug"))
                || own.iter().any(|label| !of_features.labels.contains(label) && has(label))
        });
        let by_type = issue_type.and_then(|name| {
            let is_it = |kind: &RequestKind| {
                policy.style(*kind).issue_type.is_some_and(|it| it.eq_ignore_ascii_case(name))
            };
            RequestKind::ALL.into_iter().find(is_it).map(Self::from).or_else(|| Self::named(name))
        });
        let by_labels = issue.labels.iter().filter_map(|label| Self::named(label));
        let title = Title::parse(&issue.title);
        (by_config.map(Self::from).or(title.kind))
            .or_else(|| chain!(by_type, by_labels).min())
            .or_else(|| title.leading_verb())
    }
}

impl From<RequestKind> for ChangeKind {
    fn from(kind: RequestKind) -> Self {
        match kind {
            RequestKind::Feat => Self::Feat,
            RequestKind::Fix => Self::Fix,
            RequestKind::Refactor => Self::Refactor,
        }
    }
}

impl Title {
    /// A tag that names no kind, such as `[iOS]`, stays in the subject.
    pub(super) fn parse(title: &str) -> Self {
        static PREFIX: LazyLock<Regex> = LazyLock::new(|| {
            let emoji = r"(?:[\p{Extended_Pictographic}\s]|:[a-z0-9_]+:)*";
            let tag = r"[\[(【](?<tag>[^\])】]{1,30})[\])】]\s*(?::|-\s)?";
            let word =
                r"(?<word>[\p{L} ]{1,20}?)(?:\((?<scope>[^()]*)\))?(?<bang>!)?\s*(?:[:：]|\s-\s)";
            compile(&format!(r"^{emoji}(?:{tag}|{word})\s*"))
        });
        let (line, mut parsed) = (line_as_shown(title), Self::default());
        let mut rest = line.as_str();
        while let Some(found) = PREFIX.captures(rest) {
            let name = found.name("tag").or(found.name("word")).map_or("", |it| it.as_str());
            match ChangeKind::named(name) {
                Some(kind) => {
                    let scope = found.name("scope").map(|it| it.as_str().trim().to_owned());
                    parsed.kind = parsed.kind.or(Some(kind));
                    parsed.scope = parsed.scope.or(scope.filter(|it| !it.is_empty()));
                    parsed.is_breaking |= found.name("bang").is_some();
                }
                None if found.name("tag").is_some() => parsed.subject += &found[0],
                None => break,
            }
            rest = rest.strip_prefix(&found[0]).unwrap_or_default();
        }
        parsed.subject += rest;
        parsed
    }

    /// As in "Fix the total". Other kinds' names are also nouns that any title can start with.
    fn leading_verb(&self) -> Option<ChangeKind> {
        let word = self.subject.split(' ').next()?;
        let mut verbs = [ChangeKind::Fix, ChangeKind::Refactor].into_iter();
        verbs.find(|kind| word.eq_ignore_ascii_case(kind.name()))
    }
}
