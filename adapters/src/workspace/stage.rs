//! Turning the files in the tree into a git tree.

use std::collections::BTreeMap;
use std::path::PathBuf;

use tollgate_workflows::effect::Fallible;

use super::excluded::ExcludedFile;
use super::notes::NOTES;
use super::run::Run;
use super::store::{line, listing, printed};

pub(super) struct StagedTree {
    /// The id of a git tree.
    pub(super) tree: String,
    pub(super) left_out: BTreeMap<PathBuf, ExcludedFile>,
}

impl Run {
    /// Starts from what was pushed and not from the last commit, so that a file that has since been
    /// ignored drops out again.
    pub(super) async fn stage(&self) -> Fallible<StagedTree> {
        let tracked = self.tracked().await?;
        let mut scan = self.scan(&tracked).await?;
        scan.apply_limits(&tracked);
        let stays = |path: &PathBuf| {
            scan.files.contains_key(path)
                || scan.submodules.contains(path)
                || path.starts_with(NOTES)
                || path.ancestors().any(|path| scan.excluded.contains_key(path))
        };
        let gone = listing(tracked.0.keys().filter(|path| !stays(path)));
        let present = listing(scan.files.keys());

        printed(self.git_in_tree(b"", &["read-tree", "--reset", self.state.parent()])?).await?;
        let remove = ["update-index", "--force-remove", "-z", "--stdin"];
        printed(self.git_in_tree(&gone, &remove)?).await?;
        let add = ["update-index", "--add", "--replace", "-z", "--stdin"];
        printed(self.git_in_tree(&present, &add)?).await?;
        let mut tree = line(self.git_in_tree(b"", &["write-tree"])?).await?;
        let filtered = self.filtered(&tree).await?;
        if !filtered.is_empty() {
            self.unstage(&filtered).await?;
            tree = line(self.git_in_tree(b"", &["write-tree"])?).await?;
            scan.excluded.extend(filtered.into_iter().map(|path| (path, ExcludedFile::Filtered)));
        }
        Ok(StagedTree { tree, left_out: scan.excluded })
    }
}
