//! Examples of what a delivery would push under a repository's config, for `doctor` to try a forge's
//! rules on.

use tollgate_workflows::RepoPolicy;
use tollgate_workflows::delivery::{ChangeKind, branch_name};

use crate::Level;
use crate::workspace::Author;

const TITLE: &str = "export orders";

pub(crate) struct Sample {
    pub(crate) branch: String,
    pub(crate) message: String,
    /// What it means if a rule refuses this one. A kind of change that is rare gives a warning.
    pub(crate) level: Level,
}

/// `author` has the name and the address that the commits would have. The rare kind comes last.
pub(crate) fn samples(policy: &RepoPolicy, author: &Author) -> Vec<Sample> {
    let sign_off = match policy.work.commits.sign_off {
        true => format!("\n\nSigned-off-by: {} <{}>", author.name, author.email),
        false => String::new(),
    };
    let sample = |branch, kind: ChangeKind, level| {
        let message = format!("{}: {TITLE}\n\nRefs #1{sign_off}", kind.name());
        Sample { branch, message, level }
    };
    let of_kind = |kind, level| sample(branch_name(policy, kind, Some(1), TITLE), kind, level);
    let usual = [ChangeKind::Feat, ChangeKind::Fix, ChangeKind::Refactor];
    let mut all = Vec::from(usual.map(|kind| of_kind(kind, Level::Failure)));
    all.extend(
        policy.triaged().map(|_| sample(triage_branch(policy), ChangeKind::Fix, Level::Failure)),
    );
    all.push(of_kind(ChangeKind::Docs, Level::Warning));
    all
}

/// It stands for the branches whose code nobody may have seen.
pub(crate) fn triage_branch(policy: &RepoPolicy) -> String {
    match policy.work.branch {
        Some(_) => branch_name(policy, ChangeKind::Fix, Some(1), TITLE),
        None => "ai/issue-1-x".into(),
    }
}
