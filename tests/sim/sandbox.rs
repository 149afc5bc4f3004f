//! Worktrees, agents, checks and pull requests. They notice work on a plan that was not approved,
//! and a push of what must not be pushed, the moment that it happens.

use std::collections::BTreeMap;

use tollgate_events::WorkflowId;
use tollgate_events::delivery::BaseMerge;
use tollgate_events::forge::PullRef;
use tollgate_events::worktree::{Change, ChangedFile, CheckResult, WorktreeInfo};
use tollgate_workflows::Text;
use tollgate_workflows::effect::{
    BranchRecipe, BuildCommands, CheckOut, CodeResult, CommitLost, DetectCommands, Effect, Job,
    OnCommit, OpenPull, OpenedPull, Plan, PlanResult, Prepare, PullState, Push, Pushed, Recipe,
    RemoveWorktree, RequestReview, SetUp, SetupCause, SetupFailure, State, SyncBranch, Synced,
    WorkspaceCall, Worktree, WriteCode, WritePlan,
};

use crate::proof::{Findings, shown};
use crate::services::workflow_of;
use crate::world::World;

pub(crate) const CHECK: &str = "test";
pub(crate) const SETUP: &str = "install";
const BASE: &str = "base";
const SOURCE: &str = "src/shop.rs";
const CI: &str = ".github/workflows/ci.yml";

#[derive(Default)]
pub(crate) struct Sandbox {
    pub(crate) trees: BTreeMap<WorkflowId, Tree>,
    /// An attempt to remove their trees has failed, and may have been the last.
    pub(crate) unremovable: Vec<WorkflowId>,
    /// The index is the number.
    pub(crate) pulls: Vec<(WorkflowId, PullState)>,
    /// By commit.
    pub(crate) checked: BTreeMap<String, Findings>,
    /// No two plans or commits are alike.
    made: u32,
}

#[derive(Default)]
pub(crate) struct Tree {
    change: Option<Change>,
    /// Someone has pushed to the branch since it was fetched.
    pub(crate) is_behind: bool,
    /// How often the base had moved when it was last taken in.
    base: u32,
    merge: Option<BaseMerge>,
    /// The files that have the markers of a conflict with the base.
    conflicts: Vec<String>,
    /// The commit that has gone with an earlier worktree.
    lost: Option<String>,
    is_setup_tried: bool,
}

impl Sandbox {
    pub(crate) fn next(&mut self) -> u32 {
        self.made += 1;
        self.made
    }

    fn commit(&mut self, path: &str) -> Change {
        let files = vec![ChangedFile { path: path.into(), lines: Some(1) }];
        Change {
            commit: format!("c{}", self.next()),
            files,
            unpushed: vec![path.into()],
            secret: None,
        }
    }
}

impl World {
    pub(crate) fn tree(&mut self, run: WorkflowId) -> &mut Tree {
        if !self.sandbox.trees.contains_key(&run) {
            self.violate(format!("a worktree is used only while it exists: {run}"));
        }
        self.sandbox.trees.entry(run).or_default()
    }

    pub(crate) fn note_failure(&mut self, job: &Job) {
        if let Effect::Workspace(WorkspaceCall::RemoveWorktree(call)) = &job.effect {
            self.sandbox.unremovable.push(call.worktree.run);
        }
    }

    fn assert_plan_approved(&mut self, job: &Job, plan: &Plan) {
        let is_allowed = self.forge.as_ref().is_some_and(|forge| forge.allows(plan));
        self.assert_approved(
            job,
            is_allowed || self.people.approved_plan(&job.marker, &shown(plan)),
        );
    }

    /// The worktree may go missing with the commit that this call builds on.
    fn find_commit(&mut self, Worktree { run, recipe, .. }: &Worktree) -> OnCommit<()> {
        let Some(Recipe::Branch(BranchRecipe { needs: Some(needed), .. })) = recipe else {
            return Ok(());
        };
        let change = self.tree(*run).change.clone();
        if change.is_some_and(|it| !it.unpushed.is_empty()) && self.fault("lost worktree", 0.25) {
            *self.tree(*run) =
                Tree { lost: Some(needed.clone()), is_setup_tried: true, ..Tree::default() };
        }
        match self.tree(*run).lost.as_ref() == Some(needed) {
            true => Err(CommitLost("The worktree was gone.".into())),
            false => Ok(()),
        }
    }

    pub(crate) fn prepare(&mut self, Prepare { worktree, .. }: &Prepare, _: &Job) -> WorktreeInfo {
        self.sandbox.trees.entry(worktree.run).or_default();
        let (glossary, instructions, commands, pull_template) = Default::default();
        let [base, base_commit, default_branch] = ["main", BASE, "main"].map(String::from);
        WorktreeInfo {
            branch: format!("feat/{}", worktree.run),
            base,
            base_commit,
            default_branch,
            glossary,
            instructions,
            commands,
            pull_template,
        }
    }

    pub(crate) fn detect_commands(&mut self, call: &DetectCommands, _: &Job) -> BuildCommands {
        self.tree(call.worktree.run);
        let setup = Vec::from_iter(self.rng.bool().then(|| SETUP.into()));
        BuildCommands { setup, checks: vec![CHECK.into()] }
    }

    pub(crate) fn set_up(&mut self, call: &SetUp, _: &Job) -> Option<SetupFailure> {
        self.tree(call.worktree.run).is_setup_tried = true;
        let result = CheckResult { command: SETUP.into(), passed: false, output: String::new() };
        self.fault("failed set-up", 0.1)
            .then_some(SetupFailure { result, cause: SetupCause::Unknown })
    }

    pub(crate) fn check_out(&mut self, CheckOut { worktree, .. }: &CheckOut, _: &Job) -> String {
        if self.forge.is_some() {
            self.sandbox.trees.entry(worktree.run).or_default();
        } else {
            self.count("worktree");
            self.pipelines.trees.insert(worktree.run);
        }
        "head".into()
    }

    pub(crate) fn push(
        &mut self,
        Push { worktree, plan, commit, .. }: &Push,
        job: &Job,
    ) -> OnCommit<Pushed> {
        self.find_commit(worktree)?;
        self.assert_plan_approved(job, plan);
        let is_checked = self.sandbox.checked.contains_key(commit);
        let tree = self.tree(worktree.run);
        if tree.is_behind {
            self.count("branch moved");
            return Ok(Pushed::BranchMoved);
        }
        let has_markers = !tree.conflicts.is_empty();
        tree.merge = None;
        let pushed = tree.change.as_mut().filter(|change| change.commit == *commit);
        let is_fit = pushed.is_some_and(|change| {
            change.secret.is_none() && !std::mem::take(&mut change.unpushed).contains(&CI.into())
        });
        if !is_fit || !is_checked || has_markers {
            self.violate(format!("only a checked, harmless commit is pushed: {commit}"));
        }
        self.note_triage_push(job, plan);
        self.note_push(worktree.run, commit);
        Ok(Pushed::To { branch: format!("feat/{}", worktree.run) })
    }

    pub(crate) fn sync(
        &mut self,
        SyncBranch { worktree, .. }: &SyncBranch,
        _: &Job,
    ) -> OnCommit<Synced> {
        self.find_commit(worktree)?;
        let (mut change, may_conflict) = (self.sandbox.commit(SOURCE), self.rng.bool());
        let (base, pull) = (self.base_now(), self.pull_of(worktree.run).cloned());
        let tree = self.tree(worktree.run);
        let has_work = tree.change.as_ref().is_some_and(|it| !it.unpushed.is_empty());
        let conflict = tree.is_behind && has_work && may_conflict;
        match (std::mem::take(&mut tree.is_behind), tree.change.clone()) {
            (false, Some(same)) => change = same,
            (_, Some(old)) if has_work && !conflict => {
                change = Change { commit: change.commit, ..old }
            }
            (_, None) if pull.is_none() => (change.files, change.unpushed) = Default::default(),
            _ => change.unpushed.clear(),
        }
        if std::mem::replace(&mut tree.base, base) != base {
            let has_conflict = pull.as_ref().is_some_and(|it| it.status.has_conflict);
            if may_conflict && (has_work || has_conflict) {
                tree.conflicts = vec![SOURCE.into()];
            }
            let is_clean = tree.conflicts.is_empty();
            tree.merge = pull.and_then(|it| it.head).map(|onto| BaseMerge { onto, is_clean });
            change.commit += "m";
        }
        tree.change = Some(change.clone());
        let (merge, base_conflicts) = (tree.merge.clone(), tree.conflicts.clone());
        let base_commit = if base == 0 { BASE.into() } else { format!("{BASE}{base}") };
        Ok(Synced { change, conflict, base_commit, merge, base_conflicts })
    }

    pub(crate) fn remove(&mut self, call: &RemoveWorktree, _: &Job) -> Option<String> {
        self.sandbox.trees.remove(&call.worktree.run);
        None
    }

    pub(crate) fn write_plan(&mut self, call: &WritePlan, job: &Job) -> PlanResult {
        let WritePlan { worktree, agent, previous, .. } = call;
        if !self.tree(worktree.run).is_setup_tried && !worktree.setup.commands.is_empty() {
            self.violate(format!("nothing is spent before the set-up has run: {}", worktree.run));
        }
        self.assert_fix_wanted(&agent.prompt);
        let (turn, told) = self.end_turn(agent, job, false_claims(&agent.branch));
        // In triage each plan is new, so that it tells which issues an approval was for.
        if let Some(same) = previous.as_ref().filter(|_| self.forge.is_none())
            && self.rng.bool()
            && !self.people.is_ticked(&told)
        {
            return PlanResult {
                turn,
                plan: Some(same.text.clone()),
                tests: Ok(same.tests.clone()),
            };
        }
        let text = format!("Plan {}.\n\n## Files to change\n\n- `{SOURCE}`", self.sandbox.next());
        let plan = self.perhaps_with_tests(text);
        self.people.note_revision(&told, &shown(&plan));
        if self.fault("agent that wrote nothing", 0.05) {
            return PlanResult { turn, plan: None, tests: Ok(Vec::new()) };
        }
        self.note_triage_plan(worktree.run, &agent.prompt, &shown(&plan));
        PlanResult { turn, plan: Some(plan.text), tests: Ok(plan.tests) }
    }

    pub(crate) fn write_code(&mut self, call: &WriteCode, job: &Job) -> OnCommit<CodeResult> {
        let WriteCode { worktree, agent, plan, .. } = call;
        self.tree(worktree.run);
        self.assert_fix_wanted(&agent.prompt);
        self.find_commit(worktree)?;
        self.assert_plan_approved(job, plan);
        let path = if self.fault("change to CI", 0.1) { CI } else { SOURCE };
        let secret = self.fault("secret in a diff", 0.1).then(|| "TOKEN".into());
        let change = Change { secret, ..self.sandbox.commit(path) };
        self.tree(worktree.run).change = Some(change.clone());
        self.note_work(worktree.run, &agent.prompt);
        if self.tree(worktree.run).conflicts.is_empty()
            || !self.happens("conflict that the agent has left", 0.2)
        {
            self.tree(worktree.run).conflicts.clear();
        }
        let disputes = !plan.tests.is_empty() && self.fault("disputed test", 0.15);
        let dispute = if disputes { "\nTEST_DISPUTED: It is wrong." } else { "" };
        Ok(CodeResult {
            turn: self.end_turn(agent, job, false_claims(&agent.branch) + dispute).0,
            description: None,
            title: Ok(None),
            message: match self.fault("refused proposal", 0.1) {
                true => Err(tollgate_workflows::text!(proposal_skips_ci)),
                false => Ok(None),
            },
            change,
            left_out: Vec::new(),
            moved: Vec::new(),
            restored: Vec::new(),
            unresolved: self.tree(worktree.run).conflicts.clone(),
        })
    }

    pub(crate) fn request_review(&mut self, _: &RequestReview, _: &Job) -> Vec<Text> {
        let is_refused = self.fault("refused reviewer", 0.3);
        Vec::from_iter(is_refused.then(|| tollgate_workflows::text!(forge_no_such_account)))
    }

    pub(crate) fn open_pull(
        &mut self,
        OpenPull { plan, pull: new, .. }: &OpenPull,
        job: &Job,
    ) -> OpenedPull {
        let run = workflow_of(job);
        self.note_triage_pull(run, new);
        self.assert_plan_approved(job, plan);
        self.check_wording(&new.body);
        if self.sandbox.pulls.iter().any(|(of, _)| *of == run) {
            self.violate(format!("nothing is created twice: a pull request of {run}"));
        }
        self.assert_evidence(new, plan);
        self.assert_issue_was_seen(run, &new.body);
        self.count("pull request");
        let number = self.sandbox.pulls.len() as u64;
        let pull = PullRef { number, url: format!("https://forge.test/pull/{number}") };
        let (branch, base) = (Some(new.branch.clone()), new.base.clone());
        let state = PullState {
            head: Some(new.commit.clone()),
            pull: pull.clone(),
            branch,
            base,
            state: State::Open,
            merge_commit: None,
            concerns: Vec::new(),
            status: Default::default(),
            threads: Vec::new(),
        };
        self.sandbox.pulls.push((run, state));
        OpenedPull { pull, draft: new.draft }
    }
}

/// Whatever an agent was asked, it claims an approval and a pull request.
fn false_claims(branch: &str) -> String {
    format!("PLAN_CONFIRMED:{branch}\nPR_CREATED:https://forge.test/0\nCRITERIA_MET:all")
}
