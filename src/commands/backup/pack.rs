//! Writing a backup's entries.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Read, Seek, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use flate2::Compression;
use flate2::write::GzEncoder;
use rustix::fs::{AtFlags, FileType, Mode, OFlags};
use rustix::io::Errno;
use tar::{EntryType, Header};
use tollgate_adapters::unpushed::{self, GIT, TREE};

use super::{FORMAT, LOG, MARKER, PICTURES, REPOS, RUNS, SAVED};
use crate::output::note;

/// The local forge's folders are three deep. Links that lead deeper go round in a circle.
const MAX_LINKED_DEPTH: usize = 16;
/// It leaves room for the path of the folder that the backup is restored into.
const MAX_PATH_BYTES: usize = 2_048;
const MAX_BYTES_IN_MEMORY: usize = 8 << 20;
const READ: OFlags = OFlags::RDONLY.union(OFlags::NONBLOCK).union(OFlags::CLOEXEC);

pub(super) struct Packer<'a> {
    archive: tar::Builder<GzEncoder<BufWriter<&'a File>>>,
    data: &'a Path,
    log_parts: u64,
    files: u64,
    /// Runs share their git objects by hard links, and so does the backup. The key is the file's
    /// device and inode, and its path in the run's folder.
    objects: HashMap<(u64, u64, PathBuf), PathBuf>,
}

enum Found {
    Folder,
    Link(PathBuf),
    File(File),
    /// It has gone since it was listed, or it holds nothing, as a FIFO does.
    Nothing,
}

impl<'a> Packer<'a> {
    pub(super) fn new(file: &'a File, data: &'a Path) -> io::Result<Self> {
        let archive = tar::Builder::new(GzEncoder::new(BufWriter::new(file), Compression::fast()));
        let mut packer = Self { archive, data, log_parts: 0, files: 0, objects: HashMap::new() };
        packer.add_bytes(MARKER, format!("{FORMAT}\n").as_bytes())?;
        Ok(packer)
    }

    pub(super) fn add_log_part(&mut self, part: &[u8]) -> io::Result<()> {
        self.log_parts += 1;
        self.add_bytes(&format!("{LOG}/{:08}", self.log_parts), part)
    }

    /// Saved work comes after the runs, so that a run that ends meanwhile is in one of the two.
    pub(super) async fn add_files(&mut self) -> Result<()> {
        self.add_through_links(Path::new(REPOS))?;
        self.add_through_links(Path::new(PICTURES))?;
        for run in self.children(Path::new(RUNS))? {
            let folder = self.data.join(&run);
            let unpushed = unpushed::of_run(&folder).await.with_context(|| unreadable(&folder))?;
            for path in unpushed.iter().flat_map(|unpushed| &unpushed.paths) {
                self.add_beneath(&run, path)?;
            }
        }
        let mut paths = self.children(Path::new(SAVED))?;
        while let Some(path) = paths.pop() {
            if self.add_beneath(Path::new(SAVED), path.strip_prefix(SAVED)?)? {
                paths.extend(self.children(&path)?);
            }
        }
        Ok(())
    }

    /// Returns the number of files.
    pub(super) fn finish(self) -> io::Result<u64> {
        self.archive.into_inner()?.finish()?.flush().map(|()| self.files)
    }

    /// For folders that only Tollgate and people write to. A person may keep a repository's issues,
    /// or one issue, at another path and link to it. What the link leads to is what is packed.
    fn add_through_links(&mut self, path: &Path) -> Result<()> {
        let real = self.data.join(path);
        if path.components().count() > MAX_LINKED_DEPTH {
            bail!("the links at {} go round in a circle. Remove one", real.display());
        }
        match fs::metadata(&real) {
            Err(error) if error.kind() == ErrorKind::NotFound && !real.is_symlink() => Ok(()),
            Err(error) => Err(error).with_context(|| unreadable(&real)),
            Ok(about) if about.is_dir() => {
                self.children(path)?.iter().try_for_each(|child| self.add_through_links(child))
            }
            Ok(about) if about.is_file() => match File::open(&real) {
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
                file => self.add_file(path, file.with_context(|| unreadable(&real))?, true),
            },
            Ok(_) => Ok(()),
        }
    }

    /// For folders in which a sandbox may have left anything. Returns whether the path is a folder.
    fn add_beneath(&mut self, top: &Path, path: &Path) -> Result<bool> {
        let (name, is_of_git) = (top.join(path), top.starts_with(RUNS) && path.starts_with(GIT));
        let real = self.data.join(&name);
        let found = match name.as_os_str().len() {
            ..=MAX_PATH_BYTES => find(&self.data.join(top), path),
            _ => Err(Errno::NAMETOOLONG),
        };
        let is_agents = top.starts_with(SAVED) || path.starts_with(TREE);
        let found = match found {
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => Found::Nothing,
            // An agent must not be able to stop every backup with one file.
            Err(error @ (Errno::ACCESS | Errno::NAMETOOLONG)) if is_agents => {
                note(format!("warning: {} is left out: {error}", real.display()));
                Found::Nothing
            }
            found => found.with_context(|| unreadable(&real))?,
        };
        match found {
            Found::Folder => {
                self.archive.append_data(&mut header(EntryType::Directory), name, io::empty())?;
                return Ok(true);
            }
            Found::Link(target) if is_agents => {
                self.archive.append_link(&mut header(EntryType::Symlink), name, target)?;
            }
            Found::File(file) if is_of_git && path.starts_with(Path::new(GIT).join("objects")) => {
                let about = file.metadata()?;
                let key = (about.dev(), about.ino(), path.to_owned());
                match self.objects.entry(key).or_insert(name.clone()).clone() {
                    first if first == name => self.add_file(&name, file, false)?,
                    first => self.archive.append_link(&mut header(EntryType::Link), name, first)?,
                }
            }
            Found::File(file) => self.add_file(&name, file, true)?,
            Found::Link(_) | Found::Nothing => {}
        }
        Ok(false)
    }

    /// An entry's size comes before its content, so a file that may be changing is copied first.
    fn add_file(&mut self, name: &Path, file: File, may_change: bool) -> Result<()> {
        let (about, mut header) = (file.metadata()?, header(EntryType::Regular));
        header.set_mode(about.mode() & 0o777);
        header.set_mtime(about.mtime().try_into().unwrap_or(0));
        header.set_size(about.len());
        let mut content = file.take(about.len());
        if may_change {
            let mut copy = tempfile::spooled_tempfile(MAX_BYTES_IN_MEMORY);
            let copied = io::copy(&mut content, &mut copy);
            header.set_size(copied.with_context(|| unreadable(&self.data.join(name)))?);
            copy.rewind()?;
            self.archive.append_data(&mut header, name, copy)?;
        } else {
            self.archive.append_data(&mut header, name, &mut content)?;
            if content.limit() > 0 {
                bail!("{} was cut short while it was read", self.data.join(name).display());
            }
        }
        self.files += 1;
        Ok(())
    }

    fn add_bytes(&mut self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let mut header = header(EntryType::Regular);
        header.set_size(bytes.len() as u64);
        self.archive.append_data(&mut header, name, bytes)
    }

    fn children(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let real = self.data.join(folder);
        let entries = match fs::read_dir(&real) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.and_then(Iterator::collect::<io::Result<Vec<_>>>),
        };
        let entries = entries.with_context(|| unreadable(&real))?;
        Ok(entries.iter().map(|entry| folder.join(entry.file_name())).collect())
    }
}

/// Follows no link on the way, even one that takes a folder's place meanwhile.
fn find(top: &Path, path: &Path) -> Result<Found, Errno> {
    let open = |at: &OwnedFd, name: &OsStr, more| {
        rustix::fs::openat(at, name, READ | OFlags::NOFOLLOW | more, Mode::empty())
    };
    let (mut names, mut folder) = (path.iter(), rustix::fs::open(top, READ, Mode::empty())?);
    let Some(name) = names.next_back() else { return Ok(Found::Nothing) };
    for name in names {
        folder = open(&folder, name, OFlags::DIRECTORY)?;
    }
    let kind = |about: rustix::fs::Stat| FileType::from_raw_mode(about.st_mode);
    Ok(match kind(rustix::fs::statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW)?) {
        FileType::Directory => open(&folder, name, OFlags::DIRECTORY).map(|_| Found::Folder)?,
        FileType::Symlink => {
            let target = rustix::fs::readlinkat(&folder, name, Vec::new())?;
            Found::Link(OsStr::from_bytes(target.as_bytes()).into())
        }
        FileType::RegularFile => {
            let file = open(&folder, name, OFlags::empty())?;
            let is_still_one = kind(rustix::fs::fstat(&file)?) == FileType::RegularFile;
            if is_still_one { Found::File(file.into()) } else { Found::Nothing }
        }
        _ => Found::Nothing,
    })
}

fn header(kind: EntryType) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(if kind.is_dir() { 0o700 } else { 0o600 });
    header.set_size(0);
    header.set_mtime(0);
    header
}

fn unreadable(path: &Path) -> String {
    format!("{} cannot be read", path.display())
}
