//! A gate. Unless its step says otherwise, nothing gets past it without an approval.

use std::time::Duration;

use serde_json::{Value, json};
use tollgate_events::pipeline::Need;
use tollgate_events::run::{Choice, ChoiceKind, Deciders, Question};

use super::{About, Activity, Body, Move, Requirement, TaskContext, USUAL_TIME_LIMIT};
use crate::effect::{ResolveRef, ViewPull};
use crate::markdown::{clip, one_line};
use crate::pipeline::keys::{Shape, filled, fixed, text_of};
use crate::pipeline::pins::{Movable, Use};
use crate::pipeline::plan::StepPlan;
use crate::{Answer, Context, REJECT, Text, text};

const APPROVE: &str = "approve";
/// The argument that lists what later steps use. The memo has the commit of each, or null.
pub(in crate::pipeline) const USES: &str = "uses";
const MAX_SHOWN_CHARS: usize = 250_000;

pub(super) struct Human;

enum Decision {
    Approved,
    Rejected,
}

impl Decision {
    /// The gate takes only the choices that [`ask`] offers.
    fn of(answer: &Answer) -> Self {
        if answer.choice == APPROVE { Self::Approved } else { Self::Rejected }
    }
}

fn goes_on_unapproved(task: TaskContext) -> bool {
    task.text("on_reject") == "continue"
}

/// The question is for approvers alone, with Approve and Reject.
fn ask(task: TaskContext, title: Text, subject: Text, memo: Value, context: &Context) -> Move {
    let choices = vec![
        Choice::new(APPROVE, text!(choice_approve), ChoiceKind::Approves),
        Choice::plain(REJECT, text!(choice_reject)),
    ];
    let subject = context.language().markdown(&subject);
    let question = Question::new(title, subject, choices, Deciders::OnlyApprovers);
    Move::Ask(question, task.deadline.unwrap_or(context.now + USUAL_TIME_LIMIT), memo)
}

/// A gate before the step has approved another commit of what it uses.
pub(super) fn ask_about_new_commit(
    task: TaskContext,
    used: &Use,
    commit: &str,
    context: &Context,
) -> Move {
    let (source, step) = (used.source.name(), Text::code(&task.step.name));
    let subject = text!(pin_moved, source, step, commit = Text::code(commit));
    ask(task, text!(pin_moved_title), subject, json!({ "commit": commit }), context)
}

/// Takes the answer to [`ask_about_new_commit`].
pub(super) fn on_new_commit(task: TaskContext, used: Use, answer: &Answer, next: Move) -> Move {
    match Decision::of(answer) {
        Decision::Approved => {
            Move::Pin(vec![(used, text_of(&task.memo["commit"]))], Box::new(next))
        }
        Decision::Rejected => Move::Stop(answer.by.person.clone()),
    }
}

/// What later steps use, and the commits that have been looked up for those so far.
struct Bound {
    uses: Vec<Use>,
    commits: Vec<Option<String>>,
}

impl Bound {
    /// If they cannot be read, the gate fails. It must never pass and bind nothing.
    fn of(task: TaskContext, then: impl FnOnce(Self) -> Move) -> Move {
        let uses = serde_json::from_value::<Option<_>>(task.arguments[USES].clone());
        match (uses, serde_json::from_value::<Option<_>>(task.memo.clone())) {
            (Ok(uses), Ok(commits)) => {
                then(Self { uses: uses.unwrap_or_default(), commits: commits.unwrap_or_default() })
            }
            _ => Move::Stall(text!(pin_unreadable)),
        }
    }

    fn pins(&self) -> Vec<(Use, String)> {
        let all = self.uses.iter().zip(&self.commits);
        all.filter_map(|(used, commit)| Some((used.clone(), commit.clone()?))).collect()
    }

    /// Looks up the next commit that is missing, or else asks.
    fn go_on(mut self, task: TaskContext, context: &Context) -> Move {
        while let Some(next) = self.uses.get(self.commits.len()) {
            let earlier =
                self.uses.iter().zip(&self.commits).find(|(it, _)| it.source == next.source);
            match next.shown.clone().map(Some).or(earlier.map(|(_, commit)| commit.clone())) {
                Some(commit) => self.commits.push(commit),
                None => {
                    let need = Need::Work { phase: self.commits.len() as u32, holds: false };
                    return Move::Needs(need, json!(self.commits));
                }
            }
        }
        let lines = self.pins().into_iter().map(|(used, commit)| used.at(&commit));
        let subject =
            Text::paragraphs([Text::Markdown(task.markdown("show"))].into_iter().chain(lines));
        let title = task.given("title").map(|title| clip(&one_line(title), 150).into());
        let memo = if self.commits.is_empty() { Value::Null } else { json!(self.commits) };
        ask(task, title.unwrap_or(text!(pipeline_gate_title)), subject, memo, context)
    }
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

    fn time_limit(&self, _: &Value) -> Option<Duration> {
        Some(USUAL_TIME_LIMIT)
    }

    fn begin(&self, task: TaskContext, context: &Context) -> Move {
        let refusal = task.refuse_length("show", MAX_SHOWN_CHARS);
        refusal.unwrap_or_else(|| Bound::of(task, |bound| bound.go_on(task, context)))
    }

    /// The phase is the place in `uses` of the commit to look up.
    fn work<'a>(&'a self, task: TaskContext<'a>, phase: u32) -> Option<Activity<'a>> {
        let found = move |commit, context: &Context| {
            Ok(Bound::of(task, |mut bound| {
                bound.commits.push(commit);
                bound.go_on(task, context)
            }))
        };
        let used: Use =
            serde_json::from_value(task.arguments[USES][phase as usize].clone()).ok()?;
        Some(match used.source {
            Movable::Pull(number) => Activity::new(
                move |context| {
                    Some(ViewPull { repo: context.origin.repo.clone()?, number, max_diff_chars: 0 })
                },
                move |view, context| {
                    found(Some(view.pull.head.ok_or(text!(pin_no_head, number))?), context)
                },
            ),
            // A later step may be the one that makes the ref. It is then approved by its name.
            Movable::Ref(git_ref) => Activity::new(
                |context| Some(ResolveRef { repo: context.origin.repo.clone()?, git_ref }),
                move |resolved, context| found(resolved.map(|it| it.commit), context),
            ),
        })
    }

    fn on_decision(&self, task: TaskContext, answer: &Answer, _: &Context) -> Move {
        let by = &answer.by.person;
        let done = |approved| Move::Done(json!({ "approved": approved, "by": by.name }));
        match Decision::of(answer) {
            Decision::Approved => {
                Bound::of(task, |bound| Move::Pin(bound.pins(), Box::new(done(true))))
            }
            Decision::Rejected if goes_on_unapproved(task) => done(false),
            Decision::Rejected => Move::Stop(by.clone()),
        }
    }

    fn expired(&self, task: TaskContext) -> Option<Move> {
        Some(match goes_on_unapproved(task) {
            true => Move::Done(json!({ "approved": false, "by": null })),
            false => Move::Fail(text!(pipeline_gate_expired)),
        })
    }
}
