//! Putting the runtime together: the real clock, the log on disk, the writer's thread, adapters.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::Result;
use tokio::sync::oneshot;
use tollgate_actors::{Clock, Engine, Journal, Link, Options, Scope};
use tollgate_adapters::figma::Figma;
use tollgate_adapters::forge::{Connection, ForgeListener};
use tollgate_adapters::model::Model;
use tollgate_adapters::notion::Notion;
use tollgate_adapters::queue::Queue;
use tollgate_adapters::workspace::{self, Workspaces};
use tollgate_adapters::{figma, model, notion, registry, sandbox, slack};
use tollgate_events::forge::ForgeKind;
use tollgate_events::log::{LogError, Writer};
use tollgate_events::{Timestamp, WorkflowId};
use tollgate_projections::Follower;
use tollgate_workflows::effect::{Failure, Port};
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

/// Starts polling for pipelines and triage. The listeners are for the webhooks and the alerts.
pub(crate) fn watch_forges(
    config: &Config,
    engine: &Engine,
) -> Result<BTreeMap<ForgeKind, ForgeListener>> {
    let mut listeners = BTreeMap::new();
    for connection in config.connections() {
        let (kind, connection) = connection?;
        let (listener, tasks) = ForgeListener::new(kind, connection.polled, engine, clock());
        tasks.into_iter().for_each(|task| drop(tokio::spawn(task)));
        listeners.insert(kind, listener);
    }
    Ok(listeners)
}

pub(crate) fn model(config: &Config) -> Result<Model> {
    Ok(Model::new(config.model()?))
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
    let (mut links, mut problems) = (Links::new(), Vec::new());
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
        (Port::Tracker, config.tracker().map(|it| it.map(|tracker| tracker.link()))),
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
    for connection in config.connections() {
        match connection {
            Ok((kind, Connection { link, credential, .. })) => {
                links.insert(Port::Forge(kind), link);
                credentials.extend(credential.map(|it| (kind, it)));
            }
            Err(problem) => problems.push(problem),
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

/// Says for each port without a link how to set its adapter up.
fn missing(config: &Config, links: &Links) -> BTreeMap<Port, Failure> {
    let forges =
        registry::FORGES.iter().map(|&it| (Port::Forge(it), registry::forge(it).not_set_up));
    let ports = forges.chain([
        (Port::Chat, slack::NOT_SET_UP),
        (Port::Model, model::NOT_SET_UP),
        (Port::Sandbox, sandbox::NOT_SET_UP),
        (Port::Tracker, config.tracker_descriptor().not_set_up),
        (Port::Pages, notion::NOT_SET_UP),
        (Port::Designs, figma::NOT_SET_UP),
    ]);
    ports
        .filter(|(port, _)| !links.contains_key(port))
        .map(|(port, it)| (port, it.failure()))
        .collect()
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
    let engine = Engine::start(Options {
        journal,
        catalog: tollgate_workflows::catalog,
        policy: config.policy.clone(),
        clock: clock(),
        missing: missing(config, &links),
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
