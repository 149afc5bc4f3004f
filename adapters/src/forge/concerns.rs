//! What all concerns have in common: they are short enough that none crowds another out of a prompt.

use std::time::Duration;

use tollgate_workflows::effect::{Concern, ConcernKind, Remark};
use tollgate_workflows::markdown::{clip, one_line, visible};
use tollgate_workflows::{Text, text};

/// This is a little under what the workflow passes on to the agent.
pub(crate) const MAX_DETAIL_CHARS: usize = 19_000;
const MAX_TITLE_NAMES_CHARS: usize = 200;
/// A download that outlasted the poll would hide the failure at every poll.
const DETAIL_TIMEOUT: Duration = Duration::from_secs(20);

/// A detail such as a log only helps, so whatever goes wrong with its download leaves it empty.
pub(crate) async fn optional_detail(download: impl Future<Output = Option<String>>) -> String {
    tokio::time::timeout(DETAIL_TIMEOUT, download).await.ok().flatten().unwrap_or_default()
}

pub(crate) fn review_id(review: impl std::fmt::Display) -> String {
    format!("review/{review}")
}

pub(crate) fn of_remark(id: String, remark: Remark, mut title: Text, text: &str) -> Concern {
    let text = visible(text.trim());
    if text.chars().nth(MAX_DETAIL_CHARS).is_some() {
        title = title.and(text!(forge_review_cut, limit = MAX_DETAIL_CHARS));
    }
    let (ids, details) = (vec![id], clip(&text, MAX_DETAIL_CHARS));
    Concern { ids, kind: ConcernKind::Remark(remark), title, details }
}

pub(super) fn in_title(names: &str) -> String {
    clip(&one_line(names), MAX_TITLE_NAMES_CHARS)
}
