//! The text that a pull request gets when its receipt is replaced.

use tollgate_workflows::effect::{Failure, Fallible, UpdatePull};
use tollgate_workflows::markdown::with_receipt;
use tollgate_workflows::text;

/// Gives `None` if the text stays the same. Nothing is cut to make it fit, since the rest of the
/// text is other people's too.
pub(crate) fn updated(body: &str, call: &UpdatePull, max_chars: usize) -> Fallible<Option<String>> {
    let new = with_receipt(body, &call.receipt, &call.issues, call.closes);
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
