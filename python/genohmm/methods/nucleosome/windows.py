"""A ridge regression on words, reading frames and covariates in windows of several widths.

A word and its reverse complement share a weight, so both strands give the same answer. In a sloped
window, which is the right side less the left, their weights are opposite: that tells poly(dT)
before a free region and poly(dA) after it from the other way round.
"""

from collections.abc import Sequence
from functools import cache
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from genohmm.io.sequences import Symbols
from genohmm.methods.nucleosome.maps import UNKNOWN, NucleosomeMap
from genohmm.methods.nucleosome.occupancy import Singles
from genohmm.methods.nucleosome.stretches import PROBE, PROBE_STEP, Stretch
from genohmm.model.checks import Floats
from genohmm.ranges import Positions
from genohmm.signal.regression import Moments
from genohmm.signal.smoothing import bell_kernel
from genohmm.signal.words import count_words, on_other_strand, word_codes

BIN = 10  # bases
WORD = 4  # letters
OPEN_FRAMES = (60, 100, 150, 300)  # codons without a stop

_WIDEST = 400  # the standard deviation of a window, in bases
_REACH = 3 * _WIDEST
_STOPS = ([48, 50, 56], [60, 28, 52])  # taa, tag, tga; and the same on the other strand
# Penalties on standardised features, chosen by cross-validation on yeast chrI and chrVI.
_WORD_PENALTY = {1: 2e4, 2: 2e4, 3: 2e4, 4: 4e4}
_FRAME_PENALTY, _COVARIATE_PENALTY = 2e3, 2e2
_LEAST_VARIANCE = 1e-4


class _Shape(NamedTuple):
    spread: int
    is_sloped: bool
    word_lengths: tuple[int, ...]


_SHAPES = (
    _Shape(15, False, (1, 2, 3)),
    _Shape(50, False, (1, 2, 3, 4)),
    _Shape(150, False, (1, 2, 3)),
    _Shape(_WIDEST, False, ()),
    _Shape(40, True, (1, 2, 3)),
    _Shape(120, True, (1, 2, 3)),
)


class Window(msgspec.Struct, frozen=True):
    """Weights to sum in each bin, and the kernel that then smooths the sums."""

    spread: Annotated[int, msgspec.Meta(ge=BIN, le=_WIDEST)]
    is_sloped: bool
    words: list[float]  # for a word with an N, then each of four letters
    tracks: list[float]  # for each of `OPEN_FRAMES`, then the covariates; zeros if sloped


class WindowScore(msgspec.Struct, frozen=True):
    """A score for each bin, which rises with occupancy."""

    windows: list[Window]
    intercept: float

    def fits(self, covariates: int) -> bool:
        sizes = (4**WORD + 1, len(OPEN_FRAMES) + 2 * covariates)
        return all((len(window.words), len(window.tracks)) == sizes for window in self.windows)

    def scores(self, stretch: Stretch) -> Floats:
        codes, tracks = _binned(stretch)
        weights = np.array([window.words for window in self.windows], np.float32).T.copy()
        sums = tracks @ np.array([window.tracks for window in self.windows], np.float32).T
        for column in codes.T:
            sums += weights.take(column, axis=0)
        total = np.full(len(sums) - 2 * _REACH // BIN, self.intercept)
        for window, own in zip(self.windows, sums.T, strict=True):
            kernel = _kernel(window.spread, window.is_sloped)
            total += np.correlate(_within_reach(own, kernel), kernel)
        return total


def fit_windows(folds: Sequence[Sequence[Stretch]], truth: NucleosomeMap) -> list[WindowScore]:
    """The score from all but each of the `folds`, and last the one from all of them."""
    pieces = [piece for fold in folds for piece in fold]
    background = count_words([piece.symbols() for piece in pieces], WORD, both_strands=True) + 1
    bases = [_word_basis(shape, background / background.sum()) for shape in _SHAPES]
    moments = []
    for fold in folds:
        first, *rest = (_moments(piece, bases, truth) for piece in fold)
        moments.append(sum(rest, first))
    total = sum(moments[1:], moments[0])

    tracks = [_FRAME_PENALTY] * len(OPEN_FRAMES) + [_COVARIATE_PENALTY] * 2 * len(
        pieces[0].covariates
    )
    groups = [
        [_WORD_PENALTY[k] for k in shape.word_lengths for _ in _strand_pairs(k, shape.is_sloped).T]
        + ([] if shape.is_sloped else tracks)
        for shape in _SHAPES
    ]
    penalties = np.concatenate(groups) * np.maximum(total.variances, _LEAST_VARIANCE)

    def score(own: Moments) -> WindowScore:
        coefficients = own.ridge(penalties)
        parts = np.split(coefficients, np.cumsum([len(group) for group in groups])[:-1])
        windows = [
            Window(
                shape.spread,
                shape.is_sloped,
                (basis @ part[: basis.shape[1]]).tolist(),
                [0.0] * len(tracks) if shape.is_sloped else part[basis.shape[1] :].tolist(),
            )
            for shape, basis, part in zip(_SHAPES, bases, parts, strict=True)
        ]
        return WindowScore(windows, float(-coefficients @ total.means))

    return [*(score(total - left_out) for left_out in moments), score(total)]


def at_probes(stretch: Stretch, by_bin: np.ndarray) -> np.ndarray:
    """Of a value for each bin of `stretch`, those at the centres of the probes that lie in it."""
    return by_bin[PROBE // 2 // BIN :: PROBE_STEP // BIN][: len(stretch.probe_starts())]


def _moments(piece: Stretch, bases: Sequence[Singles], truth: NucleosomeMap) -> Moments:
    codes, tracks = _binned(piece)
    cells = codes + (4**WORD + 1) * np.arange(len(codes))[:, None]
    counts = np.bincount(cells.ravel(), minlength=(4**WORD + 1) * len(codes))
    counts = counts.reshape(len(codes), -1).astype(np.float32)
    features = []
    for shape, basis in zip(_SHAPES, bases, strict=True):
        columns = counts @ basis if shape.is_sloped else np.hstack([counts @ basis, tracks])
        kernel = _kernel(shape.spread, shape.is_sloped)
        windows = sliding_window_view(_within_reach(columns, kernel), len(kernel), axis=0)
        features.append(kernel @ at_probes(piece, windows).mT)
    labels = truth.probe_labels(piece)[: len(features[0])]
    return Moments.of(np.hstack(features)[labels != UNKNOWN], labels[labels != UNKNOWN])


def _binned(stretch: Stretch) -> tuple[np.ndarray, Singles]:
    """For each bin of `stretch` and of `_REACH` around it: its words' codes, and its tracks."""
    before, after = _REACH, _REACH + -len(stretch) % BIN
    codes = word_codes(stretch.symbols(before + WORD // 2, after + WORD // 2 - 1), WORD)
    starts = np.arange(stretch.start - before, stretch.end + after, BIN)
    context = 3 * (max(OPEN_FRAMES) + 2)
    symbols = stretch.symbols(before + context, after + context)
    codons = _open_frames(symbols, starts - starts[0] + context + BIN // 2)
    frames = codons[:, None] >= np.array(OPEN_FRAMES)
    tracks = np.hstack([frames, stretch.covariate_columns(starts, BIN)], dtype=np.float32)
    return codes.reshape(-1, BIN), tracks


def _open_frames(symbols: Symbols, positions: Positions) -> Positions:
    """The most codons without a stop or an N around each position, in any of the six frames."""
    codes, longest = word_codes(symbols, 3), np.zeros(len(positions), np.int64)
    for stops in _STOPS:
        is_stop = np.isin(np.arange(-1, 64), [-1, *stops]).take(codes)
        for frame in range(3):
            closed = np.flatnonzero(np.r_[True, is_stop[frame::3], True])
            lengths = np.diff(closed).repeat(np.diff(closed)) - 1
            np.maximum(longest, lengths[(positions - frame) // 3 + 1], out=longest)
    return longest


@cache
def _kernel(spread: int, is_sloped: bool) -> Singles:
    weights = bell_kernel(spread / BIN)
    if is_sloped:
        weights *= (np.arange(len(weights)) - len(weights) // 2) * BIN / spread
    return weights.astype(np.float32)


def _within_reach(by_bin: np.ndarray, kernel: Singles) -> np.ndarray:
    spare = _REACH // BIN - len(kernel) // 2
    return by_bin[spare : len(by_bin) - spare]


def _word_basis(shape: _Shape, background: Floats) -> Singles:
    """(1 + 4**WORD, features): what a word adds to each feature. One with an N is average."""
    words, columns = np.arange(4**WORD), [np.empty((4**WORD, 0))]
    for k in shape.word_lengths:
        inner = [words // 4**shift % 4**k for shift in range(WORD - k + 1)]
        columns.append(_strand_pairs(k, shape.is_sloped)[inner].mean(axis=0))
    basis = np.hstack(columns)
    return np.vstack([np.zeros(basis.shape[1]), basis - background @ basis], dtype=np.float32)


def _strand_pairs(k: int, is_sloped: bool) -> Floats:
    """(4**k, pairs): each word plus, or else less, its reverse complement."""
    words, own = np.arange(4**k), np.eye(4**k)
    partners = on_other_strand(words)
    sign, is_first = (-1, words < partners) if is_sloped else (1, words <= partners)
    pairs: Floats = (own + sign * own[partners])[:, is_first]
    return pairs
