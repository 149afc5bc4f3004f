//! What `doctor` says of the token: its scopes or fine-grained permissions, and its expiry.

use jiff::civil::Date;
use serde::Deserialize;
use tollgate_workflows::effect::{Failure, Fallible, PROOF_STATUS};
use tollgate_workflows::text;

use super::GitLab;
use super::doctor::SUBJECT;
use crate::network::unless;
use crate::{Finding, Level};

const NOTICE_DAYS: i32 = 30;
/// The scope `api` includes all the others.
const HARMLESS_SCOPES: [&str; 5] =
    ["api", "read_api", "read_user", "read_repository", "write_repository"];
/// The resource and the action, as GitLab's form for a fine-grained token has them.
const FOR_EVERY_PROJECT: [(&str, &str); 9] = [
    ("Code", "Download"),
    ("Label", "Read"),
    ("Member", "Read"),
    ("Merge Request", "Read"),
    ("Project", "Read"),
    ("Repository", "Read"),
    ("Work Item", "Create"),
    ("Work Item", "Read"),
    ("Work Item", "Update"),
];
const FOR_DELIVERY: [(&str, &str); 7] = [
    ("Branch", "Read"),
    ("Code", "Push"),
    ("Commit", "Read"),
    ("Job", "Read"),
    ("Merge Request", "Create"),
    ("Pipeline", "Read"),
    ("Protected Branch", "Read"),
];
const FOR_PROOF: [(&str, &str); 2] = [("Commit Status", "Create"), ("Merge Request", "Update")];

#[derive(Deserialize)]
pub(super) struct Token {
    id: Option<u64>,
    scopes: Vec<String>,
    expires_at: Option<Date>,
    granular_scopes: Option<Vec<GranularScope>>,
}

#[derive(Deserialize)]
struct GranularScope {
    /// These are names such as `create_work_item`.
    permissions: Vec<String>,
    /// This is `None` if the scope is a group, or all that the account is a member of.
    project_id: Option<u64>,
}

impl Token {
    pub(super) async fn read(gitlab: &GitLab) -> Fallible<Self> {
        let ask = async |id: &str| {
            let path = format!("/personal_access_tokens/{id}");
            gitlab.rest.call(text!(gitlab_describe_token), path).json::<Self>().await
        };
        let token = ask("self").await?;
        // GitLab lists the permissions only when a token is asked for by its id.
        match token.id.filter(|_| token.has_scope("granular") && token.granular_scopes.is_none()) {
            Some(id) => Ok(unless(&[401, 403, 404], ask(&id.to_string()).await)?.unwrap_or(token)),
            None => Ok(token),
        }
    }

    pub(super) fn findings(&self) -> [Finding; 2] {
        [self.of_scopes(), self.of_expiry()]
    }

    /// Fails if a fine-grained token lacks what Tollgate would need in this project.
    pub(super) fn check_permissions(
        &self,
        project_id: Option<u64>,
        delivers: bool,
    ) -> Fallible<()> {
        let needed = FOR_EVERY_PROJECT.iter().chain(FOR_DELIVERY.iter().filter(|_| delivers));
        match self.missing(project_id, needed) {
            None => Ok(()),
            Some(missing) => Err(Failure::permanent(format!(
                "The fine-grained token lacks these permissions here: [{missing}]. Make one that has them too." ).into())),
        }
    }

    /// Warns if a fine-grained token lacks what a delivery uses, but can do without.
    pub(super) fn check_optional(&self, repo: &str, project_id: Option<u64>) -> Option<Finding> {
        let missing = self.missing(project_id, FOR_PROOF.iter())?;
        Some(Level::Warning.of(repo, format!(
            "To set the status {PROOF_STATUS} and keep receipts current, the fine-grained token lacks these permissions: [{missing}]. Make one that has them too."
        )))
    }

    fn missing<'a>(
        &self,
        project_id: Option<u64>,
        needed: impl Iterator<Item = &'a (&'a str, &'a str)>,
    ) -> Option<String> {
        let scopes = self.granular_scopes.as_ref()?;
        let applies = |it: &&GranularScope| it.project_id.is_none() || it.project_id == project_id;
        let granted = Vec::from_iter(scopes.iter().filter(applies).flat_map(|it| &it.permissions));
        let is_missing = |(resource, action): &&(&str, &str)| {
            !granted.contains(&&format!("{action} {resource}").to_lowercase().replace(' ', "_"))
        };
        let missing =
            needed.filter(is_missing).map(|(resource, action)| format!("{resource}: {action}"));
        Some(Vec::from_iter(missing).join(", ")).filter(|names| !names.is_empty())
    }

    fn has_scope(&self, scope: &str) -> bool {
        self.scopes.iter().any(|it| it == scope)
    }

    fn of_scopes(&self) -> Finding {
        let extra =
            self.scopes.iter().map(String::as_str).filter(|it| !HARMLESS_SCOPES.contains(it));
        match Vec::from_iter(extra).join(", ").as_str() {
            _ if self.granular_scopes.is_some() => Level::Ok.of(SUBJECT, "The token is fine-grained."),
            _ if self.has_scope("granular") => Level::Warning.of(
                SUBJECT,
                "The token is fine-grained, and GitLab does not list its permissions. Compare them with those in docs/gitlab.md.",
            ),
            _ if !self.has_scope("api") => {
                Level::Failure.of(SUBJECT, "The token lacks the scope `api`. Make one that has it.")
            }
            "" => Level::Ok.of(SUBJECT, "The token has the scope `api`, and nothing beyond it."),
            extra => Level::Warning
                .of(SUBJECT, format!("The token has scopes that Tollgate does not need: {extra}.")),
        }
    }

    fn of_expiry(&self) -> Finding {
        let today = jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now()).date();
        match self.expires_at {
            None => Level::Ok.of(SUBJECT, "The token does not expire."),
            Some(day) if (day - today).get_days() > NOTICE_DAYS => {
                Level::Ok.of(SUBJECT, format!("The token lasts until {day}."))
            }
            Some(day) => Level::Warning.of(
                SUBJECT,
                format!("The token expires on {day}. Rotate it, and restart Tollgate."),
            ),
        }
    }
}
