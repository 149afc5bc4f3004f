//! The part of the config that triage's decisions read.

use std::time::Duration;

use regex::Regex;
use tollgate_events::forge::Repo;

/// How one repository's issues are triaged.
#[derive(Clone, Debug)]
pub struct TriagePolicy {
    /// Otherwise it only says how trials are judged.
    pub enabled: bool,
    /// An issue has to have all of these.
    pub labels: Vec<String>,
    pub names: LabelNames,
    pub marker: Marker,
    /// Whose pull requests are read when an issue links to them.
    pub sources: Vec<Repo>,
    /// For judging. Fixes are made by the repository's.
    pub agent: Option<String>,
    pub judge_time: Duration,
    pub plan_gate: bool,
    pub accepts_ci_risk: bool,
    /// The tracker's project.
    pub project: Option<String>,
    pub channel: Option<String>,
    pub sweep_every: Duration,
    /// How many runs one sweep may start.
    pub sweep_limit: usize,
}

#[derive(Clone, Debug)]
pub struct LabelNames {
    pub in_progress: String,
    pub done: String,
    pub needs_human: String,
    pub failed: String,
    pub mr_open: String,
    pub merged: String,
}

/// What a reporting bot writes to say which change, and which revision of it, a text is about.
#[derive(Clone, Debug)]
pub struct Marker {
    pattern: Regex,
    /// Every text with the marker holds this.
    pub(super) keyword: String,
}

impl Default for TriagePolicy {
    fn default() -> Self {
        Self {
            enabled: true,
            labels: Vec::new(),
            names: LabelNames {
                in_progress: "ai::in-progress".into(),
                done: "ai::done".into(),
                needs_human: "ai::needs-human".into(),
                failed: "ai::failed".into(),
                mr_open: "ai::mr-open".into(),
                merged: "ai::merged".into(),
            },
            marker: Marker::new("<!-- triage:{key}:{rev} -->").expect("it has both parts"),
            sources: Vec::new(),
            agent: None,
            judge_time: Duration::from_mins(15),
            plan_gate: false,
            accepts_ci_risk: false,
            project: None,
            channel: None,
            sweep_every: Duration::from_mins(15),
            sweep_limit: 20,
        }
    }
}

impl TriagePolicy {
    /// While one of them is set, nothing starts.
    pub(super) fn stop_labels(&self) -> [&String; 2] {
        [&self.names.needs_human, &self.names.failed]
    }

    /// One that stands twice among ours and those that an issue has to have.
    pub fn ambiguous_label(&self) -> Option<&String> {
        let all = Vec::from_iter(self.names.all().into_iter().chain(&self.labels));
        let is_twice = |ours: &&String| all.iter().filter(|it| is_same_label(it, ours)).count() > 1;
        self.names.all().into_iter().find(is_twice)
    }

    pub fn is_stop_label(&self, label: &str) -> bool {
        self.stop_labels().iter().any(|stop| is_same_label(stop, label))
    }
}

impl LabelNames {
    pub fn all(&self) -> [&String; 6] {
        [
            &self.in_progress,
            &self.done,
            &self.mr_open,
            &self.merged,
            &self.needs_human,
            &self.failed,
        ]
    }
}

pub(super) fn is_same_label(a: &str, b: &str) -> bool {
    a.to_lowercase() == b.to_lowercase()
}

impl Marker {
    pub fn new(template: &str) -> Result<Self, &'static str> {
        const PROBLEM: &str = "a marker is some text of its own, then {key} and {rev} once each with \
                               something between them, as in \"<!-- sync:{key}:{rev} -->\"";
        let (start, rest) = template.trim().split_once("{key}").ok_or(PROBLEM)?;
        let (between, end) = rest.split_once("{rev}").ok_or(PROBLEM)?;
        let keyword = start.split_whitespace().rfind(|word| word.contains(char::is_alphanumeric));
        let parts = [start, between, end];
        if between.is_empty() || parts.iter().any(|it| it.contains("{key}") || it.contains("{rev}"))
        {
            return Err(PROBLEM);
        }
        let [start, between, end] = parts.map(|part| regex::escape(part).replace(' ', r"\s*"));
        let pattern = format!(r"{start}([^\s<>]{{1,100}}?){between}([A-Za-z0-9._-]{{1,64}}){end}");
        Ok(Self {
            pattern: Regex::new(&pattern).map_err(|_| PROBLEM)?,
            keyword: keyword.ok_or(PROBLEM)?.into(),
        })
    }

    /// The key and the revision of the first marker in a text.
    pub(super) fn find<'a>(&self, text: &'a str) -> Option<(&'a str, &'a str)> {
        let (_, [key, revision]) = self.pattern.captures(text)?.extract();
        Some((key, revision))
    }
}
