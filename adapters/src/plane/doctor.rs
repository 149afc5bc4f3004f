//! Checks the key, the projects and their states, writing nothing.

use std::collections::BTreeSet;

use tollgate_workflows::effect::Failure;

use super::Plane;
use crate::{Finding, Level};

const SUBJECT: &str = "Plane";
/// The lowest role that may write work items.
const MEMBER: u32 = 15;

impl Plane {
    pub(super) async fn check_all(&self, projects: &[&str]) -> Vec<Finding> {
        let mut findings = vec![match self.client.ask_account().await {
            Ok(account) => Level::Ok.of(SUBJECT, format!("The key is {}'s.", account.display_name)),
            Err(failure) => return vec![Level::Failure.of(SUBJECT, failure)],
        }];
        if projects.is_empty() {
            let idle = "No repository uses it. Set `plane_project` under [repos.triage].";
            findings.push(Level::Warning.of(SUBJECT, idle));
        }
        for project in BTreeSet::from_iter(projects) {
            findings.push(match self.check_project(project).await {
                Ok(text) => Level::Ok.of(SUBJECT, text),
                Err(failure) => Level::Failure.of(SUBJECT, failure),
            });
        }
        findings
    }

    async fn check_project(&self, name: &str) -> Result<String, Failure> {
        let board = self.client.board(name).await?;
        let name = &board.project.identifier;
        if board.project.member_role.is_some_and(|role| role < MEMBER) {
            return Err(Failure::permanent(format!(
                "The key's account is a Guest in {name}, and cannot write work items. Make it a Member."
            )));
        }
        // Plane 1.0 has the projects and states, but not this route.
        let items = self.client.call(&board.project, "list the work items", "work-items/");
        items.query(&[("per_page", "1")]).send().await.map_err(super::client::explained)?;
        let (todo, done) = (&board.todo()?.name, &board.done()?.name);
        Ok(format!("Work items in {name} start in {todo} and end in {done}."))
    }
}
