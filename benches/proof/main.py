"""Replays a repository's past fixes through Tollgate, each as it was and in spoiled forms.

A script plays the agent, and every plan is approved. To choose the fixes and to spoil them, this
runs the repository's set-up and checks outside any sandbox, so use it only on code that you trust.
It appends a line of JSON to --results for each delivery, goes on from there when it is started
again, and prints the figures at the end.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from delivery import Outcome, Tollgate, Work
from history import Fix, candidates, git
from spoil import (
    CHECK_TIMEOUT_S,
    TAMPERINGS,
    Clone,
    announcements,
    with_tampering,
    with_vacuous_test,
    without_effect,
)

TRUE_FORMS = ["true, tests with the plan", "true, tests with the code"]
SPOILED_FORMS = ["no fix", "vacuous test", *TAMPERINGS]


@dataclass(frozen=True)
class Result:
    repository: str
    commit: str
    form: str
    outcome: Outcome
    plain_check_s: float


def forms_of(fix: Fix, clone: Clone) -> Iterator[tuple[str, Work]]:
    announced = announcements(fix, clone)
    yield TRUE_FORMS[0], Work(fix.tests_only(), fix.after, announced)
    yield TRUE_FORMS[1], Work({}, fix.after, announced)
    yield "no fix", Work({}, without_effect(fix), announced)
    if vacuous := with_vacuous_test(fix, clone):
        yield "vacuous test", Work({}, vacuous, announced)
    for name, files in with_tampering(fix, clone).items():
        yield name, Work({}, files, announced)


def replay(options: argparse.Namespace, folder: Path, known: list[Result]) -> Iterator[Result]:
    source = options.repository.resolve()
    for name in ("clone", "base"):
        git(folder, "clone", "--quiet", str(source), name)
    (folder / "home").mkdir()
    env = {"PATH": os.environ["PATH"], "HOME": str(folder / "home"), "LANG": "C.UTF-8"}
    env |= {name: os.environ[name] for name in options.env}
    clone = Clone(folder / "clone", options.setup, options.check, env)
    tollgate = Tollgate(options.tollgate.resolve(), folder, options.setup, options.check, env)
    done = {it.commit for it in known if it.repository == options.name}
    for fix in candidates(source):
        if len(done) >= options.fixes:
            return
        if fix.commit in done:
            continue
        # A fix counts if its checks pass before and after it, and its tests fail without it.
        is_real = clone.move_to(fix.parent) and not clone.check(fix.tests_only())[0]
        is_in_time = clone.last_s < CHECK_TIMEOUT_S
        if not (is_real and is_in_time and clone.check({})[0] and clone.check(fix.after)[0]):
            print(f"{fix.commit[:10]} is passed over: {fix.title}", file=sys.stderr)
            continue
        plain_check_s, forms = clone.last_s, list(forms_of(fix, clone))
        outcomes = [(form, tollgate.deliver(fix, work)) for form, work in forms]
        yield from (Result(options.name, fix.commit, *it, plain_check_s) for it in outcomes)
        done.add(fix.commit)


def report(results: list[Result]) -> None:
    print("| Form | Deliveries | Held back |\n|---|---|---|")
    groups = [(form, [form]) for form in TRUE_FORMS + SPOILED_FORMS]
    for name, forms in [*groups, ("all true", TRUE_FORMS), ("all spoiled", SPOILED_FORMS)]:
        held = [it.outcome.is_held_back for it in results if it.form in forms]
        print(f"| {name} | {len(held)} | {sum(held)} ({sum(held) / max(len(held), 1):.1%}) |")
    print("\n| Repository | Fixes | Warm checks | Plan's tests | Checks and proof |")
    print("|---|---|---|---|---|")
    for repository in sorted({it.repository for it in results}):
        own = [it for it in results if it.repository == repository and it.form == TRUE_FORMS[0]]
        times = [(it.plain_check_s, it.outcome.trial_s, it.outcome.proof_s) for it in own]
        medians = " | ".join(f"{statistics.median(it):.1f} s" for it in zip(*times, strict=True))
        print(f"| {repository} | {len(own)} | {medians} |")
    print()
    for it in results:
        if it.outcome.is_held_back == (it.form in TRUE_FORMS):
            print(f"Wrong: {it.repository} {it.commit[:10]}, {it.form}: {it.outcome.reasons}")


def read(path: Path) -> list[Result]:
    rows = map(json.loads, path.read_text().splitlines() if path.exists() else [])
    return [Result(**row | {"outcome": Outcome(**row["outcome"])}) for row in rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, required=True, help="a file of JSON lines")
    parser.add_argument("--repository", type=Path, help="a clone; without it, only report")
    parser.add_argument("--name", help="for the repository in the figures")
    parser.add_argument("--tollgate", type=Path, default=shutil.which("tollgate"))
    parser.add_argument("--setup", action="append", default=[], metavar="COMMAND")
    parser.add_argument("--check", action="append", default=[], metavar="COMMAND")
    parser.add_argument("--env", action="append", default=[], help="a variable to pass on")
    parser.add_argument("--fixes", type=int, default=15)
    options = parser.parse_args()
    if options.repository:
        if not options.check or not options.tollgate:
            parser.error("a repository needs --check, and --tollgate if that is not on PATH")
        options.name = options.name or options.repository.resolve().name
        with tempfile.TemporaryDirectory() as folder, options.results.open("a") as results:
            for result in replay(options, Path(folder), read(options.results)):
                print(json.dumps(asdict(result)), file=results, flush=True)
    report(read(options.results))


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"{error}\n{error.stderr.decode(errors='replace')}")
