//! What Tollgate's own commit status has in common on every forge.

use tollgate_workflows::effect::{PROOF_STATUS, SetStatus};
use tollgate_workflows::markdown::{clip, one_line};
use url::Url;

use super::items::same;

/// Whatever reads CI passes over this status. Otherwise a verdict against a change would start a
/// round of repair, and one that a merge has brought to the base would pass for a CI service.
pub(crate) fn is_proof(name: &str) -> bool {
    same(name, PROOF_STATUS)
}

/// GitHub refuses a character that takes four bytes, as most emoji do.
pub(crate) fn description(status: &SetStatus, max_chars: usize) -> String {
    clip(&one_line(&status.description.replace(|c: char| c.len_utf8() == 4, "")), max_chars)
}

/// A forge would refuse the whole status for a link that is no web address.
pub(crate) fn link(status: &SetStatus) -> Option<String> {
    let url = Url::parse(status.url.as_deref()?).ok()?;
    matches!(url.scheme(), "http" | "https").then(|| url.into())
}
