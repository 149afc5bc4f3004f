//! Locks that the kernel lets go of when the last process that has them open is gone.

use std::fs::{File, TryLockError};
use std::io::{self, Seek, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tollgate_workflows::effect::Fallible;

use super::files::{if_there, io_failure};
use crate::forge::blocking;

pub(super) const PAUSE: Duration = Duration::from_millis(20);

#[derive(Clone)]
pub(super) struct Lock(Arc<File>);

impl Lock {
    /// Waits for it. `None` if its folder does not exist.
    pub(super) async fn take(path: &Path) -> Fallible<Option<Self>> {
        loop {
            // Opened anew each time, since whoever has it may remove it.
            let opened =
                File::options().read(true).write(true).create(true).truncate(false).open(path);
            let Some(file) = if_there(opened).map_err(io_failure(path))? else { return Ok(None) };
            match file.try_lock() {
                Ok(()) => return Ok(Some(Self(Arc::new(file)))),
                Err(TryLockError::WouldBlock) => tokio::time::sleep(PAUSE).await,
                Err(TryLockError::Error(error)) => return Err(io_failure(path)(error)),
            }
        }
    }

    /// The locked file itself, filled with `input`. A program that gets it as its standard input
    /// holds the lock for as long as it lives, even if that is longer than Tollgate does.
    pub(super) fn as_input(&self, input: &[u8]) -> io::Result<File> {
        let mut file = self.0.try_clone()?;
        file.set_len(0)?;
        file.rewind()?;
        file.write_all(input)?;
        file.rewind()?;
        Ok(file)
    }

    /// Works on `path` on another thread. That cannot be stopped, so it keeps the lock until it ends.
    pub(super) async fn working<T: Send + 'static>(
        &self,
        path: &Path,
        work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
    ) -> Fallible<T> {
        let (lock, path) = (self.clone(), path.to_owned());
        blocking(move || {
            let _held = lock;
            work(&path).map_err(io_failure(&path))
        })
        .await
    }
}
