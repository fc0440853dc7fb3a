"""Times every command, as a process and from Python, beside its peer or reading its input."""

import argparse
import shutil
import sys
import tempfile
import warnings
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path

from cases import CASES, Case, commands_without_a_case
from inputs import FOLDER
from peers import filled, read_plainly
from results import Timing, save
from timing import GENOHMM, Cost, best_seconds, print_header, process_cost

_REPEATS, _BUDGET = 3, 2.0  # a process is repeated until it has taken so many seconds


def best_cost(command: Callable[[], list[str]], out: Path) -> Cost:
    costs: list[Cost] = []
    while len(costs) < _REPEATS and sum(cost.seconds for cost in costs) < _BUDGET:
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        costs.append(process_cost(command()))
    return min(costs)


def time_case(case: Case, size: str, bases: int, root: Path, with_peer: bool = True) -> Timing:
    """`size` is the name of these `bases`. Inputs are kept under `root`."""
    with chdir(case.inputs.folder(root, bases)), tempfile.TemporaryDirectory(dir=".") as name:
        ours, theirs = (Path(Path(name).name, side) for side in ("ours", "theirs"))
        cost = best_cost(lambda: [*GENOHMM, *filled(case.words, ours)], ours)
        python = case.call and best_seconds(case.call, _REPEATS, _BUDGET / 2)
        timing = Timing(case.name, case.inputs.describe(bases), size, *cost, python)
        if files := [path for pattern in case.reads.split() for path in Path().glob(pattern)]:
            seconds = best_seconds(lambda: list(map(read_plainly, files)), _REPEATS, _BUDGET)
            return timing._replace(baseline="reading", baseline_seconds=seconds)
        if not (case.peer and with_peer):
            return timing
        if not case.peer.is_installed:
            return timing._replace(finding=f"{case.peer.name} is not installed")
        peer = best_cost(lambda: case.peer.command(ours, theirs), theirs)
        finding = case.finding(theirs, ours) if case.finding else ""
        return timing._replace(
            baseline=case.peer.name, baseline_seconds=peer.seconds, finding=finding
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", help="time only the cases whose names hold one of these"
    )
    parser.add_argument("--full", action="store_true", help="add slow peers and the largest inputs")
    parser.add_argument("--size", choices=["small", "large", "full"], help="only this size")
    parser.add_argument("--scale", type=float, default=1, help="multiply the simulated inputs")
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--save", action="store_true", help="keep the timings for the docs")
    parser.add_argument("--folder", type=Path, default=FOLDER, help="for the inputs")
    options = parser.parse_args()
    if missing := commands_without_a_case():
        sys.exit(f"benches/cases.py has no case for: {', '.join(missing)}")
    sizes = [options.size] if options.size else ["small", "large", *["full"] * options.full]
    warnings.simplefilter("ignore")
    print_header(*Timing._fields, "ours / baseline")
    for case in CASES:
        is_named = not options.names or any(name in case.name for name in options.names)
        if not is_named or (case.is_slow and not options.full):
            continue
        if not case.inputs.are_at_hand:
            print(f"Skipped {case.name} on real data: GENOHMM_DATA is not set.", file=sys.stderr)
            continue
        for size in filter(case.inputs.bases.get, sizes):
            bases = int(case.inputs.bases[size] * (1 if case.inputs.is_real else options.scale))
            timing = time_case(case, size, bases, options.folder, not options.no_peer)
            timing.show()
            if options.save:
                save("commands", [timing], [case.name for case in CASES])


if __name__ == "__main__":
    main()
