//! The binary: the command line, the config, and the wiring of everything else.

mod agenda;
mod alerts;
mod allocator;
mod cli;
mod commands;
mod config;
mod host;
mod output;
mod terminal;
mod tokens;
mod wiring;

use std::io::{IsTerminal, stderr};

use tracing_subscriber::EnvFilter;

use cli::{Cli, Command};
use output::Exit;

fn main() {
    allocator::give_memory_back_at_once();
    let cli = Cli::from_arguments();
    let usual = match cli.command {
        Command::Serve | Command::Worker { .. } => {
            "warn,tollgate=info,slack_morphism=off,async_openai=off,octocrab=off"
        }
        _ => "tollgate=error",
    };
    let filter = EnvFilter::try_from_env("TOLLGATE_LOG").unwrap_or_else(|_| EnvFilter::new(usual));
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_target(false);
    logs.with_ansi(stderr().is_terminal()).with_writer(stderr).init();

    let system = actix::System::with_tokio_rt(|| {
        tokio::runtime::Runtime::new().expect("the async runtime starts")
    });
    let exit = system.block_on(commands::run(cli)).unwrap_or_else(|error| Exit::for_error(&error));
    // Everything acknowledged is on disk, so nothing is gained by waiting for other threads.
    std::process::exit(exit as i32);
}
