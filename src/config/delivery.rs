//! `[delivery]`, `[budget]`, and the keys of `[[repos]]` that say how work is done there.

use std::collections::BTreeMap;
use std::num::{NonZeroU16, NonZeroU64};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use tollgate_adapters::forge::KeyFile;
use tollgate_adapters::registry;
use tollgate_events::{Money, Spent};
use tollgate_workflows::delivery::{
    BranchPattern, CommitPolicy, DeliveryPolicy, Paths, Prompt, PullPolicy, RiskPolicy, WorkPolicy,
};
use tollgate_workflows::effect::AgentStage;
use toml::Spanned;

use super::values::{Cap, Email, GitName, Label, Login, Name, Reviewer, Span};
use super::{Config, Source, file};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Delivery {
    pub(super) parallel: Option<NonZeroU16>,
    plan_timeout: Option<Span>,
    revise_timeout: Option<Span>,
    implement_timeout: Option<Span>,
    check_timeout: Option<Span>,
    undo_timeout: Option<Span>,
    repair_rounds: Option<u8>,
    follow_up_rounds: Option<u8>,
    poll_every: Option<Span>,
    expire_after: Option<Span>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Budget {
    request_usd: Option<Cap>,
    daily_usd: Option<Cap>,
    request_tokens: Option<NonZeroU64>,
    daily_tokens: Option<NonZeroU64>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Prompts {
    plan: Option<Spanned<String>>,
    revise: Option<Spanned<String>>,
    implement: Option<Spanned<String>>,
    repair: Option<Spanned<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Commits {
    name: Option<GitName>,
    email: Option<Email>,
    sign_off: bool,
    signing_key: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Pulls {
    labels: Vec<Spanned<Label>>,
    reviewers: Vec<Reviewer>,
    ignore_checks: Vec<Name>,
    review_bots: Vec<Login>,
}

type Patterns = Option<Spanned<Vec<String>>>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Risk {
    max_files: Option<usize>,
    max_lines: Option<u64>,
    sensitive: Patterns,
    also_sensitive: Patterns,
    check_config: Patterns,
    also_check_config: Patterns,
    tests: Patterns,
    also_tests: Patterns,
    also_ci: Patterns,
    allow_unplanned: bool,
    allow_unchecked: bool,
}

impl Config {
    /// By the repository's name.
    pub(crate) fn commit_policies(&self) -> BTreeMap<String, CommitPolicy> {
        self.policy.repos.iter().map(|it| (it.repo.name.clone(), it.work.commits.clone())).collect()
    }

    pub(super) fn signing_keys(&self) -> impl Iterator<Item = KeyFile<'_>> {
        let paths =
            self.policy.repos.iter().filter_map(|it| it.work.commits.signing_key.as_deref());
        paths.map(|path| KeyFile { path, setting: "signing_key", owner: "A repository" })
    }

    pub(super) fn read_delivery(&mut self) {
        let (given, usual) = (&self.file.delivery, DeliveryPolicy::default());
        self.policy.delivery = DeliveryPolicy {
            agents: self.agent_policies(),
            plan_time: Span::or(&given.plan_timeout, usual.plan_time),
            revise_time: Span::or(&given.revise_timeout, usual.revise_time),
            implement_time: Span::or(&given.implement_timeout, usual.implement_time),
            check_time: Span::or(&given.check_timeout, usual.check_time),
            undo_time: Span::or(&given.undo_timeout, usual.undo_time),
            repair_rounds: given.repair_rounds.map_or(usual.repair_rounds, u32::from),
            follow_up_rounds: given.follow_up_rounds.map_or(usual.follow_up_rounds, u32::from),
            poll_every: Span::or(&given.poll_every, usual.poll_every),
            gate_lifetime: Span::or(&given.expire_after, usual.gate_lifetime),
        };
        let (given, caps) = (&self.file.budget, &mut self.policy.budget);
        let cap = |usd: &Option<Cap>, tokens: Option<NonZeroU64>, usual: Spent| Spent {
            money: usd.as_ref().map_or(usual.money, |usd| Money((usd.0 * 1e6).round() as u64)),
            tokens: tokens.map_or(usual.tokens, u64::from),
        };
        caps.request = cap(&given.request_usd, given.request_tokens, caps.request);
        caps.daily = cap(&given.daily_usd, given.daily_tokens, caps.daily);
    }
}

pub(super) fn work(entry: &file::Repo, source: &Source) -> Result<WorkPolicy> {
    let Prompts { plan, revise, implement, repair } = &entry.prompts;
    let stages = [AgentStage::Plan, AgentStage::Revise, AgentStage::Implement, AgentStage::Repair];
    let mut prompts = BTreeMap::new();
    for (stage, given) in stages.into_iter().zip([plan, revise, implement, repair]) {
        if let Some(given) = given {
            let prompt = prompt(given.get_ref(), source);
            prompts.insert(stage, prompt.map_err(|error| source.error(given.span(), error))?);
        }
    }
    let branch = entry.branch.as_ref().map(|given| {
        BranchPattern::new(given.get_ref()).map_err(|problem| source.error(given.span(), problem))
    });
    Ok(WorkPolicy {
        branch: branch.transpose()?,
        commits: commits(&entry.commits, source),
        pulls: pulls(entry, source)?,
        deliver_label: entry.deliver_label.as_ref().map(|label| label.get_ref().0.clone()),
        base: entry.base.as_ref().map(|name| name.0.clone()),
        agent: entry.agent.as_ref().map(|name| name.get_ref().clone()),
        setup: entry.setup.iter().flatten().map(|command| command.0.clone()).collect(),
        checks: entry.checks.iter().flatten().map(|command| command.0.clone()).collect(),
        has_commands: entry.setup.is_some() || entry.checks.is_some(),
        has_services: !entry.services.is_empty(),
        prompts,
        risk: risk(&entry.risk, source)?,
    })
}

/// The key is not read here, since a worker has the same config and must not have the key.
fn commits(given: &Commits, source: &Source) -> CommitPolicy {
    CommitPolicy {
        name: given.name.as_ref().map(|name| name.0.clone()),
        email: given.email.as_ref().map(|email| email.0.clone()),
        sign_off: given.sign_off,
        signing_key: given.signing_key.as_ref().map(|path| source.resolve(path)),
    }
}

fn pulls(entry: &file::Repo, source: &Source) -> Result<PullPolicy> {
    let Pulls { labels, reviewers, ignore_checks, review_bots } = &entry.pulls;
    if let Some(server) = &registry::forge(entry.forge).server {
        for label in labels.iter().chain(&entry.deliver_label) {
            (server.check_label)(&label.get_ref().0)
                .map_err(|why| source.error(label.span(), why))?;
        }
    }
    Ok(PullPolicy {
        labels: labels.iter().map(|label| label.get_ref().0.clone()).collect(),
        reviewers: reviewers.iter().map(|name| name.0.clone()).collect(),
        ignore_checks: ignore_checks.iter().map(|name| name.0.clone()).collect(),
        review_bots: review_bots.iter().map(|name| name.0.clone()).collect(),
    })
}

/// `/name` is a slash command, and anything else a file.
fn prompt(given: &str, source: &Source) -> Result<Prompt> {
    let is_name = |name: &&str| {
        !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_:".contains(c))
    };
    match given.trim().strip_prefix('/').filter(is_name) {
        Some(name) => Ok(Prompt::Command(name.into())),
        None => super::read(&source.resolve(Path::new(given.trim()))).map(Prompt::Text),
    }
}

fn risk(given: &Risk, source: &Source) -> Result<RiskPolicy> {
    let paths = |built_in: Vec<&str>, instead: &Patterns, also: &Patterns, usual: Paths| {
        let mut patterns = if instead.is_some() { Vec::new() } else { built_in };
        let mut paths = usual;
        for list in instead.iter().chain(also) {
            patterns.extend(list.get_ref().iter().map(String::as_str));
            paths = Paths::new(&patterns).map_err(|problem| source.error(list.span(), problem))?;
        }
        anyhow::Ok(paths)
    };
    let usual = RiskPolicy::default();
    Ok(RiskPolicy {
        max_files: given.max_files.unwrap_or(usual.max_files),
        max_lines: given.max_lines.unwrap_or(usual.max_lines),
        sensitive: paths(
            RiskPolicy::built_in_sensitive().collect(),
            &given.sensitive,
            &given.also_sensitive,
            usual.sensitive,
        )?,
        check_config: paths(
            RiskPolicy::built_in_check_config().collect(),
            &given.check_config,
            &given.also_check_config,
            usual.check_config,
        )?,
        tests: paths(
            RiskPolicy::built_in_tests().collect(),
            &given.tests,
            &given.also_tests,
            usual.tests,
        )?,
        ci: paths(RiskPolicy::built_in_ci().collect(), &None, &given.also_ci, usual.ci)?,
        allow_unplanned: given.allow_unplanned,
        allow_unchecked: given.allow_unchecked,
    })
}
