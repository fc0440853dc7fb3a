"""SQUAREM's long step (Varadhan and Roland 2008), on a flat vector of the free parameters.

Probabilities and rates move as their square roots, so that none can turn negative or be clipped
to a zero that EM could not undo; other positive parameters move as their logarithms.
"""

import numpy as np
from numpy.typing import NDArray

from genohmm.errors import InputError
from genohmm.fit.objective import M
from genohmm.model.base import Model
from genohmm.model.checks import Domain, Floats

Masks = dict[str, NDArray[np.bool_]]


def _coordinates(values: Floats, domain: Domain) -> Floats:
    match domain:
        case Domain.REAL:
            return values
        case Domain.POSITIVE:
            return np.log(values)
        case Domain.PROBABILITY:
            return np.arcsin(np.sqrt(values))
        case _:
            return np.sqrt(values)


def _values(coordinates: Floats, domain: Domain) -> Floats:
    match domain:
        case Domain.REAL:
            return coordinates
        case Domain.POSITIVE:
            return np.asarray(np.exp(coordinates.clip(-600, 600)))
        case Domain.PROBABILITY:
            return np.asarray(np.sin(coordinates) ** 2)
        case _:
            return coordinates**2


def flatten(model: Model, fixed: Masks) -> Floats:
    values, domains = model.parameters, model.domains
    return np.concatenate(
        [_coordinates(values[name][~mask], domains[name]) for name, mask in fixed.items()]
    )


def unflatten(vector: Floats, like: M, fixed: Masks) -> M:
    parameters = {}
    for name, mask in fixed.items():
        old, domain = like.parameters[name], like.domains[name]
        own, vector = np.split(vector, [np.count_nonzero(~mask)])
        new = np.zeros_like(old)
        new[~mask] = _values(own, domain)
        if domain is Domain.SIMPLEX:
            mass, total = (old * ~mask).sum(axis=-1, keepdims=True), new.sum(axis=-1, keepdims=True)
            new = np.minimum(new * mass / np.where(total > 0, total, 1), 1)
        # What EM leaves alone must not drift by rounding.
        parameters[name] = np.where(mask | (abs(new - old) <= 1e-14 * abs(old)), old, new)
    return like.with_parameters(parameters)


def extrapolate(models: tuple[M, M, M], fixed: Masks, longest: float) -> tuple[M, float]:
    """From three models in a row: one further on, and the step length, where 1 gives the third."""
    first, second, third = (flatten(model, fixed) for model in models)
    change, bend = second - first, third - 2 * second + first
    squared_bend = float((bend * bend).sum())
    length = (
        min((float((change * change).sum()) / squared_bend) ** 0.5, longest)
        if squared_bend
        else 1.0
    )
    while length > 1.01:
        try:
            return unflatten(
                first + 2 * length * change + length**2 * bend, models[2], fixed
            ), length
        except InputError:  # such as a covariance that is no longer positive definite
            length = (length + 1) / 2
    return models[2], 1.0
