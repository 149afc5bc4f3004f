//! Issues with their histories, and the agent that judges them. They notice a write that nothing
//! justifies the moment that it happens.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;

use serde_json::json;
use tollgate_adapters::forge::{IssueAction, IssueChange};
use tollgate_events::forge::{Issue, IssueRef, Repo};
use tollgate_events::{Timestamp, WorkflowId};
use tollgate_workflows::effect::{
    AgentCall, AgentResult, AgentTask, Deed, Docket, Effect, Entry, Failure, Fate, ForgeCall, Job,
    Output, Plan, SandboxCall, Standing, Topic, TrackerCall, Wish, WorkspaceCall,
};
use tollgate_workflows::triage::{Admission, Barred, TriagePolicy};

use super::discovery::Discovery;
use crate::people::repo;
use crate::world::World;

const FILE: &str = "src/shop.rs";
const MAX_ISSUES: usize = 10;

pub(crate) struct Forge {
    settings: TriagePolicy,
    /// The index is the number.
    issues: Vec<Filed>,
    pub(super) discovery: Discovery,
    /// These have not been acknowledged yet.
    pub(super) webhooks: VecDeque<IssueChange>,
    /// The last verdict that each run was given, if its evidence was real.
    honest: BTreeMap<WorkflowId, Option<&'static str>>,
    /// The issues that each plan is for.
    plans: BTreeMap<String, Vec<u64>>,
    /// The issues whose fix each delivery has pushed.
    pushed: BTreeMap<WorkflowId, Vec<u64>>,
    /// The issues that the text of a pull request closes, by its delivery.
    closes: BTreeMap<WorkflowId, Vec<u64>>,
    /// Deliveries for the same source, the second of which opened a pull request beside the first's.
    pub(super) rivals: Vec<(WorkflowId, WorkflowId)>,
    headlines: BTreeSet<(WorkflowId, String)>,
}

pub(super) struct Filed {
    pub(super) docket: Docket,
    /// How a list last showed it, and the time of update that it gave.
    listed: Option<(Docket, Timestamp)>,
    source: Option<u64>,
    /// On a branch that is named after it.
    has_ci: bool,
    /// An agent has shown that it needs a change.
    is_wanted: bool,
    /// The delivery keys under which a run for it may have started.
    pub(super) starts: BTreeSet<String>,
}

pub(super) fn source_repo() -> Repo {
    Repo { name: "acme/web".into(), ..repo() }
}

fn title(number: u64) -> String {
    format!("Report {number}.")
}

impl Forge {
    pub(super) fn new(settings: TriagePolicy, discovery: Discovery) -> Self {
        let (issues, webhooks, honest, plans, pushed, closes, rivals, headlines) =
            Default::default();
        Self {
            settings,
            discovery,
            issues,
            webhooks,
            honest,
            plans,
            pushed,
            closes,
            rivals,
            headlines,
        }
    }

    pub(super) fn numbers(&self) -> Range<u64> {
        0..self.issues.len() as u64
    }

    pub(super) fn issue(&mut self, number: u64) -> &mut Filed {
        &mut self.issues[number as usize]
    }

    pub(super) fn admit(&self, number: u64) -> Result<Admission, Barred> {
        self.settings.admit(&self.issues[number as usize].docket)
    }

    /// Whether the policy is enough for every issue that the plan is for.
    pub(crate) fn allows(&self, plan: &Plan) -> bool {
        let is_safe =
            |number: &u64| self.settings.accepts_ci_risk || !self.issues[*number as usize].has_ci;
        !self.settings.plan_gate && self.plans[&plan.0].iter().all(is_safe)
    }

    fn sources_of(&self, run: WorkflowId) -> BTreeSet<u64> {
        self.pushed[&run].iter().filter_map(|it| self.issues[*it as usize].source).collect()
    }
}

impl Filed {
    /// A change is dated when a list first shows it.
    pub(super) fn updated(&mut self, now: Timestamp) -> Timestamp {
        self.listed.take_if(|(shown, _)| *shown != self.docket);
        self.listed.get_or_insert_with(|| (self.docket.clone(), now)).1
    }

    /// What would change nothing leaves no entry.
    fn undergo(&mut self, by: Standing, deed: Deed) {
        let Docket { issue, entries, .. } = &mut self.docket;
        match &deed {
            Deed::Commented(_) => {}
            Deed::Reopened if !issue.open => issue.open = true,
            Deed::Labelled(label) if !issue.labels.contains(label) => {
                issue.labels.push(label.clone())
            }
            Deed::Unlabelled(label) if issue.labels.contains(label) => {
                issue.labels.retain(|it| it != label)
            }
            _ => return,
        }
        entries.push(Entry { id: entries.len() as u64, by, deed });
    }
}

impl World {
    pub(super) fn forge(&mut self) -> &mut Forge {
        self.forge.as_mut().unwrap()
    }

    pub(super) fn change_an_issue(&mut self) {
        let (filed, roll) = (self.forge().issues.len(), self.rng.u32(..12));
        let (number, action) = match filed < 2 || (roll < 4 && filed < MAX_ISSUES) {
            true => (self.open_issue(filed as u64), Some(IssueAction::Opened)),
            false => self.meddle(roll),
        };
        let is_sent = match self.forge().discovery {
            Discovery::Both => !self.fault("lost webhook", 0.15),
            Discovery::WebhooksOnly => true,
            Discovery::SweepOnly => false,
        };
        if let Some(action) = action.filter(|_| is_sent) {
            let copies = self.rng.usize(1..3);
            self.forge().webhooks.extend(vec![IssueChange { number, by: Some(1), action }; copies]);
        }
    }

    fn someone(&mut self) -> Standing {
        if self.rng.u32(..6) == 0 { Standing::Outsider } else { Standing::Member }
    }

    fn open_issue(&mut self, number: u64) -> u64 {
        let (author, has_ci) = (self.someone(), self.rng.u32(..4) == 0);
        let source = [Some(1), Some(1), Some(1), Some(2), None][self.rng.usize(..5)];
        self.count(if author == Standing::Member { "issue" } else { "outsider's issue" });
        let issue = Issue {
            at: IssueRef { number, url: format!("https://forge.test/acme/shop/issues/{number}") },
            title: title(number),
            body: source.map(|it| format!("See acme/web#{it}.")).unwrap_or_default(),
            labels: Vec::new(),
            open: true,
        };
        let (docket, starts) = (Docket { issue, author, entries: Vec::new() }, BTreeSet::new());
        self.forge().issues.push(Filed {
            docket,
            listed: None,
            source,
            has_ci,
            is_wanted: false,
            starts,
        });
        number
    }

    fn meddle(&mut self, roll: u32) -> (u64, Option<IssueAction>) {
        let numbers = self.forge().numbers();
        let (number, by, revision) = (self.rng.u64(numbers), self.someone(), self.rng.u32(..4));
        let issue = self.forge().issue(number);
        let is_stop = |label: &&String| ["ai::needs-human", "ai::failed"].contains(&label.as_str());
        let stop = issue.docket.issue.labels.iter().find(is_stop).cloned();
        let (what, by, deed) = match (roll, stop) {
            _ if !issue.docket.issue.open => ("reopened issue", Standing::Member, Deed::Reopened),
            (4 | 5, _) => {
                issue.docket.issue.open = false;
                self.note(&format!("issue {number} is closed"));
                return (number, Some(IssueAction::Closed));
            }
            (_, Some(stop)) => ("cleared label", by, Deed::Unlabelled(stop)),
            (6, _) => ("stopped issue", by, Deed::Labelled("ai::needs-human".into())),
            (7, _) => ("re-review", by, Deed::Commented("/triage".into())),
            _ => {
                ("re-review", by, Deed::Commented(format!("<!-- triage:k{number}:{revision} -->")))
            }
        };
        issue.undergo(by, deed.clone());
        self.count(what);
        self.note(&format!("issue {number}, {by:?}: {deed:?}"));
        let action = match deed {
            Deed::Commented(_) => Some(IssueAction::Commented),
            Deed::Reopened => Some(IssueAction::Reopened),
            Deed::Labelled(_) => None,
            Deed::Unlabelled(label) => Some(IssueAction::Unlabelled(vec![label])),
        };
        (number, action)
    }

    /// `None` for an effect that is done as for any workflow.
    pub(crate) fn for_triage(&mut self, job: &Job) -> Option<Result<Output, Failure>> {
        self.forge.as_ref()?;
        let run: WorkflowId = job.marker[..36].parse().unwrap();
        Some(Ok(match &job.effect {
            Effect::Forge(_, call) => self.on_the_forge(run, call)?,
            Effect::Tracker(TrackerCall { issue, wish, .. }) => {
                self.written_to(issue.number);
                if *wish == Wish::Done {
                    self.demand_merge(issue.number);
                }
                return None;
            }
            Effect::Workspace(_, WorkspaceCall::Checkout { .. }) => {
                self.workshop.trees.entry(run).or_default();
                Output::Done
            }
            Effect::Workspace(_, WorkspaceCall::CountLines { .. }) => {
                self.tree(run);
                Output::Data(json!({ "commit": "base", "lines": { FILE: 40 } }))
            }
            Effect::Workspace(_, call @ WorkspaceCall::Push { plan, .. }) => {
                let (output, forge) = (self.workspace(job, run, call), self.forge());
                if matches!(output, Output::Pushed { .. }) {
                    forge.pushed.insert(run, forge.plans[&plan.0].clone());
                }
                let is_approved = self.people.approved_plan(&job.marker, &plan.0);
                self.count(if is_approved { "push after approval" } else { "push by policy" });
                output
            }
            Effect::Sandbox(_, SandboxCall::Prompt(call)) => self.judge(run, &call.prompt),
            Effect::Sandbox(_, SandboxCall::Agent(call)) => self.fix(job, run, call),
            _ => return None,
        }))
    }

    fn on_the_forge(&mut self, run: WorkflowId, call: &ForgeCall) -> Option<Output> {
        Some(match call {
            ForgeCall::ReadDocket { number, .. } => {
                Output::Docket(self.forge().issue(*number).docket.clone())
            }
            ForgeCall::ViewPull { .. } => {
                Output::Data(json!({ "title": "A change", "diff": "+a", "truncated": false }))
            }
            ForgeCall::FindCi { branch, .. } => {
                let number = branch.split('-').nth(1).unwrap().parse().unwrap();
                let has_ci = self.forge().issue(number).has_ci;
                Output::Data(json!(Vec::from_iter(has_ci.then_some("It runs on every push."))))
            }
            ForgeCall::Label { on: Topic::Issue(number), add, remove, .. } => {
                self.label(run, *number, add, remove);
                Output::Done
            }
            ForgeCall::CloseIssue { number } => {
                self.demand_merge(*number);
                self.written_to(*number).docket.issue.open = false;
                Output::Done
            }
            ForgeCall::Comment { on: Topic::Issue(number), body } => {
                self.written_to(*number);
                let headline = body.lines().next().unwrap().to_owned();
                self.note(&format!("issue {number}: {headline}"));
                let is_for_each_revision = headline.ends_with("has changed");
                if !self.forge().headlines.insert((run, headline.clone())) && !is_for_each_revision
                {
                    self.violate(format!("nothing is created twice: {headline} by {run}"));
                }
                return None;
            }
            ForgeCall::OpenPull { pull, .. } => {
                let (forge, pulls) = (self.forge.as_mut()?, &self.workshop.pulls);
                for (other, _) in pulls.iter().filter(|(_, pull)| pull.fate == Fate::Open) {
                    if !forge.sources_of(*other).is_disjoint(&forge.sources_of(run)) {
                        forge.rivals.push((*other, run));
                    }
                }
                let closes = pull.body.lines().filter_map(|it| it.strip_prefix("Closes #"));
                forge.closes.insert(run, closes.map(|it| it.parse().unwrap()).collect());
                return None;
            }
            ForgeCall::ReadPull { number, .. } => self.review(*number),
            _ => return None,
        })
    }

    fn written_to(&mut self, number: u64) -> &mut Filed {
        if self.forge().issue(number).docket.author != Standing::Member {
            self.violate(format!("an outsider's issue gets nothing: {number}"));
        }
        self.forge().issue(number)
    }

    fn demand_merge(&mut self, number: u64) {
        let pushed = &self.forge.as_ref().unwrap().pushed;
        let mut merged = self.workshop.pulls.iter().filter(|(_, pull)| pull.fate == Fate::Merged);
        if !merged.any(|(run, _)| pushed[run].contains(&number)) {
            self.violate(format!("only a person's merge settles an issue: {number}"));
        }
    }

    fn label(&mut self, run: WorkflowId, number: u64, add: &[String], remove: &[String]) {
        self.note(&format!("issue {number}: {add:?} for {remove:?}"));
        let deeds = remove.iter().cloned().map(Deed::Unlabelled);
        for deed in deeds.chain(add.iter().cloned().map(Deed::Labelled)) {
            self.written_to(number).undergo(Standing::Own, deed);
        }
        let added = super::EXPECTED.iter().find(|label| add.iter().any(|it| it == **label));
        added.into_iter().for_each(|label| self.count(label));
        match added.copied() {
            Some("ai::done") if self.forge().honest[&run] != Some("no_action") => {
                self.violate(format!("only real evidence ends in ai::done: {number}"));
            }
            Some("ai::merged") => self.demand_merge(number),
            _ => {}
        }
    }

    /// In the storm people take their time, so that further issues find it open.
    fn review(&mut self, number: u64) -> Output {
        if self.is_stormy() && self.rng.u32(..3) > 0 {
            return Output::PullState(self.workshop.pulls[number as usize].1.clone());
        }
        let output = self.read_pull(number);
        let (run, pull) = self.workshop.pulls[number as usize].clone();
        if pull.fate == Fate::Merged {
            for closed in self.forge().closes.remove(&run).unwrap_or_default() {
                self.forge().issue(closed).docket.issue.open = false;
            }
        }
        output
    }

    fn issues_in(&mut self, prompt: &str) -> Vec<u64> {
        self.forge().numbers().filter(|number| prompt.contains(&title(*number))).collect()
    }

    fn judge(&mut self, run: WorkflowId, prompt: &str) -> Output {
        self.tree(run);
        let verdicts = ["no_action", "no_action", "hold", "reject"];
        let verdict = verdicts.get(self.rng.usize(..10)).copied().unwrap_or("proceed");
        let lies = self.fault("made-up evidence", 0.12);
        let location = match lies {
            true => ["src/none.rs:1".into(), format!("{FILE}:41")][self.rng.usize(..2)].clone(),
            false => format!("{FILE}:40"),
        };
        let evidence = [format!("{FILE}:1"), location]
            .map(|it| json!({ "criterion": "It copes", "location": it, "result": "met" }));
        let answer = json!({ "verdict": verdict, "reason": "Trust me.", "evidence": evidence });
        let is_usable = !self.fault("unusable answer", 0.1);
        let honest = Some(verdict).filter(|_| is_usable && !lies);
        self.forge().honest.insert(run, honest);
        for number in self.issues_in(prompt) {
            self.forge().issue(number).is_wanted |= honest == Some("proceed");
        }
        let text = if is_usable { answer.to_string() } else { "All is well.".into() };
        Output::Data(json!({ "text": text }))
    }

    fn fix(&mut self, job: &Job, run: WorkflowId, call: &AgentCall) -> Output {
        let issues = self.issues_in(&call.prompt);
        if !issues.iter().all(|number| self.forge().issue(*number).is_wanted) {
            self.violate(format!("only real evidence starts a fix: {issues:?}"));
        }
        let mut call = call.clone();
        // A plan that is new each time tells which issues an approval was for.
        if let AgentTask::Revise { .. } = call.task {
            call.task = AgentTask::Plan;
        }
        let output = self.agent(job, run, &call);
        if let Output::Agent(AgentResult { plan: Some(plan), .. }) = &output {
            if issues.len() > 1 {
                let is_late = self.workshop.pulls.iter().any(|(of, _)| *of == run);
                self.count(if is_late { "late issue" } else { "shared plan" });
            }
            self.forge().plans.insert(plan.clone(), issues);
        }
        output
    }
}
