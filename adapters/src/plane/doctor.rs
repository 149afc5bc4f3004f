//! Checks the key, the projects and their states, writing nothing.

use std::collections::BTreeSet;

use async_trait::async_trait;
use tollgate_workflows::effect::{Failure, Fallible};

use super::Plane;
use crate::tracker::TrackerDoctor;
use crate::{Finding, Level};

const SUBJECT: &str = "Plane";
/// The lowest role that may write work items.
const MEMBER: u32 = 15;

#[async_trait(?Send)]
impl TrackerDoctor for Plane {
    async fn check(&self, projects: &[&str]) -> Vec<Finding> {
        let mut findings = vec![match self.ask_account().await {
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
}

impl Plane {
    async fn check_project(&self, name: &str) -> Fallible<String> {
        let board = self.board(name).await?;
        let name = &board.project.identifier;
        if board.project.member_role.is_some_and(|role| role < MEMBER) {
            return Err(Failure::permanent(format!(
                "The key's account is a Guest in {name}, and cannot write work items. Make it a Member." ).into()));
        }
        // Plane 1.0 has the projects and states, but not this route.
        let items = self.list_items(&board.project);
        items.query(&[("per_page", "1")]).send().await.map_err(super::client::explained)?;
        let (todo, done) = (&board.todo()?.name, &board.done()?.name);
        Ok(format!("Work items in {name} start in {todo} and end in {done}."))
    }
}
