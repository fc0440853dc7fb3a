"""The last timings of every command and call, from which the docs are made."""

import json
import os
import platform
from pathlib import Path
from typing import NamedTuple

from genohmm._core import engine
from timing import print_row

FOLDER = Path(__file__).parent / "results"


class Timing(NamedTuple):
    name: str
    input: str
    size: str
    seconds: float
    megabytes: float | None = None
    python_seconds: float | None = None
    baseline: str = ""
    """A peer, or "reading"."""
    baseline_seconds: float | None = None
    finding: str = ""

    def show(self) -> None:
        ratio = self.baseline_seconds and self.seconds / self.baseline_seconds
        cells = (f"{c:.3g}" if isinstance(c, float) else c or "" for c in (*self, ratio))
        print_row(*cells)


def machine() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.split(":")[1].strip() for line in lines if line.startswith("model name"))
    name, kernels = next(names, platform.machine()), engine.instruction_sets()[0]
    return f"{os.cpu_count()} cores ({name}, {kernels} kernels)"


def load(topic: str) -> tuple[str, list[Timing]]:
    """The machine, and its timings."""
    if not (path := FOLDER / f"{topic}.jsonl").exists():
        return machine(), []
    first, *rows = map(json.loads, path.read_text().splitlines())
    return first["machine"], [Timing(**row) for row in rows]


def save(topic: str, timings: list[Timing], order: list[str]) -> None:
    """Replace the rows of these names and inputs. Another machine's rows, and dead names, go."""
    earlier, rows = load(topic)
    kept = {row[:2]: row for row in rows if earlier == machine() and row.name in order}
    for timing in timings:
        kept[timing[:2]] = Timing(*(float(f"{c:.4g}") if type(c) is float else c for c in timing))
    rows = sorted(kept.values(), key=lambda row: order.index(row.name))
    lines = [{"machine": machine()}, *(row._asdict() for row in rows)]
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / f"{topic}.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
