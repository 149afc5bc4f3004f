//! What an approver is shown. The subject holds every parameter, and is a stored format.

use serde_json::json;
use tollgate_events::Digest;
use tollgate_events::errand::{Build, Task, When};
use tollgate_events::run::{Choice, ChoiceKind, Deciders, Question};

use super::Errand;
use crate::effect::Dispatch;
use crate::markdown::{clip, code, fenced, literal, one_line};
use crate::run::Shown;
use crate::times;

const APPROVE: &str = "approve";

pub(super) struct Subject {
    text: String,
    /// The builds that the text names, if they are to run now.
    pub(super) dispatches: Vec<Dispatch>,
}

impl Shown for Subject {
    fn shown(&self) -> String {
        self.text.clone()
    }
}

pub(super) fn title(errand: &Errand) -> String {
    match &errand.order.task {
        Task::Build { builds, .. } => {
            format!(
                "Build {}",
                Vec::from_iter(builds.iter().map(|it| it.target.as_str())).join(", ")
            )
        }
        Task::Pipeline { name, inputs } if inputs.is_empty() => format!("Run {name}"),
        Task::Pipeline { name, inputs } => {
            let inputs = Vec::from_iter(inputs.iter().map(|(name, it)| format!("{name}={it}")));
            format!("Run {name} ({})", clip(&one_line(&inputs.join(", ")), 60))
        }
        Task::Issue { title, .. } => format!("Draft an issue: {}", clip(title, 100)),
        Task::Change { title, .. } => format!("Plan a change: {}", clip(title, 100)),
    }
}

/// `pinned` is the ref and the commit of builds that are to run now.
pub(super) fn subject(errand: &Errand, pinned: Option<&(String, String)>) -> Subject {
    let mut lines = vec![format!("Repository: {}", code(&errand.repo.name))];
    let (mut texts, mut dispatches) = (Vec::new(), Vec::new());
    match &errand.order.task {
        Task::Build { git_ref, builds, .. } => {
            lines.push(match (pinned, git_ref) {
                (Some((name, commit)), _) => format!("From: {} at {}", code(name), code(commit)),
                (None, Some(name)) => format!("From: {}, as it is then", code(name)),
                (None, None) => "From: the default branch, as it is then".into(),
            });
            lines.extend(builds.iter().map(|it| format!("Build {}", build(it))));
            if let Some((name, commit)) = pinned {
                dispatches.extend(builds.iter().map(|it| Dispatch {
                    workflow: it.workflow.clone(),
                    git_ref: Some(name.clone()),
                    commit: Some(commit.clone()),
                    inputs: it.inputs.clone(),
                }));
            }
        }
        Task::Pipeline { name, inputs } => {
            lines.push(format!("Pipeline: {}", code(name)));
            for (name, value) in inputs {
                match *value == one_line(value) {
                    true => lines.push(format!("Input {}: {}", code(name), code(value))),
                    false => texts.push(format!("Input {}:\n\n{}", code(name), fenced("", value))),
                }
            }
        }
        Task::Issue { kind, title, text } | Task::Change { kind, title, text, .. } => {
            lines.push(format!("Title: {} ({})", literal(title), kind.name()));
            texts.push(fenced("", text));
        }
    }
    if let Task::Change { context, builds, .. } = &errand.order.task {
        let names = Vec::from_iter(context.iter().map(|(name, _)| literal(name))).join("; ");
        let digest = Digest::of(&json!(context).to_string()).short();
        lines.push(format!("The agent also gets: {names} (sha256 {digest})"));
        lines.extend(
            builds.iter().map(|it| format!("To offer with the pull request: {}", build(it))),
        );
    }
    lines.extend(match &errand.order.when {
        When::Now => None,
        When::At { time, zone } => {
            Some(format!("When: once, on {}", literal(&times::local(*time, zone))))
        }
        When::Cron { pattern, zone } => {
            Some(format!("When: {} in {}, until it is removed", code(pattern), literal(zone)))
        }
    });
    let list = Vec::from_iter(lines.iter().map(|line| format!("- {line}"))).join("\n");
    Subject { text: Vec::from_iter([list].into_iter().chain(texts)).join("\n\n"), dispatches }
}

pub(super) fn question(
    errand: &Errand,
    pinned: Option<&(String, String)>,
    remark: Option<String>,
) -> Question {
    let about = match (&errand.order.task, pinned) {
        (Task::Build { checked: Some((checked, has_passed)), .. }, Some((_, commit))) => {
            Some(match has_passed {
                _ if checked != commit => {
                    "This is not the commit with which the pull request was opened."
                }
                true => "This commit has passed the checks.",
                false => "This commit has not passed any checks, or not all.",
            })
        }
        (Task::Change { .. }, _) => Some("No code is written before the plan is approved too."),
        (Task::Issue { .. }, _) => Some("Nothing is filed before the draft is accepted too."),
        _ => None,
    };
    let title = match errand.order.when {
        When::Now => format!("{}?", title(errand)),
        _ => format!("Schedule “{}”?", title(errand)),
    };
    Question {
        title,
        subject: subject(errand, pinned).text,
        remarks: remark.into_iter().chain(about.map(String::from)).collect(),
        changes: None,
        choices: vec![Choice::new(APPROVE, "Approve", ChoiceKind::Approves)],
        picks: Vec::new(),
        deciders: Deciders::OnlyApprovers,
    }
}

fn build(Build { target, workflow, inputs }: &Build) -> String {
    let inputs = inputs.iter().map(|(name, it)| format!(", {}", code(&format!("{name}={it}"))));
    format!("{}: {}{}", literal(target), code(workflow), String::from_iter(inputs))
}
