//! The templates that ship with Tollgate. A team's file of the same name takes the place of one.

use super::{Finding, Template};
use crate::{Language, Text, text};

pub struct BuiltIn {
    pub name: &'static str,
    /// It has no `description`, since that is in the catalogues.
    text: &'static str,
    about: fn() -> Text,
}

impl BuiltIn {
    pub fn read(&self) -> Result<Template, Vec<Finding>> {
        Ok(Template::read(self.name, self.text)?.described_by((self.about)()))
    }

    /// The text for a team's own copy, with its description written out.
    pub fn copy(&self, language: Language) -> String {
        let description = toml::Value::from(language.plain(&(self.about)()));
        let gap = if self.text.starts_with('[') { "\n" } else { "" };
        format!("description = {description}\n{gap}{}", self.text)
    }
}

macro_rules! templates {
    ($($name:literal => $about:expr,)*) => {
        pub const BUILT_IN: &[BuiltIn] = &[$(
            BuiltIn { name: $name, text: include_str!(concat!($name, ".toml")), about: || $about }
        ),*];
    };
}

templates! {
    "hello" => text!(about_hello),
    "pr_review" => text!(about_pr_review),
    "cross_review" => text!(about_cross_review),
    "pr_triage" => text!(about_pr_triage),
    "pre_merge_gate" => text!(about_pre_merge_gate),
    "ticket_to_pr" => text!(about_ticket_to_pr),
    "external_pr_welcome" => text!(about_external_pr_welcome),
    "release_notes" => text!(about_release_notes),
    "dep_audit" => text!(about_dep_audit),
    "pr_digest" => text!(about_pr_digest),
    "index_code" => text!(about_index_code),
    "meeting_summary" => text!(about_meeting_summary),
    "pr_merged_cleanup" => text!(about_pr_merged_cleanup),
}
