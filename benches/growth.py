"""Ten times the input must take at most 12 times the time, for every command that has a size."""

import argparse
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from cases import CASES, Case
from inputs import FOLDER
from peers import filled
from timing import GENOHMM, cpu_cost, print_header, print_row

GROWTH, MOST = 10, 12


def cpu_seconds(case: Case, bases: int, root: Path) -> float:
    with chdir(case.inputs.folder(root, bases)), tempfile.TemporaryDirectory(dir=".") as out:
        return cpu_cost([*GENOHMM, *filled(case.words, Path(Path(out).name))]).seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the cases whose names hold one of these")
    parser.add_argument("--small", action="store_true", help="quick, but mostly start-up")
    parser.add_argument("--folder", type=Path, default=FOLDER, help="for the inputs")
    options = parser.parse_args()
    print_header("Command", "Larger input", "CPU seconds for a tenth", "For all", "Ratio")
    too_slow = []
    for case in CASES:
        is_named = not options.names or any(name in case.name for name in options.names)
        if not is_named or not case.inputs.unit or case.inputs.is_real:
            continue
        sizes = case.inputs.bases
        bases = sizes["small"] if options.small else sizes["large"] // GROWTH
        small, large = (cpu_seconds(case, n * bases, options.folder) for n in (1, GROWTH))
        size = case.inputs.describe(GROWTH * bases)
        print_row(case.name, size, f"{small:.2f}", f"{large:.2f}", f"{large / small:.1f}")
        too_slow += [case.name] * (large > MOST * small)
    if too_slow:
        sys.exit(f"These grow faster than their input: {', '.join(too_slow)}")


if __name__ == "__main__":
    main()
