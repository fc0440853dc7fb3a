"""`genohmm chromatin learn` and `segment` against ChromHMM on its own sample, as whole processes.

ChromHMM's LearnModel takes a minute or two; `--no-peer` leaves it out.
"""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

from genohmm.methods import chromatin
from timing import GENOHMM, Cost, data_folder, print_header, print_row, process_cost

LEARN_MODEL = ["LearnModel", "-p", "2", "-nobrowser", "-noenrich", "-noimage", "-noautoopen"]
OURS = ["--threads=2", "--no-report", "--out"]


def print_run(name: str, cost: Cost, peer: Cost | None, log_likelihood: float) -> None:
    ratio = f"{peer.seconds / cost.seconds:.1f}x" if peer else ""
    print_row(name, f"{cost.seconds:.2f}", ratio, f"{cost.megabytes:.0f}", f"{log_likelihood:,.1f}")


def log_likelihood_in(out: Path) -> float:
    return json.loads((out / "summary.json").read_text())["log_likelihood"]


def compare(work: Path, states: int, seeds: int, with_peer: bool) -> None:
    bins, theirs, ours = work / "bins", work / "theirs", work / "ours"
    bins.mkdir()
    for file in (data_folder() / "chip_seq").glob("*_chr11_binary.txt.gz"):
        shutil.copy(file, bins)
    model = f"model_{states}.txt"
    print_header("Run", "Seconds", "Speed-up", "Peak MB", "Log-likelihood")

    peer = None
    if with_peer:
        peer = process_cost(["ChromHMM", *LEARN_MODEL, bins, theirs, states, "hg18"])
        # The header's figure belongs to the model before the last update, so score the file.
        score = chromatin.segment(theirs / model, bins).log_likelihood
        print_run("ChromHMM LearnModel", peer, None, score)
    for seed in range(1, seeds + 1):
        learn = ["learn", bins, f"--states={states}", f"--seed={seed}"]
        cost = process_cost([*GENOHMM, "chromatin", *learn, *OURS, ours])
        print_run(f"learn, seed {seed}", cost, peer, log_likelihood_in(ours))

    if with_peer:
        peer = process_cost(["ChromHMM", "MakeSegmentation", ours / model, bins, theirs])
        print_run("ChromHMM MakeSegmentation", peer, None, log_likelihood_in(ours))
    cost = process_cost([*GENOHMM, "chromatin", "segment", ours / model, bins, *OURS, work / "new"])
    print_run("segment", cost, peer, log_likelihood_in(work / "new"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--states", type=int, default=10)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        compare(Path(folder), options.states, options.seeds, not options.no_peer)
