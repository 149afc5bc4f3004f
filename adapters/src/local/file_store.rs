//! A folder of files named `N.md`, which people edit too. A write appears whole or not at all, and
//! is on disk when it returns.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tollgate_events::disk::staged;
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::{Text, text};

use super::front_matter::{self, InvalidFrontMatter};
use crate::forge::{MAX_FILE_BYTES, too_large};
use crate::text;

pub(super) const ISSUES: &str = "issues";
pub(super) const PULLS: &str = "pulls";

/// Many editors empty a file, or move it away, before they write it.
const SAVE_TAKES: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub(super) struct FileStore {
    pub(super) folder: PathBuf,
    /// Names the issue or pull request that has a number, for messages.
    pub(super) name_of: fn(u64) -> Text,
}

impl FileStore {
    pub(super) fn path(&self, number: u64) -> PathBuf {
        self.folder.join(format!("{number}.md"))
    }

    pub(super) fn url(&self, number: u64) -> String {
        self.path(number).display().to_string()
    }

    /// Decodes leniently, because in a search one file in a strange encoding must not hide the
    /// others.
    pub(super) fn all(&self) -> Fallible<Vec<(u64, String)>> {
        let mut all = Vec::new();
        for number in self.listed()? {
            match self.bytes(number) {
                Ok(bytes) => all.push((number, text::decode_lossy(&bytes))),
                Err(_) if self.is_deleted(number) => {}
                Err(failure) => return Err(failure),
            }
        }
        Ok(all)
    }

    /// A link that leads nowhere is still there.
    pub(super) fn is_deleted(&self, number: u64) -> bool {
        fs::symlink_metadata(self.path(number)).is_err_and(|it| it.kind() == ErrorKind::NotFound)
    }

    /// Gives a sentence that names the file, unless the file has been deleted since it was listed.
    pub(super) fn describe_failure(&self, number: u64, failure: Failure) -> Option<Text> {
        let (path, mut said) = (self.url(number), failure.message);
        let has_path = said.values_mut().iter().any(|value| **value == path);
        let named = if has_path { said } else { text!(labelled, label = path, text = said) };
        (!self.is_deleted(number)).then_some(named)
    }

    pub(super) fn read(&self, number: u64) -> Fallible<String> {
        self.decode(number, &self.bytes(number)?)
    }

    pub(super) fn listed(&self) -> Fallible<Vec<u64>> {
        self.numbers().map_err(|error| self.failed(&error))
    }

    pub(super) fn changed_at(&self, number: u64) -> Fallible<SystemTime> {
        let time = fs::metadata(self.path(number)).and_then(|it| it.modified());
        time.map_err(|error| self.failed(&error))
    }

    /// Takes the next number that no issue and no pull request has, so that a number names one
    /// thing.
    pub(super) fn add(&self, text: &str) -> Fallible<u64> {
        let write = || {
            fs::create_dir_all(&self.folder)?;
            let mut file = staged(&self.folder, text.as_bytes())?;
            let store = |name| Self { folder: self.folder.with_file_name(name), ..*self };
            let taken = [store(ISSUES).numbers()?, store(PULLS).numbers()?].concat();
            let mut number = taken.into_iter().max().unwrap_or(0).saturating_add(1);
            while let Err(taken) = file.persist_noclobber(self.path(number)) {
                if taken.error.kind() != ErrorKind::AlreadyExists || number == u64::MAX {
                    return Err(taken.error);
                }
                (file, number) = (taken.file, number + 1);
            }
            for folder in self.folder.ancestors().take(4) {
                File::open(folder)?.sync_all()?;
            }
            Ok(number)
        };
        write().map_err(|error| self.failed(&error))
    }

    /// Keeps the file's encoding, line ends and permissions, and a link stays a link.
    pub(super) fn edit(
        &self,
        number: u64,
        change: impl FnOnce(&str) -> Fallible<String>,
    ) -> Fallible<()> {
        let old = self.bytes(number)?;
        let new = encoded_like(&old, &change(&self.decode(number, &old)?)?);
        if new == old {
            return Ok(());
        }
        let write = || {
            let path = fs::canonicalize(self.path(number))?;
            let folder = path.parent().unwrap_or(&self.folder);
            let file = staged(folder, &new)?;
            file.as_file().set_permissions(fs::metadata(&path)?.permissions())?;
            if fs::read(&path)? != old {
                return Ok(false);
            }
            file.persist(&path)?;
            File::open(folder)?.sync_all().map(|()| true)
        };
        match write().map_err(|error| self.failed(&error))? {
            true => Ok(()),
            false => Err(Failure::transient(text!(local_saved_meanwhile, path = self.url(number)))),
        }
    }

    /// Edits the file with a function of [`front_matter`], and names the file in its error.
    pub(super) fn edit_front_matter(
        &self,
        number: u64,
        change: impl FnOnce(&str) -> Result<String, InvalidFrontMatter>,
    ) -> Fallible<()> {
        self.edit(number, |file| change(file).map_err(|problem| problem.of(&self.url(number))))
    }

    pub(super) fn set_state(&self, number: u64, state: &str) -> Fallible<()> {
        self.edit_front_matter(number, |file| front_matter::with(file, "state", state.into()))
    }

    /// Replaces a file of our own beside `N.md`.
    pub(super) fn put(&self, path: &Path, text: &str) -> Fallible<()> {
        let write = || Ok(staged(&self.folder, text.as_bytes())?.persist(path).map(drop)?);
        write().map_err(|error| self.failed(&error))
    }

    fn bytes(&self, number: u64) -> Fallible<Vec<u8>> {
        let read = || {
            let mut bytes = Vec::new();
            File::open(self.path(number))?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
            Ok::<_, io::Error>(bytes)
        };
        let bytes = read().ok().filter(|bytes| !bytes.is_empty()).map(Ok).unwrap_or_else(|| {
            std::thread::sleep(SAVE_TAKES);
            read()
        });
        let path = self.url(number);
        Err(Failure::permanent(match bytes {
            Ok(bytes) if bytes.len() as u64 <= MAX_FILE_BYTES => return Ok(bytes),
            Ok(_) => return Err(too_large(&path)),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                text!(local_no_file, item = (self.name_of)(number), path)
            }
            Err(error) => text!(local_unreadable, path, reason = error.to_string()),
        }))
    }

    fn decode(&self, number: u64, bytes: &[u8]) -> Fallible<String> {
        text::decode(&self.url(number), bytes).map_err(|error| Failure::permanent(error.text()))
    }

    fn numbers(&self) -> io::Result<Vec<u64>> {
        let entries = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?.collect::<io::Result<Vec<_>>>()?,
        };
        let number = |entry: &fs::DirEntry| {
            let number = entry.file_name().to_str()?.strip_suffix(".md")?.parse().ok()?;
            (self.path(number) == entry.path()).then_some(number)
        };
        let mut numbers = Vec::from_iter(entries.iter().filter_map(number));
        numbers.sort_unstable();
        Ok(numbers)
    }

    fn failed(&self, error: &io::Error) -> Failure {
        let path = self.folder.display().to_string();
        Failure::permanent(text!(local_folder_failed, path, reason = error.to_string()))
    }
}

fn encoded_like(old: &[u8], text: &str) -> Vec<u8> {
    let has_crlf = encoding_rs::UTF_8.decode(old).0.contains("\r\n");
    let text = if has_crlf { text.replace('\n', "\r\n") } else { text.to_owned() };
    let marked = format!("\u{feff}{text}");
    match old {
        [0xff, 0xfe, ..] => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        [0xfe, 0xff, ..] => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        [0xef, 0xbb, 0xbf, ..] => marked.into(),
        _ => text.into(),
    }
}
