import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from genohmm.metrics.classification import auc
from genohmm.metrics.segments import accuracy, base_roc, length_statistics, overlap
from genohmm.signal.spans import Spans, Steps

INTERVALS = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), max_size=5)


def spans(*intervals):
    return Spans.of(*np.reshape(intervals, (-1, 2)).T)


def members(intervals):
    return {position for start, end in intervals for position in range(start, end)}


@given(INTERVALS, INTERVALS)
def test_spans_behave_as_sets(first, second):
    ours, theirs, a, b = spans(*first), spans(*second), members(first), members(second)
    assert (ours & theirs).positions().tolist() == sorted(a & b)
    assert (ours - theirs).positions().tolist() == sorted(a - b)
    assert Spans.union([ours, theirs]).positions().tolist() == sorted(a | b)
    assert ours.contains(np.arange(32)).tolist() == [position in a for position in range(32)]
    meets = [bool(members([pair]) & b) for pair in zip(ours.start, ours.end, strict=True)]
    assert ours.overlaps(theirs).tolist() == meets


@given(st.lists(st.integers(0, 3), min_size=32, max_size=32), INTERVALS)
def test_steps_match_their_values_by_base(values, intervals):
    values, truth = np.array(values, float), spans(*intervals)
    steps = Steps(np.arange(32), np.arange(1, 33), values)[values > 0].compacted()
    sums = [values[start:end].sum() for start, end in zip(truth.start, truth.end, strict=True)]
    assert steps.sums(truth).tolist() == sums
    if len(truth):
        expected = auc(truth.contains(np.arange(32)), values)
        assert base_roc(steps.filled(spans((0, 32))), truth).auc == pytest.approx(expected)


def test_segment_statistics_by_hand():
    truth = spans((100, 200), (1000, 1100))
    calls = spans((102, 150), (199, 210), (500, 541))  # the first two are 49 apart, so they join
    assert accuracy(calls, truth, border_slack=2) == pytest.approx(
        (0.245, 0.51, 98 / 300, 0.5, 0.5, 0.5, 0.25)
    )
    assert overlap(calls, truth) == pytest.approx((2 / 3, 0.5, 0.49, 0.245))
    assert length_statistics(calls) == pytest.approx((3, 100, 100 / 3, 41))
    assert accuracy(spans(), truth).segment_f1 == 0
