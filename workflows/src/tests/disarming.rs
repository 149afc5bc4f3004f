//! Whatever is written, what reaches a forge has no effect there, as GitHub's parser reads it.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use proptest::prelude::*;
use regex::Regex;
use serde_json::json;
use tollgate_cases::{cases, markdown, numbered_words, read, worded_markdown};

use super::steps::*;
use super::story::given;
use crate::markdown::{disarm, disarm_line};

static LIVE: LazyLock<Regex> = LazyLock::new(|| {
    let mention = r"(^|[^a-z0-9_])@[a-z0-9]";
    let keyword = r"\b(close[sd]?|fix(e[sd])?|resolve[sd]?):?\s+([a-z]+/[a-z]+#|#|gh-)[0-9]";
    Regex::new(&format!("(?i-u:{keyword})|(?i:{mention})")).unwrap()
});

fn disarmed(text: &str) -> String {
    disarm(text, &mut BTreeSet::new())
}

/// The top-level headings, once nothing has been found that has an effect.
fn inert(body: &str) -> Result<Vec<String>, TestCaseError> {
    let reading = read(body, true);
    let live = reading.prose.into_iter().filter(|run| LIVE.is_match(run)).collect();
    prop_assert_eq!([live, reading.html, reading.images].concat(), [""; 0], "in {:?}", body);
    prop_assert!(!body.contains("<!-- tollgate:"), "a marker in {body:?}");
    Ok(reading.headings)
}

#[test]
fn what_only_looks_like_code_or_a_link_is_disarmed() {
    for text in [
        "https://x.test/`<b> @team`",
        "@&fjlig;",
        "-\n  \n  ```\n@team",
        "[ https://x.test/@team",
        "```\n```\t\n@team",
    ] {
        inert(&disarmed(text)).unwrap();
    }
}

proptest! {
    #![proptest_config(cases(1024))]

    #[test]
    fn a_disarmed_text_has_no_effect_and_ends_where_it_should(text in markdown()) {
        let headings = inert(&format!("{}\n\n# After", disarmed(&text)))?;
        prop_assert_eq!(headings.last().map(String::as_str), Some("After"));
    }
}

proptest! {
    #![proptest_config(cases(256))]

    #[test]
    fn disarming_keeps_every_word(text in worded_markdown()) {
        let words = |text: &str| BTreeSet::from_iter(numbered_words(text));
        let safe = disarmed(&text);
        prop_assert_eq!(words(&safe), words(&text));
    }

    #[test]
    fn a_disarmed_title_names_nobody_and_closes_nothing(text in markdown()) {
        let title = disarm_line(&text, &mut BTreeSet::new());
        prop_assert!(!LIVE.is_match(&title) && !title.contains('\n'), "{title:?}");
    }
}

proptest! {
    #![proptest_config(cases(48))]

    #[test]
    fn sections_joined_into_an_issue_have_no_effect_and_keep_their_headings(
        [about, goal, first, second] in [markdown(), markdown(), markdown(), markdown()],
    ) {
        let written = json!({
            "about": about, "goal": goal, "use_cases": [first, second], "constraints": ["None."],
        });
        let steps = [requested(), researched(&[]), draft_written(written), accept(REQUESTER, 1)];
        let (issue, credit) = given([in_one_language(), all(steps)]).order();
        let headings = inert(&format!("{}\n\n---\n\n{credit}", issue.body))?;
        prop_assert!(headings.contains(&"Constraints".into()), "{:?}", issue.body);
    }
}
