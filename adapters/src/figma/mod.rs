//! Figma, which is only read. Its quota can be a few calls a month, so what was read is kept.

mod cache;
mod image;
mod layers;
mod outline;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use secrecy::SecretString;
use serde_json::Value;
use tollgate_actors::AdapterConfig;
use tollgate_workflows::effect::{
    Attempt, Designs, DesignsCall, Failure, Fallible, Health, ReadDesign, Reading,
};
use tollgate_workflows::text;

use self::cache::{Cache, Design};
use self::image::Downloads;
use crate::network::{Meaning, Network, Refusal, Rest, Service, fail_if_long_wait, has_any};
use crate::setup::{NotSetUp, setting};
use crate::{Finding, Level, Pictures};

/// Before an image that could not be had is asked for again.
const IMAGE_PAUSE: Duration = Duration::from_mins(10);
const NAME: &str = "Figma";

static SERVICE: Service = Service {
    name: || NAME.into(),
    auth: ("x-figma-token", ""),
    token_variable: "FIGMA_TOKEN",
    address_key: || setting("api_url", "figma"),
    remedies: |status| match status {
        403 => Some(text!(figma_remedy_scope)),
        404 => Some(text!(figma_remedy_share)),
        _ => None,
    },
    meaning,
    if_too_large: Some(|| text!(figma_remedy_frame)),
    ..Service::USUAL
};

/// Figma says 403 where others say 401.
fn meaning(Refusal { status, said, .. }: &Refusal) -> Option<Meaning> {
    if matches!(status, 401 | 403) && has_any(&said.to_lowercase(), &["expired", "invalid token"]) {
        return Some(Meaning::with_remedy(text!(figma_remedy_token)));
    }
    says_too_large(*status, said).then(|| Meaning::with_remedy(text!(figma_remedy_frame)))
}

/// Figma says 400 or 500 for an answer that it cannot put together.
fn says_too_large(status: u16, said: &str) -> bool {
    matches!(status, 400 | 500) && has_any(&said.to_lowercase(), &["too large", "request timeout"])
}

pub const NOT_SET_UP: NotSetUp = NotSetUp {
    what: || NAME.into(),
    remedy: || {
        text!(setup_add_section_and_token, section = "figma", variable = SERVICE.token_variable)
    },
};

pub struct Options {
    /// What comes before `/v1`.
    pub api_url: String,
    pub token: SecretString,
    /// For what was read.
    pub folder: PathBuf,
    pub cache_for: Duration,
    pub pictures: Pictures,
    pub network: Network,
}

pub struct Figma {
    rest: Rest,
    downloads: Downloads,
    cache: Cache,
    cache_for: Duration,
    pictures: Pictures,
}

impl Figma {
    pub fn new(options: Options) -> Result<Self, Failure> {
        let Options { api_url, token, folder, cache_for, pictures, network } = options;
        let (rest, downloads) =
            (Rest::new(&network, &SERVICE, &api_url, &token)?, Downloads::new(&network, &api_url));
        Ok(Self { rest, downloads, cache: Cache::new(folder, cache_for), cache_for, pictures })
    }

    pub fn adapter_config(self) -> AdapterConfig<DesignsCall> {
        let timeout = Duration::from_mins(3);
        AdapterConfig { name: NAME.into(), adapter: Arc::new(self), concurrency: 4, timeout }
    }

    /// It reads no file, which would use up the quota.
    pub async fn check(&self) -> Finding {
        match self.rest.call(text!(library_doing_whose_token), "/v1/me").json::<Value>().await {
            Ok(me) => {
                let owner = me["handle"].as_str().unwrap_or("somebody");
                Level::Ok.of(NAME, format!("The token is {owner}'s."))
            }
            // Only a valid token is told that it lacks this call's scope, which nothing else needs.
            Err(it) if it.status == Some(403) && it.said.contains("Invalid scope") => {
                Level::Ok.of(NAME, "The token is valid.")
            }
            Err(refused) => Level::Failure.of(NAME, refused.failure),
        }
    }

    async fn read(&self, file: &str, node: &str) -> Result<Reading, Failure> {
        let slot = self.cache.slot(file, node).await;
        let mut notes = String::new();
        let mut design = match slot.load().await {
            Some(kept) if is_within(self.cache_for, kept.read_at) => kept,
            kept => match (self.layers(file, node, &slot).await, kept) {
                (Ok(design), _) => {
                    // Before the image, so that an attempt that is cut off has not spent the call.
                    slot.save(&design).await;
                    design
                }
                (Err(failure), Some(stale)) if failure.retry_after.is_some() => {
                    let time = stale.read_at.strftime("%F %R UTC");
                    notes =
                        format!("[This copy is from {time}, and may be out of date. {failure}]\n");
                    stale
                }
                (Err(failure), _) => return Err(failure),
            },
        };
        if let Some(digest) = design.picture {
            design.picture = self.pictures.get(&digest).await.map(|_| digest);
        }
        let pause = IMAGE_PAUSE.min(self.cache_for);
        let has_just_failed =
            design.image_failure.as_ref().is_some_and(|(at, _)| is_within(pause, *at));
        if let Some(scale) = design.scale
            && design.picture.is_none()
            && !has_just_failed
            && notes.is_empty()
        {
            let image = self.image(file, node, scale).await;
            design.image_failure = image.as_ref().err().map(|why| (Timestamp::now(), why.clone()));
            design.picture = image.ok();
            slot.save(&design).await;
        }
        if let Some((_, why)) = &design.image_failure {
            notes += &format!("[There is no image of it. {why}]\n");
        }
        let Design { title, outline, picture, .. } = design;
        Ok(Reading { title, text: notes + &outline, picture, files: Vec::new() })
    }
}

/// False for a time in the future, as after the clock was set back.
fn is_within(span: Duration, then: Timestamp) -> bool {
    Duration::try_from(Timestamp::now().duration_since(then)).is_ok_and(|age| age < span)
}

impl Health for Figma {}

#[async_trait]
impl Designs for Figma {
    async fn read_design(&self, call: &ReadDesign, _: &Attempt) -> Fallible<Reading> {
        self.read(&call.file, &call.node).await.map_err(fail_if_long_wait)
    }
}
