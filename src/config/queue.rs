//! `[queue]`. `docs/workers.md` explains it.

use std::collections::BTreeSet;
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tollgate_adapters::Finding;
use tollgate_adapters::forge::KeyFile;
use tollgate_adapters::queue::{self, DEFAULT_LABEL, Options};
use tollgate_events::Digest;
use tollgate_workflows::triage::agents_for;
use url::Url;

use super::Config;
use super::secrets::{host_variables, secret};
use super::values::{Span, checked};
use crate::output::usage;

const DEFAULT_LEASE: Duration = Duration::from_secs(30);
/// It is the workers that bound how many of them run.
const DEFAULT_MAX_JOBS: usize = 64;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Queue {
    url: RedisUrl,
    prefix: Option<Word>,
    ca_file: Option<PathBuf>,
    lease: Option<Lease>,
    max_jobs: Option<NonZeroU16>,
}

checked!(RedisUrl(String) from "String": text: String => match Url::parse(text.trim()) {
    Ok(url) if url.password().is_some() => Err("an address may not hold a password: set REDIS_PASSWORD"),
    Ok(url) if url.has_host() && url.path().len() > 1 && url.path()[1..].parse::<u32>().is_err() => {
        Err("expected nothing after the port but a database's number, as in \"redis://localhost:6379/1\"")
    }
    Ok(url) if ["redis", "rediss"].contains(&url.scheme()) && url.has_host() && url.query().or(url.fragment()).is_none() => {
        Ok(url.into())
    }
    _ => Err("expected an address such as \"redis://localhost:6379\", or \"rediss://…\" for TLS"),
});

checked!(
    /// A part of a key's name.
    Word(String) from "String": text: String => {
        let fits = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        match fits && (1..=50).contains(&text.len()) {
            true => Ok(text),
            false => Err("expected 1 to 50 letters, digits, `-`, `_` and `.`"),
        }
    }
);

checked!(Lease(Duration) from "Span": span: Span => match (1..=3_600).contains(&span.0.as_secs()) {
    true => Ok(span.0),
    false => Err("expected a time from \"1s\" to \"1h\""),
});

impl Config {
    /// `None` means that agents and checks run in this process.
    pub(crate) fn queue(&self) -> Result<Option<queue::Queue>> {
        let Some(Queue { url, prefix, ca_file, lease, .. }) = &self.file.queue else {
            return Ok(None);
        };
        if ca_file.is_some() && !url.0.starts_with("rediss:") {
            return Err(usage(
                "`ca_file` under [queue] is for TLS, so `url` has to start with rediss://.",
            ));
        }
        let labels =
            self.file.repos.iter().filter_map(|repo| {
                Some((repo.name.get_ref().0.clone(), repo.worker_label.clone()?.0))
            });
        let options = Options {
            url: url.0.clone(),
            password: secret("REDIS_PASSWORD")?,
            authority: ca_file.as_ref().map(|path| super::read(&self.resolve(path))).transpose()?,
            network: self.network.clone(),
            prefix: prefix.as_ref().map_or("tollgate", |it| &it.0).into(),
            lease: lease.as_ref().map_or(DEFAULT_LEASE, |it| it.0),
            settings: self.job_settings(),
            labels: labels.collect(),
        };
        queue::Queue::new(options).map(Some).map_err(usage)
    }

    /// As they are written, so a secret counts by its name and a path before it is resolved.
    fn job_settings(&self) -> String {
        let written = self.source.as_ref().and_then(|it| toml::from_str::<Value>(&it.text).ok());
        let written = written.unwrap_or_default();
        let of_repos = written["repos"].as_array().into_iter().flatten().filter_map(|repo| {
            let of_jobs = [&repo["sandbox"], &repo["services"]];
            let name = repo["name"].as_str().filter(|_| of_jobs.iter().any(|it| !it.is_null()))?;
            Some((name.to_owned(), json!(of_jobs)))
        });
        let mut settings = json!([
            env!("CARGO_PKG_VERSION"),
            written["sandbox"],
            written["agents"],
            written["model"]["prices"],
            Map::from_iter(of_repos),
        ]);
        settings.sort_all_objects();
        Digest::of(&settings.to_string()).short()
    }

    pub(super) fn max_jobs(&self) -> usize {
        let given = self.file.queue.as_ref().and_then(|queue| queue.max_jobs);
        given.map_or(DEFAULT_MAX_JOBS, |jobs| jobs.get().into())
    }

    /// The sandbox, and the agents of the repositories that a worker with these labels serves.
    pub(crate) async fn check_worker(&self, labels: &[String]) -> Result<Vec<Finding>> {
        let (mut repos, mut agents) = (Vec::new(), BTreeSet::new());
        for (keys, policy) in self.file.repos.iter().zip(&self.policy.repos) {
            let label = keys.worker_label.as_ref().map_or(DEFAULT_LABEL, |it| &it.0);
            if labels.iter().any(|it| it == label) {
                repos.push(policy.repo.name.as_str());
                agents.extend(agents_for(&policy.repo, &self.policy).into_iter().flatten());
            }
        }
        let agents = Vec::from_iter(agents.iter().map(String::as_str));
        Ok(self.sandbox()?.check(&agents, &repos).await)
    }

    pub(crate) fn has_queue(&self) -> bool {
        self.file.queue.is_some()
    }

    /// For a worker, which runs what models wrote and has no use for them.
    pub(crate) fn require_no_host_secrets(&self) -> Result<()> {
        if let Some(name) = host_variables().find(|name| !matches!(secret(name), Ok(None))) {
            return Err(usage(format!("{name} is set, and a worker may not hold it. Unset it.")));
        }
        match self.key_files().find(|(_, path)| super::read(path).is_ok()) {
            Some((KeyFile { owner, setting, .. }, _)) => Err(usage(format!(
                "{owner}'s `{setting}` can be read, and a worker may not hold it. Keep it from this user."
            ))),
            None => Ok(()),
        }
    }
}
