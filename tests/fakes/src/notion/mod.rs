//! A strict Notion, with one connection. A test names a page or a database by its id, which is 32
//! hex digits as in a link.

mod api;

use std::ops::Deref;

use axum::Router;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::locked::Locked;
use crate::wire::{Answer, Server, Violations};

const TOKEN: &str = "ntn_a_dummy_token";

pub struct Notion {
    server: Server,
    workspace: Locked<Workspace>,
}

#[derive(Default)]
struct Workspace {
    entries: Vec<Object>,
    is_token_revoked: bool,
}

struct Object {
    id: String,
    title: String,
    is_shared: bool,
    kind: Kind,
}

enum Kind {
    /// `database` is the one that it is a row of.
    Page { markdown: String, properties: Value, database: Option<String>, is_truncated: bool },
    /// With the id of its one data source.
    Database { source: String },
}

/// For a fault.
pub fn rate_limited(seconds: u64) -> Answer {
    api::error(429, "rate_limited", "You have been rate limited.").header("retry-after", seconds)
}

/// As a person would paste it.
pub fn link(id: &str) -> String {
    format!("https://www.notion.so/acme/A-page-{id}")
}

impl Notion {
    pub async fn start() -> Self {
        let workspace = Locked::<Workspace>::default();
        let served = workspace.clone();
        let server = Server::start(Router::new(), Violations::default(), move |request| {
            api::answer(&served.lock(), request).unwrap_or_else(|refusal| refusal)
        });
        Self { server: server.await, workspace }
    }

    /// For `api_url`.
    pub fn url(&self) -> String {
        self.origin().into()
    }

    pub fn token(&self) -> &'static str {
        TOKEN
    }

    pub fn revoke_token(&self) {
        self.workspace.lock().is_token_revoked = true;
    }

    /// It is shared with the connection. Gives its id.
    pub fn add_page(&self, title: &str, markdown: &str) -> String {
        self.add(title, page(markdown, None))
    }

    pub fn add_unshared_page(&self, title: &str, markdown: &str) -> String {
        let id = self.add_page(title, markdown);
        self.set_shared(&id, false);
        id
    }

    /// Each row is a title and its `Status`.
    pub fn add_database(&self, title: &str, rows: &[(&str, &str)]) -> String {
        let source = new_id(&format!("the source of {title}"));
        let id = self.add(title, Kind::Database { source });
        for (title, status) in rows {
            let row = self.add(title, page("", Some(id.clone())));
            self.set_property(&row, "Status", "status", json!({ "id": "s", "name": status }));
        }
        id
    }

    pub fn set_shared(&self, id: &str, is_shared: bool) {
        self.change(id, |entry| entry.is_shared = is_shared);
    }

    /// `value` is what Notion keeps under the name of the type.
    pub fn set_property(&self, id: &str, name: &str, kind: &str, value: Value) {
        self.change(id, |entry| {
            let Kind::Page { properties, .. } = &mut entry.kind else { panic!("it is no page") };
            properties[name] = json!({ "id": name, "type": kind, kind: value });
        });
    }

    /// As if it had more blocks than Notion gives.
    pub fn truncate(&self, id: &str) {
        self.change(id, |entry| {
            let Kind::Page { is_truncated, .. } = &mut entry.kind else { panic!("it is no page") };
            *is_truncated = true;
        });
    }

    fn add(&self, title: &str, kind: Kind) -> String {
        let entries = &mut self.workspace.lock().entries;
        let id = new_id(&entries.len().to_string());
        entries.push(Object { id: id.clone(), title: title.into(), is_shared: true, kind });
        id
    }

    fn change(&self, id: &str, change: impl FnOnce(&mut Object)) {
        change(
            self.workspace.lock().entries.iter_mut().find(|it| it.id == id).expect("it was added"),
        );
    }
}

fn page(markdown: &str, database: Option<String>) -> Kind {
    Kind::Page { markdown: markdown.into(), properties: json!({}), database, is_truncated: false }
}

fn new_id(seed: &str) -> String {
    hex::encode(&Sha256::digest(seed)[..16])
}

impl Deref for Notion {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}
