//! Reading the default branch.

use async_trait::async_trait;
use serde_json::Value;
use tollgate_workflows::effect::Fallible;
use tollgate_workflows::text;

use super::client::{GitLab, Project};
use crate::forge::{ContentsApi, MAX_FILE_BYTES, readme_among, too_large};
use crate::json::text;
use crate::network::{segment, unless};

#[async_trait]
impl ContentsApi for GitLab {
    async fn file(&self, repo: &str, path: &str) -> Fallible<Option<Vec<u8>>> {
        let address = format!("/repository/files/{}/raw", segment(path.trim_start_matches("./")));
        let call = self.project(repo).call(text!(forge_read, what = path), address);
        let call = call.query(&[("ref", "HEAD")]);
        // Reading stops just past the limit, which is enough to show that the file is too large.
        match unless(&[404], call.tail(MAX_FILE_BYTES as usize + 1).send().await)? {
            Some(answer) if answer.bytes.len() as u64 > MAX_FILE_BYTES => Err(too_large(path)),
            found => Ok(found.map(|answer| answer.bytes)),
        }
    }

    async fn readme(&self, repo: &str) -> Fallible<Option<(String, Vec<u8>)>> {
        let tree = top(self.project(repo), "HEAD").await?;
        let files = tree.iter().filter(|entry| entry["type"] == "blob");
        let Some(name) = readme_among(files.map(|entry| text(&entry["path"]).to_owned())) else {
            return Ok(None);
        };
        Ok(self.file(repo, &name).await?.map(|bytes| (name, bytes)))
    }
}

/// Lists the files and folders at the top. GitLab answers 404 for an empty tree.
pub(super) async fn top(project: Project<'_>, git_ref: &str) -> Fallible<Vec<Value>> {
    let call = project.call(text!(forge_list_files), "/repository/tree").query(&[("ref", git_ref)]);
    Ok(unless(&[404], call.all().await)?.unwrap_or_default())
}
