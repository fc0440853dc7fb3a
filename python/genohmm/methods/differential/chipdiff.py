"""ChIPDiff as published: putative sites, the integrated emission, and Baum-Welch on transitions.

With u the log of the fold change, a state's emission is the posterior mass of its range of u over
the prior mass. Columns are |u| <= ln tau, u > ln tau and u < -ln tau.
"""

from collections.abc import Callable

import numpy as np
from numpy.polynomial.legendre import leggauss
from numpy.typing import NDArray

from genohmm.errors import InputError
from genohmm.fit.em import Fit, fit_em
from genohmm.fit.prior import Prior
from genohmm.io.libraries import Libraries
from genohmm.model.checks import Floats
from genohmm.model.data import Coded
from genohmm.model.emissions.external import Precomputed
from genohmm.model.hmm import HMM
from genohmm.ranges import offsets
from genohmm.signal.folds import STATES
from genohmm.signal.regions import Runs, true_runs

_NODES = 32
_REACH = 30.0  # widths from its peak, beyond which a log-concave density has no mass that counts
_BLOCK_ROWS = 2048


def chipdiff(
    counts: NDArray[np.int32], libraries: Libraries, tau: float, eta: float, most: int, seed: int
) -> tuple[Fit[HMM], Floats, float]:
    """Each run of putative sites is a sequence, led by an unchanged bin that emits nothing."""
    depths, bins = counts.sum(axis=0), libraries.genome_bins
    sites = true_runs((counts / depths).sum(axis=1) > 2 / (bins * eta), libraries.loci.lengths)
    if not len(sites.first):
        raise InputError(f"no bin has enough reads to be a putative site with eta = {eta:g}")
    pairs = Coded.of(counts[sites.positions()])
    leaders = offsets(sites.lengths)
    table = chipdiff_emissions(pairs.rows, depths, bins, tau)
    emissions = np.insert(table[pairs.codes], leaders, 0, axis=0)
    leaders += np.arange(len(leaders))
    chosen = np.random.default_rng(seed).permutation(len(leaders)) < most
    training = Runs(leaders, leaders + sites.lengths + 1).select(chosen)
    fit = fit_em(
        HMM([1, 0, 0], np.full((3, 3), 1 / 3), Precomputed(), names=STATES),
        emissions[training.positions()],
        lengths=training.lengths,
        # This only keeps a step that the training regions lack from being impossible elsewhere.
        prior=Prior(transitions=1e-6),
    )
    smoothed, score = fit.model.smooth(emissions, sites.lengths + 1)
    posterior = np.tile([1.0, 0, 0], (len(counts), 1))
    posterior[sites.positions()] = np.delete(smoothed, leaders, axis=0)
    return fit, posterior, score


def chipdiff_emissions(counts: NDArray[np.int32], depths: Floats, bins: int, tau: float) -> Floats:
    """(N, 3): ChIPDiff's ln e for `counts` (N, 2) of libraries of two `depths`.

    Each library's share of reads in the bin has a Beta(1, `bins`) prior.
    """

    def masses(rows: Floats, totals: Floats) -> Floats:
        (a1, a2), (b1, b2) = (1 + rows).T, (bins + totals - rows).T
        return _range_masses(
            lambda u: _beta_ratio_density(u, a1, b1, a2, b2),
            np.log(a1 / (a1 + b1)) - np.log(a2 / (a2 + b2)),
            np.sqrt(1 / a1 + 1 / a2),
            tau,
        )

    prior = masses(np.zeros((1, 2)), np.zeros(2))
    blocks = np.split(counts.astype(np.float64), range(_BLOCK_ROWS, len(counts), _BLOCK_ROWS))
    return np.concatenate([masses(block, depths) - prior for block in blocks])


def _beta_ratio_density(u: Floats, a1: Floats, b1: Floats, a2: Floats, b2: Floats) -> Floats:
    """The log-density of u = ln(p1 / p2) for two beta variables, up to a constant.

    With q the larger of the two and w q the smaller, it holds the integral over q of
    q^(a - 1) (1 - q)^(larger - 1) (1 - w q)^(smaller - 1). The last factor is (1 - q)^c, which
    gives a beta function, times a remainder that is flat at the mean of q.
    """
    from scipy.special import betaln

    a, w = a1 + a2, np.exp(-abs(u))
    larger, power = np.where(u > 0, b1, b2), np.where(u > 0, b2, b1) - 1
    half = (a + larger + w * (a + power)) / 2
    q = a / (half + np.sqrt(half**2 - a * w * (a + larger + power)))
    c = power * w * (1 - q) / (1 - w * q)
    remainder = power * np.log1p(-w * q) - c * np.log1p(-q)
    curvature = c / (1 - q) ** 2 - power * (w / (1 - w * q)) ** 2
    variance = q * (1 - q) / (a + larger + c + 1)
    integral = betaln(a, larger + c) + remainder + curvature * variance / 2
    return np.where(u > 0, -a2, a1) * u + integral  # type: ignore[no-any-return]


def _range_masses(
    log_density: Callable[[Floats], Floats], mode: Floats, spread: Floats, tau: float
) -> Floats:
    """(N, 3): the log of each range's share of N log-concave densities.

    Each range is integrated on its own and in logs, outward from its highest point, so that a
    share of 1e-1000 is as accurate as one near 1.
    """
    edge, (points, weights) = np.log(tau), leggauss(_NODES)
    points, weights = (points[:, None] + 1) / 2, weights[:, None]
    masses = []
    for low, high in ((-edge, edge), (edge, np.inf), (-np.inf, -edge)):
        peak = mode.clip(low, high)
        below, top, above = log_density(peak + np.array([[-0.01], [0], [0.01]]) * spread)
        width = spread / (1 + abs(above - below) / 0.02)
        total = np.zeros_like(peak)
        for side, room in ((-1, peak - low), (1, high - peak)):
            # Nodes at sinh(x) widths lie close near the peak, and reach far into the tail.
            span = np.arcsinh(np.minimum(room / width, _REACH))
            x = points * span
            heights = np.exp(log_density(peak + side * width * np.sinh(x)) - top)
            total += span * (weights * np.cosh(x) * heights).sum(axis=0)
        masses.append(top + np.log(width * total))
    shares: Floats = np.transpose(masses - np.logaddexp.reduce(masses, axis=0))
    return shares
