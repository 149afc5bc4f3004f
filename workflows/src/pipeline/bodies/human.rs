//! A gate. Unless its step says otherwise, nothing gets past it without an approval.

use std::time::Duration;

use serde_json::{Value, json};
use tollgate_events::run::{Choice, ChoiceKind, Class, Deciders, Person, Question};

use super::forge::on_forge;
use super::{About, Body, Brief, Move, News, Requirement, USUAL_PATIENCE, unpaid};
use crate::effect::{BrowseCall, Effect, ForgeCall, Output};
use crate::markdown::{clip, code, one_line};
use crate::pipeline::keys::{Shape, filled, fixed, text_of};
use crate::pipeline::pins::{Movable, Use};
use crate::pipeline::plan::StepPlan;
use crate::{REJECT, Refusal};

const APPROVE: &str = "approve";
/// The argument that lists what later steps use. The memo has the commit of each, or null.
pub(in crate::pipeline) const USES: &str = "uses";
const MAX_SHOWN_CHARS: usize = 250_000;

pub(super) struct Human;

fn goes_on_unapproved(task: &Brief) -> bool {
    task.text("on_reject") == "continue"
}

/// For approvers alone, with Approve and Reject.
fn ask(task: &Brief, title: &str, subject: String, memo: Value) -> Move {
    let question = Question {
        title: clip(&one_line(title), 150),
        subject,
        remarks: Vec::new(),
        changes: None,
        choices: vec![
            Choice::new(APPROVE, "Approve", ChoiceKind::Approves),
            Choice::plain(REJECT, "Reject"),
        ],
        picks: Vec::new(),
        deciders: Deciders::OnlyApprovers,
    };
    Move::Ask(question, task.deadline.unwrap_or(task.context.now + USUAL_PATIENCE), memo)
}

/// A gate before the step has approved another commit of what it uses.
pub(super) fn ask_about_new_commit(task: &Brief, used: &Use, commit: &str) -> Move {
    let subject = format!(
        "The commit that was approved is no longer that of {}. Run the step {} on its new commit, {}?",
        used.source.name(),
        code(&task.step.name),
        code(commit)
    );
    ask(task, "Go on with the new commit?", subject, json!({ "commit": commit }))
}

/// Takes the answer to [`ask_about_new_commit`].
pub(super) fn on_new_commit(
    task: &Brief,
    used: Use,
    choice: &str,
    by: &Person,
    next: Move,
) -> Move {
    match choice {
        APPROVE => Move::Pin(vec![(used, text_of(&task.memo["commit"]))], Box::new(next)),
        _ => Move::Stop(by.clone()),
    }
}

fn uses(task: &Brief) -> Vec<Use> {
    serde_json::from_value(task.arguments[USES].clone()).unwrap_or_default()
}

fn commits(task: &Brief) -> Vec<Option<String>> {
    serde_json::from_value(task.memo.clone()).unwrap_or_default()
}

fn pins(task: &Brief, commits: Vec<Option<String>>) -> Vec<(Use, String)> {
    uses(task).into_iter().zip(commits).filter_map(|(used, it)| Some((used, it?))).collect()
}

/// Looks up the next commit that is missing, or else asks.
fn go_on(task: &Brief, mut commits: Vec<Option<String>>) -> Move {
    let uses = uses(task);
    while let Some(next) = uses.get(commits.len()) {
        let earlier = uses.iter().zip(&commits).find(|(earlier, _)| earlier.source == next.source);
        match next.shown.clone().map(Some).or(earlier.map(|(_, commit)| commit.clone())) {
            Some(commit) => commits.push(commit),
            None => {
                return Move::Needs(
                    unpaid(commits.len() as u32, Class::Repeatable),
                    json!(commits),
                );
            }
        }
    }
    let line = |(used, commit): (Use, String)| format!("\n\n{}", used.at(&commit));
    let bound = String::from_iter(pins(task, commits.clone()).into_iter().map(line));
    let memo = if commits.is_empty() { Value::Null } else { json!(commits) };
    ask(
        task,
        task.given("title").unwrap_or("Go on with this?"),
        task.markdown("show") + &bound,
        memo,
    )
}

impl Body for Human {
    fn about(&self) -> About {
        let keys = const {
            &[
                filled("show", Shape::Text, "The Markdown that is approved").required(),
                filled("title", Shape::Text, "The question"),
                fixed(
                    "on_reject",
                    Shape::OneOf(&["cancel", "continue"]),
                    "With `continue`, a rejection or an expiry gives approved = false, for a router to read",
                ),
            ]
        };
        About { name: "human", does: "Asks an approver", keys, needs: &[Requirement::Approvers] }
    }

    fn check(&self, step: &StepPlan) -> Result<(), (&'static str, String)> {
        let problem = "A gate cannot have `continue_on_fail`, which would pass it without an approval. \
                       Use on_reject = \"continue\" and a router.";
        if step.continue_on_fail { Err(("continue_on_fail", problem.into())) } else { Ok(()) }
    }

    fn fields(&self, _: &StepPlan) -> Option<Vec<String>> {
        Some(vec!["approved".into(), "by".into()])
    }

    fn is_gate(&self) -> bool {
        true
    }

    fn patience(&self, _: &Value) -> Option<Duration> {
        Some(USUAL_PATIENCE)
    }

    fn begin(&self, task: &Brief) -> Move {
        task.misfit("show", MAX_SHOWN_CHARS).unwrap_or_else(|| go_on(task, Vec::new()))
    }

    fn effect(&self, task: &Brief) -> Option<Effect> {
        match uses(task).into_iter().nth(task.phase as usize)?.source {
            Movable::Pull(number) => {
                on_forge(task, ForgeCall::ViewPull { number, max_diff_chars: 0 })
            }
            Movable::Ref(git_ref) => {
                let repo = task.context.origin.repo.clone()?;
                Some(Effect::Browse(BrowseCall::Resolve { repo, git_ref }))
            }
        }
    }

    fn take(&self, task: &Brief, news: News) -> Result<Move, Refusal> {
        Ok(match news {
            // A later step may be the one that makes the ref. It is then approved by its name.
            News::Output(Output::Absent) => go_on(task, [commits(task), vec![None]].concat()),
            News::Output(output) => {
                let found: Value = output.data().ok_or_else(Refusal::wrong_output)?;
                let commit = found["commit"].as_str().or(found["head"].as_str());
                let commit = commit.ok_or_else(Refusal::wrong_output)?.into();
                go_on(task, [commits(task), vec![Some(commit)]].concat())
            }
            News::Decision { choice: APPROVE, by } => {
                let done = Move::Done(json!({ "approved": true, "by": by.name }));
                Move::Pin(pins(task, commits(task)), Box::new(done))
            }
            News::Decision { by, .. } if goes_on_unapproved(task) => {
                Move::Done(json!({ "approved": false, "by": by.name }))
            }
            News::Decision { by, .. } => Move::Stop(by.clone()),
            News::Time | News::Child(_) => return Err(Refusal::wrong_output()),
        })
    }

    fn expired(&self, task: &Brief) -> Option<Move> {
        Some(match goes_on_unapproved(task) {
            true => Move::Done(json!({ "approved": false, "by": null })),
            false => Move::Fail("Nobody has decided in time. Retry asks again.".into()),
        })
    }
}
