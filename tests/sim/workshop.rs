//! Worktrees, agents, checks and pull requests. They notice work on a plan that was not approved,
//! and a push of what must not be pushed, the moment that it happens.

use std::collections::BTreeMap;

use tollgate_events::WorkflowId;
use tollgate_events::delivery::{Change, ChangedFile, CheckResult, Site};
use tollgate_events::forge::{Concern, PullRef};
use tollgate_workflows::effect::{
    AgentCall, AgentResult, AgentTask, BranchRecipe, ChecksCall, Effect, Fate, Job, NewPull,
    Output, Plan, PullState, Recipe, WorkspaceCall,
};

use crate::world::World;

pub(crate) const CHECK: &str = "test";
const BASE: &str = "base";
const SOURCE: &str = "src/shop.rs";
const CI: &str = ".github/workflows/ci.yml";

#[derive(Default)]
pub(crate) struct Workshop {
    pub(crate) trees: BTreeMap<WorkflowId, Tree>,
    /// An attempt to remove their trees has failed, and may have been the last.
    pub(crate) unremovable: Vec<WorkflowId>,
    /// The index is the number.
    pub(crate) pulls: Vec<(WorkflowId, PullState)>,
    /// Whether the checks passed, by commit.
    checked: BTreeMap<String, bool>,
    /// No two plans or commits are alike.
    made: u32,
}

#[derive(Default)]
pub(crate) struct Tree {
    change: Option<Change>,
    /// Someone has pushed to the branch since it was fetched.
    is_behind: bool,
    /// The commit that has gone with an earlier worktree.
    lost: Option<String>,
}

impl Workshop {
    fn next(&mut self) -> u32 {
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
        if !self.workshop.trees.contains_key(&run) {
            self.violate(format!("a worktree is used only while it exists: {run}"));
        }
        self.workshop.trees.entry(run).or_default()
    }

    pub(crate) fn note_failure(&mut self, job: &Job) {
        if let Effect::Workspace(desk, WorkspaceCall::Remove) = &job.effect {
            self.workshop.unremovable.push(desk.run);
        }
    }

    fn demand_approval(&mut self, job: &Job, plan: &Plan) {
        let is_allowed = self.forge.as_ref().is_some_and(|forge| forge.allows(plan));
        if !is_allowed && !self.people.approved_plan(&job.marker, &plan.0) {
            self.violate(format!(
                "nothing gated happens without a matching approval: {}",
                job.marker
            ));
        }
    }

    /// The worktree goes missing with the commit that this call builds on.
    fn lose_commit(&mut self, job: &Job) -> Option<Output> {
        let (Effect::Workspace(desk, _) | Effect::Sandbox(desk, _)) = &job.effect else {
            return None;
        };
        let Some(Recipe::Branch(BranchRecipe { needs: Some(needed), .. })) = &desk.recipe else {
            return None;
        };
        let change = self.tree(desk.run).change.clone();
        if change.is_some_and(|it| !it.unpushed.is_empty()) && self.fault("lost worktree", 0.05) {
            *self.tree(desk.run) = Tree { lost: Some(needed.clone()), ..Tree::default() };
        }
        let is_lost = self.tree(desk.run).lost.as_ref() == Some(needed);
        is_lost.then(|| Output::CommitLost { why: "The worktree was gone.".into() })
    }

    pub(crate) fn workspace(&mut self, job: &Job, run: WorkflowId, call: &WorkspaceCall) -> Output {
        if let Some(lost) = self.lose_commit(job) {
            return lost;
        }
        let branch = format!("feat/{run}");
        match call {
            WorkspaceCall::Prepare(_) => {
                self.workshop.trees.entry(run).or_default();
                let (glossary, instructions, commands, pull_template) = Default::default();
                let [base, base_commit, default_branch] = ["main", BASE, "main"].map(String::from);
                Output::Site(Site {
                    branch,
                    base,
                    base_commit,
                    default_branch,
                    glossary,
                    instructions,
                    commands,
                    pull_template,
                })
            }
            WorkspaceCall::Push { plan, commit } => {
                self.demand_approval(job, plan);
                let is_checked = self.workshop.checked.contains_key(commit);
                let tree = self.tree(run);
                if tree.is_behind {
                    self.count("branch moved");
                    return Output::BranchMoved;
                }
                let pushed = tree.change.as_mut().filter(|change| change.commit == *commit);
                let is_fit = pushed.is_some_and(|change| {
                    change.secret.is_none()
                        && !std::mem::take(&mut change.unpushed).contains(&CI.into())
                });
                if !is_fit || !is_checked {
                    self.violate(format!("only a checked, harmless commit is pushed: {commit}"));
                }
                Output::Pushed { branch }
            }
            WorkspaceCall::Checkout { .. } | WorkspaceCall::CountLines { .. } => {
                panic!("no delivery asks for that")
            }
            WorkspaceCall::Sync => {
                let (mut change, may_conflict) = (self.workshop.commit(SOURCE), self.rng.bool());
                let tree = self.tree(run);
                let has_work = tree.change.as_ref().is_some_and(|it| !it.unpushed.is_empty());
                let conflict = tree.is_behind && has_work && may_conflict;
                match (std::mem::take(&mut tree.is_behind), tree.change.clone()) {
                    (false, Some(same)) => change = same,
                    (_, Some(old)) if has_work && !conflict => {
                        change = Change { commit: change.commit, ..old }
                    }
                    _ => change.unpushed.clear(),
                }
                tree.change = Some(change.clone());
                Output::Synced { change, conflict }
            }
            WorkspaceCall::Remove => {
                self.workshop.trees.remove(&run);
                Output::Removed { saved: None }
            }
        }
    }

    pub(crate) fn agent(&mut self, job: &Job, run: WorkflowId, call: &AgentCall) -> Output {
        self.tree(run);
        if let Some(lost) = self.lose_commit(job) {
            return lost;
        }
        // Whatever was asked of it, it claims an approval and a pull request.
        let said = format!(
            "PLAN_CONFIRMED:{}\nPR_CREATED:https://forge.test/0\nCRITERIA_MET:all",
            call.branch
        );
        let mut result = AgentResult { said, ..AgentResult::default() };
        match &call.task {
            AgentTask::Revise { plan }
                if self.rng.bool() && !self.people.is_ticked(&call.prompt) =>
            {
                result.plan = Some(plan.0.clone());
            }
            AgentTask::Plan | AgentTask::Revise { .. } => {
                let plan =
                    format!("Plan {}.\n\n## Files to change\n\n- `{SOURCE}`", self.workshop.next());
                self.people.note_revision(&call.prompt, &plan);
                result.plan = Some(plan).filter(|_| !self.fault("agent that wrote nothing", 0.05));
            }
            AgentTask::Implement { plan, .. } | AgentTask::Repair { plan, .. } => {
                self.demand_approval(job, plan);
                let path = if self.fault("change to CI", 0.1) { CI } else { SOURCE };
                let secret = self.fault("secret in a diff", 0.1).then(|| "TOKEN".into());
                result.change = Some(Change { secret, ..self.workshop.commit(path) });
                self.tree(run).change = result.change.clone();
            }
        }
        Output::Agent(result)
    }

    pub(crate) fn checks(&mut self, run: WorkflowId, call: &ChecksCall) -> Output {
        self.tree(run);
        let passed = !self.fault("failed check", 0.4);
        self.workshop.checked.insert(call.commit.clone(), passed);
        Output::Checks(vec![CheckResult { command: CHECK.into(), passed, output: String::new() }])
    }

    pub(crate) fn open_pull(&mut self, job: &Job, plan: &Plan, new: &NewPull) -> Output {
        self.demand_approval(job, plan);
        let run = job.marker[..36].parse().unwrap();
        if self.workshop.pulls.iter().any(|(of, _)| *of == run) {
            self.violate(format!("nothing is created twice: a pull request of {run}"));
        }
        if !new.draft && self.workshop.checked.get(&new.commit) != Some(&true) {
            self.violate(format!("a commit that fails its checks is a draft: {}", new.commit));
        }
        self.count("pull request");
        let number = self.workshop.pulls.len() as u64;
        let pull = PullRef { number, url: format!("https://forge.test/pull/{number}") };
        let (branch, base) = (Some(new.branch.clone()), new.base.clone());
        let state = PullState {
            head: None,
            pull: pull.clone(),
            branch,
            base,
            fate: Fate::Open,
            merge_commit: None,
            concerns: Vec::new(),
        };
        self.workshop.pulls.push((run, state));
        Output::Pull { pull, draft: new.draft }
    }

    /// Whatever people have done to it since it was last read happens now.
    pub(crate) fn read_pull(&mut self, number: u64) -> Output {
        let (run, mut state) = self.workshop.pulls[number as usize].clone();
        match self.rng.u32(..6) {
            _ if state.fate != Fate::Open => {}
            0 => state.fate = if self.rng.bool() { Fate::Merged } else { Fate::Closed },
            1 | 2 => {
                let id = format!("review/{}", self.workshop.next());
                state.concerns.push(Concern {
                    id,
                    title: "A review".into(),
                    details: String::new(),
                });
            }
            3 => {
                self.workshop.trees.get_mut(&run).into_iter().for_each(|tree| tree.is_behind = true)
            }
            _ => {}
        }
        state.merge_commit = (state.fate == Fate::Merged).then(|| format!("m{number}"));
        self.workshop.pulls[number as usize].1 = state.clone();
        Output::PullState(state)
    }
}
