//! Starting a run of CI.

use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq)]
pub struct Dispatch {
    pub workflow: String,
    /// `None` for the default branch.
    pub git_ref: Option<String>,
    /// Where the ref has to stand, if a commit was approved.
    pub commit: Option<String>,
    pub inputs: BTreeMap<String, String>,
}
