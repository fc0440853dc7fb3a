"""The default for coverage: a network scores each bin, and a chain of two states joins them up."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from genohmm.fit.constraints import Constraints
from genohmm.fit.em import Fit, fit_em
from genohmm.methods.expression.caller import calls_above
from genohmm.methods.expression.examples import Examples
from genohmm.methods.expression.topologies import EXPRESSED, core_topology
from genohmm.metrics.segments import accuracy
from genohmm.model.emissions.continuous import Gaussian
from genohmm.model.hmm import HMM
from genohmm.progress import Progress
from genohmm.signal.network import Network, Singles, fit_network, mean_network
from genohmm.signal.regions import equal_runs
from genohmm.signal.spans import Spans, Steps

_NETWORKS = 4
_STRETCHES = 40
_STAY = 0.65
_SHORT_RUN = 30  # bins; up to here a run's weight grows with its length, and then with the root
_CUT_OFFS = np.arange(2, 19) / 20


class Hybrid(NamedTuple):
    network: Network
    fit: Fit[HMM]
    threshold: float
    least_peak: float
    calls: Spans
    """On the examples, each by networks that were not trained on it."""


def believable_exons(examples: Examples, exons: Spans) -> Spans:
    """Without the exons of silent genes, where there is background to mistake for them."""
    sites, between = examples.sites, examples.within - exons
    depth = Steps(sites.start, sites.end, np.expm1(sites.value))
    if not len(between):
        return exons
    means = depth.sums(between) / between.lengths
    background = np.quantile(means, 0.5, weights=between.lengths, method="inverted_cdf")
    own = depth.sums(exons) / exons.lengths
    is_silent = (own > 0) & (own < 2 * background)
    return exons if is_silent[own > 0].all() else exons[~is_silent]


def fit_hybrid(
    examples: Examples,
    is_exon: NDArray[np.bool_],
    exons: Spans,
    random: np.random.Generator,
    progress: Progress,
) -> Hybrid:
    """The chain and the cut-offs learn from log-odds that are out of sample, as new data's are."""
    assert examples.features is not None
    lengths = examples.lengths(max_gap=0)
    network, log_odds = _cross_fitted(examples.features, is_exon, lengths, random, progress)
    progress("Training the chain", 0)
    fit = _fit_chain(log_odds, is_exon, lengths)
    posterior = fit.model.class_posterior(log_odds, lengths)[:, EXPRESSED]
    curve = Steps(examples.sites.start, examples.sites.end, posterior)
    threshold, least_peak = _best_cut_offs(curve[posterior > _CUT_OFFS[0]], exons)
    return Hybrid(network, fit, threshold, least_peak, calls_above(curve, threshold, least_peak))


def _cross_fitted(
    features: Singles,
    is_exon: NDArray[np.bool_],
    lengths: NDArray[np.int64],
    random: np.random.Generator,
    progress: Progress,
) -> tuple[Network, Singles]:
    """The mean of networks that each leave some stretches out, and the log-odds of those."""
    runs = equal_runs(is_exon, lengths)
    sizes = runs.lengths
    # A few long untranslated regions would otherwise outweigh all the short exons.
    importance = np.repeat(np.maximum(sizes, _SHORT_RUN) ** -0.5, sizes)
    folds = np.arange(len(features)) * _STRETCHES // len(features) % _NETWORKS
    steps = int(np.clip(len(features) // 100, 800, 3000))
    networks, log_odds = [], np.empty(len(features), np.float32)
    for fold in range(_NETWORKS):
        progress("Training", fold / _NETWORKS)
        left_out = folds == fold
        networks.append(fit_network(features, is_exon, importance * ~left_out, random, steps=steps))
        log_odds[left_out] = networks[-1].log_odds(features[left_out])
    return mean_network(networks), log_odds


def _fit_chain(
    log_odds: Singles, is_exon: NDArray[np.bool_], lengths: NDArray[np.int64]
) -> Fit[HMM]:
    """Only the two means are learned, which calibrates the log-odds.

    The network has seen each bin's neighbours already, so a chain that stays in its state as long
    as exons do would count them twice, and lose the short exons.
    """
    model, _ = core_topology(borders=False).build(Gaussian([-1.0, 1.0], [2.5, 2.5]))
    return fit_em(
        model.replace(transitions=[[_STAY, 1 - _STAY], [1 - _STAY, _STAY]]),
        log_odds,
        tol=1e-5 * len(log_odds),
        labels=is_exon.astype(np.int8),
        lengths=lengths,
        constraints=Constraints(fixed=["start", "transitions", "variances"]),
        conditional=True,
    )


def _best_cut_offs(curve: Steps, exons: Spans) -> tuple[float, float]:
    """For the sum of base and segment F1, averaged over neighbouring cut-offs against noise."""
    scores = np.zeros((len(_CUT_OFFS),) * 2)
    for row, column in zip(*np.triu_indices(len(_CUT_OFFS)), strict=True):
        found = accuracy(calls_above(curve, _CUT_OFFS[row], _CUT_OFFS[column]), exons)
        scores[row, column] = found.base_f1 + found.segment_f1
    scores += np.tril(scores.diagonal()[:, None] * np.ones_like(scores), -1)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(scores, 1, "edge"), (3, 3))
    row, column = np.unravel_index(windows.sum(axis=(2, 3)).argmax(), scores.shape)
    return float(_CUT_OFFS[row]), float(_CUT_OFFS[column])
