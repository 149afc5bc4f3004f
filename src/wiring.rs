//! Putting the runtime together: the real clock, the log on disk, the writer's thread, adapters.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::Result;
use tokio::sync::oneshot;
use tollgate_actors::{Adapters, Clock, Journal, Options, Scope};
use tollgate_adapters::figma::Figma;
use tollgate_adapters::forge::{Connection, ForgeListener};
use tollgate_adapters::model::Model;
use tollgate_adapters::notion::Notion;
use tollgate_adapters::queue::Queue;
use tollgate_adapters::workspace::{self, Workspaces};
use tollgate_adapters::{figma, model, notion, registry, slack, triggers};
use tollgate_events::forge::ForgeKind;
use tollgate_events::log::{LogError, Writer};
use tollgate_events::{Timestamp, WorkflowId};
use tollgate_projections::Follower;
use tollgate_workflows::Policy;
use tollgate_workflows::effect::{Failure, Port};
use uuid::Uuid;

use crate::config::Config;
use crate::host::Space;

pub(crate) type Engine = tollgate_actors::Engine<Policy>;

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
        let (listener, tasks) = ForgeListener::new(kind, connection.polled, engine);
        tasks.into_iter().for_each(|task| drop(tokio::spawn(task)));
        listeners.insert(kind, listener);
    }
    Ok(listeners)
}

pub(crate) fn model(config: &Config) -> Result<Model> {
    Ok(Model::new(config.model()?))
}

/// Builds every adapter but the chat, as far as it is set up. Whoever needs one checks for it first.
pub(crate) fn adapters(config: &Config) -> Adapters {
    build_adapters(config, None).0
}

/// The same, but it fails unless all that the config asks for is set up.
pub(crate) fn all_adapters(config: &Config, queue: Option<Queue>) -> Result<Adapters> {
    let (adapters, problems) = build_adapters(config, queue);
    problems.into_iter().next().map_or(Ok(adapters), Err)
}

fn build_adapters(config: &Config, queue: Option<Queue>) -> (Adapters, Vec<anyhow::Error>) {
    let (mut adapters, mut problems) = (Adapters::default(), Vec::new());
    let workspaces = workspaces(config, &mut adapters, &mut problems);
    let mut note = |problem| problems.push(problem);
    match model(config) {
        Ok(model) => adapters.model = Some(model.adapter_config()),
        Err(problem) if config.policy.has_model => note(problem),
        Err(_) => {}
    }
    adapters.workspace = Some(workspaces.adapter_config());
    adapters.sandbox = config.sandbox_adapter(workspaces, queue).map_err(&mut note).ok();
    adapters.tracker = config.tracker().map_err(&mut note).ok().flatten().map(|it| it.adapter);
    adapters.pages = config.notion().map_err(&mut note).ok().flatten().map(Notion::adapter_config);
    adapters.designs = config.figma().map_err(&mut note).ok().flatten().map(Figma::adapter_config);
    (adapters, problems)
}

/// git signs in through the forges' adapters, so this adds those too.
pub(crate) fn workspaces(
    config: &Config,
    adapters: &mut Adapters,
    problems: &mut Vec<anyhow::Error>,
) -> Workspaces {
    let mut credentials = BTreeMap::new();
    for connection in config.connections() {
        match connection {
            Ok((kind, Connection { adapter, credential, .. })) => {
                adapters.forges.insert(kind, adapter);
                credentials.extend(credential.map(|it| (kind, it)));
            }
            Err(problem) => problems.push(problem),
        }
    }
    Workspaces::new(workspace::Options {
        folder: config.work.clone(),
        remotes: config.remotes(),
        commits: config.commit_policies(),
        credentials,
        local: config.local_forge(),
        secrets: config.policy.secrets.clone(),
        network: config.network.clone(),
    })
}

/// Says for each port how to set its adapter up, in case it has none.
fn missing(config: &Config) -> BTreeMap<Port, Failure> {
    let forges =
        registry::FORGES.iter().map(|&it| (Port::Forge(it), registry::forge(it).not_set_up));
    let ports = forges.chain([
        (Port::Chat, slack::NOT_SET_UP),
        (Port::Model, model::NOT_SET_UP),
        (Port::Tracker, config.tracker_descriptor().not_set_up),
        (Port::Pages, notion::NOT_SET_UP),
        (Port::Designs, figma::NOT_SET_UP),
    ]);
    ports.map(|(port, it)| (port, it.failure())).collect()
}

/// The receiver gets the error that ends all writing, if there ever is one.
pub(crate) fn engine(
    config: &Config,
    writer: Writer,
    adapters: Adapters,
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
        adapters: Adapters { missing: missing(config), ..adapters },
        scope,
        tuning: config.tuning(),
    });
    if scope == Scope::Everything {
        actix::spawn(triggers::follow(&engine));
    }
    Ok((engine, failure))
}

pub(crate) fn follower(config: &Config, engine: Engine) -> Follower {
    let log = engine.log().clone();
    let aside =
        move || engine.set_aside().into_iter().map(|(id, why)| (id, why.to_string())).collect();
    Follower::new(log, config.data.join("board"), Box::new(aside))
}
