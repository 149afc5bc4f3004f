//! Which runs something starts: a `fact`, a time on the `clock`, or a webhook. Each start comes
//! with an idempotency key, so that the log takes it once however often it is found.

mod clock;
mod fact;

use std::fmt;
use std::time::Duration;

use minijinja::value::Serde;
use serde_json::Value;
use tollgate_events::forge::Repo;
use tollgate_events::run::{Origin, Person, Place};
use tollgate_events::{Digest, Timestamp};

pub(super) use clock::Missed;
pub use clock::Schedule;
pub use fact::{Fact, FactKind, Happening};

use super::bag::View;
use super::expression::{fill, holds};
use super::keys::{in_key, text_of};
use super::order::Fired;
use super::{Installed, Params, PipelinePolicy};
use crate::markdown::clip;
use crate::times::Times;
use crate::{CorePolicy, Policy, Start, Text, text};

#[derive(Debug)]
pub(super) struct Trigger {
    pub(super) step: String,
    pub(super) line: usize,
    pub(super) on: On,
    /// As in the template.
    pub(super) keys: Value,
}

#[derive(Debug)]
pub(super) enum On {
    Manual,
    Webhook,
    Clock(Times, Missed),
    Fact(FactKind),
}

#[derive(Debug)]
pub struct Firing {
    pub start: Start,
    pub idempotency_key: String,
}

/// An enabled pipeline's webhook.
pub struct Hook<'a>(Armed<'a>);

/// A trigger with its pipeline.
#[derive(Clone, Copy)]
struct Armed<'a> {
    installed: &'a Installed,
    trigger: &'a Trigger,
}

impl PipelinePolicy {
    pub fn listens_for(&self, kind: FactKind) -> bool {
        self.listeners(kind).next().is_some()
    }

    /// The same, for a fact about this repository.
    pub fn listens_in(&self, kind: FactKind, repo: &Repo) -> bool {
        self.listeners(kind).any(|armed| armed.installed.is_for(repo))
    }

    /// Whether any trigger wants this channel's messages.
    pub fn listens_to(&self, channel: &str) -> bool {
        self.listeners(FactKind::Message).any(|armed| armed.trigger.keys["channel"] == channel)
    }

    pub fn hook(&self, pipeline: &str) -> Option<Hook<'_>> {
        let is_it =
            |armed: &Armed| matches!(armed.trigger.on, On::Webhook) && armed.installed.enabled;
        Armed::all_of(self.installed.get(pipeline)?).find(is_it).map(Hook)
    }

    /// Those of disabled pipelines too.
    pub fn schedules(&self) -> impl Iterator<Item = Schedule<'_>> {
        self.installed.values().flat_map(Armed::all_of).filter_map(Schedule::of)
    }

    fn listeners(&self, kind: FactKind) -> impl Iterator<Item = Armed<'_>> {
        let enabled = self.installed.values().filter(|installed| installed.enabled);
        enabled
            .flat_map(Armed::all_of)
            .filter(move |it| matches!(it.trigger.on, On::Fact(its) if its == kind))
    }
}

/// A webhook request does not say whether it is sent again. GitHub can do that for this long.
const MAX_RESEND_AGE: Duration = Duration::from_hours(3 * 24);

impl Hook<'_> {
    /// `None` if the trigger's `when` does not hold. The idempotency key comes from the template's
    /// `dedupe`, or else the sender's `id`, or else the payload itself.
    pub fn firing(
        &self,
        payload: Value,
        id: Option<&str>,
        now: Timestamp,
        policy: &Policy,
    ) -> Result<Option<Firing>, Text> {
        let key = match (self.0.trigger.keys.get("dedupe"), id) {
            (Some(dedupe), _) => {
                let view = view(&payload);
                if self.0.is_wanted(&view) == Ok(false) {
                    return Ok(None);
                }
                text_of(&fill(dedupe, &view).map_err(|problem| in_key("dedupe", problem))?)
            }
            (None, Some(id)) => id.into(),
            (None, None) => payload.to_string(),
        };
        let key = format!("{:?}", Digest::of(&key));
        let mut firing = self.0.fire(&key, payload, None, None, policy);
        if let Some(firing) = &mut firing {
            firing.start.caused_at = Some(now - MAX_RESEND_AGE);
        }
        Ok(firing)
    }
}

fn view(event: &Value) -> View {
    View::from([("event".into(), Serde(event).into())])
}

impl<'a> Armed<'a> {
    fn all_of(installed: &'a Installed) -> impl Iterator<Item = Self> {
        installed.template.triggers.iter().map(move |trigger| Self { installed, trigger })
    }

    fn repos(self, policy: &Policy) -> impl Iterator<Item = &Repo> {
        policy.repos.iter().map(|it| &it.repo).filter(move |repo| self.installed.is_for(repo))
    }

    /// A gate does too, since approvers belong to a repository.
    fn depends_on_repo(self) -> bool {
        self.installed.template.needs_repo() || self.installed.template.has_gate()
    }

    fn is_wanted(self, view: &View) -> Result<bool, Text> {
        let when = self.trigger.keys["when"].as_str();
        when.map_or(Ok(true), |when| holds(when, view)).map_err(|problem| in_key("when", problem))
    }

    /// `None` if its `when` does not hold. Any other trouble starts a run that fails at this trigger.
    fn fire(
        self,
        key: &str,
        event: Value,
        repo: Option<&Repo>,
        channel: Option<&str>,
        policy: &Policy,
    ) -> Option<Firing> {
        let (view, name, keys) = (view(&event), self.installed.template.name(), &self.trigger.keys);
        let wanted = self.is_wanted(&view);
        if wanted == Ok(false) {
            return None;
        }
        let filled = |key| fill(&keys[key], &view).map_err(|problem| in_key(key, problem));
        let repo = filled("repo").and_then(|named| self.choose_repo(&named, repo, channel, policy));
        let inputs = filled("inputs").map(|inputs| inputs.as_object().cloned().unwrap_or_default());
        let problem =
            wanted.as_ref().err().or(repo.as_ref().err()).or(inputs.as_ref().err()).cloned();
        let repo = repo.ok().flatten();
        let problem = problem.map(|problem| policy.language(repo.as_ref()).plain(&problem));
        let place = self.place(repo.as_ref(), channel, policy);
        let fired = Some(Fired { step: self.trigger.step.clone(), event, problem });
        let inputs = inputs.unwrap_or_default();
        let params = Params { name: name.into(), inputs, fired, ..Params::default() };
        Some(Firing {
            start: params.start(Origin { person: Person::system(), place, repo }),
            idempotency_key: format!("trigger/{name}/{}/{key}", self.trigger.step),
        })
    }

    fn choose_repo(
        self,
        named: &Value,
        its: Option<&Repo>,
        channel: Option<&str>,
        policy: &Policy,
    ) -> Result<Option<Repo>, Text> {
        let is_open =
            |repo: &&Repo| channel.is_none_or(|channel| policy.repos_in(channel).contains(repo));
        let repos = Vec::from_iter(self.repos(policy).filter(is_open));
        match (named.as_str(), its, &repos[..]) {
            (Some(name), ..) => {
                let found = repos.into_iter().find(|repo| repo.name == name);
                Ok(Some(found.ok_or(text!(trigger_other_repo, repo = clip(name, 150)))?.clone()))
            }
            (_, Some(repo), _) | (_, _, &[repo]) => Ok(Some(repo.clone())),
            (_, _, [_, ..]) if self.depends_on_repo() => Err(text!(trigger_several_repos)),
            _ => Ok(None),
        }
    }

    fn place(self, repo: Option<&Repo>, channel: Option<&str>, policy: &Policy) -> Place {
        let of_repo = repo.filter(|_| self.depends_on_repo());
        let of_repo = of_repo.and_then(|repo| policy.of(repo).channel_ids().next().cloned());
        let chosen = self.installed.channel.clone().or(channel.map(String::from)).or(of_repo);
        match chosen.or(policy.pipelines.ops_channel.clone()).filter(|_| policy.pipelines.has_chat)
        {
            Some(channel) => Place::Chat { channel },
            None => Place::Terminal,
        }
    }
}

impl On {
    /// Of its `event`, if they are known.
    pub(super) fn fields(&self) -> Option<&'static [&'static str]> {
        match self {
            Self::Manual => Some(&[]),
            Self::Webhook => None,
            Self::Clock(..) => Some(&["time"]),
            Self::Fact(kind) => Some(kind.fields()),
        }
    }
}

impl fmt::Display for On {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Manual => f.write_str("manual"),
            Self::Webhook => f.write_str("webhook"),
            Self::Clock(times, _) => times.fmt(f),
            Self::Fact(kind) => kind.fmt(f),
        }
    }
}
