//! Puts the scripts that turn reporting on into a run's folder, and wraps a command in them.

use std::collections::BTreeSet;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use crate::recorder::Place;
use crate::report::TestId;
use crate::text::pattern;

/// The scripts write into these subfolders.
pub(crate) const RECORDS: &str = "records";
pub(crate) const CARGO_MESSAGES: &str = "cargo";
pub(crate) const PYTEST_JUNIT: &str = "pytest";

/// The whole script is one argument, and Linux allows 128 KiB for that.
const MAX_FOCUS_BYTES: usize = 16 << 10;

const SCRIPTS: &[(&str, &str)] = &[
    ("prelude.sh", include_str!("scripts/prelude.sh")),
    ("shims/leave_path.sh", include_str!("scripts/leave_path.sh")),
    ("shims/cargo/cargo", include_str!("scripts/cargo.sh")),
    ("shims/go/go", include_str!("scripts/go.sh")),
    ("shims/node/node", include_str!("scripts/node.sh")),
    ("node/hook.cjs", include_str!("scripts/hook.cjs")),
    ("node/records.cjs", include_str!("scripts/records.cjs")),
    ("node/jest.cjs", include_str!("scripts/jest.cjs")),
    ("node/jest_filter.cjs", include_str!("scripts/jest_filter.cjs")),
    ("node/vitest.cjs", include_str!("scripts/vitest.cjs")),
    ("node/vitest_reporter.cjs", include_str!("scripts/vitest_reporter.cjs")),
    ("python/tollgate_pytest.py", include_str!("scripts/tollgate_pytest.py")),
    // As an entry point, the plug-in is simply absent where it cannot be imported. With `-p`, a
    // command that sets its own `PYTHONPATH` would fail.
    ("python/tollgate_pytest-1.dist-info/METADATA", include_str!("scripts/METADATA")),
    (
        "python/tollgate_pytest-1.dist-info/entry_points.txt",
        include_str!("scripts/entry_points.txt"),
    ),
];

/// Fills the new and empty `folder`. The prelude removes the `outdated` files of the tree.
pub(crate) fn install(folder: &Path, tree: &Place, outdated: &[PathBuf]) -> io::Result<()> {
    let write = |name: &str, content: &[u8]| {
        let path = folder.join(name);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        OpenOptions::new().write(true).create_new(true).mode(0o755).open(path)?.write_all(content)
    };
    for (name, script) in SCRIPTS {
        write(name, script.as_bytes())?;
    }
    write("tree", tree.sandbox.as_os_str().as_bytes())?;
    let outdated = outdated.iter().filter_map(|path| tree.sandbox.join(path).to_str().map(line));
    write("outdated", String::from_iter(outdated.flatten()).as_bytes())?;
    [RECORDS, CARGO_MESSAGES].into_iter().try_for_each(|name| fs::create_dir(folder.join(name)))
}

/// The command stays on the first line, so that the shell's messages give the same line numbers.
pub(crate) fn script(folder: &Path, command: &str, focus: &[TestId]) -> String {
    let folder = folder.to_string_lossy().into_owned();
    let variables = [("TOLLGATE_REPORTS", folder)].into_iter().chain(focus_variables(focus));
    let exports = variables.filter_map(|(name, value)| {
        // `printf` makes the line breaks of a list, since a real one would move the command down.
        let words = shlex::try_join(value.lines()).ok()?;
        Some(format!(r#"{name}=$(printf '%s\n' {words}); export {name}; "#))
    });
    format!(r#"{}. "$TOLLGATE_REPORTS/prelude.sh"; {command}"#, String::from_iter(exports))
}

/// An id does not say which runner it is from, so each runner gets all that it could understand.
/// A runner whose variable is unset runs everything.
fn focus_variables(focus: &[TestId]) -> Vec<(&'static str, String)> {
    if focus.is_empty() {
        return Vec::new();
    }
    let files = BTreeSet::from_iter(focus.iter().map(|id| id.suite.as_str()));
    // rustdoc splits a filter at its spaces, so a doctest is chosen by its file.
    let rust = focus.iter().filter_map(|id| id.name.split(' ').next());
    let rust = BTreeSet::from_iter(rust.filter(|it| pattern!(r"^[\w./][\w./:#-]*$").is_match(it)));
    let go = focus.iter().filter_map(|id| id.name.split('/').next());
    let go =
        BTreeSet::from_iter(go.filter(|it| pattern!(r"^(Test|Example|Fuzz)\w*$").is_match(it)));
    let lines = |items: BTreeSet<&str>| items.into_iter().map(line).collect::<Option<String>>();
    let variables = [
        ("TOLLGATE_FOCUS_FILES", lines(files)),
        ("TOLLGATE_FOCUS_CARGO", lines(rust)),
        ("TOLLGATE_FOCUS_GO", Some(format!("^({})$", Vec::from_iter(go).join("|")))),
    ];
    let variables = variables.into_iter().filter_map(|(name, value)| Some((name, value?)));
    variables.filter(|(_, value)| value.len() <= MAX_FOCUS_BYTES).collect()
}

fn line(text: &str) -> Option<String> {
    (!text.contains(char::is_control)).then(|| format!("{text}\n"))
}
