//! A pull request's description under the templates that teams have.

use proptest::prelude::*;
use tollgate_cases::{cases, markdown, read};

use crate::markdown::{Description, JOINER, compile};

const FOLDED: &str =
    "## Why\n\n<details open>\n<summary><b>Logs</b> &amp; traces</summary>\n\n-\n\n</details>";

/// `¦` stands for the invisible joiner.
fn described(template: &str, written: Option<&str>) -> String {
    let (summary, references) = ("Export them.", "Closes #7");
    let description = Description { written, summary, template, issues: &[7], references };
    description.to_markdown().replace(JOINER, "¦")
}

#[test]
fn hints_are_dropped_but_not_from_code() {
    let template = "\u{feff}---\r\nname: Usual\r\n---\r\n## Why <!-- short -->\r\n\r\n<!--\r\nUse `this`.\r\n\r\n-->\r\n\
                    [//]: # (a hint)\r\n- [ ] I read the [guide]<br/>\r\n<!-- optional -->\r\n- [ ] Tested\r\n\r\n\
                    [guide]: https://x.test/guide\r\n\r\n/assign me\r\n";
    let text = described(template, Some(&format!("{template}\nKeep `<!-- a -->`.")));
    let checklist = "- [ ] I read the [guide](https://x.test/guide) \n- [ ] Tested";
    assert_eq!(text, format!("## Why \n\n{checklist}\n\nKeep `<!--¦ a -->`.\n\nCloses #7"));
}

#[test]
fn only_the_templates_own_folds_stay_folded() {
    let filled = FOLDED.replace("\n-\n", "\n- Ask @kim\n");
    let kept = "## Why\n\n<details open>\n<summary>Logs &amp; traces</summary>\n\n- Ask @¦kim\n\n</details>";
    assert_eq!(described(FOLDED, Some(&filled)), format!("{kept}\n\nCloses #7"));
    assert_eq!(described(FOLDED, Some(FOLDED)), "## Why\n\nCloses #7");
    for written in [
        "## Why\n<details><summary>Boring</summary>It drops the table.</details>",
        "## Why\n<details><summary>Logs & traces</summary>It drops the table.",
    ] {
        let text = described(FOLDED, Some(written));
        assert!(text.contains("**\n\nIt drops the table.") && !text.contains("details"), "{text}");
    }
}

#[test]
fn the_issue_is_named_once_and_in_the_templates_place() {
    for line in [
        "Closes #",
        "Fixes #<issue>",
        "Fixes # (issue)",
        "Resolves: #",
        "- close #이슈번호",
        "**Closes:** #{number}",
        "- [ ] closes #xxxx (Replace xxxx with the number)",
        "Fixes #123",
        "- 관련 이슈: #",
        "Fix #...",
        "- [ ] This PR closes #<number>",
    ] {
        let template = format!("## Issue\n\n{line}\n\n## Notes\n");
        for written in [
            template.clone(),
            template.replace(line, "- Resolves #7."),
            format!("{template}\nFixes #7"),
        ] {
            assert_eq!(
                described(&template, Some(&written)),
                "## Issue\n\nCloses #7\n\n## Notes",
                "{written}"
            );
        }
    }
    assert_eq!(described("", Some("It exports. Fixes #7.")), "It exports.\n\nCloses #7");
    assert_eq!(described("", Some("Fixes #7, #8")), "F¦ixes #7, #8\n\nCloses #7");
}

#[test]
fn after_a_label_or_in_a_table_only_the_issues_number_stays() {
    let form = |issue| format!("**Issue:** {issue}\n\n| Q | A |\n|---|---|\n| Issues | {issue} |");
    let template = form("Fix #...");
    for written in ["Fix #...", "Closes #", "fixes #<number>", "Resolves: #7"] {
        let text = described(&template, Some(&form(written)));
        assert_eq!(text, format!("{}\n\nCloses #7", form("#7")));
    }
    assert!(described(&template, Some(&form("Fix #8"))).starts_with(&form("F¦ix #8")));
}

#[test]
fn an_alert_stays_or_goes_with_its_text() {
    let alert = "> [!WARNING]\n> Migrations need a second review.";
    let template = format!("{alert}\n\n> [!NOTE]\n> Please describe the tests.");
    assert_eq!(described(&template, None), format!("Export them.\n\n{alert}\n\nCloses #7"));
}

#[test]
fn what_is_left_unfilled_is_dropped_and_the_rest_stays() {
    let stays = "- [ ] Fix\n- [ ] Please add a test\n\nBy sending this I accept the licence.";
    let template = format!(
        "## 작업 내용\n\n> 작업한 내용을 적어 주세요.\n\n-\n- \n1.\n- [ ]\n- Ticket:\n- OS: [e.g. iOS]\n<say why>\n\n\
         Please describe the tests.\n\n## Checklist\n\n{stays}"
    );
    let wanted = format!("## 작업 내용\n\nExport them.\n\n## Checklist\n\n{stays}\n\nCloses #7");
    assert_eq!(described(&template, None), wanted);
    let own = "Please look at `Vec<T>`.\n\n```\n-\n```";
    assert!(described(&template, Some(own)).starts_with(own));
}

#[test]
fn a_link_that_waits_for_its_address_is_dropped_and_a_real_one_stays() {
    let with = |line: &str| described(&format!("## Links\n\n{line}\n"), None);
    for line in [
        "[Ticket]()",
        "- [피그마](링크를 넣어주세요)",
        "Design: [Figma](url)",
        "![screenshot](#)",
        "[SHOP-XXX](https://jira.test/browse/SHOP-XXX)",
        "[SHOP-0000](https://jira.test/browse/SHOP-0000)",
        "[SHOP-](https://jira.test/browse/SHOP-)",
    ] {
        assert_eq!(with(line), "Export them.\n\n## Links\n\nCloses #7", "{line}");
    }
    for line in [
        "[Guide](https://x.test/guide/)",
        "- [Guide](CONTRIBUTING.md)",
        "[Tests](#tests)",
        "- [ ] I accept the [licence](LICENSE)",
    ] {
        assert!(with(line).contains(line), "{line}");
    }
}

#[test]
fn a_checklist_without_a_heading_is_added_unless_the_agent_has_it() {
    let template = "- [ ] Tested\n- [ ] Documented";
    assert_eq!(described(template, Some("Done.")), format!("Done.\n\n{template}\n\nCloses #7"));
    assert_eq!(described(template, Some("- [x] Tested")), "- [x] Tested\n\nCloses #7");
}

#[test]
fn a_word_after_a_number_sign_is_kept_unless_it_stands_for_the_issue() {
    for line in ["Note: fix #header", "- Fix #sidebar", "| Style | fixes #ff0000 |", "Fixed #메뉴."]
    {
        assert_eq!(described("", Some(line)), format!("{line}\n\nCloses #7"));
    }
    for line in ["Fixes #issue_number", "- Closes #XXX", "close #이슈번호", "Resolves #N"] {
        assert_eq!(described("", Some(&format!("Done.\n\n{line}"))), "Done.\n\nCloses #7");
    }
}

fn with_markup() -> impl Strategy<Value = String> {
    let pieces = [
        FOLDED,
        "<details>",
        "</details>",
        "<summary>",
        "<!--",
        "-->",
        "<br>",
        "\nCloses #\n",
        "fixes",
        "@",
    ];
    let piece =
        prop_oneof![markdown(), prop::sample::select(pieces.to_vec()).prop_map(String::from)];
    prop::collection::vec(piece, 0..6).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(cases(256))]

    #[test]
    fn whatever_is_written_only_our_line_and_the_templates_fold_have_an_effect(written in with_markup()) {
        static LIVE: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            compile(r"(?i-u:\b(close[sd]?|fix(e[sd])?|resolve[sd]?):?\s+#[0-9])|(?i:(^|[^a-z0-9_])@[a-z0-9])")
        });
        let body = format!("{}\n\n# After", described(FOLDED, Some(&written)));
        let reading = read(&body, true);
        let live = Vec::from_iter(reading.prose.iter().filter(|run| LIVE.is_match(run)).map(|it| it.trim()));
        prop_assert_eq!(live, ["Closes #7"], "{:?}", body);
        let html = reading.html.concat().replace('\n', "");
        let fold = "<details open><summary>Logs &amp; traces</summary></details>";
        prop_assert!((html.is_empty() || html == fold) && reading.images.is_empty(), "{body:?}");
        prop_assert_eq!(reading.headings.last().map(String::as_str), Some("After"));
    }
}
