import pickle
import warnings

import numpy as np
import pytest
from hmmlearn import hmm
from scipy.optimize import minimize

import genohmm as gh
import oracles
from examples import FAMILIES, observe, random_model
from genohmm.fit.extrapolate import flatten, unflatten
from genohmm.fit.objective import Objective


def assert_rises(history):
    assert (np.diff(history) > -1e-11 * abs(history[-1])).all()


def hmmlearn_after(updates, model, x, lengths):
    options = {"n_iter": updates, "tol": -np.inf, "init_params": ""}
    match model.emission:
        case gh.Categorical(probs=probs):
            peer = hmm.CategoricalHMM(3, **options)
            peer.emissionprob_ = probs.copy()
        case gh.Poisson(rates=rates):
            peer = hmm.PoissonHMM(3, **options)
            peer.lambdas_ = rates.copy()
        case gh.Gaussian(means=means, variances=spreads):
            peer = hmm.GaussianHMM(3, "diag", covars_prior=0, **options)
            peer.means_, peer.covars_ = means.copy(), spreads.copy()
        case gh.MultivariateGaussian(means=means, covariances=spreads):
            peer = hmm.GaussianHMM(3, "full", covars_prior=0, **options)
            peer.means_, peer.covars_ = means.copy(), spreads.copy()
    peer.startprob_, peer.transmat_ = model.start.copy(), model.transitions.copy()
    return peer.fit(x, lengths)


@pytest.mark.parametrize(
    ("family", "ours", "theirs"),
    [
        ("Categorical", "probs", "emissionprob_"),
        ("Poisson", "rates", "lambdas_"),
        ("Gaussian", "means", "means_"),
        ("MultivariateGaussian", "covariances", "covars_"),
    ],
)
def test_plain_updates_equal_hmmlearns(family, ours, theirs):
    model, lengths = random_model(family, seed=1), [700, 1, 299]
    x = observe(random_model(family), 1000).reshape(1000, -1)
    before = pickle.dumps(model)
    fit = gh.fit_em(model, x, max_iter=4, tol=0, accelerate=False, lengths=lengths)
    peer = hmmlearn_after(4, model, x, lengths)
    np.testing.assert_allclose(fit.history[:-1], peer.monitor_.history, rtol=1e-10)
    assert fit.log_likelihood == pytest.approx(peer.score(x, lengths), rel=1e-10)
    np.testing.assert_allclose(fit.model.start, peer.startprob_, atol=1e-9)
    np.testing.assert_allclose(fit.model.transitions, peer.transmat_, atol=1e-9)
    np.testing.assert_allclose(getattr(fit.model.emission, ours), getattr(peer, theirs), atol=1e-8)
    assert (fit.stop, fit.converged) == ("max_iter", False)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("prior", [None, gh.Prior(0.5, 2, 3)])
def test_a_fit_rises_to_a_local_maximum(family, prior):
    model = random_model(family, 2)
    x = [observe(model, 400, seed, missing=0.1) for seed in range(5)]
    plain = gh.fit_em(model, x, 30, 0, False, prior=prior)
    fit = gh.fit_em(model, x, 500, 1e-9, prior=prior)
    assert_rises(plain.history)
    assert_rises(fit.history)
    assert fit.converged
    assert fit.log_likelihood == pytest.approx(fit.model.log_likelihood(x), rel=1e-12)
    objective = Objective(model, model.prepare(x), prior=prior)
    fixed = objective.freedom.fixed
    best, random = flatten(fit.model, fixed), np.random.default_rng(0)
    for _ in range(20):
        step = flatten(random_model(family, 2, seed=random.integers(99) + 1), fixed) - best
        for nearby in (unflatten(best + size * step, model, fixed) for size in (-1e-4, 1e-4)):
            assert nearby.log_likelihood(x) + objective.log_prior(nearby) < fit.history[-1] + 1e-6


def test_acceleration_saves_passes():
    model = random_model().replace(emission=gh.Gaussian([0, 0.7, 1.4], [1, 1, 1]))
    x, start = observe(model, 20_000), model.replace(emission=gh.Gaussian([-1, 0, 1], [2, 2, 2]))
    quick, plain = (gh.fit_em(start, x, 5000, 1e-5, accelerate) for accelerate in (True, False))
    assert quick.log_likelihood >= plain.log_likelihood - 1e-3
    assert quick.passes < plain.passes / 2


def test_pseudo_counts_are_added_to_the_counts():
    model = gh.HMM([0.5, 0.5], [[0.5, 0.5], [0.5, 0.5]], gh.Categorical([[0.5, 0.5], [0.5, 0.5]]))
    prior = gh.Prior(start=1, transitions=[[1, 2], [3, 4]], emission=0.5)
    with pytest.warns(gh.FitWarning, match="state 1 occurs only"):
        fit = gh.fit_em(model, [0, 0, 1, 1], 1, 0, False, labels=[0, 0, 0, 1], prior=prior)
    np.testing.assert_allclose(fit.model.start, [2 / 3, 1 / 3])
    np.testing.assert_allclose(fit.model.transitions, [[3 / 6, 3 / 6], [3 / 7, 4 / 7]])
    np.testing.assert_allclose(fit.model.emission.probs, [[2.5 / 4, 1.5 / 4], [0.5 / 2, 1.5 / 2]])


@pytest.mark.parametrize("family", FAMILIES)
def test_a_strong_prior_gives_its_centre(family):
    model, centre = random_model(family), random_model(family, seed=5).emission
    fit = gh.fit_em(model, observe(model, 50), 100, 0, False, prior=gh.Prior(1, 1, 1e9, centre))
    for name, values in centre.parameters.items():
        if name != "sizes":  # two points have the variance, but not the shape, of the counts
            np.testing.assert_allclose(
                fit.model.emission.parameters[name], values, rtol=1e-4, atol=1e-5
            )


@pytest.mark.parametrize("prior", [None, gh.Prior(1, 1, 1)])
def test_zeros_stay_zero(prior):
    model = random_model("Categorical", 4, "zeros").replace(start=[0, 0.5, 0, 0.5])
    fit = gh.fit_em(model, observe(model, 2000), prior=prior)
    assert not fit.model.transitions[model.transitions == 0].any()
    assert not fit.model.start[[0, 2]].any()


@pytest.mark.parametrize("family", FAMILIES)
def test_fixed_parameters_come_back_bit_for_bit(family):
    model, mask = random_model(family), np.eye(3, dtype=bool)
    constraints = gh.Constraints(fixed={"transitions": mask, "emission": True})
    fitted = gh.fit_em(model, observe(model, 2000), constraints=constraints).model
    assert fitted.emission == model.emission
    assert np.array_equal(fitted.transitions[mask], model.transitions[mask])
    assert (fitted.transitions != model.transitions)[~mask].all()
    np.testing.assert_allclose(fitted.transitions.sum(axis=1), 1, atol=1e-14)


def test_a_variance_is_measured_from_its_fixed_mean():
    model, x = gh.HMM([1], [[1]], gh.Gaussian([1.0], [1.0])), np.array([0.0, 4.0, 5.0])
    fit = gh.fit_em(model, x, constraints=gh.Constraints(fixed=["means"]))
    assert fit.model.emission == gh.Gaussian([1.0], [26 / 3])
    assert (fit.n_parameters, fit.aic) == (1, 2 - 2 * fit.log_likelihood)
    assert fit.bic == np.log(3) - 2 * fit.log_likelihood


def test_tied_transitions_maximise_under_their_constraint():
    model = random_model("Gaussian", 3, "dense")
    x = observe(model, 500)
    ties = [[(0, 0), (1, 1)], [(2, 0), (2, 1)]]
    fit = gh.fit_em(model, x, 1, 0, False, constraints=gh.Constraints(tied_transitions=ties))
    counts = oracles.forward_backward(model, oracles.log_densities(model.emission, x))[2]

    def matrix(p):
        rest = 1 - p[0]
        return np.array(
            [
                [p[0], rest * p[1], rest * (1 - p[1])],
                [rest * p[2], p[0], rest * (1 - p[2])],
                [p[3] / 2, p[3] / 2, 1 - p[3]],
            ]
        )

    best = minimize(
        lambda p: -(counts * np.log(matrix(p))).sum(),
        [0.5] * 4,
        bounds=[(1e-6, 1 - 1e-6)] * 4,
        tol=1e-14,
    )
    np.testing.assert_allclose(fit.model.transitions, matrix(best.x), atol=1e-5)
    assert fit.n_parameters == 2 + 4 + 12


def test_ties_with_no_closed_form_are_refused():
    ties = [[(0, 1), (1, 0)], [(1, 2), (2, 1)]]
    with pytest.raises(gh.InputError, match="share all their ties"):
        gh.fit_em(
            random_model(), np.zeros((5, 2)), constraints=gh.Constraints(tied_transitions=ties)
        )


def test_shared_emissions_with_and_without_adding_to_the_estimate():
    model = gh.HMM(np.full(3, 1 / 3), np.full((3, 3), 1 / 3), gh.Poisson([1, 2, 3]))
    constraints = gh.Constraints(tied_emissions=[[0, 1, 2]], passive_states=[2])
    fit = gh.fit_em(model, [2, 4, 9, 100, 3], labels=[0, 1, 1, 2, 0], constraints=constraints)
    np.testing.assert_allclose(fit.model.emission.rates, 4.5)


def test_mirrored_states_learn_from_each_others_reverse_complement():
    model = gh.HMM([0.5, 0.5], np.full((2, 2), 0.5), gh.Markov(np.full((2, 4, 4), 0.25)))
    x, labels = [np.array([0, 0, 1]), np.array([1, 3])], [np.zeros(3, int), np.ones(2, int)]
    mirrored = gh.Constraints(mirrored_emissions=[(0, 1)])
    probs = gh.fit_em(
        model, x, 1, 0, False, labels, constraints=mirrored, prior=gh.Prior(1, 1)
    ).model.emission.probs
    # aa and ac, and ct read as ag; the other strand has tt, gt and ct.
    np.testing.assert_allclose(probs[0, 0], [1 / 3, 1 / 3, 1 / 3, 0])
    np.testing.assert_allclose(probs[1, 1:, 3], 1)


def test_stationary_start_and_first_word():
    model = random_model("Markov")
    constraints = gh.Constraints(stationary=["start", "initial"])
    fitted = gh.fit_em(model, observe(model, 5000), constraints=constraints).model
    np.testing.assert_allclose(fitted.start @ fitted.transitions, fitted.start, atol=1e-12)
    words = fitted.emission.initial
    longer = (words[..., None] * fitted.emission.probs).reshape(3, 3, 9)
    np.testing.assert_allclose(longer.sum(axis=1), words, atol=1e-12)


@pytest.mark.parametrize(
    ("last", "message"),
    [(0.0, "far is never visited"), (1e3, "far occurs only where a sequence ends")],
)
def test_a_state_with_no_data_keeps_its_parameters(last, message, tmp_path):
    emission = gh.Gaussian([0, 3, 1e3], [1, 1, 1])
    model = random_model().replace(emission=emission, names=["a", "b", "far"])
    x = np.append(np.random.default_rng(0).normal(1, 2, 500), last)
    with pytest.warns(gh.FitWarning) as caught:
        fitted = gh.fit_em(model, x).model
    assert any(message in str(warning.message) for warning in caught)
    assert np.array_equal(fitted.transitions[2], model.transitions[2])
    assert fitted.emission.means[2] == 1e3
    fitted.save(tmp_path / "m.json")
    assert (gh.load(tmp_path / "m.json").viterbi(x).states == 2).sum() == bool(last)


@pytest.mark.parametrize("scale", [1e-8, 1, 1e8])
@pytest.mark.parametrize("case", ["few points", "equal columns", "one value"])
def test_degenerate_covariances_meet_a_floor_on_the_datas_scale(case, scale):
    x = np.random.default_rng(0).normal(size=(200, 3))
    x = {
        "few points": x[:2],
        "equal columns": x[:, [0, 0, 1]],
        "one value": np.where(np.arange(200)[:, None] < 100, x, 5),
    }[case]
    emission = gh.MultivariateGaussian(
        scale * np.array([[0] * 3, [4] * 3]), [scale**2 * np.eye(3)] * 2
    )
    with pytest.warns(gh.FitWarning) as caught:
        fit = gh.fit_em(random_model(states=2).replace(emission=emission), x * scale)
    assert any("floor" in str(warning.message) for warning in caught)
    assert np.isfinite(fit.log_likelihood)
    assert 1e-20 < np.linalg.eigvalsh(fit.model.emission.covariances).min() / scale**2 < 1e-5


@pytest.mark.parametrize("family", [gh.Gaussian, gh.MultivariateGaussian])
def test_a_far_state_does_not_widen_the_others(family):
    x = np.random.default_rng(0).normal(size=1000) + np.repeat([0, 1e6], 500)
    spreads = list(gh.learn(x, 2, family).model.emission.parameters.values())[1]
    np.testing.assert_allclose(spreads.ravel(), x.reshape(2, -1).var(axis=1), rtol=1e-6)


def test_data_far_from_zero_keep_their_variance():
    x = 1e9 + np.random.default_rng(0).normal(size=1000)
    assert gh.learn(x, 1, gh.Gaussian).model.emission.variances[0] == pytest.approx(
        x.var(), rel=1e-9
    )


def test_a_mark_that_one_sample_lacks_adds_nothing():
    model = gh.HMM([1], [[1]], gh.Bernoulli([[0.5, 0.5, 0.3]]))
    fit = gh.fit_em(model, [np.array([[1, 1, 2], [0, 0, 2], [0, 0, 2]]), np.array([[1, 2, 2]] * 5)])
    np.testing.assert_allclose(fit.model.emission.probs, [[6 / 8, 1 / 3, 0.3]])


class Exponential(gh.CustomEmission):
    def __init__(self, rates, drift=1.0):
        self.rates, self.drift = np.asarray(rates), drift

    def log_densities(self, x):
        return np.log(self.rates) - x[:, None] * self.rates

    def update(self, x, weights):
        return Exponential(self.drift * weights.sum(axis=0) / (x @ weights), self.drift)

    def draw(self, x, weights, random):
        return Exponential(random.gamma(1 + weights.sum(axis=0), 1 / (1 + x @ weights)))

    def simulate(self, states, random):
        return random.exponential(1 / self.rates[states])


def test_a_users_own_family():
    truth = random_model(states=2).replace(emission=Exponential([1, 10]))
    x = [truth.simulate(n, seed=n).observations for n in (9000, 3000)]
    fit = gh.fit_em(truth.replace(emission=Exponential([2, 3])), x)
    assert_rises(fit.history)
    np.testing.assert_allclose(fit.model.emission.rates, [1, 10], rtol=0.05)
    drawn = gh.fit_gibbs(fit.model, x, 20, 0, 1).models[0][-1]
    np.testing.assert_allclose(drawn.emission.rates, [1, 10], rtol=0.1)


def test_a_falling_objective_is_no_convergence_and_the_best_model_returns():
    truth = random_model(states=2).replace(emission=Exponential([1, 10], drift=3))
    fit = gh.fit_em(truth, truth.simulate(2000, seed=1).observations)
    assert not fit.converged
    assert fit.history[-1] < fit.history[0] == fit.log_likelihood
    assert fit.model is truth


@pytest.mark.parametrize("family", FAMILIES)
def test_learn_reaches_the_true_models_likelihood(family):
    model = random_model(family, 4)
    x = [observe(model, 6000, seed, missing=0.01) for seed in (1, 2)]
    shape = {"order": 2} if family == "Markov" else {}
    if family == "Markov":
        model = model.replace(emission=gh.Markov(model.emission.probs))
    with warnings.catch_warnings(action="error"):
        fits = [gh.learn(x, 4, getattr(gh, family), seed, **shape) for seed in (1, 1, 2)]
    assert fits[0].model == fits[1].model
    assert fits[0].log_likelihood == pytest.approx(fits[0].model.log_likelihood(x), rel=1e-12)
    assert min(fit.log_likelihood for fit in fits) > model.log_likelihood(x)
    np.testing.assert_allclose(fits[0].model.transitions, fits[2].model.transitions, atol=1e-3)


def test_learn_on_samples_meets_what_they_lack_and_ignores_the_threads():
    model = random_model("Categorical", 2)
    x = observe(model, 2_500_000)
    x[123_456] = 5
    fits = []
    for threads in (1, 2):
        gh.set_threads(threads)
        fits.append(gh.learn(x, 2, gh.Categorical, starts=4))
    gh.set_threads(None)
    assert fits[0].model == fits[1].model
    assert fits[0].positions == len(x)
    assert fits[0].log_likelihood > model.log_likelihood(np.where(x == 5, -1, x)) - 20


def test_a_fit_starts_at_the_users_model_and_the_limit_is_no_convergence():
    model = random_model()
    x, before = observe(random_model(seed=1), 500), pickle.dumps(model)
    with warnings.catch_warnings(action="ignore"):
        fit = gh.fit_em(model, x, max_iter=2)
    assert not fit.converged
    assert fit.history[0] == pytest.approx(model.log_likelihood(x), rel=1e-12)
    assert pickle.loads(before).log_likelihood(x) == model.log_likelihood(x)


def test_no_transition_is_counted_between_sequences_of_very_different_lengths():
    model = gh.HMM([0.5, 0.5], np.full((2, 2), 0.5), gh.Categorical(np.eye(2)))
    x = [np.full(length, symbol) for length, symbol in [(1, 0), (2, 1), (1_000_000, 0)]]
    assert model.log_likelihood(x) == pytest.approx(1_000_003 * np.log(0.5), rel=1e-12)
    assert np.array_equal(gh.fit_em(model, x).model.transitions, np.eye(2))
