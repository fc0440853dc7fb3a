import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import expit, logsumexp

import genohmm as gh
import oracles
from examples import observe, random_model
from genohmm.fit.expectation import expect

seeds = st.integers(0, 2**32)
CLASSES = np.array([0, 1, 0, 1])


def masked(model, x, labels):
    allowed = (np.asarray(labels)[:, None] < 0) | (np.asarray(labels)[:, None] == model.classes)
    return np.where(allowed, oracles.log_densities(model.emission, x), -np.inf)


@settings(max_examples=40)
@given(
    st.sampled_from(["Categorical", "Gaussian"]),
    st.sampled_from(["dense", "zeros"]),
    seeds,
    st.sampled_from(["auto", "log"]),
)
def test_likelihood_and_counts_match_enumeration(family, topology, seed, method):
    model = random_model(family, 4, topology, seed).replace(labels=CLASSES)
    states, x = model.simulate(5, seed)
    labels = np.where(np.random.default_rng(seed).random(5) < 0.4, -1, CLASSES[states])
    paths, scores = oracles.enumerate_paths(model, masked(model, x, labels))
    weights = np.exp(scores - logsumexp(scores))
    statistics = expect(model, model.prepare(x, labels=labels), method=method)
    assert statistics.log_likelihood == pytest.approx(logsumexp(scores), rel=1e-11)
    visits = np.eye(4)[paths]
    counts = np.einsum("p,pti,ptj->ij", weights, visits[:, :-1], visits[:, 1:])
    np.testing.assert_allclose(statistics.transitions(4), counts, atol=1e-11)
    if family == "Categorical":
        emitted = np.einsum("p,ptk,tm->km", weights, visits, np.eye(5)[x])
        np.testing.assert_allclose(statistics.emission.reshape(4, 5), emitted, atol=1e-11)


def test_labelled_partly_labelled_and_unlabelled_sequences_all_count():
    model = random_model("Gaussian", 4).replace(labels=CLASSES)
    simulated = [model.simulate(n, seed=n) for n in (700, 900, 300)]
    x = [observations for _, observations in simulated]
    labels = [CLASSES[simulated[0].states], CLASSES[simulated[1].states], None]
    labels[1][100:600] = -1
    full = [*labels[:2], np.full(300, -1)]
    passes = [
        oracles.forward_backward(model, masked(model, *pair)) for pair in zip(x, full, strict=True)
    ]
    fit = gh.fit_em(model, x, 1, 0, False, labels)
    assert fit.history[0] == pytest.approx(sum(score for score, _, _ in passes), rel=1e-11)
    counts = sum(counts for _, _, counts in passes)
    np.testing.assert_allclose(
        fit.model.transitions, counts / counts.sum(axis=1)[:, None], atol=1e-10
    )


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 1, 2], "position 2 .* not the label of any state"),
        ([0, 1], "3 observations, but 2 labels"),
        ([0, -2, 0], "position 1"),
    ],
)
def test_bad_labels(labels, message):
    with pytest.raises(gh.InputError, match=message):
        gh.fit_em(random_model(states=4).replace(labels=CLASSES), np.zeros((3, 2)), labels=labels)


def test_labels_that_the_topology_cannot_produce_name_their_place():
    model = random_model("Gaussian", 2, "left to right")
    with pytest.raises(gh.ImpossibleDataError, match="position 3 of sequence 0"):
        gh.fit_em(model, np.zeros((5, 2)), labels=[0, 1, -1, 0, 0])


def test_n_best_scores_its_labelling_exactly_and_beats_viterbi():
    better = optimal = 0
    for seed in range(40):
        model = random_model("Categorical", 4, ["dense", "zeros"][seed % 2], seed).replace(
            labels=CLASSES
        )
        x = observe(model, 5, seed)
        paths, scores = oracles.enumerate_paths(model, oracles.log_densities(model.emission, x))
        keys = CLASSES[paths] @ 2 ** np.arange(5)
        totals = oracles.log(np.bincount(keys, np.exp(scores)))
        found = model.best_labelling(x)
        assert found.log_prob == pytest.approx(totals[found.labels @ 2 ** np.arange(5)], rel=1e-11)
        assert found.log_prob >= totals[keys[scores.argmax()]] - 1e-11
        better += found.log_prob > totals[keys[scores.argmax()]] + 1e-9
        # With room for every labelling, the search is exhaustive.
        optimal += model.best_labelling(x, n=32).log_prob == pytest.approx(totals.max(), rel=1e-11)
    assert better > 3
    assert optimal == 40


def test_n_best_on_long_sequences():
    model = random_model("Gaussian", 4, "dense")
    x = [observe(model, 200_000), observe(model, 1)]
    for found, best in zip(model.best_labelling(x), model.viterbi(x), strict=True):
        assert found.log_prob == pytest.approx(best.log_prob, rel=1e-12)
    model = model.replace(labels=CLASSES)
    found, viterbi = model.best_labelling(x[0]), CLASSES[model.viterbi(x[0]).states]
    assert found.log_prob > model.log_likelihood(x[0], labels=viterbi) + 100


def test_conditional_training_reaches_the_optimum_that_scipy_finds():
    # The data are skewed, so the model is wrong and the two kinds of training differ.
    states, x = gh.HMM([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], gh.Gaussian([0, 1], [1, 1])).simulate(
        2000, 1
    )
    x = np.exp(x / 2)

    def model_of(free):
        stay = expit(free[:2])
        return gh.HMM(
            [0.5, 0.5],
            [[stay[0], 1 - stay[0]], [1 - stay[1], stay[1]]],
            gh.Gaussian(free[2:], [0.5, 0.5]),
        )

    def loss(free):
        return model_of(free).log_likelihood(x) - model_of(free).log_likelihood(x, labels=states)

    constraints = gh.Constraints(fixed=["start", "variances"])
    joint = gh.fit_em(model_of(np.array([1, 1, 1, 2])), x, labels=states, constraints=constraints)
    fit = gh.fit_em(
        joint.model, x, 400, 1e-7, labels=states, constraints=constraints, conditional=True
    )
    assert (np.diff(fit.history) >= 0).all()
    assert fit.log_likelihood > fit.history[0] + 1
    assert fit.log_likelihood == pytest.approx(-minimize(loss, [1, 1, 1, 2]).fun, abs=1e-3)
