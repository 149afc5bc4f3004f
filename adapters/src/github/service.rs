//! How GitHub's refusals differ from other services'.

use std::time::Duration;
use tollgate_workflows::{Text, text};

use crate::network::{Meaning, Refusal, Refused, Service};
use crate::setup::setting;

pub(super) static GITHUB: Service = Service {
    name: || "GitHub".into(),
    token_variable: super::config::TOKEN_VARIABLE,
    address_key: || setting("api_url", "github"),
    remedies: |status| match status {
        401 => Some(text!(github_renew)),
        403 => Some(text!(github_check_access)),
        404 => Some(text!(github_check_name)),
        410 => Some(text!(github_turn_on_issues)),
        _ => None,
    },
    meaning,
    timeout: Some(Duration::from_mins(1)),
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
            let sets = sets.split(';').map(|set| Text::from(set.trim().replace('_', " ")));
            let permissions = sets.reduce(|first, second| text!(github_either, first, second))?;
            Some(Meaning::with_remedy(text!(github_give_permission, permissions)))
        }
        _ => None,
    }
}

/// Says whether GitHub found the request invalid with these words. It has no codes for its reasons.
pub(super) fn is_invalid_for(refused: &Refused, words: &str) -> bool {
    refused.status == Some(422) && refused.said.to_lowercase().contains(words)
}
