//! `serve`.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::timeout;
use tollgate_adapters::alerts::Alert;
use tollgate_adapters::listener::serve_http;
use tollgate_adapters::queue::{Depth, JobInfo, Queue, Stats, WorkerInfo};
use tollgate_adapters::slack::{Listening, Slack};
use tollgate_adapters::{hook_routes, registry};
use tollgate_projections::{
    Backlog, Fleet, FleetProbe, Probe, StatusOptions, Worker, WorkerJob, status_routes,
};
use tollgate_workflows::{Text, english, text};

use crate::agenda::agendas;
use crate::alerts::{Alerts, sources};
use crate::config::Config;
use crate::host::{Host, Space};
use crate::output::Exit;
use crate::tokens::Tokens;
use crate::wiring::{self, Engine};

/// Nothing waits for this but the line that says that it is serving.
const FIRST_CHECKS: Duration = Duration::from_secs(2);

pub(super) async fn serve(config: &Config) -> Result<Exit> {
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    config.require_valid_pipelines(None)?;
    config.idle_triggers().iter().for_each(|problem| tracing::warn!("{problem}"));
    let slack = config.slack()?.map(Slack::new);
    let hook_secrets = config.hook_secrets()?;
    let status_token = config.status_token()?;
    let webhook_secrets = config.webhook_secrets()?;
    let queue = config.queue()?;
    let mut adapters = wiring::all_adapters(config, queue.clone())?;
    adapters.chat = slack.as_ref().map(Slack::adapter_config);

    let ops_channel = slack.as_ref().and_then(|slack| slack.ops_channel(config.policy.language));
    let alerts = Alerts::start(config, ops_channel);
    let mut probes = Vec::new();
    let mut add_part = |name, probe: Probe| {
        alerts.watch(sources::part(name, probe.clone(), config.alert_after()));
        probes.push((name, probe));
    };
    // Before the log is opened, which waits for room.
    let space = Space::of(config);
    add_part("disk", Arc::new(move || space.check()));

    let mut host = Host::for_service(config, adapters).await?;
    let webhooks =
        bind("webhooks", config.file.webhooks.as_ref().map(|section| section.listen)).await?;
    let status = bind("status", config.file.status.as_ref().map(|section| section.listen)).await?;
    tokio::spawn(Space::of(config).watch());
    add_part("log", writer_probe(host.engine.clone()));
    alerts.watch(sources::repairs(host.store.clone()));
    for service in host.engine.services() {
        let service = service.clone();
        tokio::spawn(service.clone().keep_checking(config.check_every()));
        add_part(service.part(), Arc::new(move || service.verdict()));
    }
    let mut fleet = None;
    if let Some(queue) = queue {
        let (probe, figures) = queue_probes(&queue).await;
        add_part("queue", probe);
        fleet = Some(figures);
        tokio::spawn(queue.run_intake(host.engine.clone()));
    }
    alerts.watch(sources::workflows(host.follower.clone(), config.policy.clone()));
    alerts.watch(sources::tokens(Tokens::of(config)?));
    alerts.watch(sources::budget(host.engine.clone()));

    let mut routes = hook_routes(host.engine.clone(), hook_secrets);
    let agendas = agendas(host.follower.clone(), config.policy.clone());
    let listening = slack.map(|slack| slack.listen(host.engine.clone(), agendas));
    match &listening {
        Some(Listening::Sockets(sockets)) => add_part("slack_socket", Arc::new(sockets.probe())),
        Some(Listening::Routes(slack)) => routes = routes.merge(slack.clone()),
        None if config.policy.repos.iter().any(|it| !it.forge_approvers().is_empty()) => {}
        None => tracing::warn!(
            "Slack is off, so only terminals can make requests. `tollgate init` shows how to set it up."
        ),
    }
    let forges = wiring::watch_forges(config, &host.engine)?;
    for (kind, server, secret) in webhook_secrets {
        match forges.get(&kind) {
            Some(_) if webhooks.is_none() => tracing::warn!(
                "{} is set, but [webhooks] has no `listen`, so {} is only polled.",
                server.webhook_variable,
                registry::forge(kind).name
            ),
            Some(forge) => routes = routes.merge(forge.clone().webhook_route(secret)),
            None => {}
        }
    }
    alerts.watch(sources::triage(forges.into_values().collect()));
    let follower = host.follower.clone();
    std::thread::Builder::new().name("projections".into()).spawn(move || follower.follow())?;
    let status_routes = status_routes(StatusOptions {
        follower: host.follower.clone(),
        policy: config.policy.clone(),
        probes,
        fleet,
        token: status_token,
        hosts: config.status_hosts(),
    });
    for (listener, routes) in [(webhooks, routes), (status, status_routes)] {
        if let Some(listener) = listener {
            tokio::spawn(serve_http(listener, routes));
        }
    }
    let _ = timeout(FIRST_CHECKS, report_first_checks(&host.engine)).await;
    tracing::info!("Serving from {}", config.data.display());

    let mut stop = async || {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    };
    tokio::select! {
        error = host.failure() => {
            let text = text!(alert_log_failed, detail = error.to_string());
            alerts.send_before_exit(Alert::raised("log", text)).await;
            return Err(error);
        }
        () = stop() => tracing::info!("Stopping"),
    }
    tokio::select! {
        () = host.close() => {}
        () = stop() => {}
    }
    Ok(Exit::Success)
}

fn writer_probe(engine: Engine) -> Probe {
    Arc::new(move || if engine.has_writer() { Ok(()) } else { Err(text!(alert_writer_stopped)) })
}

async fn queue_probes(queue: &Queue) -> (Probe, FleetProbe) {
    let latest = queue.watch().await;
    let check = |stats: &Result<Stats, Text>| stats.as_ref()?.check();
    if let Err(why) = check(&latest.borrow()) {
        tracing::warn!("{}", english(&why));
    }
    let for_figures = latest.clone();
    let figures = move || {
        let Stats { workers, depths, dead_letters } = for_figures.borrow().clone().ok()?;
        let job_of = |JobInfo { title, workflow }| WorkerJob { title, workflow };
        let worker =
            |WorkerInfo { name, labels, job }| Worker { name, labels, job: job.map(job_of) };
        let backlog = |Depth { label, waiting, running }| Backlog { label, waiting, running };
        Some(Fleet {
            dead_letters,
            workers: workers.into_iter().map(worker).collect(),
            queues: depths.into_iter().map(backlog).collect(),
        })
    };
    (Arc::new(move || check(&latest.borrow())), Arc::new(figures))
}

/// So that whoever starts it with a wrong key hears of that at once.
async fn report_first_checks(engine: &Engine) {
    for service in engine.services() {
        service.checked().await;
        if let Err(why) = service.verdict() {
            tracing::warn!("{}", engine.policy().secrets.redact(&english(&why)));
        }
    }
}

async fn bind(section: &str, address: Option<SocketAddr>) -> Result<Option<TcpListener>> {
    let Some(address) = address else { return Ok(None) };
    let listener = TcpListener::bind(address).await;
    let listener = listener.with_context(|| {
        format!("{address} cannot be listened on. Change `listen` under [{section}]")
    })?;
    tracing::info!("Listening for {section} on http://{}", listener.local_addr()?);
    Ok(Some(listener))
}
