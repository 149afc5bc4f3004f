//! How GitHub's refusals differ from other services'.

use std::time::Duration;

use crate::network::{Meaning, Refusal, Refused, Service};

pub(super) static GITHUB: Service = Service {
    name: "GitHub",
    token_variable: super::config::TOKEN_VARIABLE,
    address_key: "`api_url` under [github]",
    cures: &[
        (401, "Renew GITHUB_TOKEN, or check the App's id and key, and restart Tollgate."),
        (403, "Check its access, and what `tollgate doctor` says."),
        (404, "Check the repository's name, and that Tollgate's account can see it."),
        (410, "Turn on issues in the repository's settings."),
    ],
    meaning,
    patience: Some(Duration::from_mins(1)),
    // GitHub redirects to a renamed repository, a transferred issue, or the host that keeps a job's
    // log.
    follows_redirects: true,
    ..Service::USUAL
};

fn meaning(refusal: &Refusal) -> Option<Meaning> {
    match (refusal.status, &refusal.said) {
        (403, said) if said.contains("rate limit") => Some(Meaning::RateLimit),
        (403, said) if said.contains("not accessible by") => {
            // GitHub names the sets that would do, as in `issues=write; pull_requests=write`.
            let sets = refusal.header("x-accepted-github-permissions")?;
            let sets = sets.replace("=read", " (read)").replace("=write", " (write)");
            let sets = sets.replace('_', " ").replace(';', " or");
            Some(Meaning::cured_by(format!("Give Tollgate the permission {sets}.")))
        }
        _ => None,
    }
}

/// Says whether GitHub found the request invalid with these words. It has no codes for its reasons.
pub(super) fn is_invalid_for(refused: &Refused, words: &str) -> bool {
    refused.status == Some(422) && refused.failure.fault.message.to_lowercase().contains(words)
}
