//! `backup`. The file is written under another name, and takes its own only once it is complete.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use tempfile::NamedTempFile;
use tollgate_actors::Scope;
use tollgate_events::log::Health;
use tollgate_events::{Position, Timestamp, disk};

use super::pack::Packer;
use super::{LOG, PICTURES, REPOS, WORK};
use crate::config::Config;
use crate::host::{Ask, Client};
use crate::output::{Exit, print};

pub(crate) async fn backup(config: &Config, file: &Path) -> Result<Exit> {
    let (position, files) = save(config, file).await.map_err(|error| {
        let kept = if file.is_file() { ", and the file is as it was" } else { "" };
        anyhow!("No backup was written to {}{kept}: {error:#}", file.display())
    })?;
    print(format!("Backed up to {}. Last record: {position}. Files: {files}.", file.display()))?;
    Ok(Exit::Success)
}

async fn save(config: &Config, file: &Path) -> Result<(Position, u64)> {
    let mut client = Client::new(config, Scope::Nothing);
    client.require_log()?;
    let target = target(config, file)?;
    let partial = partial(&target)?;
    let mut packer = Packer::new(partial.as_file(), &config.data)?;
    // The log comes first. Files that are newer than it look like work that a crash has cut off.
    let mut take = |part: Value| {
        let part = BASE64_STANDARD.decode(part.as_str().unwrap_or_default());
        packer.add_log_part(&part.map_err(io::Error::other)?)
    };
    let position: Position = client.ask_for_parts(&Ask::Backup, &mut take).await?;
    require_no_loss(&client.ask(&Ask::Health).await?, &target)?;

    packer.add_files().await?;
    let files = packer.finish()?;
    if position == Position(0) && target.exists() {
        bail!("the log in {} has no records. Check --data", config.data.display());
    }
    disk::publish(partial, &target)?;
    Ok((position, files))
}

/// The real path, so that a link to the file stays a link.
fn target(config: &Config, file: &Path) -> Result<PathBuf> {
    let file = path::absolute(file)?;
    let target = match fs::metadata(&file) {
        Ok(about) if about.is_file() => fs::canonicalize(&file)?,
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let (folder, name) = file.parent().zip(file.file_name()).context("it has no name")?;
            fs::canonicalize(folder).context("its folder cannot be used")?.join(name)
        }
        Err(error) => return Err(error.into()),
        Ok(_) => bail!("it is not a regular file. Name one, such as tollgate.backup"),
    };
    let data = fs::canonicalize(&config.data).unwrap_or(config.data.clone());
    let mut own = [LOG, "mirror", REPOS, PICTURES, WORK].into_iter();
    if let Some(name) = own.find(|name| target.starts_with(data.join(name))) {
        bail!("it is in {name}/ of the data folder. Name a place outside, best on another disk");
    }
    Ok(target)
}

/// It is locked while it is written, so one that is not was left by a backup that was killed.
fn partial(target: &Path) -> Result<NamedTempFile> {
    let folder = target.parent().unwrap_or(target);
    let prefix = format!(".{}.partial-", target.file_name().unwrap_or_default().display());
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(&prefix)
            && entry.file_type().is_ok_and(|kind| kind.is_file())
            && File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok())
        {
            let _ = fs::remove_file(entry.path());
        }
    }
    let file = tempfile::Builder::new().prefix(&prefix).tempfile_in(folder)?;
    // Some network file systems have no locks. No file counts as abandoned there.
    let _ = file.as_file().try_lock();
    Ok(file)
}

/// A backup from before a loss may be the only place that still has those records.
fn require_no_loss(health: &Health, target: &Path) -> Result<()> {
    let Ok(written) = fs::metadata(target).and_then(|about| about.modified()) else {
        return Ok(());
    };
    match health.repairs.iter().find(|it| it.is_lossy && it.at >= Timestamp::from(written)) {
        Some(repair) => bail!(
            "the log may have lost records at {}, which that older backup may still have. Move \
             it away to keep it, or name another file",
            repair.at
        ),
        None => Ok(()),
    }
}
