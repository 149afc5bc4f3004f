//! Finds out whether a text names an issue.

use regex::{Regex, escape};
use tollgate_workflows::effect::{Failure, Fallible, TodoRef};
use tollgate_workflows::text;

pub(super) struct Mention(Regex);

/// Gives a reference such as `acme/shop#12`.
pub(super) fn reference(todo: &TodoRef) -> String {
    format!("{}#{}", todo.repo.name, todo.issue.number)
}

impl Mention {
    /// Matches the issue's address or its reference. A shorter reference could mean another
    /// repository.
    pub(super) fn of(todo: &TodoRef) -> Fallible<Self> {
        let (url, number) = (&todo.issue.url, todo.issue.number);
        let mut forms = vec![escape(&reference(todo))];
        if let Some((_, address)) = url.split_once("://") {
            // GitLab has three addresses for one issue.
            let home = address.rsplitn(3, '/').nth(2).unwrap_or(address).trim_end_matches("/-");
            let home = escape(home);
            forms.push(format!(r"(?://)?(?:www\.)?{home}(?:/-)?/(?:issues|work_items)/{number}"));
        } else if !url.is_empty() {
            forms.push(escape(url));
        }
        let pattern = format!(r"(?i)(?:^|[^\w./-])(?:{})(?:$|[^a-z0-9])", forms.join("|"));
        Regex::new(&pattern)
            .map(Self)
            .map_err(|_| Failure::permanent(text!(plane_address_too_long, number)))
    }

    /// HTML is searched as it is, so that a link's target counts and a tag ends a number.
    pub(super) fn is_in(&self, text: &str) -> bool {
        self.0.is_match(text)
    }
}
