import numpy as np
import pytest

from genohmm.ranges import offsets, positions_in, window_sums


def test_ranges_may_be_empty_or_overlap():
    starts, lengths = np.array([7, 0, 8]), np.array([3, 0, 2])
    assert offsets(lengths).tolist() == [0, 3, 3]
    assert positions_in(starts, lengths).tolist() == [7, 8, 9, 8, 9]


@pytest.mark.parametrize("flank", [0, 2, 50])
def test_windows_stop_at_the_ends(flank):
    counts = np.random.default_rng(1).integers(2**31, size=9, dtype=np.int32)
    plain = [sum(counts.tolist()[max(i - flank, 0) : i + flank + 1]) for i in range(9)]
    assert window_sums(counts, flank).tolist() == plain
