"""Time and peak memory on large inputs, simulated from models that are fitted to real data.

Name the parts to run; all of them take some minutes and 4 GB of temporary files.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable
from contextvars import copy_context
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

import genohmm as gh
from genohmm.fit.objective import Objective
from genohmm.io.binary import read_binary
from genohmm.methods import chromatin
from timing import (
    GENOHMM,
    cpu_cost,
    data_folder,
    print_header,
    print_row,
    process_cost,
    side_by_side,
)

CHROMOSOMES, CHROMOSOME_BINS = 24, 641_667
# The command line, which also adds the size of every E step to a file.
COUNTING = """
import sys
from genohmm.cli.main import main
from genohmm.fit.objective import Objective
expect, sizes = Objective.expect, []
Objective.expect = lambda self, model: sizes.append(self.data.positions) or expect(self, model)
status = main(sys.argv[2:])
open(sys.argv[1], "w").write(str(sum(sizes)))
sys.exit(status)
"""


def real_marks():
    return read_binary(sorted((data_folder() / "chip_seq").glob("*_chr11_binary.txt.gz")))


def chromatin_model() -> gh.HMM:
    return chromatin.learn(real_marks(), states=18, starts=4).model


def text_rows(rows: np.ndarray) -> bytes:
    text = np.full((len(rows), 2 * rows.shape[1]), ord("\t"), np.uint8)
    text[:, ::2], text[:, -1] = rows + ord("0"), ord("\n")
    return text.tobytes()


def write_marks(folder: Path, cell: str, chrom: str, marks: int, rows: Iterable[bytes]) -> None:
    header = f"{cell}\t{chrom}\n" + "\t".join(f"m{mark}" for mark in range(marks)) + "\n"
    folder.mkdir(exist_ok=True)
    with (folder / f"{cell}_{chrom}_binary.txt").open("wb") as file:
        file.writelines(chain([header.encode()], rows))


def simulated_genome(model: gh.HMM) -> list[gh.Coded]:
    draws = (model.simulate(CHROMOSOME_BINS, seed) for seed in range(CHROMOSOMES))
    return [gh.Coded.of(draw.observations) for draw in draws]


def genomes(work: Path, copies: int = 10) -> None:
    """`chromatin learn` and `segment` on copies of one simulated genome."""
    model = chromatin_model()
    genome = simulated_genome(model)
    for chrom, part in enumerate(genome):
        rows = text_rows(part.values())
        for cell in range(copies):
            write_marks(work / "bins", f"cell{cell}", f"chr{chrom}", 10, [rows])
    learn = ["chromatin", "learn", work / "bins", "--states=18", "--out", work / "out"]
    cost = cpu_cost([sys.executable, "-c", COUNTING, work / "count", *learn])
    summary = json.loads((work / "out/summary.json").read_text())
    passes = int((work / "count").read_text()) / summary["bins"]
    gain = summary["log_likelihood"] - copies * model.log_likelihood(genome)
    columns = "CPU seconds", "Peak MiB", "Passes", "Log-likelihood less the true model's"
    print_header(f"{summary['bins']:,} bins", *columns)
    print_row("learn", *rounded(cost), f"{passes:.1f}", f"{gain:+,.0f}")
    segment = ["chromatin", "segment", work / "out/model.json", work / "bins"]
    print_row("segment", *rounded(cpu_cost([*GENOHMM, *segment, "--out", work / "again"])), "", "")


def one_genome(work: Path) -> None:
    genomes(work, copies=1)


def passes(_: Path) -> None:
    """One E step: by the size of the data, by threads, and on two Dask workers."""
    from distributed import Client, LocalCluster

    model = chromatin_model()
    genome = simulated_genome(model)
    large = model.prepare(genome * 10)

    def one_pass(data, threads: int) -> Callable[[], object]:
        objective = Objective(model, data)
        return lambda: (gh.set_threads(threads), objective.expect(model))

    def compare(cases: dict[str, tuple[int, Callable[[], object]]]) -> None:
        # The first turn also finds the runs and sends the shards, so it is never the best.
        best = side_by_side(*(call for _, call in cases.values()), turns=6, budget=np.inf)
        for (name, (bins, _)), seconds in zip(cases.items(), best, strict=True):
            print_row(name, f"{1e9 * seconds / bins:.1f}")

    print_header("E step, 18 states", "ns a bin")
    sample, one = model.prepare(real_marks().sequences), large.stretch(0, large.positions // 10)
    os.environ["GENOHMM_THREADS"] = "1"
    pages = dict.fromkeys(["dashboard_address", "worker_dashboard_address"], "127.0.0.1:0")
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", **pages) as cluster,
        Client(cluster) as client,
    ):
        local, here = copy_context(), one_pass(large, 2)
        with gh.on_cluster(client):
            compare(
                {
                    "ChromHMM's sample": (sample.positions, one_pass(sample, 2)),
                    "154 million bins": (large.positions, partial(local.run, here)),
                    "The same on two Dask workers of one thread": (large.positions, here),
                }
            )
    compare({f"One sequence, {n} thread(s)": (one.positions, one_pass(one, n)) for n in (1, 2)})


def stacked_model() -> gh.HMM:
    """1,000 marks: the real model's ten in 100 samples, whose states often agree."""
    small, random = chromatin_model(), np.random.default_rng(1)
    usual = np.arange(100) % small.n_states
    states = np.where(random.random((100, 100)) < 0.3, random.choice(usual, 100), usual[:, None])
    moves = small.transitions[np.ix_(usual, usual)] * (1 + 50 * np.eye(100))
    return gh.HMM(
        np.full(100, 0.01),
        moves / moves.sum(axis=1, keepdims=True),
        gh.Bernoulli(small.emission.probs[states].reshape(100, -1)),
        metadata={"marks": [f"m{mark}" for mark in range(1000)]},
    )


def stacked_chromosome(work: Path) -> None:
    """As many bins as chromosome 1. The samples of 12,450 rotate, so that few rows repeat."""
    model = stacked_model()
    model.save(work / "model.json")
    part = model.simulate(12_450, 1).observations
    rows = (text_rows(np.roll(part, 10 * shift, axis=1)) for shift in range(100))
    write_marks(work / "bins", "genome", "chr1", 1000, rows)
    print_header("Stacked, 1,245,000 bins", "CPU seconds", "Peak MiB")
    commands = {
        "segment": ["segment", work / "model.json", work / "bins"],
        "learn, 3 passes": ["learn", work / "bins", "--states=100", "--starts=1", "--max-iter=3"],
    }
    for name, command in commands.items():
        cost = cpu_cost([*GENOHMM, "chromatin", *command, "--out", work / "out"])
        print_row(name, *rounded(cost))


def stacked(work: Path) -> None:
    """The same command in both programs. Two runs differ only by their last iterations."""
    model = stacked_model()
    for chrom in range(2):
        rows = text_rows(model.simulate(10_000, chrom).observations)
        write_marks(work / "bins", "genome", f"chr{chrom}", 1000, [rows])
    flags = ["-many", "-p", "2", "-nobed", "-noenrich", "-noimage", "-nobrowser", "-noautoopen"]
    places = [work / "bins", work / "out", 100, "hg19"]
    print_header("Stacked, 20,000 bins", "Seconds an iteration")
    for program, iterations in ([*GENOHMM, "chromhmm"], 40), (["ChromHMM"], 4):
        if shutil.which(program[0]):
            learn = [*program, "LearnModel", *flags, "-d", "-1", "-r"]
            one, more = (process_cost([*learn, n, *places]).seconds for n in (1, 1 + iterations))
            print_row(" ".join(program[-2:]), f"{(more - one) / iterations:.3f}")


def rounded(cost) -> tuple[str, str]:
    return f"{cost.seconds:.1f}", f"{cost.megabytes:,.0f}"


if __name__ == "__main__":
    every = {
        part.__name__: part for part in (genomes, one_genome, passes, stacked, stacked_chromosome)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(every)}; by default all")
    for name in parser.parse_args().parts or every:
        with tempfile.TemporaryDirectory() as folder:
            every[name](Path(folder))
