//! The words by which a commit or a pull request closes an issue, on GitHub or on GitLab.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::disarm::Hazard;
use super::{JOINER, compile};

/// How far a reference is read. What could still become one by then counts as one.
const MAX_REFERENCE_BYTES: usize = 512;

/// In two steps, since one pattern could read to the end of the text for each keyword.
pub(super) fn break_keywords(text: &str, hazards: &mut BTreeSet<Hazard>) -> String {
    static KEYWORD: LazyLock<Regex> = LazyLock::new(|| {
        let words = "(?:clos|resolv)(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|implement(?:s|ed|ing)?";
        compile(&format!(r"(?i)(?:{words})[\s:*_~>\[\\]+"))
    });
    let broken = KEYWORD.replace_all(text, |found: &Captures| {
        let Range { start, end } = found.get_match().range();
        let before = text.get(..start).unwrap_or_default();
        if before.ends_with(|c: char| c.is_ascii_alphanumeric())
            || !starts_with_issue(text.get(end..).unwrap_or_default())
        {
            return found[0].to_owned();
        }
        hazards.insert(Hazard::ClosingKeyword);
        let mut letters = found[0].chars();
        letters.next().into_iter().chain([JOINER]).chain(letters).collect()
    });
    broken.into_owned()
}

fn starts_with_issue(text: &str) -> bool {
    static ISSUE: LazyLock<Regex> = LazyLock::new(|| {
        let forms = [
            r"[\w./-]*\\?#\d",
            r"g[hl]-\d",
            r"\[?(?:issue|work_item):[\w./-]*\d",
            // GitLab takes any address, or a key of Jira's, for the start of a list of issues.
            r"[a-z][a-z0-9+.-]*://",
            r"(?-i:[A-Z][A-Z0-9_]+)-\d",
        ];
        compile(&format!(r"(?i)^(?:issues? +)?(?:{})", forms.join("|")))
    });
    static UNFINISHED: LazyLock<Regex> =
        LazyLock::new(|| compile(r"(?i)^(?:issues? +)?[\w.:/+\[-]*#?$"));
    let start = text.get(..text.floor_char_boundary(MAX_REFERENCE_BYTES)).unwrap_or_default();
    ISSUE.is_match(start) || (start.len() < text.len() && UNFINISHED.is_match(start))
}
