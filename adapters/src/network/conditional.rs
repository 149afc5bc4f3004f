//! Conditional requests: an answer that has not changed is not sent again, and at GitHub costs
//! nothing of the rate limit. The service is asked every time, so no answer is ever stale.

use std::io::Read;
use std::sync::Arc;

use flate2::Compression;
use flate2::bufread::{DeflateDecoder, DeflateEncoder};
use http::header::{ACCEPT, AUTHORIZATION, ETAG, LINK};
use http::{HeaderMap, HeaderValue};
use quick_cache::{Weighter, unsync};
use sha2::{Digest, Sha256};

use super::Answer;
use crate::mutex::Mutex;

/// Of compressed answers. It holds what is polled for some thousand pull requests.
const CAPACITY_BYTES: u64 = 16 << 20;
const MAX_ANSWER_BYTES: usize = 8 << 20;

pub(super) struct Cache(Mutex<unsync::Cache<String, Arc<CachedAnswer>, BySize>>);

pub(super) struct CachedAnswer {
    tag: HeaderValue,
    /// Whether the tag is the one that [`derived_tag`] gives.
    is_derived: bool,
    headers: HeaderMap,
    deflated: Vec<u8>,
}

#[derive(Clone)]
struct BySize;

impl Weighter<String, Arc<CachedAnswer>> for BySize {
    fn weight(&self, key: &String, cached: &Arc<CachedAnswer>) -> u64 {
        let headers = cached.headers.values().map(|value| 100 + value.len()).sum::<usize>();
        (key.len() + cached.deflated.len() + headers + 200) as u64
    }
}

impl Default for Cache {
    fn default() -> Self {
        Self(Mutex::new(unsync::Cache::with_weighter(CAPACITY_BYTES, BySize)))
    }
}

impl Cache {
    pub(super) fn get(&self, key: &str) -> Option<Arc<CachedAnswer>> {
        self.0.lock().get(key).cloned()
    }

    /// `sent` are the headers of the request that got this answer.
    pub(super) fn keep(&self, key: String, sent: &HeaderMap, answer: &Answer) {
        let tag = answer.headers.get(ETAG).filter(|_| answer.bytes.len() <= MAX_ANSWER_BYTES);
        let (mut encoder, mut deflated) =
            (DeflateEncoder::new(&answer.bytes[..], Compression::fast()), Vec::new());
        let Some(tag) = tag.filter(|_| encoder.read_to_end(&mut deflated).is_ok()) else {
            return drop(self.0.lock().remove(&key));
        };
        deflated.shrink_to_fit();
        let is_derived = tag.as_bytes().ends_with(derived_tag(sent, &answer.bytes).as_bytes());
        // A copy, since a header's value would keep the whole buffer that it was read into.
        let copy = |value: &HeaderValue| HeaderValue::from_bytes(value.as_bytes()).ok();
        let headers = answer.headers.iter().filter(|(name, _)| is_about_content(name.as_str()));
        let headers = headers.filter_map(|(name, it)| Some((name.clone(), copy(it)?))).collect();
        if let Some(tag) = copy(tag) {
            let cached = CachedAnswer { tag, is_derived, headers, deflated };
            self.0.lock().insert(key, Arc::new(cached));
        }
    }
}

impl CachedAnswer {
    /// The value of `If-None-Match` for a request with these headers, and the body that it stands
    /// for.
    pub(super) fn validator(&self, sent: &HeaderMap) -> Option<(HeaderValue, Vec<u8>)> {
        let mut body = Vec::new();
        DeflateDecoder::new(&self.deflated[..]).read_to_end(&mut body).ok()?;
        let weak = if self.tag.as_bytes().starts_with(b"W/") { "W/" } else { "" };
        let tag = match self.is_derived {
            true => HeaderValue::from_str(&format!("{weak}{}", derived_tag(sent, &body))).ok()?,
            false => self.tag.clone(),
        };
        Some((tag, body))
    }

    /// An answer of 304 may leave out the headers that describe the content.
    pub(super) fn complete(&self, headers: &mut HeaderMap) {
        for (name, value) in &self.headers {
            headers.entry(name).or_insert_with(|| value.clone());
        }
    }
}

fn is_about_content(header: &str) -> bool {
    [LINK.as_str(), "content-type", "x-oauth-scopes"].contains(&header)
}

/// GitHub hashes the token into each tag, and an App's token lasts an hour, so every answer would
/// be paid for again each hour. This is the tag that the same body has under another token. GitHub
/// does not document it, so it is used only where it has given the very tag that GitHub sent.
fn derived_tag(sent: &HeaderMap, body: &[u8]) -> String {
    let mut hash = Sha256::new();
    for value in [ACCEPT, AUTHORIZATION].iter().filter_map(|name| sent.get(name)) {
        hash.update(value.as_bytes());
        hash.update(b":");
    }
    format!("\"{}\"", hex::encode(hash.chain_update(body).finalize()))
}
