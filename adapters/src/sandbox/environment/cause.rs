//! Why a set-up command has failed, as far as its exit and its output tell.

use tollgate_workflows::effect::SetupCause;

use crate::sandbox::finished::Finished;
use crate::sandbox::monitor::Cause;

const STALE_LOCK_FILE: [&str; 9] = [
    "are in sync",
    "OUTDATED_LOCKFILE",
    "lockfile needs to be updated",
    "lockfile would have been modified",
    "needs to be updated, but `--locked`",
    "changed significantly since poetry.lock",
    "--locked was passed",
    "missing go.sum entry",
    "updates to go.mod needed",
];

const WRONG_VERSION: [&str; 10] = [
    "error code EBADENGINE",
    "UNSUPPORTED_ENGINE",
    "is incompatible with this module",
    "requires a different Python",
    "No interpreter found for Python",
    "is not supported by the project",
    "requires rustc",
    "requires go >=",
    "invalid target release",
    "syncing channel updates",
];

/// pip says these when a package has no wheel, and may not be built from source.
const NO_WHEEL: [&str; 2] = ["No matching distribution found", "has no usable wheels"];

pub(super) fn of(finished: &Finished, allows_install_scripts: bool) -> SetupCause {
    let output = &finished.stdout;
    let says = |signs: &[&str]| signs.iter().any(|sign| output.contains(sign));
    if matches!(finished.cause, Some(Cause::TimedOut(_))) {
        SetupCause::TimedOut
    } else if let Some(name) = finished.missing_program() {
        SetupCause::ProgramMissing { name }
    } else if says(&STALE_LOCK_FILE) {
        SetupCause::StaleLockFile
    } else if says(&WRONG_VERSION) {
        SetupCause::ToolchainVersion
    } else if !finished.blocked.is_empty() {
        SetupCause::HostsBlocked { hosts: finished.blocked.clone() }
    } else if says(&NO_WHEEL) && !allows_install_scripts {
        SetupCause::NeedsInstallScripts
    } else {
        SetupCause::Unknown
    }
}
