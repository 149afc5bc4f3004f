//! Reading files and folders.

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::Value;
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::{Text, text};
use url::Url;

use super::GitHub;
use crate::forge::{ContentsApi, MAX_FILE_BYTES, too_large};
use crate::network::{Refused, segment, unless};

#[derive(Deserialize)]
struct File {
    path: String,
    size: u64,
    content: String,
    encoding: String,
}

#[async_trait]
impl ContentsApi for GitHub {
    async fn file(&self, repo: &str, path: &str) -> Fallible<Option<Vec<u8>>> {
        file_at(self, repo, None, path).await
    }

    async fn readme(&self, repo: &str) -> Fallible<Option<(String, Vec<u8>)>> {
        read(self, repo, None, text!(github_read_readme), "/readme").await
    }
}

/// Without a `branch`, it reads from the default one.
pub(super) async fn file_at(
    github: &GitHub,
    repo: &str,
    branch: Option<&str>,
    path: &str,
) -> Fallible<Option<Vec<u8>>> {
    let (doing, at) = (text!(forge_read, what = path), address(branch, path));
    Ok(read(github, repo, branch, doing, &at).await?.map(|(_, bytes)| bytes))
}

/// Gives the names of a folder's first 1,000 entries. `path` is empty for the top folder.
pub(super) async fn folder(
    github: &GitHub,
    repo: &str,
    branch: &str,
    path: &str,
) -> Result<Vec<String>, Refused> {
    let call = github.call(repo, text!(forge_list_files), address(Some(branch), path));
    let listed: Value = call.optional().json().await?;
    let entries = listed
        .as_array()
        .ok_or_else(|| Failure::permanent(format!("{path} is no folder.").into()))?;
    Ok(entries.iter().filter_map(|entry| Some(entry["name"].as_str()?.to_owned())).collect())
}

async fn read(
    github: &GitHub,
    repo: &str,
    branch: Option<&str>,
    doing: Text,
    at: &str,
) -> Fallible<Option<(String, Vec<u8>)>> {
    let entry: Option<Value> = unless(&[404], github.call(repo, doing.clone(), at).json().await)?;
    // A folder, a submodule and a link out of the repository all lack a file's fields.
    let Some(File { path, size, content, encoding }) =
        entry.and_then(|entry| serde_json::from_value(entry).ok())
    else {
        return Ok(None);
    };
    if size > MAX_FILE_BYTES {
        return Err(too_large(&path));
    }
    let bytes = match encoding.as_str() {
        "base64" => BASE64_STANDARD.decode(content.replace('\n', "")).map_err(|error| {
            Failure::unknown(text!(github_file_garbled, path = &path, error = error.to_string()))
        })?,
        // GitHub leaves out the content of a file over 1 MB.
        _ => {
            let call = github.call(repo, doing, address(branch, &path));
            call.header("accept", "application/vnd.github.raw+json").send().await?.bytes
        }
    };
    Ok(Some((path, bytes)))
}

fn address(branch: Option<&str>, path: &str) -> String {
    let mut url = Url::parse("https://host.invalid").expect("the address is valid");
    if let Ok(mut segments) = url.path_segments_mut() {
        segments.pop_if_empty().extend(path.split('/'));
    }
    let query = branch.map(|name| format!("?ref={}", segment(name))).unwrap_or_default();
    format!("/contents{}{query}", url.path())
}
