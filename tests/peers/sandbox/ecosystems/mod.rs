//! A small project of each ecosystem goes from its files to passing checks, with no `setup` and no
//! `checks` in the config. Its tests pass only once the agent has written `greeting.txt`.

mod compiled;
mod jvm;
mod node;
mod python;

use tollgate_fakes::{Proxy, Registry, Security};
use tollgate_rig::Site;

use super::projects::{passes, results};
use super::{scripted, shop};
use crate::installed;

/// The public registries are a fake on loopback, to which the network's proxy leads.
struct Project {
    site: Site,
    registry: Registry,
    _proxy: Proxy,
}

impl Project {
    async fn with(files: &[(&str, &str)]) -> Self {
        let (registry, _proxy) = (Registry::start(Security::Trusted).await, Proxy::start().await);
        registry.publish(&_proxy);
        let config = format!(
            "[repos.sandbox]\npublic_registries = true\n[delivery]\nrepair_rounds = 0\n{}",
            scripted("echo CRITERIA_MET:all")
        );
        let mut site = shop(files, &config).await;
        site.set_env("HTTPS_PROXY", &_proxy.url());
        let path = ["PEER_PATH", "PEER_GO", "PATH", "PEER_POETRY"].map(installed::path);
        site.set_env("PATH", &path.join(":"));
        Self { site, registry, _proxy }
    }

    /// Runs a script outside the sandbox, as a developer would.
    async fn run(&self, script: &str) {
        self.site.start_program("sh", &["-ec", script]).finish().await.exits(0);
    }

    /// Commits the lock file that a script writes.
    async fn lock(&self, file: &str, script: &str) {
        let git = "git -c user.name=Test -c user.email=test@example.invalid";
        self.run(&format!("{script}; git add {file}; {git} commit -qm Lock")).await;
    }

    async fn passes(&self, checks: &[&str]) {
        passes(&self.site).await;
        let results = results(&self.site).await;
        assert_eq!(
            Vec::from_iter(results.iter().map(|it| it["command"].as_str().unwrap())),
            checks
        );
        // Nothing that the set-up has made is part of the change.
        let changed = self.site.git(&["diff", "--name-only", "develop", super::BRANCH]).await;
        assert_eq!(changed, "greeting.txt\n");
    }
}
