//! Reading a backup into a staging folder. The file may be damaged or made to do harm, so each entry
//! must be of a kind and at a path that `backup` writes, and no link is ever followed.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result, anyhow, bail};
use flate2::bufread::GzDecoder;
use tar::{Entry, EntryType};
use tollgate_adapters::unpushed::{GIT, TREE, is_repository_data};
use tollgate_events::disk;
use tollgate_events::log::Restoration;

use super::{FORMAT, LOG, MARKER, PICTURES, REPOS, RUNS, SAVED};

const NO_BACKUP: &str = "it is not a Tollgate backup. For what `export` wrote, use `import`";
/// For an entry's header with its long names, and for an entry that is read into memory.
const MAX_SMALL_BYTES: u64 = 4 << 20;
const KEEP_FREE_BYTES: u64 = 16 << 20;
/// All that a run's repository needs of its config. Other settings can name programs to run.
const GIT_SETTINGS: [&str; 8] = [
    "repositoryformatversion",
    "filemode",
    "bare",
    "symlinks",
    "ignorecase",
    "precomposeunicode",
    "objectformat",
    "refstorage",
];

/// What a path in a backup is for.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// A file that the host reads.
    Plain,
    GitObject,
    GitConfig,
    /// The file by which the `.git` in a tree borrows its run's objects, at their full path.
    Alternates,
    /// What an agent has made, which may be a link to anywhere.
    Work,
}

struct Unpacker<'a> {
    staging: &'a Path,
    data: &'a Path,
    folders: BTreeSet<PathBuf>,
    files: u64,
}

/// It keeps the tar reader from taking an endless name into memory, and says that whatever goes
/// wrong in reading is the file's fault.
struct Limited<'a, R> {
    source: R,
    bytes_left: &'a Cell<u64>,
}

/// `data` is where the staged files will be. Returns the number of files.
pub(super) fn unpack(
    file: File,
    staging: &Path,
    data: &Path,
    log: &mut Restoration,
) -> Result<u64> {
    let bytes_left = Cell::new(MAX_SMALL_BYTES);
    let source = GzDecoder::new(BufReader::new(file));
    let mut archive = tar::Archive::new(Limited { source, bytes_left: &bytes_left });
    let mut entries = archive.entries()?;
    check_marker(entries.next().and_then(Result::ok).context(NO_BACKUP)?)?;
    let mut unpacker = Unpacker { staging, data, folders: BTreeSet::new(), files: 0 };
    for entry in entries {
        let mut entry = entry.map_err(damaged)?;
        bytes_left.set(entry.size().saturating_add(MAX_SMALL_BYTES));
        let path = entry.path()?.into_owned();
        match path.starts_with(LOG) {
            true => log.add(&small(&mut entry)?).context("it is damaged")?,
            false => unpacker.add(&path, &mut entry)?,
        }
    }
    // gzip checks its sum only at the very end.
    let mut rest = archive.into_inner();
    io::copy(&mut rest, &mut io::sink())?;
    if !rest.source.get_mut().fill_buf()?.is_empty() {
        bail!(damaged("more follows its end"));
    }
    unpacker.folders.iter().try_for_each(|folder| File::open(folder)?.sync_all())?;
    Ok(unpacker.files)
}

fn check_marker(mut first: Entry<impl Read>) -> Result<()> {
    let is_marker = *first.path_bytes() == *MARKER.as_bytes();
    let text = small(&mut first).ok().filter(|_| is_marker).context(NO_BACKUP)?;
    match String::from_utf8_lossy(&text).trim().parse().ok().context(NO_BACKUP)? {
        ..=FORMAT => Ok(()),
        newer => bail!(
            "it has format {newer}, and this Tollgate reads up to format {FORMAT}. Upgrade Tollgate"
        ),
    }
}

impl Unpacker<'_> {
    fn add(&mut self, path: &Path, entry: &mut Entry<impl Read>) -> Result<()> {
        let role = role(path).ok_or_else(|| hostile(path, "is at a path that no backup has"))?;
        let (place, kind) = (self.staging.join(path), entry.header().entry_type());
        self.make_folders(if kind.is_dir() { path } else { path.parent().unwrap_or(path) })?;
        let target = entry.link_name()?.map(|target| target.into_owned());
        let made = match (kind, role, target) {
            (EntryType::Directory, ..) if entry.size() == 0 => Ok(()),
            (EntryType::Symlink, Role::Work | Role::Alternates, Some(target)) => {
                symlink(target, place)
            }
            (EntryType::Link, Role::GitObject, Some(first))
                if self::role(&first) == Some(Role::GitObject) =>
            {
                fs::hard_link(self.staging.join(first), place)
            }
            (EntryType::Regular, ..) => self.add_file(path, role, entry),
            _ => bail!(hostile(path, "is a link or a special file where no backup has one")),
        };
        made.map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => hostile(path, "comes twice"),
            ErrorKind::InvalidData => error.into(),
            _ => anyhow!("{} cannot be written: {error}", self.data.join(path).display()),
        })
    }

    fn add_file(
        &mut self,
        path: &Path,
        role: Role,
        entry: &mut Entry<impl Read>,
    ) -> io::Result<()> {
        let needed = entry.size().saturating_add(KEEP_FREE_BYTES);
        if disk::free_bytes(self.staging) < needed {
            return Err(io::Error::other(format!("the disk has no room for {} MB", needed >> 20)));
        }
        let (mode, seconds) = (entry.header().mode()?, entry.header().mtime()?);
        let mut options = File::options();
        options.write(true).create_new(true).mode(mode & 0o755 | 0o600);
        let mut file = options.open(self.staging.join(path))?;
        match role {
            Role::GitConfig => file.write_all(harmless_settings(&small(entry)?).as_bytes())?,
            Role::Alternates => {
                let run = PathBuf::from_iter(path.iter().take(3));
                let objects = self.data.join(run).join(GIT).join("objects");
                file.write_all(&[objects.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
            }
            Role::Plain | Role::GitObject | Role::Work => drop(io::copy(entry, &mut file)?),
        }
        // The local forge and the pictures go by a file's time.
        UNIX_EPOCH
            .checked_add(Duration::from_secs(seconds))
            .map_or(Ok(()), |it| file.set_modified(it))?;
        self.files += 1;
        file.sync_all()
    }

    fn make_folders(&mut self, path: &Path) -> Result<()> {
        let mut folder = self.staging.to_owned();
        for name in path {
            folder.push(name);
            if self.folders.contains(&folder) {
                continue;
            }
            match fs::create_dir(&folder) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                    bail!(hostile(path, "leads through a link or a file"))
                }
                made => made.with_context(|| format!("{} cannot be made", path.display()))?,
            }
            self.folders.insert(folder.clone());
        }
        Ok(())
    }
}

/// `None` for a path that no backup has.
fn role(path: &Path) -> Option<Role> {
    if !path.components().all(|part| matches!(part, Component::Normal(_))) {
        return None;
    }
    let is_under = |path: &Path, top: &str| path.starts_with(top) && path != Path::new(top);
    if is_under(path, REPOS) || is_under(path, PICTURES) {
        return Some(Role::Plain);
    }
    if is_under(path, SAVED) {
        return Some(Role::Work);
    }
    let in_run = PathBuf::from_iter(path.strip_prefix(RUNS).ok()?.iter().skip(1));
    match &in_run {
        it if *it == Path::new(TREE).join(".git/objects/info/alternates") => Some(Role::Alternates),
        it if is_under(it, TREE) => Some(Role::Work),
        it if it.starts_with(GIT) && !is_repository_data(it) => None,
        it if *it == Path::new(GIT).join("config") => Some(Role::GitConfig),
        it if it.starts_with(Path::new(GIT).join("objects")) => Some(Role::GitObject),
        it => (it.starts_with(GIT) || it.iter().count() == 1).then_some(Role::Plain),
    }
}

fn harmless_settings(config: &[u8]) -> String {
    let is_harmless = |line: &&str| match line.split_once(" = ") {
        Some((name, value)) => {
            GIT_SETTINGS.contains(&name) && value.chars().all(char::is_alphanumeric)
        }
        None => ["[core]", "[extensions]"].contains(line),
    };
    let config = String::from_utf8_lossy(config);
    config.lines().map(str::trim).filter(is_harmless).flat_map(|line| [line, "\n"]).collect()
}

fn small(entry: &mut Entry<impl Read>) -> io::Result<Vec<u8>> {
    if entry.size() > MAX_SMALL_BYTES {
        return Err(damaged("an entry is far too long"));
    }
    let mut bytes = Vec::new();
    entry.read_to_end(&mut bytes).map(|_| bytes)
}

impl<R: Read> Read for Limited<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer).map_err(damaged)?;
        let left = self.bytes_left.get().checked_sub(count as u64);
        self.bytes_left.set(left.ok_or_else(|| damaged("an entry is far too long"))?);
        Ok(count)
    }
}

fn damaged(cause: impl ToString) -> io::Error {
    const DAMAGED: &str = "it is damaged or cut short";
    let cause = cause.to_string();
    let text = match cause.starts_with(DAMAGED) {
        true => cause,
        false => format!("{DAMAGED} ({cause}). Use another backup"),
    };
    io::Error::new(ErrorKind::InvalidData, text)
}

fn hostile(path: &Path, problem: &str) -> anyhow::Error {
    anyhow!("it is damaged or was not written by Tollgate: {path:?} {problem}")
}
