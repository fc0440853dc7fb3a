"""A weight for each dinucleotide at each distance from the dyad, which holds the 10-bp period."""

from collections.abc import Sequence
from typing import Self

import msgspec
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from genohmm.methods.nucleosome.maps import UNKNOWN, NucleosomeMap
from genohmm.methods.nucleosome.occupancy import Singles
from genohmm.methods.nucleosome.stretches import Stretch
from genohmm.ranges import Positions
from genohmm.signal.regression import Moments, fit_logistic
from genohmm.signal.words import on_other_strand, word_codes

REACH = 80  # bases on each side of the dyad

_DECOYS = 4  # random positions for each dyad
_PENALTY = 2e3  # chosen by cross-validation on yeast chrI and chrVI
_JOINED = 5  # dinucleotides that are scored by one look-up
_SCORED_AT_ONCE = 1 << 14


class DyadProfile(msgspec.Struct, frozen=True):
    """The log-odds ratio of a dyad at a base, from the sequence around it."""

    weights: list[float]  # (REACH, 16), up to the dyad; the other half is its reverse complement
    intercept: float

    def fits(self) -> bool:
        return len(self.weights) == 16 * REACH

    @property
    def table(self) -> Singles:
        """(2 * REACH, 16): both halves."""
        half = np.array(self.weights, np.float32).reshape(REACH, 16)
        return np.vstack([half, on_other_strand(half[::-1])])

    def scores(self, stretch: Stretch) -> Singles:
        """For each base."""
        words = np.arange(4 ** (_JOINED + 1))
        groups = self.table.reshape(-1, _JOINED, 16)
        tables = np.zeros((len(groups), 1 + len(words)), np.float32)
        for place in range(_JOINED):
            tables[:, 1:] += groups[:, place, words // 4 ** (_JOINED - 1 - place) % 16]
        codes = word_codes(stretch.symbols(REACH, REACH), _JOINED + 1)
        scores = np.full(len(stretch), self.intercept, np.float32)
        for first in range(0, len(scores), _SCORED_AT_ONCE):
            block = scores[first : first + _SCORED_AT_ONCE]
            near = codes[first : first + len(block) + 2 * REACH].astype(np.intp)
            for group, table in enumerate(tables):
                block += table.take(near[group * _JOINED :][: len(block)], mode="clip")
        return scores

    def calibrated(self, slope: float, intercept: float) -> Self:
        return type(self)([slope * weight for weight in self.weights], intercept)


def fit_profiles(
    folds: Sequence[Sequence[Stretch]], truth: NucleosomeMap, seed: int
) -> list[DyadProfile]:
    """The profile from all but each of the `folds`, and last the one from all of them.

    Each tells dyads from random positions by ridge regression. Its scale comes from the folds that
    were left out, so a map whose dyads owe little to the sequence gets a nearly flat profile.
    """
    random = np.random.default_rng(seed)
    examples = [[_examples(piece, truth, random) for piece in fold] for fold in folds]
    words = [np.concatenate([own for own, _ in fold]) for fold in examples]
    is_dyad = [np.concatenate([own for _, own in fold]) for fold in examples]
    moments = [Moments.of(_counts(w), d) for w, d in zip(words, is_dyad, strict=True)]
    total = sum(moments[1:], moments[0])
    tables = [
        own.ridge(_PENALTY).reshape(REACH, 16) for own in [*(total - m for m in moments), total]
    ]
    # An N then scores as the average dinucleotide.
    shares = total.means.reshape(REACH, 16) / 2
    profiles = [
        DyadProfile((table - (table * shares).sum(axis=1, keepdims=True)).ravel().tolist(), 0.0)
        for table in tables
    ]
    held_out = [
        np.pad(profile.table, ((0, 0), (1, 0)))[np.arange(2 * REACH), own].sum(axis=1)
        for profile, own in zip(profiles, words, strict=False)
    ]
    outcome = np.concatenate(is_dyad)
    scale = fit_logistic(np.concatenate(held_out)[:, None], outcome, ridge=1e-2)
    intercept = scale.intercept - float(np.log(outcome.sum() / (~outcome).sum()))
    return [profile.calibrated(float(scale.coefficients[0]), intercept) for profile in profiles]


def _examples(
    piece: Stretch, truth: NucleosomeMap, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The dinucleotides' codes around the dyads and the decoys, and which are the dyads."""
    dyads = truth.dyads(piece)
    everywhere: Positions = np.arange(piece.start, piece.end)
    mapped = everywhere[truth.labels(piece, everywhere) != UNKNOWN]
    positions = np.r_[dyads, random.choice(mapped if len(mapped) else dyads, _DECOYS * len(dyads))]
    codes = word_codes(piece.symbols(REACH, REACH), 2).astype(np.uint8)
    around = sliding_window_view(codes, 2 * REACH)[positions - piece.start]
    return around, np.arange(len(positions)) < len(dyads)


def _counts(codes: np.ndarray) -> np.ndarray:
    """(examples, REACH * 16): each dinucleotide at each distance, on both strands."""
    forward = np.eye(17, 16, k=-1, dtype=np.uint8)
    left = forward.take(codes[:, :REACH], axis=0)
    right = on_other_strand(forward).take(codes[:, : REACH - 1 : -1], axis=0)
    return (left + right).reshape(len(codes), 16 * REACH)
