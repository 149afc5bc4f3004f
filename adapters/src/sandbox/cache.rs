//! The `caches`: folders of the host that a run starts with, and whose changes only that run sees.
//! Each is an overlay where bubblewrap and the kernel can make one, and otherwise a copy.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::{fs, io};

use tokio::process::Command;
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::text;

use super::bubblewrap::{self, HOME};
use super::environment::Copier;
use super::instance::setup_failure;
use super::{Grants, Options, disk};
use crate::forge::blocking;
use crate::workspace::files;

const MOUNTS: &str = "/run/tollgate/caches";
const COPY: &str = "copy";

#[derive(Clone)]
pub(super) struct Cache {
    source: PathBuf,
    /// Holds what the run has written.
    layer: PathBuf,
    is_copy: bool,
    /// It is mounted elsewhere and linked from inside: bubblewrap makes its mount points while it
    /// can still reach the host, and the way to one in the home could be a link.
    pub(super) mount: PathBuf,
    pub(super) link: PathBuf,
}

impl Cache {
    pub(super) async fn prepare_all(
        options: &Options,
        grants: &Grants,
        own: &Path,
    ) -> Fallible<Vec<Self>> {
        let mut caches = Vec::new();
        let numbered = grants.caches.iter().enumerate();
        for (number, (place, source)) in numbered.filter(|(_, (_, source))| source.is_dir()) {
            let layer = own.join("caches").join(number.to_string());
            let mut cache = Self {
                source: source.clone(),
                is_copy: layer.join(COPY).is_dir(),
                layer,
                mount: Path::new(MOUNTS).join(number.to_string()),
                link: Path::new(HOME).join(place),
            };
            if !cache.is_copy && !cache.can_be_overlay().await? {
                let (it, limit_mb, spare) =
                    (cache.clone(), grants.disk_mb(), options.min_free_bytes);
                blocking(move || it.make_copy(limit_mb, spare)).await?;
                cache.is_copy = true;
            }
            caches.push(cache);
        }
        Ok(caches)
    }

    pub(super) fn mount_with(&self, bwrap: &mut Command) {
        self.mount_at(&self.mount, bwrap);
    }

    fn mount_at(&self, place: &Path, bwrap: &mut Command) {
        if self.is_copy {
            bwrap.arg("--bind").arg(self.layer.join(COPY));
        } else {
            bwrap.arg("--overlay-src").arg(&self.source).arg("--overlay");
            bwrap.args(["upper", "work"].map(|name| self.layer.join(name)));
        }
        bwrap.arg(place);
    }

    /// Only a try can tell: it takes bubblewrap 0.11, Linux 5.11, and a data folder that is not on
    /// an overlay itself.
    async fn can_be_overlay(&self) -> Fallible<bool> {
        for name in ["upper", "work"] {
            fs::create_dir_all(self.layer.join(name)).map_err(setup_failure)?;
        }
        let mut bwrap = Command::new(bubblewrap::program()?);
        bwrap.args(["--unshare-all", "--die-with-parent", "--ro-bind", "/", "/"]);
        self.mount_at(&self.layer, &mut bwrap);
        bwrap.args(["--", "/bin/sh", "-c", ":"]).env_clear().stdin(Stdio::null());
        Ok(bwrap.output().await.map_err(setup_failure)?.status.success())
    }

    fn make_copy(&self, limit_mb: u32, spare_bytes: u64) -> Fallible<()> {
        let bytes = disk::size(&self.source, limit_mb);
        let room = disk::space(&self.layer).0.saturating_sub(spare_bytes);
        if bytes > room.min(u64::from(limit_mb) << 20) {
            let path = self.source.display().to_string();
            return Err(Failure::permanent(text!(sandbox_cache_too_large, path)));
        }
        self.copy().map_err(setup_failure)
    }

    /// The copy gets its name only when it is whole.
    fn copy(&self) -> io::Result<()> {
        let (partial, mut copier) = (self.layer.join("partial"), Copier::new(&|_| None));
        files::empty(&partial, &[])?;
        for entry in fs::read_dir(&self.source)? {
            copier.add(&self.source, &partial, &entry?.file_name().to_string_lossy())?;
        }
        copier.finish()?;
        fs::rename(partial, self.layer.join(COPY))
    }
}
