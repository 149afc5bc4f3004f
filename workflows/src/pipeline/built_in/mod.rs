//! The templates that ship with Tollgate. A team's file of the same name takes the place of one.

use crate::{Text, english, text};

macro_rules! templates {
    ($($name:literal => $about:expr,)*) => {
        /// Each name with its text.
        pub const BUILT_IN: &[(&str, &str)] = &[$(($name, include_str!(concat!($name, ".toml")))),*];

        /// A template's description, which is translated unless a team has written its own.
        pub fn about(name: &str, description: &str) -> Text {
            let built_in = match name {
                $($name => Some($about),)*
                _ => None,
            };
            built_in.filter(|it| english(it) == description).unwrap_or_else(|| description.into())
        }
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
