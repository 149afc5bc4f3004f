//! The rules of the `triage` workflow, and the steps that its stories are told in. The delivery
//! that makes a fix is only heard of here: its side is in `delivery::groups`.

mod entry;
mod fixing;
mod judging;
mod overtaken;

use serde_json::{Value, json};
use tollgate_events::delivery::MemberUpdate;
use tollgate_events::forge::{ForgeKind, Issue, IssueRef, PullRef, Repo};
use tollgate_events::run::{FailureKind, Status};

use super::steps::*;
use super::story::{Step, Story, given};
use crate::delivery::{AgentPolicy, FixUpdate};
use crate::effect::Role::{Member, Outsider, Own};
use crate::effect::*;
use crate::triage::{Triage, TriagePolicy};
use crate::{ChildEnd, Input, Start, Text, step_of};

const NEEDS_HUMAN: &str = "ai::needs-human";
const REAL: &str = "src/api.rs:12";
const LINK: &str = "See https://forge.test/acme/web/pull/12.";

fn settings() -> TriagePolicy {
    let web = Repo { forge: ForgeKind::Github, name: "acme/web".into() };
    TriagePolicy { sources: vec![web], project: Some("APP".into()), ..TriagePolicy::default() }
}

fn with(change: impl FnOnce(&mut TriagePolicy) + 'static) -> Step {
    configured(|repo| change(repo.triage.get_or_insert_with(settings)))
}

fn set_up() -> Step {
    let agents = [("default".into(), AgentPolicy::default())].into();
    all([setting(|story| story.policy.delivery.agents = agents), with(|_| {})])
}

/// Of issue 7, which a member has opened. Its labels are those that the actions leave.
fn history(body: &str, actions: &[(Role, IssueAction)]) -> IssueHistory {
    let mut labels = Vec::new();
    for (_, action) in actions {
        match action {
            IssueAction::Labelled(label) => labels.push(label.clone()),
            IssueAction::Unlabelled(label) => labels.retain(|it| it != label),
            _ => {}
        }
    }
    let at = IssueRef { number: 7, url: "https://forge.test/acme/shop/issues/7".into() };
    let issue = Issue { at, title: "Check orders".into(), body: body.into(), labels, open: true };
    let events =
        (1..).zip(actions.to_vec()).map(|(id, (by, action))| IssueEvent { id, by, action });
    IssueHistory { issue, author: Member, events: events.collect() }
}

fn plain() -> IssueHistory {
    history("It changed.", &[])
}

fn comment(by: Role, text: &str) -> (Role, IssueAction) {
    (by, IssueAction::Commented(text.into()))
}

fn label(by: Role, name: &str) -> (Role, IssueAction) {
    (by, IssueAction::Labelled(name.into()))
}

fn revised() -> IssueHistory {
    history("It changed.", &[comment(Member, "/triage the totals too")])
}

fn started(history: IssueHistory) -> Step {
    let start: Step = Box::new(move |story| {
        let of_repo = &story.policy.repos[0];
        let admission = of_repo.triage.as_ref().unwrap().admit(&history, &story.policy).unwrap();
        story.send(Input::Start(admission.start(&of_repo.repo, 0, &story.policy)))
    });
    all([set_up(), start])
}

fn side_effects_done() -> Step {
    setting(|story| drop(story.do_side_effects()))
}

fn checked_out() -> Step {
    done("checkout", String::from("c0"))
}

fn judging(history: IssueHistory) -> Step {
    all([started(history), side_effects_done(), checked_out()])
}

fn judgement(verdict: &str, rows: &[(&str, &str)]) -> Value {
    let row = |(at, result): &(&str, &str)| json!({ "criterion": "It copes", "location": at, "result": result });
    let evidence = Vec::from_iter(rows.iter().map(row));
    json!({ "verdict": verdict, "reason": "I read it.", "evidence": evidence, "risk": "low" })
}

fn said(text: impl ToString) -> Step {
    done("judge", PromptResult { text: text.to_string(), ..PromptResult::default() })
}

/// The one file that exists has 40 lines.
fn cited() -> Step {
    done("cite", LineCounts { commit: "c0".into(), lines: [("src/api.rs".into(), 40)].into() })
}

/// Up to the look at the issue that comes before any act.
fn answered(answer: Value) -> Step {
    all([said(answer), cited(), side_effects_done()])
}

fn looked(history: IssueHistory) -> Step {
    done("look", Some(history))
}

fn issue_is_gone() -> Step {
    done("look", None::<IssueHistory>)
}

fn ruled(verdict: &str) -> Step {
    all([judging(plain()), answered(judgement(verdict, &[(REAL, "met")])), looked(plain())])
}

fn seeking() -> Step {
    all([ruled("proceed"), done("ci", false)])
}

/// By a delivery that another issue has started.
fn being_fixed() -> Step {
    all([seeking(), done("join/1", true)])
}

fn updated(turn: u32, update: MemberUpdate) -> Step {
    input(*Input::message::<Triage>(FixUpdate { turn, update }))
}

fn pull() -> PullRef {
    PullRef { number: 8, url: "https://forge.test/pull/8".into() }
}

fn opened(unmet: Option<&str>) -> Step {
    updated(
        1,
        MemberUpdate::Opened { pull: pull(), unmet: unmet.map(|it| Text::Markdown(it.into())) },
    )
}

fn in_review() -> Step {
    all([being_fixed(), opened(None), side_effects_done()])
}

fn merged(history: IssueHistory) -> Step {
    all([updated(1, MemberUpdate::Ended { merged: true, is_whole: true }), looked(history)])
}

fn forge_shows(state: State) -> Step {
    let merge_commit = (state == State::Merged).then(|| "m1".into());
    let (branch, base, concerns) = (None, "main".into(), Vec::new());
    done(
        "merge",
        PullState {
            pull: pull(),
            branch,
            base,
            head: None,
            state,
            merge_commit,
            concerns,
            status: Default::default(),
            threads: Vec::new(),
        },
    )
}

impl Story {
    /// Lets each succeed, and returns a line for each.
    fn do_side_effects(&mut self) -> Vec<String> {
        const STEPS: [&str; 6] = ["comment", "label", "tracker", "close", "remove", "leave"];
        let mut lines = Vec::new();
        while let Some(key) = self.running_key(|key| STEPS.contains(&step_of(key))) {
            let step = step_of(&key).into();
            let (line, done) = match self.job(&key).effect {
                Effect::Forge(ForgeCall::Comment(call)) => (call.body, done(&key, ())),
                Effect::Forge(ForgeCall::Label(Label { add, remove, .. })) => {
                    (format!("+{} -{}", add.join(" +"), remove.join(" -")), done(&key, ()))
                }
                Effect::Tracker(TrackerCall::AddTodo(_)) => {
                    ("Todo".into(), done(&key, String::new()))
                }
                Effect::Tracker(_) => ("Done".into(), done(&key, None::<String>)),
                Effect::Workspace(_) => (step, done(&key, None::<String>)),
                Effect::Workflows(_) => (step, done(&key, true)),
                _ => (step, done(&key, ())),
            };
            lines.push(line);
            done(self).unwrap();
        }
        lines
    }

    /// All side effects that are due, in order, each by some of its words.
    #[track_caller]
    fn then_writes(mut self, expected: &[&str]) -> Self {
        let lines = self.do_side_effects();
        let fits = lines.iter().zip(expected).all(|(line, words)| line.contains(words));
        assert!(fits && lines.len() == expected.len(), "{expected:?} is not {lines:#?}");
        self
    }

    #[track_caller]
    fn then_calls_a_person(self, words: &str) -> Self {
        self.then_writes(&[words, "+ai::needs-human -ai::in-progress", "Todo"])
    }

    #[track_caller]
    fn then_ends(self, status: Status) -> Self {
        self.then_runs(&[]).then_rests(status)
    }

    #[track_caller]
    fn judge_prompt(&self) -> String {
        let Effect::Sandbox(SandboxCall::RunPrompt(call)) = self.job("judge").effect else {
            panic!("no agent is asked")
        };
        call.prompt.prompt
    }

    /// The key of the work that starts its delivery, that run's id, and its start.
    #[track_caller]
    pub(super) fn child(&self) -> (String, tollgate_events::WorkflowId, Start) {
        let key = self.running_key(|it| it.starts_with("kin/start")).unwrap();
        let (id, Input::Start(start)) = self.sent_input(&key) else { panic!() };
        (key, id, start)
    }
}
