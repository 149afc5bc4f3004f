//! The part of the config that decisions read. Replay never reads it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::time::Duration;

use tollgate_events::forge::{ForgeKind, Repo};
use tollgate_events::run::Deciders;
use tollgate_events::spec::RequestKind;
use tollgate_events::{Money, Spent};

use crate::LOGIN_SIGN;
use crate::conversation::{AssistantPolicy, BuildTarget};
use crate::delivery::{DeliveryPolicy, WorkPolicy};
use crate::pipeline::PipelinePolicy;
use crate::triage::TriagePolicy;
use crate::{Budget, CorePolicy, Language, Secrets};

#[derive(Clone, Debug)]
pub struct Policy {
    pub repos: Vec<RepoPolicy>,
    pub forges: BTreeMap<ForgeKind, ForgeTraits>,
    /// For every repository that names none of its own.
    pub language: Language,
    pub has_model: bool,
    /// How long a gate stays open. It reminds halfway.
    pub gate_lifetime: Duration,
    pub budget: Budget,
    pub delivery: DeliveryPolicy,
    pub pipelines: PipelinePolicy,
    pub assistant: AssistantPolicy,
    /// Taken out of every input.
    pub secrets: Secrets,
}

/// The ways in which forges differ that the rules have to know of.
#[derive(Clone, Copy, Debug)]
pub struct ForgeTraits {
    /// A forge that is not hosted keeps its issues in the data folder, and closes none by itself.
    pub is_hosted: bool,
    /// What stands before the number of a pull request.
    pub pull_sign: char,
    /// Adding a label such as `ai::done` takes off the others that start with `ai::`.
    pub labels_replace_each_other: bool,
}

#[derive(Clone, Debug)]
pub struct RepoPolicy {
    pub repo: Repo,
    /// Channel ids, `dm` for any direct message, or `*` for anywhere.
    pub channels: Vec<String>,
    /// As in [`CorePolicy::approvers`].
    pub approvers: Vec<String>,
    pub language: Option<Language>,
    pub draft_deciders: Deciders,
    pub glossary: String,
    pub styles: BTreeMap<RequestKind, IssueStyle>,
    pub work: WorkPolicy,
    pub triage: Option<TriagePolicy>,
    /// What the assistant is told of it.
    pub about: String,
    pub builds: BTreeMap<String, BuildTarget>,
    /// Followed by `/COMMIT/PATH`, it is the page of a file.
    pub code_url: Option<String>,
}

/// How one kind of request is filed.
#[derive(Clone, Debug)]
pub struct IssueStyle {
    pub labels: Vec<String>,
    pub issue_type: Option<String>,
    /// The source of a template for the body, in place of the built-in one.
    pub template: Option<String>,
}

impl Default for Policy {
    fn default() -> Self {
        let cap = |usd: u64| Spent { money: Money(usd * 1_000_000), tokens: usd * 200_000 };
        Self {
            repos: Vec::new(),
            forges: BTreeMap::new(),
            language: Language::default(),
            has_model: false,
            gate_lifetime: Duration::from_hours(24),
            budget: Budget { request: cap(10), daily: cap(100) },
            delivery: DeliveryPolicy::default(),
            pipelines: PipelinePolicy::default(),
            assistant: AssistantPolicy::default(),
            secrets: Secrets::default(),
        }
    }
}

impl CorePolicy for Policy {
    fn budget(&self) -> &Budget {
        &self.budget
    }

    fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    fn approvers(&self, repo: &Repo) -> &[String] {
        self.named(repo).map_or(&[], |policy| &policy.approvers)
    }

    fn is_open_to(&self, repo: &Repo, channel: &str) -> bool {
        self.named(repo).is_some_and(|policy| policy.is_open_to(channel))
    }

    fn language(&self, repo: Option<&Repo>) -> Language {
        repo.and_then(|repo| self.entry_for(repo)?.language).unwrap_or(self.language)
    }
}

impl Policy {
    fn named(&self, repo: &Repo) -> Option<&RepoPolicy> {
        self.repos.iter().find(|policy| policy.repo == *repo)
    }

    /// The entry that has its settings: its own, or that of the repository that it is a clone of.
    pub fn entry_for(&self, repo: &Repo) -> Option<&RepoPolicy> {
        let original = Some(Repo::name_in_config(&repo.name)).filter(|name| *name != repo.name);
        self.named(repo).or_else(|| self.repos.iter().find(|it| original == Some(&*it.repo.name)))
    }

    /// A repository that the config does not name has the defaults.
    pub fn of(&self, repo: &Repo) -> Cow<'_, RepoPolicy> {
        match self.entry_for(repo) {
            Some(own) if own.repo == *repo => Cow::Borrowed(own),
            Some(original) => Cow::Owned(RepoPolicy { repo: repo.clone(), ..original.clone() }),
            None => Cow::Owned(RepoPolicy::new(repo.clone())),
        }
    }

    pub(crate) fn forge_of(&self, repo: &Repo) -> ForgeTraits {
        let usual =
            ForgeTraits { is_hosted: true, pull_sign: '#', labels_replace_each_other: false };
        self.forges.get(&repo.forge).copied().unwrap_or(usual)
    }

    /// For what is said in a channel before a repository is chosen: the language of its first.
    pub fn language_in(&self, channel: &str) -> Language {
        self.language(self.repos_in(channel).first().copied())
    }

    /// The repositories that may be asked for in a channel.
    pub fn repos_in(&self, channel: &str) -> Vec<&Repo> {
        self.repos.iter().filter(|it| it.is_open_to(channel)).map(|it| &it.repo).collect()
    }
}

impl RepoPolicy {
    pub fn new(repo: Repo) -> Self {
        Self {
            repo,
            channels: Vec::new(),
            approvers: Vec::new(),
            language: None,
            draft_deciders: Deciders::default(),
            glossary: "ENCYCLOPEDIA.md".into(),
            styles: BTreeMap::new(),
            work: WorkPolicy::default(),
            triage: None,
            about: String::new(),
            builds: BTreeMap::new(),
            code_url: None,
        }
    }

    pub(crate) fn is_open_to(&self, channel: &str) -> bool {
        let fits = |it: &String| it == channel || it == "*" || (it == "dm" && is_direct(channel));
        self.channels.iter().any(fits)
    }

    /// The logins among its approvers.
    pub fn forge_approvers(&self) -> Vec<String> {
        self.approvers
            .iter()
            .filter_map(|it| it.strip_prefix(LOGIN_SIGN))
            .map(String::from)
            .collect()
    }

    pub fn has_chat_approvers(&self) -> bool {
        self.forge_approvers().len() < self.approvers.len()
    }

    /// Those of its `channels` that name one.
    pub(crate) fn channel_ids(&self) -> impl Iterator<Item = &String> {
        self.channels.iter().filter(|channel| !["*", "dm"].contains(&channel.as_str()))
    }

    /// `None` unless its issues are triaged.
    pub fn triaged(&self) -> Option<&TriagePolicy> {
        self.triage.as_ref().filter(|triage| triage.enabled)
    }

    pub fn style(&self, kind: RequestKind) -> IssueStyle {
        self.styles.get(&kind).cloned().unwrap_or_else(|| IssueStyle::new(kind))
    }
}

impl IssueStyle {
    pub fn new(kind: RequestKind) -> Self {
        let issue_type = match kind {
            RequestKind::Feat => "Feature",
            RequestKind::Fix => "Bug",
            RequestKind::Refactor => "Refactor",
        };
        Self {
            labels: vec![kind.name().into()],
            issue_type: Some(issue_type.into()),
            template: None,
        }
    }
}

/// Whether only one person and Tollgate are in it.
pub(crate) fn is_direct(channel: &str) -> bool {
    channel.starts_with('D')
}
