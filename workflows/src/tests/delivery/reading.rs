//! What code reads out of people's and agents' text.

use proptest::prelude::*;
use tollgate_cases::{cases, markdown, text};

use super::*;
use crate::delivery::{IssueName, Paths};

#[test]
fn an_issue_is_named_by_number_with_its_repository_or_by_address() {
    let named = |typed| IssueName::parse(typed).map(|it| (it.repo.unwrap_or_default(), it.number));
    for typed in ["12", " #12 "] {
        assert_eq!(named(typed), Some((String::new(), 12)));
    }
    for typed in [
        "a/b#12",
        "a/b 12",
        "a/b #12",
        "https://g.test/a/b/issues/12",
        "https://g.test/a/b/-/issues/12",
        "https://g.test/a/b/-/work_items/12",
        "<https://g.test/a/b/issues/12#c|it>",
    ] {
        assert_eq!(named(typed), Some(("a/b".into(), 12)), "{typed}");
    }
    for typed in
        ["", "0", "a12", "12a", "1.5", "99999999999999999999", "https://g.test/a/b/pull/12"]
    {
        assert_eq!(named(typed), None, "{typed}");
    }
}

#[test]
fn the_file_list_is_found_in_any_markdown() {
    let lists = [
        "# Plan\n### 2. Files to Change (1)\n1. **src/export.rs** (new)\n### Order",
        "Files to change\n---\n| ./src/export.rs | new |\r\n",
        "**Files to change:** src/export.rs.",
        "Files to change:\n- src/export.rsを変更",
        "## 변경할 파일\n- `src/export.rs`",
        "**Files to change**\n\nModify: `src/export.rs:12`",
        "## Files to change\n```\nsrc/export.rs\n```",
        "## Files to change\n### Core\nNote: `src/export.rs`",
    ];
    let others = [
        "## Files to change\n- `lib/src/export.rs`",
        "## Files to change\n- a\n## Out of scope\n- src/export.rs",
        "## Files to change\n- `old src/export.rs`",
        "src/export.rs",
    ];
    for (plan, is_listed) in
        lists.map(|plan| (plan, true)).into_iter().chain(others.map(|plan| (plan, false)))
    {
        let story = given([
            planning_in(|_| {}),
            wrote("plan", plan, ""),
            approve(APPROVER, 1),
            worked("implement", "c1", &[SOURCE]),
            checked("c1", true),
            pushed(),
        ]);
        assert_eq!(story.new_pull().draft, !is_listed, "{plan}");
    }
}

#[test]
fn a_pattern_that_cannot_work_is_refused() {
    for pattern in ["", "!src", "src/[a"] {
        assert!(Paths::new([pattern]).unwrap_err().contains("is no pattern"));
    }
}

proptest! {
    #![proptest_config(cases(48))]

    #[test]
    fn whatever_an_agent_writes_the_pull_request_ends_in_its_receipt(plan in markdown(), said in text(), description in markdown(), path in text()) {
        let change = change("c1", &[&format!("x{path}x")]);
        let result = CodeResult { description: Some(description), ..code(change, &said) };
        let story = given([
            in_one_language(),
            planning_in(|_| {}),
            wrote("plan", &format!("Plan\n\n{plan}"), ""),
            approve(APPROVER, 1),
            configured(|repo| repo.work.checks.clear()),
            built_on("implement", result),
            pushed(),
        ]);
        let body = story.new_pull().body;
        let last = crate::markdown::sections(&body).pop().unwrap();
        prop_assert_eq!(last.heading, "### Tollgate receipt");
        prop_assert!(body.lines().any(|line| line == "Refs #7") && !body.contains("-- tollgate:"));
    }
}
