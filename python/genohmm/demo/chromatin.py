"""Chromatin states learned from simulated marks, and scored against the states that made them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import genohmm as gh
from genohmm.io.binary import BinaryMarks, MarkedChromosome
from genohmm.methods import chromatin
from genohmm.metrics.pairing import best_pairs
from genohmm.model.data import Coded
from genohmm.progress import Progress, silent
from genohmm.report.chromatin import write_state_files
from genohmm.report.folder import OutputFolder

BINS = 200_000
MARKS = ("H3K4me3", "H3K27ac", "H3K4me1", "H3K36me3", "H3K27me3", "H3K9me3")
# Each state's mean length in bins, the weight of each state after it, and its marks' probabilities.
STATES = {
    "Promoter": (7, (0, 5, 3, 1, 0, 1), (0.90, 0.70, 0.25, 0.02, 0.03, 0.01)),
    "Enhancer": (6, (2, 0, 3, 1, 0, 5), (0.06, 0.45, 0.75, 0.05, 0.02, 0.01)),
    "Transcribed": (60, (1, 4, 0, 0, 0, 4), (0.01, 0.02, 0.05, 0.45, 0.01, 0.02)),
    "Polycomb": (40, (1, 1, 0, 0, 0, 6), (0.03, 0.01, 0.04, 0.01, 0.50, 0.02)),
    "Heterochromatin": (50, (0, 0, 1, 0, 0, 9), (0.01, 0.01, 0.01, 0.03, 0.03, 0.40)),
    "Quiescent": (120, (3, 4, 1, 2, 1, 0), (0.002, 0.004, 0.01, 0.01, 0.01, 0.01)),
}


@dataclass(frozen=True)
class Scored:
    """Learned states, and how they do on simulated bins that the fit never saw."""

    learned: chromatin.LearnedStates
    confusion: NDArray[np.int64]
    """Bins by true state and by the learned state that matches it, in the same order."""
    matches: list[str]
    best_accuracy: float
    """What the true parameters score."""

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / self.confusion.sum())


def true_model() -> gh.HMM:
    """The model that the marks are drawn from."""
    lengths, weights, probs = (np.array(column) for column in zip(*STATES.values(), strict=True))
    leaving = weights / weights.sum(axis=1, keepdims=True) / lengths[:, None]
    transitions = leaving + np.diag(1 - 1 / lengths)
    return gh.HMM(lengths / lengths.sum(), transitions, gh.Bernoulli(probs), names=list(STATES))


def run(*, seed: int = 1, progress: Progress = silent) -> Scored:
    """Simulate marks, learn states from half of them, and score those on the other half."""
    truth = true_model()
    states, marks = truth.simulate(2 * BINS, seed=seed)
    bits = 1 << np.arange(len(MARKS))
    every_row = (np.arange(2 * bits[-1])[:, None] & bits > 0).astype(np.uint8)
    bins = Coded((marks[:BINS] @ bits).astype(np.uint8), every_row)
    data = BinaryMarks((MarkedChromosome("simulated", "chr1", MARKS, bins),))
    learned = chromatin.learn(data, states=truth.n_states, seed=seed, progress=progress)

    distances = abs(truth.emission.probs[:, None] - learned.model.emission.probs).sum(axis=2)
    _, matches = best_pairs(-distances)
    confusion = np.zeros(distances.shape, np.int64)
    np.add.at(confusion, (states[BINS:], learned.model.decode(marks[BINS:]).states), 1)
    best = np.mean(truth.decode(marks[BINS:]).states == states[BINS:])
    return Scored(learned, confusion[:, matches], [learned.names[m] for m in matches], float(best))


def write(result: Scored, folder: OutputFolder) -> str:
    """Write what `chromatin learn` would, and the score."""
    headline = write_state_files(result.learned, folder, posteriors=False)
    folder.summary.update(accuracy=result.accuracy, accuracy_of_true_model=result.best_accuracy)
    score = (
        f"On {BINS:,} simulated bins that the fit never saw, {result.accuracy:.2%} get their true "
        f"state; the true parameters get {result.best_accuracy:.2%}."
    )
    if folder.wants_report:
        from genohmm.report.chromatin_page import write_report
        from genohmm.report.heat_map import confusion_figure
        from genohmm.report.page import Section

        text = f"The marks were drawn from {len(STATES)} known states. {score}"
        figure = confusion_figure(result.confusion, list(STATES), result.matches)
        write_report(result.learned, folder, [Section("Against the truth", text, [figure])])
    return f"Chromatin states from simulated marks: {headline}\n{score}"
