use proptest::prelude::*;
use proptest::sample::select;
use tollgate_cases::{cases, markdown};

use super::*;

const MARKER: &str = "<!-- tollgate:run/open -->";
const NEW: &str = "### Tollgate receipt\n\nProven.";

/// `¦` stands for the new receipt.
#[track_caller]
fn assert_becomes(body: &str, closes: bool, expected: &str) {
    let expected = expected.replace('¦', &delimited_receipt(NEW));
    assert_eq!(with_receipt(body, NEW, &[7, 8], closes), expected);
    assert_eq!(with_receipt(&expected, NEW, &[7, 8], closes), expected);
}

#[test]
fn the_end_is_a_comment_that_stays_as_it_is() {
    let receipt = delimited_receipt(&format!("{NEW}\n\n```\nleft open"));
    assert_eq!(without_marker(&receipt), receipt);
    assert_eq!(delimited_receipt(&receipt), receipt);
    let is_html = |event: &pulldown_cmark::Event| matches!(event, pulldown_cmark::Event::Html(_));
    let [html] = ranges(&receipt, is_html).try_into().unwrap();
    assert_eq!(receipt.get(html), Some(END));
}

#[test]
fn a_receipt_without_an_end_is_its_heading_and_one_list() {
    for heading in headings() {
        let old = format!("{heading}\n\n- Approved.\n- Checks:\n\n  - `make` passes\n- Cost: $1");
        for below in
            ["", "\n\n- Mine", "\nMine", "\n\n## Notes\n\n- Mine", &format!("\n\n{MARKER}")]
        {
            assert_becomes(&format!("Text\n\n{old}{below}"), true, &format!("Text\n\n¦{below}"));
        }
    }
}

#[test]
fn a_missing_receipt_is_added_above_a_last_marker() {
    assert_becomes("", true, "¦");
    assert_becomes("Text\n", true, "Text\n\n¦\n");
    assert_becomes("```\nleft open", true, "```\nleft open\n\n¦");
    assert_becomes(&format!("Text\n\n{MARKER}"), true, &format!("Text\n\n¦\n\n{MARKER}"));
    assert_becomes(&format!("{MARKER}\nText"), true, &format!("{MARKER}\nText\n\n¦"));
}

#[test]
fn a_copy_of_the_receipt_or_of_its_heading_stays() {
    let old = delimited_receipt("### Tollgate receipt\n\nNot proven.");
    for copy in [format!("```\n{old}\n```"), "### Tollgate receipt\n\n- is below".into()] {
        assert_becomes(&format!("{copy}\n\n{old}"), true, &format!("{copy}\n\n¦"));
        assert_becomes(&format!("{old}\n\n{copy}"), true, &format!("¦\n\n{copy}"));
    }
}

#[test]
fn a_marker_within_the_receipt_and_an_end_without_its_joiner_are_found() {
    let body = format!("### Tollgate receipt\n\n{MARKER}\n\nOld\n\n<!-- /receipt -->\nMine");
    assert_becomes(&body, true, &format!("¦\n\n{MARKER}\nMine"));
}

#[test]
fn only_our_own_lines_for_the_issues_change_their_keyword() {
    let others = "Refs #70\nCloses #9\nIt Closes #7\nFixes #8\n\n```\nRefs #7\nCloses #8\n```";
    let body = |keyword: &str, receipt: &str| {
        format!("{keyword} #7\n{keyword} #8\n\n{others}\n\n{receipt}\n\nRefs #7\nCloses #8")
    };
    let old = delimited_receipt(NEW);
    for before in ["Refs", "Closes"] {
        assert_becomes(&body(before, &old), true, &body("Closes", "¦"));
        assert_becomes(&body(before, &old), false, &body("Refs", "¦"));
    }
    assert_becomes(&format!("Text\n\n{old}"), true, "Text\n\n¦");
}

fn receipt() -> impl Strategy<Value = String> {
    let edges = [END, MARKER, "<!-- /receipt -->", "### Tollgate receipt", "Refs #7"];
    let blocks = ["## Plan", "| a |\n|---|\n| b |", "<details>\n\n- a\n\n</details>", "```"];
    let part =
        prop_oneof![markdown(), select([&edges[..], &blocks].concat()).prop_map(String::from)];
    (select(headings()), prop::collection::vec(part, 0..5))
        .prop_map(|(heading, parts)| format!("{heading}\n\n{}", parts.join("\n\n")))
}

proptest! {
    #![proptest_config(cases(500))]

    #[test]
    fn only_the_receipt_and_the_keyword_change_and_once_is_enough(
        (above, below) in (markdown(), markdown()),
        (old, new) in (receipt(), receipt()),
        line_end in select(vec!["\n", "\r\n"]),
        closes in any::<bool>(),
    ) {
        let body = |keyword: &str, receipt: &str| {
            let receipt = delimited_receipt(receipt);
            let body = format!("{keyword} #7\n\n{above}\n\n{receipt}\n\n{MARKER}\n\n{below}");
            body.replace('\r', "").replace('\n', line_end)
        };
        let (before, after) = if closes { ("Refs", "Closes") } else { ("Closes", "Refs") };
        let updated = with_receipt(&body(before, &old), &new, &[7], closes);
        prop_assert_eq!(&updated, &body(after, &new));
        prop_assert_eq!(&with_receipt(&updated, &new, &[7], closes), &updated);
        prop_assert!(!delimited_receipt(&new).contains(MARKER));
    }
}
