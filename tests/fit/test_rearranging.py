"""Split-and-merge moves."""

import numpy as np
import pytest

import genohmm as gh
from genohmm.fit.em import Climb
from genohmm.fit.merging import cheapest_merges
from genohmm.fit.objective import Objective
from genohmm.fit.prior import Prior
from genohmm.fit.rearranging import rearranged
from genohmm.fit.splitting import Splits

LEVELS = np.array([0.03, 0.6, 0.95])
LETTERS = np.array([[0.9, 0.04, 0.03, 0.03], [0.02, 0.6, 0.08, 0.3], [0.02, 0.08, 0.6, 0.3]])
FAMILIES = [
    gh.Bernoulli(np.tile(LEVELS[:, None], 4)),
    gh.Poisson([0.2, 12, 20]),
    gh.NegativeBinomial([0.2, 20, 60], [2, 5, 5]),
    gh.Gaussian([0, 10, 13], [1, 1, 1]),
    gh.Logistic([0, 15, 19], [1, 1, 1]),
    gh.MultivariateGaussian([[0, 0], [9, 9], [9, 12]], [[[1, 0.5], [0.5, 1]]] * 3),
    gh.Categorical(LETTERS),
    gh.Markov(np.stack([np.roll(LETTERS, shift, axis=1) for shift in range(4)], axis=1)),
]


def sticky(emission):
    states = emission.n_states
    return gh.HMM(np.full(states, 1 / states), 0.99 * np.eye(states) + 0.01 / states, emission)


def stuck_climb(truth, x):
    """Two states for the truth's first, and one for its other two."""
    start = sticky(truth.emission.select([0, 0, 1]))
    climb = Climb(start, Objective(start, start.prepare(x)), max_iter=200, tol=1e-3)
    climb.finish()
    return climb


@pytest.mark.parametrize("emission", FAMILIES, ids=lambda each: type(each).__name__)
def test_moves_leave_an_optimum_that_em_cannot(emission):
    truth = sticky(emission)
    x = truth.simulate(8000, seed=1).observations
    stuck = stuck_climb(truth, x)
    assert stuck.best.log_likelihood < truth.log_likelihood(x) - 300
    moved = rearranged(stuck, 8000, np.random.default_rng(1)).finish()
    assert moved.model.n_states == 3
    assert moved.log_likelihood > truth.log_likelihood(x)


@pytest.mark.parametrize("emission", FAMILIES, ids=lambda each: type(each).__name__)
def test_twins_are_merged_at_next_to_no_cost(emission):
    twins = sticky(emission.select([0, 1, 2, 1]))
    x = twins.simulate(2000, seed=1).observations
    (merged,) = cheapest_merges(twins, 1)
    assert merged.log_likelihood(x) == pytest.approx(twins.log_likelihood(x), abs=1e-6)


def test_a_state_that_was_split_by_a_mark_can_be_rejoined():
    whole = gh.HMM([0.5, 0.5], [[0.99, 0.01], [0.01, 0.99]], gh.Bernoulli([[0.3, 0], [0.9, 0.9]]))
    parts, old = np.array([0.7, 0.3, 1]), [0, 0, 1]
    moves = whole.transitions[np.ix_(old, old)] * parts
    split = gh.HMM(parts / 2, moves, gh.Bernoulli([[0, 0], [1, 0], [0.9, 0.9]]))
    x = whole.simulate(500, seed=1).observations
    best = max(merged.log_likelihood(x) for merged in cheapest_merges(split, 1))
    assert best == pytest.approx(whole.log_likelihood(x))


def test_a_faint_difference_that_lasts_is_found_and_a_right_state_is_left():
    truth = sticky(gh.Bernoulli([[0.001, 0.002], [0.05, 0.002], [0.9, 0.9]]))
    data = truth.prepare(truth.simulate(100_000, seed=1).observations)
    blurred = sticky(gh.Bernoulli([[0.025, 0.002], [0.9, 0.9]]))
    first, *others = Splits(blurred, data, Prior(1e-3, 1e-3, 1e-3), np.random.default_rng(1)).ranked
    assert first.state == 0
    assert sorted(first.halves.probs[:, 0]) == pytest.approx([0.001, 0.05], abs=0.005)
    assert all(other.gain < 5 for other in others)


def test_moves_give_the_same_bits_on_any_number_of_threads():
    truth = sticky(FAMILIES[0])
    x, before, models = truth.simulate(200_000, seed=1).observations, gh.get_threads(), []
    try:
        for threads in (1, 3):
            gh.set_threads(threads)
            models.append(
                rearranged(stuck_climb(truth, x), 70_000, np.random.default_rng(1)).best.model
            )
    finally:
        gh.set_threads(before)
    assert models[0] == models[1]
    assert models[0].emission.probs.max() > 0.9


def test_a_thorough_search_looks_again_when_one_sample_shows_no_split(monkeypatch):
    truth, looks = sticky(gh.Gaussian([0, 10, 13], [1, 1, 1])), []
    x = truth.simulate(8000, seed=1).observations

    def blind_at_first(*arguments):
        looks.append(splits := Splits(*arguments))
        if len(looks) == 1:
            splits.ranked = []
        return splits

    monkeypatch.setattr("genohmm.fit.rearranging.Splits", blind_at_first)
    stuck = stuck_climb(truth, x)
    moved = rearranged(stuck, 8000, np.random.default_rng(1), thorough=True).finish()
    assert stuck.best.log_likelihood < truth.log_likelihood(x) < moved.log_likelihood
