//! An empty data folder, which `restore` and `import` fill all at once or not at all.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tollgate_events::log::{Cursor, DataFolder, LogError, Staging, Writer};

use crate::config::Config;
use crate::output::note;
use crate::{host, wiring};

const REMEDY: &str = "Name an empty folder with --data.";

pub(super) struct EmptyFolder<'a> {
    pub(super) folder: DataFolder,
    config: &'a Config,
    replaced: &'a [&'a str],
}

impl<'a> EmptyFolder<'a> {
    /// `replaced` names the folders besides the log's that will be filled.
    pub(super) fn take(config: &'a Config, replaced: &'a [&'a str]) -> Result<Self> {
        let data = config.data.display();
        let folder = match DataFolder::lock(&config.data) {
            Err(LogError::Locked) => bail!("{data} is in use. {REMEDY}"),
            folder => folder.with_context(|| format!("The data folder {data} cannot be used"))?,
        };
        if folder.holds_records() {
            bail!("{data} already holds workflows. {REMEDY}");
        }
        let in_the_way = || replaced.iter().find_map(|name| any_file(&config.data.join(name)));
        if let Some(path) = folder.foreign_file().or_else(in_the_way) {
            bail!("{} is in the way. {REMEDY}", path.display());
        }
        Ok(Self { folder, config, replaced })
    }

    /// `writer` is that of the staged log.
    pub(super) fn fill(self, staging: Staging, mut writer: Writer) -> Result<()> {
        writer.set_cursors(&[Cursor::restored_at(wiring::now())])?;
        drop(writer);
        let empty = self.replaced.iter().map(|name| self.config.data.join(name));
        empty.filter(|folder| folder.exists()).try_for_each(fs::remove_dir_all)?;
        self.folder.fill(staging)?;
        drop(self.folder);
        // The data is in place, whatever becomes of its mirror. The next opening tries again.
        if let Err(error) = write_mirror(self.config) {
            note(format!("warning: The log's mirror has not been written yet: {error:#}"));
        }
        Ok(())
    }
}

fn write_mirror(config: &Config) -> Result<()> {
    if let Some(log) = host::open_log(config)? {
        log.store.check()?;
        log.store.sync_mirror();
        log.warn();
    }
    Ok(())
}

/// Anything at or under the path that is not a folder.
fn any_file(path: &Path) -> Option<PathBuf> {
    match fs::symlink_metadata(path).ok()?.is_dir().then(|| fs::read_dir(path)) {
        Some(Ok(entries)) => entries.flatten().find_map(|entry| any_file(&entry.path())),
        Some(Err(_)) | None => Some(path.into()),
    }
}
