"""What `chromatin learn` reaches from each seed, and gains from `auto` and `--durations`."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

import genohmm as gh
from genohmm.fit.expectation import expect
from genohmm.io.binary import BinaryMarks, MarkedChromosome, read_binary
from genohmm.methods import chromatin
from genohmm.model.data import Coded
from inputs import SAMPLE
from timing import print_header, print_row

MARKS = 10
SIMULATED_BINS = 100_000


def random_model(states: int, random: np.random.Generator) -> gh.HMM:
    """An empty state with most of the genome, and others that each have their own set of marks."""
    patterns = {(False,) * MARKS: None}
    while len(patterns) < states:
        patterns[tuple(random.random(MARKS) < 0.3)] = None
    strong, weak = (random.uniform(*span, (states, MARKS)) for span in [(0.4, 0.95), (0.001, 0.03)])
    lengths = np.append(100, np.exp(random.uniform(np.log(3), np.log(30), states - 1)))
    jumps = random.dirichlet(np.ones(states), states) + np.eye(states)[0] / 2
    np.fill_diagonal(jumps, 0)
    jumps /= jumps.sum(axis=1, keepdims=True)
    moves = jumps / lengths[:, None] + np.diag(1 - 1 / lengths)
    return gh.HMM(np.eye(states)[0], moves, gh.Bernoulli(np.where(list(patterns), strong, weak)))


def simulated(sizes: list[int], first_seed: int) -> None:
    print_header("True states", "Chosen")
    for states in sizes:
        seed = first_seed + states
        truth = random_model(states, np.random.default_rng(seed))
        bins = Coded.of(truth.simulate(SIMULATED_BINS, seed=seed).observations)
        part = MarkedChromosome("simulated", "chr1", tuple(map(str, range(MARKS))), bins)
        result = chromatin.learn(BinaryMarks((part,)), states="auto", seed=seed)
        print_row(states, result.model.n_states)


def copy_sample(work: Path) -> Path:
    return SAMPLE.folder(work, SAMPLE.bases["large"]) / "binary"


def optima(work: Path, seeds: int) -> None:
    print_header("Seed", "Log-likelihood with 10 states")
    for seed in range(1, seeds + 1):
        found = chromatin.learn(copy_sample(work), states=10, seed=seed)
        print_row(seed, f"{found.log_likelihood:,.1f}")


def sample(work: Path, seeds: int) -> None:
    print_header("Seed", "Seconds", "States", "Least recurrence")
    for seed in range(1, seeds + 1):
        start = time.perf_counter()
        found = chromatin.learn(copy_sample(work), states="auto", seed=seed)
        seconds = time.perf_counter() - start
        print_row(seed, f"{seconds:.1f}", found.model.n_states, f"{min(found.recurrence):.2f}")


def durations(work: Path) -> None:
    """Learns on the first half of the chromosome in both cell types, and scores the second."""
    parts = read_binary(copy_sample(work)).chromosomes
    middle = len(parts[0].bins) // 2
    seen = BinaryMarks(tuple(part.piece(0, middle) for part in parts))
    unseen = [part.piece(middle, len(part.bins)).bins for part in parts]
    print_header("Durations", "CPU seconds to learn", "CPU ms a pass", "Held-out log-likelihood")
    for explicit in (False, True):
        start = time.process_time()
        model = chromatin.learn(seen, states=10, durations=explicit).model
        learning, data = time.process_time() - start, model.prepare(unseen)
        expect(model, data)
        start = time.process_time()
        score = expect(model, data).log_likelihood
        one_pass = 1000 * (time.process_time() - start)
        print_row(explicit, f"{learning:.1f}", f"{one_pass:.0f}", f"{score:,.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["optima", "simulated", "sample", "durations"])
    parser.add_argument("--states", type=int, nargs="+", default=range(5, 16), help="to simulate")
    parser.add_argument("--first-seed", type=int, default=100, help="of the simulations")
    parser.add_argument("--seeds", type=int, default=3, help="runs on the sample")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        parts = {
            "optima": lambda: optima(Path(folder), options.seeds),
            "simulated": lambda: simulated(options.states, options.first_seed),
            "sample": lambda: sample(Path(folder), options.seeds),
            "durations": lambda: durations(Path(folder)),
        }
        for name in [options.part] if options.part else parts:
            parts[name]()
