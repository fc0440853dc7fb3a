import itertools

import numpy as np
import pytest
from scipy import stats
from scipy.special import gammaln, logsumexp

import genohmm as gh
from examples import observe, random_model
from genohmm.fit.diagnostics import effective_sample_size, split_r_hat


def assert_agrees(draws, exact):
    """Within four Monte Carlo standard errors."""
    draws = draws.reshape(*draws.shape[:2], -1)
    errors = draws.std(axis=(0, 1)) / np.sqrt(effective_sample_size(draws))
    assert (abs(draws.mean(axis=(0, 1)) - np.ravel(exact)) <= 4 * errors).all()


def test_a_tiny_model_against_its_exact_posterior():
    x = np.array([0, 0, 1, 1, 1, 0, 1])
    model = gh.HMM([0.5, 0.5], np.full((2, 2), 0.5), gh.Categorical(np.full((2, 2), 0.5)))
    centre = gh.Categorical([[0.9, 0.1], [0.2, 0.8]])
    priors = {"start": np.ones(2), "transitions": 1 + 2 * np.eye(2), "probs": 1 + 3 * centre.probs}
    scores, means = [], []
    paths = np.eye(2)[list(itertools.product(range(2), repeat=len(x)))]
    for visits in paths:
        counts = {
            "start": visits[0],
            "transitions": visits[:-1].T @ visits[1:],
            "probs": visits.T @ np.eye(2)[x],
        }
        totals = {name: priors[name] + counts[name] for name in priors}
        scores.append(
            sum(gammaln(t).sum() - gammaln(t.sum(axis=-1)).sum() for t in totals.values())
        )
        means.append({name: t / t.sum(axis=-1, keepdims=True) for name, t in totals.items()})
    weights = np.exp(scores - logsumexp(scores))
    chain = gh.fit_gibbs(model, x, 2500, 50, prior=gh.Prior(0, 2 * np.eye(2), 3, centre))
    for name in priors:
        assert_agrees(
            chain.draws[name], np.average([m[name] for m in means], axis=0, weights=weights)
        )
    np.testing.assert_allclose(
        chain.posterior, np.average(paths, axis=0, weights=weights), atol=0.025
    )


def draws_of(emission, x):
    return gh.fit_gibbs(gh.HMM([1], [[1]], emission), x, 2000, 50, 1).draws


def grid_means(log_density, first, second):
    first, second = np.meshgrid(first, second)
    weights = np.exp(log_density(first, second) - log_density(first, second).max())
    return [np.average(grid, weights=weights) for grid in (first, second)]


X = np.array([0, 1, 1, 2, 3, 3, 5, 8, 9, 14, 0, 2])


def test_conjugate_draws():
    assert_agrees(draws_of(gh.Poisson([1]), X)["rates"], (X.sum() + 1) / len(X))
    assert_agrees(draws_of(gh.Bernoulli([0.5]), X > 2)["probs"], 7 / 14)
    assert_agrees(draws_of(gh.Binomial([0.5]), np.c_[X, X + 1])["probs"], 49 / 62)
    normal = draws_of(gh.Gaussian([0], [1]), X)
    assert_agrees(normal["variances"], len(X) * X.var() / (len(X) - 2))
    assert_agrees((normal["means"] - X.mean()) ** 2, X.var() / (len(X) - 2))
    pairs = np.c_[X, np.roll(X, 1)]
    joint = draws_of(gh.MultivariateGaussian([[0, 0]], [np.eye(2)]), pairs)
    scatter = len(X) * np.cov(pairs.T, bias=True)
    assert_agrees(joint["covariances"], scatter / (len(X) - 2))
    assert_agrees((joint["means"] - pairs.mean(axis=0)).prod(axis=-1), scatter[0, 1] / 10 / len(X))


def test_metropolis_draws_against_quadrature():
    x = X[:, None, None]
    logistic = draws_of(gh.Logistic([0], [1]), X)
    exact = grid_means(
        lambda at, log_scale: (
            stats.logistic.logpdf(x, at, np.exp(log_scale)).sum(axis=0) - log_scale
        ),
        np.linspace(-8, 16, 150),
        np.linspace(-1, 3, 150),
    )
    assert_agrees(np.stack([logistic["locations"], np.log(logistic["scales"])], axis=-1), exact)

    def counts_density(log_mean, log_size):
        mean, size = np.exp(log_mean), np.exp(log_size)
        prior = log_size - 2 * np.log1p(size)
        return stats.nbinom.logpmf(x, size, size / (size + mean)).sum(axis=0) + prior

    counts = draws_of(gh.NegativeBinomial([1], [1]), X)
    exact = grid_means(counts_density, np.linspace(-1, 5, 150), np.linspace(-4, 6, 150))
    assert_agrees(np.log(np.stack([counts["means"], counts["sizes"]], axis=-1)), exact)


def test_switched_labels_are_put_back():
    x = np.tile([-3.0, 3.0], 3) + np.random.default_rng(0).normal(0, 0.5, 6)
    model = gh.HMM([0.5, 0.5], np.full((2, 2), 0.5), gh.Gaussian([-3, 3], [4, 4]))
    options = {"constraints": gh.Constraints(fixed=["variances"]), "prior": gh.Prior(emission=1)}
    means = gh.fit_gibbs(model, x, 1500, **options).draws["means"]
    # Classes tell the states apart, so these draws stay as they come.
    raw = gh.fit_gibbs(model.replace(labels=[0, 1]), x, 1500, **options).draws["means"]
    assert abs(np.sign(np.diff(raw)).mean()) < 0.6
    assert abs(np.sign(np.diff(means)).mean()) > 0.85


def test_summary_seed_and_constraints():
    model = random_model("Markov", 3, "ring")
    x, constraints = (
        observe(model, 3000),
        gh.Constraints(fixed=["start"], tied_transitions=[[(0, 0), (1, 1)]]),
    )
    chain, again = (
        gh.fit_gibbs(model, x, 100, 20, seed=3, thin=2, constraints=constraints) for _ in range(2)
    )
    moves = chain.draws["transitions"]
    assert np.array_equal(moves, again.draws["transitions"])
    assert np.array_equal(moves[..., 0, 0], moves[..., 1, 1])
    assert not moves[..., model.transitions == 0].any()
    assert np.array_equal(chain.model.start, model.start)
    assert chain.log_likelihoods[1, 7] == pytest.approx(chain.models[1][7].log_likelihood(x))
    row = next(row for row in chain.summary().to_dicts() if row["parameter"] == "transitions[2, 0]")
    assert [row["lower"], row["upper"]] == pytest.approx(
        np.quantile(moves[..., 2, 0], [0.05, 0.95])
    )
    assert row["r_hat"] < 1.1


def test_diagnostics_on_chains_whose_answer_is_known():
    noise = np.random.default_rng(0).normal(size=(4, 20_000, 1))
    correlated = noise.copy()
    for t in range(1, noise.shape[1]):
        correlated[:, t] += 0.8 * correlated[:, t - 1]
    assert effective_sample_size(noise) == pytest.approx(80_000, rel=0.05)
    assert effective_sample_size(correlated) == pytest.approx(80_000 * 0.2 / 1.8, rel=0.1)
    assert split_r_hat(noise) == pytest.approx(1, abs=1e-3)
    # Every chain jumps by 2 halfway: a variance of 8/7 between halves, against 1 within them.
    assert split_r_hat(noise + 2 * (np.arange(20_000)[:, None] >= 10_000)) == pytest.approx(
        (15 / 7) ** 0.5, rel=0.01
    )


def test_tied_and_passive_states_share_out_their_symbols():
    probs = np.full((3, 3), 1 / 3)
    model = gh.HMM(np.full(3, 1 / 3), np.full((3, 3), 1 / 3), gh.Categorical(probs))
    states = np.repeat([0, 1, 2], [3000, 1000, 2000])
    constraints = gh.Constraints(tied_emissions=[[0, 1, 2]], passive_states=[2])
    chain = gh.fit_gibbs(model, states, 20, 0, 1, 1, labels=states, constraints=constraints)
    np.testing.assert_allclose(
        chain.draws["probs"].mean(axis=(0, 1)), [[0.75, 0.25, 0]] * 3, atol=0.01
    )
