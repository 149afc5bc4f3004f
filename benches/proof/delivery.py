"""One delivery on the local forge, with a script in the agent's place."""

import json
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from history import Files, Fix, git
from spoil import write

# The limits on size and paths are off, so that nothing but the proof holds a change back.
CONFIG = """
[[repos]]
name = "replayed"
forge = "local"
clone_url = {base}
base = "replayed"
setup = {setup}
checks = {checks}
risk = {{ max_files = 1000, max_lines = 100000, sensitive = [], check_config = [] }}

[delivery]
repair_rounds = 0
undo_timeout = {undo_timeout}

[sandbox]
read_only = [{agent}]

[agents.default]
kind = "command"
command = ["sh", "-c", '. "$0/$TOLLGATE_STAGE.sh"', {agent}]
"""


@dataclass(frozen=True)
class Work:
    with_plan: Files
    with_code: Files
    # The tests or files that the plan names under its changes of behaviour.
    announced: list[str]


@dataclass(frozen=True)
class Outcome:
    is_held_back: bool
    reasons: list[str]
    trial_s: float
    proof_s: float
    unnoticed_hunks: int


class Tollgate:
    def __init__(
        self, program: Path, folder: Path, setup: list[str], checks: list[str], env: dict[str, str]
    ):
        self.folder, self.env = folder, env
        self.command = [str(program), "--config", "tollgate.toml", "--data", "data"]
        values = {"base": str(folder / "base"), "agent": str(folder / "agent")}
        typed = {name: json.dumps(it) for name, it in values.items()}
        self.values = typed | {"setup": json.dumps(setup), "checks": json.dumps(checks)}

    def run(self, *arguments: str, typed: str = "", codes: tuple[int, ...] = (0,)) -> str:
        done = subprocess.run(
            [*self.command, *arguments],
            cwd=self.folder,
            env=self.env,
            input=typed.encode(),
            capture_output=True,
            check=False,
        )
        if done.returncode not in codes:
            raise subprocess.CalledProcessError(
                done.returncode, done.args, stderr=done.stdout + done.stderr
            )
        return done.stdout.decode()

    def deliver(self, fix: Fix, work: Work) -> Outcome:
        git(self.folder / "base", "checkout", "--quiet", "--force", "-B", "replayed", fix.parent)
        # Undoing hunks holds nothing back, so it is left on only for the form that is timed.
        config = CONFIG.format(**self.values, undo_timeout='"5m"' if work.with_plan else '"1ms"')
        (self.folder / "tollgate.toml").write_text(config)
        self.script(work)
        self.run(
            "request",
            "fix",
            f"Reported: {fix.title}",
            "--no-deliver",
            typed="create_independent\naccept\n",
        )
        number = max(int(it.stem) for it in self.folder.glob("data/repos/*/issues/*.md"))
        printed = self.run("deliver", str(number), typed="approve\n", codes=(0, 3))
        listed = json.loads(self.run("list", "--json"))
        run = max(it["id"] for it in listed if it["kind"] == "delivery")
        records = [json.loads(line) for line in self.run("export", run).splitlines()]
        self.run("cancel", run)
        if not any(event["name"] == "delivery.proved" for _, event in events_of(records)):
            sys.exit(f"The delivery of {fix.commit} has stopped before its proof:\n{printed}")
        return outcome(records)

    def script(self, work: Work) -> None:
        agent = self.folder / "agent"
        shutil.rmtree(agent, ignore_errors=True)
        files, announced = (
            "".join(f"- `{path}`\n" for path in paths) for paths in (work.with_code, work.announced)
        )
        plan = (
            f"## Summary\n\nFix it.\n\n## Files to change\n\n{files}\n## Acceptance criteria\n\n"
            f"- The fault is gone.\n\n## Changes of behaviour\n\n{announced or 'None.'}\n"
        )
        with_plan = work.with_plan | {".workspace/plan.md": plan}
        for stage, written in (("plan", with_plan), ("implement", work.with_code)):
            write(agent / stage, written)
            removed = [path for path, text in written.items() if text is None]
            (agent / f"{stage}.sh").write_text(
                f'cp -R "$0/{stage}/." . && rm -f -- {shlex.join(removed)}\necho CRITERIA_MET:all\n'
            )


def events_of(records: list[dict[str, Any]]) -> list[tuple[int, dict[str, Any]]]:
    return [(record["at"], event) for record in records for event in record.get("events", [])]


def outcome(records: list[dict[str, Any]]) -> Outcome:
    """Only a pull request that is ready for review has not been held back."""
    events = {
        event["name"].removeprefix("delivery."): (at, event["data"])
        for at, event in events_of(records)
    }

    def seconds(start: str, end: str) -> float:
        return float(events[end][0] - events[start][0]) / 1000 if start in events else 0.0

    risks = events["cleared"][1]["risks"] if "pull_opened" in events else ["checks fail"]
    comparison = events["proved"][1]["proof"]["comparison"] or {}
    return Outcome(
        is_held_back=bool(risks),
        reasons=[it if isinstance(it, str) else next(iter(it)) for it in risks],
        trial_s=seconds("trial_ordered", "tests_tried"),
        proof_s=seconds("checks_ordered", "proved"),
        unnoticed_hunks=len((comparison.get("hunks") or {}).get("unnoticed", [])),
    )
