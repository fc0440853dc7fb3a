import numpy as np

from genohmm.signal.regions import equal_runs, state_runs, true_runs


def test_runs_stop_where_a_sequence_ends():
    runs = equal_runs(np.array([1, 1, 1, 2, 2]), lengths=[2, 3])
    assert list(zip(*runs, strict=True)) == [(0, 2), (2, 3), (3, 5)]


def test_summaries_of_runs():
    values = np.array([0, 2, 4, 4, 0, 0, 1, 3])
    runs = true_runs(values > 0)
    assert runs.mean(values).tolist() == [10 / 3, 2]
    assert runs.summits(values).tolist() == [2, 7]
    assert true_runs(values > 9).summits(values).tolist() == []


def test_positions_without_a_state_belong_to_no_run():
    runs = state_runs(np.array([-1, 0, 0, 2, -1, -1, 2]))
    assert list(zip(*runs, strict=True)) == [(1, 3), (3, 4), (6, 7)]
