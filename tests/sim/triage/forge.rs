//! Issues with their histories, and the agent that judges them. They notice a write that nothing
//! justifies the moment that it happens.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;

use serde_json::json;
use tollgate_adapters::forge::{IssueChange, WebhookAction};
use tollgate_events::forge::{Issue, IssueRef, Repo};
use tollgate_events::{Timestamp, WorkflowId};
use tollgate_workflows::effect::{
    AddTodo, CloseIssue, Comment, CompleteTodo, CountLines, IssueAction, IssueEvent, IssueHistory,
    Job, Label, LineCounts, MayCiRun, NewPull, Plan, PromptResult, PullView, ReadHistory, Role,
    RunPrompt, State, Topic, ViewPull,
};
use tollgate_workflows::triage::{Admission, Skipped, TriagePolicy};
use tollgate_workflows::{Policy, text};

use super::discovery::Discovery;
use crate::listener::item;
use crate::people::repo;
use crate::proof::shown;
use crate::services::workflow_of;
use crate::wording::shows;
use crate::world::World;

const FILE: &str = "src/shop.rs";
const TODO_URL: &str = "https://tracker.test/1";
const MAX_ISSUES: usize = 10;

pub(crate) struct Forge {
    policy: Policy,
    /// The index is the number.
    issues: Vec<FiledIssue>,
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

pub(super) struct FiledIssue {
    pub(super) history: IssueHistory,
    /// How a list last showed it, and the time of update that it gave.
    listed: Option<(IssueHistory, Timestamp)>,
    source: Option<u64>,
    /// On a branch that is named after it.
    has_ci: bool,
    /// An agent has shown that it needs a change.
    is_wanted: bool,
    /// The idempotency keys under which a run for it may have started.
    pub(super) starts: BTreeSet<String>,
}

pub(super) fn source_repo() -> Repo {
    Repo { name: "acme/web".into(), ..repo() }
}

fn title(number: u64) -> String {
    format!("Report {number}.")
}

impl Forge {
    pub(super) fn new(policy: Policy, discovery: Discovery) -> Self {
        let (issues, webhooks, honest, plans, pushed, closes, rivals, headlines) =
            Default::default();
        Self {
            policy,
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

    fn settings(&self) -> &TriagePolicy {
        self.policy.repos[0].triage.as_ref().unwrap()
    }

    pub(super) fn numbers(&self) -> Range<u64> {
        0..self.issues.len() as u64
    }

    pub(super) fn issue(&mut self, number: u64) -> &mut FiledIssue {
        &mut self.issues[number as usize]
    }

    pub(super) fn admit(&self, number: u64) -> Result<Admission, Skipped> {
        self.settings().admit(&self.issues[number as usize].history, &self.policy)
    }

    /// Whether the policy is enough for every issue that the plan is for.
    pub(crate) fn allows(&self, plan: &Plan) -> bool {
        let is_safe =
            |number: &u64| self.settings().accepts_ci_risk || !self.issues[*number as usize].has_ci;
        !self.settings().plan_gate && self.plans[&shown(plan)].iter().all(is_safe)
    }

    fn sources_of(&self, run: WorkflowId) -> BTreeSet<u64> {
        self.pushed[&run].iter().filter_map(|it| self.issues[*it as usize].source).collect()
    }
}

impl FiledIssue {
    /// A change is dated when a list first shows it.
    pub(super) fn updated(&mut self, now: Timestamp) -> Timestamp {
        self.listed.take_if(|(shown, _)| *shown != self.history);
        self.listed.get_or_insert_with(|| (self.history.clone(), now)).1
    }

    /// What would change nothing leaves no event.
    fn apply(&mut self, by: Role, action: IssueAction) {
        let IssueHistory { issue, events, .. } = &mut self.history;
        match &action {
            IssueAction::Commented(_) => {}
            IssueAction::Reopened if !issue.open => issue.open = true,
            IssueAction::Labelled(label) if !issue.labels.contains(label) => {
                issue.labels.push(label.clone())
            }
            IssueAction::Unlabelled(label) if issue.labels.contains(label) => {
                issue.labels.retain(|it| it != label)
            }
            _ => return,
        }
        events.push(IssueEvent { id: events.len() as u64, by, action });
    }
}

impl World {
    pub(super) fn forge(&mut self) -> &mut Forge {
        self.forge.as_mut().unwrap()
    }

    pub(super) fn change_an_issue(&mut self) {
        let (filed, roll) = (self.forge().issues.len(), self.rng.u32(..12));
        let (number, action) = match filed < 2 || (roll < 4 && filed < MAX_ISSUES) {
            true => (self.open_issue(filed as u64), Some(WebhookAction::Opened)),
            false => self.change_filed_issue(roll),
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

    fn someone(&mut self) -> Role {
        if self.rng.u32(..6) == 0 { Role::Outsider } else { Role::Member }
    }

    fn open_issue(&mut self, number: u64) -> u64 {
        let (author, has_ci) = (self.someone(), self.rng.u32(..4) == 0);
        let source = [Some(1), Some(1), Some(1), Some(2), None][self.rng.usize(..5)];
        self.count(if author == Role::Member { "issue" } else { "outsider's issue" });
        let issue = Issue {
            at: IssueRef { number, url: format!("https://forge.test/acme/shop/issues/{number}") },
            title: title(number),
            body: source.map(|it| format!("See acme/web#{it}.")).unwrap_or_default(),
            labels: Vec::new(),
            open: true,
        };
        let (history, starts) =
            (IssueHistory { issue, author, events: Vec::new() }, BTreeSet::new());
        self.note_outside_words(&history);
        self.forge().issues.push(FiledIssue {
            history,
            listed: None,
            source,
            has_ci,
            is_wanted: false,
            starts,
        });
        number
    }

    fn change_filed_issue(&mut self, roll: u32) -> (u64, Option<WebhookAction>) {
        let numbers = self.forge().numbers();
        let (number, by, revision) = (self.rng.u64(numbers), self.someone(), self.rng.u32(..4));
        let issue = self.forge().issue(number);
        let is_stop = |label: &&String| ["ai::needs-human", "ai::failed"].contains(&label.as_str());
        let stop = issue.history.issue.labels.iter().find(is_stop).cloned();
        let (what, by, action) = match (roll, stop) {
            _ if !issue.history.issue.open => {
                ("reopened issue", Role::Member, IssueAction::Reopened)
            }
            (4 | 5, _) => {
                issue.history.issue.open = false;
                self.note(&format!("issue {number} is closed"));
                return (number, Some(WebhookAction::Closed));
            }
            (_, Some(stop)) => ("cleared label", by, IssueAction::Unlabelled(stop)),
            (6, _) => ("stopped issue", by, IssueAction::Labelled("ai::needs-human".into())),
            (7, _) => ("re-review", by, IssueAction::Commented("/triage".into())),
            _ => (
                "re-review",
                by,
                IssueAction::Commented(format!("<!-- triage:k{number}:{revision} -->")),
            ),
        };
        issue.apply(by, action.clone());
        self.count(what);
        self.note(&format!("issue {number}, {by:?}: {action:?}"));
        let webhook = match action {
            IssueAction::Commented(_) => Some(WebhookAction::Commented),
            IssueAction::Reopened => Some(WebhookAction::Reopened),
            IssueAction::Labelled(_) => None,
            IssueAction::Unlabelled(label) => Some(WebhookAction::Unlabelled(vec![label])),
        };
        (number, webhook)
    }

    pub(crate) fn read_history(&mut self, call: &ReadHistory, job: &Job) -> Option<IssueHistory> {
        let history = self.forge().issue(call.number).history.clone();
        if job.marker.ends_with("/watch") {
            let is_touched = history.events.iter().any(|event| event.by != Role::Own);
            self.note_poll(job, is_touched || !history.issue.open);
        }
        Some(history)
    }

    pub(crate) fn view_pull(&mut self, call: &ViewPull, _: &Job) -> PullView {
        let pull = item(call.number, self.forge_time()).listed;
        PullView { pull, files: Vec::new(), diff: "+a".into(), truncated: false }
    }

    pub(crate) fn may_ci_run(&mut self, call: &MayCiRun, _: &Job) -> bool {
        self.forge().issue(call.branch.split('-').nth(1).unwrap().parse().unwrap()).has_ci
    }

    pub(crate) fn count_lines(&mut self, call: &CountLines, _: &Job) -> LineCounts {
        self.tree(call.worktree.run);
        LineCounts { commit: "base".into(), lines: [(FILE.into(), 40)].into() }
    }

    pub(crate) fn add_todo(&mut self, call: &AddTodo, _: &Job) -> String {
        self.written_to(call.todo.issue.number);
        self.check_wording(&call.note);
        TODO_URL.into()
    }

    pub(crate) fn complete_todo(&mut self, call: &CompleteTodo, _: &Job) -> Option<String> {
        self.written_to(call.todo.issue.number);
        self.assert_merge(call.todo.issue.number);
        Some(TODO_URL.into())
    }

    pub(crate) fn close_issue(&mut self, &CloseIssue { number, .. }: &CloseIssue, _: &Job) {
        if self.forge.is_some() {
            self.assert_merge(number);
            self.written_to(number).history.issue.open = false;
        }
    }

    pub(crate) fn check_triage_comment(&mut self, Comment { on, body, .. }: &Comment, job: &Job) {
        let (Some(_), &Topic::Issue(number)) = (&self.forge, on) else { return };
        self.written_to(number);
        let (run, headline) = (workflow_of(job), body.lines().next().unwrap().to_owned());
        self.note(&format!("issue {number}: {headline}"));
        let is_for_each_revision = shows(&headline, &text!(triage_issue_changed), self.language);
        if !self.forge().headlines.insert((run, headline.clone())) && !is_for_each_revision {
            self.violate(format!("nothing is created twice: {headline} by {run}"));
        }
    }

    pub(crate) fn note_triage_push(&mut self, job: &Job, plan: &Plan) {
        let Some(forge) = &mut self.forge else { return };
        forge.pushed.insert(workflow_of(job), forge.plans[&shown(plan)].clone());
        let is_approved = self.people.approved_plan(&job.marker, &shown(plan));
        self.count(if is_approved { "push after approval" } else { "push by policy" });
    }

    pub(crate) fn note_triage_pull(&mut self, run: WorkflowId, pull: &NewPull) {
        let Some(forge) = &mut self.forge else { return };
        for (other, _) in self.sandbox.pulls.iter().filter(|(_, pull)| pull.state == State::Open) {
            if !forge.sources_of(*other).is_disjoint(&forge.sources_of(run)) {
                forge.rivals.push((*other, run));
            }
        }
        let closes = pull.body.lines().filter_map(|it| it.strip_prefix("Closes #"));
        forge.closes.insert(run, closes.map(|it| it.parse().unwrap()).collect());
    }

    fn written_to(&mut self, number: u64) -> &mut FiledIssue {
        if self.forge().issue(number).history.author != Role::Member {
            self.violate(format!("an outsider's issue gets nothing: {number}"));
        }
        self.forge().issue(number)
    }

    fn assert_merge(&mut self, number: u64) {
        let pushed = &self.forge.as_ref().unwrap().pushed;
        let mut merged = self.sandbox.pulls.iter().filter(|(_, pull)| pull.state == State::Merged);
        if !merged.any(|(run, _)| pushed[run].contains(&number)) {
            self.violate(format!("only a person's merge settles an issue: {number}"));
        }
    }

    pub(crate) fn label(&mut self, Label { on, add, remove, .. }: &Label, job: &Job) {
        let (run, &Topic::Issue(number)) = (workflow_of(job), on) else {
            panic!("{on:?} is no issue")
        };
        self.note(&format!("issue {number}: {add:?} for {remove:?}"));
        let actions = remove.iter().cloned().map(IssueAction::Unlabelled);
        for action in actions.chain(add.iter().cloned().map(IssueAction::Labelled)) {
            self.written_to(number).apply(Role::Own, action);
        }
        let added = super::EXPECTED.iter().find(|label| add.iter().any(|it| it == **label));
        added.into_iter().for_each(|label| self.count(label));
        match added.copied() {
            Some("ai::done") if self.forge().honest[&run] != Some("no_action") => {
                self.violate(format!("only real evidence ends in ai::done: {number}"));
            }
            Some("ai::merged") => self.assert_merge(number),
            _ => {}
        }
    }

    pub(crate) fn close_issues_if_merged(&mut self, number: u64) {
        let (run, pull) = &self.sandbox.pulls[number as usize];
        let Some(forge) = self.forge.as_mut().filter(|_| pull.state == State::Merged) else {
            return;
        };
        for closed in forge.closes.remove(run).unwrap_or_default() {
            forge.issue(closed).history.issue.open = false;
        }
    }

    /// It finds none unless triage is simulated.
    fn issues_in(&self, prompt: &str) -> Vec<u64> {
        let numbers = self.forge.iter().flat_map(Forge::numbers);
        numbers.filter(|number| prompt.contains(&title(*number))).collect()
    }

    pub(crate) fn judge(&mut self, call: &RunPrompt, _: &Job) -> PromptResult {
        let (run, prompt) = (call.worktree.run, &call.prompt.prompt);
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
        PromptResult { text, ..PromptResult::default() }
    }

    pub(crate) fn assert_fix_wanted(&mut self, prompt: &str) {
        let issues = self.issues_in(prompt);
        if !issues.iter().all(|number| self.forge().issue(*number).is_wanted) {
            self.violate(format!("only real evidence starts a fix: {issues:?}"));
        }
    }

    pub(crate) fn note_triage_plan(&mut self, run: WorkflowId, prompt: &str, plan: &str) {
        let issues = self.issues_in(prompt);
        if issues.len() > 1 {
            let is_late = self.sandbox.pulls.iter().any(|(of, _)| *of == run);
            self.count(if is_late { "late issue" } else { "shared plan" });
        }
        if let Some(forge) = &mut self.forge {
            forge.plans.insert(plan.into(), issues);
        }
    }
}
