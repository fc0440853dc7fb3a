"""Whether chains have mixed. Draws are (chains, draws, parameters); results are (parameters,)."""

import numpy as np

from genohmm.model.checks import Floats


def _halves(draws: Floats) -> Floats:
    half = draws.shape[1] // 2
    return np.concatenate([draws[:, :half], draws[:, -half:]])


def _variances(chains: Floats) -> tuple[Floats, Floats]:
    """The variance within chains, and that of all draws as the chains together estimate it."""
    length = chains.shape[1]
    within = chains.var(axis=1, ddof=1).mean(axis=0)
    return within, within * (length - 1) / length + chains.mean(axis=1).var(axis=0, ddof=1)


def split_r_hat(draws: Floats) -> Floats:
    """Gelman and Rubin's statistic on half-chains. It is 1 for a parameter that never moves."""
    within, total = _variances(_halves(draws))
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(np.ptp(draws, axis=(0, 1)) > 0, np.sqrt(total / within), 1.0)


def effective_sample_size(draws: Floats) -> Floats:
    """From the half-chains' autocorrelations, cut off by Geyer's initial monotone sequence."""
    chains = _halves(draws)
    count, length = chains.shape[:2]
    within, total = _variances(chains)
    spectrum = np.fft.rfft(chains - chains.mean(axis=1, keepdims=True), 2 * length, axis=1)
    covariances = np.fft.irfft(abs(spectrum) ** 2, axis=1)[:, :length].mean(axis=0) / length
    moves = np.ptp(draws, axis=(0, 1)) > 0
    correlations = 1 - (within - covariances) / np.where(moves, total, 1)
    correlations[0] = 1
    pairs = correlations[: length - length % 2].reshape(length // 2, 2, -1).sum(axis=1)
    time = 2 * np.minimum.accumulate(pairs.clip(0), axis=0).sum(axis=0) - 1
    size = count * length
    sizes: Floats = size / np.maximum(time, 1 / np.log10(max(size, 10)))
    return np.where(moves, sizes, size)
