//! The forge's calls about CI.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tollgate_events::forge::Repo;
use tollgate_events::{Text, Timestamp};

use crate::Approved;

#[derive(Clone, Debug)]
pub struct DispatchCi {
    pub repo: Repo,
    pub dispatch: Approved<Dispatch>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Dispatch {
    pub workflow: String,
    /// `None` for the default branch.
    pub git_ref: Option<String>,
    /// Where the ref has to stand, if a commit was approved.
    pub commit: Option<String>,
    pub inputs: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Dispatched {
    Started(CiRun),
    /// Nothing was started, since the ref has left the approved commit for this one.
    RefMoved {
        commit: String,
    },
}

#[derive(Clone, Debug)]
pub struct ReadCiRun {
    pub repo: Repo,
    pub id: u64,
}

/// Looks for the one run of a workflow that our own account has dispatched on a ref since a time.
#[derive(Clone, Debug)]
pub struct FindCiRun {
    pub repo: Repo,
    pub workflow: String,
    pub git_ref: String,
    pub since: Timestamp,
    /// The runs with these ids do not count.
    pub known: Vec<u64>,
}

/// Asks whether any CI that the forge shows may run on `branch`, or on a pull request from it.
#[derive(Clone, Debug)]
pub struct MayCiRun {
    pub repo: Repo,
    /// `None` for the default branch.
    pub base: Option<String>,
    pub branch: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CiRun {
    pub id: u64,
    pub url: String,
    /// `None` until it has ended, and then `success` or the forge's word for what else.
    pub conclusion: Option<String>,
    pub failed_jobs: Vec<String>,
    /// The number that CI gives it. This and `commit` are known once it has been read.
    pub number: Option<u64>,
    pub commit: Option<String>,
    /// Only a run that has succeeded has any.
    pub artifacts: Vec<Artifact>,
    /// Why they could not be listed, if they could not.
    pub artifacts_problem: Option<Text>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Artifact {
    pub name: String,
    /// Where a person who is signed in downloads it.
    pub url: String,
}
