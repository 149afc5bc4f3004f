//! The text of the pull request: the agent's description, the issues that it is for, and the receipt.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::{Delivery, plan};
use crate::effect::{NewPull, Rewrite};
use crate::markdown::{Description, compile, delimited_receipt, disarm_for_commit, without_marker};
use crate::{Context, Language, text};

impl Delivery {
    pub(super) fn new_pull(&self, context: &Context) -> Option<NewPull> {
        let worktree = self.worktree.as_ref()?;
        let references = self.references(if self.meets_the_issue() { "Closes" } else { "Refs" });
        let description = self.description(
            self.round.report.description.as_deref(),
            &references,
            context.language(),
        );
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

    /// `None` as long as the agent's description is the one with which the pull request was opened.
    pub(super) fn rewrite(&self, receipt: &str, context: &Context) -> Option<Rewrite> {
        let (pull, written) = (self.pull.as_ref()?, self.round.report.description.as_deref());
        pull.descriptions.iter().find(|it| it.as_deref() != written)?;
        let (language, keywords) = (context.language(), ["Closes", "Refs"]);
        let text = |written: Option<&str>, keyword| {
            self.description(written, &self.references(keyword), language).trim().to_owned()
        };
        let all = pull.descriptions.iter().map(Option::as_deref).chain([written]);
        let summary = language.markdown(&text!(receipt_new_description));
        let folded = disarm_for_commit(&without_imitation(written?, language));
        Some(Rewrite {
            earlier: all
                .flat_map(|written| keywords.map(|keyword| text(written, keyword)))
                .collect(),
            description: text(written, keywords[usize::from(!pull.meets_the_issue)]),
            receipt_otherwise: format!(
                "{receipt}\n\n<details open><summary>{summary}</summary>\n\n{folded}\n\n</details>"
            ),
        })
    }

    /// The agent's text with the lines for the issues, and what it has left out of the template.
    fn description(&self, written: Option<&str>, references: &str, language: Language) -> String {
        let description = Description {
            written,
            summary: plan::summary(&self.plan.text).unwrap_or_default(),
            template: self.pull_template(),
            issues: &self.source.numbers(),
            references,
        };
        without_marker(&without_imitation(&description.to_markdown(), language))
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
