//! Takes the form out of an issue's body and leaves what was filled in. Statistics discount a
//! template in a large repository, but cannot in one that has three issues.

use std::sync::LazyLock;

use regex::Regex;
use tollgate_workflows::markdown::compile;

static FORM_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        // Instructions to the author, and bots' markers.
        r"(?s:<!--.*?-->)",
        // A short heading is a field's label. One `#` is not enough: that is also a comment in
        // pasted code, and a numbered item in text imported from other trackers.
        r"^#{2,6}(?:[ \t]+\S+){1,4}[ \t]*$",
        r"^\*\*[^*\n]{1,40}\*\*:?[ \t]*$",
        // The box of a task, and what GitHub writes in an empty field.
        r"^[ \t]*[-*] \[[ xX]\]",
        r"^_No response_",
        // Two requests are no more alike for coming from one person or channel.
        r"^[-_*> \t]*(?:<sub>)?Requested by\b.*$",
    ];
    compile(&format!("(?mR){}", patterns.join("|")))
});

pub(super) fn strip(body: &str) -> String {
    FORM_TEXT.replace_all(body, " ").into_owned()
}
