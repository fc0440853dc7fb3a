import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from genohmm.metrics.pairing import best_pairs


@pytest.mark.parametrize("shape", [(1, 1), (3, 3), (2, 6), (6, 2), (5, 4)])
def test_best_pairs_are_those_of_the_hungarian_method(shape):
    for scores in np.random.default_rng(1).normal(size=(100, *shape)):
        assert np.array_equal(best_pairs(scores), linear_sum_assignment(scores, maximize=True))
