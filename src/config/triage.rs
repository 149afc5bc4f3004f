//! `[repos.triage]`. `docs/triage.md` explains it.

use std::num::NonZeroU16;

use anyhow::Result;
use serde::Deserialize;
use tollgate_adapters::registry;
use tollgate_adapters::tracker::TrackerDescriptor;
use tollgate_events::forge::Repo;
use tollgate_workflows::RepoPolicy;
use tollgate_workflows::triage::{self, LabelNames, Marker, TriagePolicy};
use toml::Spanned;

use super::values::{Label, Name, OneChannel, Span};
use super::{Config, Source, file};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Triage {
    enabled: Option<bool>,
    #[serde(default)]
    labels: Vec<Label>,
    #[serde(default)]
    label_names: Names,
    marker: Option<Spanned<String>>,
    #[serde(default)]
    sources: Vec<Spanned<Name>>,
    pub(super) agent: Option<Spanned<String>>,
    judge_timeout: Option<Span>,
    #[serde(default)]
    plan_gate: bool,
    #[serde(default)]
    accept_ci_risk: bool,
    /// Each tracker has a key of its own for the project.
    #[serde(skip)]
    pub(super) projects: Vec<(&'static TrackerDescriptor, Spanned<Name>)>,
    channel: Option<OneChannel>,
    sweep_every: Option<Span>,
    sweep_limit: Option<NonZeroU16>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Names {
    in_progress: Option<Label>,
    done: Option<Label>,
    needs_human: Option<Label>,
    failed: Option<Label>,
    mr_open: Option<Label>,
    merged: Option<Label>,
}

impl Config {
    /// After the repositories and the agents, which it names.
    pub(super) fn read_triage(&mut self) -> Result<()> {
        let Some(source) = &self.source else { return Ok(()) };
        for (place, entry) in self.file.repos.iter().enumerate() {
            let Some(given) = &entry.triage else { continue };
            self.policy.repos[place].triage = Some(policy(given, &self.policy.repos, source)?);
            if given.enabled != Some(false) {
                self.check_triage(entry, &self.policy.repos[place], source)?;
            }
        }
        Ok(())
    }

    fn check_triage(&self, entry: &file::Repo, policy: &RepoPolicy, source: &Source) -> Result<()> {
        let Some((given, settings)) = entry.triage.as_ref().zip(policy.triage.as_ref()) else {
            return Ok(());
        };
        let refuse = |problem: String| {
            let name = &policy.repo.name;
            Err(source.error(entry.name.span(), format!("{name} cannot be triaged: {problem}")))
        };
        let Some(server) = &registry::forge(entry.forge).server else {
            return refuse("the local forge has no accounts for the entry gate to go by".into());
        };
        if let Some(label) = settings.ambiguous_label() {
            return refuse(format!("the label `{label}` has two meanings. Give each its own name"));
        }
        let mut labels = settings.names.all().into_iter().chain(&settings.labels);
        if let Some(problem) = labels.find_map(|label| (server.check_label)(label).err()) {
            return refuse(problem);
        }
        if let Err(refusal) = triage::agents_for(&policy.repo, &self.policy) {
            return refuse(refusal.to_string());
        }
        let has_section = |key| self.file.trackers.iter().any(|(tracker, _)| tracker.key == key);
        match given.projects.iter().find(|(tracker, _)| !has_section(tracker.key)) {
            Some((tracker, project)) => {
                Err(source.error(project.span(), format!("there is no [{}] for it", tracker.key)))
            }
            None => Ok(()),
        }
    }
}

fn policy(given: &Triage, repos: &[RepoPolicy], source: &Source) -> Result<TriagePolicy> {
    let usual = TriagePolicy::default();
    let name = |given: &Option<Label>, usual| given.as_ref().map_or(usual, |it| it.0.clone());
    let marker = |text: &Spanned<String>| {
        Marker::new(text.get_ref()).map_err(|problem| source.error(text.span(), problem))
    };
    let configured = |name: &Spanned<Name>| -> Result<Repo> {
        let wanted = &name.get_ref().0;
        let found = repos.iter().find(|it| it.repo.name.eq_ignore_ascii_case(wanted));
        let problem = || format!("no [[repos]] has the name {wanted}. Add one, to say where it is");
        found.map(|it| it.repo.clone()).ok_or_else(|| source.error(name.span(), problem()))
    };
    let names = &given.label_names;
    Ok(TriagePolicy {
        enabled: given.enabled.unwrap_or(usual.enabled),
        labels: given.labels.iter().map(|label| label.0.clone()).collect(),
        names: LabelNames {
            in_progress: name(&names.in_progress, usual.names.in_progress),
            done: name(&names.done, usual.names.done),
            needs_human: name(&names.needs_human, usual.names.needs_human),
            failed: name(&names.failed, usual.names.failed),
            mr_open: name(&names.mr_open, usual.names.mr_open),
            merged: name(&names.merged, usual.names.merged),
        },
        marker: given.marker.as_ref().map_or(Ok(usual.marker), marker)?,
        sources: given.sources.iter().map(configured).collect::<Result<_>>()?,
        agent: given.agent.as_ref().map(|name| name.get_ref().clone()),
        judge_time: Span::or(&given.judge_timeout, usual.judge_time),
        plan_gate: given.plan_gate,
        accepts_ci_risk: given.accept_ci_risk,
        project: given.projects.first().map(|(_, name)| name.get_ref().0.clone()),
        channel: given.channel.as_ref().map(|channel| channel.0.clone()),
        sweep_every: Span::or(&given.sweep_every, usual.sweep_every),
        sweep_limit: given.sweep_limit.map_or(usual.sweep_limit, |limit| limit.get().into()),
    })
}
