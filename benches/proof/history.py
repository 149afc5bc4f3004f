"""Finds the past fixes of a repository that came with tests."""

import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# A file's text by its path. None stands for a file that does not exist.
Files = dict[str, str | None]

FIX = re.compile(
    r"\b(fix|bug|regression|crash|panic|correct|handle|prevent|avoid|don't|do not)", re.IGNORECASE
)
TEST_FILE = re.compile(r"(^|/)(tests?|__tests__|testdata)/|(^|/)test_[^/]*$|[._](test|spec)\.\w+$")
CODE_FILE = re.compile(r"\.(py|[cm]?[jt]sx?|go|rs|java|kt)$")
RUST_TESTS = re.compile(r"^#\[cfg\(test\)\]\s*mod \w+ \{", re.MULTILINE)
MAX_FILES = 12


@dataclass(frozen=True)
class Fix:
    commit: str
    parent: str
    title: str
    before: Files
    after: Files

    def tests_only(self) -> Files:
        """The parent's files with the fix's tests."""
        return {path: mixed(path, self.before[path], self.after[path]) for path in self.after}

    def code_only(self) -> Files:
        """The fix's files with the parent's tests."""
        return {path: mixed(path, self.after[path], self.before[path]) for path in self.after}

    def code_paths(self) -> list[str]:
        changed = [path for path, text in self.code_only().items() if text != self.before[path]]
        return [path for path in changed if CODE_FILE.search(path) and self.after[path]]

    def test_paths(self) -> list[str]:
        return [path for path, text in self.tests_only().items() if text != self.before[path]]


def git(repository: Path, *arguments: str) -> str:
    done = subprocess.run(["git", *arguments], cwd=repository, capture_output=True, check=True)
    return done.stdout.decode()


def end_of_code(path: str, text: str) -> int:
    """A Rust file's tests are in a module at its end."""
    if TEST_FILE.search(path):
        return 0
    found = RUST_TESTS.search(text) if path.endswith(".rs") else None
    return found.start() if found else len(text)


def mixed(path: str, code: str | None, tests: str | None) -> str | None:
    if TEST_FILE.search(path):
        return tests
    if code is None or tests is None:
        return code
    return code[: end_of_code(path, code)] + tests[end_of_code(path, tests) :]


def candidates(repository: Path) -> Iterator[Fix]:
    """Commits that call themselves a fix and change both code and tests, the latest first."""
    for line in git(repository, "log", "--no-merges", "--format=%H %P%x00%s").splitlines():
        commits, title = line.split("\0")
        if len(commits.split()) != 2 or not FIX.search(title):
            continue
        commit, parent = commits.split()
        try:
            listed = git(repository, "diff", "--name-status", "--no-renames", "-z", parent, commit)
            fields = listed.split("\0")
            changes = list(zip(fields[0:-1:2], fields[1::2], strict=True))
            if len(changes) > MAX_FILES or any(path.startswith(".") for _, path in changes):
                continue
            before, after = (
                {
                    path: None if status == absent else git(repository, "show", f"{side}:{path}")
                    for status, path in changes
                }
                for side, absent in ((parent, "A"), (commit, "D"))
            )
        except (UnicodeDecodeError, subprocess.CalledProcessError):
            continue
        fix = Fix(commit, parent, title, before, after)
        if fix.code_paths() and fix.test_paths():
            yield fix
