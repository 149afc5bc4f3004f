//! The rules of the `delivery` workflow, and the steps that its stories are told in.

mod budget;
mod checks;
mod following;
mod plans;
mod pulls;
mod reading;
mod shares;
mod takeover;
mod tasks;

use std::time::Duration;

use tollgate_events::delivery::{Change, ChangedFile, CheckResult, Site};
use tollgate_events::forge::{Concern, Issue, PullRef};
use tollgate_events::run::{FaultKind, Status};

use super::steps::*;
use super::story::{Step, Story, given};
use crate::delivery::{AgentPolicy, Brief};
use crate::effect::*;
use crate::{Answer, Input, Refusal, Start};

const CHECK: &str = "./check.sh --all";
const SOURCE: &str = "src/export.rs";
const PLAN: &str = "## Summary\n\nExport them.\n\n## Files to change\n\n- `src/export.rs`\n- `Makefile`\n\n\
                    ## Acceptance criteria\n\n- [ ] It exports\n- [ ] It is fast";

fn set_up() -> Step {
    all([
        setting(|story| {
            story.policy.delivery.agents = [("default".into(), AgentPolicy::default())].into()
        }),
        configured(|repo| repo.work.checks = vec![CHECK.into()]),
    ])
}

fn deliver(by: Role) -> Step {
    let start = Brief::new(7, None).start(by.origin());
    input(Input::Start(Start { groups: by.caller().groups, ..start }))
}

fn issue_read(change: impl FnOnce(&mut Issue)) -> Step {
    let mut read = Issue {
        at: issue(7),
        title: "Export orders".into(),
        body: "As CSV.".into(),
        labels: vec![],
        open: true,
    };
    change(&mut read);
    done("issue", Output::Issue(read))
}

fn prepared(change: impl FnOnce(&mut Site)) -> Step {
    let [branch, base, base_commit, default_branch] =
        ["feat/issue/7", "main", "base", "main"].map(String::from);
    let (glossary, instructions, commands, pull_template) = Default::default();
    let mut site = Site {
        branch,
        base,
        base_commit,
        default_branch,
        glossary,
        instructions,
        commands,
        pull_template,
    };
    change(&mut site);
    done("prepare", Output::Site(site))
}

fn planning_in(change: impl FnOnce(&mut Site)) -> Step {
    all([set_up(), deliver(APPROVER), issue_read(|_| {}), prepared(change)])
}

fn wrote(key: &str, plan: &str, said: &str) -> Step {
    let result =
        AgentResult { said: said.into(), plan: Some(plan.into()), ..AgentResult::default() };
    done(key, Output::Agent(result))
}

fn planned() -> Step {
    all([planning_in(|_| {}), wrote("plan", PLAN, "")])
}

fn approve(by: Role, revision: u32) -> Step {
    choose(by, "plan", revision, "approve")
}

fn filled_in(by: Role, gate: &str, revision: u32, choice: &str, values: &[(&str, &str)]) -> Step {
    let values = values.iter().map(|(name, text)| (name.to_string(), text.to_string())).collect();
    input(Input::Answer(Answer { values, ..answer(by, gate, revision, choice) }))
}

fn approved() -> Step {
    all([planned(), approve(APPROVER, 1)])
}

/// Of ten lines in each file, none of it pushed.
fn change(commit: &str, paths: &[&str]) -> Change {
    let files =
        paths.iter().map(|path| ChangedFile { path: path.to_string(), lines: Some(10) }).collect();
    let unpushed = paths.iter().map(|path| path.to_string()).collect();
    Change { commit: commit.into(), files, unpushed, secret: None }
}

fn worked_and_said(key: &str, change: Change, said: &str) -> Step {
    let result = AgentResult { said: said.into(), change: Some(change), ..AgentResult::default() };
    done(key, Output::Agent(result))
}

fn worked(key: &str, commit: &str, paths: &[&str]) -> Step {
    worked_and_said(key, change(commit, paths), "CRITERIA_MET:all")
}

/// Also makes sure of which commit is being checked.
fn checked(commit: &'static str, passed: bool) -> Step {
    Box::new(move |story| {
        let Effect::Sandbox(_, SandboxCall::Checks(call)) = story.job("checks").effect else {
            panic!()
        };
        assert_eq!(call.commit, commit);
        let result =
            CheckResult { command: CHECK.into(), passed, output: format!("Output of {commit}") };
        done("checks", Output::Checks(vec![result]))(story)
    })
}

fn pushed() -> Step {
    done("push", Output::Pushed { branch: "feat/issue/7".into() })
}

fn pull() -> PullRef {
    PullRef { number: 8, url: "https://forge.test/pull/8".into() }
}

/// From an approved plan to a pull request at rest.
fn published(said: &str) -> Step {
    let opened = done("pull", Output::Pull { pull: pull(), draft: false });
    all([
        worked_and_said("implement", change("c1", &[SOURCE]), said),
        checked("c1", true),
        pushed(),
        opened,
    ])
}

fn state(fate: Fate, concerns: &[&str]) -> PullState {
    let concern = |id: &&str| Concern {
        id: id.to_string(),
        title: "It failed".into(),
        details: format!("Details of {id}"),
    };
    let concerns = concerns.iter().map(concern).collect();
    PullState {
        head: Some("c1".into()),
        merge_commit: None,
        pull: pull(),
        branch: Some("feat/issue/7".into()),
        base: "main".into(),
        fate,
        concerns,
    }
}

fn polled(state: PullState) -> Step {
    all([input(Input::Nudge), done("poll", Output::PullState(state))])
}

fn removed() -> Step {
    done("remove", Output::Removed { saved: None })
}

impl Story {
    #[track_caller]
    fn agent_call(&self, key: &str) -> AgentCall {
        let Effect::Sandbox(_, SandboxCall::Agent(call)) = self.job(key).effect else {
            panic!("{key} runs no agent")
        };
        call
    }

    #[track_caller]
    fn then_prompts(self, key: &str, words: &str) -> Self {
        let prompt = self.agent_call(key).prompt;
        assert!(prompt.contains(words), "{words:?} is not in:\n{prompt}");
        self
    }

    #[track_caller]
    fn new_pull(&self) -> NewPull {
        let Effect::Forge(_, ForgeCall::OpenPull { pull, .. }) = self.job("pull").effect else {
            panic!()
        };
        pull
    }

    #[track_caller]
    fn then_opens(self, draft: bool, words: &str) -> Self {
        let pull = self.new_pull();
        assert!(pull.body.contains(words), "{words:?} is not in:\n{}", pull.body);
        assert_eq!(pull.draft, draft, "{}", pull.body);
        self
    }
}
