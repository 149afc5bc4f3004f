//! Calls to the REST API, about one workspace, and their pages.

use itertools::Itertools;
use secrecy::SecretString;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tollgate_workflows::effect::{Failure, Fallible, Outage};
use tollgate_workflows::markdown::clip;
use tollgate_workflows::{Text, text};

use crate::network::{Call, Network, Refused, Rest, Service, segment, within_page_limit};
use crate::setup::setting;

static PLANE: Service = Service {
    name: || "Plane".into(),
    auth: ("x-api-key", ""),
    token_variable: super::config::KEY_VARIABLE,
    address_key: || setting("api_url", "plane"),
    remedies: |status| match status {
        403 => Some(text!(plane_check_access)),
        404 => Some(text!(plane_check_address)),
        _ => None,
    },
    ..Service::USUAL
};

pub(super) struct Plane {
    rest: Rest,
    /// People open Plane at this address.
    pub(super) web_url: String,
    /// This is the workspace's slug.
    pub(super) workspace: String,
}

#[derive(Deserialize)]
pub(super) struct Account {
    pub(super) display_name: String,
}

#[derive(Deserialize)]
pub(super) struct Project {
    pub(super) id: String,
    pub(super) identifier: String,
    pub(super) member_role: Option<u32>,
    pub(super) archived_at: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct State {
    pub(super) id: String,
    pub(super) name: String,
    pub(super) group: Group,
    /// This is the state's position on the board.
    #[serde(default)]
    sequence: f64,
}

/// Teams rename and translate their states, but these are fixed.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Group {
    Unstarted,
    Completed,
    Cancelled,
    #[serde(other)]
    Other,
}

/// A project with its states.
pub(super) struct Board {
    pub(super) project: Project,
    states: Vec<State>,
}

#[derive(Deserialize)]
struct Page<T> {
    results: Vec<T>,
    next_page_results: bool,
    next_cursor: Option<String>,
}

impl Plane {
    /// `api_url` is the part of the address before `/api/v1`.
    pub(super) fn new(
        network: &Network,
        api_url: &str,
        web_url: &str,
        workspace: &str,
        key: &SecretString,
    ) -> Fallible<Self> {
        let api_url = format!("{}/api/v1", api_url.trim_end_matches('/'));
        let rest = Rest::new(network, &PLANE, &api_url, key)?;
        let web_url = web_url.trim_end_matches('/').into();
        Ok(Self { rest, web_url, workspace: workspace.into() })
    }

    pub(super) async fn ask_account(&self) -> Fallible<Account> {
        self.rest.call(text!(plane_ask_account), "/users/me/").json().await.map_err(explained)
    }

    /// `path` follows the project's own.
    pub(super) fn call(&self, project: &Project, doing: Text, path: &str) -> Call<'_> {
        let path = format!("{}{}/{path}", self.projects_path(), segment(&project.id));
        self.rest.call(doing, path)
    }

    /// `name` is the project's identifier or its id.
    pub(super) async fn board(&self, name: &str) -> Fallible<Board> {
        let doing = text!(plane_list_projects, workspace = &self.workspace);
        let mut projects: Vec<Project> =
            all(self.rest.call(doing, self.projects_path()), |_| true).await?;
        let wanted = name.trim().to_uppercase();
        let is_named =
            |it: &Project| [&it.id, &it.identifier].iter().any(|it| it.to_uppercase() == wanted);
        let Some(project) = projects.iter().position(is_named).map(|at| projects.remove(at)) else {
            let known = projects.iter().map(|it| &it.identifier).join(", ");
            let known =
                if known.is_empty() { text!(plane_no_projects) } else { clip(&known, 200).into() };
            let workspace = &self.workspace;
            return Err(Failure::permanent(text!(plane_no_project, workspace, name, known)));
        };
        if project.archived_at.is_some() {
            let project = project.identifier;
            return Err(Failure::permanent(text!(plane_project_archived, project)));
        }
        let doing = text!(plane_list_states, project = &project.identifier);
        let states = all(self.call(&project, doing, "states/"), |_| true).await?;
        Ok(Board { project, states })
    }

    pub(super) fn list_items(&self, project: &Project) -> Call<'_> {
        self.call(project, text!(plane_list_items, project = &project.identifier), "work-items/")
    }

    fn projects_path(&self) -> String {
        format!("/workspaces/{}/projects/", segment(&self.workspace))
    }
}

impl Board {
    pub(super) fn todo(&self) -> Fallible<&State> {
        self.first(Group::Unstarted, "Unstarted")
    }

    pub(super) fn done(&self) -> Fallible<&State> {
        self.first(Group::Completed, "Completed")
    }

    pub(super) fn group_of(&self, state: Option<&str>) -> Group {
        let found = self.states.iter().find(|it| Some(it.id.as_str()) == state);
        found.map_or(Group::Other, |it| it.group)
    }

    fn first(&self, group: Group, called: &str) -> Fallible<&State> {
        let states = self.states.iter().filter(|it| it.group == group);
        states.min_by(|a, b| a.sequence.total_cmp(&b.sequence)).ok_or_else(|| {
            let project = &self.project.identifier;
            Failure::permanent(text!(plane_no_state, project, group = called))
        })
    }
}

/// Reads every page, and collects the items that `keep` accepts.
pub(super) async fn all<T: DeserializeOwned>(
    call: Call<'_>,
    keep: impl Fn(&T) -> bool,
) -> Fallible<Vec<T>> {
    let (first, mut kept) = (call.query(&[("per_page", "100")]), Vec::new());
    let mut next = first.clone();
    for number in 1.. {
        within_page_limit(&PLANE, number)
            .map_err(|it| Failure::permanent(it.message.and(text!(plane_archive_items))))?;
        let answer = next.send().await.map_err(explained)?;
        let page: Page<T> = answer.json()?;
        kept.extend(page.results.into_iter().filter(&keep));
        if !page.next_page_results {
            break;
        }
        next = first.clone().query(&[("cursor", &page.next_cursor.unwrap_or_default())]);
    }
    Ok(kept)
}

/// Plane answers a wrong key with 403, as it does a missing right. Only the words differ.
pub(super) fn explained(refused: Refused) -> Failure {
    if refused.status == Some(403) && refused.said.contains("token is not valid") {
        return Failure::permanent(text!(plane_key_refused)).because_of(Outage::Access);
    }
    refused.failure
}
