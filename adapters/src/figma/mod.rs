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
use serde_json::{Value, json};
use tollgate_actors::{Adapter, Link, Meter};
use tollgate_events::conversation::SourceRef;
use tollgate_workflows::effect::{Effect, Failure, Job, LibraryCall, Outcome, Output, Reading};

use self::cache::{Cache, Design};
use self::image::Downloads;
use crate::network::{Meaning, Network, Refusal, Rest, Service, impatient};
use crate::setup::NotSetUp;
use crate::{Finding, Level, Pictures};

/// Before an image that could not be had is asked for again.
const IMAGE_PAUSE: Duration = Duration::from_mins(10);
const TOO_LARGE: &str = "Select one frame, and use “Copy link to selection”.";
const NEW_TOKEN: &str = "A Figma token lasts 90 days at most. Make a new one under Settings, Security, \
                         with the scope file_content:read. Set FIGMA_TOKEN to it, and restart Tollgate.";

static SERVICE: Service = Service {
    name: "Figma",
    auth: ("x-figma-token", ""),
    token_variable: "FIGMA_TOKEN",
    address_key: "`api_url` under [figma]",
    cures: &[
        (
            403,
            "Check that FIGMA_TOKEN has the scope file_content:read, and that its owner can open the file.",
        ),
        (404, "Check the link, and share the file with the owner of FIGMA_TOKEN."),
    ],
    meaning,
    if_too_large: Some(TOO_LARGE),
    ..Service::USUAL
};

/// Figma says 403 where others say 401, and 400 or 500 for an answer that it cannot put together.
fn meaning(Refusal { status, said, .. }: &Refusal) -> Option<Meaning> {
    let says = |any: [&str; 2]| any.iter().any(|words| said.to_lowercase().contains(words));
    match status {
        401 | 403 if says(["expired", "invalid token"]) => Some(Meaning::cured_by(NEW_TOKEN)),
        400 | 500 if says(["too large", "request timeout"]) => Some(Meaning::cured_by(TOO_LARGE)),
        _ => None,
    }
}

pub const NOT_SET_UP: NotSetUp =
    NotSetUp { what: "Figma", cure: "Add [figma] to the config, set FIGMA_TOKEN" };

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

    pub fn link(self) -> Link {
        let timeout = Duration::from_mins(3);
        Link { name: SERVICE.name, adapter: Arc::new(self), concurrency: 4, timeout }
    }

    /// It reads no file, which would use up the quota.
    pub async fn check(&self) -> Finding {
        let (level, text) =
            match self.rest.call("say whose token this is", "/v1/me").json::<Value>().await {
                Ok(me) => (
                    Level::Ok,
                    format!("The token is {}'s.", me["handle"].as_str().unwrap_or("somebody")),
                ),
                // Only a valid token is told that it lacks this call's scope, which nothing else needs.
                Err(it)
                    if it.status == Some(403)
                        && it.failure.fault.message.contains("Invalid scope") =>
                {
                    (Level::Ok, "The token is valid.".into())
                }
                Err(refused) => (Level::Failure, refused.failure.to_string()),
            };
        level.of(SERVICE.name, text)
    }

    async fn read(&self, file: &str, node: &str) -> Result<Reading, Failure> {
        let slot = self.cache.slot(file, node).await;
        let mut remarks = String::new();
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
                    remarks =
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
            && remarks.is_empty()
        {
            let image = self.image(file, node, scale).await.map_err(impatient);
            design.image_failure =
                image.as_ref().err().map(|why| (Timestamp::now(), why.to_string()));
            design.picture = image.ok();
            slot.save(&design).await;
        }
        if let Some((_, why)) = &design.image_failure {
            remarks += &format!("[There is no image of it. {why}]\n");
        }
        let Design { title, outline, picture, .. } = design;
        Ok(Reading { title, text: remarks + &outline, picture, files: Vec::new() })
    }
}

/// False for a time in the future, as after the clock was set back.
fn is_within(span: Duration, then: Timestamp) -> bool {
    Duration::try_from(Timestamp::now().duration_since(then)).is_ok_and(|age| age < span)
}

#[async_trait]
impl Adapter for Figma {
    async fn perform(&self, job: &Job, _: Arc<dyn Meter>) -> Outcome {
        let reading = match &job.effect {
            Effect::Library(LibraryCall::Read(SourceRef::Design { file, node })) => {
                self.read(file, node).await
            }
            _ => Err(Failure::permanent("That is not work for Figma.")),
        };
        reading.map(|it| Output::Data(json!(it))).map_err(impatient).into()
    }

    async fn find(&self, _: &Job) -> Result<Option<Output>, Failure> {
        Ok(None)
    }
}
