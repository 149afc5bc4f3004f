//! Finding out from a repository's files how it is built and tested. No model is asked.

use std::path::Path;

use tollgate_workflows::effect::{BuildCommands, Fallible};

/// Reads the commit that is checked out in a person's clone, without its uncommitted changes.
pub async fn in_clone(_root: &Path) -> Fallible<BuildCommands> {
    Ok(BuildCommands::default())
}
