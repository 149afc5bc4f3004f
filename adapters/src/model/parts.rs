//! The parts of a person's message: words and images.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use tollgate_events::Digest;

use super::fallbacks::Images;
use super::{Model, or_nothing};

/// With a third more for base64, a request stays under the providers' limits.
const MAX_PICTURE_BYTES_IN_ALL: usize = 20 << 20;
/// Anthropic's limit on an image in base64.
const MAX_PORTABLE_URL_BYTES: usize = 5 << 20;
pub(super) const GONE: &str = "(An image was here. It can no longer be shown.)";
pub(super) const REFUSED: &str = "(An image was here, but your server refused it. If it matters, \
    say that you could not see it, and that it takes a smaller PNG or a model which reads images.)";

/// The data URL of each picture that can be shown.
pub(super) struct Inlined(BTreeMap<Digest, String>);

impl Model {
    /// It takes as many as fit.
    pub(super) async fn inline(&self, latest_first: Vec<Digest>) -> Inlined {
        let (mut inlined, mut size) = (BTreeMap::new(), 0);
        for digest in latest_first {
            let Some((kind, bytes)) = self.options.pictures.get(&digest).await else { continue };
            size += bytes.len();
            if size > MAX_PICTURE_BYTES_IN_ALL {
                break;
            }
            inlined.insert(digest, format!("data:{kind};base64,{}", STANDARD.encode(bytes)));
        }
        Inlined(inlined)
    }
}

impl Inlined {
    /// The request that is stored names the picture by its hash.
    pub(super) fn part(&self, digest: &Digest, images: Images, is_stored: bool) -> Value {
        match self.0.get(digest) {
            None => words(GONE),
            Some(url) if !is_among(images, url) => words(REFUSED),
            Some(_) if is_stored => image(&format!("sha256:{digest:?}")),
            Some(url) => image(url),
        }
    }
}

/// Gemini and Ollama take no GIF.
fn is_among(images: Images, url: &str) -> bool {
    match images {
        Images::All => true,
        Images::Portable => {
            url.len() <= MAX_PORTABLE_URL_BYTES && !url.starts_with("data:image/gif")
        }
        Images::None => false,
    }
}

pub(super) fn words(text: &str) -> Value {
    json!({ "type": "text", "text": or_nothing(text) })
}

fn image(url: &str) -> Value {
    json!({ "type": "image_url", "image_url": { "url": url } })
}
