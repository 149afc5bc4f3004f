//! Starting a run, and the names that follow from its issue.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tollgate_events::WorkflowId;
use tollgate_events::delivery::{DeliveryEvent as Event, EarlierPart, Member, Task};
use tollgate_events::forge::Repo;
use tollgate_events::run::{Choice, Origin, Place};
use tollgate_events::spec::RequestKind;

use super::{Delivery, KIND, Source, Stage};
use crate::delivery::ChangeKind;
use crate::markdown::{clip, compile, one_line};
use crate::{Context, CorePolicy, Policy, Refusal, Start, Text, text};

pub const DELIVER: &str = "deliver";
pub const DELIVER_REST: &str = "deliver_rest";
pub const DELIVER_LATE: &str = "deliver_late";
const USUAL_AGENT: &str = "default";

/// As much as GitHub takes. A local issue's file can be longer.
pub(crate) const MAX_BODY_CHARS: usize = 65_536;
const MAX_TITLE_CHARS: usize = 200;

/// A parent's log holds it as JSON, so it is a stored format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Params {
    /// `None` leaves it to the config.
    pub(crate) agent: Option<String>,
    pub(crate) source: Order,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Order {
    Issue(u64),
    Rest { issue: u64, earlier: EarlierPart },
    Task(Task),
    Late { task: Task, of: WorkflowId },
    Group { branch: String, claim: String, member: Member },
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

impl Params {
    pub fn new(issue: u64, agent: Option<String>) -> Self {
        Self { agent, source: Order::Issue(issue) }
    }

    /// The id of the button that starts it.
    pub fn choice(&self) -> &'static str {
        match self.source {
            Order::Rest { .. } => DELIVER_REST,
            Order::Late { .. } => DELIVER_LATE,
            Order::Issue(_) | Order::Task(_) | Order::Group { .. } => DELIVER,
        }
    }

    pub fn start(self, origin: Origin) -> Start {
        Start::new(KIND, origin, json!(self))
    }

    pub(super) fn into_event(self, context: &Context) -> Result<Event, Refusal> {
        let agent = agent_for(self.agent, context.repo()?, &context.origin.place, context.policy)?;
        match (self.source, context.lineage.ancestors.last()) {
            (Order::Issue(issue), _) => Ok(Event::Ordered { issue, agent }),
            (Order::Rest { issue, earlier }, _) => Ok(Event::RestOrdered { issue, agent, earlier }),
            (Order::Late { task, of }, _) => Ok(Event::LateChangeOrdered { agent, task, of }),
            (Order::Task(task), Some(_)) => Ok(Event::TaskGiven { agent, task }),
            (Order::Group { branch, claim, member }, Some(parent)) if *parent == member.run => {
                Ok(Event::GroupStarted { agent, branch, claim, member })
            }
            (Order::Task(_) | Order::Group { .. }, _) => Err(text!(delivery_needs_parent).into()),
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
    if *place != Place::Terminal && policy.approvers_in(repo, place).is_empty() {
        return Err(text!(delivery_no_approvers, repo = &repo.name).into());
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
    let known = Text::commas(agents.keys());
    let problem = match (asked.or_else(|| settings.work.agent.clone()), place) {
        (Some(name), _) if agents.contains_key(&name) => return Ok(name),
        (None, _) if agents.contains_key(USUAL_AGENT) => return Ok(USUAL_AGENT.into()),
        (Some(name), _) => text!(agent_unknown, name = Text::code(name), known),
        (None, Place::Terminal) => text!(agent_missing_at_terminal, known),
        (None, Place::Chat { .. } | Place::Issue { .. }) => {
            text!(agent_missing, repo = &repo.name, known)
        }
    };
    Err(Refusal::invalid(problem))
}

/// The button for an issue that was just created, if it would work.
pub(crate) fn offer(issue: u64, origin: Origin, policy: &Policy) -> Option<(Choice, Start)> {
    agent_for(None, origin.repo.as_ref()?, &origin.place, policy).ok()?;
    let choice = Choice::plain(DELIVER, text!(delivery_offer));
    Some((choice, Params::new(issue, None).start(origin)))
}

impl Delivery {
    /// The button for what its pull request was merged without.
    pub(super) fn offer_late_change(
        &self,
        of: WorkflowId,
        origin: Origin,
        policy: &Policy,
    ) -> Option<(Choice, Start)> {
        let (text, (title, body)) = (self.missed.clone()?, self.source.title_and_body()?);
        let kind = match self.kind(&policy.of(&self.repo))? {
            ChangeKind::Feat | ChangeKind::Fix => RequestKind::Fix,
            _ => RequestKind::Refactor,
        };
        let context = vec![
            ("What the merged pull request was for".into(), body.into()),
            ("Its plan, which is done".into(), self.plan.text.clone()),
        ];
        let task = Task { kind, title: title.into(), text, context };
        let agent = agent_for(Some(self.agent.clone()), &self.repo, &origin.place, policy).ok()?;
        let params = Params { agent: Some(agent), source: Order::Late { task, of } };
        Some((Choice::plain(DELIVER_LATE, text!(delivery_offer_late)), params.start(origin)))
    }

    /// The button for what a merged pull request has left of its issue.
    pub(super) fn offer_rest(&self, origin: Origin, policy: &Policy) -> Option<(Choice, Start)> {
        let (&Source::Issue { number: issue, .. }, Stage::Removing { merged: true }) =
            (&self.source, &self.stage)
        else {
            return None;
        };
        let pull = self.pull.as_ref().filter(|pull| !pull.meets_the_issue)?.at.number;
        let agent = Some(self.agent.clone());
        let agent = agent_for(agent, &self.repo, &origin.place, policy).ok();
        let earlier = EarlierPart {
            pull,
            plan: self.plan.text.clone(),
            criteria: self.criteria_after_merge(pull),
        };
        let params = Params { agent: Some(agent?), source: Order::Rest { issue, earlier } };
        Some((Choice::plain(DELIVER_REST, text!(delivery_offer_rest)), params.start(origin)))
    }
}

/// The claim of an issue's run, and the account of everything spent on the issue.
pub(crate) fn issue_name(repo: &Repo, number: u64) -> String {
    format!("issue/{}/{number}", repo.name)
}

/// Its members are the runs that follow a pull request in this repository.
pub fn following_group(repo: &Repo) -> String {
    format!("following/{}", repo.name)
}

pub(crate) fn branch_address(repo: &Repo, branch: &str) -> String {
    format!("branch/{}:{branch}", repo.name.to_lowercase())
}

/// Whether a run that wanted this name could have been given `name`.
pub fn is_branch_variant(name: &str, wanted: &str) -> bool {
    let is_suffix = |rest: &str| rest.strip_prefix('-').is_some_and(|it| it.parse::<u32>().is_ok());
    [wanted, &wanted.replace('/', "-")]
        .iter()
        .any(|stem| name.strip_prefix(stem).is_some_and(|rest| rest.is_empty() || is_suffix(rest)))
}

pub(crate) fn short_title(title: &str) -> String {
    clip(&one_line(title), MAX_TITLE_CHARS)
}
