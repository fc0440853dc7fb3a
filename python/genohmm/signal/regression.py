"""Logistic regression and least squares, with or without a ridge penalty."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from genohmm.errors import InputError
from genohmm.model.checks import Floats

_BLOCK_ROWS = 1 << 12
_MAX_STEPS = 50
_TOLERANCE = 1e-9  # nats a row that a further step may still gain
# Keeps the fit finite when columns repeat each other or separate the classes.
_LEAST_RIDGE = 1e-6


@dataclass(frozen=True)
class LogisticFit:
    """The log-odds of the positive class are `features @ coefficients + intercept`."""

    coefficients: Floats
    intercept: float
    standard_errors: Floats  # of the coefficients, taking the rows as independent

    @property
    def z_values(self) -> Floats:
        return self.coefficients / self.standard_errors

    @property
    def p_values(self) -> Floats:
        """Two-sided, by Wald's test."""
        return np.array([math.erfc(abs(z) / math.sqrt(2)) for z in self.z_values])

    def log_odds(self, features: NDArray[np.number]) -> Floats:
        return np.asarray(features @ self.coefficients + self.intercept, np.float64)

    def log_likelihood(self, features: NDArray[np.number], positive: ArrayLike) -> float:
        return _log_likelihood(self.log_odds(features), positive)


def sigmoid(log_odds: ArrayLike) -> Floats:
    """Log-odds as probabilities."""
    with np.errstate(over="ignore"):
        probabilities: Floats = 1 / (1 + np.exp(np.negative(log_odds, dtype=np.float64)))
    return probabilities


def fit_logistic(
    features: NDArray[np.number], positive: ArrayLike, ridge: ArrayLike = 0.0
) -> LogisticFit:
    """Maximises the log-likelihood less `sum(ridge * coefficients**2) / 2`, by Newton's method.

    `features` is (rows, columns), in their own units; float32 halves the time. `ridge` is one
    number, or one for each column. The intercept is not penalised.
    """
    outcome = np.asarray(positive, dtype=bool)
    if outcome.all() or not outcome.any():
        raise InputError("a logistic regression needs both classes")
    centre = features.mean(axis=0, dtype=np.float64)
    if not np.isfinite(centre).all():
        raise InputError("a logistic regression needs finite features")
    design = np.ones((len(features), len(centre) + 1), np.result_type(features, np.float32))
    np.subtract(features, centre.astype(design.dtype), out=design[:, 1:])
    variances = np.einsum("ij,ij->j", design, design)[1:] / len(design)
    least = _LEAST_RIDGE * np.where(variances > 0, variances, 1.0)
    penalty = np.concatenate([[0], np.maximum(ridge, least)])

    def objective(weights: Floats) -> tuple[float, Floats]:
        odds = (design @ weights.astype(design.dtype)).astype(np.float64)
        return _log_likelihood(odds, outcome) - float(penalty @ weights**2) / 2, sigmoid(odds)

    weights = np.zeros(len(penalty))
    weights[0] = math.log(outcome.mean() / (1 - outcome.mean()))
    value, fitted = objective(weights)
    for _ in range(_MAX_STEPS):
        gradient = (outcome - fitted).astype(design.dtype) @ design - penalty * weights
        information = _weighted_gram(design, fitted * (1 - fitted)) + np.diag(penalty)
        step = np.linalg.solve(information, gradient)
        enough = _TOLERANCE * len(design)
        while step @ gradient > enough and (trial := objective(weights + step))[0] < value:
            step /= 2
        weights += step
        if step @ gradient <= enough:
            break
        value, fitted = trial
    errors = np.sqrt(abs(np.linalg.inv(information).diagonal()))
    return LogisticFit(weights[1:], float(weights[0] - centre @ weights[1:]), errors[1:])


def _log_likelihood(log_odds: Floats, positive: ArrayLike) -> float:
    return -float(np.logaddexp(0, np.where(positive, -log_odds, log_odds)).sum())


def _weighted_gram(design: NDArray[np.floating], weights: Floats) -> Floats:
    roots = np.sqrt(weights).astype(design.dtype)[:, None]
    gram = np.zeros((design.shape[1],) * 2)
    for first in range(0, len(design), _BLOCK_ROWS):
        block = design[first : first + _BLOCK_ROWS] * roots[first : first + _BLOCK_ROWS]
        gram += block.T @ block
    return gram


@dataclass(frozen=True)
class Moments:
    """What least squares needs of some rows. They add, so a fold is left out by subtraction."""

    products: Floats  # summed over the rows, of each pair among 1, the features and the outcome

    @classmethod
    def of(cls, features: NDArray[np.number], outcome: ArrayLike) -> Self:
        columns = np.ones((len(features), features.shape[1] + 2), np.float32)
        columns[:, 1:-1], columns[:, -1] = features, outcome
        return cls((columns.T @ columns).astype(np.float64))

    def __add__(self, other: Self) -> Self:
        return type(self)(self.products + other.products)

    def __sub__(self, other: Self) -> Self:
        return type(self)(self.products - other.products)

    @property
    def means(self) -> Floats:
        """Of the features."""
        means: Floats = self.products[0, 1:-1] / max(self.products[0, 0], 1)
        return means

    @property
    def variances(self) -> Floats:
        squares = self.products.diagonal()[1:-1] / max(self.products[0, 0], 1)
        variances: Floats = np.maximum(squares - self.means**2, 0)
        return variances

    def ridge(self, penalties: Floats | float) -> Floats:
        """The coefficients that minimise the squared errors plus `penalties @ coefficients**2`."""
        centred = self.products[1:-1, 1:] - np.outer(self.means, self.products[0, 1:])
        gram = centred[:, :-1]
        gram[np.diag_indices(len(gram))] += penalties
        return np.asarray(np.linalg.solve(gram, centred[:, -1]), np.float64)
