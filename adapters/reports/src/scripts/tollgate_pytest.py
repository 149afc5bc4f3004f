"""A pytest plug-in that writes a record for each test, and keeps a run to the focus.

It runs in the project's own Python and pytest, whichever versions those are.
"""

from __future__ import annotations

import contextlib
import json
import os
import shlex
import time
from pathlib import Path
from posixpath import normpath
from typing import Any

FOLDER = Path(__file__).parent.parent
TREE = os.path.realpath((FOLDER / "tree").read_text(encoding="utf-8"))
NO_TESTS_COLLECTED = 5
IN_RUNNER = "TOLLGATE_IN_RUNNER"


def pytest_load_initial_conftests(args: list[str]) -> None:
    """Drops the fallback's arguments, which would replace a JUnit file of the project's own."""
    fallback = os.environ.get("TOLLGATE_PYTEST_ADDOPTS", "")
    options = os.environ.get("PYTEST_ADDOPTS", "")
    if not fallback or fallback not in options:
        return
    os.environ["PYTEST_ADDOPTS"] = options.replace(fallback, "")
    for word in shlex.split(fallback):
        if word.startswith("--") and word in args:
            args.remove(word)


def pytest_configure(config: Any) -> None:
    # A pytest that a test starts is part of that test, and must behave as it always does.
    is_worker = hasattr(config, "workerinput")
    if "PYTEST_CURRENT_TEST" in os.environ or (IN_RUNNER in os.environ and not is_worker):
        return
    os.environ[IN_RUNNER] = "1"
    config.add_cleanup(lambda: os.environ.pop(IN_RUNNER, None))
    config.option.continue_on_collection_errors = True
    config.option.maxfail = 0
    focus = os.environ.get("TOLLGATE_FOCUS_FILES")
    if focus is not None:
        config.pluginmanager.register(Focus(config, set(focus.split("\n"))))
    # The workers of xdist send their results to the process that started them.
    if not is_worker:
        config.pluginmanager.register(Records(config))


def root_of(config: Any) -> str:
    """The folder that pytest's ids count from, from the repository's root."""
    root = getattr(config, "rootpath", None) or config.rootdir
    return os.path.relpath(os.path.realpath(root), TREE)


def locate(root: str, node_id: str) -> tuple[str, str]:
    """The file from the repository's root, and the name within that file."""
    file, _, name = node_id.partition("::")
    return normpath(f"{root}/{file}"), name


class Focus:
    def __init__(self, config: Any, files: set[str]) -> None:
        self.root = root_of(config)
        self.files = files
        # A few files cannot reach the coverage that is asked of all.
        coverage = config.pluginmanager.get_plugin("_cov")
        if coverage is not None:
            coverage.options.cov_fail_under = 0

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = [it for it in items if locate(self.root, it.nodeid)[0] in self.files]

    def pytest_sessionfinish(self, session: Any) -> None:
        if session.exitstatus == NO_TESTS_COLLECTED:
            session.exitstatus = 0


class Records:
    def __init__(self, config: Any) -> None:
        self.root = root_of(config)
        # It is opened now, because tests may replace `open` or the whole file system.
        path = FOLDER / "records" / f"{time.time_ns()}-{os.getpid()}.jsonl"
        self.file = path.open("ab", buffering=0)
        self.encode = json.JSONEncoder(ensure_ascii=False).encode

    def write(self, kind: str, node_id: str = "", output: str = "") -> None:
        # Neither a full disk nor a test's mocks must fail the run.
        with contextlib.suppress(Exception):
            suite, name = locate(self.root, node_id)
            line = self.encode({"kind": kind, "suite": suite, "name": name, "output": output})
            self.file.write(line.encode("utf-8", "replace") + b"\n")

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.write("error", report.nodeid, describe(report))

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.write("running", nodeid)

    def pytest_runtest_logreport(self, report: Any) -> None:
        # An attempt that is to be repeated has the outcome "rerun", which is none of these.
        if report.failed:
            self.write("failed", report.nodeid, describe(report))
        elif report.skipped:
            self.write("skipped", report.nodeid)
        elif report.passed and report.when == "call":
            self.write("passed", report.nodeid)

    def pytest_unconfigure(self) -> None:
        self.write("finished")
        self.file.close()


def describe(report: Any) -> str:
    """The trace. The host cuts the middle out of a long one, so that gets the message first."""
    trace = str(report.longrepr)
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash is None or len(trace) < 2000:
        return trace
    message = "".join(f"E   {line}\n" for line in crash.message.splitlines()[:10])
    return f"{message[:2000]}\n{trace[-4000:]}"
