import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import integrate, special, stats

import epigenetic_data as data
import genohmm as gh
from genohmm.cli.main import main
from genohmm.io.tracks import read_track
from genohmm.methods.differential import call
from genohmm.methods.differential.chipdiff import chipdiff_emissions
from genohmm.signal.folds import fold_likelihoods, log_folds
from genohmm.signal.replicates import common_dispersion, scale_factors

METHODS = ["default", "paper"]


def compare(folder, a, b, bins=None, **options):
    files = [data.write_counts(folder / name, x, bins) for name, x in (("a.bg", a), ("b.bg", b))]
    return call(*files, **options)


def domains(seed, bins=6000):
    """Mean counts: a background with domains of ten bins."""
    return np.repeat(np.random.default_rng(seed).choice([8, 8, 8, 80], bins // 10), 10)


@pytest.fixture(scope="module")
def planted():
    rng = np.random.default_rng(1)
    return data.plant(*rng.poisson([domains(1), 2 * domains(1)]), rng, regions=20)


def test_chipdiff_emission_has_the_reference_values():
    counts = np.array([[5, 5], [12, 1], [2, 20], [400, 2]])
    expected = [
        [0.6048, -1.2919, -2.7571],
        [-2.2157, 1.3302, -16.3068],
        [-1.5648, -19.6394, 1.2758],
        [-128.4832, 1.3863, -608.1734],
    ]
    found = chipdiff_emissions(counts, np.array([6e6, 8e6]), 2_600_000, 3)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4)


def masses_by_quadrature(x, depths, bins, tau):
    first, second = (stats.beta(1 + k, bins + n - k) for k, n in zip(x, depths, strict=True))
    p = np.geomspace(1e-8 / bins, 1, 3001)[:-1]
    between = np.where(
        p / tau < second.mean(),
        second.cdf(p * tau) - second.cdf(p / tau),
        second.sf(p / tau) - second.sf(p * tau),
    )
    inner = np.array([between, second.cdf(p / tau), second.sf(p * tau)])
    return np.log(integrate.trapezoid(inner * first.pdf(p) * p, np.log(p)))


@pytest.mark.parametrize(
    ("depths", "bins", "tau"),
    [((6e6, 8e6), 2_600_000, 3), ((5e5, 8e6), 2_600_000, 2), ((3e4, 1e4), 12_000, 3)],
)
def test_chipdiff_emission_matches_quadrature(depths, bins, tau):
    counts = np.array([[0, 0], [0, 30], [1, 0], [7, 9], [60, 3], [200, 200], [150, 20]])
    prior = masses_by_quadrature((0, 0), (0, 0), bins, tau)
    expected = [masses_by_quadrature(x, depths, bins, tau) - prior for x in counts]
    found = chipdiff_emissions(counts, np.array(depths), bins, tau)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4)


def test_default_likelihood_is_binomial_given_the_total():
    counts, folds = np.array([[3, 50], [0, 0], [40, 41]]), log_folds(2)
    found = fold_likelihoods(counts, np.array([0.2, 5]), np.zeros(2), folds)
    shares = special.expit(folds + np.log(0.04))[:, None]
    expected = stats.binom.pmf(counts[:, :1], counts.sum(axis=1, keepdims=True), shares)
    np.testing.assert_allclose(found, expected / expected.max(axis=(0, 2))[:, None])


@pytest.mark.parametrize("method", METHODS)
def test_extreme_counts_give_finite_results(tmp_path, method):
    a, b = np.random.default_rng(1).poisson(500, (2, 2000))
    a[50], b[50] = 100_000, 0
    result = compare(tmp_path, a, b, method=method)
    assert result.regions["start", "direction"].rows() == [(50_000, "higher_in_A")]
    assert np.isfinite([result.log_likelihood, result.regions["fold_change"][0]]).all()


@pytest.mark.parametrize("share", [0.5, 0.03])
def test_a_split_library_gives_no_calls(real_data, tmp_path, share):
    bins, _, counts = data.rat(real_data)
    assert compare(
        tmp_path, *data.split(counts, share, np.random.default_rng(2)), bins
    ).regions.is_empty()


def test_changes_planted_in_a_split_library_are_found(real_data, tmp_path):
    (bins, _, counts), rng = data.rat(real_data), np.random.default_rng(3)
    a, b, truth = data.plant(*data.split(counts, 0.5, rng), rng)
    found, false_regions, false_bins = data.recovery(
        compare(tmp_path, a, b, bins).regions, bins, truth
    )
    assert found >= 0.9
    assert max(false_regions, false_bins) <= 0.05


def test_only_the_papers_method_is_biased_by_depth(tmp_path):
    means = np.full(20_000, 0.1)
    means[5000:5010] = 300
    a, b = np.random.default_rng(1).poisson([means * 0.3, means * 10])
    biased = compare(tmp_path, a, b, method="paper").regions
    assert biased.filter(direction="higher_in_B")["start", "end"].rows() == [(5_000_000, 5_010_000)]
    assert compare(tmp_path, a, b).regions.is_empty()


@pytest.mark.parametrize("method", METHODS)
def test_swapping_swaps_the_direction_and_nothing_else(tmp_path, planted, method):
    a, b, _ = planted
    one, other = (compare(tmp_path, *x, method=method).regions for x in ((a, b), (b, a)))
    assert one["direction"].n_unique() == 2
    swapped = other.with_columns(
        pl.col("direction").replace({"higher_in_A": "higher_in_B", "higher_in_B": "higher_in_A"}),
        -pl.col("log2_fold_change"),
        fold_change=1 / pl.col("fold_change"),
        count_A="count_B",
        count_B="count_A",
        normalised_A="normalised_B",
        normalised_B="normalised_A",
    )
    assert_frame_equal(one, swapped, rel_tol=1e-7, abs_tol=1e-9)


@pytest.mark.parametrize("shared_by", [1, 10])
def test_replicates_keep_their_own_spread_from_being_called(tmp_path, shared_by):
    rng, means = np.random.default_rng(4), domains(4)
    noise = np.repeat(rng.gamma(5, 0.2, (4, len(means) // shared_by)), shared_by, axis=1)
    counts = rng.poisson(means * noise * [[1], [2], [1], [0.5]])
    files = [data.write_counts(tmp_path / f"{i}.bg", x) for i, x in enumerate(counts)]
    result = call(f"{files[0]},{files[1]}", files[2:])
    assert result.dispersion == pytest.approx(0.2 * shared_by, rel=0.25)
    assert result.regions.is_empty()
    assert call(files[:2], files[2:], dispersion=0).regions.height > 10


def test_poisson_replicates_have_no_dispersion():
    counts = np.random.default_rng(1).poisson(domains(1, 50_000) * np.array([[1], [3]]))
    assert common_dispersion([(counts, np.array([1.0, 3]))]) < 0.002


def test_a_one_sided_change_does_not_shift_the_scale():
    means = np.full((2, 5000), 20) * [[1], [4]]
    means[0, :500] *= 10
    a, b = scale_factors(np.random.default_rng(1).poisson(means))
    assert (a, b) == pytest.approx((0.5, 2), rel=0.01)


@pytest.mark.parametrize("method", METHODS)
def test_command_writes_the_regions(tmp_path, planted, method):
    a, b, truth = planted
    files = [str(data.write_counts(tmp_path / n, x)) for n, x in (("a.bg", a), ("b.bg", b))]
    out = tmp_path / "out"
    assert main(["diff", "call", *files, "--method", method, "--out", str(out)]) == 0
    table = pl.read_csv(out / "regions.tsv", separator="\t")
    found, false, _ = data.recovery(table, data.bins_of(a), truth)
    assert found >= (0.9 if method == "default" else 0.3)
    assert false <= 0.05
    bed = pl.read_csv(out / "segments.bed", separator="\t", has_header=False)
    assert bed[:, :4].rows() == table["chrom", "start", "end", "direction"].rows()
    first = table.row(0, named=True)
    assert first["count_B"] == b[first["start"] // 1000 : first["end"] // 1000].sum()
    scales = json.loads((out / "summary.json").read_text())["scale_factors"]
    assert first["normalised_B"] == pytest.approx(first["count_B"] / scales["B"], rel=1e-4)
    track = read_track(out / f"posterior.{first['direction']}.bw").table
    assert track.filter(pl.col("end") > first["start"])["value"][0] > 0.5
    assert gh.load(out / "model.json").names == ("unchanged", "higher_in_A", "higher_in_B")
    assert "Clearest differences" in (out / "report.html").read_text()


def test_no_difference_is_an_ordinary_result(tmp_path):
    file = str(data.write_counts(tmp_path / "a.bg", domains(1, 100)))
    assert main(["diff", "call", file, file, "--out", str(tmp_path / "out")]) == 0
    assert (tmp_path / "out/segments.bed").read_text() == ""
    assert (tmp_path / "out/report.html").exists()


@pytest.mark.parametrize(
    "options", [{"tau": 1}, {"tau": np.nan}, {"method": "other"}, {"eta": 0}, {"dispersion": -1}]
)
def test_bad_options_are_named(options):
    with pytest.raises(gh.InputError, match=next(iter(options))):
        call("a.bg", "b.bg", **options)


def test_noise_that_spans_whole_domains_is_no_change_but_a_loss_is(tmp_path):
    rng = np.random.default_rng(5)
    is_domain = np.arange(200) % 4 == 1
    levels = np.where(is_domain, 80 * rng.gamma(3, 1 / 3, (6, 200)), 8.0)
    levels[3:, [41, 121]] = 1
    counts = rng.poisson(np.repeat(levels, 100, axis=1))
    files = [data.write_counts(tmp_path / f"{i}.bg", x) for i, x in enumerate(counts)]
    result = call(files[:3], files[3:])
    assert sorted(set((result.regions["start"] + result.regions["end"]) // 200_000)) == [41, 121]
    assert call(files[:3], files[3:], dispersion=result.dispersion).regions.height > 2
