"""What every benchmark shares: clocks, the data folder, and Markdown tables."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

GENOHMM = [sys.executable, "-m", "genohmm"]


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # peak resident memory


def data_folder() -> Path:
    if "GENOHMM_DATA" not in os.environ:
        sys.exit("Set GENOHMM_DATA to the folder of real data.")
    return Path(os.environ["GENOHMM_DATA"]).resolve()


def best_seconds(call: Callable[[], object], repeats: int = 5, budget: float = 2.0) -> float:
    """The shortest of `repeats` calls, or of those that start within `budget` seconds."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def side_by_side(
    *calls: Callable[[], object], repeats: int = 5, turns: int = 3, budget: float = 3.0
) -> list[float]:
    """Each call's shortest time. They take as many `turns` as start within `budget` seconds, so
    that a slow spell of the machine does not fall on one alone."""
    times: list[list[float]] = []
    end = time.perf_counter() + budget
    while len(times) < turns and time.perf_counter() < end:
        times.append([best_seconds(call, repeats, 0.4) for call in calls])
    return list(map(min, zip(*times, strict=True)))


def process_cost(command: Sequence[object]) -> Cost:
    """Wall time and peak memory of a whole process, which must succeed."""
    # GNU time measures the memory: a child of this process would inherit our own peak.
    timed = ["/usr/bin/time", "--format=%M", *map(str, command)]
    start = time.perf_counter()
    done = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr}")
    return Cost(seconds, int(done.stderr.split()[-1]) / 1024)


def cpu_cost(command: Sequence[object]) -> Cost:
    """`process_cost` in seconds of processor time, which other jobs hardly change."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    cost = process_cost(command)
    return cost._replace(seconds=sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


def print_header(*columns: str) -> None:
    print()
    print_row(*columns)
    print("|---" * len(columns) + "|")


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
