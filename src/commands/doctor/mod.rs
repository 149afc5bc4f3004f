//! `doctor`.

mod checks;
mod report;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use tollgate_actors::Scope;
use tollgate_adapters::forge::{Connection, RepoToCheck, chat};
use tollgate_adapters::slack::Slack;
use tollgate_adapters::workspace::{check_signing_key, git_version};
use tollgate_adapters::{Finding, Level, registry};
use tollgate_events::forge::ForgeKind;
use tollgate_events::log::Health;
use tollgate_events::run::Place;
use tollgate_workflows::delivery::agent_for;
use tollgate_workflows::{RepoPolicy, conversation, english, triage};

use crate::cli::Doctor;
use crate::config::Config;
use crate::host::{Ask, Client, Listing, Space};
use crate::output::Exit;
use crate::tokens::Tokens;
use crate::wiring;
use report::Report;

const REMOTES_AT_ONCE: usize = 8;
const TIMEOUT: Duration = Duration::from_secs(90);
const SHOW_REPAIRS_FOR: Duration = Duration::from_hours(7 * 24);

pub(super) async fn doctor(config: &Config, order: Doctor) -> Result<Exit> {
    let only = match &order.repo {
        Some(given) => Some(config.repo(Some(given)).await?),
        None => None,
    };
    let checks = tokio::join!(
        checked("Config", own_files(config)),
        checked("Slack", slack(config)),
        forges(config, true),
        checked("git", git(config)),
        forges(config, false),
        checked(config.tracker_descriptor().name, tracker(config)),
        checked("Notion", notion(config)),
        checked("Figma", figma(config)),
        model(config),
        checked("Sandbox", sandbox(config)),
        checked("Queue", queue(config)),
    );
    let findings = [<[_; 11]>::from(checks).concat(), pipelines(config), triage(config)].concat();
    let report = Arc::new(Report::new(order.format.json));
    findings.into_iter().for_each(|finding| report.add(finding));
    let was_interrupted = order.checks && checks::run(config, only, &report).await.is_break();
    let exit = report.finish()?;
    Ok(if was_interrupted { Exit::Interrupted } else { exit })
}

async fn checked(subject: &str, check: impl Future<Output = Result<Vec<Finding>>>) -> Vec<Finding> {
    match tokio::time::timeout(TIMEOUT, check).await {
        Ok(Ok(findings)) => findings,
        Ok(Err(error)) => vec![Level::Failure.of(subject, format!("{error:#}"))],
        Err(_) => vec![
            Level::Failure.of(subject, "There was no answer. Check the address and the network."),
        ],
    }
}

async fn own_files(config: &Config) -> Result<Vec<Finding>> {
    let file = match (&config.source, config.status_token()) {
        (_, Err(error)) => Level::Failure.of("Config", error),
        (Some(source), _) => Level::Ok.of("Config", format!("{} is valid.", source.path.display())),
        (None, _) => Level::Ok.of(
            "Config",
            "There is none, which is enough for a terminal. `tollgate init` writes one.",
        ),
    };
    let mut client = Client::new(config, Scope::Nothing);
    let data = match client.about().await {
        Ok(host) if host.serving => Level::Ok.of(
            "Data",
            format!("{} is being served by process {}.", config.data.display(), host.pid),
        ),
        Ok(_) => Level::Ok.of("Data", format!("{} can be written.", config.data.display())),
        Err(error) => Level::Failure.of("Data", format!("{error:#}")),
    };
    let space =
        Space::of(config).check().err().map(|trouble| Level::Failure.of("Data", english(&trouble)));
    let (is_usable, mut findings) = (data.level == Level::Ok, vec![file, data]);
    if is_usable {
        let Listing { damaged, .. } = client.ask(&Ask::List).await?;
        findings.extend(mirror(client.ask(&Ask::Health).await?));
        findings.extend(damaged.iter().map(|damage| Level::Failure.of("Data", damage)));
    }
    findings.extend(space.into_iter().chain(config.network.check_proxy()));
    Ok(findings)
}

fn mirror(Health { mirror_dir, trouble, repairs, .. }: Health) -> Vec<Finding> {
    let state = match trouble {
        Some(trouble) => Level::Failure.of("Mirror", trouble),
        None => Level::Ok.of("Mirror", format!("The log's is in {}.", mirror_dir.display())),
    };
    let recent = repairs.iter().filter(|it| wiring::now().since(it.at) < SHOW_REPAIRS_FOR);
    let recent = recent.map(|it| Level::Warning.of("Data", format!("At {}: {}", it.at, it.text)));
    [state].into_iter().chain(recent).collect()
}

/// With a queue, this machine need not be one that runs agents.
async fn sandbox(config: &Config) -> Result<Vec<Finding>> {
    let mut findings = config.check_sandbox().await?;
    for finding in findings.iter_mut().filter(|it| it.level == Level::Failure && config.has_queue())
    {
        finding.level = Level::Warning;
        finding.text += " With [queue], only a worker's machine needs this.";
    }
    Ok(findings)
}

async fn queue(config: &Config) -> Result<Vec<Finding>> {
    Ok(match config.queue()? {
        Some(queue) => queue.check().await,
        None => Vec::new(),
    })
}

fn pipelines(config: &Config) -> Vec<Finding> {
    const SUBJECT: &str = "Pipelines";
    let mistakes =
        config.pipeline_files.mistakes.iter().map(|mistake| Level::Failure.of(SUBJECT, mistake));
    let secret = config.hook_secrets().err().map(|missing| Level::Failure.of(SUBJECT, missing));
    let idle = config.idle_triggers().into_iter().map(|idle| Level::Warning.of(SUBJECT, idle));
    let mut findings = Vec::from_iter(mistakes.chain(secret).chain(idle));
    if findings.is_empty() {
        let count = config.policy.pipelines.installed.len();
        findings.push(Level::Ok.of(SUBJECT, format!("All {count} templates are valid.")));
    }
    findings
}

/// The forges' own checks audit the boundary.
fn triage(config: &Config) -> Vec<Finding> {
    let finding = |policy: &RepoPolicy| {
        let (settings, name) = (policy.triaged()?, &policy.repo.name);
        let waits = match triage::place(&policy.repo, 0, &config.policy) {
            Place::Chat { channel } => format!("an approver in {channel}"),
            Place::Issue { .. } => "an approver's comment on its issue".into(),
            Place::Terminal => {
                "`tollgate resume`, since Slack is off, or it has no channel or no approvers".into()
            }
        };
        let (level, gate) = match (settings.plan_gate, settings.accepts_ci_risk) {
            (true, _) => (Level::Ok, format!("Every plan waits for {waits}.")),
            (false, false) => {
                (Level::Ok, format!("Where CI would run on its branch, a plan waits for {waits}."))
            }
            (false, true) => (
                Level::Warning,
                "With `accept_ci_risk`, code that nobody has seen can run in CI, with its secrets \
                 and network."
                    .into(),
            ),
        };
        let issues = match &settings.labels[..] {
            [] => "open issues".into(),
            labels => format!("open issues labelled {}", labels.join(" and ")),
        };
        Some(level.of("Triage", format!("It takes members' {issues} in {name}. {gate}")))
    };
    config.policy.repos.iter().filter_map(finding).collect()
}

async fn slack(config: &Config) -> Result<Vec<Finding>> {
    Ok(match config.slack()? {
        Some(options) => Slack::new(options).check(&config.policy, &config.other_channels()).await,
        None => vec![Level::Ok.of("Slack", "It is off.")],
    })
}

fn delivers(config: &Config) -> impl Fn(&RepoPolicy) -> bool {
    |policy| agent_for(None, &policy.repo, &Place::Terminal, &config.policy).is_ok()
}

/// Checks either the hosted forges or the local one.
async fn forges(config: &Config, hosted: bool) -> Vec<Finding> {
    let kinds = registry::FORGES.iter().filter(|kind| is_hosted(**kind) == hosted);
    let subject = |kind| if hosted { registry::forge(kind).name } else { "Local repositories" };
    join_all(kinds.map(|&kind| checked(subject(kind), forge(config, kind)))).await.concat()
}

async fn forge(config: &Config, kind: ForgeKind) -> Result<Vec<Finding>> {
    let Some(Connection { doctor, polled, .. }) = config.connect(kind)? else {
        return Ok(vec![Level::Ok.of(registry::forge(kind).name, "It is off.")]);
    };
    let (sources, others) = sources_and_others(config, kind);
    let to_check = |policy| RepoToCheck { policy, delivers: delivers(config)(policy) };
    let mut findings = doctor.check(&Vec::from_iter(others.iter().copied().map(to_check))).await;
    if let Some(chat) = polled.as_chat() {
        for policy in others {
            findings.extend(chat::check_approvers(&*chat, policy).await);
        }
    }
    for source in sources {
        findings.push(doctor.check_source(source).await);
    }
    Ok(findings)
}

/// The version, each hosted remote, and the tokens that git and the forges' clients share.
async fn git(config: &Config) -> Result<Vec<Finding>> {
    let (delivers, repos) = (delivers(config), &config.policy.repos);
    let mut findings = vec![match git_version().await {
        Ok(version) => Level::Ok.of("git", version),
        Err(failure) if !repos.is_empty() && !repos.iter().any(&delivers) => {
            Level::Warning.of("git", failure)
        }
        Err(failure) => Level::Failure.of("git", failure),
    }];
    for it in repos {
        findings.extend(check_signing_key(&it.repo.name, &it.work.commits).await);
    }
    let (mut adapters, mut problems) = Default::default();
    let workspaces = wiring::workspaces(config, &mut adapters, &mut problems);
    // The forge's own check names a missing credential.
    if !problems.is_empty() {
        return Ok(findings);
    }
    let hosted = registry::hosted_forges().flat_map(|(kind, _)| sources_and_others(config, kind).1);
    let local = repos.iter().filter(|it| !is_hosted(it.repo.forge) && delivers(it));
    let checks = hosted.chain(local);
    let checks = checks.map(|it| workspaces.check(&it.repo, it.work.base.as_ref(), delivers(it)));
    findings.extend(stream::iter(checks).buffered(REMOTES_AT_ONCE).collect::<Vec<_>>().await);
    let expiries = Tokens::of(config)?.expiries().await;
    let warnings = expiries.iter().filter_map(|expiry| expiry.warning(wiring::now()));
    findings.extend(warnings.map(|warning| Level::Warning.of("Token", english(&warning))));
    Ok(findings)
}

async fn tracker(config: &Config) -> Result<Vec<Finding>> {
    let Some(tracker) = config.tracker()? else { return Ok(Vec::new()) };
    let repos = config.policy.repos.iter();
    let projects = Vec::from_iter(repos.filter_map(|it| it.triage.as_ref()?.project.as_deref()));
    Ok(tracker.doctor.check(&projects).await)
}

async fn notion(config: &Config) -> Result<Vec<Finding>> {
    let Some(notion) = config.notion()? else { return Ok(Vec::new()) };
    Ok(vec![notion.check().await])
}

async fn figma(config: &Config) -> Result<Vec<Finding>> {
    let Some(figma) = config.figma()? else { return Ok(Vec::new()) };
    Ok(vec![figma.check().await])
}

/// It needs no limit on its time, since each call has the model's own `timeout`.
async fn model(config: &Config) -> Vec<Finding> {
    let policy = &config.policy;
    if !policy.has_model {
        let text = "None is named, so people's own words fill the template.";
        return vec![Level::Ok.of("Model", text)];
    }
    let model = match wiring::model(config) {
        Ok(model) => model,
        Err(error) => return vec![Level::Failure.of("Model", error)],
    };
    let mut findings = model.check().await;
    if policy.pipelines.has_chat && findings.iter().all(|it| it.level != Level::Failure) {
        for probe in conversation::probes(policy) {
            let mut more = model.check_tools(probe, &policy.assistant).await;
            more.retain(|new| findings.iter().all(|old| old.text != new.text));
            findings.extend(more);
        }
    }
    findings
}

fn is_hosted(kind: ForgeKind) -> bool {
    registry::forge(kind).server.is_some()
}

/// The first are in the config only for triage to read.
fn sources_and_others(config: &Config, forge: ForgeKind) -> (Vec<&RepoPolicy>, Vec<&RepoPolicy>) {
    config.policy.repos.iter().filter(|it| it.repo.forge == forge).partition(|it| {
        let mut triaged = config.policy.repos.iter().filter_map(|other| other.triage.as_ref());
        let has_own_use =
            !it.channels.is_empty() || !it.approvers.is_empty() || it.triage.is_some();
        !has_own_use && triaged.any(|settings| settings.sources.contains(&it.repo))
    })
}
