//! `services` under `[[repos]]`.

use serde::Deserialize;
use tollgate_adapters::sandbox;

use crate::config::values::ShellCommand;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::config) struct Service {
    run: ShellCommand,
    ready: Option<ShellCommand>,
}

impl From<&Service> for sandbox::Service {
    fn from(Service { run, ready }: &Service) -> Self {
        Self { run: run.0.clone(), ready: ready.as_ref().map(|command| command.0.clone()) }
    }
}
