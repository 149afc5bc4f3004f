//! The rules of the `delivery` workflow, and the steps that its stories are told in.

mod acceptance;
mod base;
mod budget;
mod checks;
mod conventions;
mod discussion;
mod following;
mod groups;
mod plans;
mod proof;
mod pulls;
mod questions;
mod reading;
mod rereading;
mod reviews;
mod setup;
mod takeover;
mod tasks;
mod templates;

use std::time::Duration;

use tollgate_events::conventions::Conventions;
use tollgate_events::delivery::DeliveryEvent;
use tollgate_events::forge::{Issue, PullRef};
use tollgate_events::run::{FailureKind, Status};
use tollgate_events::worktree::{Change, ChangedFile, CheckResult, WorktreeInfo};

use super::steps::*;
use super::story::{Step, Story, given};
use crate::card::View;
use crate::delivery::{AgentPolicy, Params};
use crate::effect::*;
use crate::{Answer, Entitled, Input, Refusal, Start, Text, english, text};

const CHECK: &str = "./check.sh --all";
const SOURCE: &str = "src/export.rs";
const PLAN: &str = "## Summary\n\nExport them.\n\n## Files to change\n\n- `src/export.rs`\n- `Makefile`\n\n\
                    ## Acceptance criteria\n\n- [ ] It exports\n- [ ] It is fast";

fn set_up() -> Step {
    all([
        setting(|story| {
            story.policy.delivery.agents = [("default".into(), AgentPolicy::default())].into()
        }),
        configured(|repo| (repo.work.checks, repo.work.has_commands) = (vec![CHECK.into()], true)),
    ])
}

fn deliver(by: User) -> Step {
    let start = Params::new(7, None).start(by.origin());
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
    done("issue", TypedIssue { issue: read, issue_type: None })
}

fn prepared(change: impl FnOnce(&mut WorktreeInfo)) -> Step {
    prepared_under(Conventions::default(), change)
}

fn prepared_under(conventions: Conventions, change: impl FnOnce(&mut WorktreeInfo)) -> Step {
    let [branch, base, base_commit, default_branch] =
        ["feat/issue/7", "main", "base", "main"].map(String::from);
    let (glossary, instructions, commands, pull_template) = Default::default();
    let mut worktree = WorktreeInfo {
        branch,
        base,
        base_commit,
        default_branch,
        glossary,
        instructions,
        commands,
        pull_template,
    };
    change(&mut worktree);
    done("prepare", PreparedWorktree { worktree, conventions })
}

fn planning_in(change: impl FnOnce(&mut WorktreeInfo)) -> Step {
    all([set_up(), deliver(APPROVER), issue_read(|_| {}), prepared(change)])
}

/// The agent has had all that its prompt had, and nothing more.
fn turn_of(story: &Story, key: &str, said: &str) -> AgentTurn {
    AgentTurn { said: said.into(), heard: story.agent_call(key).through, session: None }
}

fn wrote(key: &str, plan: &str, said: &str) -> Step {
    let [key, plan, said] = [key, plan, said].map(String::from);
    Box::new(move |story| {
        let turn = turn_of(story, &key, &said);
        let result = PlanResult { turn, plan: Some(plan), tests: Ok(Vec::new()) };
        // An agent that knows no better writes the same again when its plan comes back.
        all([done(&key, result.clone()), if_returned(&key, result), nothing_overlaps()])(story)
    })
}

fn if_returned(key: &str, result: PlanResult) -> Step {
    let key = key.to_owned();
    Box::new(move |story| match story.events().last() {
        Some(DeliveryEvent::PlanReturned { .. }) => done(&key, result)(story),
        _ => Ok(()),
    })
}

fn nothing_overlaps() -> Step {
    all([
        if_pending("other_runs", Vec::<Vec<View>>::new()),
        if_pending("other_pulls", Vec::<Overlap>::new()),
    ])
}

fn if_pending(key: &str, output: impl OutputValue) -> Step {
    let (key, step) = (key.to_owned(), done(key, output));
    Box::new(move |story| {
        let is_pending = story.run.running().into_values().any(|it| *it == key);
        if is_pending { step(story) } else { Ok(()) }
    })
}

fn planned() -> Step {
    all([planning_in(|_| {}), wrote("plan", PLAN, "")])
}

fn approve(by: User, revision: u32) -> Step {
    choose(by, "plan", revision, "approve")
}

fn filled_in(by: User, gate: &str, revision: u32, choice: &str, values: &[(&str, &str)]) -> Step {
    let values = values.iter().map(|(name, text)| (name.to_string(), text.to_string())).collect();
    input(Input::Answer(Answer { values, ..answer(by, gate, revision, choice) }))
}

pub(super) fn approved() -> Step {
    all([planned(), approve(APPROVER, 1)])
}

/// Of ten lines in each file, none of it pushed.
fn change(commit: &str, paths: &[&str]) -> Change {
    let files =
        paths.iter().map(|path| ChangedFile { path: path.to_string(), lines: Some(10) }).collect();
    let unpushed = paths.iter().map(|path| path.to_string()).collect();
    Change { commit: commit.into(), files, unpushed, secret: None }
}

/// The work has found the commit that it builds on.
fn built_on(key: &str, output: impl OutputValue) -> Step {
    done(key, Ok::<_, CommitLost>(output))
}

/// Neither the base nor the branch has moved.
fn in_sync(change: Change) -> Synced {
    Synced {
        change,
        conflict: false,
        base_commit: "base".into(),
        merge: None,
        base_conflicts: Vec::new(),
    }
}

fn code(change: Change, said: &str) -> CodeResult {
    let (title, message) = (Ok(None), Ok(None));
    CodeResult {
        turn: AgentTurn { said: said.into(), ..AgentTurn::default() },
        description: None,
        title,
        message,
        change,
        left_out: Vec::new(),
        moved: Vec::new(),
        restored: Vec::new(),
        unresolved: Vec::new(),
    }
}

fn worked_and_said(key: &str, change: Change, said: &str) -> Step {
    let [key, said] = [key, said].map(String::from);
    Box::new(move |story| {
        built_on(&key, CodeResult { turn: turn_of(story, &key, &said), ..code(change, "") })(story)
    })
}

fn worked(key: &str, commit: &str, paths: &[&str]) -> Step {
    worked_and_said(key, change(commit, paths), "CRITERIA_MET:all")
}

fn check_result(commit: &str, passed: bool) -> Vec<CheckResult> {
    vec![CheckResult { command: CHECK.into(), passed, output: format!("Output of {commit}") }]
}

/// Also makes sure of which commit is being checked.
fn checked_as(commit: &'static str, checked: Checked) -> Step {
    Box::new(move |story| {
        assert_eq!(story.checks_call().commit, commit);
        built_on("checks", checked)(story)
    })
}

/// The base is checked only for a failure, and only once.
fn checked_beside(commit: &'static str, passed: bool, base_passes: bool) -> Step {
    Box::new(move |story| {
        let asks = !passed && !story.checks_call().proof.unwrap().knows_base;
        let (results, on_base) =
            (check_result(commit, passed), asks.then(|| check_result("base", base_passes)));
        checked_as(commit, Checked { results, on_base, ..Checked::default() })(story)
    })
}

fn checked(commit: &'static str, passed: bool) -> Step {
    checked_beside(commit, passed, true)
}

fn fails_like_the_base(commit: &'static str) -> Step {
    checked_beside(commit, false, false)
}

/// An open pull request gets its verdict too.
fn pushed() -> Step {
    let push = built_on("push", Pushed::To { branch: "feat/issue/7".into() });
    all([push, if_pending("commit_status", ()), if_pending("receipt", ())])
}

fn opened(draft: bool) -> Step {
    all([done("pull", OpenedPull { pull: pull(), draft }), if_pending("commit_status", ())])
}

fn pull() -> PullRef {
    PullRef { number: 8, url: "https://forge.test/pull/8".into() }
}

/// From an approved plan to a pull request at rest.
fn published(said: &str) -> Step {
    all([
        worked_and_said("implement", change("c1", &[SOURCE]), said),
        checked("c1", true),
        pushed(),
        opened(false),
    ])
}

fn open() -> Step {
    all([approved(), published("CRITERIA_MET:all")])
}

fn synced(commit: &str, conflict: bool) -> Step {
    built_on("sync", Synced { conflict, ..in_sync(pushed_change(commit)) })
}

fn pushed_change(commit: &str) -> Change {
    Change { unpushed: vec![], ..change(commit, &[SOURCE]) }
}

/// From here on, only a step answers a look at the base or at the review's threads.
fn busy_forge() -> Step {
    setting(|story| story.forge_is_quiet = false)
}

fn pull_state(state: State, concerns: &[&str]) -> PullState {
    let concern = |id: &&str| Concern {
        ids: vec![id.to_string()],
        kind: ConcernKind::FailedCi,
        title: "It failed".into(),
        details: format!("Details of {id}"),
    };
    let head = concerns.iter().find_map(|id| id.strip_prefix("ci/")).unwrap_or("c1");
    let concerns = concerns.iter().map(concern).collect();
    PullState {
        head: Some(head.into()),
        merge_commit: None,
        pull: pull(),
        branch: Some("feat/issue/7".into()),
        base: "main".into(),
        state,
        concerns,
        status: Default::default(),
        threads: Vec::new(),
    }
}

fn polled(state: PullState) -> Step {
    done("poll", state)
}

fn removed() -> Step {
    done("remove", None::<String>)
}

impl Story {
    /// The answer to a running look at the base, the review's threads or the issue, with no news.
    pub(super) fn nothing_new(&self) -> Option<Step> {
        let key = self.running_key(|key| ["base", "threads", "last_look"].contains(&key))?;
        let work = self.events().filter_map(|event| match event {
            DeliveryEvent::Worked { change, .. } | DeliveryEvent::Synced { change } => {
                Some(Some(change))
            }
            DeliveryEvent::CommitLost {} => Some(None),
            _ => None,
        });
        Some(match &*key {
            "base" => built_on(&key, in_sync(work.last().flatten().unwrap_or(change("base", &[])))),
            "last_look" => done(&key, None::<crate::effect::ForgeNews>),
            _ => done(&key, pull_state(State::Open, &[])),
        })
    }

    #[track_caller]
    fn agent_call(&self, key: &str) -> AgentCall {
        match self.job(key).effect {
            Effect::Sandbox(SandboxCall::WritePlan(call)) => call.agent,
            Effect::Sandbox(SandboxCall::WriteCode(call)) => call.agent,
            other => panic!("{other:?} runs no agent"),
        }
    }

    #[track_caller]
    fn checks_call(&self) -> ChecksCall {
        let Effect::Sandbox(SandboxCall::RunChecks(call)) = self.job("checks").effect else {
            panic!()
        };
        call.checks
    }

    #[track_caller]
    fn implementation(&self) -> WriteCode {
        let Effect::Sandbox(SandboxCall::WriteCode(call)) = self.job("implement").effect else {
            panic!()
        };
        call
    }

    #[track_caller]
    fn preparation(&self) -> Preparation {
        let Effect::Workspace(WorkspaceCall::Prepare(call)) = self.job("prepare").effect else {
            panic!()
        };
        call.wanted
    }

    #[track_caller]
    fn then_prompts(self, key: &str, words: &str) -> Self {
        let prompt = self.agent_call(key).prompt;
        assert!(prompt.contains(words), "{words:?} is not in:\n{prompt}");
        self
    }

    #[track_caller]
    fn new_pull(&self) -> NewPull {
        let Effect::Forge(ForgeCall::OpenPull(OpenPull { pull, .. })) = self.job("pull").effect
        else {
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
