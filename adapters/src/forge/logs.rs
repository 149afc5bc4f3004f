//! Cutting a job's log to the parts that hold its failure. That can be anywhere: a test runner prints
//! it where it happens, and a job may go on to print much more.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use tollgate_workflows::markdown::{clip, compile};

/// A longer log is read from its end.
pub(crate) const MAX_LOG_BYTES: usize = 32 << 20;
const MAX_LINE_CHARS: usize = 400;
const LINES_BEFORE: usize = 4;
const LINES_AFTER: usize = 12;
const GAP: &str = "[…]";

/// What test runners and compilers print at a failure, and then what anything may print.
static SIGNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    [
        compile(
            r"\bFAIL(?:ED|URES?)?\b|^\s*not ok\b|panicked at|^panic:|Traceback \(|Assertion|^E {2,}|^\s*[✕✗×●] |\berror(?:\[\w+\]| TS[0-9]+)?:|##\[error\]|^\s*[0-9]+\) ",
        ),
        compile(r"(?i)\berror\b|\bfail(?:ed|ing|ure)\b|\bfatal\b|exception\b|\bexpected\b"),
    ]
});

/// At most `max_chars` of it, in its own order: the end, and the lines around each sign of failure.
pub(super) fn excerpt(log: &str, max_chars: usize) -> String {
    let log = log.trim();
    if log.chars().nth(max_chars).is_none() {
        return log.into();
    }
    let lines = Vec::from_iter(log.lines());
    let mut kept = Selection { lines: &lines, places: BTreeSet::new(), chars: 0 };
    kept.add((0..lines.len()).rev(), max_chars / 4);
    for sign in &*SIGNS {
        let mut known = BTreeSet::new();
        // A line that a job repeats is shown once, so that it leaves room for the others.
        let is_new = |place: &usize| {
            sign.is_match(lines[*place])
                && known.insert(lines[*place].replace(char::is_numeric, ""))
        };
        for place in (0..lines.len()).filter(is_new) {
            let after = place..lines.len().min(place + LINES_AFTER + 1);
            if !kept.add(after.chain((place.saturating_sub(LINES_BEFORE)..place).rev()), max_chars)
            {
                break;
            }
        }
    }
    kept.add((0..lines.len()).rev(), max_chars);
    let shown = kept.places.iter().flat_map(|&place| {
        let follows_gap = place > 0 && !kept.places.contains(&(place - 1));
        follows_gap.then(|| GAP.to_owned()).into_iter().chain([clip(lines[place], MAX_LINE_CHARS)])
    });
    Vec::from_iter(shown).join("\n")
}

struct Selection<'a> {
    lines: &'a [&'a str],
    places: BTreeSet<usize>,
    chars: usize,
}

impl Selection<'_> {
    /// Gives false once a line does not fit. Each is counted with a gap before it.
    fn add(&mut self, places: impl Iterator<Item = usize>, max_chars: usize) -> bool {
        for place in places {
            let chars = self.lines[place].chars().take(MAX_LINE_CHARS).count() + GAP.len() + 2;
            if self.places.contains(&place) {
                continue;
            } else if self.chars + chars > max_chars {
                return false;
            }
            self.places.insert(place);
            self.chars += chars;
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use tollgate_cases::{cases, line};

    use super::*;

    #[test]
    fn a_failure_is_found_between_much_noise_that_speaks_of_errors() {
        let noise = |word: &str| {
            String::from_iter((0..5_000).map(|n| format!("{word} error-handler {n}\n")))
        };
        let failure = "--- FAIL: TestTotal (0.01s)\n    total_test.go:9: got 7, want 5\n";
        let shown = excerpt(
            &format!("{}{failure}{}exit code 1", noise("Fetching"), noise("Uploading")),
            3_000,
        );
        assert!(shown.contains(failure) && shown.ends_with("exit code 1"), "{shown}");
    }

    proptest! {
        #![proptest_config(cases(128))]

        #[test]
        fn an_excerpt_is_within_its_limit(lines in vec(prop_oneof![line(), Just("FAILED it".to_owned())], 0..60), limit in 0..900usize) {
            prop_assert!(excerpt(&lines.join("\n"), limit).chars().count() <= limit);
        }
    }
}
