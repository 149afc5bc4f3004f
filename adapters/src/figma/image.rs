//! A node's image. Figma renders it, and names an address elsewhere, which never gets the token.

use std::time::Duration;

use serde_json::Value;
use tollgate_events::Digest;
use tollgate_workflows::{english, text};
use url::Url;

use super::Figma;
use crate::Pictures;
use crate::network::{Network, fail_if_long_wait, is_loopback, segment};

/// Models shrink a larger image themselves.
const LONGEST_SIDE_PIXELS: f64 = 1_568.0;
/// For each of the two steps. The layers are worth having without the image.
const TIME_LIMIT: Duration = Duration::from_secs(45);

pub(super) struct Downloads {
    network: Network,
    api_is_here: bool,
}

/// In hundredths, since the least that Figma takes is one.
pub(super) fn scale(size: Option<(f64, f64)>) -> f64 {
    let fitting = |(width, height): (f64, f64)| LONGEST_SIDE_PIXELS / width.max(height).max(1.0);
    (size.map_or(1.0, fitting) * 100.0).floor().clamp(1.0, 200.0) / 100.0
}

impl Figma {
    /// The error is in English, since only the model reads it.
    pub(super) async fn image(&self, file: &str, node: &str, scale: f64) -> Result<Digest, String> {
        let failed = "Figma could not render it.";
        let call =
            self.rest.call(text!(figma_doing_render), format!("/v1/images/{}", segment(file)));
        let call = call.query(&[("ids", node), ("format", "png"), ("scale", &scale.to_string())]);
        let answer =
            tokio::time::timeout(TIME_LIMIT, call.json::<Value>()).await.map_err(|_| failed)?;
        let answer = answer.map_err(|refused| fail_if_long_wait(refused.failure).to_string())?;
        let bytes = self.downloads.get(answer["images"][node].as_str().ok_or(failed)?).await?;
        self.pictures.keep(bytes).await.map_err(|failure| failure.to_string())
    }
}

impl Downloads {
    pub(super) fn new(network: &Network, api_url: &str) -> Self {
        Self { network: network.clone(), api_is_here: is_loopback(api_url) }
    }

    pub(super) fn allowed(&self, address: &str) -> Option<Url> {
        let is_allowed = |url: &Url| {
            if is_loopback(url.as_str()) { self.api_is_here } else { url.scheme() == "https" }
        };
        Url::parse(address).ok().filter(is_allowed)
    }

    /// It stops once there is more than can be kept.
    async fn get(&self, address: &str) -> Result<Vec<u8>, String> {
        let url = self
            .allowed(address)
            .ok_or("Figma named an address for it that is not https, or is this machine's.")?;
        let failed = |why: String| format!("Its download failed: {why}.");
        // The address is signed, and so is kept out of messages.
        let lost = |error: reqwest::Error| failed(english(&self.network.explain_request(error)));
        let request = self.network.http().get(url).timeout(TIME_LIMIT);
        let (mut response, mut bytes) = (request.send().await.map_err(lost)?, Vec::new());
        if !response.status().is_success() {
            return Err(failed(response.status().to_string()));
        }
        while bytes.len() <= Pictures::MAX_BYTES {
            let Some(chunk) = response.chunk().await.map_err(lost)? else { break };
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }
}
