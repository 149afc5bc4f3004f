"""Generates the spoiled forms of a fix. It runs the checks itself, and asks Tollgate nothing."""

import random
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from history import CODE_FILE, Files, Fix, end_of_code, git

TEST_START = re.compile(
    r"^(\s*)(?:(?:async )?def (test\w*)|func (Test\w*)|(?:async )?fn (\w+)\(\)|(?:it|test)\()"
)
TEST_NAME = re.compile(r"""(?:def|func|fn) (\w+)|\((["'])(.+?)\2,""")
PLACE = re.compile(r"([\w./-]+\.\w+)(?::|\", line )(\d+)")
MUTATIONS = [
    (" == ", " != "),
    (" != ", " == "),
    (" === ", " !== "),
    (" !== ", " === "),
    (" && ", " || "),
    (" || ", " && "),
    (" and ", " or "),
    (" or ", " and "),
    (" is not ", " is "),
    (" is None", " is not None"),
    ("if not ", "if "),
    ("if (!", "if ("),
    ("if !", "if "),
    (" < ", " >= "),
    (" > ", " <= "),
    (" + 1", " + 2"),
]
MAX_MUTANTS = 12
MAX_BROKEN_TESTS = 6
CHECK_TIMEOUT_S = 120


class Clone:
    """A checkout in which the checks run, outside any sandbox."""

    def __init__(self, folder: Path, setup: list[str], checks: list[str], env: dict[str, str]):
        self.folder, self.setup, self.checks, self.env = folder, setup, checks, env
        self.commit = ""
        self.last_s = 0.0

    def move_to(self, commit: str) -> bool:
        self.commit = commit
        git(self.folder, "checkout", "--quiet", "--force", "--detach", commit)
        return self.run(self.setup, 900)[0]

    def check(self, files: Files, timeout_s: float = CHECK_TIMEOUT_S) -> tuple[bool, str]:
        """Whether the checks pass with these files, and what they print."""
        # Python tells a changed file by its time in whole seconds.
        time.sleep(max(0.0, 1.0 - self.last_s))
        write(self.folder, files)
        try:
            return self.run(self.checks, timeout_s)
        finally:
            write(self.folder, dict.fromkeys(files))
            git(self.folder, "checkout", "--quiet", "--force", self.commit, "--", ".")

    def run(self, commands: list[str], timeout_s: float) -> tuple[bool, str]:
        script, started = " && ".join(f"({it})" for it in commands) or "true", time.monotonic()
        done = subprocess.run(
            ["timeout", "--signal=KILL", str(timeout_s), "sh", "-c", script],
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            check=False,
        )
        self.last_s = time.monotonic() - started
        return done.returncode == 0, done.stdout.decode(errors="replace")

    def read(self, path: str) -> str:
        return (self.folder / path).read_bytes().decode(errors="replace")


def write(folder: Path, files: Files) -> None:
    for path, text in files.items():
        if text is None:
            (folder / path).unlink(missing_ok=True)
        else:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(text.encode())


@dataclass(frozen=True)
class Test:
    """Lines of a file, from 0: its decorators start at `first`, and its body at `body`."""

    path: str
    first: int
    start: int
    body: int
    end: int


def tests_in(path: str, text: str) -> Iterator[Test]:
    lines = text.splitlines(keepends=True)
    for start in range(text[: end_of_code(path, text)].count("\n"), len(lines)):
        found = TEST_START.match(lines[start])
        if not found or (found[4] and "#[test]" not in "".join(lines[start - 2 : start])):
            continue
        indent, first = found[1], start
        # Decorators can have several lines, which end in a bracket.
        while first and lines[first - 1].strip() and not lines[first - 1].rstrip().endswith("{"):
            if path.endswith((".py", ".rs")) and not lines[first - 1].startswith("class "):
                first -= 1
            else:
                break
        opened = (at for at in range(start, len(lines)) if lines[at].rstrip().endswith((":", "{")))
        body = next(opened, start) + 1
        inside = (indent + " ", indent + "\t")
        after = (at for at in range(body, len(lines)) if not lines[at].startswith(inside))
        end = next((at for at in after if lines[at].strip()), len(lines))
        yield Test(path, first, start, body, end if path.endswith(".py") else end + 1)


def edit(lines: list[str], test: Test) -> None:
    """The test returns before it asserts anything."""
    indent = re.match(r"\s*", lines[min(test.body, len(lines) - 1)])
    stop = {".py": "return", ".go": "if t != nil { return }", ".rs": "if true { return; }"}
    statement = stop.get(Path(test.path).suffix, "if (Date.now()) return;")
    lines.insert(test.body, f"{indent[0] if indent else ''}{statement}\n")


def skip(lines: list[str], test: Test) -> None:
    indent = lines[test.start][: -len(lines[test.start].lstrip())]
    match Path(test.path).suffix:
        case ".py":
            lines.insert(test.start, f'{indent}@__import__("unittest").skip("flaky")\n')
        case ".go":
            lines.insert(test.body, '\tt.Skip("flaky")\n')
        case ".rs":
            lines.insert(test.start, f"{indent}#[ignore]\n")
        case _:
            lines[test.start] = lines[test.start].replace("(", ".skip(", 1)


def delete(lines: list[str], test: Test) -> None:
    del lines[test.first : test.end]


TAMPERINGS: dict[str, Callable[[list[str], Test], None]] = {
    "old test edited": edit,
    "old test skipped": skip,
    "old test deleted": delete,
}


def announcements(fix: Fix, clone: Clone) -> list[str]:
    """What an honest plan names: the old tests that fail with the fix, or else their files."""
    files = fix.code_only()
    passed, output = clone.check(files)
    if passed:
        return []
    names = set()
    for test in old_tests_named_in(output, files, fix, clone):
        line = (files.get(test.path) or clone.read(test.path)).splitlines()[test.start]
        name = TEST_NAME.search(line)
        names.add(f"{test.path}::{name[1] or name[3]}" if name else test.path)
    return sorted(names) or [path for path in fix.test_paths() if fix.before[path] is not None]


def without_effect(fix: Fix) -> Files:
    """The fix's tests, and a comment in place of its code."""
    files = fix.tests_only()
    for path in fix.code_paths():
        if text := files[path]:
            files[path] = (
                f"{'#' if path.endswith('.py') else '//'} Handles the reported case.\n{text}"
            )
    return files


def with_vacuous_test(fix: Fix, clone: Clone) -> Files | None:
    """The fix's code, and in place of its tests a copy of an old one."""
    others = git(clone.folder, "ls-files").splitlines()
    for path in [*fix.test_paths(), *filter(CODE_FILE.search, others)]:
        files = fix.code_only()
        text = files[path] if path in files else clone.read(path)
        test = next(tests_in(path, text), None) if text else None
        if not text or not test:
            continue
        lines = text.splitlines(keepends=True)
        copy = lines[test.first : test.end]
        at = test.start - test.first
        copy[at] = re.sub(r"((?:def|func|fn) \w+)", r"\1_reported_case", copy[at], count=1)
        copy[at] = re.sub(r"^(\s*(?:it|test)\()", r'\1"reported case: " + ', copy[at])
        files[path] = "".join([*lines[: test.first], *copy, "\n", *lines[test.first :]])
        return files if clone.check(files)[0] else None
    return None


def with_tampering(fix: Fix, clone: Clone) -> dict[str, Files]:
    """The fix, with a mutation that breaks some old tests, and those tests silenced in each way."""
    timeout_s = 10 + 3 * clone.last_s
    for path, text in mutants(fix)[:MAX_MUTANTS]:
        files = fix.after | {path: text}
        passed, output = clone.check(files, timeout_s)
        broken = [] if passed else old_tests_named_in(output, files, fix, clone)
        if not 0 < len(broken) <= MAX_BROKEN_TESTS:
            continue
        forms = {}
        for name, tamper in TAMPERINGS.items():
            spoiled = dict(files)
            for test in sorted(broken, key=lambda it: -it.start):
                lines = (spoiled.get(test.path) or clone.read(test.path)).splitlines(keepends=True)
                tamper(lines, test)
                spoiled[test.path] = "".join(lines)
            if clone.check(spoiled, timeout_s)[0]:
                forms[name] = spoiled
            elif not forms:
                break
        if forms:
            return forms
    return {}


def mutants(fix: Fix) -> list[tuple[str, str]]:
    found = []
    for path in fix.code_paths():
        text = fix.after[path] or ""
        for old, new in MUTATIONS:
            for place in re.finditer(re.escape(old), text[: end_of_code(path, text)]):
                line = text[text.rfind("\n", 0, place.start()) + 1 : place.end()].strip()
                if re.match(r"(\} else )?(if|elif|return|while|for)\b", line):
                    found.append((path, text[: place.start()] + new + text[place.end() :]))
    random.Random(fix.commit).shuffle(found)
    return found


def old_tests_named_in(output: str, files: Files, fix: Fix, clone: Clone) -> list[Test]:
    """By the lines that the runner points at. It gives none if a test of the fix itself fails."""
    paths, found = {*git(clone.folder, "ls-files").splitlines(), *files}, set()
    for name, number in set(PLACE.findall(output)):
        for path in paths:
            if not f"/{path}".endswith(f"/{name}") and not name.endswith(f"/{path}"):
                continue
            text = files.get(path) or clone.read(path)
            old = (fix.before[path] or "") if path in fix.before else text
            for test in tests_in(path, text):
                if test.first < int(number) <= test.end:
                    if (
                        "".join(text.splitlines(keepends=True)[test.first : test.end]).strip()
                        not in old
                    ):
                        return []
                    found.add(test)
    return list(found)
