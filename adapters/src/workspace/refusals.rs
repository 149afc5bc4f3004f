//! What git's words about a remote mean for a retry, and what a person can do about them.

use tollgate_events::run::FailureKind::{self, Permanent, Transient, Unknown};
use tollgate_workflows::effect::{Failure, Outage};
use tollgate_workflows::markdown::{clip, visible};
use tollgate_workflows::{Text, text};

use crate::registry;

const MAX_SUMMARY_CHARS: usize = 500;

const REFUSED_CREDENTIAL: [&str; 4] =
    ["could not read username", "authentication failed", "returned error: 401", "http 401"];
const FORBIDDEN: [&str; 2] = ["returned error: 403", "http 403"];
const NO_CONNECTION: [&str; 3] = ["could not resolve", "failed to connect", "connection refused"];
const GATEWAY_DOWN: [&str; 3] = ["error: 502", "error: 503", "error: 504"];

/// Phrases of git's, the kind of failure that they show, and its remedy.
type Meaning = (&'static [&'static str], FailureKind, fn() -> Text);

/// The first row with one of its phrases in what git said applies.
const MEANINGS: &[Meaning] = &[
    (&["currently checked out"], Permanent, || text!(git_remedy_checked_out)),
    (
        &[
            "(stale info)",
            "(fetch first)",
            "(failed to update ref",
            "cannot lock ref",
            "couldn't find remote ref",
        ],
        Transient,
        || text!(git_remedy_race),
    ),
    (&["code 407", "response 407"], Permanent, || text!(git_remedy_proxy_login)),
    (&["from proxy after connect", "connect tunnel failed"], Transient, || {
        text!(git_remedy_proxy_refuses)
    }),
    (&["returned error: 429", "http 429", "rate limit"], Transient, Text::default),
    (
        &["returned error: 5", "returned error: 408", "http 5", "internal server error"],
        Unknown,
        Text::default,
    ),
    (&["refusing to allow"], Permanent, || text!(git_remedy_workflows)),
    (&["[remote rejected]"], Permanent, || text!(git_remedy_rejected)),
    (&REFUSED_CREDENTIAL, Permanent, credential_remedy),
    (&FORBIDDEN, Permanent, || text!(git_remedy_write_access)),
    (&["permission denied (", "host key verification failed"], Permanent, || {
        text!(git_remedy_ssh_key)
    }),
    (&["returned error: 30"], Permanent, || text!(git_remedy_moved)),
    (
        &[
            "' not found",
            "repository not found",
            "does not appear to be a git repository",
            "' not allowed",
        ],
        Permanent,
        || text!(git_remedy_not_found),
    ),
    (&["dubious ownership"], Permanent, || text!(git_remedy_ownership)),
    (&["cannot run ssh", "ssh: not found"], Permanent, || text!(git_remedy_no_ssh)),
    (&["certificate has expired"], Permanent, || text!(git_remedy_certificate_expired)),
    (&["subject name"], Permanent, || text!(git_remedy_certificate_name)),
    (&["certificate"], Permanent, || text!(git_remedy_certificate_signer)),
    (&["no space left", "disk quota"], Permanent, || text!(git_remedy_disk_full)),
    (&NO_CONNECTION, Transient, || text!(git_remedy_connection)),
];

fn credential_remedy() -> Text {
    let variables = registry::hosted_forges().map(|(_, server)| Text::from(server.token_variable));
    let variables = variables.reduce(|first, second| text!(git_either, first, second));
    text!(git_remedy_credential, variables)
}

/// `describe` gets a summary of what git has said, and says what has failed.
pub(super) fn classify(said: &str, describe: impl FnOnce(String) -> Text) -> Failure {
    let lower = said.to_lowercase();
    let meaning = MEANINGS.iter().find(|(phrases, ..)| phrases.iter().any(|it| lower.contains(it)));
    let (kind, remedy) =
        meaning.map_or((Unknown, None), |(_, kind, remedy)| (*kind, Some(remedy())));
    let is_outage = [&REFUSED_CREDENTIAL[..], &NO_CONNECTION, &GATEWAY_DOWN]
        .concat()
        .iter()
        .any(|it| lower.contains(it));
    Failure {
        outage: is_outage.then_some(Outage::Access),
        is_forbidden: FORBIDDEN.iter().any(|it| lower.contains(it)),
        ..Failure::new(kind, describe(summary(said)).and(remedy))
    }
}

/// The same for a repository on this machine. A forge may mend its missing objects, but here only a
/// person can. Git calls it corruption also if the repository is a partial clone.
pub(super) fn classify_local(said: &str, describe: impl FnOnce(String) -> Text) -> Failure {
    if said.contains("repository corruption on the remote side") {
        return Failure::permanent(describe(summary(said)).and(text!(git_remedy_missing_objects)));
    }
    classify(said, describe)
}

/// On one line, without advice that is meant for someone at git's command line.
pub(super) fn summary(said: &str) -> String {
    let noise = ["hint:", "To ", "From ", "error: failed to push some refs"];
    let lines = said.lines().filter(|line| !noise.iter().any(|start| line.starts_with(start)));
    let labels = ["fatal:", "error:", "remote:", "!"];
    let lines = lines.map(|line| line.split_whitespace().skip_while(|word| labels.contains(word)));
    let words: Vec<_> = lines.flatten().collect();
    clip(visible(&words.join(" ")).trim_end_matches('.'), MAX_SUMMARY_CHARS)
}
