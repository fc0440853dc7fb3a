import numpy as np
import pytest
from hmmlearn import hmm, vhmm

import genohmm as gh

RNG = np.random.default_rng(1)
STATES, LENGTHS = np.repeat(RNG.integers(0, 3, 30), 10), [120, 180]
REAL = RNG.normal(2 * STATES[:, None] * [1, -1], [1, 2]) @ [[1, 0.4], [0, 1]]
SYMBOLS = RNG.binomial(3, 0.2 + 0.3 * STATES)
COVARIANCES = ("spherical", "diag", "tied", "full")


def fitted(kind, x, **options):
    return kind(3, n_iter=3, random_state=1, **options).fit(x, LENGTHS)


def assert_same(peer, theirs, ours):
    model = gh.from_hmmlearn(peer)
    score, posterior = peer.score_samples(theirs, LENGTHS)
    assert model.log_likelihood(ours, LENGTHS) == pytest.approx(score, rel=1e-10)
    np.testing.assert_allclose(model.class_posterior(ours, LENGTHS), posterior, atol=1e-9)
    if model.labels is None:
        assert (model.viterbi(ours, LENGTHS).states == peer.predict(theirs, LENGTHS)).all()


@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize("covariance_type", COVARIANCES)
@pytest.mark.parametrize(("kind", "options"), [(hmm.GaussianHMM, {}), (hmm.GMMHMM, {"n_mix": 2})])
def test_normal_emissions(kind, options, covariance_type, columns):
    x = REAL[:, :columns]
    assert_same(fitted(kind, x, covariance_type=covariance_type, **options), x, x)


def test_a_model_that_was_set_by_hand():
    peer = hmm.GaussianHMM(2, "spherical")
    peer.startprob_, peer.transmat_ = np.array([0.3, 0.7]), np.array([[0.9, 0.1], [0.2, 0.8]])
    peer.means_, peer.covars_ = np.array([[0, 0], [3, -3]]), [1, 4]
    assert_same(peer, REAL, REAL)


def test_symbols_and_counts():
    assert_same(fitted(hmm.CategoricalHMM, SYMBOLS[:, None]), SYMBOLS[:, None], SYMBOLS)
    one_hot = np.eye(4, dtype=int)[SYMBOLS]
    assert_same(fitted(hmm.MultinomialHMM, one_hot), one_hot, SYMBOLS)
    counts = RNG.poisson(1 + STATES[:, None] * [3, 5])
    assert_same(fitted(hmm.PoissonHMM, counts), counts, counts)


def test_many_trials_are_refused_with_advice_that_holds():
    x = RNG.multinomial(5, np.array([[6, 2, 2], [2, 6, 2], [1, 1, 8]])[STATES] / 10)
    peer = fitted(hmm.MultinomialHMM, x)
    with pytest.raises(gh.InputError, match=r"Poisson\(emissionprob_\)"):
        gh.from_hmmlearn(peer)
    advised = gh.HMM(peer.startprob_, peer.transmat_, gh.Poisson(peer.emissionprob_))
    np.testing.assert_allclose(advised.posterior(x), peer.predict_proba(x), atol=1e-9)


class Widened(hmm.GaussianHMM):
    def _compute_log_likelihood(self, x):
        return super()._compute_log_likelihood(x) / 2


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (hmm.GaussianHMM(2), "fit the GaussianHMM first"),
        (Widened(2), "cannot be converted"),
        (vhmm.VariationalGaussianHMM(2), "cannot be converted"),
        ("model.pkl", "cannot be converted"),
    ],
)
def test_what_has_no_equal_is_refused(model, cause):
    with pytest.raises(gh.InputError, match=cause):
        gh.from_hmmlearn(model)
