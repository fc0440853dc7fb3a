import itertools
import pickle

import numpy as np
import pytest

import genohmm as gh
import segment_oracles
from examples import observe, random_hsmm, random_model
from genohmm.fit.diagnostics import effective_sample_size

SWAP = [[0, 1], [1, 0]]
ONLY_DURATIONS = ["start", "transitions", "emission"]
FAMILIES = [
    gh.GeometricDuration(0.3),
    gh.NegativeBinomialDuration(3, 0.5),
    gh.NegativeBinomialDuration(2, 0.35, max=8),
    gh.TabulatedDuration([0.2, 0, 0.3, 0, 0, 0.5]),
]


def visible(duration, edges="censored"):
    """A model whose observations are its states."""
    durations = [duration, gh.GeometricDuration(0.4)]
    return gh.HSMM([0.7, 0.3], SWAP, gh.Categorical(np.eye(2)), durations, edges)


def windows(model, count):
    """Sequences so short that most segments touch an edge."""
    return [observe(model, 2 + seed % 9, seed) for seed in range(count)]


def whole_segments(model, count):
    path = observe(model, 40 * count)
    borders = np.flatnonzero(np.diff(path)) + 1
    return np.split(path, borders[::3])[1 : count + 1]


def with_first(model, values):
    first = model.durations[0].with_values(np.asarray(values))
    return model.replace(durations=[first, *model.durations[1:]])


@pytest.mark.parametrize("duration", FAMILIES)
def test_probabilities_and_means(duration):
    pmf = np.exp(segment_oracles.log_pmf(duration, 20))
    np.testing.assert_allclose(duration.probabilities(20), pmf[:20], rtol=1e-12)
    assert duration.mean == pytest.approx(pmf @ np.arange(1, len(pmf) + 1))


def test_geometric_updates_are_those_of_the_matching_hmm():
    plain = random_model("Gaussian", 3)
    x = [observe(plain, size, size) for size in (3000, 1, 20)]
    options = {"max_iter": 3, "tol": 0, "accelerate": False}
    ours, theirs = gh.fit_em(gh.HSMM.from_hmm(plain), x, **options), gh.fit_em(plain, x, **options)
    for name, values in gh.HSMM.from_hmm(theirs.model).parameters.items():
        np.testing.assert_allclose(ours.model.parameters[name], values, rtol=1e-9)
    assert ours.aic == pytest.approx(theirs.aic, rel=1e-12)


@pytest.mark.parametrize("method", ["auto", "log"])
@pytest.mark.parametrize("pseudo_count", [0, 2.5])
@pytest.mark.parametrize("edges", ["censored", "exact"])
@pytest.mark.parametrize("duration", FAMILIES)
def test_em_ends_at_a_maximum(duration, edges, pseudo_count, method):
    model = visible(duration, edges)
    x = windows(model, 60) if edges == "censored" else whole_segments(model, 30)
    fit = gh.fit_em(model, x, 500, 1e-11, prior=gh.Prior(durations=pseudo_count), method=method)
    assert fit.converged
    assert np.diff(fit.history).min() > -1e-9
    best = fit.model.durations[0].values

    def objective(values):
        shares = values[duration.values > 0] if values.ndim else np.array([values, 1 - values])
        log_prior = pseudo_count * np.log(shares).sum() if pseudo_count else 0
        return with_first(fit.model, values).log_likelihood(x) + log_prior

    for factors in np.random.default_rng(0).normal(1, 1e-3, (10, *best.shape)):
        nudged = best * factors
        assert objective(nudged / nudged.sum() if best.ndim else nudged) < objective(best) + 1e-10


def test_whole_segments_give_their_histogram():
    x = np.repeat([0, 1, 0, 1, 0, 1, 0], [1, 2, 3, 1, 3, 5, 6])
    fitted = gh.fit_em(visible(FAMILIES[3], "exact"), x, 1).model
    np.testing.assert_allclose(fitted.durations[0].pmf, [0.25, 0, 0.5, 0, 0, 0.25])
    assert fitted.durations[1].p == pytest.approx(3 / 8)


@pytest.mark.parametrize("accelerate", [False, True])
def test_em_recovers_a_simulated_model(accelerate):
    truth = random_hsmm(["geometric"] * 4).replace(
        emission=gh.Gaussian([0, 3, 6, 9], [1] * 4), durations=FAMILIES
    )
    flat = gh.TabulatedDuration(np.full(6, 1 / 6))
    start = truth.replace(durations=[*(d.replace(p=0.7) for d in FAMILIES[:3]), flat])
    fit = gh.fit_em(start, observe(truth, 60_000), 60, 0.01, accelerate)
    assert np.diff(fit.history).min() > -1e-7
    for fitted, true in zip(fit.model.durations, FAMILIES, strict=True):
        np.testing.assert_allclose(fitted.values, true.values, atol=0.025)
    assert fit.n_parameters == 3 + 4 * 2 + 4 * 2 + 3 + 5


@pytest.mark.parametrize(
    ("fixed", "kept", "count"),
    [
        ("durations", [True] * 4, 19),
        ({"durations": [False, True, True, False]}, [False, True, True, False], 22),
        (["durations[0].p"], [True, False, False, False], 23),
    ],
)
def test_fixed_durations(fixed, kept, count):
    model = random_hsmm(["geometric"] * 4, family="Logistic").replace(
        emission=gh.Gaussian([0, 3, 6, 9], [1] * 4), durations=FAMILIES
    )
    x, constraints = observe(model, 2000), gh.Constraints(fixed=fixed)
    fit = gh.fit_em(model, x, 12, constraints=constraints)
    drawn = gh.fit_gibbs(model, x, 3, 0, constraints=constraints).models[1][-1]
    for result in (fit.model, drawn):
        assert [a == b for a, b in zip(result.durations, FAMILIES, strict=True)] == kept
    assert fit.n_parameters == count


@pytest.mark.filterwarnings("ignore:state 1 occurs only")
def test_a_state_without_data_keeps_its_duration():
    for duration in FAMILIES:
        with pytest.warns(gh.FitWarning, match="state 0 is never visited"):
            assert gh.fit_em(visible(duration), [1, 1, 1], 2).model.durations[0] == duration


def assert_draws_match(model, x, candidates, constraints=None):
    """The first two moments of Gibbs draws against a grid over the flat prior."""
    data = model.prepare(x)
    scores = np.array([with_first(model, values).log_likelihood(data) for values in candidates])
    weights = np.exp(scores - scores.max()) / np.exp(scores - scores.max()).sum()
    fixed = dict.fromkeys(ONLY_DURATIONS, True) | {"durations": [False, True]} | (constraints or {})
    chain = gh.fit_gibbs(model, data, 1000, 20, 1, constraints=gh.Constraints(fixed=fixed))
    draws = chain.draws[next(iter(model.named_durations))].reshape(1, 1000, -1)
    grid = np.reshape(candidates, (len(weights), -1))
    varies = np.ptp(grid, axis=0) > 0
    draws, grid = draws[..., varies], grid[:, varies]
    mean = weights @ grid
    for drawn, exact in [(draws, mean), ((draws - mean) ** 2, weights @ (grid - mean) ** 2)]:
        size = effective_sample_size(drawn)
        assert (size > 50).all()
        assert (abs(drawn.mean(axis=(0, 1)) - exact) < 4 * drawn.std(axis=(0, 1)) / size**0.5).all()


@pytest.mark.parametrize("duration", FAMILIES[:3])
def test_gibbs_draws_p_from_its_posterior(duration):
    model = visible(duration)
    assert_draws_match(model, windows(model, 80), np.arange(0.0025, 1, 0.005))


def test_arms_draws_a_sharp_posterior_and_a_flat_one():
    model = visible(gh.NegativeBinomialDuration(6, 0.4, max=30))
    assert_draws_match(model, observe(model, 2500), np.arange(0.3, 0.5, 0.004))
    assert_draws_match(model, [1, 1], np.arange(0.005, 1, 0.01))


def test_gibbs_draws_a_table_from_its_posterior():
    model = visible(FAMILIES[3])
    shares = np.arange(1 / 90, 1, 1 / 30)
    grid = [[a, 0, b, 0, 0, 1 - a - b] for a, b in itertools.product(shares, shares) if a + b < 1]
    assert_draws_match(model, windows(model, 60), grid)


def test_part_of_a_table_can_be_fixed():
    model = visible(FAMILIES[3])
    x, fixed = windows(model, 60), {"durations[0].pmf": np.arange(6) == 5}
    grid = [[a, 0, 0.5 - a, 0, 0, 0.5] for a in np.arange(0.001, 0.5, 0.002)]
    assert_draws_match(model, x, grid, fixed)
    fit = gh.fit_em(model, x, tol=1e-9, constraints=gh.Constraints(fixed=fixed))
    best = max(grid, key=lambda pmf: with_first(fit.model, pmf).log_likelihood(x))
    np.testing.assert_allclose(fit.model.durations[0].pmf, best, atol=0.002)


def test_a_chain_has_summaries_and_keeps_each_state_its_family():
    model = random_hsmm(["truncated", "tabulated", "tabulated"], 3).replace(
        emission=gh.Gaussian([0, 0, 0], [1, 1, 1])
    )
    chain = gh.fit_gibbs(model, observe(model, 30), 40, 0)
    assert {"durations[0].p", "durations[2].pmf[1]"} <= set(chain.summary()["parameter"])
    assert [d.family for d in chain.model.durations] == [d.family for d in model.durations]
    assert chain.posterior.shape == (30, 3)


def test_saving_pickling_and_permuting(tmp_path):
    model = random_hsmm(["geometric"] * 4, edges="exact").replace(
        durations=FAMILIES, names="abcd", labels=[0, 1, 1, 0], metadata={"unit": 20}
    )
    model.save(tmp_path / "model.json")
    assert gh.load(tmp_path / "model.json") == model == pickle.loads(pickle.dumps(model))
    x, order = observe(model, 200), [2, 0, 3, 1]
    np.testing.assert_allclose(
        model.permute(order).posterior(x), model.posterior(x)[:, order], atol=1e-12
    )


def test_the_stationary_share_allows_for_lengths():
    np.testing.assert_allclose(visible(FAMILIES[1]).stationary(), [6 / 8.5, 2.5 / 8.5])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gh.GeometricDuration(0), "p must be from 1e-15 to 1"),
        (lambda: gh.GeometricDuration(np.nan), "p must be finite"),
        (lambda: gh.NegativeBinomialDuration(2.5, 0.5), "r must be a whole number"),
        (lambda: gh.NegativeBinomialDuration(6, 0.5, max=5), "max must be a whole number from 6"),
        (lambda: gh.TabulatedDuration([0.5, 0.4]), "pmf must sum to 1"),
        (lambda: visible(0.5), "durations must be a list of 2"),
        (lambda: visible(FAMILIES[0], "open"), "edges must be"),
        (lambda: visible(FAMILIES[0]).replace(transitions=[[0, 1], [0.5, 0.5]]), "state 1 leads"),
        (lambda: gh.HSMM.from_hmm(random_model(topology="left to right")), "2 is never left"),
    ],
)
def test_bad_models_are_refused(make, message):
    with pytest.raises(gh.InputError, match=message):
        make()


def test_each_state_gets_the_r_that_made_it():
    durations = [gh.NegativeBinomialDuration(r, r / 20) for r in (1, 2, 4)]
    truth = random_hsmm(["geometric"] * 3).replace(
        emission=gh.Gaussian([0, 2, 4], [1, 1, 1]), durations=durations
    )
    x = observe(truth, 40_000)
    plain = gh.fit_em(random_model().replace(emission=truth.emission), x)
    fit = gh.fit_durations(plain.model, x)
    assert [getattr(duration, "r", 1) for duration in fit.model.durations] == [1, 2, 4]
    assert fit.log_likelihood > plain.log_likelihood + 100
    assert gh.fit_durations(plain.model, x, 3).model.durations[2].r == 3


def test_conditional_training_keeps_the_durations():
    model = random_hsmm(["unbounded", "tabulated"])
    states, x = model.simulate(500, seed=1)
    fit = gh.fit_em(model, x, 5, labels=states, conditional=True)
    assert fit.history[-1] > fit.history[0]
    assert fit.model.durations == model.durations
