import numpy as np
import pytest

from genohmm._core import reads
from genohmm.errors import InputError
from genohmm.signal.binarization import Threshold, call_bins


def test_a_count_past_the_limit_is_refused():
    with pytest.raises(InputError, match=r"count is 1e\+39, but the limit is 2,147,483,647"):
        call_bins(counts={"c": np.array([1, np.nan, 1e39])}, control=None, threshold=Threshold())


def test_the_engine_calls_a_count_past_the_limit():
    counts = np.zeros(100_000, np.float32)
    counts[7] = 2.0**40
    control = np.ones_like(counts)
    (calls,) = reads.poisson_calls([(counts, control)], Threshold())
    assert np.flatnonzero(calls).tolist() == [7]
    counts[7] = np.inf
    assert not reads.poisson_calls([(counts, control)], Threshold())[0][:7].any()
