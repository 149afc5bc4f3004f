//! Where a submodule's URL leads, and which credential may go there.

use std::path::{Component, Path, PathBuf};

use itertools::Itertools;

use crate::workspace::address::{Address, local_path};

/// A place that may have a repository's commits. A commit's id vouches for what comes from it.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Source {
    /// The run's own remote, unless that is on this machine.
    Own,
    /// Another repository there, which is reached in the same way. It holds the name on the forge.
    Forge(Address, String),
    /// Read over HTTPS with no credential.
    Public(Address),
    Local(PathBuf),
    /// The submodule as a person has it in their clone.
    CheckedOut(PathBuf),
}

/// The forge of the run's own remote.
pub(super) struct Forge {
    own: Address,
    /// What comes before each repository's name, where a forge is served under a path.
    root: String,
}

impl Source {
    /// For a message, and as the name of its cache.
    pub(super) fn describe(&self) -> String {
        match self {
            Self::Own => String::new(),
            Self::Forge(address, _) => format!("{}.git", address.url()),
            Self::Public(address) => address.url() + address.suffix,
            Self::Local(path) | Self::CheckedOut(path) => path.display().to_string(),
        }
    }
}

impl Forge {
    pub(super) fn new(address: &str, repo: &str) -> Option<Self> {
        let own = Address::parse(address)?;
        let root = strip_suffix(&own.path, repo).filter(|it| it.is_empty() || it.ends_with('/'));
        Some(Self { root: root.unwrap_or_default().into(), own })
    }

    fn source(&self, address: &Address) -> Option<Source> {
        if !address.is_same_forge(&self.own) {
            return None;
        }
        // Only the web has that root, and SSH does not.
        let name = match address.scheme == self.own.scheme || address.is_http() {
            true => address.path.strip_prefix(&self.root)?,
            false => &address.path,
        };
        Some(Source::Forge(self.own.with_path(&format!("{}{name}", self.root))?, name.into()))
    }
}

/// The sources of the submodule at `path` of a repository that has the sources `parents`, best
/// first. A path on this machine counts only for a repository that is on this machine itself.
pub(super) fn resolve(
    url: &str,
    path: &Path,
    parents: &[Source],
    forge: Option<&Forge>,
) -> Vec<Source> {
    let is_relative = url.starts_with("./") || url.starts_with("../");
    let beside = |parent: &Address| match is_relative {
        true => parent.with_path(&format!("{}/{url}", parent.path)),
        false => None,
    };
    let (mut sources, mut addresses) = (Vec::new(), Vec::new());
    for parent in parents {
        match parent {
            Source::Own => addresses.extend(forge.and_then(|forge| beside(&forge.own))),
            Source::Forge(parent, _) | Source::Public(parent) => addresses.extend(beside(parent)),
            Source::Local(folder) | Source::CheckedOut(folder) => {
                let inner = folder.join(path);
                sources.extend(inner.join(".git").exists().then_some(Source::CheckedOut(inner)));
            }
        }
        if let Source::Local(folder) = parent {
            let named = if is_relative { Some(join(folder, url)) } else { local_path(url) };
            sources.extend(named.map(Source::Local));
        }
    }
    addresses.extend(Address::parse(url).filter(|_| !is_relative));
    for address in addresses {
        let on_forge = forge.and_then(|forge| forge.source(&address));
        let public = match &on_forge {
            Some(Source::Forge(there, _)) if there.is_http() => there.over_https(),
            _ => address.over_https(),
        };
        sources.extend(on_forge.into_iter().chain([Source::Public(public)]));
    }
    sources.into_iter().unique_by(|it| format!("{it:?}")).collect()
}

/// As git does it, by the names alone.
fn join(folder: &Path, url: &str) -> PathBuf {
    let mut joined = folder.to_owned();
    for part in Path::new(url).components() {
        match part {
            Component::ParentDir => drop(joined.pop()),
            Component::Normal(name) => joined.push(name),
            Component::CurDir | Component::RootDir | Component::Prefix(_) => {}
        }
    }
    joined
}

fn strip_suffix<'a>(text: &'a str, suffix: &str) -> Option<&'a str> {
    let (start, end) = text.split_at_checked(text.len().checked_sub(suffix.len())?)?;
    end.eq_ignore_ascii_case(suffix).then_some(start)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use tollgate_cases::cases;

    use super::*;

    const OWN: &str = "https://git.test/code/acme/shop.git";

    fn sources(own: &str, url: &str) -> Vec<Source> {
        resolve(url, Path::new("lib"), &[Source::Own], Forge::new(own, "acme/shop").as_ref())
    }

    #[test]
    fn every_spelling_of_a_repository_on_the_forge_is_reached_as_the_own_remote_is() {
        for url in [
            "../lib.git",
            "./../../acme/lib/",
            "git@git.test:acme/lib.git",
            "ssh://git@ssh.git.test:2222/acme/lib.git",
            "git://git.test/acme/lib",
            "http://someone:secret@GIT.test/code/acme/lib",
        ] {
            let found = sources(OWN, url);
            assert!(matches!(&found[0], Source::Forge(_, name) if name == "acme/lib"), "{url}");
            assert_eq!(found[0].describe(), "https://git.test/code/acme/lib.git");
        }
        let over_ssh = sources("git@git.test:acme/shop.git", "https://git.test/acme/lib");
        assert_eq!(over_ssh[0].describe(), "ssh://git@git.test/acme/lib.git");
    }

    #[test]
    fn anything_else_gets_no_credential_or_is_not_read_at_all() {
        for url in [
            "https://git.test:8443/code/acme/lib.git",
            "https://git.test/wiki/lib.git",
            "https://git.test@other.test/code/acme/lib.git",
            "git@other.test:acme/lib.git",
            "../../../lib.git",
        ] {
            assert!(matches!(sources(OWN, url)[..], [Source::Public(_)]), "{url}");
        }
        for url in
            ["/srv/lib", "file:///srv/lib", "ext::sh -c id", "-oX:y", "../../../../x", "../a;b"]
        {
            assert_eq!(sources(OWN, url), [], "{url}");
        }
    }

    proptest! {
        #![proptest_config(cases(512))]

        #[test]
        fn no_url_takes_the_credential_off_the_forge(
            url in r"(https://|ssh://|git@|\.\./|/)(git\.test|other\.test|code|\.\.|%2e|[/:@#?\\ a-]){0,9}",
        ) {
            for source in sources(OWN, &url) {
                let parsed = url::Url::parse(&source.describe()).map(String::from);
                match source {
                    Source::Forge(..) => prop_assert!(parsed.unwrap().starts_with("https://git.test/code/")),
                    _ => prop_assert!(matches!(source, Source::Public(_))),
                }
            }
        }
    }
}
