//! Giving a folder a `.git` of its own to look at. The host never reads it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use itertools::Itertools;
use tollgate_workflows::effect::Fallible;

use super::files;
use super::notes::NOTES;
use super::store::printed;
use super::work_tree::{Unnormalized, WorkTree};

/// It stands in for `git-lfs`, which the sandbox need not have.
const LFS_FILTER: &str = include_str!("lfs/filter.sh");

impl WorkTree<'_> {
    /// Replaces `.git` with a repository that borrows the run's objects and is at `commit`, and
    /// does the same in each submodule. It has the tags too, since builds take their version from them.
    pub(super) fn show<'b>(
        &'b self,
        commit: &'b str,
        unnormalized: &'b Unnormalized,
    ) -> BoxFuture<'b, Fallible<()>> {
        async move {
            let (store, contents) = (&self.run.store, &self.run.state.contents);
            let submodules = match contents.submodules.is_empty() {
                true => BTreeMap::new(),
                false => store.tracked(commit).await?.submodules(),
            };
            let (head, refs) = self.head_and_refs(commit).await?;
            let mut objects = store.path.join("objects").into_os_string().into_encoded_bytes();
            objects.push(b'\n');
            let written = [
                ("HEAD", head.into_bytes()),
                ("config", self.config(commit, &submodules).into_bytes()),
                ("packed-refs", refs),
                ("objects/info/alternates", objects),
                ("info/attributes", self.attributes(unnormalized).into_bytes()),
                ("info/exclude", self.excludes().into_bytes()),
                ("lfs-filter", LFS_FILTER.into()),
            ];
            let (shallow, index) = (store.path.join("shallow"), self.index());
            let write = move |view: &Path| {
                files::remove(view)?;
                for folder in ["objects/info", "refs", "info"] {
                    fs::create_dir_all(view.join(folder))?;
                }
                for (name, content) in written {
                    fs::write(view.join(name), content)?;
                }
                copy_with_time(&shallow, &view.join("shallow"))?;
                copy_with_time(&index, &view.join("index"))
            };
            store.lock.working(&self.folder.join(".git"), write).await?;

            for (path, commit) in submodules {
                let inner = self.submodule(&path);
                let has_files = move |top: &Path| is_folder_with_files(top, &path);
                if contents.has_submodule(&inner.prefix, &commit)
                    && store.lock.working(&self.folder, has_files).await?
                {
                    inner.show(&commit, unnormalized).await?;
                }
            }
            Ok(())
        }
        .boxed()
    }

    /// As after `git submodule update`, a submodule is on no branch.
    async fn head_and_refs(&self, commit: &str) -> Fallible<(String, Vec<u8>)> {
        let (state, store) = (&self.run.state, &self.run.store);
        if let Some(submodule) = state.contents.submodule(&self.prefix) {
            let format = "--format=%(objectname) refs/tags/%(refname:lstrip=4)";
            let tags = printed(store.git(&["for-each-ref", format, &submodule.tags()])?).await?;
            return Ok((format!("{commit}\n"), tags));
        }
        let tags = ["for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"];
        let mut refs = printed(store.git(&tags)?).await?;
        refs.extend(format!("{commit} refs/heads/{}\n", state.branch).bytes());
        refs.extend(format!("{} refs/remotes/origin/{}\n", state.base_tip, state.base).bytes());
        Ok((format!("ref: refs/heads/{}\n", state.branch), refs))
    }

    fn config(&self, commit: &str, submodules: &BTreeMap<PathBuf, String>) -> String {
        let (state, contents) = (&self.run.state, &self.run.state.contents);
        let address = contents.submodule(&self.prefix).map_or(&state.address, |it| &it.address);
        let address = quoted(address);
        // Commits that are made in this copy are thrown away with it.
        let super::Author { name, email } = Default::default();
        let format = match commit.len() {
            64 => "repositoryformatversion = 1\n[extensions]\nobjectformat = sha256",
            _ => "repositoryformatversion = 0",
        };
        let filter =
            |way| quoted(&format!(r#"sh "$(git rev-parse --git-common-dir)/lfs-filter" {way}"#));
        let (clean, smudge) = (filter("clean"), filter("smudge"));
        let mut config = format!(
            "[core]\n{format}\n[user]\nname = {name}\nemail = {email}\n[remote \"origin\"]\nurl = {address}\n\
             fetch = +refs/heads/*:refs/remotes/origin/*\n[filter \"lfs\"]\nclean = {clean}\nsmudge = {smudge}\n"
        );
        for (path, commit) in submodules {
            let path = self.prefix.join(path);
            let Some(submodule) = contents.submodule(&path) else { continue };
            config += &format!("[submodule {}]\n", quoted(&submodule.name));
            config += &match contents.has_submodule(&path, commit) {
                true => format!("url = {}\nactive = true\n", quoted(&submodule.address)),
                // `git submodule update` then passes over it, and does not fail the set-up.
                false => "update = none\n".into(),
            };
        }
        config
    }

    /// With `text=auto`, git leaves the line endings of a file alone that it has stored with CRLF.
    fn attributes(&self, unnormalized: &Unnormalized) -> String {
        let patterns = self.patterns(unnormalized.iter().map(Path::new));
        let lines = patterns.lines().map(|it| format!("{} text=auto !eol -filter\n", quoted(it)));
        format!("* !diff !merge\n{}", String::from_iter(lines))
    }

    fn excludes(&self) -> String {
        let outputs = &self.run.state.installed.outputs;
        format!("/{NOTES}\n{}", self.patterns(outputs.iter().map(PathBuf::as_path)))
    }

    /// A line of a `.gitignore` for each of the paths from the outermost folder that is in this one.
    fn patterns<'p>(&self, paths: impl Iterator<Item = &'p Path>) -> String {
        let escaped = |c: char| match c {
            '\n' => "?".into(),
            '\\' | '*' | '?' | '[' | ' ' => format!("\\{c}"),
            _ => c.to_string(),
        };
        let line = |path: &Path| {
            format!("/{}\n", String::from_iter(path.to_string_lossy().chars().map(escaped)))
        };
        paths.filter_map(|it| it.strip_prefix(&self.prefix).ok()).sorted().map(line).collect()
    }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
}

/// No link may be on the way to it.
fn is_folder_with_files(top: &Path, path: &Path) -> io::Result<bool> {
    let mut folder = top.to_owned();
    for part in path {
        folder.push(part);
        let Some(metadata) = files::metadata(&folder)?.filter(|it| it.is_dir()) else {
            return Ok(false);
        };
        files::unlock(&folder, &metadata)?;
    }
    Ok(fs::read_dir(folder)?.next().is_some())
}

/// By an index's own time, git knows which files it has to read to see a change.
fn copy_with_time(from: &Path, to: &Path) -> io::Result<()> {
    let Some(metadata) = files::metadata(from)? else { return Ok(()) };
    fs::copy(from, to)?;
    File::options().write(true).open(to)?.set_modified(metadata.modified()?)
}
