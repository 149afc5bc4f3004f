//! `restore`.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};
use tollgate_events::log::Restoration;

use super::empty_folder::EmptyFolder;
use super::unpack::unpack;
use super::{PICTURES, REPOS, WORK};
use crate::config::Config;
use crate::output::{Exit, note, print};

pub(crate) fn restore(config: &Config, file: &Path) -> Result<Exit> {
    let name = file.display();
    let source = File::open(file).with_context(|| format!("{name} cannot be read"))?;
    let target = EmptyFolder::take(config, &[REPOS, PICTURES, WORK])?;
    let staging = target.folder.stage()?;
    let stage = || -> Result<_> {
        let mut log = Restoration::new(&staging)?;
        let files = unpack(source, staging.path(), &config.data, &mut log)?;
        let (mut writer, is_from_mirror) = log.finish(&target.folder, config.mirror_dir())?;
        writer.finish_upgrade(tollgate_workflows::index_entries)?;
        let audit = writer.log().audit(tollgate_workflows::index_entries)?;
        Ok((writer, is_from_mirror, audit, files))
    };
    let (writer, is_from_mirror, audit, files) =
        stage().with_context(|| format!("Nothing was restored from {name}"))?;
    if is_from_mirror {
        note("The mirror in `mirror_dir` is newer than the backup, so the log is taken from it.");
    }
    target.fill(staging, writer)?;
    for problem in &audit.problems {
        note(format!("warning: This was damaged before the backup was made: {problem}"));
    }
    let (data, workflows) = (config.data.display(), audit.workflows);
    print(format!("Restored into {data}. Workflows: {workflows}. Files: {files}."))?;
    Ok(Exit::Success)
}
