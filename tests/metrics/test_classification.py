import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from genohmm import InputError
from genohmm.metrics.classification import auc, confusion, match_points, roc_curve
from genohmm.metrics.validation import cross_validate

SCORES = st.lists(st.integers(0, 5), min_size=1, max_size=12)
POINTS = st.lists(st.integers(0, 40), max_size=8)


@given(SCORES, SCORES)
def test_auc_counts_ordered_pairs_and_half_the_ties(positives, negatives):
    wins = np.sign(np.subtract.outer(positives, negatives))
    truth = [True] * len(positives) + [False] * len(negatives)
    assert auc(truth, positives + negatives) == pytest.approx((wins.mean() + 1) / 2)


def test_roc_has_a_point_for_each_distinct_score():
    roc = roc_curve([1, 0, 1, 0], [np.inf, 2, 2, 1])
    assert roc.false_positive_rate.tolist() == [0, 0, 0.5, 1]
    assert roc.true_positive_rate.tolist() == [0, 0.5, 1, 1]


@pytest.mark.parametrize(
    ("truth", "scores", "cause"),
    [([1, 1], [0, 1], "both classes"), ([1, 0], [0, np.nan], "NaN"), ([1, 0], [1], "shape")],
)
def test_roc_refuses(truth, scores, cause):
    with pytest.raises(InputError, match=cause):
        roc_curve(truth, scores)


def test_confusion_rates():
    sizes = [1, 2, 3, 4]
    counts = confusion(np.repeat([1, 0, 1, 0], sizes), np.repeat([1, 1, 0, 0], sizes))
    assert counts == (1, 2, 3, 4)
    assert (counts.sensitivity, counts.specificity, counts.precision) == (1 / 4, 4 / 6, 1 / 3)
    assert (counts.f1, counts.accuracy, counts.predicted_share) == (2 / 7, 0.5, 0.3)


@given(POINTS, POINTS)
def test_matching_finds_the_most_pairs(truth, calls):
    near = abs(np.subtract.outer(truth, calls)) <= 4
    best = near[linear_sum_assignment(near, maximize=True)].sum()
    assert match_points(truth, calls, 4) == (best, len(calls) - best, len(truth) - best, 0)


def test_no_block_is_predicted_from_itself_or_its_margin():
    def distance_to_training(used, block):
        return abs(np.arange(23)[block, None] - used).min(axis=1)

    distances = cross_validate(23, 4, np.flatnonzero, distance_to_training, margin=2)
    assert len(distances) == 23
    assert distances.min() == 3
