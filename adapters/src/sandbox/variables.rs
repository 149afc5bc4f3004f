//! The variables and settings that commands start with. Nothing else of Tollgate's is passed on.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use secrecy::ExposeSecret;

use super::toolchain::Toolchain;
use super::trust::Trust;
use super::{Grants, bubblewrap, user};
use crate::network::{LOOPBACK, Network};

const USUAL: [(&str, &str); 11] = [
    ("USER", user::NAME),
    ("LANG", "C.UTF-8"),
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
    ("CI", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    // The git folder cannot be written.
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("npm_config_update_notifier", "false"),
    // Corepack would add `packageManager` to package.json, and that would be committed.
    ("COREPACK_ENABLE_AUTO_PIN", "0"),
    ("COREPACK_ENABLE_DOWNLOAD_PROMPT", "0"),
    // Nobody is there to tell mise that it may read the repository's settings.
    ("MISE_TRUSTED_CONFIG_PATHS", bubblewrap::TREE),
];

/// Where a set-up installs programs, within the home.
const INSTALLED_PROGRAMS: [&str; 3] = [".local/bin", "go/bin", ".cargo/bin"];

/// For npm and Bun, pnpm, both Yarns, and pip, which runs a package's code to build it from source.
const NO_INSTALL_SCRIPTS: [(&str, &str); 4] = [
    ("npm_config_ignore_scripts", "true"),
    ("pnpm_config_ignore_scripts", "true"),
    ("YARN_ENABLE_SCRIPTS", "false"),
    ("PIP_ONLY_BINARY", ":all:"),
];

const PROXY_VARIABLES: [&str; 6] = [
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "http_proxy",
    "https_proxy",
    "YARN_HTTP_PROXY",
    "YARN_HTTPS_PROXY",
];

pub(super) fn all(
    home: &Path,
    proxy_port: Option<u16>,
    network: &Network,
    trust: Option<&Trust>,
    toolchain: Toolchain,
    grants: &Grants,
) -> BTreeMap<String, OsString> {
    let mut env = toolchain.variables;
    for folder in INSTALLED_PROGRAMS {
        let path = env.entry("PATH".into()).or_default();
        path.push(":");
        path.push(home.join(folder));
    }
    let mut set = |name: &str, value: &dyn AsRef<std::ffi::OsStr>| {
        env.insert(name.into(), value.as_ref().into());
    };
    let scripts = NO_INSTALL_SCRIPTS.iter().filter(|_| grants.install_scripts != Some(true));
    USUAL.iter().chain(scripts).for_each(|(name, value)| set(name, value));
    set("HOME", &home);
    // The JVM reads neither HOME nor the usual proxy variables.
    let mut java = format!("-Duser.home=\"{}\"", home.display());
    // An agent finds its model at Tollgate's own port.
    let mut exempt = String::from(LOOPBACK);
    if let Some(port) = proxy_port {
        PROXY_VARIABLES.iter().for_each(|name| set(name, &format!("http://127.0.0.1:{port}")));
        // Node's own `fetch`, and Corepack with it, reads those only if it is told to.
        set("NODE_USE_ENV_PROXY", &"1");
        for scheme in ["http", "https"] {
            java += &format!(" -D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={port}");
        }
    } else {
        // With no sandbox, commands reach the network by themselves, as Tollgate does.
        for (name, value) in network.proxy_variables() {
            match name {
                "NO_PROXY" => exempt = format!("{LOOPBACK},{value}"),
                _ => set(name, &value),
            }
        }
    }
    ["NO_PROXY", "no_proxy"].iter().for_each(|name| set(name, &exempt));
    if let Some(trust) = trust {
        trust.variables().iter().for_each(|(name, path)| set(name, path));
        java += &format!(" {}", trust.java_option());
    }
    grants.env.iter().for_each(|(name, value)| set(name, &value.expose_secret()));
    if let Some(own) = grants.env.get("JAVA_TOOL_OPTIONS") {
        java += &format!(" {}", own.expose_secret());
    }
    set("JAVA_TOOL_OPTIONS", &java);
    env
}

/// Maven does not read the JVM's proxy settings either.
pub(super) fn maven_settings(home: &Path, port: u16) -> (PathBuf, Vec<u8>) {
    let proxy = |scheme| {
        format!(
            "<proxy><id>{scheme}</id><protocol>{scheme}</protocol><host>127.0.0.1</host>\
             <port>{port}</port><nonProxyHosts>localhost|127.0.0.1</nonProxyHosts></proxy>"
        )
    };
    let settings =
        format!("<settings><proxies>{}{}</proxies></settings>\n", proxy("http"), proxy("https"));
    (home.join(".m2/settings.xml"), settings.into())
}
