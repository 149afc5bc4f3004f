//! The Unix socket in the data folder, which only its owner can reach.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tokio::net::{UnixListener, UnixStream};

const FOLDER: &str = "run";
const NAME: &str = "socket";
/// A socket's address holds about 100 bytes.
const MAX_PATH_BYTES: usize = 100;

/// Only for the holder of the log's lock, since it replaces the socket of an earlier one.
pub(super) fn bind(data: &Path) -> io::Result<UnixListener> {
    let folder = data.join(FOLDER);
    DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    fs::set_permissions(&folder, Permissions::from_mode(0o700))?;
    let (path, _folder) = address(data)?;
    let _ = fs::remove_file(&path);
    let listener = UnixListener::bind(&path)?;
    fs::set_permissions(&path, Permissions::from_mode(0o600))?;
    Ok(listener)
}

pub(super) async fn connect(data: &Path) -> io::Result<UnixStream> {
    let (path, _folder) = address(data)?;
    UnixStream::connect(path).await
}

/// On Linux, a path that is too long goes through the open folder, which must outlive its use.
fn address(data: &Path) -> io::Result<(PathBuf, Option<File>)> {
    let path = data.join(FOLDER).join(NAME);
    if path.as_os_str().len() <= MAX_PATH_BYTES || !cfg!(target_os = "linux") {
        return Ok((path, None));
    }
    let folder = File::open(data.join(FOLDER))?;
    Ok((format!("/proc/self/fd/{}/{NAME}", folder.as_raw_fd()).into(), Some(folder)))
}
