//! Fetching a node's layers. A link does not say whether it is to a frame or to a whole page, which
//! can be too large for Figma to send. Then fewer levels are asked for, and that is remembered.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;
use tokio::time::timeout;
use tollgate_workflows::effect::Failure;
use tollgate_workflows::{Text, text};

use super::cache::{Design, Slot};
use super::outline::{self, MAX_DEPTH, Outline};
use super::{Figma, image, says_too_large};
use crate::network::{Refused, segment};

/// Of a page, its frames and their parts. Of a file, its pages and their frames.
const OVERVIEW_DEPTH: usize = 2;
/// In every file these are the root and the first page, so no call is spent on learning that.
const KNOWN_TO_BE_LARGE: [&str; 2] = ["0:0", "0:1"];
/// Figma itself gives up after 55 seconds.
const TIME_LIMIT: Duration = Duration::from_mins(1);

impl Figma {
    pub(super) async fn layers(
        &self,
        file: &str,
        node: &str,
        slot: &Slot<'_>,
    ) -> Result<Design, Failure> {
        let ask_for_frame = |why: Text| Failure::permanent(why.and(text!(figma_remedy_frame)));
        let usual = if KNOWN_TO_BE_LARGE.contains(&node) { OVERVIEW_DEPTH } else { MAX_DEPTH };
        let mut depth = slot.load_max_depth().await.unwrap_or(usual);
        while depth > 0 {
            let path = format!("/v1/files/{}/nodes", segment(file));
            let call = self.rest.call(text!(figma_doing_read), path);
            let call = call.query(&[("ids", node), ("depth", &depth.to_string())]);
            let fewer = (depth - 1).min(OVERVIEW_DEPTH);
            match timeout(TIME_LIMIT, call.json::<Value>()).await {
                Ok(Ok(answer)) => return design(&answer["nodes"][node], node, depth),
                // Before the next call, so that an attempt that is cut off does not repeat this one.
                Ok(Err(refused)) if is_too_large(&refused) => slot.save_max_depth(fewer).await,
                Ok(Err(refused)) => return Err(refused.failure),
                // The network may be to blame, so this is not remembered.
                Err(_) if depth > OVERVIEW_DEPTH => {}
                Err(_) => return Err(ask_for_frame(text!(figma_too_slow))),
            }
            depth = fewer;
        }
        Err(ask_for_frame(text!(figma_too_large)))
    }
}

/// Figma has said so, or its answer was cut off at our own limit, which no retry would change.
fn is_too_large(Refused { status, said, failure }: &Refused) -> bool {
    status.is_some_and(|status| says_too_large(status, said))
        || (failure.is_cut_off && failure.is_permanent())
}

fn design(found: &Value, node: &str, depth: usize) -> Result<Design, Failure> {
    let root = &found["document"];
    if !root.is_object() {
        return Err(Failure::permanent(text!(figma_no_node, node)));
    }
    let is_page_or_file = root["type"] == "CANVAS" || root["type"] == "DOCUMENT";
    let outline = Outline(found);
    Ok(Design {
        read_at: Timestamp::now(),
        title: outline.title(),
        outline: if depth < MAX_DEPTH { outline.overview(depth) } else { outline.text() },
        scale: (!is_page_or_file).then(|| image::scale(outline::size(root))),
        picture: None,
        image_failure: None,
    })
}
