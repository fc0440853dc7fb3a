import numpy as np
import pytest

from genohmm.errors import InputError
from genohmm.signal.binarization import Threshold, call_bins


def test_a_count_past_the_limit_is_refused():
    with pytest.raises(InputError, match=r"count is 1e\+39, but the limit is 2,147,483,647"):
        call_bins(counts={"c": np.array([1, np.nan, 1e39])}, control=None, threshold=Threshold())
