//! The text that a pull request gets when its receipt is replaced.

use tollgate_workflows::effect::{Failure, Fallible, Rewrite, UpdatePull};
use tollgate_workflows::markdown::{with_keywords, with_receipt};
use tollgate_workflows::text;

/// Gives `None` if the text stays the same. Nothing is cut to make it fit, since the rest of the
/// text is other people's too.
pub(crate) fn updated(body: &str, call: &UpdatePull, max_chars: usize) -> Fallible<Option<String>> {
    let (rewritten, receipt) = match &call.rewrite {
        None => (None, call.receipt.as_ref()),
        Some(rewrite) => match with_description(body, rewrite) {
            None => (None, Some(&rewrite.receipt_otherwise)),
            rewritten => (rewritten, call.receipt.as_ref()),
        },
    };
    let text = rewritten.as_deref().unwrap_or(body);
    let new = match receipt {
        Some(receipt) => with_receipt(text, receipt, &call.issues, call.closes),
        None => with_keywords(text, &call.issues, call.closes),
    };
    match new.chars().count() {
        _ if new == body => Ok(None),
        length if length <= max_chars => Ok(Some(new)),
        length => Err(Failure::permanent(text!(
            forge_body_too_long,
            number = call.number,
            length,
            limit = max_chars
        ))),
    }
}

/// `None` if somebody has edited the description. One version can hold another, so the longest counts.
fn with_description(body: &str, Rewrite { earlier, description, .. }: &Rewrite) -> Option<String> {
    // A browser saves the whole text with other line ends, whichever part was edited.
    let body = body.replace("\r\n", "\n");
    let found = earlier
        .iter()
        .filter(|it| !it.is_empty() && body.contains(*it))
        .max_by_key(|it| it.len())?;
    Some(body.replacen(found, description, 1))
}
