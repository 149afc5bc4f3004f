//! What git's words about a remote mean for a retry, and what a person can do about them.

use tollgate_events::run::FaultKind::{self, Permanent, Transient, Unknown};
use tollgate_workflows::effect::{Failure, Outage};
use tollgate_workflows::markdown::{clip, visible};

use crate::registry;

const MAX_GIST_CHARS: usize = 500;

const REFUSED_CREDENTIAL: [&str; 4] =
    ["could not read username", "authentication failed", "returned error: 401", "http 401"];
const FORBIDDEN: [&str; 2] = ["returned error: 403", "http 403"];
const NO_CONNECTION: [&str; 3] = ["could not resolve", "failed to connect", "connection refused"];
const GATEWAY_DOWN: [&str; 3] = ["error: 502", "error: 503", "error: 504"];

/// The first row with one of its phrases in what git said applies.
const MEANINGS: &[(&[&str], FaultKind, &str)] = &[
    (&["currently checked out"], Permanent, "Switch that checkout to another branch, then retry."),
    (
        &[
            "(stale info)",
            "(fetch first)",
            "(failed to update ref",
            "cannot lock ref",
            "couldn't find remote ref",
        ],
        Transient,
        "The branch was changed at the same moment.",
    ),
    (
        &["code 407", "response 407"],
        Permanent,
        "The proxy wants a name and password. Put them in HTTPS_PROXY.",
    ),
    (
        &["from proxy after connect", "connect tunnel failed"],
        Transient,
        "Allow the forge's host at the proxy, or add it to NO_PROXY.",
    ),
    (&["returned error: 429", "http 429", "rate limit"], Transient, ""),
    (&["returned error: 5", "returned error: 408", "http 5", "internal server error"], Unknown, ""),
    (
        &["refusing to allow"],
        Permanent,
        "Tollgate's account may not change workflows. Update the branch by hand, or cancel the run.",
    ),
    (
        &["[remote rejected]"],
        Permanent,
        "Let Tollgate's account push this branch, in the repository's rules or hooks, then retry.",
    ),
    (
        &REFUSED_CREDENTIAL,
        Permanent,
        "The credential is missing or was refused. Renew {tokens}, or check the App's id and key, and restart Tollgate.",
    ),
    (&FORBIDDEN, Permanent, "Tollgate needs write access to the repository's contents."),
    (
        &["permission denied (", "host key verification failed"],
        Permanent,
        "Give Tollgate's user an SSH key and the host's key, or use an https address as `clone_url`.",
    ),
    (
        &["returned error: 30"],
        Permanent,
        "The repository has moved, and the credential is not sent on. Put its new name or `clone_url` in the config.",
    ),
    (
        &[
            "' not found",
            "repository not found",
            "does not appear to be a git repository",
            "' not allowed",
        ],
        Permanent,
        "Check the repository's name and `clone_url`, and that Tollgate's account can see it.",
    ),
    (
        &["dubious ownership"],
        Permanent,
        "If you trust it, add it to `safe.directory` in the git config of Tollgate's user.",
    ),
    (
        &["cannot run ssh", "ssh: not found"],
        Permanent,
        "Install openssh-client, or use an https address as `clone_url`.",
    ),
    (
        &["certificate has expired"],
        Permanent,
        "Renew the server's certificate, or correct this machine's clock.",
    ),
    (
        &["subject name"],
        Permanent,
        "The server's certificate is for another name. Use that name in the address.",
    ),
    (
        &["certificate"],
        Permanent,
        "If your company, its proxy or the server itself has signed the certificate, name the signer's certificate as `ca_file` under [network].",
    ),
    (&["no space left", "disk quota"], Permanent, "Free some space, then retry."),
    (
        &NO_CONNECTION,
        Transient,
        "Check the address and the network, and HTTPS_PROXY if it has a proxy.",
    ),
];

pub(super) fn classify(doing: &str, said: &str) -> Failure {
    let lower = said.to_lowercase();
    let meaning = MEANINGS.iter().find(|(phrases, ..)| phrases.iter().any(|it| lower.contains(it)));
    let (kind, cure) = meaning.map_or((Unknown, ""), |(_, kind, cure)| (*kind, *cure));
    let tokens = Vec::from_iter(registry::hosted_forges().map(|(_, it)| it.token_variable));
    let cure = cure.replace("{tokens}", &tokens.join(" or "));
    let message = format!("git failed to {doing} ({}). {cure}", gist(said));
    let is_outage = [&REFUSED_CREDENTIAL[..], &NO_CONNECTION, &GATEWAY_DOWN]
        .concat()
        .iter()
        .any(|it| lower.contains(it));
    Failure {
        outage: is_outage.then_some(Outage::Access),
        is_forbidden: FORBIDDEN.iter().any(|it| lower.contains(it)),
        ..Failure::new(kind, message.trim_end())
    }
}

/// On one line, without advice that is meant for someone at git's command line.
pub(super) fn gist(said: &str) -> String {
    let noise = ["hint:", "To ", "From ", "error: failed to push some refs"];
    let lines = said.lines().filter(|line| !noise.iter().any(|start| line.starts_with(start)));
    let labels = ["fatal:", "error:", "remote:", "!"];
    let lines = lines.map(|line| line.split_whitespace().skip_while(|word| labels.contains(word)));
    let words: Vec<_> = lines.flatten().collect();
    clip(visible(&words.join(" ")).trim_end_matches('.'), MAX_GIST_CHARS)
}
