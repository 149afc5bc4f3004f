"""Drives approval.toml over HTTP in a closed loop, and prints one line of JSON.

It starts its own `serve` on loopback. It needs aiohttp, and Linux's /proc.
"""

import argparse
import asyncio
import hmac
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiohttp

SECRET = "dummy-secret"
RESULT = 4 * 300
WARM_UP_FLOWS = 20
TIMEOUT_S = 30
TICKS_PER_S = os.sysconf("SC_CLK_TCK")


@dataclass
class Service:
    pid: int
    url: str


@contextmanager
def serve(binary: Path) -> Iterator[Service]:
    # Beside the binary, since the usual temporary folder may be in memory.
    with tempfile.TemporaryDirectory(dir=binary.parent) as name:
        folder = Path(name)
        (folder / "tollgate.toml").write_text('webhooks.listen = "127.0.0.1:0"\n')
        (folder / "pipelines").mkdir()
        shutil.copy(Path(__file__).with_name("approval.toml"), folder / "pipelines")
        log = folder / "serve.log"
        with log.open("wb") as stderr:
            process = subprocess.Popen(
                [binary, "serve", "--data", "data"],
                cwd=folder,
                env={"APPROVAL_SECRET": SECRET},
                stderr=stderr,
            )
        try:
            deadline = time.monotonic() + TIMEOUT_S
            ready = re.compile(r"Listening for webhooks on (\S+).*Serving from", re.DOTALL)
            while not (found := ready.search(log.read_text())):
                if process.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"`serve` did not start:\n{log.read_text()}")
                time.sleep(0.02)
            yield Service(process.pid, f"{found[1]}/hooks/approval")
        finally:
            process.kill()
            process.wait()


class Client:
    def __init__(self, session: aiohttp.ClientSession, url: str) -> None:
        self.session, self.url = session, url
        self.numbers = itertools.count()

    async def post(self, path: str, payload: object, **expected: object) -> dict[str, Any]:
        body = json.dumps(payload).encode()
        signature = hmac.digest(SECRET.encode(), body, "sha256").hex()
        headers = {"X-Hub-Signature-256": f"sha256={signature}"}
        async with self.session.post(self.url + path, data=body, headers=headers) as response:
            text = await response.text()
        run: dict[str, Any] = json.loads(text) if response.status == 200 else {}
        if run.get("repeated") is not False or any(run[key] != it for key, it in expected.items()):
            raise RuntimeError(f"Expected {expected}, and got {response.status} {text}")
        return run

    async def flow(self) -> None:
        run = await self.post("", {"flow": next(self.numbers)}, signals=["first"])
        signal = {"run": run["id"], "value": True}
        await self.post("/signal", signal | {"signal": "first"}, signals=["second"])
        await self.post("/signal", signal | {"signal": "second"}, status="completed", result=RESULT)

    async def flows_until(self, end: float) -> list[float]:
        """How many seconds each took."""
        times = []
        while (began := time.perf_counter()) < end:
            await self.flow()
            times.append(time.perf_counter() - began)
        return times


def cpu_s(pids: dict[str, int]) -> float:
    stats = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2] for pid in pids.values())
    return sum(int(ticks) for stat in stats for ticks in stat.split()[11:13]) / TICKS_PER_S


def machine_cpu_s() -> float:
    """User, nice and system time."""
    return sum(map(int, Path("/proc/stat").read_text().split()[1:4])) / TICKS_PER_S


def peak_rss_mb(pid: int) -> int:
    kib = Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]
    return round(int(kib) * 1024 / 1e6)


async def measure(service: Service, concurrency: int, seconds: float) -> dict[str, object]:
    """CPU time and memory include this client's."""
    pids = {"python": os.getpid(), "tollgate": service.pid}
    async with (
        asyncio.timeout(seconds + TIMEOUT_S),
        aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=concurrency)) as session,
    ):
        client = Client(session, service.url)
        for _ in range(WARM_UP_FLOWS):
            await client.flow()
        began, ours, everyones = time.perf_counter(), cpu_s(pids), machine_cpu_s()
        loops = [client.flows_until(began + seconds) for _ in range(concurrency)]
        times = sorted(itertools.chain.from_iterable(await asyncio.gather(*loops)))
        wall = time.perf_counter() - began
        ours, everyones = cpu_s(pids) - ours, machine_cpu_s() - everyones
    memory = {name: peak_rss_mb(pid) for name, pid in pids.items()}
    return {
        "flows": len(times),
        "flows_per_s": round(len(times) / wall, 1),
        **{f"p{rank}_ms": round(1e3 * times[len(times) * rank // 100], 1) for rank in (50, 99)},
        "peak_rss_mb": sum(memory.values()),
        "rss_by_process": memory,
        "cpu_ms_per_flow": round(1e3 * ours / len(times), 2),
        "wall_s": round(wall, 1),
        "cores_used_by_others": round(max(everyones - ours, 0) / wall, 2),
        "load_1m": round(os.getloadavg()[0], 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the path of tollgate")
    parser.add_argument("concurrency", type=int, help="flows at once")
    parser.add_argument("--seconds", type=float, default=10)
    given = parser.parse_args()
    if given.concurrency < 1 or given.seconds < 1 or not given.binary.is_file():
        parser.error("the binary has to exist, and the numbers have to be at least 1")
    binary = given.binary.resolve()
    version = subprocess.check_output([binary, "--version"], env={}, text=True).split()[-1]
    with serve(binary) as service:
        figures = asyncio.run(measure(service, given.concurrency, given.seconds))
    about = {"peer": "tollgate-pipeline", "version": version, "phase": "flow"}
    print(json.dumps({**about, "concurrency": given.concurrency, **figures}))


if __name__ == "__main__":
    main()
