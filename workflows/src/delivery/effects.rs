//! The owed work, in full.

use super::order::{issue_branch, kind_of};
use super::*;
use crate::Approved;
use crate::effect::{
    AgentCall, AgentTask, BranchRecipe, ChecksCall, Desk, ForgeCall, Preparation, Recipe,
    SandboxCall, Topic, WorkspaceCall,
};

const MAX_GLOSSARY_CHARS: usize = 12_000;

impl Delivery {
    pub(super) fn effect_for(&self, key: &str, context: &Context) -> Option<Effect> {
        let recipe = self.recipe(key, context).map(Recipe::Branch);
        let desk = Desk { run: context.id, repo: self.repo.clone(), name: None, recipe };
        let forge = |call| Effect::Forge(self.repo.clone(), call);
        let approved = || self.approved_plan(context);
        Some(match (key, &self.stage) {
            (ISSUE, _) => forge(ForgeCall::ReadIssue { number: self.number }),
            (SEEK, _) => forge(takeover::open_pulls()),
            (CLOSE, _) => forge(ForgeCall::CloseIssue { number: self.number }),
            (OPEN, _) => {
                forge(ForgeCall::OpenPull { plan: approved()?, pull: self.new_pull(context)? })
            }
            (VERIFY, Stage::Verifying { number }) => {
                forge(ForgeCall::ReadPull { number: *number, seen: Vec::new() })
            }
            (POLL, _) => {
                let pull = self.pull.as_ref()?;
                forge(ForgeCall::ReadPull {
                    number: pull.at.number,
                    seen: pull.seen.iter().cloned().collect(),
                })
            }
            _ if key.starts_with(COMMENT) => forge(ForgeCall::Comment {
                on: Topic::Pull(self.pull.as_ref()?.at.number),
                body: self.receipt(context)?,
            }),

            (TELL_PARENT, _) => self.telling_its_parent(context)?,
            _ if key.starts_with(TELL) => self.shares.as_ref()?.sending()?,

            (PREPARE, _) => {
                Effect::Workspace(desk, WorkspaceCall::Prepare(self.preparation(context)?))
            }
            (PUSH, _) => {
                let commit = self.round.change.as_ref()?.commit.clone();
                Effect::Workspace(desk, WorkspaceCall::Push { plan: approved()?, commit })
            }
            (SYNC, _) => Effect::Workspace(desk, WorkspaceCall::Sync),
            (REMOVE, _) => Effect::Workspace(desk, WorkspaceCall::Remove),

            (CHECKS, Stage::Checking { commit }) => {
                let WorkPolicy { setup, checks, .. } = context.policy.of(&self.repo).work.clone();
                let (commit, time_limit) = (commit.clone(), context.policy.delivery.check_time);
                Effect::Sandbox(
                    desk,
                    SandboxCall::Checks(ChecksCall { commit, setup, checks, time_limit }),
                )
            }
            _ => Effect::Sandbox(desk, SandboxCall::Agent(self.agent_call(context)?)),
        })
    }

    pub(super) fn approved_plan(&self, context: &Context) -> Option<Approved<Plan>> {
        match self.authority.as_ref()? {
            Authority::Person(_) => context.approved(PLAN_GATE, self.plan.clone()),
            Authority::Policy(digest) => Approved::by_policy(self.plan.clone(), *digest),
        }
    }

    pub(super) fn wanted_branch(&self, context: &Context) -> Option<String> {
        let (issue, settings) = (self.issue.as_ref()?, context.policy.of(&self.repo));
        Some(match (&self.shares, &self.tasked) {
            (Some(shares), _) => shares.branch.clone(),
            (_, Some(tasked)) => tasked.branch(),
            _ => issue_branch(kind_of(issue, &settings), self.number),
        })
    }

    fn recipe(&self, key: &str, context: &Context) -> Option<BranchRecipe> {
        let (site, change) = (self.site.as_ref()?, self.round.change.as_ref());
        let pushed = self.pull.as_ref().and_then(|pull| pull.head.as_ref());
        let needs = match key {
            CHECKS | PUSH => change,
            // These go on from wherever the remote's branch is, unless there is unpushed work.
            REPAIR | SYNC => {
                change.filter(|it| !it.unpushed.is_empty() && Some(&it.commit) != pushed)
            }
            _ => None,
        };
        // Once there is a pull request, the text is out and the work is of use without the issue.
        let passes_text_on =
            self.pull.is_none() && [REVISE, IMPLEMENT, REPAIR, PUSH].contains(&key);
        Some(BranchRecipe {
            issues: if passes_text_on { self.numbers() } else { Vec::new() },
            wanted: self.wanted_branch(context)?,
            branch: site.branch.clone(),
            base: site.base.clone(),
            base_commit: site.base_commit.clone(),
            is_published: self.pull.is_some() || !self.pushed.is_empty(),
            pushed: pushed.cloned(),
            needs: needs.map(|change| change.commit.clone()),
        })
    }

    fn preparation(&self, context: &Context) -> Option<Preparation> {
        let (issue, settings) = (self.issue.as_ref()?, context.policy.of(&self.repo));
        let commands = settings.work.prompts.values().filter_map(|prompt| match prompt {
            Prompt::Command(name) => Some(name.clone()),
            Prompt::Text(_) => None,
        });
        let lost = self.lost_pull.as_ref();
        Some(Preparation {
            branch: self.wanted_branch(context)?,
            takes_over: lost.map(|it| it.branch.clone()),
            base: lost.map(|it| it.base.clone()).or_else(|| settings.work.base.clone()),
            glossary: settings.glossary.clone(),
            query: format!("{}\n{}", issue.title, issue.body),
            max_glossary_chars: MAX_GLOSSARY_CHARS,
            commands: commands.collect(),
        })
    }

    fn agent_call(&self, context: &Context) -> Option<AgentCall> {
        let times = &context.policy.delivery;
        let approved = || self.approved_plan(context);
        let subject = match self.round.task {
            None => self.pull_title(context)?,
            Some(_) => "Follow up on the pull request".into(),
        };
        let message = format!("{subject}\n\n{}", self.references("Refs"));
        let (task, time_limit) = match self.stage {
            Stage::Planning => (AgentTask::Plan, times.plan_time),
            Stage::Revising { .. } | Stage::Extending => {
                (AgentTask::Revise { plan: self.plan.clone() }, times.revise_time)
            }
            Stage::Implementing => {
                (AgentTask::Implement { plan: approved()?, message }, times.implement_time)
            }
            Stage::Repairing { .. } => {
                (AgentTask::Repair { plan: approved()?, message }, times.implement_time)
            }
            _ => return None,
        };
        Some(AgentCall {
            agent: self.agent.clone(),
            prompt: self.prompt(task.stage(), context)?,
            task,
            issue: self.number,
            branch: self.site.as_ref()?.branch.clone(),
            time_limit,
        })
    }
}
