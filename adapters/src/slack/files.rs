//! Reading the files that people share.

use futures_util::{StreamExt, stream};
use serde_json::Value;
use tollgate_workflows::effect::Content;
use tollgate_workflows::{Text, text};

use super::Options;
use super::download::{self, too_large};
use crate::Pictures;
use crate::json::text;
use crate::text::decode;

const MAX_TEXT_BYTES: usize = 200 << 10;
/// These three are for one reading of a thread.
const MAX_TEXT_BYTES_IN_ALL: usize = 1 << 20;
const MAX_TEXTS: usize = 20;
const MAX_PICTURES: usize = 8;
const DOWNLOADS_AT_ONCE: usize = 8;

const THUMBNAILS: [&str; 6] =
    ["thumb_1024", "thumb_960", "thumb_800", "thumb_720", "thumb_480", "thumb_360"];
const PICTURE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
/// How media types end that may be text, besides those that say so. The bytes decide.
const TEXT_TYPES: [&str; 8] =
    ["json", "xml", "yaml", "toml", "sql", "javascript", "x-sh", "octet-stream"];

/// How a file is to be read, if at all.
#[derive(Debug, PartialEq)]
pub(super) enum Source {
    Text { url: String, size: usize },
    Picture { url: String },
    Unread(Text),
}

impl Source {
    pub(super) fn of(file: &Value) -> Self {
        let (kind, mode) = (text(&file["mimetype"]), text(&file["mode"]));
        let size = file["size"].as_u64().map(|size| usize::try_from(size).unwrap_or(usize::MAX));
        let is_text = mode == "snippet"
            || kind.starts_with("text/")
            || TEXT_TYPES.iter().any(|end| kind.ends_with(end));
        let thumbnail = THUMBNAILS.iter().find_map(|key| file[key].as_str());
        let is_usual = PICTURE_TYPES.contains(&kind);
        // The second is for a browser to show, and for some types redirects to another host.
        let url = file["url_private_download"].as_str().or(file["url_private"].as_str());
        match (url, thumbnail) {
            _ if file["is_external"] == true || mode == "external" => {
                Self::Unread(text!(slack_file_external))
            }
            (None, _) => Self::Unread(text!(slack_file_hidden)),
            (Some(_), _) if is_text && size > Some(MAX_TEXT_BYTES) => {
                Self::Unread(too_large(MAX_TEXT_BYTES))
            }
            (Some(url), _) if is_text => {
                Self::Text { url: url.into(), size: size.unwrap_or(MAX_TEXT_BYTES) }
            }
            (Some(url), _) if is_usual && size <= Some(Pictures::MAX_BYTES) => {
                // Models refuse an image that moves.
                Self::Picture { url: file["deanimate_gif"].as_str().unwrap_or(url).into() }
            }
            (_, Some(url)) if kind.starts_with("image/") => Self::Picture { url: url.into() },
            _ if is_usual => Self::Unread(too_large(Pictures::MAX_BYTES)),
            _ => Self::Unread(text!(slack_file_other_type)),
        }
    }
}

/// They are given and returned oldest first. Of too many, the latest are read.
pub(super) async fn read(options: &Options, mut sources: Vec<Source>) -> Vec<Content> {
    let (mut texts, mut bytes, mut pictures) = (0, 0, 0);
    for source in sources.iter_mut().rev() {
        let over_limit = match *source {
            Source::Text { size, .. } => {
                (texts, bytes) = (texts + 1, bytes + size);
                (texts > MAX_TEXTS || bytes > MAX_TEXT_BYTES_IN_ALL).then(|| {
                    let megabytes = MAX_TEXT_BYTES_IN_ALL >> 20;
                    text!(slack_file_too_many_texts, count = MAX_TEXTS, megabytes)
                })
            }
            Source::Picture { .. } => {
                pictures += 1;
                (pictures > MAX_PICTURES)
                    .then(|| text!(slack_file_too_many_images, count = MAX_PICTURES))
            }
            Source::Unread(_) => None,
        };
        if let Some(why) = over_limit {
            *source = Source::Unread(why);
        }
    }
    let contents = stream::iter(sources).map(|source| content(options, source));
    contents
        .buffered(DOWNLOADS_AT_ONCE)
        .map(|it| it.unwrap_or_else(Content::Unread))
        .collect()
        .await
}

async fn content(options: &Options, source: Source) -> Result<Content, Text> {
    match source {
        Source::Text { url, .. } => {
            let bytes = download::get(options, &url, MAX_TEXT_BYTES).await?;
            decode(&url, &bytes).map(Content::Text).map_err(|_| text!(slack_file_not_utf8))
        }
        Source::Picture { url } => {
            let bytes = download::get(options, &url, Pictures::MAX_BYTES).await?;
            options.pictures.keep(bytes).await.map(Content::Picture).map_err(|why| why.message)
        }
        Source::Unread(why) => Err(why),
    }
}
