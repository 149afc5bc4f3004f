//! The forms in which git takes the address of a repository.

use std::path::PathBuf;

use url::Url;

/// Forges serve SSH or their pages under these names too.
const HOST_ALIASES: [&str; 3] = ["ssh.", "altssh.", "www."];

/// A repository on another machine. No part of it can act as an option or as a shell's syntax.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Address {
    /// `ssh` also stands for the form `user@host:path`.
    pub(super) scheme: String,
    user: String,
    pub(super) host: String,
    /// `None` for the usual one.
    pub(super) port: Option<u16>,
    /// Without slashes around it, and without `.git`.
    pub(super) path: String,
    /// Some servers need `.git` after the path, and some refuse it.
    pub(super) suffix: &'static str,
}

pub(super) fn local_path(address: &str) -> Option<PathBuf> {
    let path = address.strip_prefix("file://").unwrap_or(address);
    path.starts_with('/').then(|| path.into())
}

/// Gives `github.com` for `ssh.github.com`.
pub fn without_host_alias(host: &str) -> &str {
    HOST_ALIASES.iter().find_map(|alias| host.strip_prefix(alias)).unwrap_or(host)
}

impl Address {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let url = match text.split_once(':')? {
            (_, rest) if rest.starts_with("//") => Url::parse(text),
            (host, path) if !host.contains('/') => Url::parse(&format!("ssh://{host}/{path}")),
            _ => return None,
        };
        let url = url.ok().filter(|url| url.query().is_none() && url.fragment().is_none())?;
        let scheme = match url.scheme() {
            scheme @ ("https" | "http" | "ssh" | "git") => scheme.to_owned(),
            "git+ssh" | "ssh+git" => "ssh".into(),
            _ => return None,
        };
        let (user, host) = (url.username().to_owned(), url.host_str()?.to_lowercase());
        let is_plain = [&user, &host].iter().all(|it| is_plain(it, "[]:") && !it.starts_with('-'));
        let address =
            Self { scheme, user, host, port: url.port(), path: String::new(), suffix: "" };
        address.with_path(url.path()).filter(|_| is_plain)
    }

    /// The path may have `.` and `..` in it, as long as it stays on the host.
    pub(super) fn with_path(&self, path: &str) -> Option<Self> {
        let mut parts = Vec::new();
        for part in path.split('/') {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop()?),
                _ => parts.push(part),
            }
        }
        let path = parts.join("/");
        let (path, suffix) = path.strip_suffix(".git").map_or((&*path, ""), |path| (path, ".git"));
        // An encoded dot or slash could lead to another repository than the one that is named.
        let is_name =
            |part: &str| !matches!(part, "" | "." | "..") && !part.replace("%20", "").contains('%');
        let is_valid =
            is_plain(path, "/") && !path.starts_with('-') && path.split('/').all(is_name);
        is_valid.then(|| Self { path: path.into(), suffix, ..self.clone() })
    }

    pub(super) fn is_http(&self) -> bool {
        self.scheme.starts_with("http")
    }

    /// Two ports of a web server may be two services, but SSH always has a port of its own.
    pub(super) fn is_same_forge(&self, other: &Self) -> bool {
        let has_other_port = self.is_http() && other.is_http() && self.port != other.port;
        self.site() == other.site() && !has_other_port
    }

    pub(super) fn is_same_repository(&self, other: &Self) -> bool {
        self.is_same_forge(other) && self.path.eq_ignore_ascii_case(&other.path)
    }

    fn site(&self) -> &str {
        without_host_alias(&self.host)
    }

    /// Where anyone could read it, if it is public.
    pub(super) fn over_https(&self) -> Self {
        let (host, port) = match self.is_http() {
            true => (self.host.clone(), self.port),
            false => (self.site().into(), None),
        };
        Self { scheme: "https".into(), user: String::new(), host, port, ..self.clone() }
    }

    pub(super) fn ssh_destination(&self) -> String {
        let host = self.host.trim_matches(['[', ']']);
        if self.user.is_empty() { host.into() } else { format!("{}@{host}", self.user) }
    }

    /// Without `.git`, and without a user unless SSH needs one.
    pub(super) fn url(&self) -> String {
        let Self { scheme, user, host, path, .. } = self;
        let user =
            if self.is_http() || user.is_empty() { String::new() } else { format!("{user}@") };
        let port = self.port.map(|port| format!(":{port}")).unwrap_or_default();
        format!("{scheme}://{user}{host}{port}/{path}")
    }
}

fn is_plain(text: &str, also: &str) -> bool {
    text.chars().all(|it| it.is_ascii_alphanumeric() || "-._~+%".contains(it) || also.contains(it))
}
