//! What an agent is told. A repository can replace the instructions for a stage, but not the
//! material or the rules of the exchange, which the host depends on.

use serde_json::json;
use tollgate_events::delivery::Member;
use tollgate_events::proof::Criterion;

use super::{Delivery, Prompt, Source, Stage, plan};
use crate::effect::{AgentStage, EARLIER_WORK};
use crate::markdown::{code, fenced, one_line};
use crate::{Context, Language, template, text};

impl Delivery {
    /// With `session_has`, it is for a session that has had the statements up to that number, and all
    /// that never changes.
    pub(super) fn prompt(
        &self,
        stage: AgentStage,
        session_has: Option<u32>,
        context: &Context,
    ) -> Option<String> {
        let (worktree, language) = (self.worktree.as_ref()?, context.language());
        let work = self.work(context);
        let own = work.prompts.get(&stage).and_then(|prompt| match prompt {
            Prompt::Text(text) => Some(text),
            Prompt::Command(name) => worktree.commands.get(name),
        });
        let instructions = match own {
            Some(text) => without_front_matter(text)
                .replace("$ARGUMENTS", &self.source.number().unwrap_or(0).to_string()),
            None => built_in(stage).into(),
        };
        let quoted = |text: &str| fenced("markdown", text);
        let criteria = match stage {
            AgentStage::Plan | AgentStage::Revise => self.wanted_criteria(),
            AgentStage::Implement | AgentStage::Repair => self.acceptance.criteria.clone(),
        };
        let criteria = (1..).zip(criteria).map(|(number, Criterion { text, coverage })| {
            json!({ "number": number, "text": text, "coverage": coverage })
        });
        let (draft, discussion, is_resumed) =
            (self.draft.as_ref(), context.discussion, session_has.is_some());
        let earlier = self.acceptance.earlier.as_ref();
        let task = match &self.stage {
            Stage::Revising { feedback, .. } => {
                let is_in_news = discussion.waiting().any(|it| it.text.starts_with(feedback));
                (!feedback.is_empty() && !is_in_news).then(|| quoted(feedback))
            }
            Stage::Extending => Some(
                "Further issues from the same source now share this change. Extend the plan so \
                 that it covers every issue above, and keep in it what is done already."
                    .into(),
            ),
            Stage::Implementing => self.round.task.clone(),
            Stage::Repairing { task } => Some(task.clone()),
            _ => None,
        };
        let about = |number: Option<u64>, (title, body): (&str, &str), findings: Option<&str>| {
            let text = quoted(&format!("# {}\n\n{body}", one_line(title)));
            json!({ "number": number, "text": text, "findings": findings.map(quoted) })
        };
        let issues = match self.source.group() {
            Some(group) => {
                Vec::from_iter(group.planned().map(|Member { issue, findings, .. }| {
                    about(Some(issue.at.number), (&issue.title, &issue.body), Some(findings))
                }))
            }
            None => vec![about(self.source.number(), self.source.title_and_body()?, None)],
        };
        let material = if let Source::Task(task) = &self.source { &task.context[..] } else { &[] };
        let values = json!({
            "stage": stage.name(),
            "language": (language != Language::default()).then(|| language.plain(&text!(language_name))),
            "headings": plan::headings(language),
            "files_heading": language.plain(&text!(plan_files)),
            "instructions": instructions.trim(),
            "issues": issues,
            "context": Vec::from_iter(material.iter().map(|(name, text)| [one_line(name), quoted(text)])),
            "references": Vec::from_iter(self.issue_state.references.iter().map(|it| about(Some(it.at.number), (&it.title, &it.body), None))),
            "unread": Vec::from_iter(self.issue_state.unread.iter().map(|it| Language::default().markdown(it))),
            "earlier_patch": self.late_for.map(|_| EARLIER_WORK),
            "branch": worktree.branch,
            "base": worktree.base,
            "has_merge": self.round.merge.is_some(),
            "conflicts": Vec::from_iter(self.round.conflicts.iter().map(|path| code(path))),
            "has_threads": self.pull.as_ref().is_some_and(|it| !it.review.threads.is_empty()),
            "description": self.pull.as_ref().and(self.round.report.description.as_deref()).map(quoted),
            "earlier_work_since": self.lost_pull().map(|_| &worktree.base_commit),
            "glossary": worktree.glossary.as_ref().map(|glossary| quoted(&glossary.text)),
            "criteria_heading": language.plain(&text!(plan_criteria)),
            "behaviour_heading": language.plain(&text!(plan_behaviour)),
            "changes_behaviour": self.changes_behaviour(context),
            "plan": quoted(&draft.map_or(&self.plan, |it| &it.plan).text),
            "corrections": draft.and_then(|it| it.corrections.as_ref()),
            "test_files": Vec::from_iter(self.plan.tests.iter().map(|file| code(&file.path))),
            "earlier": earlier.map(|it| json!({ "pull": it.pull, "plan": quoted(&it.plan) })),
            "criteria": criteria.collect::<Vec<_>>(),
            "task": task,
            "has_draft": draft.is_some_and(|it| !it.plan.text.is_empty()),
            "is_resumed": is_resumed,
            "is_unattended": self.is_on_its_own(),
            "discussion": discussion.earlier(session_has.unwrap_or(0), is_resumed),
            "news": discussion.news(),
            "setup": work.setup,
            "checks": work.checks,
            "template": worktree.pull_template.as_deref().map(quoted),
            "conventions": self.conventions_prompt(context)?,
            "opens_own_pull": self.opens_own_pull(context) && self.pull.is_none(),
        });
        template::render(include_str!("prompts/frame.md"), &values).ok()
    }
}

fn built_in(stage: AgentStage) -> &'static str {
    match stage {
        AgentStage::Plan => include_str!("prompts/plan.md"),
        AgentStage::Revise => include_str!("prompts/revise.md"),
        AgentStage::Implement => include_str!("prompts/implement.md"),
        AgentStage::Repair => include_str!("prompts/repair.md"),
    }
}

fn without_front_matter(text: &str) -> &str {
    let body = text.strip_prefix("---").and_then(|rest| rest.split_once("\n---"));
    body.map_or(text, |(_, body)| body)
}
