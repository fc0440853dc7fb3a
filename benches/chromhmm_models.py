"""ChromHMM's commands that use a model, against `genohmm chromhmm`, as whole processes.

The data are ChromHMM's sample; the genome is its K562 chromosome, 22 times over. ChromHMM takes
minutes over each `learn` case. Inputs are kept in the folder for the next run.
"""

import argparse
import gzip
import os
import shutil
from pathlib import Path

import numpy as np

from genohmm.io.chromhmm_model import read_chromatin_model
from genohmm.io.segmentation import read_segments
from genohmm.methods import chromatin
from timing import GENOHMM, data_folder, print_header, print_row, process_cost

LEARN = "LearnModel -noautoopen -d -1"
MODEL = "models/model_10.txt"
CASES = {
    "learn-10": f"{LEARN} sample OUT 10 none",
    "learn-10-batch": f"{LEARN} -p 2 sample OUT 10 none",
    "learn-25": f"{LEARN} sample OUT 25 none",
    "learn-25-batch": f"{LEARN} -p 2 sample OUT 25 none",
    "learn-short": f"{LEARN} -r 10 sample OUT 10 none",
    "genome": f"MakeSegmentation {MODEL} genome OUT",
    "posteriors": f"MakeSegmentation -printposterior -printstatebyline {MODEL} sample OUT",
    "subset": f"EvalSubset {MODEL} sample models OUT/x 1100011100",
    "reorder": f"Reorder {MODEL} OUT",
    "compare": "CompareModels models/emissions_10.txt models OUT/x",
    "prune": "StatePruning models OUT",
}


def prepare() -> None:
    for folder in ("sample", "genome"):
        Path(folder).mkdir(exist_ok=True)
    for path in (data_folder() / "chip_seq").glob("*_chr11_binary.txt.gz"):
        shutil.copy(path, "sample")
    text = gzip.decompress(Path("sample/K562_chr11_binary.txt.gz").read_bytes())
    for chrom in (f"chr{number}" for number in range(1, 23)):
        renamed = text.replace(b"chr11", chrom.encode(), 1)
        Path(f"genome/K562_{chrom}_binary.txt").write_bytes(renamed)
    for states in (6, 8, 10):
        words = f"{LEARN} -r 20 -nobrowser -noimage sample models {states} none"
        process_cost([*GENOHMM, "chromhmm", *words.split()])


def agreement(theirs: Path, ours: Path) -> str:
    """The greatest difference in a parameter, and the share of bases in the same state."""
    findings, order = [], None
    for path in theirs.glob("model_*"):
        expected, found = read_chromatin_model(path), read_chromatin_model(ours / path.name)
        order = np.array(chromatin.compare(expected, [found]).matches[0].partners())
        pairs = zip(
            expected.parameters.values(), found.permute(order).parameters.values(), strict=True
        )
        findings.append(f"parameters {max(abs(a - b).max() for a, b in pairs):.0e}")
    if beds := [path.name for path in theirs.glob("*_segments.bed")]:
        expected, found = (
            np.concatenate([bin_states(f / n) for n in beds]) for f in (theirs, ours)
        )
        same = found == (expected if order is None else order[expected])
        findings.append(f"{np.count_nonzero(~same):,} of {len(same):,} bins differ")
    return "; ".join(findings)


def bin_states(path: Path) -> np.ndarray:
    segments = read_segments(path)
    numbers = np.array([int(name[1:]) - 1 for name in segments.states.names], np.uint8)
    return numbers[segments.states.codes].repeat((segments.ends - segments.starts) // 200)


def time_case(case: str, with_peer: bool) -> None:
    theirs, ours = Path("theirs", case), Path("ours", case)
    words = CASES[case].replace("OUT", str(ours)).split()
    own = process_cost([*GENOHMM, "chromhmm", *words])
    peer_cells = ["", "", "", ""]
    if with_peer:
        theirs.mkdir(parents=True, exist_ok=True)
        peer = process_cost(["ChromHMM", *CASES[case].replace("OUT", str(theirs)).split()])
        peer_cells = [f"{peer.seconds:.2f}", f"{peer.megabytes:.0f}"]
        peer_cells += [f"{peer.seconds / own.seconds:.1f}x", agreement(theirs, ours)]
    print_row(case, f"{own.seconds:.2f}", f"{own.megabytes:.0f}", *peer_cells)


def time_selection() -> None:
    cost = process_cost([*GENOHMM, "chromatin", "select", "sample", "--out", "ours/select"])
    print_row("select", f"{cost.seconds:.2f}", f"{cost.megabytes:.0f}", "", "", "", "")
    print(Path("ours/select/scores.tsv").read_text())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=Path("target/bench/models"))
    parser.add_argument(
        "cases", nargs="*", help=f"of {', '.join(CASES)} and select; by default all"
    )
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_intermixed_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    os.environ["GENOHMM_DATA"] = str(data_folder())
    os.chdir(options.folder)
    if not Path(MODEL).exists():
        prepare()
    print_header("Case", "genohmm s", "MB", "ChromHMM s", "MB", "Speed-up", "Agreement")
    for case in options.cases or [*CASES, "select"]:
        if case == "select":
            time_selection()
        else:
            time_case(case, not options.no_peer)
