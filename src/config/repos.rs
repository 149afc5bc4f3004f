//! `[[repos]]`, and which repository a command is about.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;
use tollgate_adapters::local::repository_root;
use tollgate_adapters::registry;
use tollgate_events::forge::Repo;
use tollgate_events::run::Deciders;
use tollgate_events::spec::RequestKind;
use tollgate_workflows::spec::check_template;
use tollgate_workflows::{IssueStyle, RepoPolicy};

use super::{Config, Source, file};
use crate::output::usage;

/// Slack's menus hold no more.
const MAX_REPOS_IN_A_CHANNEL: usize = 100;

pub(super) fn read(
    entries: &[file::Repo],
    source: &Source,
) -> Result<(Vec<RepoPolicy>, BTreeMap<String, PathBuf>)> {
    let (mut policies, mut paths) = (Vec::<RepoPolicy>::new(), BTreeMap::new());
    for entry in entries {
        let name = &entry.name.get_ref().0;
        let mut policy = RepoPolicy::new(Repo { forge: entry.forge, name: name.clone() });
        policy.channels = entry.channels.iter().map(|id| id.0.clone()).collect();
        policy.approvers = entry.approvers.iter().map(|id| id.0.clone()).collect();
        policy.language = entry.language.map(|code| code.0);
        policy.work = super::delivery::work(entry, source)?;
        policy.draft_deciders = entry.drafts_accepted_by;
        if let Some(path) = &entry.glossary {
            policy.glossary = path.0.clone();
        }
        for (kind, given) in
            RequestKind::ALL.into_iter().zip([&entry.feat, &entry.fix, &entry.refactor])
        {
            if let Some(given) = given {
                policy.styles.insert(kind, style(kind, given, source)?);
            }
        }
        if let Some(problem) = problem_with(&policy, &policies) {
            return Err(source.error(entry.name.span(), problem));
        }
        if registry::forge(entry.forge).server.is_none() {
            let path = entry.clone_url.as_ref().map_or(".", |url| &url.0);
            let path = Path::new(path.trim_start_matches("file://"));
            paths.insert(name.clone(), source.resolve(path));
        }
        policies.push(policy);
    }
    Ok((policies, paths))
}

fn problem_with(policy: &RepoPolicy, earlier: &[RepoPolicy]) -> Option<String> {
    let Repo { forge, name } = &policy.repo;
    let is_shared = |a: &String| policy.channels.iter().any(|b| a == b || a == "*" || b == "*");
    let shares_a_channel = |other: &&RepoPolicy| other.channels.iter().any(is_shared);
    Some(if let Err(problem) = (registry::forge(*forge).check_repo_name)(name) {
        problem
    } else if earlier.iter().any(|other| other.repo.name.eq_ignore_ascii_case(name)) {
        format!("{name} is listed twice")
    } else if policy.draft_deciders == Deciders::Approvers && !policy.has_chat_approvers() {
        format!("only approvers may accept drafts for {name}, but it has no `approvers` in Slack")
    } else if registry::forge(*forge).server.is_none() && !policy.forge_approvers().is_empty() {
        format!(
            "{name} is on the local forge, which has no logins. Remove those from its `approvers`"
        )
    } else if policy.work.deliver_label.is_some() && policy.forge_approvers().is_empty() {
        format!(
            "only an approver's `deliver_label` starts a delivery, so {name} needs a login such as \"@kim\" in its `approvers`"
        )
    } else if earlier.iter().filter(shares_a_channel).count() >= MAX_REPOS_IN_A_CHANNEL {
        format!("at most {MAX_REPOS_IN_A_CHANNEL} repositories can share their channels")
    } else {
        return None;
    })
}

fn style(kind: RequestKind, given: &file::Style, source: &Source) -> Result<IssueStyle> {
    let mut style = IssueStyle::new(kind);
    if let Some(labels) = &given.labels {
        style.labels = labels.iter().map(|label| label.0.clone()).collect();
    }
    if let Some(name) = &given.issue_type {
        style.issue_type = Some(name.trim().to_owned()).filter(|name| !name.is_empty());
    }
    if let Some(path) = &given.template {
        let template = source.read(path)?;
        check_template(&template, kind).map_err(|problem| {
            source.error(path.span(), format!("the template fails: {problem}"))
        })?;
        style.template = Some(template);
    }
    Ok(style)
}

impl Config {
    pub(super) fn check_agent_names(&self) -> Result<()> {
        let agents = &self.policy.delivery.agents;
        let mut named = self.file.repos.iter().flat_map(file::Repo::agents);
        let unknown = named.find(|name| !agents.contains_key(name.get_ref()));
        match unknown.zip(self.source.as_ref()) {
            Some((name, source)) => {
                Err(source.error(name.span(), format!("there is no [agents.{}]", name.get_ref())))
            }
            None => Ok(()),
        }
    }

    /// Gives what git fetches from and pushes to, by the repository's name.
    pub(crate) fn remotes(&self) -> BTreeMap<String, String> {
        let remote = |(entry, RepoPolicy { repo, .. }): (&file::Repo, &RepoPolicy)| {
            let remote = match (self.paths.get(&repo.name), &entry.clone_url) {
                (Some(path), _) => path.display().to_string(),
                (None, Some(url)) if url.0.contains(':') => url.0.clone(),
                (None, Some(path)) => self.resolve(Path::new(&path.0)).display().to_string(),
                (None, None) => format!("{}.git", self.web_url(repo)?),
            };
            Some((repo.name.clone(), remote))
        };
        self.file.repos.iter().zip(&self.policy.repos).filter_map(remote).collect()
    }

    /// What `--repo` names, or stands for when it is left out.
    pub(crate) async fn repo(&self, given: Option<&str>) -> Result<Repo> {
        let repos: Vec<_> = self.policy.repos.iter().map(|policy| &policy.repo).collect();
        let names = repos.iter().map(|repo| &repo.name).join(", ");
        let find = |name| repos.iter().find(|repo| repo.name.eq_ignore_ascii_case(name));
        let folder = match (given, &repos[..]) {
            (None, []) => ".",
            (None, [only]) => return Ok((*only).clone()),
            (None, _) => {
                let unclear = || usage(format!("Say which repository with --repo: {names}."));
                return self.configured_repo_here().await.ok_or_else(unclear);
            }
            (Some(name), _) if let Some(repo) = find(name) => return Ok((*repo).clone()),
            (Some(name), _) if Path::new(name).is_dir() => name,
            (Some(name), _) => {
                let known = match names.is_empty() {
                    true => "`tollgate init` writes a config".into(),
                    false => format!("The config has: {names}"),
                };
                let problem = format!("`{name}` is neither a folder nor a configured repository");
                return Err(usage(format!("{problem}. {known}.")));
            }
        };
        let root = repository_root(&std::path::absolute(folder)?).await;
        let root = root
            .map_err(|failure| usage(format!("{failure} Run this inside one, or pass --repo.")))?;
        Ok(self.repo_at(&root).await)
    }
}
