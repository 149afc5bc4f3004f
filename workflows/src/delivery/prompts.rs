//! What an agent is told. A repository can replace the instructions for a stage, but not the
//! material or the rules of the exchange, which the host depends on.

use serde_json::json;
use tollgate_events::forge::Issue;

use super::{Delivery, Prompt, Stage};
use crate::effect::AgentStage;
use crate::markdown::{fenced, one_line};
use crate::{Context, template};

impl Delivery {
    pub(super) fn prompt(&self, stage: AgentStage, context: &Context) -> Option<String> {
        let (issue, site) = (self.issue.as_ref()?, self.site.as_ref()?);
        let work = &context.policy.of(&self.repo).work;
        let own = work.prompts.get(&stage).and_then(|prompt| match prompt {
            Prompt::Text(text) => Some(text),
            Prompt::Command(name) => site.commands.get(name),
        });
        let instructions = match own {
            Some(text) => {
                without_front_matter(text).replace("$ARGUMENTS", &self.number.to_string())
            }
            None => built_in(stage).into(),
        };
        let quoted = |text: &str| fenced("markdown", text);
        let files = site
            .instructions
            .iter()
            .map(|(path, text)| json!({ "path": path, "text": quoted(text) }));
        let criteria =
            (1..).zip(self.plan.criteria()).map(|(number, it)| format!("{number}. {it}"));
        let task = match &self.stage {
            Stage::Revising { feedback, .. } => Some(quoted(feedback)),
            Stage::Extending => Some(
                "Further issues from the same source now share this change. Extend the plan so \
                 that it covers every issue above, and keep in it what is done already."
                    .into(),
            ),
            Stage::Implementing => self.round.task.clone(),
            Stage::Repairing { task } => Some(task.clone()),
            _ => None,
        };
        let about = |issue: &Issue, findings: Option<&str>| {
            let text = quoted(&format!("# {}\n\n{}", one_line(&issue.title), issue.body));
            json!({ "number": issue.at.number, "text": text, "findings": findings.map(quoted) })
        };
        let issues = match &self.shares {
            Some(shares) => shares.taken().map(|it| about(&it.issue, Some(&it.findings))).collect(),
            None => vec![about(issue, None)],
        };
        let material = self.tasked.iter().flat_map(|tasked| &tasked.task.context);
        let values = json!({
            "stage": stage.name(),
            "instructions": instructions.trim(),
            "issues": issues,
            "context": Vec::from_iter(material.map(|(name, text)| [one_line(name), quoted(text)])),
            "branch": site.branch,
            "earlier_work_since": self.lost_pull.as_ref().map(|_| &site.base_commit),
            "glossary": site.glossary.as_ref().map(|glossary| quoted(&glossary.text)),
            "files": files.collect::<Vec<_>>(),
            "plan": quoted(&self.plan.0),
            "criteria": criteria.collect::<Vec<_>>(),
            "task": task,
            "setup": work.setup,
            "checks": work.checks,
            "template": site.pull_template.as_deref().map(quoted),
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
