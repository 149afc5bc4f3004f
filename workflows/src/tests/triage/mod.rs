//! The rules of the `triage` workflow, and the steps that its stories are told in. The delivery
//! that makes a fix is only heard of here: its side is in `delivery::shares`.

mod entry;
mod fixing;
mod judging;
mod overtaken;

use serde_json::{Value, json};
use tollgate_events::delivery::Word;
use tollgate_events::forge::{ForgeKind, Issue, IssueRef, PullRef, Repo};
use tollgate_events::run::{FaultKind, Status};

use super::steps::*;
use super::story::{Step, Story, given};
use crate::delivery::AgentPolicy;
use crate::delivery::commission::{Letter, WORD, signal};
use crate::effect::Standing::{Member, Outsider, Own};
use crate::effect::*;
use crate::triage::TriagePolicy;
use crate::{ChildEnd, Input, Start, step_of};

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

/// Of issue 7, which a member has opened. Its labels are those that the deeds leave.
fn docket(body: &str, deeds: &[(Standing, Deed)]) -> Docket {
    let mut labels = Vec::new();
    for (_, deed) in deeds {
        match deed {
            Deed::Labelled(label) => labels.push(label.clone()),
            Deed::Unlabelled(label) => labels.retain(|it| it != label),
            _ => {}
        }
    }
    let at = IssueRef { number: 7, url: "https://forge.test/acme/shop/issues/7".into() };
    let issue = Issue { at, title: "Check orders".into(), body: body.into(), labels, open: true };
    let entries = (1..).zip(deeds.to_vec()).map(|(id, (by, deed))| Entry { id, by, deed });
    Docket { issue, author: Member, entries: entries.collect() }
}

fn plain() -> Docket {
    docket("It changed.", &[])
}

fn comment(by: Standing, text: &str) -> (Standing, Deed) {
    (by, Deed::Commented(text.into()))
}

fn label(by: Standing, name: &str) -> (Standing, Deed) {
    (by, Deed::Labelled(name.into()))
}

fn revised() -> Docket {
    docket("It changed.", &[comment(Member, "/triage the totals too")])
}

fn started(docket: Docket) -> Step {
    let start: Step = Box::new(move |story| {
        let of_repo = &story.policy.repos[0];
        let admission = of_repo.triage.as_ref().unwrap().admit(&docket).unwrap();
        story.send(Input::Start(admission.start(&of_repo.repo, 0, &story.policy)))
    });
    all([set_up(), start])
}

fn chores_done() -> Step {
    setting(|story| drop(story.do_chores()))
}

fn checked_out() -> Step {
    done("checkout", Output::Done)
}

fn judging(docket: Docket) -> Step {
    all([started(docket), chores_done(), checked_out()])
}

fn judgement(verdict: &str, rows: &[(&str, &str)]) -> Value {
    let row = |(at, result): &(&str, &str)| json!({ "criterion": "It copes", "location": at, "result": result });
    let evidence = Vec::from_iter(rows.iter().map(row));
    json!({ "verdict": verdict, "reason": "I read it.", "evidence": evidence, "risk": "low" })
}

fn said(text: impl ToString) -> Step {
    done("judge", Output::Data(json!({ "text": text.to_string() })))
}

/// The one file that exists has 40 lines.
fn cited() -> Step {
    done("cite", Output::Data(json!({ "commit": "c0", "lines": { "src/api.rs": 40 } })))
}

/// Up to the look at the issue that comes before any act.
fn answered(answer: Value) -> Step {
    all([said(answer), cited(), chores_done()])
}

fn looked(docket: Docket) -> Step {
    done("look", Output::Docket(docket))
}

fn ruled(verdict: &str) -> Step {
    all([judging(plain()), answered(judgement(verdict, &[(REAL, "met")])), looked(plain())])
}

fn seeking() -> Step {
    all([ruled("proceed"), done("ci", Output::Data(json!([])))])
}

/// By a delivery that another issue has started.
fn being_fixed() -> Step {
    all([seeking(), done("join/1", Output::Done)])
}

fn word(turn: u32, word: Word) -> Step {
    input(*signal(WORD, json!(Letter { turn, word })))
}

fn pull() -> PullRef {
    PullRef { number: 8, url: "https://forge.test/pull/8".into() }
}

fn opened(unmet: Option<&str>) -> Step {
    word(1, Word::Opened { pull: pull(), unmet: unmet.map(String::from) })
}

fn in_review() -> Step {
    all([being_fixed(), opened(None), chores_done()])
}

fn merged(docket: Docket) -> Step {
    all([word(1, Word::Ended { merged: true, is_whole: true }), looked(docket)])
}

fn forge_shows(fate: Fate) -> Step {
    let merge_commit = (fate == Fate::Merged).then(|| "m1".into());
    let (branch, base, concerns) = (None, "main".into(), Vec::new());
    let state = PullState { pull: pull(), branch, base, head: None, fate, merge_commit, concerns };
    done("merge", Output::PullState(state))
}

impl Story {
    /// Lets each succeed, and returns a line for each.
    fn do_chores(&mut self) -> Vec<String> {
        const CHORES: [&str; 6] = ["comment", "label", "tracker", "close", "remove", "leave"];
        let mut lines = Vec::new();
        while let Some(key) = self.running_key(|key| CHORES.contains(&step_of(key))) {
            lines.push(match self.job(&key).effect {
                Effect::Forge(_, ForgeCall::Comment { body, .. }) => body,
                Effect::Forge(_, ForgeCall::Label { add, remove, .. }) => {
                    format!("+{} -{}", add.join(" +"), remove.join(" -"))
                }
                Effect::Tracker(call) => format!("{:?}", call.wish),
                _ => step_of(&key).into(),
            });
            done(&key, Output::Done)(self).unwrap();
        }
        lines
    }

    /// All chores that are due, in order, each by some of its words.
    #[track_caller]
    fn then_writes(mut self, expected: &[&str]) -> Self {
        let lines = self.do_chores();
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
        let Effect::Sandbox(_, SandboxCall::Prompt(call)) = self.job("judge").effect else {
            panic!("no agent is asked")
        };
        call.prompt
    }

    /// The key of the work that starts its delivery, that run's id, and its start.
    #[track_caller]
    pub(super) fn child(&self) -> (String, tollgate_events::WorkflowId, Start) {
        let key = self.running_key(|it| it.starts_with("kin/start")).unwrap();
        let Effect::Workflows(WorkflowsCall::Send(id, input)) = self.job(&key).effect else {
            panic!()
        };
        let Input::Start(start) = *input else { panic!() };
        (key, id, start)
    }
}
