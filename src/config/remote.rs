//! The addresses of git remotes, in the forms that `git clone` takes.

use std::path::PathBuf;

use tollgate_adapters::workspace::without_host_alias;
use url::Url;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum RemoteAddress {
    /// It has no login, port or `.git`, since those differ between the addresses of one repository.
    Server {
        host: String,
        path: String,
        is_ssh: bool,
    },
    Folder(PathBuf),
}

impl RemoteAddress {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        if text.contains("://") {
            let url = Url::parse(text).ok()?;
            return match url.scheme() {
                "file" => url.to_file_path().ok().map(Self::Folder),
                scheme => Some(Self::server(url.host_str()?, url.path(), scheme.contains("ssh"))),
            };
        }
        // As in git, a colon before any slash makes it an address of the form `login@host:path`.
        match text.split_once(':').filter(|(before, _)| !before.contains('/')) {
            Some((before, path)) => Some(Self::server(before.rsplit('@').next()?, path, true)),
            None => (!text.is_empty()).then(|| Self::Folder(text.into())),
        }
    }

    fn server(host: &str, path: &str, is_ssh: bool) -> Self {
        let host = host.trim_end_matches('.').to_lowercase();
        let path = path.trim_matches('/');
        let path = match path.rsplit_once('.') {
            Some((stem, ending)) if ending.eq_ignore_ascii_case("git") => stem,
            _ => path,
        };
        Self::Server { host: without_host_alias(&host).into(), path: path.into(), is_ssh }
    }

    /// The same server's address for the repository with this name.
    pub(super) fn with_path(&self, name: &str) -> Option<Self> {
        let Self::Server { host, is_ssh, .. } = self else { return None };
        Some(Self::server(host, name, *is_ssh))
    }

    /// Whether a clone with this remote is one of the repository at `known`.
    pub(super) fn leads_to(&self, known: &Self) -> bool {
        match (self, known) {
            (Self::Server { host, path, is_ssh }, Self::Server { host: real, path: name, .. }) => {
                // People with two accounts have aliases in their SSH config, such as `github.com-work`.
                let is_alias = !host.contains('.')
                    || host.strip_prefix(real).is_some_and(|rest| rest.starts_with(['-', '_']));
                path.eq_ignore_ascii_case(name) && (host == real || (*is_ssh && is_alias))
            }
            (Self::Folder(folder), Self::Folder(known)) => folder == known,
            (Self::Server { .. }, Self::Folder(_)) | (Self::Folder(_), Self::Server { .. }) => {
                false
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use tollgate_cases::{cases, text};

    use super::*;

    const STARTS: &[&str] = &[
        "https://forge.test/",
        "https://www.Forge.Test:8443/",
        "https://dev:p%40ss@forge.test/",
        "git://forge.test/",
        "ssh://git@FORGE.test:2222/",
        "ssh://git@ssh.forge.test:443/",
        "git+ssh://git@forge.test/",
        "git@forge.test:",
        "forge.test:/",
        "git@forge.test-work:",
        "work:",
    ];

    fn leads_to(remote: &str, name: &str) -> bool {
        let known = RemoteAddress::parse(&format!("https://forge.test/{name}")).unwrap();
        RemoteAddress::parse(remote).is_some_and(|remote| remote.leads_to(&known))
    }

    #[test]
    fn another_server_or_a_folder_is_another_repository() {
        for remote in [
            "https://forge.test.example/acme/shop",
            "https://notforge.test/acme/shop",
            "https://forge.test@other.test/acme/shop",
            "https://work/acme/shop",
            "git@other.test:acme/shop",
            "./forge.test:acme/shop",
            "file:///acme/shop",
        ] {
            assert!(!leads_to(remote, "acme/shop"), "{remote}");
        }
    }

    proptest! {
        #![proptest_config(cases(256))]

        #[test]
        fn every_form_leads_to_its_own_repository_only(
            start in select(STARTS),
            name in "[a-z][a-z0-9_-]{0,6}(/[a-z][a-z0-9_-]{0,6}){1,3}(\\.js)?",
            end in "(\\.git|\\.GIT)?/?",
        ) {
            let remote = format!("{start}{}{end}", name.to_uppercase());
            let others = [format!("{name}2"), format!("team/{name}")];
            prop_assert!(leads_to(&remote, &name));
            prop_assert!(!others.iter().any(|other| leads_to(&remote, other)));
        }

        #[test]
        fn a_login_changes_nothing(login in "[a-zA-Z0-9._-]{1,9}", path in text()) {
            let parse = |start: &str| RemoteAddress::parse(&format!("{start}forge.test/a{path}"));
            prop_assert_eq!(parse(&format!("https://{login}:{login}@")), parse("https://"));
        }
    }
}
