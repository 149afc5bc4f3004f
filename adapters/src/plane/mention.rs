//! Finds out whether a text names an issue.

use regex::{Regex, escape};
use tollgate_workflows::effect::{Failure, TrackerCall};

pub(super) struct Mention(Regex);

/// Gives a reference such as `acme/shop#12`.
pub(super) fn reference(call: &TrackerCall) -> String {
    format!("{}#{}", call.repo.name, call.issue.number)
}

impl Mention {
    /// Matches the issue's address or its reference. A shorter reference could mean another
    /// repository.
    pub(super) fn of(call: &TrackerCall) -> Result<Self, Failure> {
        let (url, number) = (&call.issue.url, call.issue.number);
        let mut forms = vec![escape(&reference(call))];
        if let Some((_, address)) = url.split_once("://") {
            // GitLab has three addresses for one issue.
            let home = address.rsplitn(3, '/').nth(2).unwrap_or(address).trim_end_matches("/-");
            let home = escape(home);
            forms.push(format!(r"(?://)?(?:www\.)?{home}(?:/-)?/(?:issues|work_items)/{number}"));
        } else if !url.is_empty() {
            forms.push(escape(url));
        }
        let pattern = format!(r"(?i)(?:^|[^\w./-])(?:{})(?:$|[^a-z0-9])", forms.join("|"));
        Regex::new(&pattern).map(Self).map_err(|_| {
            Failure::permanent(format!("The address of issue {number} is too long to look for."))
        })
    }

    /// HTML is searched as it is, so that a link's target counts and a tag ends a number.
    pub(super) fn is_in(&self, text: &str) -> bool {
        self.0.is_match(text)
    }
}
