//! The user that a sandbox's commands run as. Outside, it is Tollgate's own.

use std::path::Path;
use std::{fs, io};

use rustix::process::{getgid, getuid};

use super::bubblewrap::HOME;

pub(super) const NAME: &str = "tollgate";
/// These files take the place of the host's in /etc.
pub(super) const DATABASES: [&str; 2] = ["passwd", "group"];
/// In place of root's.
const USUAL_ID: u32 = 1_000;
/// The owner that the sandbox shows for other users' files.
const NOBODY: u32 = 65_534;

/// The ids of the user and its group in the sandbox, if they are not Tollgate's. Root has none of
/// its powers there, and PostgreSQL, for one, refuses to run under its id.
pub(super) fn mapped_id() -> Option<u32> {
    // Root can have a sandbox without a user namespace, and then has to stay root.
    let has_namespaces = || {
        let limit = fs::read_to_string("/proc/sys/user/max_user_namespaces").unwrap_or_default();
        Path::new("/proc/self/ns/user").exists() && limit.trim() != "0"
    };
    (getuid().is_root() && has_namespaces()).then_some(USUAL_ID)
}

/// Programs look up their user's name and home by its id. The host's files would name another home,
/// and have no entry at all for a user from LDAP, or for one that a container was started with.
pub(super) fn write_databases(folder: &Path) -> io::Result<()> {
    let (uid, gid) = mapped_id().map_or((getuid().as_raw(), getgid().as_raw()), |id| (id, id));
    let users = format!(
        "{NAME}:x:{uid}:{gid}:Tollgate:{HOME}:/bin/sh\nroot:x:0:0::/root:/bin/sh\n\
         nobody:x:{NOBODY}:{NOBODY}::/nonexistent:/bin/false\n"
    );
    let groups = format!("{NAME}:x:{gid}:\nroot:x:0:\nnogroup:x:{NOBODY}:\n");
    let mut files = DATABASES.into_iter().zip([users, groups]);
    files.try_for_each(|(name, content)| fs::write(folder.join(name), content))
}
