import numpy as np
import polars as pl

from genohmm.signal.regions import equal_runs, join_intervals, true_runs


def test_runs_stop_where_a_sequence_ends():
    runs = equal_runs(np.array([1, 1, 1, 2, 2]), lengths=[2, 3])
    assert list(zip(*runs, strict=True)) == [(0, 2), (2, 3), (3, 5)]


def test_summaries_of_runs():
    values = np.array([0, 2, 4, 4, 0, 0, 1, 3])
    runs = true_runs(values > 0)
    assert runs.mean(values).tolist() == [10 / 3, 2]
    assert runs.summits(values).tolist() == [2, 7]
    assert true_runs(values > 9).summits(values).tolist() == []


def test_joining_sees_past_nested_intervals():
    rows = [("a", 0, 50), ("a", 5, 10), ("a", 53, 60), ("a", 64, 70), ("b", 0, 5)]
    intervals = pl.DataFrame(rows[::-1], schema=["chrom", "start", "end"], orient="row")
    joined = join_intervals(intervals, 3, parts=pl.len())
    assert joined.rows() == [("a", 0, 60, 3), ("a", 64, 70, 1), ("b", 0, 5, 1)]
