//! The text of the pull request: the agent's description, the issues that it is for, and the receipt.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::{Delivery, plan};
use crate::effect::NewPull;
use crate::markdown::{Description, compile, delimited_receipt, without_marker};
use crate::{Context, Language, text};

impl Delivery {
    pub(super) fn new_pull(&self, context: &Context) -> Option<NewPull> {
        let worktree = self.worktree.as_ref()?;
        let references = self.references(if self.meets_the_issue() { "Closes" } else { "Refs" });
        let description = without_marker(&self.description(&references, context.language()));
        let body = format!("{description}\n\n{}", delimited_receipt(&self.receipt(context)?));
        Some(NewPull {
            title: self.pull_title(context)?,
            body: body.trim().into(),
            branch: worktree.branch.clone(),
            base: worktree.base.clone(),
            commit: self.round.commit()?,
            draft: !self.round.risks.is_empty(),
            language: context.language(),
        })
    }

    /// The agent's text with the lines for the issues, and what it has left out of the template.
    fn description(&self, references: &str, language: Language) -> String {
        let description = Description {
            written: self.round.report.description.as_deref(),
            summary: plan::summary(&self.plan.text).unwrap_or_default(),
            template: self.pull_template(),
            issues: &self.source.numbers(),
            references,
        };
        without_imitation(&description.to_markdown(), language)
    }

    /// It is empty if the repository has none.
    pub(super) fn pull_template(&self) -> &str {
        self.worktree.as_ref().and_then(|it| it.pull_template.as_deref()).unwrap_or_default()
    }

    /// A line for each issue. The forge reads the keyword, so it is the same in every language.
    pub(super) fn references(&self, keyword: &str) -> String {
        self.source.numbers().iter().map(|number| format!("{keyword} #{number}")).join("\n")
    }
}

/// The agent's text must not pass for a receipt, in any language.
pub(super) fn without_imitation(markdown: &str, language: Language) -> String {
    static RECEIPT: LazyLock<Regex> = LazyLock::new(|| {
        let heading = |it: Language| {
            regex::escape(&it.plain(&text!(receipt_heading))).replace(' ', "(?:'s|의)?[ *_]*")
        };
        compile(&format!("(?i){}", Language::all().map(heading).join("|")))
    });
    RECEIPT.replace_all(markdown, language.plain(&text!(receipt_imitation))).into()
}
