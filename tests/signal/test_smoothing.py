import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import find_peaks

from genohmm.signal.smoothing import peaks


@given(st.permutations(range(1, 40)), st.integers(1, 12))
def test_peaks_match_scipy(heights, distance):
    heights = np.array([0, *heights, 0], float)
    expected = find_peaks(heights, height=5.5, distance=distance)[0]
    assert peaks(heights, 5.5, distance).tolist() == expected.tolist()
