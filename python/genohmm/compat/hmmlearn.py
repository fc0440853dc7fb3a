"""Models that hmmlearn has fitted, read from their attributes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from genohmm.errors import InputError
from genohmm.model.checks import Floats
from genohmm.model.emissions.base import Emission
from genohmm.model.emissions.continuous import Gaussian, MultivariateGaussian
from genohmm.model.emissions.counts import Poisson
from genohmm.model.emissions.symbols import Categorical
from genohmm.model.hmm import HMM


def from_hmmlearn(model: Any) -> HMM:
    """The `HMM` that gives the same likelihoods and posteriors as a model of hmmlearn's.

    Each component of a `GMMHMM` becomes a state, whose class is hmmlearn's state. A
    `MultinomialHMM` of one trial becomes `Categorical`, and takes `X.argmax(axis=1)`.
    """
    convert = _converter(type(model))
    try:
        return convert(model)
    except AttributeError as error:
        raise InputError(f"fit the {type(model).__name__} first: {error}") from None


def _converter(kind: type) -> Callable[[Any], HMM]:
    for ancestor in kind.__mro__:
        if ancestor.__module__.startswith("hmmlearn.") and ancestor.__name__ in _CONVERTERS:
            return _CONVERTERS[ancestor.__name__]
        if {"_compute_log_likelihood", "_compute_likelihood"} & set(vars(ancestor)):
            break
    raise InputError(
        f"a {kind.__name__} cannot be converted; hmmlearn's {', '.join(_CONVERTERS)} can, "
        "unless a subclass changes their emission"
    )


def _chain(model: Any, emission: Emission) -> HMM:
    return HMM(model.startprob_, model.transmat_, emission)


def _multinomial(model: Any) -> HMM:
    probs = model.emissionprob_
    if not np.all(np.asarray(model.n_trials) == 1):
        raise InputError(
            "a MultinomialHMM is Categorical only with n_trials=1; for more trials, "
            "Poisson(emissionprob_) gives the same posteriors and paths, but another likelihood"
        )
    return _chain(model, Categorical(probs))


def _gaussian(model: Any) -> HMM:
    # The public `covars_` of a fitted spherical model repeats each state once for each feature.
    means, covars = np.asarray(model.means_), np.asarray(model._covars_)
    return _chain(model, _normal(model.covariance_type, means, covars))


def _mixture(model: Any) -> HMM:
    weights, means = np.asarray(model.weights_), np.asarray(model.means_)
    states, components = weights.shape
    classes, weights = np.repeat(np.arange(states), components), weights.ravel()
    covars = np.asarray(model.covars_)
    if model.covariance_type == "tied":
        covars = covars[classes]
    return HMM(
        np.asarray(model.startprob_)[classes] * weights,
        np.asarray(model.transmat_)[np.ix_(classes, classes)] * weights,
        _normal(model.covariance_type, means.reshape(len(classes), -1), covars),
        labels=classes,
    )


def _normal(covariance_type: str, means: Floats, covars: Floats) -> Emission:
    states, columns = means.shape
    if covariance_type in ("spherical", "diag"):
        return Gaussian(means, np.broadcast_to(covars.reshape(states, -1), means.shape))
    matrices = covars.reshape(-1, columns, columns)
    return MultivariateGaussian(means, np.broadcast_to(matrices, (states, columns, columns)))


_CONVERTERS: dict[str, Callable[[Any], HMM]] = {
    "CategoricalHMM": lambda model: _chain(model, Categorical(model.emissionprob_)),
    "MultinomialHMM": _multinomial,
    "GaussianHMM": _gaussian,
    "GMMHMM": _mixture,
    "PoissonHMM": lambda model: _chain(model, Poisson(model.lambdas_)),
}
