//! What a sandbox shows of the host's files, as arguments for bubblewrap. All of those here exist in
//! its version 0.4, so they work on every distribution that is still maintained.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use tokio::process::Command;
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::{Text, text};

use super::cache::Cache;
use super::instance::Layout;
use super::toolchain::{Toolchain, locate};
use super::{Grants, Options, user};

pub(super) const SOCKET: &str = "/run/tollgate/proxy";
pub(super) const SOCKET_NAME: &str = "proxy";
const SUPERVISOR: &str = "/run/tollgate/tollgate";

/// All of these are the one temporary folder. Files in memory would get around the memory limit. A
/// client of PostgreSQL looks for its socket in the first or in the last two, as it was built.
const TEMPORARY: [&str; 4] = ["/tmp", "/dev/shm", "/run/postgresql", "/var/run/postgresql"];

/// Every sandbox has these at the same paths, since installed packages remember where they are.
pub(super) const TREE: &str = "/sandbox/repo";
pub(super) const HOME: &str = "/sandbox/home";

const SYSTEM: [&str; 8] =
    ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store"];

/// The rest of /etc can hold keys and tokens.
const ETC: &str = "alternatives ca-certificates crypto-policies fonts hosts ld.so.cache \
    ld.so.conf ld.so.conf.d localtime mime.types nsswitch.conf os-release pki/ca-trust \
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
    pub(super) caches: Vec<Cache>,
}

impl View {
    /// Makes the home, if it is missing.
    pub(super) fn new(
        options: &Options,
        grants: &Grants,
        layout: &Layout,
        toolchain: &Toolchain,
    ) -> io::Result<Self> {
        let home = layout.own.join("home");
        fs::create_dir_all(&home)?;
        let mut wanted = system();
        wanted.extend(toolchain.paths.iter().chain(&grants.read_only).cloned());
        let is_asked_for = |path: &&PathBuf| grants.read_only.iter().any(|it| path.starts_with(it));
        let private = toolchain.private.iter().filter(|path| !is_asked_for(path));
        let private = private.flat_map(|path| all_but_wanted(path, &wanted));
        let hidden = Vec::from_iter(options.hidden.iter().cloned().chain(private));
        let (shown, masked) = shown_and_masked(wanted, &hidden);
        let mut links = Vec::from_iter(toolchain.links.clone());
        links.retain(|(link, _)| !shown.iter().any(|outer| link.starts_with(outer)));
        // What is shown under a link's name needs no link. What lies below a link is found through it.
        links.retain(|(link, _)| !shown.iter().any(|inner| inner.starts_with(link)));
        let all = BTreeSet::from_iter(links.iter().map(|(link, _)| link.clone()));
        links.retain(|(link, _)| !link.ancestors().skip(1).any(|outer| all.contains(outer)));
        let (tree, git) = (layout.tree.into(), layout.git.clone());
        Ok(Self { tree, home, shown, masked, links, git, caches: Vec::new() })
    }

    /// `shared` has the proxy's socket and the user's databases. `tmp` has to be new: the git folder
    /// or a toolchain may lie under /tmp, and bubblewrap would follow a link on the way there.
    pub(super) fn command(
        &self,
        supervisor: &Path,
        shared: &Path,
        tmp: &Path,
    ) -> Fallible<Command> {
        let mut bwrap = Command::new(program()?);
        bwrap.args(["--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session"]);
        // As the first process, the supervisor cannot be stopped or killed from inside.
        bwrap.args(["--as-pid-1", "--proc", "/proc", "--dev", "/dev"]);
        if let Some(id) = user::mapped_id().map(|id| id.to_string()) {
            bwrap.args(["--unshare-user", "--uid", &id, "--gid", &id]);
        }
        for place in TEMPORARY {
            bwrap.arg("--bind").arg(tmp).arg(place);
        }
        for name in user::DATABASES {
            bwrap.arg("--ro-bind").args([shared.join(name), Path::new("/etc").join(name)]);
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
        self.caches.iter().for_each(|cache| cache.mount_with(&mut bwrap));
        bwrap.arg("--ro-bind").arg(shared.join(SOCKET_NAME)).arg(SOCKET);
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

pub(super) fn program() -> Fallible<PathBuf> {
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
