import numpy as np
import pytest

import genohmm as gh
from examples import random_model
from genohmm.fit import runs
from genohmm.fit.expectation import expect, log_likelihood


def mostly_empty(states, topology):
    probs = np.random.default_rng(0).uniform(0, 0.04, (states, 3))
    probs[-1] = [0.5, 0.1, 0]
    model = random_model("Bernoulli", states, topology).replace(emission=gh.Bernoulli(probs))
    source = model.replace(emission=gh.Bernoulli(probs / 5))
    return model, [source.simulate(n, n).observations for n in (1, 2, 64, 65, 20_000, 1, 129)]


@pytest.mark.parametrize(
    ("states", "topology"),
    [(2, "sticky"), (3, "left to right"), (9, "zeros"), (17, "dense"), (4, "frozen")],
)
def test_skipping_runs_changes_no_statistic(states, topology, monkeypatch):
    monkeypatch.setattr(runs, "CHUNK", 64 * 50)
    model, x = mostly_empty(states, topology)
    data, estimates = model.prepare(x), [0, 0, *range(2, states)]
    assert runs.skipping(model, data).runs.kept.positions < data.positions / 5
    quick, plain = expect(model, data, estimates), expect(model, data, estimates, "log")
    assert quick.log_likelihood == pytest.approx(plain.log_likelihood, rel=1e-11)
    assert log_likelihood(model, data) == pytest.approx(plain.log_likelihood, rel=1e-11)
    np.testing.assert_allclose(quick.step, plain.step, rtol=1e-9, atol=1e-9)
    np.testing.assert_allclose(quick.emission, plain.emission, rtol=1e-9, atol=1e-9)


def test_a_state_that_underflows_within_a_run_is_not_lost():
    model = gh.HMM([0.5, 0.5], np.eye(2), gh.Categorical([[1, 0], [1e-9, 1 - 1e-9]]))
    x = np.repeat([0, 1], [5000, 1])
    expected = np.log(0.5) + 5000 * np.log(1e-9) + np.log1p(-1e-9)
    assert expect(model, model.prepare(x)).log_likelihood == pytest.approx(expected, rel=1e-12)


def test_impossible_data_are_named_by_their_true_position():
    model = gh.HMM([1], [[1]], gh.Categorical([[0.9, 0.1, 0]]))
    with pytest.raises(gh.ImpossibleDataError, match="position 5000 "):
        gh.fit_em(model, np.repeat([0, 2, 0], [5000, 1, 99]))
