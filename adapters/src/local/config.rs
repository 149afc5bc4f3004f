//! The local forge's descriptor. It has no section in the config, and no secret.

use std::sync::Arc;
use std::time::Duration;

use tollgate_events::forge::{ForgeKind, Repo};
use tollgate_workflows::text;

use super::LocalForge;
use crate::forge::{Connection, ForgeDescriptor};
use crate::setup::NotSetUp;

pub(crate) static DESCRIPTOR: ForgeDescriptor = ForgeDescriptor {
    key: "local",
    name: "The local repository",
    not_set_up: NotSetUp { what: || text!(local_forge), remedy: || text!(setup_check_config) },
    concurrency: 4,
    timeout: Duration::from_mins(1),
    pull_sign: '#',
    labels_replace_each_other: false,
    check_repo_name: |_| Ok(()),
    server: None,
};

impl LocalForge {
    /// `name` is the one in the config or, if there is none, the repository's path.
    pub fn repo(name: String) -> Repo {
        Repo { forge: ForgeKind::Local, name }
    }

    pub fn connect(self) -> Connection {
        DESCRIPTOR.connection(Arc::new(self), None, None)
    }
}
