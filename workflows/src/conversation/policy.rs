//! The part of the config that conversations and errands read.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::json;
use tollgate_events::errand::Build;

use crate::effect::CiRun;
use crate::{Text, template, text};

#[derive(Clone, Debug)]
pub struct AssistantPolicy {
    /// The team's own, for the end of the system prompt.
    pub instructions: String,
    /// `None` for the configured one.
    pub model: Option<String>,
    /// It also sums up. `None` for the same as `model`.
    pub explorer_model: Option<String>,
    pub context_tokens: usize,
    /// With calls, in one turn or one exploration.
    pub max_rounds: u32,
    pub idle_time: Duration,
    pub has_pages: bool,
    pub has_designs: bool,
}

#[derive(Clone, Debug, Default)]
pub struct BuildTarget {
    pub workflow: String,
    /// The values that each may have. The first is its default.
    pub inputs: BTreeMap<String, Vec<String>>,
    /// A template.
    pub install_url: Option<String>,
    /// The one to link to, if a run has several.
    pub artifact: Option<String>,
}

impl Default for AssistantPolicy {
    fn default() -> Self {
        Self {
            instructions: String::new(),
            model: None,
            explorer_model: None,
            context_tokens: 100_000,
            max_rounds: 12,
            idle_time: Duration::from_hours(30 * 24),
            has_pages: false,
            has_designs: false,
        }
    }
}

impl BuildTarget {
    /// Why its `install_url` would fail, if it would.
    pub fn check(&self) -> Result<(), Text> {
        let inputs = self.inputs.keys().map(|name| (name.clone(), "x".into())).collect();
        let run = CiRun { number: Some(1), commit: Some("c".into()), ..CiRun::default() };
        self.install_link("x", "main", &inputs, &run).transpose().map(drop)
    }

    pub(crate) fn allows(&self, build: &Build) -> bool {
        let is_allowed =
            |(name, value)| self.inputs.get(name).is_some_and(|it: &Vec<_>| it.contains(value));
        self.workflow == build.workflow && build.inputs.iter().all(is_allowed)
    }

    /// Every value is escaped for an address.
    pub(crate) fn install_link(
        &self,
        target: &str,
        git_ref: &str,
        inputs: &BTreeMap<String, String>,
        run: &CiRun,
    ) -> Option<Result<String, Text>> {
        let escaped = crate::markdown::in_address;
        let values = json!({
            "run_id": run.id,
            "run_number": run.number,
            "commit": run.commit,
            "ref": escaped(git_ref),
            "target": escaped(target),
            "inputs": BTreeMap::from_iter(inputs.iter().map(|(name, it)| (name, escaped(it)))),
        });
        let source = self.install_url.as_ref()?;
        Some(match template::render(source, &values) {
            // Actions writes its own values with a `$`, which would stay in the link.
            Ok(link) if link.contains(['{', '}', ' ']) || source.contains("${{") => {
                Err(text!(install_url_malformed, example = Text::code("{{ run_id }}")))
            }
            Ok(link) if link.starts_with("https://") || link.starts_with("http://") => Ok(link),
            Ok(_) => Err(text!(install_url_not_https)),
            Err(error) => Err(text!(install_url_fails, detail = error.to_string())),
        })
    }
}
