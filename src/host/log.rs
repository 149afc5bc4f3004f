//! Opening the log with its mirror, and starting their maintenance.

use std::path::Path;
use std::sync::{Arc, Once};
use std::time::Duration;
use std::{io, panic};

use anyhow::{Context, Result};
use tollgate_events::log::{Health, LogError, Maintenance, MirroredStore, SledStore, Writer};
use tollgate_workflows::english;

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
        for problem in writer.finish_upgrade(tollgate_workflows::index_entries)? {
            tracing::error!(
                "The upgrade could not index a workflow. Run `tollgate verify`: {problem}"
            );
        }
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
    let unusable = || match space.check() {
        Err(trouble) => english(&trouble).trim_end_matches('.').to_owned(),
        Ok(()) => format!("The data folder {} cannot be used", config.data.display()),
    };
    space.shed_ballast_if_full();
    quiet_the_panics_of_sled();
    match open() {
        Err(LogError::Locked) => Ok(None),
        log => Ok(Some(log.with_context(unusable)?)),
    }
}

impl OpenLog {
    /// Tells a person at a terminal what opening has found, and returns the number of repairs.
    /// `serve` raises alerts instead.
    pub(crate) fn warn(&self) -> usize {
        let repairs = warn_of_repairs(&self.store, 0);
        self.store.health().trouble.iter().for_each(|text| note(format!("warning: {text}")));
        repairs
    }

    pub(super) fn start_maintenance(&self, config: &Config) -> io::Result<()> {
        let (pictures, log) = (config.pictures(), self.writer.log());
        let grace = config.tuning().retention.map_or(PICTURE_GRACE, |it| it.min(PICTURE_GRACE));
        self.store.start_maintenance(Maintenance {
            check_every: config.check_every(),
            after_removal: Box::new(move || pictures.remove_unnamed(&log, grace)),
        })
    }
}

/// Tells of this process's repairs after the first `told`, and returns how many it has made.
pub(super) fn warn_of_repairs(store: &MirroredStore, told: usize) -> usize {
    let Health { repairs, new_repairs, .. } = store.health();
    let untold = repairs.iter().skip(repairs.len() - new_repairs + told);
    untold.for_each(|repair| note(format!("warning: {}", repair.text)));
    new_repairs
}

/// Damage can make sled panic. The store catches that and says in its own words what is wrong.
fn quiet_the_panics_of_sled() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            match panic.location().is_some_and(|place| place.file().contains("/sled-")) {
                true => tracing::warn!("sled has met damage: {panic}"),
                false => usual(panic),
            }
        }));
    });
}
