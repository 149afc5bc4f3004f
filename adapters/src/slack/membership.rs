//! Who is a full member of the workspace that Tollgate is installed in.

use serde_json::Value;

use super::api::Identity;

/// `user` is from `users.info`. What it does not show to be a member is taken for a guest.
pub(super) fn is_member(user: &Value, ours: &Identity) -> bool {
    let marks = ["is_restricted", "is_ultra_restricted", "is_stranger", "deleted"];
    if marks.iter().any(|mark| user[mark] == true) {
        return false;
    }
    let is = |id: &Value, own: &Option<String>| own.as_deref().is_some_and(|own| id == own);
    // In an Enterprise Grid, `team_id` names just one of a person's workspaces, or the organisation.
    let in_grid = &user["enterprise_user"];
    let is_colleague = is(&in_grid["enterprise_id"], &ours.enterprise_id);
    let has_joined = match in_grid["teams"].as_array() {
        Some(teams) => teams.iter().any(|team| is(team, &ours.team_id)),
        None => is_colleague,
    };
    is(&user["team_id"], &ours.team_id)
        || has_joined
        || (is_colleague && ours.is_enterprise_install)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn in_a_grid_it_takes_our_workspace_or_an_app_of_the_whole_organisation() {
        let app = |team_id: &str| {
            let about = json!({
                "user_id": "U0", "team": "", "url": "", "enterprise_id": "E1",
                "team_id": team_id, "is_enterprise_install": team_id == "E1",
            });
            serde_json::from_value::<Identity>(about).unwrap()
        };
        let user = |organisation: &str, teams: &[&str], is_guest: bool| {
            let in_grid = json!({ "enterprise_id": organisation, "teams": teams });
            json!({ "team_id": teams[0], "is_restricted": is_guest, "enterprise_user": in_grid })
        };
        for (user, of_workspace, of_organisation) in [
            (user("E1", &["T1"], false), true, true),
            (user("E1", &["T2", "T1"], false), true, true),
            (user("E1", &["T2"], false), false, true),
            (user("E1", &["T1"], true), false, false),
            (user("E2", &["T9"], false), false, false),
            (json!({ "id": "U9", "is_stranger": true }), false, false),
            (json!({}), false, false),
        ] {
            let found = (is_member(&user, &app("T1")), is_member(&user, &app("E1")));
            assert_eq!(found, (of_workspace, of_organisation), "{user}");
        }
    }
}
