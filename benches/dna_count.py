"""`genohmm dna count` against KMC, whole process, on two threads and a simulated genome."""

import sys
import tempfile
from pathlib import Path

import numpy as np

from timing import GENOHMM, print_header, print_row, process_cost

RECORDS, LINES, WIDTH = 100, 166_667, 60
KMC = ["kmc", "-t2", "-fm", "-b", "-ci1", "-cs1000000000"]


def write_random_genome(path: Path) -> None:
    """1 Gb of uniform letters, which spread over a table of counts as widely as letters can."""
    rng = np.random.default_rng(1)
    lines = np.full((LINES, WIDTH + 1), ord("\n"), dtype=np.uint8)
    with path.open("wb") as file:
        for record in range(RECORDS):
            symbols = rng.integers(0, 4, (LINES, WIDTH), dtype=np.uint8).tobytes()
            letters = symbols.translate(b"ACGT" * 64)
            lines[:, :WIDTH] = np.frombuffer(letters, dtype=np.uint8).reshape(LINES, WIDTH)
            file.write(b">record%d\n%s" % (record, lines.tobytes()))


def compare(genome: Path, k: int, folder: Path) -> None:
    count = [*GENOHMM, "dna", "count", genome, "-k", k, "--format", "npy", "--threads", 2]
    ours = min(process_cost([*count, "--out", folder / f"{k}-{run}"]) for run in range(3))
    peer = min(process_cost([*KMC, f"-k{k}", genome, folder / "kmc", folder]) for _ in range(2))
    print_row(
        k,
        *(f"{cost.seconds:.2f} s, {cost.megabytes:.0f} MB" for cost in (ours, peer)),
        f"{peer.seconds / ours.seconds:.1f}x",
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_random_genome(folder / "genome.fa")
        print_header("k", "genohmm", "KMC", "Speed-up")
        for k in map(int, sys.argv[1:] or [4, 8, 12]):
            compare(folder / "genome.fa", k, folder)
