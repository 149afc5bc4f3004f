//! Opening the log with its mirror, and starting their upkeep.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tollgate_events::log::{Health, LogError, MirroredStore, SledStore, Upkeep, Writer};

use super::Space;
use crate::config::Config;
use crate::output::note;

/// The longest that a picture can wait for the record that names it.
const PICTURE_GRACE: Duration = Duration::from_hours(1);

pub(crate) struct OpenLog {
    pub(crate) writer: Writer,
    pub(crate) store: Arc<MirroredStore>,
}

/// `None` while another process has it open.
pub(crate) fn open_log(config: &Config) -> Result<Option<OpenLog>> {
    try_to_open(config, || {
        let store = Arc::new(MirroredStore::open(&config.data, config.mirror_dir())?);
        let mut writer = Writer::open(store.clone())?;
        super::identity::check(&config.data, &mut writer)?;
        Ok(OpenLog { writer, store })
    })
}

/// The same for a log that is deleted after its use, and so needs no mirror.
pub(crate) fn open_throwaway_log(config: &Config, folder: &Path) -> Result<Option<Writer>> {
    try_to_open(config, || Writer::open(Arc::new(SledStore::open(folder)?)))
}

fn try_to_open<T>(
    config: &Config,
    open: impl FnOnce() -> Result<T, LogError>,
) -> Result<Option<T>> {
    let space = Space::of(config);
    let unusable = || {
        space
            .check()
            .err()
            .map(|trouble| trouble.trim_end_matches('.').to_owned())
            .unwrap_or(format!("The data folder {} cannot be used", config.data.display()))
    };
    space.shed_ballast_if_full();
    match open() {
        Err(LogError::Locked) => Ok(None),
        log => Ok(Some(log.with_context(unusable)?)),
    }
}

impl OpenLog {
    /// Tells a person at a terminal what opening has found. `serve` raises alerts instead.
    pub(crate) fn warn(&self) {
        let Health { trouble, repairs, new_repairs, .. } = self.store.health();
        let new = repairs.iter().skip(repairs.len() - new_repairs).map(|repair| &repair.text);
        new.chain(&trouble).for_each(|text| note(format!("warning: {text}")));
    }

    pub(super) fn look_after(&self, config: &Config) -> io::Result<()> {
        let (pictures, log) = (config.pictures(), self.writer.log());
        let grace = config.tuning().retention.map_or(PICTURE_GRACE, |it| it.min(PICTURE_GRACE));
        self.store.look_after(Upkeep {
            check_every: config.check_every(),
            after_removal: Box::new(move || pictures.remove_unnamed(&log, grace)),
        })
    }
}
