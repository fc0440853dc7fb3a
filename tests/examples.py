"""Random models and simulated data for the engine's tests."""

import numpy as np

import genohmm as gh

FAMILIES = [
    "Categorical",
    "Markov",
    "Bernoulli",
    "Gaussian",
    "Logistic",
    "MultivariateGaussian",
    "Poisson",
    "NegativeBinomial",
    "Binomial",
]


def random_emission(family, states, random):
    centres = random.normal(0, 2, (states, 2))
    spreads = random.uniform(0.5, 2, (states, 2))
    roots = random.normal(size=(states, 3, 3))
    arguments = {
        "Categorical": [random.dirichlet(np.ones(5), states)],
        "Markov": [random.dirichlet(np.ones(3), (states, 9)), random.dirichlet(np.ones(9), states)],
        "Bernoulli": [random.uniform(0.02, 0.98, (states, 11))],
        "Gaussian": [centres, spreads],
        "Logistic": [centres, spreads / 2],
        "MultivariateGaussian": [random.normal(0, 2, (states, 3)), roots @ roots.mT + np.eye(3)],
        "Poisson": [np.exp(centres / 2 + 1)],
        "NegativeBinomial": [np.exp(centres + 2), 3 * spreads],
        "Binomial": [random.uniform(0.02, 0.98, (states, 2))],
    }
    return getattr(gh, family)(*arguments[family])


def random_transitions(topology, states, random):
    weights = random.uniform(0.1, 1, (states, states))
    identity = np.eye(states)
    match topology:
        case "sticky":
            weights = weights / states / 20 + identity
        case "very sticky":
            weights = weights * 1e-7 + identity
        case "zeros":
            weights *= (random.random(weights.shape) < 0.3) + np.roll(identity, 1, axis=1)
        case "tiny":
            weights = 10.0 ** random.uniform(-300, 0, weights.shape) + identity
        case "ring":
            weights = weights * np.roll(identity, 1, axis=1) / 10 + identity
        case "left to right":
            weights = np.triu(weights) / 1000 + identity
        case "frozen":
            weights = identity
        case "periodic":
            weights = np.roll(identity, 1, axis=1)
    return weights / weights.sum(axis=1, keepdims=True)


TOPOLOGIES = [
    "dense",
    "sticky",
    "very sticky",
    "zeros",
    "tiny",
    "ring",
    "left to right",
    "frozen",
    "periodic",
]


def random_model(family="Gaussian", states=3, topology="sticky", seed=0):
    random = np.random.default_rng(seed)
    return gh.HMM(
        random.dirichlet(np.ones(states)),
        random_transitions(topology, states, random),
        random_emission(family, states, random),
    )


def observe(model, length, seed=0, missing=0.0):
    """Simulated observations, with this share of their values missing."""
    trials = 7 if isinstance(model.emission, gh.Binomial) else None
    x = model.simulate(length, seed=seed, trials=trials).observations
    lost = np.random.default_rng(seed).random(x.shape[:2]) < missing
    x[lost] = {gh.Bernoulli: 2, gh.Binomial: 0}.get(
        type(model.emission), np.nan if x.dtype.kind == "f" else -1
    )
    return x


DURATIONS = ["geometric", "unbounded", "truncated", "tabulated", "gaps", "thin tail", "certain"]


def random_duration(kind, longest, random):
    r, p = int(random.integers(1, min(longest, 6) + 1)), random.uniform(0.5, 1) / longest**0.7
    weights = random.uniform(0.1, 1, longest)
    match kind:
        case "geometric":
            return gh.GeometricDuration(p)
        case "unbounded":
            return gh.NegativeBinomialDuration(r, p)
        case "truncated":
            return gh.NegativeBinomialDuration(r, p, longest)
        case "certain":
            return gh.NegativeBinomialDuration(r, 1.0, random.choice([None, longest]))
        case "gaps":
            weights *= (random.random(longest) < 0.5) & (np.arange(longest) > longest / 3)
            weights[random.integers(longest // 2, longest)] = 1
        case "thin tail":
            weights *= np.logspace(0, -320, longest)
    return gh.TabulatedDuration(weights / weights.sum())


def random_hsmm(kinds, longest=8, family="Gaussian", topology="dense", edges="censored", seed=0):
    """With a state for each of the `kinds` of duration."""
    random, states = np.random.default_rng(seed), len(kinds)
    jumps = random_transitions(topology, states, random) * (1 - np.eye(states))
    return gh.HSMM(
        random.dirichlet(np.ones(states)),
        jumps / jumps.sum(axis=1, keepdims=True),
        random_emission(family, states, random),
        [random_duration(kind, longest, random) for kind in kinds],
        edges,
    )
