//! What a sandbox shows of the host's files, as arguments for bubblewrap.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use tokio::process::Command;
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::{Text, text};

use super::instance::Layout;
use super::toolchain::{Toolchain, locate};
use super::{Grants, Options};

pub(super) const SOCKET: &str = "/run/tollgate/proxy";
const SUPERVISOR: &str = "/run/tollgate/tollgate";
const CACHES: &str = "/run/tollgate/caches";

/// Every sandbox has these at the same paths, since installed packages remember where they are.
pub(super) const TREE: &str = "/sandbox/repo";
pub(super) const HOME: &str = "/sandbox/home";

const SYSTEM: [&str; 8] =
    ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store"];

/// The rest of /etc can hold keys and tokens.
const ETC: &str = "alternatives ca-certificates crypto-policies fonts group hosts ld.so.cache \
    ld.so.conf ld.so.conf.d localtime mime.types nsswitch.conf os-release passwd pki/ca-trust \
    pki/java pki/tls/cert.pem pki/tls/certs pki/tls/openssl.cnf protocols services ssl/cert.pem \
    ssl/certs ssl/openssl.cnf terminfo";
/// Folders in /etc whose names start so belong to toolchains.
const ETC_TOOLCHAINS: [&str; 6] = ["java", "maven", "gradle", "python", "perl", "php"];

pub(super) struct View {
    /// These two are the host's paths.
    pub(super) tree: PathBuf,
    pub(super) home: PathBuf,
    /// None lies inside another.
    shown: Vec<PathBuf>,
    /// Where something hidden would appear.
    masked: Vec<PathBuf>,
    /// Those of the toolchains' links that are not within what is shown, each with its target.
    links: Vec<(PathBuf, PathBuf)>,
    git: Vec<PathBuf>,
    caches: Vec<Cache>,
}

struct Cache {
    source: PathBuf,
    /// Holds what the run has written.
    layer: PathBuf,
    mount: PathBuf,
    link: PathBuf,
}

impl View {
    /// Makes the folders that it needs.
    pub(super) fn new(
        options: &Options,
        grants: &Grants,
        layout: &Layout,
        toolchain: &Toolchain,
    ) -> io::Result<Self> {
        let home = layout.own.join("home");
        fs::create_dir_all(&home)?;
        let mut caches = Vec::new();
        for (number, (place, source)) in grants.caches.iter().enumerate() {
            let layer = layout.own.join("caches").join(number.to_string());
            if source.is_dir() {
                fs::create_dir_all(layer.join("upper"))
                    .and(fs::create_dir_all(layer.join("work")))?;
                let mount = Path::new(CACHES).join(number.to_string());
                let link = Path::new(HOME).join(place);
                caches.push(Cache { source: source.clone(), layer, mount, link });
            }
        }

        let mut wanted = system();
        wanted.extend(toolchain.paths.iter().chain(&grants.read_only).cloned());
        let is_asked_for = |path: &&PathBuf| grants.read_only.iter().any(|it| path.starts_with(it));
        let private = toolchain.private.iter().filter(|path| !is_asked_for(path));
        let private = private.flat_map(|path| all_but_wanted(path, &wanted));
        let hidden = Vec::from_iter(options.hidden.iter().cloned().chain(private));
        let (shown, masked) = shown_and_masked(wanted, &hidden);
        let mut links = Vec::from_iter(toolchain.links.clone());
        links.retain(|(link, _)| !shown.iter().any(|outer| link.starts_with(outer)));
        let (tree, git) = (layout.tree.into(), layout.git.clone());
        Ok(Self { tree, home, shown, masked, links, git, caches })
    }

    /// Caches are mounted elsewhere and linked from inside: bubblewrap makes its mount points
    /// while it can still reach the host, and the way to one in the home could be a link.
    pub(super) fn cache_links(&self) -> Vec<(PathBuf, PathBuf)> {
        self.caches.iter().map(|cache| (cache.link.clone(), cache.mount.clone())).collect()
    }

    /// `tmp` has to be new, for the same reason: the git folder or a toolchain may lie under /tmp.
    pub(super) fn command(
        &self,
        supervisor: &Path,
        socket: &Path,
        tmp: &Path,
    ) -> Fallible<Command> {
        let mut bwrap = Command::new(program()?);
        bwrap.args(["--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session"]);
        // As the first process, the supervisor cannot be stopped or killed from inside.
        bwrap.args(["--as-pid-1", "--proc", "/proc", "--dev", "/dev"]);
        // Files in memory would get around the memory limit.
        for place in ["/tmp", "/dev/shm"] {
            bwrap.arg("--bind").arg(tmp).arg(place);
        }
        for path in &self.shown {
            bwrap.arg("--ro-bind").args([path, path]);
        }
        for (link, target) in &self.links {
            bwrap.arg("--symlink").args([target, link]);
        }
        for path in &self.masked {
            let cover = if path.is_dir() { &["--tmpfs"][..] } else { &["--ro-bind", "/dev/null"] };
            bwrap.args(cover).arg(path);
        }
        for (path, place) in [(&self.tree, TREE), (&self.home, HOME)] {
            bwrap.arg("--bind").arg(path).arg(place);
        }
        for path in &self.git {
            bwrap.arg("--ro-bind").args([path, path]);
        }
        for Cache { source, layer, mount, .. } in &self.caches {
            bwrap.arg("--overlay-src").arg(source).arg("--overlay");
            bwrap.args([&layer.join("upper"), &layer.join("work"), mount]);
        }
        bwrap.arg("--ro-bind").arg(socket).arg(SOCKET);
        bwrap.arg("--ro-bind").arg(supervisor).arg(SUPERVISOR);
        let covers = self.masked.iter().filter(|path| path.is_dir()).map(PathBuf::as_path);
        for path in covers.chain(["/dev", "/"].map(Path::new)) {
            bwrap.arg("--remount-ro").arg(path);
        }
        bwrap.args(["--chdir", TREE, "--", SUPERVISOR]);
        Ok(bwrap)
    }
}

fn system() -> BTreeSet<PathBuf> {
    let etc = Path::new("/etc");
    let toolchains = fs::read_dir(etc).into_iter().flatten().flatten().filter(|entry| {
        ETC_TOOLCHAINS.iter().any(|start| entry.file_name().to_string_lossy().starts_with(start))
    });
    let named = ETC.split_whitespace().map(|name| etc.join(name)).chain(SYSTEM.map(PathBuf::from));
    named.chain(toolchains.map(|entry| entry.path())).filter(|path| path.exists()).collect()
}

/// The path, or else what lies in it beside what is wanted: of conda's environments, for example,
/// all but the one that is on PATH.
fn all_but_wanted(path: &Path, wanted: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
    let real = path.canonicalize().unwrap_or(path.into());
    if wanted.contains(path) || wanted.contains(&real) {
        Vec::new()
    } else if wanted.iter().any(|it| it.starts_with(path) || it.starts_with(&real)) {
        let entries = fs::read_dir(path).into_iter().flatten().flatten();
        entries.flat_map(|entry| all_but_wanted(&entry.path(), wanted)).collect()
    } else {
        vec![path.into()]
    }
}

pub(super) fn shown_and_masked(
    wanted: BTreeSet<PathBuf>,
    hidden: &[PathBuf],
) -> (Vec<PathBuf>, Vec<PathBuf>) {
    let hidden: Vec<_> = hidden.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let (mut shown, mut masked) = (Vec::<PathBuf>::new(), BTreeSet::new());
    // In this order, a folder comes before what it holds.
    for path in wanted {
        let Ok(real) = path.canonicalize() else { continue };
        if shown.iter().any(|outer| path.starts_with(outer))
            || hidden.iter().any(|hidden| real.starts_with(hidden))
        {
            continue;
        }
        let inside = hidden.iter().filter_map(|hidden| hidden.strip_prefix(&real).ok());
        masked.extend(inside.map(|rest| path.join(rest)));
        shown.push(path);
    }
    let is_outermost = |path: &&PathBuf| !path.ancestors().skip(1).any(|it| masked.contains(it));
    (shown, masked.iter().filter(is_outermost).cloned().collect())
}

fn program() -> Fallible<PathBuf> {
    if !cfg!(target_os = "linux") {
        return Err(Failure::permanent(text!(sandbox_needs_linux).and(text!(sandbox_turn_off))));
    }
    locate("bwrap").ok_or_else(|| {
        Failure::permanent(text!(sandbox_needs_bubblewrap).and(text!(sandbox_turn_off)))
    })
}

/// What bubblewrap said when it could not start, with the remedy.
pub(super) fn refusal(said: &str) -> Failure {
    let setting = |name: &str| fs::read_to_string(Path::new("/proc/sys").join(name)).ok();
    let remedy = remedy(said, |name| setting(name).map(|value| value.trim().to_owned()));
    Failure::permanent(text!(sandbox_does_not_start, said).and(remedy).and(text!(sandbox_turn_off)))
}

pub(super) fn remedy(said: &str, setting: impl Fn(&str) -> Option<String>) -> Text {
    let is = |name, value| setting(name).is_some_and(|found| found == value);
    let is_about = |words: &[&str]| words.iter().any(|word| said.contains(word));
    if is_about(&["overlay"]) {
        text!(sandbox_remedy_overlay)
    } else if is_about(&["mount proc"]) {
        text!(sandbox_remedy_proc)
    } else if !is_about(&["namespace", "uid map", "RTM_NEW", "make / slave", "pivot_root"]) {
        text!(sandbox_remedy_paths)
    } else if is("kernel/apparmor_restrict_unprivileged_userns", "1") {
        text!(sandbox_remedy_apparmor)
    } else if is("kernel/unprivileged_userns_clone", "0") {
        text!(
            sandbox_remedy_sysctl,
            command = Text::code("sysctl kernel.unprivileged_userns_clone=1")
        )
    } else if is("user/max_user_namespaces", "0") {
        text!(sandbox_remedy_sysctl, command = Text::code("sysctl user.max_user_namespaces=15000"))
    } else {
        text!(sandbox_remedy_namespaces)
    }
}
