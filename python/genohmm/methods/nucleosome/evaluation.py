"""`nucleosome evaluate`: accuracy on DNA that was held out of training."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from genohmm.display import Result
from genohmm.errors import InputError
from genohmm.io.chromosomes import shared_chromosomes, some
from genohmm.io.frames import takes_tables
from genohmm.io.listed import File, Listed, listed
from genohmm.methods.nucleosome.maps import COVERED, FREE, MAX_GAP, UNKNOWN
from genohmm.methods.nucleosome.occupancy import Occupancy, segments_of
from genohmm.methods.nucleosome.paper import (
    FIRST_BIN,
    Components,
    EmissionName,
    fit_components,
    without_chain,
)
from genohmm.methods.nucleosome.prediction import DRAWS, apply
from genohmm.methods.nucleosome.stretches import PROBE, PROBE_STEP, SignalTrack, Stretch
from genohmm.methods.nucleosome.training import Method, Trained, Trainer, read_mapped_genome
from genohmm.metrics.classification import Roc, confusion, roc_curve
from genohmm.metrics.validation import cross_validate
from genohmm.model.checks import Floats
from genohmm.progress import Progress, silent
from genohmm.signal.regions import true_runs

BASELINE = "plain logistic"
LEVELS = ("probe", "131 bp")

_WINDOW_PROBES = 5  # they span 130 bases
_MARGIN_PROBES = 10  # so that no nucleosome lies in both a block and its training data


@dataclass(frozen=True, repr=False)
class Evaluation(Result):
    """Held-out predictions beside the truth. Arrays have a value for each probe, end to end."""

    trained: Trained
    """On all that was open to training."""
    components: Components
    """Of the baseline, on the same."""
    sizes: dict[str, int]
    """Of the chromosomes that were scored."""
    probes: list[int]
    """How many each of them has."""
    truth: NDArray[np.int8]
    """1 in a nucleosome, 0 outside and -1 if unknown."""
    scores: dict[str, Floats]
    """By method, ours first. NaN where one has no value."""

    def by_chromosome(self, values: np.ndarray) -> dict[str, Occupancy]:
        parts = np.split(values.astype(np.float32), np.cumsum(self.probes)[:-1])
        tracks = [Occupancy(FIRST_BIN, PROBE_STEP, part) for part in parts]
        return dict(zip(self.sizes, tracks, strict=True))

    @cached_property
    def occupancy(self) -> dict[str, Occupancy]:
        return self.by_chromosome(next(iter(self.scores.values())))

    @cached_property
    def segments(self) -> pl.DataFrame:
        return segments_of(self.occupancy, self.sizes)

    def roc(self, method: str, level: str = LEVELS[0]) -> Roc | None:
        """With free DNA as the positive class; None if the method scores one class only."""
        is_free, scores = self._scored(method, level)
        return None if is_free.all() or not is_free.any() else roc_curve(is_free, -scores)

    @cached_property
    def metrics(self) -> pl.DataFrame:
        """A row for each level and method. Sensitivity is to free DNA, as in the paper."""
        rows = []
        for level, method in itertools.product(LEVELS, self.scores):
            is_free, scores = self._scored(method, level)
            counts, roc = (
                confusion(is_free, scores < self._cutoffs[method]),
                self.roc(method, level),
            )
            rows.append(
                {
                    "method": method,
                    "level": level,
                    "n": len(scores),
                    "auc": roc.auc if roc else np.nan,
                    "sensitivity": counts.sensitivity,
                    "specificity": counts.specificity,
                    "predicted_nucleosome_share": 1 - counts.predicted_share,
                    "true_nucleosome_share": 1 - confusion(is_free, is_free).predicted_share,
                }
            )
        return pl.DataFrame(rows).fill_nan(None)

    @property
    def auc(self) -> float:
        """Of our method, by probe."""
        return float(self.metrics["auc"][0])

    @cached_property
    def agreement(self) -> pl.DataFrame:
        """For each pair of methods, how they call the 131-bp windows that both score."""
        rows = []
        for first, second in itertools.combinations(self.scores, 2):
            margins = np.array(
                [self._windows(self.scores[m]) - self._cutoffs[m] for m in (first, second)]
            )
            counts = confusion(*(margins[:, ~np.isnan(margins).any(axis=0)] < 0))
            rows.append((first, second, *counts, 1 - counts.accuracy))
        names = ["both_free", "only_second_free", "only_first_free", "both_nucleosome", "mismatch"]
        return pl.DataFrame(rows, ["first", "second", *names], orient="row").fill_nan(None)

    @cached_property
    def _cutoffs(self) -> dict[str, float]:
        """A half for probabilities; else what calls as much DNA free as truly is."""
        share = np.mean(self.truth[self.truth != UNKNOWN] == FREE)
        return {
            method: float(np.nanquantile(scores, share))
            if (abs(scores - 0.5) > 0.501).any()
            else 0.5
            for method, scores in self.scores.items()
        }

    def _scored(self, method: str, level: str) -> tuple[NDArray[np.bool_], Floats]:
        truth, scores = np.where(self.truth == UNKNOWN, np.nan, self.truth), self.scores[method]
        if level != LEVELS[0]:
            truth, scores = self._windows(truth), self._windows(scores)
        decided = (abs(truth - COVERED / 2) > 0) & ~np.isnan(scores)
        return truth[decided] < COVERED / 2, scores[decided]

    def _windows(self, values: Floats) -> Floats:
        """The mean of five probes in a row, of which one may be missing."""
        parts = np.split(values, np.cumsum(self.probes)[:-1])
        parts = [part for part in parts if len(part) >= _WINDOW_PROBES]
        sums, known = (
            np.concatenate(
                [[], *(np.convolve(of(p), np.ones(_WINDOW_PROBES), "valid") for p in parts)]
            )
            for of in (np.nan_to_num, np.isfinite)
        )
        return np.where(known >= _WINDOW_PROBES - 1, sums / np.maximum(known, 1), np.nan)


@takes_tables
def evaluate(
    genome: File,
    map: File,
    *,
    depleted: bool = False,
    method: Method = "default",
    covariates: Listed = (),
    compare: Listed = (),
    test: Listed = (),
    folds: int = 10,
    components: int = 10,
    emission: EmissionName = "logistic",
    draws: int = DRAWS,
    max_gap: int = MAX_GAP,
    seed: int = 1,
    progress: Progress = silent,
) -> Evaluation:
    """Scores a method, and the chainless baseline, on probes labelled at their centres.

    It holds out the `test` chromosomes or, without any, each of `folds` contiguous blocks in turn.
    `compare` lists other tools' tracks of occupancy. The rest is as for `train` and `predict`.
    """
    test, compare = listed(test), listed(compare)
    chromosomes, truth = read_mapped_genome(genome, map, depleted, covariates, max_gap)
    trainer = Trainer(chromosomes, truth, method, components, emission, seed)
    mapped = [own.chrom for own in chromosomes]
    if unknown := [name for name in test if name not in mapped]:
        raise InputError(f"cannot test on {some(unknown)}: genome and map share {some(mapped)}")
    training = [own for own in chromosomes if own.chrom not in test]
    if not training:
        raise InputError(
            "every mapped chromosome is a test chromosome, so none is left to train on"
        )
    tested = [own for own in chromosomes if own.chrom in (test or mapped)]
    labels = np.concatenate([truth.probe_labels(own) for own in tested])
    truth.check_classes(labels)
    others = [_probe_means(path, tested, genome) for path in compare]
    probes = [len(own.probe_starts()) for own in tested]

    def fit(stretches: Sequence[Stretch]) -> tuple[Trained, Components]:
        trained = trainer.train(stretches)
        pieces = truth.training_pieces(stretches)
        return trained, trained.components or fit_components(pieces, truth, components)

    def score(fitted: tuple[Trained, Components], stretches: Sequence[Stretch]) -> Floats:
        trained, baseline = fitted
        # A probe's centre lies past the stretch in which it starts.
        longer = [own.between(own.start, own.end + PROBE) for own in stretches]
        ours = apply(trained.model, trained.predictor, longer, draws, seed)[0]
        parts = [
            [
                track.at(own.probe_starts() + PROBE // 2),
                without_chain(baseline.regression, own).values,
            ]
            for own, track in zip(stretches, ours, strict=True)
        ]
        return np.hstack(parts, dtype=np.float64).T

    def stretches_of(chosen: NDArray[np.bool_]) -> list[Stretch]:
        masks = np.split(chosen, np.cumsum(probes)[:-1])
        return [
            own.between(PROBE_STEP * first, PROBE_STEP * stop)
            for own, mask in zip(tested, masks, strict=True)
            for first, stop in zip(*true_runs(mask), strict=True)
        ]

    progress("Training", 0)
    final = fit(training)
    if test:
        held_out = score(final, tested)
    else:
        # Blocks share out the labelled probes, since a map may cover little of its chromosomes.
        rank = (np.cumsum(labels != UNKNOWN) - 1).clip(0)
        held_out = cross_validate(
            int(rank[-1]) + 1,
            folds,
            lambda usable: fit(stretches_of(usable[rank])),
            lambda fitted, block: score(
                fitted, stretches_of((rank >= block.start) & (rank < block.stop))
            ),
            margin=_MARGIN_PROBES,
            progress=progress,
        )
    names = [method, BASELINE, *(Path(path).name for path in compare)]
    if len(set(names)) < len(names):
        names[2:] = (f"{number}: {path}" for number, path in enumerate(compare, 1))
    scores = dict(zip(names, [*held_out.T, *others], strict=True))
    return Evaluation(*final, {own.chrom: len(own) for own in tested}, probes, labels, scores)


def _probe_means(path: File, chromosomes: Sequence[Stretch], genome: object) -> Floats:
    track = SignalTrack(path)
    shared_chromosomes([own.chrom for own in chromosomes], genome, track.sizes, path)
    means = []
    for own in chromosomes:
        starts = own.probe_starts()
        means.append(np.full(len(starts), np.nan))
        if track.has(own.record, genome):
            sums, bases = track.sums(own.chrom, starts, starts + PROBE)
            np.divide(sums, bases, out=means[-1], where=bases > 0)
    if np.isnan(joined := np.concatenate(means)).all():
        raise InputError.at(path, "it has no value on any probe that is scored")
    return joined
