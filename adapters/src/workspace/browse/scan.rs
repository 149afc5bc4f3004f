//! Taking what git prints record by record, in bounded memory and time.

use std::io;
use std::process::Output;
use std::time::Duration;

use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::text;

use crate::git::Git;

/// The rest of a longer record is dropped. The longest path fits, with the start of a line.
const MAX_RECORD_BYTES: usize = 8 << 10;
/// Deliveries wait for the same clone.
const TIME_LIMIT: Duration = Duration::from_mins(1);

/// `take` says whether it wants more. `None` if it did not, and git was stopped.
pub(super) async fn scan(
    git: Git,
    separator: u8,
    mut take: impl FnMut(&str) -> bool,
) -> Fallible<Option<Output>> {
    let (mut record, mut wants_more) = (Vec::new(), true);
    let split = |bytes: &[u8]| {
        for piece in bytes.split_inclusive(|byte| *byte == separator) {
            let whole = piece.strip_suffix(&[separator]);
            record.extend(whole.unwrap_or(piece).iter().take(MAX_RECORD_BYTES - record.len()));
            if whole.is_some() {
                wants_more = take(&String::from_utf8_lossy(&record));
                record.clear();
            }
            if !wants_more {
                return Err(io::Error::other("no more is wanted"));
            }
        }
        Ok(())
    };
    let ended = tokio::time::timeout(TIME_LIMIT, git.stream(split))
        .await
        .map_err(|_| Failure::permanent(text!(git_too_slow)))?;
    if !record.is_empty() {
        take(&String::from_utf8_lossy(&record));
    }
    if wants_more { ended.map(Some) } else { Ok(None) }
}
