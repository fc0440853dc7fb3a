"""A classifier of two classes with one hidden layer of rectified units."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from genohmm.model.checks import Floats
from genohmm.signal.regression import sigmoid

Singles: TypeAlias = NDArray[np.float32]

_BATCH = 512
_BLOCK_ROWS = 2048  # so that the hidden layer stays in cache
_STRIP = 64  # rows in a product; BLAS would spread a larger one over threads, at a loss
_UNITS = 16
_DECAY = 2e-3
_FIRST_RATE = 0.01
_LEAST_SPREAD = 1e-4


@dataclass(frozen=True)
class Network:
    """The log-odds are `max(features @ weights + biases, 0) @ outputs + intercept`."""

    weights: Singles  # (features, units)
    biases: Singles  # (units,)
    outputs: Singles  # (units,)
    intercept: float

    def log_odds(self, features: Singles) -> Singles:
        odds = np.empty(len(features), np.float32)
        whole = len(features) - len(features) % _STRIP
        for first, stop in itertools.pairwise(
            [*range(0, whole, _BLOCK_ROWS), whole, len(features)]
        ):
            if first == stop:
                continue
            strips = features[first:stop].reshape(-1, min(stop - first, _STRIP), features.shape[1])
            hidden = strips @ self.weights
            # max(h + b, 0) is max(h, -b) + b, which saves a pass.
            np.maximum(hidden, -self.biases, out=hidden)
            odds[first:stop] = (hidden @ self.outputs).ravel()
        odds += self.biases @ self.outputs + self.intercept
        return odds


def mean_network(networks: Sequence[Network]) -> Network:
    """One network whose log-odds are the mean of theirs."""
    return Network(
        np.hstack([network.weights for network in networks]),
        np.hstack([network.biases for network in networks]),
        np.hstack([network.outputs for network in networks]) / np.float32(len(networks)),
        float(np.mean([network.intercept for network in networks])),
    )


def fit_network(
    features: Singles,
    positive: NDArray[np.bool_],
    importance: Floats,
    random: np.random.Generator,
    *,
    steps: int,
) -> Network:
    """Minimises cross-entropy and a ridge penalty by Adam, drawing rows by their `importance`."""
    batches = _drawn_rows(importance, steps * _BATCH, random).reshape(steps, _BATCH)
    sample = features[batches[:64].ravel()]
    centre = sample.mean(axis=0, dtype=np.float64).astype(np.float32)
    spread = (sample - centre).std(axis=0)
    scale = np.where(spread > _LEAST_SPREAD, 1 / np.maximum(spread, _LEAST_SPREAD), 0)

    # All parameters are views of one vector, so that a step is a few array operations.
    columns = features.shape[1]
    parameters = random.normal(0, 0.01, (columns + 2) * _UNITS + 1).astype(np.float32)
    weights, biases, outputs, intercept = np.split(
        parameters, np.cumsum([columns * _UNITS, _UNITS, _UNITS])
    )
    weights = weights.reshape(columns, _UNITS)
    weights[:] = random.normal(0, columns**-0.5, weights.shape)
    momentum, power = np.zeros_like(parameters), np.zeros_like(parameters)
    # Repeated for a strip, so that numpy's inner loops are long.
    centres, scales = (np.tile(row, (_STRIP, 1)) for row in (centre, scale))
    for step, batch in enumerate(batches.reshape(steps, -1, _STRIP)):
        rows = features.take(batch, axis=0)  # (strips, rows, columns)
        rows -= centres
        rows *= scales
        hidden = np.maximum(rows @ weights + biases, 0)
        fitted = sigmoid(hidden @ outputs + intercept)
        errors = (fitted - positive.take(batch)).astype(np.float32) / _BATCH
        blame = errors[..., None] * outputs * (hidden > 0)
        gradient = np.concatenate(
            [
                ((rows.mT @ blame).sum(axis=0) + _DECAY * weights).ravel(),
                blame.sum(axis=(0, 1)),
                np.einsum("sr,sru->u", errors, hidden) + _DECAY * outputs,
                [errors.sum()],
            ]
        )
        momentum += 0.1 * (gradient - momentum)
        power += 0.01 * (gradient**2 - power)
        size = np.sqrt(power / (1 - 0.99 ** (step + 1))) + 1e-8
        parameters -= _FIRST_RATE * (1 - step / steps) * momentum / size
    weights *= scale[:, None]
    # Unused units decay towards subnormal numbers, which are very slow to multiply.
    parameters[abs(parameters) < 1e-12] = 0
    return Network(weights, biases - centre @ weights, outputs, float(intercept[0]))


def _drawn_rows(importance: Floats, count: int, random: np.random.Generator) -> NDArray[np.intp]:
    """`random.choice`, but searching in order, which misses the cache far less."""
    totals, shares = np.cumsum(importance), random.random(count)
    rows, order = np.empty(count, np.intp), shares.argsort()
    rows[order] = totals.searchsorted(shares[order] * totals[-1], side="right")
    return rows
