//! What the base says of commit messages and pull requests. Files are only read, and never run.

mod commitlint;
mod literal;
mod other_tools;
mod pull_template;

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use serde_json::Value;
use tollgate_events::conventions::{CommitRule, Conventions};
use tollgate_workflows::delivery::are_conventional;
use tollgate_workflows::effect::{Fallible, Prepare, PreparedWorktree};
use tollgate_workflows::markdown::{clip, compile, one_line, sections};

use super::Workspaces;
use super::run::Run;
use super::signing::try_key;
use super::store::{printed, records};

const MAX_SOURCE_CHARS: usize = 4_000;
const MAX_SOURCES: usize = 6;
const MAX_SUBJECTS: usize = 20;
const MAX_SUBJECT_CHARS: usize = 150;

/// The paths are in lower case.
static COMMITLINT: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"^(\.github/|\.config/)?(\.?commitlintrc(\.\w+)?|commitlint\.config\.\w+)$")
});
static GUIDE: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"^(\.github/|\.gitlab/|docs/)?(contributing|(git[_-])?conventions?)(\.(md|rst|txt|adoc))?$",
    )
});
static COMMIT_GUIDE: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"^(\.github/|\.gitlab/|docs/)?(\.gitmessage(\.txt)?|commits?([_-][\w-]+)?\.(md|txt))$")
});

impl Workspaces {
    pub(super) async fn prepare_delivery(&self, call: &Prepare) -> Fallible<PreparedWorktree> {
        // Otherwise a bad key would show only after an agent's work has been paid for.
        if let Some(path) = &self.commit_policy(&call.worktree.repo).signing_key {
            try_key(path).await?;
        }
        let worktree = self.prepare_branch(&call.worktree, &call.wanted).await?;
        let (dirs, _held) = self.hold(&call.worktree).await?;
        Ok(PreparedWorktree {
            worktree,
            conventions: Run::enter(&dirs).await?.conventions().await?,
        })
    }
}

impl Run {
    /// A linter's config gives the rules. Without one, only the form of Conventional Commits can be
    /// a rule, and only if a tool or the history shows that the team uses it.
    pub(super) async fn conventions(&self) -> Fallible<Conventions> {
        let (mut linted, mut rules, mut sources) = (None, Vec::new(), Vec::new());
        for path in self.paths_near_the_root().await? {
            let lower = path.to_lowercase();
            let is_wanted = [&COMMITLINT, &GUIDE, &COMMIT_GUIDE, &other_tools::FILES];
            if lower != "package.json" && !is_wanted.iter().any(|it| it.is_match(&lower)) {
                continue;
            }
            let Some(text) = self.base_text(&path).await? else { continue };
            let shown = if lower == "package.json" {
                let package = serde_json::from_str::<Value>(&text).unwrap_or_default();
                let config = package.get("commitlint").map(Value::to_string);
                // commitlint looks here first.
                linted = config.as_ref().map(|it| commitlint::rules(&path, it)).or(linted);
                config
            } else if COMMITLINT.is_match(&lower) {
                linted = linted.or_else(|| Some(commitlint::rules(&lower, &text)));
                Some(text)
            } else if GUIDE.is_match(&lower) {
                Some(about_commits(&text))
            } else if COMMIT_GUIDE.is_match(&lower) {
                Some(text)
            } else {
                let found = other_tools::rules(&lower, &text);
                rules.extend(found.into_iter().filter(|rule| !rules.contains(rule)).collect_vec());
                None
            };
            let shown = shown.filter(|text| !text.trim().is_empty());
            sources.extend(shown.map(|text| (path, clip(&text, MAX_SOURCE_CHARS))));
        }
        let subjects = self.latest_subjects().await?;
        if rules.is_empty() && are_conventional(&subjects) {
            rules.push(CommitRule::Conventional);
        }
        let sources = sources.into_iter().take(MAX_SOURCES).collect();
        let rules = linted.filter(|rules| !rules.is_empty()).unwrap_or(rules);
        Ok(Conventions { rules, sources, subjects })
    }

    /// The files at the top, and all in the folders where forges and tools look.
    async fn paths_near_the_root(&self) -> Fallible<Vec<String>> {
        let base = &self.state.base_commit;
        let folders = [
            ".config",
            ".github",
            ".gitlab",
            ".husky",
            "docs",
            "PULL_REQUEST_TEMPLATE",
            "pull_request_template",
        ];
        let top = printed(self.store.git(&["ls-tree", "-z", "--name-only", base])?).await?;
        let below = self.store.git(&["ls-tree", "-rz", "--name-only", base, "--"])?.args(folders);
        let below = printed(below).await?;
        let paths = records(&top).chain(records(&below)).filter_map(|it| str::from_utf8(it).ok());
        Ok(paths.filter(|path| !path.contains('\n')).map(String::from).collect())
    }

    /// Merges and bots' commits say nothing of how the team writes.
    async fn latest_subjects(&self) -> Fallible<Vec<String>> {
        let log =
            ["log", "--no-merges", "-100", "--format=%an%x00%s", &self.state.base_commit, "--"];
        let listed = self.store.line(&log).await?;
        let commits = listed.lines().filter_map(|line| line.split_once('\0'));
        let of_people = commits.filter(|(author, _)| !author.ends_with("[bot]"));
        let subjects = of_people.map(|(_, subject)| clip(&one_line(subject), MAX_SUBJECT_CHARS));
        Ok(subjects.take(MAX_SUBJECTS).collect())
    }
}

/// The sections of a guide whose headings name commits or titles, or else its paragraphs that do.
fn about_commits(guide: &str) -> String {
    static HEADING: LazyLock<Regex> =
        LazyLock::new(|| compile(r"(?i)\bcommit(s|ting)?\b|\btitles?\b|커밋|제목"));
    static PARAGRAPH: LazyLock<Regex> = LazyLock::new(|| {
        compile(r"(?i)commit (message|subject)|conventional commit|(pr|request) title|커밋|PR 제목")
    });
    let mut kept = String::new();
    for section in sections(guide).iter().filter(|it| HEADING.is_match(&it.heading)) {
        if !kept.contains(section.own_source.trim()) {
            kept += &format!("{}\n\n{}\n\n", section.heading, section.text.trim());
        }
    }
    let paragraphs = guide.split("\n\n").filter(|it| PARAGRAPH.is_match(it));
    let others = paragraphs.filter(|it| !kept.contains(it.trim())).join("\n\n");
    kept + &others
}
