//! Which files of a run's folder a backup needs. It only reads, since an agent may be at work there.
//! `docs/workspaces.md` has the folder's layout.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use crate::git::Git;
use crate::workspace::Purpose;

pub const GIT: &str = "git";
pub const TREE: &str = "tree";
const STATE: &str = "state.json";
/// The lock of whoever runs git on the run, and that of whoever runs a sandbox on it.
const BUSY: &str = "busy";
const HELD: &str = "held";
/// No `.gitignore` counts for the agent's notes, nor for the `.git` that it looks at.
const ALWAYS_KEPT: [&str; 2] = [".workspace", ".git"];
/// git waits for ever on a FIFO that is named `.gitignore`.
const GIT_TIMEOUT: Duration = Duration::from_mins(1);

/// While this is kept, the run's repository and its record stay as they are.
pub struct Unpushed {
    /// From the run's folder, each folder before what is in it.
    pub paths: Vec<PathBuf>,
    _busy: File,
}

#[derive(Default, Deserialize)]
struct State {
    head: String,
    #[serde(default)]
    purpose: Purpose,
}

/// The run's own records, its repository, and the files in its tree that are work.
/// `None` if it has no work, as before it is prepared and once its work is saved.
pub async fn of_run(run: &Path) -> io::Result<Option<Unpushed>> {
    let lock = run.join(BUSY);
    let busy = spawn_blocking(move || {
        let file = File::options().append(true).create(true).open(lock)?;
        file.lock().map(|()| file)
    });
    let (busy, state) = match busy.await?.and_then(|busy| Ok((busy, fs::read(run.join(STATE))?))) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        read => read?,
    };
    let is_record = |path: &PathBuf| {
        !is_folder(&run.join(path)) && ![BUSY, HELD].iter().any(|lock| path == Path::new(lock))
    };
    let mut paths = Vec::from_iter(children(run, Path::new("")).filter(is_record));
    let mut folders = vec![PathBuf::from(GIT)];
    while let Some(folder) = folders.pop() {
        for path in children(run, &folder).filter(|path| is_repository_data(path)) {
            folders.extend(is_folder(&run.join(&path)).then(|| path.clone()));
            paths.push(path);
        }
    }
    let State { head, purpose } = serde_json::from_slice(&state).unwrap_or_default();
    // A pipeline's step may have built something there for a later one.
    let head = (purpose != Purpose::Writable).then_some(head);
    paths.push(TREE.into());
    paths.extend(
        work(run, head.as_deref()).await.into_iter().map(|path| Path::new(TREE).join(path)),
    );
    Ok(Some(Unpushed { paths, _busy: busy }))
}

/// Whether a path from the run's folder is of the repository, and cannot point git elsewhere.
pub fn is_repository_data(path: &Path) -> bool {
    let Ok(path) = path.strip_prefix(GIT) else { return false };
    let is = |names: &[&str]| names.iter().any(|name| path == Path::new(name));
    let is_under = |names: &[&str]| names.iter().any(|name| path.starts_with(name));
    is(&["HEAD", "config", "index", "packed-refs", "shallow", "info", "info/attributes"])
        || (is_under(&["objects", "refs", "reftable", "lfs"]) && !is_under(&["objects/info"]))
}

/// Without `head`, and where git cannot say what is ignored, everything is taken.
async fn work(run: &Path, head: Option<&str>) -> Vec<PathBuf> {
    let tree = run.join(TREE);
    let tracked = match head {
        Some(head) => {
            ask(run, &["ls-tree", "-rtz", "--name-only", "--end-of-options", head], &[]).await
        }
        None => None,
    };
    let (mut paths, mut folders) = (Vec::new(), vec![PathBuf::new()]);
    let mut can_ask = tracked.is_some();
    while !folders.is_empty() {
        let mut found = Vec::from_iter(folders.iter().flat_map(|folder| children(&tree, folder)));
        // What a submodule tracks is not known here, so all of it is taken.
        let is_submodule = |folder: &Path| {
            !folder.as_os_str().is_empty() && is_folder(&tree.join(folder).join(".git"))
        };
        let may_be_ignored = |path: &&PathBuf| {
            !ALWAYS_KEPT.iter().any(|name| path.starts_with(name))
                && !path.ancestors().skip(1).any(is_submodule)
                && tracked.as_ref().is_some_and(|tracked| !tracked.contains(*path))
        };
        // Without the dot, a leading colon would be read as an instruction.
        let dotted = |path: &PathBuf| Path::new(".").join(path);
        let asked = Vec::from_iter(found.iter().filter(may_be_ignored).map(dotted));
        if can_ask && !asked.is_empty() {
            match ask(run, &["check-ignore", "--no-index", "-z", "--stdin"], &asked).await {
                Some(ignored) => found.retain(|path| !ignored.contains(&dotted(path))),
                None => can_ask = false,
            }
        }
        folders = found.iter().filter(|path| is_folder(&tree.join(path))).cloned().collect();
        paths.extend(found);
    }
    paths
}

/// The paths that git prints, or `None` if it fails.
async fn ask(run: &Path, arguments: &[&str], input: &[PathBuf]) -> Option<BTreeSet<PathBuf>> {
    let listing = input.iter().flat_map(|path| path.as_os_str().as_bytes().iter().chain(&[0]));
    let mut stdin = tempfile::tempfile().ok()?;
    stdin.write_all(&Vec::from_iter(listing.copied())).and_then(|()| stdin.rewind()).ok()?;
    let tree = run.join(TREE);
    let git = Git::sealed().within(&tree).env("GIT_WORK_TREE", &tree).stdin(stdin);
    let git = git.arg("--git-dir").arg(run.join(GIT)).args(arguments);
    let output = timeout(GIT_TIMEOUT, git.output()).await.ok()?.ok()?;
    let paths = output.stdout.split(|byte| *byte == 0).map(|it| OsStr::from_bytes(it).into());
    // `check-ignore` says that nothing is ignored by exiting with 1.
    matches!(output.status.code(), Some(0 | 1)).then(|| paths.collect())
}

fn children(top: &Path, folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let (entries, folder) = (fs::read_dir(top.join(folder)), folder.to_owned());
    entries.into_iter().flatten().flatten().map(move |entry| folder.join(entry.file_name()))
}

fn is_folder(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|it| it.is_dir())
}
