"""Slow, plain answers that share no code with the engine."""

import itertools

import numpy as np
from scipy import stats
from scipy.special import logsumexp

import genohmm as gh


def log(values):
    with np.errstate(divide="ignore"):
        return np.log(values)


def log_densities(emission, x):
    """(T, K) from scipy, with missing values left out."""
    x = np.asarray(x)
    if isinstance(emission, gh.Precomputed):
        return x.astype(float)
    if isinstance(emission, gh.Categorical):
        return np.where(x[:, None] < 0, 0, log(emission.probs[:, x].T))
    if isinstance(emission, gh.Markov):
        return _markov(emission, x)
    if isinstance(emission, gh.MultivariateGaussian):
        return _multivariate(emission, x)
    p = {name: v.reshape(1, len(v), -1) for name, v in emission.parameters.items()}
    x = x.reshape(len(x), 1, -1)
    match emission:
        case gh.Gaussian():
            terms, missing = stats.norm.logpdf(x, p["means"], p["variances"] ** 0.5), np.isnan(x)
        case gh.Logistic():
            terms, missing = stats.logistic.logpdf(x, p["locations"], p["scales"]), np.isnan(x)
        case gh.Bernoulli():
            terms, missing = log(np.where(x == 1, p["probs"], 1 - p["probs"])), x == 2
        case gh.Poisson():
            terms, missing = stats.poisson.logpmf(x, p["rates"]), x < 0
        case gh.NegativeBinomial():
            success = p["sizes"] / (p["sizes"] + p["means"])
            terms, missing = stats.nbinom.logpmf(x, p["sizes"], success), x < 0
        case gh.Binomial():
            trials = x[..., 1::2]
            terms, missing = stats.binom.logpmf(x[..., ::2], trials, p["probs"]), trials == 0
    return np.where(missing, 0, terms).sum(axis=2)


def _markov(emission, x):
    states, _, symbols = emission.probs.shape
    order, out = emission.order, np.zeros((len(x), states))

    def number(word):
        return sum(int(symbol) * symbols**digit for digit, symbol in enumerate(word[::-1]))

    for t in range(order, len(x)):
        if (x[t - order : t + 1] >= 0).all():
            out[t] = log(emission.probs[:, number(x[t - order : t]), x[t]])
    if emission.initial is not None and 0 < order <= len(x) and (x[:order] >= 0).all():
        out[order - 1] = log(emission.initial[:, number(x[:order])])
    return out


def _multivariate(emission, x):
    out = np.zeros((len(x), emission.n_states))
    for seen in np.unique(~np.isnan(x), axis=0):
        rows = (np.isnan(x) != seen).all(axis=1)
        for state in range(emission.n_states if seen.any() else 0):
            covariance = emission.covariances[state][np.ix_(seen, seen)]
            normal = stats.multivariate_normal(emission.means[state, seen], covariance)
            out[rows, state] = normal.logpdf(x[rows][:, seen])
    return out


def path_score(model, densities, path):
    path = np.asarray(path)
    moves = log(model.transitions)[path[:-1], path[1:]].sum()
    return log(model.start)[path[0]] + moves + densities[np.arange(len(path)), path].sum()


def enumerate_paths(model, densities):
    """Every path, and its joint log-probability with the data."""
    paths = np.array(list(itertools.product(range(model.n_states), repeat=len(densities))))
    return paths, np.array([path_score(model, densities, path) for path in paths])


def enumerated_posterior(paths, scores, states):
    return np.einsum("p,ptk->tk", np.exp(scores - logsumexp(scores)), np.eye(states)[paths])


def forward_backward(model, densities):
    """The log-likelihood, the posterior and the expected transitions, in normalised logarithms."""
    moves, add = log(model.transitions), np.logaddexp.reduce
    shifts = densities.max(axis=1)
    densities = densities - shifts[:, None]
    forward, backward = np.empty_like(densities), np.zeros_like(densities)
    norms, predicted = np.empty(len(densities)), log(model.start)
    for t, density in enumerate(densities):
        norms[t] = add(predicted + density)
        forward[t] = predicted + density - norms[t]
        predicted = add(forward[t][:, None] + moves, axis=0)
    counts = np.zeros_like(moves)
    for t in range(len(densities) - 1, 0, -1):
        onward = moves + (densities[t] + backward[t] - norms[t])
        backward[t - 1] = add(onward, axis=1)
        counts += np.exp(forward[t - 1][:, None] + onward)
    posterior = np.exp(forward + backward)
    return norms.sum() + shifts.sum(), posterior / posterior.sum(axis=1, keepdims=True), counts


def best_score(model, densities):
    moves, best = log(model.transitions), log(model.start) + densities[0]
    for density in densities[1:]:
        best = (best[:, None] + moves).max(axis=0) + density
    return best.max()
