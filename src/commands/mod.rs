//! One function for each command.

mod backup;
mod completions;
mod control;
mod doctor;
mod eval;
mod init;
mod list;
mod pipeline;
mod replay;
mod serve;
mod worker;

use anyhow::Result;
use tollgate_actors::Scope;
use tollgate_adapters::sandbox::supervisor;

use crate::cli::{Cli, Command, Eval, Pipeline, Places};
use crate::config::Config;
use crate::host::Client;
use crate::output::Exit;
use crate::terminal::{Terminal, interruption};

pub(crate) async fn run(Cli { places, command }: Cli) -> Result<Exit> {
    let places = &places;
    match command {
        Command::Request(request) => {
            at_terminal(places, async |terminal| control::request(terminal, request).await).await
        }
        Command::Deliver(order) => {
            at_terminal(places, async |terminal| control::deliver(terminal, order).await).await
        }
        Command::Resume { id } => {
            at_terminal(places, async |terminal| control::resume(terminal, id).await).await
        }
        Command::Say { id, text } => {
            at_terminal(places, async |terminal| control::say(terminal, &id, text.join(" ")).await)
                .await
        }
        Command::Cancel(id) => {
            at_terminal(places, async |terminal| control::cancel(terminal, &id.id).await).await
        }
        Command::Retry { id: Some(id), .. } => {
            at_terminal(places, async |terminal| control::retry(terminal, &id).await).await
        }
        Command::Retry { id: None, .. } => at_terminal(places, control::retry_all).await,
        Command::Serve => serve::serve(&Config::load(places)?.with_pipelines()?).await,
        Command::Worker { labels } => worker::work(&Config::load(places)?, labels).await,
        Command::Init { terminal: true, .. } => init::for_terminal(places).await,
        Command::Init { no_slack: true, .. } => init::for_issues(places).await,
        Command::Init { public_url, .. } => init::for_service(places, public_url).await,
        Command::Doctor(order) => {
            doctor::doctor(&Config::load(places)?.with_pipelines()?, order).await
        }
        Command::List(format) => list::list(&mut reader(&Config::load(places)?), format.json).await,
        // A prompt can name the pipelines. Looking at a record must not depend on them.
        Command::Replay(order) if order.redo.is_some() => {
            replay::replay(&Config::load(places)?.with_pipelines()?, order).await
        }
        Command::Replay(order) => replay::replay(&Config::load(places)?, order).await,
        Command::Backup { file } => backup::backup(&Config::load(places)?, &file).await,
        Command::Restore { file } => backup::restore(&Config::load(places)?, &file),
        Command::Export { id } => backup::export(&mut reader(&Config::load(places)?), id).await,
        Command::Import { file } => backup::import(&Config::load(places)?, &file),
        Command::Verify(format) => {
            backup::verify(&mut reader(&Config::load(places)?), format.json).await
        }
        Command::Pipeline(command) => on_pipelines(places, command).await,
        Command::Eval(Eval::Similar { file, format }) => eval::similar(&file, format.json),
        Command::Eval(Eval::Triage(order)) => eval::triage(Config::load(places)?, order).await,
        Command::Completions { shell } => completions::completions(shell),
        Command::Supervisor => Ok(supervisor::run().await.map(|()| Exit::Success)?),
    }
}

async fn on_pipelines(places: &Places, command: Pipeline) -> Result<Exit> {
    let config = || Config::load(places)?.with_pipelines();
    match command {
        Pipeline::Check { name, format } => {
            pipeline::check(&config()?, name.as_deref(), format.json)
        }
        Pipeline::List(format) => pipeline::list(&config()?, format.json),
        Pipeline::Run(order) => {
            at_terminal(places, async |terminal| pipeline::run(terminal, order).await).await
        }
        Pipeline::Signal(signal) => {
            at_terminal(places, async |terminal| pipeline::signal(terminal, signal).await).await
        }
        Pipeline::Copy { name, new_name } => {
            pipeline::copy(&Config::load(places)?, &name, new_name.as_deref())
        }
        Pipeline::Schema => pipeline::schema(),
    }
}

fn reader(config: &Config) -> Client<'_> {
    Client::new(config, Scope::Nothing)
}

async fn at_terminal(
    places: &Places,
    command: impl AsyncFnOnce(&mut Terminal) -> Result<Exit>,
) -> Result<Exit> {
    let config = Config::load(places)?.with_pipelines()?;
    let mut terminal = Terminal::new(&config, places);
    let exit = tokio::select! {
        biased;
        () = interruption() => None,
        exit = command(&mut terminal) => Some(exit),
    };
    let exit = exit.unwrap_or_else(|| Ok(terminal.interrupted()));
    tokio::select! {
        _ = tokio::signal::ctrl_c() => {}
        () = terminal.client.close() => {}
    }
    exit
}
