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
        "## Files to modify\n- `src/export.rs`",
        "## Files\n- `src/export.rs#L12-L20`",
        "## 수정할 파일 목록\n- src/export.rs를 수정",
        "## 변경할 파일 (Files to change)\n- `src/export.rs`",
        "## Affected files\n- [export.rs](src/export.rs)",
        "## New files\n- `a.rs`\n## Modified files\n- [`src/export.rs`](../src/export.rs)",
        "**Files to change**\n\n**New**\n- `src/export.rs`",
        "## Files changed\n| File | Change |\n|---|---|\n| `src/export.rs::run` | Faster |",
        "## Files to change\n- `src/`\n  - `export.rs`",
        "## Files to change\n```\nsrc/\n├── a.rs\n└── export.rs  # new\n```",
        "## Files to change\n- `src/{a,export}.rs`",
        "## Files to change\n- `/sandbox/repo/src/export.rs`",
        "## Files to change\n- `old.rs` → `src/export.rs`",
        "## Files to change\n- `src/export.rs`: add CSV, and keep the rest unchanged",
        "## Files to change\n- `src/export.rs`: no change to its signature",
        "## Files to change\n### API reference\n- `src/export.rs`",
        "## Files to change\n### Files with no tests yet\n- `src/export.rs`",
        "## Files to change\n### 없는 상품 처리\n- `src/export.rs`",
        "## Files to change\n- `src/export.rs` is unchanged except for one import",
        "## Files to change\n### Tests\n- `src/export.rs`",
    ];
    let others = [
        "## Files to change\n- `lib/src/export.rs`",
        "## Files to change\n- a\n## Out of scope\n- src/export.rs",
        "## Files to change\n- `old src/export.rs`",
        "src/export.rs",
        "## Files to change\n- `a.rs`\n\nNo change to `src/export.rs`: it must stay as it is.",
        "## Files to change\n- `a.rs`. Do not touch `b.rs` or `src/export.rs`",
        "## Files to change\n- `a.rs`\n- `src/export.rs` (unchanged)",
        "## Files to change\n- `a.rs`\n- `src/export.rs`: no changes needed",
        "## Files to change\n- `a.rs`\n- `src/export.rs`는 수정하지 않음",
        "## Files to change\n- `a.rs`\n- Not changed:\n  - `src/export.rs`",
        "## Files to change\n- `a.rs`\n### Only for reference\n- `src/export.rs`",
        "## Files to change\n- `a.rs`\n- `src/export.rs` does not need to be modified",
        "## Files to change\n- `a.rs`\n- `src/export.rs` won't change.",
        "## Files to change\n- `a.rs`\n- `src/export.rs`: 변경 불필요",
        "## Files not to change\n- `src/export.rs`",
        "**Files to change**\n- `a.rs`\n\n**Risks**\n- `src/export.rs`",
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
fn a_signal_is_read_in_any_markdown() {
    let body = |said: &str| {
        let worked = worked_and_said("implement", change("c1", &[SOURCE]), said);
        given([approved(), worked, checked("c1", true), pushed()]).new_pull().body
    };
    for said in [
        "**TEST_FAILED:** it fails",
        "**TEST_FAILED**: it fails",
        "**TEST_FAILED** — it fails",
        "`TEST_FAILED: it fails`",
        "- `TEST_FAILED:` it fails",
        "  1. TEST_FAILED:it fails",
        "> ❌ __TEST_FAILED__ : it fails\r",
        "### TEST\\_FAILED\n\nit fails",
    ] {
        assert!(body(said).contains("failing test: `it fails`"), "{said}");
    }
    for said in ["TEST_FAILED: none", "TEST_FAILED: N/A (all tests pass)", "No TEST_FAILED: here"] {
        assert!(!body(said).contains("failing test"), "{said}");
    }
    for (list, closes) in [
        ("**all**", true),
        ("All criteria", true),
        ("1-2", true),
        ("C1 and C2", true),
        ("all 2 criteria", true),
        ("1번, 2번", true),
        ("C1 (tested), C2 (docs)", true),
        ("\n- C1: under 5 seconds\n- C2", true),
        ("\n- C1\n- C2: not done", false),
        ("all (C2 not done)", false),
        ("모두 (2번 제외)", false),
        ("all except 2", false),
        ("1 (2 is open)", false),
        ("not all", false),
    ] {
        assert_eq!(
            body(&format!("- **CRITERIA_MET:** {list}")).contains("Closes #7"),
            closes,
            "{list}"
        );
    }
}

#[test]
fn an_agent_that_prints_its_prompt_gives_no_signal() {
    let story = given([approved()]);
    let said = story.agent_call("implement").prompt;
    story
        .when(all([
            worked_and_said("implement", change("c1", &[SOURCE]), &said),
            checked("c1", true),
            pushed(),
        ]))
        .then_opens(false, "Refs #7");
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
    fn whatever_an_agent_writes_the_pull_request_has_one_whole_receipt(plan in markdown(), said in text(), description in markdown(), path in text()) {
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
        let sections = crate::markdown::sections(&body);
        let receipts = Vec::from_iter(sections.iter().filter(|it| it.is_called("Tollgate receipt")));
        prop_assert!(matches!(&receipts[..], [it] if it.text.contains("**Not checked.**")));
        let hash = |event| matches!(event, pulldown_cmark::Event::Text(text) if text.contains("(sha256 "));
        prop_assert!(crate::markdown::parser(body.rsplit_once("</details>").unwrap().1).any(hash));
        prop_assert!(body.lines().any(|line| line == "Refs #7") && !body.contains("-- tollgate:"));
    }
}
