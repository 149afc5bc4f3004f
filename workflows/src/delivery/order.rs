//! Starting a run, and the names that follow from its issue.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tollgate_events::delivery::{DeliveryEvent, Task};
use tollgate_events::forge::{Issue, Repo};
use tollgate_events::run::{Choice, Origin, Place};
use tollgate_events::spec::RequestKind;

use super::{Acts, Commission, Delivery, record};
use crate::markdown::{clip, compile, one_line};
use crate::{Context, Policy, Refusal, RepoPolicy, Start, Workflow};

const DELIVER: &str = "deliver";
const USUAL_AGENT: &str = "default";

/// As much as GitHub takes. A local issue's file can be longer.
pub(crate) const MAX_BODY_CHARS: usize = 65_536;
const MAX_TITLE_CHARS: usize = 200;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Brief {
    pub issue: u64,
    /// `None` leaves it to the config.
    pub agent: Option<String>,
    #[serde(default)]
    pub(crate) commission: Option<Commission>,
    /// In place of the issue.
    #[serde(default)]
    pub(crate) task: Option<Task>,
}

/// An issue as people name it.
#[derive(Clone, Debug, PartialEq)]
pub struct IssueName {
    pub repo: Option<String>,
    pub number: u64,
}

impl IssueName {
    /// `12`, `#12`, `acme/shop#12`, `acme/shop 12`, or the issue's address.
    pub fn parse(typed: &str) -> Option<Self> {
        static FORMS: LazyLock<Regex> = LazyLock::new(|| {
            let address =
                r"<?https?://[^/\s]+/(\S+?)(?:/-)?/(?:issues|work_items)/([0-9]+)/?(?:[#?|>]\S*)?";
            compile(&format!(r"^(?:{address}|(?:([^#\s]+)(?:\s+#?|#)|#?)([0-9]+))$"))
        });
        let found = FORMS.captures(typed.trim())?;
        let number =
            found.get(2).or(found.get(4))?.as_str().parse().ok().filter(|number| *number > 0)?;
        Some(Self { repo: found.get(1).or(found.get(3)).map(|name| name.as_str().into()), number })
    }
}

impl Brief {
    pub fn new(issue: u64, agent: Option<String>) -> Self {
        Self { issue, agent, commission: None, task: None }
    }

    pub fn start(self, origin: Origin) -> Start {
        Start::new(Delivery::KIND, origin, json!(self))
    }

    pub(super) fn into_order(self, context: &Context) -> Result<DeliveryEvent, Refusal> {
        let agent = agent_for(self.agent, context.repo()?, &context.origin.place, context.policy)?;
        if let Some(task) = self.task.filter(|_| !context.lineage.ancestors.is_empty()) {
            return Ok(DeliveryEvent::Tasked { agent, task });
        }
        match self.commission {
            None => Ok(DeliveryEvent::Ordered { issue: self.issue, agent }),
            Some(Commission { branch, claim, share })
                if context.lineage.ancestors.last() == Some(&share.run) =>
            {
                Ok(DeliveryEvent::Commissioned { agent, branch, claim, share })
            }
            Some(_) => Err(Refusal::invalid("Only its parent can commission a delivery.")),
        }
    }
}

/// The agent that would work on the repository, or why nothing can be delivered there.
pub fn agent_for(
    asked: Option<String>,
    repo: &Repo,
    place: &Place,
    policy: &Policy,
) -> Result<String, Refusal> {
    let settings = policy.of(repo);
    if *place != Place::Terminal && settings.approvers.is_empty() {
        return Err(Refusal::invalid(format!(
            "{} has no approvers, so nothing can be delivered. Add `approvers` to its entry in \
             Tollgate's config.",
            repo.name
        )));
    }
    choose_agent(asked, repo, place, policy)
}

pub(crate) fn choose_agent(
    asked: Option<String>,
    repo: &Repo,
    place: &Place,
    policy: &Policy,
) -> Result<String, Refusal> {
    let (settings, agents) = (policy.of(repo), &policy.delivery.agents);
    let known = agents.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
    let problem = match (asked.or_else(|| settings.work.agent.clone()), place) {
        (Some(name), _) if agents.contains_key(&name) => return Ok(name),
        (None, _) if agents.contains_key(USUAL_AGENT) => return Ok(USUAL_AGENT.into()),
        (Some(name), _) => format!("There is no agent `{name}`. The agents are: {known}."),
        (None, Place::Terminal) => format!(
            "No agent is chosen. Install Claude Code or Codex if you have none, and pass --agent \
             with one of: {known}."
        ),
        (None, Place::Chat { .. }) => format!(
            "No agent is chosen for {}. Install Claude Code or Codex beside Tollgate, and add \
             [agents.default] to its config, or set the repository's `agent` to one of: {known}.",
            repo.name
        ),
    };
    Err(Refusal::invalid(problem))
}

/// The button for an issue that was just created, if it would work.
pub(crate) fn offer(issue: u64, origin: Origin, policy: &Policy) -> Option<(Choice, Start)> {
    agent_for(None, origin.repo.as_ref()?, &origin.place, policy).ok()?;
    let choice = Choice::plain(DELIVER, "Deliver");
    Some((choice, Brief::new(issue, None).start(origin)))
}

/// The claim of an issue's run, and the account of everything spent on the issue.
pub(crate) fn issue_name(repo: &Repo, number: u64) -> String {
    format!("issue/{}/{number}", repo.name)
}

pub(crate) fn branch_address(repo: &Repo, branch: &str) -> String {
    format!("branch/{}:{branch}", repo.name.to_lowercase())
}

pub(super) fn issue_branch(kind: RequestKind, number: u64) -> String {
    format!("{}/issue/{number}", kind.name())
}

/// Whether a run that wanted this name could have been given `name`.
pub fn is_branch_variant(name: &str, wanted: &str) -> bool {
    let is_suffix = |rest: &str| rest.strip_prefix('-').is_some_and(|it| it.parse::<u32>().is_ok());
    [wanted, &wanted.replace('/', "-")]
        .iter()
        .any(|stem| name.strip_prefix(stem).is_some_and(|rest| rest.is_empty() || is_suffix(rest)))
}

pub(super) fn on_issue(issue: &Issue) -> Result<Acts, Refusal> {
    let number = issue.at.number;
    if !issue.open {
        return Err(Refusal::invalid(format!("Issue #{number} is closed. Reopen it, then retry.")));
    }
    if issue.body.chars().nth(MAX_BODY_CHARS).is_some() {
        return Err(Refusal::invalid(format!(
            "Issue #{number} is over the limit of {MAX_BODY_CHARS} characters. Shorten it, then retry."
        )));
    }
    Ok(record(DeliveryEvent::IssueRead { issue: issue.clone() }))
}

pub(crate) fn short_title(issue: &Issue) -> String {
    clip(&one_line(&issue.title), MAX_TITLE_CHARS)
}

/// By its labels. One that every kind of request gets says nothing.
pub(super) fn kind_of(issue: &Issue, policy: &RepoPolicy) -> RequestKind {
    let has = |name: &str| issue.labels.iter().any(|label| label.eq_ignore_ascii_case(name));
    let of_features = policy.style(RequestKind::Feat).labels;
    let is = |kind: RequestKind| {
        let own = policy.style(kind).labels;
        has(kind.name()) || own.iter().any(|label| !of_features.contains(label) && has(label))
    };
    if is(RequestKind::Refactor) {
        RequestKind::Refactor
    } else if is(RequestKind::Fix) || has("bug") {
        RequestKind::Fix
    } else {
        RequestKind::Feat
    }
}
