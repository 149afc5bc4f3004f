//! A merge request's diff, which is put together from the files.

use serde::Deserialize;
use tollgate_workflows::effect::{Fallible, PullFile};
use tollgate_workflows::text;

use super::client::Project;
use super::resources::Issuable;
use crate::forge::items::{Diff, patch};
use crate::network::Call;

/// GitLab 17 fails on a page of more than 30.
const PAGE_FILES: usize = 25;

#[derive(Deserialize)]
struct File {
    old_path: String,
    new_path: String,
    new_file: bool,
    deleted_file: bool,
    renamed_file: bool,
    a_mode: Option<String>,
    b_mode: Option<String>,
    /// These are the file's hunks. GitLab leaves them out for a very large change.
    diff: String,
    /// Only newer versions have these two.
    collapsed: Option<bool>,
    too_large: Option<bool>,
}

pub(super) async fn read(project: Project<'_>, issuable: &Issuable) -> Fallible<Diff> {
    let files: Vec<File> = files(project, issuable.iid).all().await?;
    // There is no count while the diff of a new one is being made.
    let count = issuable.changes_count.as_ref().and_then(|count| count.parse().ok());
    let is_whole =
        count.is_some_and(|count| files.len() >= count) && files.iter().all(File::is_whole);
    let text = files.iter().map(File::text).collect();
    Ok(Diff { files: files.iter().map(File::counted).collect(), text, is_whole })
}

/// GraphQL would list them without their hunks, but has no old name for a renamed file.
pub(super) async fn paths(
    project: Project<'_>,
    number: u64,
    max_files: usize,
) -> Fallible<Vec<String>> {
    let files: Vec<File> = files(project, number).first(max_files).await?;
    Ok(files.into_iter().flat_map(|file| [file.old_path, file.new_path]).collect())
}

fn files(project: Project<'_>, number: u64) -> Call<'_> {
    let path = format!("/merge_requests/{number}/diffs");
    project.call(text!(forge_list_changed_files), path).per_page(PAGE_FILES)
}

impl File {
    fn is_whole(&self) -> bool {
        match (self.collapsed, self.too_large) {
            (None, None) if self.diff.is_empty() => {
                self.renamed_file
                    || (self.a_mode != self.b_mode && !self.new_file && !self.deleted_file)
            }
            (collapsed, too_large) => collapsed != Some(true) && too_large != Some(true),
        }
    }

    fn text(&self) -> String {
        patch(&self.old_path, &self.new_path, self.new_file, self.deleted_file, &self.diff)
    }

    fn counted(&self) -> PullFile {
        let count = |sign| self.diff.lines().filter(|line| line.starts_with(sign)).count() as u64;
        PullFile { path: self.new_path.clone(), added: count('+'), removed: count('-') }
    }
}
