"""The three recipes: the paper's, and the defaults for probes and for coverage."""

import warnings
from dataclasses import dataclass
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from genohmm.errors import InputError, InputWarning
from genohmm.fit.em import Fit
from genohmm.methods.expression.caller import Caller, Method, SavedNetwork, Settings
from genohmm.methods.expression.examples import Examples, collect_examples
from genohmm.methods.expression.hybrid import believable_exons, fit_hybrid
from genohmm.methods.expression.shadow import fit_beside_shadow
from genohmm.methods.expression.sites import Signal
from genohmm.methods.expression.sources import Labels
from genohmm.methods.expression.topologies import SHORTEST_RUN
from genohmm.model.checks import Floats, one_of, whole_number
from genohmm.model.emissions.symbols import Markov
from genohmm.model.hmm import HMM
from genohmm.progress import Progress
from genohmm.signal.regions import equal_runs
from genohmm.signal.spans import Spans

BINS = 15
_PAPER_RANGE = (-50.0, 50.0)
_NO_BREAK = 2**32
_PROBES_IN_A_BREAK = 40


@dataclass(frozen=True)
class Recipe:
    method: Method
    order: int | None
    shadow_updates: int

    def __post_init__(self) -> None:
        one_of("method", self.method, get_args(Method))
        whole_number("the order", self.order or 0, 0, 3)
        whole_number("the number of shadow updates", self.shadow_updates, 0, 10_000)


class Fitted(NamedTuple):
    caller: Caller
    fit: Fit[HMM]
    doubted: Spans
    """Where the signal contradicts the annotation."""


def fit_caller(
    signal: Signal, labels: Labels, within: Spans, recipe: Recipe, seed: int, progress: Progress
) -> Fitted:
    """Train on the labels in `within` alone."""
    random, is_paper = np.random.default_rng(seed), recipe.method == "paper"
    progress("Reading", 0)
    if signal.score == "coverage" and not is_paper:
        if recipe.order is not None:
            raise InputError("on coverage, --order needs --method paper")
        return _fit_coverage(signal, labels.exons, within & signal.measured, random, progress)
    if is_paper and labels.spliced_genes is not None:
        if len(within & labels.spliced_genes & signal.measured):
            within &= labels.spliced_genes
        else:
            message = "no spliced gene overlaps the data, so training uses all of them"
            warnings.warn(message, InputWarning, stacklevel=2)
    examples = collect_examples(signal, within, random, every_bin=True)
    is_exon, scores = examples.labels(signal, labels.exons), examples.sites.value
    edges = _paper_edges(signal, scores) if is_paper else _even_edges(scores, is_exon)
    max_gap = _NO_BREAK if is_paper else _PROBES_IN_A_BREAK * signal.step
    lengths, symbols = examples.lengths(max_gap), np.searchsorted(edges, scores)
    known = _producible(signal, examples, is_exon, lengths) if is_paper else is_exon.astype(np.int8)
    order, bins = int(is_paper) if recipe.order is None else recipe.order, len(edges) + 1
    model, fit, doubted = fit_beside_shadow(
        Markov(np.full((1, bins**order, bins), 1 / bins)),
        symbols,
        known,
        lengths,
        borders=is_paper,
        updates=recipe.shadow_updates,
        progress=progress,
    )
    settings = Settings(
        method=recipe.method,
        score=signal.score,
        edges=edges.tolist(),
        counts=_class_counts(symbols, is_exon, bins),
        max_gap=max_gap,
        converged=fit.converged,
    )
    return Fitted(Caller.new(model, settings), fit, examples.sites[doubted].joined())


def _fit_coverage(
    signal: Signal, exons: Spans, within: Spans, random: np.random.Generator, progress: Progress
) -> Fitted:
    examples = collect_examples(signal, within, random, with_features=True)
    exons &= examples.within
    believed = believable_exons(examples, exons)
    is_exon, scores = examples.labels(signal, believed), examples.sites.value
    hybrid = fit_hybrid(examples, is_exon, believed, random, progress)
    edges = _paper_edges(signal, scores)
    settings = Settings(
        method="default",
        score=signal.score,
        edges=edges.tolist(),
        counts=_class_counts(np.searchsorted(edges, scores), is_exon, BINS),
        max_gap=0,
        network=SavedNetwork.of(hybrid.network),
        threshold=hybrid.threshold,
        least_peak=hybrid.least_peak,
        converged=hybrid.fit.converged,
    )
    calls = hybrid.calls
    doubted = Spans.union([exons[~exons.overlaps(calls)], calls[~calls.overlaps(exons)]])
    return Fitted(Caller.new(hybrid.fit.model, settings), hybrid.fit, doubted)


def _paper_edges(signal: Signal, scores: NDArray[np.floating]) -> Floats:
    """Of thirteen equal bins, which have one more on each side."""
    low, high = _PAPER_RANGE
    if signal.score == "difference":
        if np.mean((scores > low) & (scores < high)) > 0.2:
            return np.linspace(low, high, BINS - 1)
        message = f"most PM - MM scores lie beyond {high:g}, so the bins were scaled to the data"
        warnings.warn(message, InputWarning, stacklevel=2)
    if signal.score == "coverage":
        return np.linspace(
            0, np.quantile(scores[scores > 0], 0.98) if scores.any() else 1, BINS - 1
        )
    low, high = np.quantile(scores, [0.02, 0.98])
    return np.linspace(low, high, BINS - 1)


def _even_edges(scores: NDArray[np.floating], is_exon: NDArray[np.bool_]) -> Floats:
    """Of bins that are equally full if both classes count the same."""
    weights = np.where(is_exon, 1 / is_exon.mean(), 1 / (1 - is_exon.mean()))
    shares = np.arange(1, BINS) / BINS
    return np.unique(np.quantile(scores, shares, weights=weights, method="inverted_cdf"))


def _class_counts(
    symbols: NDArray[np.intp], is_exon: NDArray[np.bool_], bins: int
) -> tuple[list[int], list[int]]:
    silent, expressed = np.bincount(symbols + bins * is_exon, minlength=2 * bins).reshape(2, -1)
    return silent.tolist(), expressed.tolist()


def _producible(
    signal: Signal, examples: Examples, is_exon: NDArray[np.bool_], lengths: NDArray[np.int64]
) -> NDArray[np.int8]:
    """The labels, with -1 for runs too short to pass through the border states."""
    labels = is_exon.astype(np.int8)
    runs = equal_runs(labels, lengths)
    short = runs.select(runs.lengths < SHORTEST_RUN)
    if not len(short.first):
        return labels
    labels[short.positions()] = -1
    cause = (
        f"the paper's topology needs {SHORTEST_RUN} probes or bins in a row with one label, but "
        f"{len(short.first):,} exon(s) or gap(s) have fewer, the first at "
        f"{signal.axis.describe(examples.sites.start[short.first[0]])}"
    )
    if not (labels == 0).any() or not (labels == 1).any():
        raise InputError(f"{cause}, and no longer one is left; use the default method")
    warnings.warn(f"{cause}; they count as unlabelled", InputWarning, stacklevel=2)
    return labels
