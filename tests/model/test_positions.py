import numpy as np
import pytest

import genohmm as gh
import oracles
from examples import observe, random_model
from genohmm.fit.expectation import expect


def thinned(model, length, seed=0):
    """A sequence with most values missing, and the places of those that are left."""
    x, random = observe(model, length, seed), np.random.default_rng(seed)
    kept = random.random(length) < 0.2
    kept[length // 3 : length // 2] = False
    kept[[0, -1]] = True
    x[~kept] = np.nan
    return x, np.flatnonzero(kept)


@pytest.mark.parametrize("method", ["auto", "log"])
@pytest.mark.parametrize(
    ("states", "topology"),
    [(2, "sticky"), (3, "left to right"), (4, "periodic"), (7, "zeros")]
    + [(states, "sticky") for states in (1, 5, 13, 18)],
)
def test_a_gap_equals_missing_observations(states, topology, method):
    model = random_model("Gaussian", states, topology)
    x, places = thinned(model, 3000)
    score, posterior, counts = oracles.forward_backward(
        model, oracles.log_densities(model.emission, x)
    )
    data = model.prepare(x[places], positions=places + 10**9)
    assert model.log_likelihood(data, method=method) == pytest.approx(score, rel=1e-11)
    np.testing.assert_allclose(model.posterior(data, method=method), posterior[places], atol=1e-10)
    found = expect(model, data, method=method).transitions(states)
    np.testing.assert_allclose(found, counts, rtol=1e-8, atol=1e-9)


def test_viterbi_and_sampling_use_the_powers():
    model, places = random_model("Gaussian", 3, "ring"), np.array([0, 1, 1, 9, 5_000_000])
    x = observe(model, 5) / 3
    paths, _ = oracles.enumerate_paths(model, densities := oracles.log_densities(model.emission, x))
    scores = np.log(model.start)[paths[:, 0]] + densities[np.arange(5), paths].sum(axis=1)
    for t, gap in enumerate(np.diff(places)):
        scores += oracles.log(np.linalg.matrix_power(model.transitions, gap))[
            paths[:, t], paths[:, t + 1]
        ]
    best = model.viterbi(x, positions=places)
    assert best.log_prob == pytest.approx(scores.max(), abs=1e-8)
    assert best.states.tolist() == paths[scores.argmax()].tolist()
    drawn = np.eye(3)[model.sample_paths(x, 20_000, seed=1, positions=places)].mean(axis=0)
    np.testing.assert_allclose(drawn, oracles.enumerated_posterior(paths, scores, 3), atol=0.015)


def test_both_fitters_agree_with_missing_observations():
    model = random_model("Gaussian", 2)
    pairs = [thinned(model, length, length) for length in (4000, 900)]
    padded, places = [x for x, _ in pairs], [places for _, places in pairs]
    packed = [x[places] for x, places in pairs]
    fits = [
        gh.fit_em(model, x, 4, 0, False, positions=p) for x, p in [(padded, None), (packed, places)]
    ]
    np.testing.assert_allclose(fits[0].history, fits[1].history, rtol=1e-11)
    chains = [
        gh.fit_gibbs(model, x, 600, 50, positions=p) for x, p in [(padded, None), (packed, places)]
    ]
    leaving = [chain.draws["transitions"][..., 0, 1] for chain in chains]
    assert leaving[0].mean() == pytest.approx(leaving[1].mean(), abs=0.4 * leaving[0].std())
    assert leaving[0].std() == pytest.approx(leaving[1].std(), rel=0.3)


@pytest.mark.parametrize(
    ("positions", "message"),
    [
        ([1, 5, 4], "position 2 .* must not decrease"),
        ([1, 2], "3 observations, but 2 positions"),
        ([1, 2.5, 3], "whole"),
        ([1, np.nan, 3], "whole"),
        (np.array([5, 3, 9], np.uint32), "must not decrease"),
    ],
)
def test_bad_positions(positions, message):
    with pytest.raises(gh.InputError, match=message):
        random_model().posterior(np.zeros((3, 2)), positions=positions)
