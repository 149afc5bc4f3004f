//! Go's module proxy and checksum database.
//!
//! A module's name is an address, and both servers fetch from it if they do not know the module. A
//! request for `attacker.example/THE-CODE` would carry data out. So a sandbox gets only what the
//! module proxy has stored already.

use http::{HeaderMap, Method, StatusCode, header};
use reqwest::Response;

use crate::Network;

pub(super) const MODULES: &str = "proxy.golang.org";
pub(super) const CHECKSUMS: &str = "sum.golang.org";
/// The module proxy redirects there for a large archive. Anybody can keep a bucket on that host and
/// read its log, so the sandbox never reaches it: the redirect is followed here.
const STORAGE: &str = "https://storage.googleapis.com/";
/// With it, the module proxy fetches nothing.
const ONLY_STORED: &str = "disable-module-fetch";

pub(super) enum Download {
    Module,
    /// A part of the database's tree, which names no module.
    Tree,
    /// The checksums of a version, with the path at which the module proxy has its `go.mod`.
    Checksums {
        manifest: String,
    },
}

impl Download {
    /// `None` for any other request. Go is told so with a 404, which is also the real answer to its
    /// question whether the module proxy serves the checksum database.
    pub(super) fn of(host: &str, path: &str) -> Option<Self> {
        let plain = path.replace("%21", "!").replace("%2B", "+");
        let is_plain = |part: &str| {
            !part.trim_matches('.').is_empty()
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-._~!+@".contains(c))
        };
        if !plain.strip_prefix('/')?.split('/').all(is_plain) {
            return None;
        }
        if host == MODULES {
            let is_of_a_module = path.contains("/@v/") || path.ends_with("/@latest");
            return (is_of_a_module && !path.starts_with("/sumdb/")).then_some(Self::Module);
        }
        if path == "/latest" || path.starts_with("/tile/") {
            return Some(Self::Tree);
        }
        let (module, version) = path.strip_prefix("/lookup/")?.split_once('@')?;
        let manifest = format!("/{module}/@v/{version}.mod");
        (!version.contains(['/', '@']) && Self::of(MODULES, &manifest).is_some())
            .then_some(Self::Checksums { manifest })
    }

    pub(super) async fn send(
        self,
        network: &Network,
        method: Method,
        path: &str,
        mut headers: HeaderMap,
    ) -> reqwest::Result<Response> {
        headers.remove(header::AUTHORIZATION);
        let ask =
            |url: String| network.http().request(method.clone(), url).headers(headers.clone());
        match self {
            Self::Module => {
                let stored = ask(format!("https://{MODULES}{path}")).header(ONLY_STORED, "true");
                let answer = stored.send().await?;
                let location = answer.headers().get(header::LOCATION);
                match location.and_then(|it| it.to_str().ok()).filter(|it| it.starts_with(STORAGE))
                {
                    Some(archive) => ask(archive.into()).send().await,
                    None => Ok(answer),
                }
            }
            Self::Tree => ask(format!("https://{CHECKSUMS}{path}")).send().await,
            Self::Checksums { manifest } => {
                let stored = network.http().get(format!("https://{MODULES}{manifest}"));
                let answer = stored.header(ONLY_STORED, "true").send().await?;
                match answer.status() {
                    StatusCode::OK => ask(format!("https://{CHECKSUMS}{path}")).send().await,
                    _ => Ok(answer),
                }
            }
        }
    }
}
