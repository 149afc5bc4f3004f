//! Filling a folder with a commit's files, and giving it a `.git` of its own to look at.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tollgate_workflows::effect::Fallible;

use super::files;
use super::installed::Installed;
use super::notes::NOTES;
use super::run::{Purpose, Run};
use super::store::{ATTRIBUTES, printed};
use crate::git::Git;

impl Run {
    /// Git on the run's tree. Whatever a sandbox has left there must have been scanned or removed.
    pub(super) fn git_in_tree(&self, input: &[u8], arguments: &[&str]) -> Fallible<Git> {
        Ok(in_folder(self.store.git_reading(input, arguments)?, &self.dirs.tree))
    }

    /// Saves the state, and replaces all in the tree but the notes with the files of `head`. A
    /// read-only tree loses its notes too.
    pub(super) async fn refill(&mut self) -> Fallible<()> {
        self.state.left_behind.clear();
        self.fill(&self.state.head.clone()).await
    }

    /// The same with the files of any commit or tree. The branch stays where it is.
    pub(super) async fn fill(&mut self, source: &str) -> Fallible<()> {
        self.state.installed = Installed::default();
        self.fill_around_installed(source).await
    }

    /// The same, but what the set-up has installed stays.
    pub(super) async fn fill_around_installed(&mut self, source: &str) -> Fallible<()> {
        self.state.unfilled = true;
        self.save().await?;
        let tree = &self.dirs.tree;
        let mut kept = self.state.installed.outputs.clone();
        kept.extend((self.state.purpose != Purpose::ReadOnly).then(|| NOTES.into()));
        self.store.lock.working(tree, move |tree| files::empty_around(tree, &kept)).await?;
        self.store.lock.working(&self.index(), files::remove).await?;
        printed(self.git_in_tree(b"", &["read-tree", source])?).await?;
        // Notes that someone has committed would overwrite this run's.
        let without_notes = ["rm", "-rfq", "--cached", "--ignore-unmatch", NOTES];
        printed(self.git_in_tree(b"", &without_notes)?).await?;
        printed(self.git_in_tree(b"", &["checkout-index", "--all", "--index"])?).await?;
        self.show_head().await?;
        self.state.unfilled = false;
        self.save().await
    }

    /// Fills an empty folder.
    pub(super) async fn copy(&self, commit: &str, folder: &Path) -> Fallible<()> {
        let index = folder.with_extension("index");
        let git = |arguments: &[&str]| {
            self.store
                .git(arguments)
                .map(|git| in_folder(git, folder).env("GIT_INDEX_FILE", &index))
        };
        printed(git(&["read-tree", commit])?).await?;
        printed(git(&["checkout-index", "--all", "--index"])?).await?;
        self.show(commit, folder, index.clone()).await?;
        self.store.lock.working(&index, files::remove).await
    }

    pub(super) async fn show_head(&self) -> Fallible<()> {
        self.show(&self.state.head, &self.dirs.tree, self.index()).await
    }

    fn index(&self) -> PathBuf {
        self.store.path.join("index")
    }

    /// Replaces `folder/.git` with a repository that borrows the run's objects and has the branch
    /// at `commit`. It has the tags too, since builds take their version from them.
    async fn show(&self, commit: &str, folder: &Path, index: PathBuf) -> Fallible<()> {
        let (state, store) = (&self.state, self.store.path.clone());
        let tags = ["for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"];
        let mut refs = printed(self.store.git(&tags)?).await?;
        refs.extend(format!("{commit} refs/heads/{}\n", state.branch).bytes());
        refs.extend(format!("{} refs/remotes/origin/{}\n", state.base_tip, state.base).bytes());
        let mut objects = store.join("objects").into_os_string().into_encoded_bytes();
        objects.push(b'\n');
        let contents = [
            ("HEAD", format!("ref: refs/heads/{}\n", state.branch).into_bytes()),
            ("config", config(&state.address, commit).into_bytes()),
            ("packed-refs", refs),
            ("objects/info/alternates", objects),
            ("info/attributes", ATTRIBUTES.into()),
            ("info/exclude", format!("/{NOTES}\n{}", state.installed.patterns()).into_bytes()),
        ];
        let write = move |view: &Path| {
            files::remove(view)?;
            for folder in ["objects/info", "refs", "info"] {
                fs::create_dir_all(view.join(folder))?;
            }
            for (name, content) in contents {
                fs::write(view.join(name), content)?;
            }
            copy_with_time(&store.join("shallow"), &view.join("shallow"))?;
            copy_with_time(&index, &view.join("index"))
        };
        self.store.lock.working(&folder.join(".git"), write).await
    }
}

fn in_folder(git: Git, folder: &Path) -> Git {
    git.within(folder).env("GIT_WORK_TREE", folder)
}

fn config(address: &str, commit: &str) -> String {
    let address = address.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
    // Commits that are made in this copy are thrown away with it.
    let super::Author { name, email } = Default::default();
    let format = match commit.len() {
        64 => "repositoryformatversion = 1\n[extensions]\nobjectformat = sha256",
        _ => "repositoryformatversion = 0",
    };
    format!(
        "[core]\n{format}\n[user]\nname = {name}\nemail = {email}\n[remote \"origin\"]\nurl = \"{address}\"\n\
         fetch = +refs/heads/*:refs/remotes/origin/*\n"
    )
}

/// By an index's own time, git knows which files it has to read to see a change.
fn copy_with_time(from: &Path, to: &Path) -> io::Result<()> {
    let Some(metadata) = files::metadata(from)? else { return Ok(()) };
    fs::copy(from, to)?;
    File::options().write(true).open(to)?.set_modified(metadata.modified()?)
}
