//! `services` under `[[repos]]`.

use std::time::Duration;

use serde::Deserialize;
use tollgate_adapters::sandbox;

use crate::config::values::{ShellCommand, Span, checked};

const DEFAULT_READY_TIMEOUT: Duration = Duration::from_mins(1);

checked!(ReadyTimeout(Duration) from "Span": span: Span => match span.0 <= Duration::from_mins(10) {
    true => Ok(span.0),
    false => Err("expected a time of at most \"10m\""),
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { run = \"redis-server\" }")]
pub(in crate::config) struct Service {
    run: ShellCommand,
    ready: Option<ShellCommand>,
    ready_timeout: Option<ReadyTimeout>,
}

impl From<&Service> for sandbox::Service {
    fn from(Service { run, ready, ready_timeout }: &Service) -> Self {
        Self {
            run: run.0.clone(),
            ready: ready.as_ref().map(|command| command.0.clone()),
            ready_timeout: ready_timeout.as_ref().map_or(DEFAULT_READY_TIMEOUT, |it| it.0),
        }
    }
}
