import numpy as np
import polars as pl

from genohmm.io.probes import Probes
from genohmm.signal.probes import (
    average_repeats,
    mean_of_arrays,
    quantile_normalise,
    run_lengths,
    usual_spacing,
)

TABLE = pl.DataFrame(
    {"chrom": list("aaaaab"), "strand": list("++++--"), "start": [0, 10, 10, 100, 105, 110]}
)


def test_quantile_normalisation_by_hand():
    values = np.array([[5, 4, 3], [2, 1, 4], [3, 4, 6], [4, 2, 8]], float)
    low, second, third, top = 2, 3, 14 / 3, 17 / 3
    tie = (third + top) / 2
    expected = [[top, tie, low], [low, low, second], [second, tie, third], [third, second, top]]
    np.testing.assert_allclose(quantile_normalise(values), expected)


def test_missing_values_stay_missing():
    values = np.array([[1, 30], [2, np.nan], [3, 10]])
    np.testing.assert_allclose(quantile_normalise(values), [[5.5, 16.5], [11, np.nan], [16.5, 5.5]])
    np.testing.assert_array_equal(
        mean_of_arrays(np.array([[1, np.nan], [np.nan] * 2])), [1, np.nan]
    )


def test_runs_end_at_gaps_strands_and_chromosomes():
    assert run_lengths(TABLE).tolist() == [4, 1, 1]
    assert run_lengths(TABLE, max_gap=10).tolist() == [3, 1, 1, 1]
    assert usual_spacing(TABLE) == 50


def test_repeats_are_averaged():
    values = np.array([[0, 0], [1, np.nan], [3, 5], [4, np.nan], [0, 0], [0, 0]])
    merged = average_repeats(Probes(TABLE, values, ("x", "y")))
    assert merged.table["start"].to_list() == [0, 10, 100, 105, 110]
    np.testing.assert_array_equal(merged.values[1:3], [[2, 5], [4, np.nan]])
