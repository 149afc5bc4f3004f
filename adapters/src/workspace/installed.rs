//! What a repository's set-up has put into a run's tree. It is never committed, whether git ignores
//! it or not, and it outlasts the planning.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tollgate_workflows::effect::{Fallible, Recipe, Source};

use super::run::Run;
use super::store::{printed, records};
use super::{OpenWorktree, files};

/// Folders with these names, or with one of these files, belong to a program. People write nothing there.
const TOOL_FOLDERS: [&str; 4] = ["node_modules", "__pycache__", ".gradle", ".yarn"];
const TOOL_MARKS: [&str; 5] = ["pyvenv.cfg", "CACHEDIR.TAG", "PKG-INFO", "PG_VERSION", ".git"];
const MAX_OUTPUTS: usize = 5_000;

/// The mode and the object id of each file, link and submodule, by path.
pub(crate) type FileIds = BTreeMap<String, String>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Installed {
    /// The files that the set-up has added, and the folders that count as a whole.
    pub(super) outputs: BTreeSet<PathBuf>,
    /// Its other new folders. What an agent adds to one of these is the agent's work.
    pub(super) folders: BTreeSet<PathBuf>,
    /// The names of the home folders that go with them.
    homes: BTreeSet<String>,
    /// The git tree that it started from, while it runs.
    started_on: Option<String>,
}

impl Installed {
    /// Outer folders are opened first, so only deep ones stay whole for their size.
    fn add(&mut self, tree: &Path, created: impl Iterator<Item = PathBuf>) -> io::Result<()> {
        let mut waiting = VecDeque::from_iter(created);
        while let Some(path) = waiting.pop_front() {
            let folder = tree.join(&path);
            let is_folder = files::metadata(&folder)?.is_some_and(|it| it.is_dir());
            let is_of_a_tool = TOOL_FOLDERS.iter().any(|name| path.ends_with(name))
                || TOOL_MARKS.iter().any(|name| folder.join(name).symlink_metadata().is_ok());
            let inside = (is_folder && !is_of_a_tool).then(|| files::list(&folder).ok()).flatten();
            match inside.filter(|it| self.outputs.len() + waiting.len() + it.len() <= MAX_OUTPUTS) {
                Some(inside) => {
                    let names = inside.iter().filter_map(|(entry, _)| entry.file_name()?.to_str());
                    waiting.extend(names.map(|name| path.join(name)));
                    self.folders.insert(path);
                }
                None => drop(self.outputs.insert(path)),
            }
        }
        Ok(())
    }
}

impl OpenWorktree {
    /// The commit from which other runs' environments may be built too. That is never an agent's
    /// work, so a checkout has one only if it comes from the default branch or from `base`.
    pub(crate) fn trusted_commit(&self, base: Option<&String>) -> Fallible<Option<String>> {
        let state = self.state()?;
        let is_trusted = state.base == state.default_branch || Some(&state.base) == base;
        Ok(match &self.recipe {
            Some(Recipe::Branch(_)) => Some(state.base_commit),
            Some(Recipe::Checkout(_)) | None => is_trusted.then_some(state.base_tip),
        })
    }

    /// Anyone can open one, also from a fork.
    pub(crate) fn is_of_a_pull(&self) -> bool {
        let Some(Recipe::Checkout(recipe)) = &self.recipe else { return false };
        matches!(recipe.source, Source::Pull(_) | Source::PullAt { .. })
    }

    /// Of a commit or a git tree.
    pub(crate) async fn file_ids(&self, source: &str) -> Fallible<FileIds> {
        let run = Run::enter(&self.dirs).await?;
        let listed =
            printed(run.store.git(&["ls-tree", "-rz", "--end-of-options", source])?).await?;
        let entry = |record| {
            let record = String::from_utf8_lossy(record);
            record.split_once('\t').map(|(id, path)| (path.to_owned(), id.to_owned()))
        };
        let mut ids = FileIds::from_iter(records(&listed).filter_map(entry));
        run.state.contents.mark_missing(&mut ids);
        Ok(ids)
    }

    pub(crate) fn is_installed_for(&self, home: &str) -> Fallible<bool> {
        Ok(self.state()?.installed.homes.contains(home))
    }

    /// Gives the id of a git tree with the files as they are now.
    pub(crate) async fn begin_setup(&self) -> Fallible<String> {
        let mut run = Run::enter(&self.dirs).await?;
        // Nobody knows which files a set-up that was cut off has added.
        if let Some(tree) = run.state.installed.started_on.clone() {
            run.fill(&tree).await?;
        }
        let tree = run.stage().await?.tree;
        // The host sets the times of files in `.git`, where a failed step may have left links.
        run.show_head().await?;
        run.state.installed.started_on = Some(tree.clone());
        run.save().await.map(|()| tree)
    }

    /// `changed` are the repository's own files that the set-up has changed or removed. They are put
    /// back, since they would count as the agent's work.
    pub(crate) async fn end_setup(
        &self,
        home: &str,
        outputs: &BTreeSet<String>,
        changed: &BTreeSet<String>,
    ) -> Fallible<()> {
        let mut run = Run::enter(&self.dirs).await?;
        // The tree has been filled anew, because the set-up took too much of the disk.
        let Some(tree) = run.state.installed.started_on.take() else { return Ok(()) };
        let changed = BTreeSet::from_iter(changed.iter().map(PathBuf::from));
        run.restore(&tree, &changed).await?;
        let (mut installed, outputs) = (run.state.installed.clone(), outputs.clone());
        let add = move |tree: &Path| {
            installed.add(tree, outputs.into_iter().map(PathBuf::from)).map(|()| installed)
        };
        run.state.installed = self.held.working(self.tree(), add).await?;
        run.state.installed.homes.insert(home.into());
        run.save().await?;
        run.show_head().await
    }

    /// Lets the set-up's files that a plan names be committed after all, such as a first lock file.
    pub(crate) async fn adopt_setup_outputs(&self, plan: &str) -> Fallible<()> {
        let mut run = Run::enter(&self.dirs).await?;
        let is_file = |path: &PathBuf| {
            files::metadata(&self.tree().join(path))
                .is_ok_and(|it| it.is_some_and(|it| it.is_file()))
        };
        let is_named = |path: &PathBuf| plan.contains(&format!("`{}`", path.display()));
        let outputs = &mut run.state.installed.outputs;
        let before = outputs.len();
        outputs.retain(|path| !(is_named(path) && is_file(path)));
        if outputs.len() < before { run.save().await } else { Ok(()) }
    }
}
