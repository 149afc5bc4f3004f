//! Putting the runtime together: the real clock, the log on disk, the writer's thread, adapters.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::Result;
use tokio::sync::oneshot;
use tollgate_actors::{Clock, Engine, Journal, Link, Options, Scope};
use tollgate_adapters::Ear;
use tollgate_adapters::figma::Figma;
use tollgate_adapters::github::GitHub;
use tollgate_adapters::gitlab::GitLab;
use tollgate_adapters::model::Model;
use tollgate_adapters::notion::Notion;
use tollgate_adapters::plane::Plane;
use tollgate_adapters::queue::Queue;
use tollgate_adapters::workspace::{self, Workspaces};
use tollgate_events::forge::ForgeKind;
use tollgate_events::log::{LogError, Writer};
use tollgate_events::{Timestamp, WorkflowId};
use tollgate_projections::Follower;
use tollgate_workflows::effect::Port;
use uuid::Uuid;

use crate::config::Config;
use crate::host::Space;
use crate::output::usage;

pub(crate) type Links = BTreeMap<Port, Link>;

struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        now()
    }

    fn new_id(&self) -> WorkflowId {
        WorkflowId(Uuid::now_v7())
    }
}

pub(crate) fn clock() -> Arc<dyn Clock> {
    Arc::new(SystemClock)
}

pub(crate) fn now() -> Timestamp {
    SystemTime::now().into()
}

pub(crate) fn github(config: &Config) -> Result<Option<GitHub>> {
    config.github()?.map(GitHub::new).transpose().map_err(usage)
}

pub(crate) fn gitlab(config: &Config) -> Result<Option<GitLab>> {
    config.gitlab()?.map(GitLab::new).transpose().map_err(usage)
}

/// Starts polling for pipelines and triage. The result is for the webhooks.
pub(crate) fn watch_forges(config: &Config, engine: &Engine) -> Result<BTreeMap<ForgeKind, Ear>> {
    config.local_forge().watch(engine);
    let github = github(config)?.map(|it| (ForgeKind::Github, it.watch(engine)));
    let gitlab = gitlab(config)?.map(|it| (ForgeKind::Gitlab, it.watch(engine)));
    Ok(github.into_iter().chain(gitlab).collect())
}

pub(crate) fn model(config: &Config) -> Result<Model> {
    Ok(Model::new(config.model()?))
}

pub(crate) fn plane(config: &Config) -> Result<Option<Plane>> {
    config.plane()?.map(Plane::new).transpose().map_err(usage)
}

pub(crate) fn notion(config: &Config) -> Result<Option<Notion>> {
    config.notion()?.map(Notion::new).transpose().map_err(usage)
}

pub(crate) fn figma(config: &Config) -> Result<Option<Figma>> {
    config.figma()?.map(Figma::new).transpose().map_err(usage)
}

/// The adapters but the chat, as far as they are set up. Whoever needs one checks for it first.
pub(crate) fn links(config: &Config) -> Links {
    build_links(config, None).0
}

/// The same, but it fails unless all that the config asks for is set up.
pub(crate) fn all_links(config: &Config, queue: Option<Queue>) -> Result<Links> {
    let (links, problems) = build_links(config, queue);
    problems.into_iter().next().map_or(Ok(links), Err)
}

fn build_links(config: &Config, queue: Option<Queue>) -> (Links, Vec<anyhow::Error>) {
    let mut links = Links::from([(Port::Forge(ForgeKind::Local), config.local_forge().link())]);
    let mut problems = Vec::new();
    let workspaces = workspaces(config, &mut links, &mut problems);
    match model(config) {
        Ok(model) => links.extend([(Port::Model, model.link())]),
        Err(problem) => problems.extend(config.policy.has_model.then_some(problem)),
    }
    links.insert(Port::Workspace, workspaces.link());
    match config.sandbox_link(workspaces, queue) {
        Ok(link) => links.extend([(Port::Sandbox, link)]),
        Err(problem) => problems.push(problem),
    }
    for (port, linked) in [
        (Port::Tracker, plane(config).map(|it| it.map(Plane::link))),
        (Port::Pages, notion(config).map(|it| it.map(Notion::link))),
        (Port::Designs, figma(config).map(|it| it.map(Figma::link))),
    ] {
        match linked {
            Ok(link) => links.extend(link.map(|link| (port, link))),
            Err(problem) => problems.push(problem),
        }
    }
    (links, problems)
}

/// git signs in through the forges' adapters, whose links are added too.
pub(crate) fn workspaces(
    config: &Config,
    links: &mut Links,
    problems: &mut Vec<anyhow::Error>,
) -> Workspaces {
    let mut credentials = BTreeMap::new();
    for (kind, linked) in [
        (ForgeKind::Github, github(config).map(|it| it.map(GitHub::link))),
        (ForgeKind::Gitlab, gitlab(config).map(|it| it.map(GitLab::link))),
    ] {
        if let Ok(Some((link, credential))) = linked.map_err(|problem| problems.push(problem)) {
            links.insert(Port::Forge(kind), link);
            credentials.insert(kind, credential);
        }
    }
    Workspaces::new(workspace::Options {
        folder: config.work.clone(),
        remotes: config.remotes(),
        credentials,
        local: config.local_forge(),
        secrets: config.policy.secrets.clone(),
        network: config.network.clone(),
    })
}

/// The receiver gets the error that ends all writing, if there ever is one.
pub(crate) fn engine(
    config: &Config,
    writer: Writer,
    links: Links,
    scope: Scope,
) -> Result<(Engine, oneshot::Receiver<LogError>)> {
    let (journal, task) = Journal::new(writer, Arc::new(Space::of(config)));
    let (failed, failure) = oneshot::channel();
    let runtime = tokio::runtime::Handle::current();
    std::thread::Builder::new().name("log writer".into()).spawn(move || {
        if let Err(error) = runtime.block_on(task.run()) {
            let _ = failed.send(error);
        }
    })?;
    let (catalog, policy, clock) =
        (tollgate_workflows::catalog, config.policy.clone(), Arc::new(SystemClock));
    let engine = Engine::start(Options {
        journal,
        catalog,
        policy,
        clock,
        links,
        scope,
        tuning: config.tuning(),
    });
    Ok((engine, failure))
}

pub(crate) fn follower(config: &Config, engine: Engine) -> Follower {
    let log = engine.log().clone();
    let aside =
        move || engine.set_aside().into_iter().map(|(id, why)| (id, why.to_string())).collect();
    Follower::new(log, config.data.join("board"), Box::new(aside))
}
