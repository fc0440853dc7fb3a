import pickle

import numpy as np
import pytest

import genohmm as gh
import oracles
from genohmm.model.marks import CodedMarks, pack

# Around the ends of a byte, a word and a group of words.
WIDTHS = [1, 3, 4, 5, 31, 32, 33, 255, 256, 257, 1000]


def rows_of(marks, count=300):
    return np.random.default_rng(marks).choice(3, (count, marks), p=[0.6, 0.3, 0.1])


@pytest.mark.parametrize("states", [1, 7, 9, 17, 35, 47])
@pytest.mark.parametrize("marks", WIDTHS)
def test_densities_and_counts_at_every_width(marks, states):
    random, x = np.random.default_rng(states), rows_of(marks)
    probs = random.uniform(0.01, 0.99, (states, marks))
    probs[1::3, -1], probs[2::3, marks // 2] = 0, 1
    emission = gh.Bernoulli(probs)
    np.testing.assert_allclose(
        emission.log_densities(x), oracles.log_densities(emission, x), rtol=1e-12, atol=1e-12
    )
    weights = random.dirichlet(np.ones(states), len(x)) * (random.random((len(x), states)) < 0.2)
    tally = emission.native.tally([(emission.prepare(x), weights, list(range(states)))])
    all_rows, by_mark = tally[:states], tally[states:].reshape(marks, 2, states)
    np.testing.assert_allclose(all_rows, weights.sum(axis=0))
    np.testing.assert_allclose(by_mark[:, 0], (x == 1).T @ weights)
    np.testing.assert_allclose(by_mark[:, 1], (x == 2).T @ weights)


@pytest.mark.parametrize("marks", WIDTHS)
def test_packed_rows_act_as_plain_ones(marks, monkeypatch):
    monkeypatch.setattr("genohmm.model.marks._BLOCK_BYTES", 64)
    rows, codes = rows_of(marks), np.random.default_rng(0).integers(300, size=500, dtype=np.uint16)
    packed = pickle.loads(pickle.dumps(CodedMarks(codes, pack(rows), marks)))
    np.testing.assert_array_equal(packed.rows, rows)
    np.testing.assert_array_equal(packed.piece(slice(5, 9)).values(), rows[codes[5:9]])
    doubled = packed.map_rows(lambda block: np.hstack([block[:, ::-1], block]))
    np.testing.assert_array_equal(doubled.values(), np.hstack([rows[:, ::-1], rows])[codes])
    emission = gh.Bernoulli(np.random.default_rng(1).uniform(0.1, 0.9, (2, marks)))
    np.testing.assert_allclose(
        emission.log_densities([packed, packed.piece(slice(3))]),
        oracles.log_densities(emission, rows[np.append(codes, codes[:3])]),
    )
