//! What an approver is shown. The subject holds every parameter, and is a stored format.

use itertools::{Itertools, chain};
use serde_json::json;
use tollgate_events::Digest;
use tollgate_events::errand::{Build, Task, When};
use tollgate_events::run::{Choice, ChoiceKind, Deciders, Question};

use super::Errand;
use crate::effect::{Dispatch, ResolvedRef};
use crate::markdown::{clip, literal, one_line};
use crate::{Language, Shown, Text, text, times};

const APPROVE: &str = "approve";

pub(super) struct Subject {
    text: Text,
    /// The builds that the text names, if they are to run now.
    pub(super) dispatches: Vec<Dispatch>,
}

impl Shown for Subject {
    fn shown(&self, language: Language) -> String {
        language.markdown(&self.text)
    }
}

pub(super) fn title(errand: &Errand) -> Text {
    match &errand.order.task {
        Task::Build { builds, .. } => {
            text!(errand_build, targets = Text::commas(builds.iter().map(|it| &it.target)))
        }
        Task::Pipeline { name, inputs } if inputs.is_empty() => text!(errand_run, name),
        Task::Pipeline { name, inputs } => {
            let inputs = inputs.iter().map(|(name, it)| format!("{name}={it}")).join(", ");
            text!(errand_run_with, name, inputs = clip(&one_line(&inputs), 60))
        }
        Task::Issue { title, .. } => text!(errand_issue, title = clip(title, 100)),
        Task::Change { title, .. } => text!(errand_change, title = clip(title, 100)),
        Task::Delivery { issue } => text!(delivery_title_unread, number = issue),
    }
}

impl Subject {
    /// `pinned` is the ref and the commit of builds that are to run now.
    pub(super) fn new(errand: &Errand, pinned: Option<&ResolvedRef>) -> Self {
        let mut lines = vec![text!(shown_repo, repo = Text::code(&errand.repo.name))];
        let (mut texts, mut dispatches) = (Vec::new(), Vec::new());
        match &errand.order.task {
            Task::Build { git_ref, builds, .. } => {
                lines.push(match (pinned, git_ref) {
                    (Some(ResolvedRef { git_ref: name, commit }), _) => {
                        text!(shown_commit, name = Text::code(name), commit = Text::code(commit))
                    }
                    (None, Some(name)) => text!(shown_ref, name = Text::code(name)),
                    (None, None) => text!(shown_default_branch),
                });
                lines.extend(builds.iter().map(|it| text!(shown_build, build = build(it))));
                if let Some(ResolvedRef { git_ref, commit }) = pinned {
                    dispatches.extend(builds.iter().map(|it| Dispatch {
                        workflow: it.workflow.clone(),
                        git_ref: Some(git_ref.clone()),
                        commit: Some(commit.clone()),
                        inputs: it.inputs.clone(),
                    }));
                }
            }
            Task::Pipeline { name, inputs } => {
                lines.push(text!(shown_pipeline, name = Text::code(name)));
                for (name, value) in inputs {
                    let name = Text::code(name);
                    match *value == one_line(value) {
                        true => lines.push(text!(shown_input, name, value = Text::code(value))),
                        false => texts
                            .extend([text!(shown_long_input, name), Text::Block(value.clone())]),
                    }
                }
            }
            Task::Delivery { issue } => lines.push(text!(shown_delivery, number = issue)),
            Task::Issue { kind, title, text } | Task::Change { kind, title, text, .. } => {
                lines.push(text!(shown_title, title, kind = kind.name()));
                texts.push(Text::Block(text.clone()));
            }
        }
        if let Task::Change { context, builds, .. } = &errand.order.task {
            let names = context.iter().map(|(name, _)| literal(name)).join("; ");
            let digest = Digest::of(&json!(context).to_string()).short();
            lines.push(text!(shown_material, names = Text::Markdown(names), digest));
            lines.extend(builds.iter().map(|it| text!(shown_later_build, build = build(it))));
        }
        lines.extend(match &errand.order.when {
            When::Now => None,
            When::At { time, zone } => Some(text!(shown_once, time = times::local(*time, zone))),
            When::Cron { pattern, zone } => {
                Some(text!(shown_cron, pattern = Text::code(pattern), zone))
            }
        });
        Self { text: Text::paragraphs(chain!([Text::bullets(lines)], texts)), dispatches }
    }
}

pub(super) fn question(
    errand: &Errand,
    pinned: Option<&ResolvedRef>,
    remark: Option<Text>,
    language: Language,
) -> Question {
    let about = match (&errand.order.task, pinned) {
        (Task::Build { checked: Some((checked, has_passed)), .. }, Some(pinned)) => {
            Some(match has_passed {
                _ if *checked != pinned.commit => text!(errand_other_commit),
                true => text!(errand_checked),
                false => text!(errand_unchecked),
            })
        }
        (Task::Change { .. } | Task::Delivery { .. }, _) => Some(text!(errand_plan_comes_first)),
        (Task::Issue { .. }, _) => Some(text!(errand_draft_comes_first)),
        (Task::Build { .. } | Task::Pipeline { .. }, _) => None,
    };
    let title = match errand.order.when {
        When::Now => text!(errand_question, title = title(errand)),
        When::At { .. } | When::Cron { .. } => {
            text!(errand_schedule_question, title = title(errand))
        }
    };
    let approve = Choice::new(APPROVE, text!(choice_approve), ChoiceKind::Approves);
    let subject = Subject::new(errand, pinned).shown(language);
    Question {
        remarks: remark.into_iter().chain(about).collect(),
        ..Question::new(title, subject, vec![approve], Deciders::OnlyApprovers)
    }
}

fn build(Build { target, workflow, inputs }: &Build) -> Text {
    let inputs = inputs.iter().map(|(name, it)| Text::code(format!("{name}={it}")));
    text!(labelled, label = target, text = Text::commas(chain!([Text::code(workflow)], inputs)))
}
