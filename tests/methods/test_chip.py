import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

import epigenetic_data as data
import genohmm as gh
from genohmm.cli.main import main
from genohmm.io.libraries import read_libraries
from genohmm.io.reads import Counting
from genohmm.methods.chip import call
from genohmm.methods.chip.arrays import moderated_variances
from genohmm.methods.chip.counts import RelativeCounts, count_pairs
from genohmm.methods.chip.paper import Recipe
from genohmm.signal.discoveries import discovery_rates, expected_false
from genohmm.signal.distances import chain_positions

METHODS = ["default", "paper"]
SITES = np.array([500, 1500, 3200])  # each the first of 15 enriched probes or bins
GROUPS = {"treatment": "t1,t2,t3", "control": "c1,c2,c3"}


def tiling(seed=1, sites=SITES):
    """Simulated log intensities with probe effects, and a bump that both groups share."""
    rng = np.random.default_rng(seed)
    values = rng.normal(9, 1, (5000, 1)) + rng.normal(0, 0.3, (5000, 6)) + rng.normal(0, 1, 6)
    values[4000:4020] += 2
    for first in sites:
        values[first : first + 15, :3] += 1.5
    arrays = pl.DataFrame(values, schema=["t1", "t2", "t3", "c1", "c2", "c3"])
    return arrays.with_columns(chrom=pl.lit("chr1"), pos=1 + 35 * np.arange(5000))


def call_table(folder, table, **options):
    return call(data.write_table(folder / "probes.tsv", table), **GROUPS | options)


def assert_finds_the_sites(regions, spacing=35):
    np.testing.assert_allclose(regions["start"] / spacing, SITES, atol=3)
    np.testing.assert_allclose(regions["end"] / spacing, SITES + 15, atol=3)
    assert regions["summit"].is_between(regions["start"], regions["end"], "left").all()


@pytest.mark.parametrize(("name", "most_swapped"), [("p53_chr22", 10), ("er_chr21", 2)])
def test_landmarks_are_called_and_swapped_groups_are_not(real_data, name, most_swapped):
    path, (arrays, peaks) = real_data / f"chip_chip/{name}.tsv.gz", data.LANDMARKS[name]
    ip, control = ([f"{group}{i + 1}" for i in range(arrays)] for group in ("ip", "control"))
    regions = call(path, treatment=ip, control=control).regions
    assert data.overlaps(regions, np.array(peaks) - 1, peaks).any(axis=0).all()
    assert regions.height <= 30
    assert call(path, treatment=control, control=ip).regions.height <= most_swapped


def test_raw_intensities_show_the_most_transcribed_gene(real_data):
    path = real_data / "chip_chip/rpb3_yeast_chrI_pm_mm.tsv.gz"
    result = call(path, treatment="pm_rpb3_1,pm_rpb3_2", control="pm_wt")
    assert result.details["took_logarithms"]
    assert 71_787 < result.regions.sort("score")["summit"][-1] < 73_289


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("groups", [{}, {"treatment": "t1", "control": "c1"}])
def test_planted_sites_are_found_with_three_replicates_or_one(tmp_path, method, groups):
    regions = call_table(tmp_path, tiling(), method=method, **groups).regions
    assert_finds_the_sites(regions)
    np.testing.assert_allclose(regions["fold"], 2**1.5, rtol=0.25)


def test_log_ratios_need_no_control(tmp_path):
    ratios = tiling().with_columns(r=pl.col("t1") - pl.col("c1"))
    assert_finds_the_sites(call_table(tmp_path, ratios, treatment="r", control=()).regions)


@pytest.mark.parametrize(("method", "outlier"), [("default", 8), ("paper", 0)])
def test_dark_and_single_bright_probes_are_not_called(tmp_path, method, outlier):
    shift = np.zeros(5000)
    shift[100:130], shift[2000] = -5, outlier
    table = tiling(sites=[]).with_columns(pl.col("t1", "t2", "t3") + shift)
    assert call_table(tmp_path, table, method=method).regions.is_empty()


def test_order_repeats_strands_and_missing_values_change_nothing(tmp_path):
    table = tiling()
    expected = call_table(tmp_path, table).regions
    messy = pl.concat([table, table[490:520]]).sample(fraction=1, shuffle=True, seed=1)
    messy = messy.with_columns(strand=np.random.default_rng(1).choice(["+", "-"], len(messy)))
    assert_frame_equal(call_table(tmp_path, messy).regions, expected)
    holes = np.random.default_rng(1).random((6, 5000)) < 0.1
    gapped = table.with_columns(table[:, i].set(pl.Series(holes[i]), None) for i in range(6))
    assert_finds_the_sites(call_table(tmp_path, gapped).regions)


def test_nearby_copies_of_a_probe_count_once(tmp_path):
    sequences = [f"{i:025b}".translate({48: "A", 49: "C"}) for i in range(5000)]
    sequences[500:515] = [sequences[500]] * 15
    sequences[1500:1515] = sequences[:15]
    result = call_table(tmp_path, tiling().with_columns(sequence=pl.Series(sequences)))
    assert result.details["repeated_probes"] == 14
    np.testing.assert_allclose(result.regions["start"] / 35, SITES[1:], atol=3)


def test_a_long_gap_is_not_one_step(tmp_path):
    table = tiling().with_columns(pl.col("pos") + 20_000 * (np.arange(5000) > 507))
    assert call_table(tmp_path, table).regions.height == 4
    steps = np.diff(chain_positions(np.array([0, 35, 40, 145, 20_145], np.uint32), 35))
    assert steps.tolist() == [1, 1, 3, pytest.approx(20_000 / 35, rel=0.06)]


def test_the_papers_model_has_its_constants():
    z = np.random.default_rng(1).normal(0, 2, (200, 2))
    clipped = z.clip(-1.6)[..., None]
    emissions = stats.norm.logpdf(clipped, [0, 2], [1, 1.5]).mean(axis=1)
    model = gh.HMM([0.98, 0.02], [[0.98, 0.02], [0.02, 0.98]], gh.Precomputed())
    posterior, score = Recipe(4, 2, 1.5, -15).smooth(z, np.array([200]))
    np.testing.assert_allclose(posterior, model.posterior(emissions)[:, 1])
    assert score == pytest.approx(model.log_likelihood(emissions))


def test_mismatch_columns_are_subtracted(tmp_path):
    table = tiling().with_columns(m=np.random.default_rng(1).normal(0, 20, 5000))
    names = ["t1", "t2", "t3", "c1", "c2", "c3"]
    table = table.with_columns(pl.col(names) + pl.col("m"), **{f"mm_{n}": "m" for n in names})
    mismatch = [f"mm_{name}" for name in names]
    assert_finds_the_sites(call_table(tmp_path, table, method="paper", mismatch=mismatch).regions)


def test_variances_shrink_by_the_prior_that_made_them():
    rng = np.random.default_rng(1)
    squares = 0.5 * 8 / rng.chisquare(8, 50_000) * rng.chisquare(4, 50_000)
    found = moderated_variances(squares, np.full(50_000, 4.0))
    np.testing.assert_allclose(found, (squares + 0.5 * 8) / (4 + 8), rtol=0.04)


def test_discovery_rates_are_those_of_benjamini_and_hochberg():
    p = np.random.default_rng(1).random(50).round(1) ** 4
    np.testing.assert_allclose(discovery_rates(-p, p * 50), stats.false_discovery_control(p))
    false = expected_false(np.array([1.0, 3, 1]), np.array([0.5, 0.9, 0.8]))
    np.testing.assert_allclose(false, [0.8, 0.1, 0.8])


def test_counts_are_negative_binomial():
    counts, expected = np.array([0, 3, 90, 4]), np.exp([0.5, -1, 2, -np.inf])
    table = RelativeCounts(count_pairs(counts, expected), 2, np.log([0.5, 6, 10, 2])).table
    sizes, means = np.array([10, 2]), expected[:3, None] * [0.5, 3]
    np.testing.assert_allclose(
        table[:3], stats.nbinom.logpmf(counts[:3, None], sizes, sizes / (sizes + means))
    )
    assert table[3].tolist() == [0, 0]


def libraries(folder, width=15):
    """Simulated counts with a gap, an amplified stretch and a pile that both libraries share."""
    rng, bias = np.random.default_rng(1), np.ones(5000)
    bias[2000:2600], bias[3800:4200], bias[4500] = 0, 4, 100
    fold = np.ones(5000)
    for first in SITES:
        fold[first : first + width] = 6
    bins = data.bins_of(bias, size=200)
    treatment = data.write_counts(folder / "t.bg", rng.poisson(3 * bias * fold), bins)
    control = data.write_counts(folder / "c.bg", rng.poisson(5 * bias), bins)
    return {"treatment": treatment, "control": control}


@pytest.mark.parametrize("method", METHODS)
def test_reads_show_the_sites_and_not_the_controls_biases(tmp_path, method):
    assert_finds_the_sites(call(**libraries(tmp_path), method=method).regions, 200)


def test_broad_domains_stay_whole(tmp_path):
    regions = call(**libraries(tmp_path, width=400), broad=True).regions
    assert regions["start", "end"].rows() == [(200 * s, 200 * (s + 400)) for s in SITES]


def test_h3k4me3_is_at_promoters_and_h3k36me3_in_genes(real_data):
    narrow, broad, control = (
        real_data / f"chip_seq/K562_{name}.bam" for name in ("H3K4me3", "H3K36me3", "Input")
    )
    peaks = call(treatment=narrow, control=control).regions
    assert data.summits_near(peaks, real_data, "tss", 2000) > 0.5
    domains = call(treatment=broad, control=control, broad=True).regions
    assert data.summits_near(domains, real_data, "genes", 0) > 0.9


def test_halves_of_the_input_give_no_peaks(real_data, tmp_path):
    whole = read_libraries([[real_data / "chip_seq/K562_Input.bam"]], Counting(), False, None)
    bins = whole.loci.intervals(np.arange(len(whole.loci)), np.arange(len(whole.loci)) + 1)
    halves = data.split(whole.counts[0], 0.5, np.random.default_rng(1))
    a, b = (data.write_counts(tmp_path / f"{i}.bg", x, bins) for i, x in enumerate(halves))
    assert call(treatment=a, control=b).regions.is_empty()


@pytest.mark.parametrize("kind", ["probes", "reads", "nothing"])
def test_command_writes_the_regions(tmp_path, kind):
    if kind == "reads":
        arguments = [f"--{name}={path}" for name, path in libraries(tmp_path).items()]
    else:
        path = data.write_table(tmp_path / "p.tsv", tiling(sites=SITES if kind == "probes" else []))
        arguments = [str(path), *(f"--{name}={columns}" for name, columns in GROUPS.items())]
    out = tmp_path / "out"
    assert main(["chip", "call", *arguments, "--out", str(out)]) == 0
    table = pl.read_csv(out / "regions.tsv", separator="\t")
    assert {"summit", "fold", "fdr"} <= set(table.columns)
    rows = [line.split("\t") for line in (out / "segments.bed").read_text().splitlines()]
    assert [(int(row[1]), row[3]) for row in rows] == [(s, "enriched") for s in table["start"]]
    assert json.loads((out / "summary.json").read_text())["regions"] == 3 * (kind != "nothing")
    assert gh.load(out / "model.json").names[1] == "enriched"
    assert {"posterior.bw", "report.html"} <= {path.name for path in out.iterdir()}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"control": "c1,c9"}, "no column is named c9"),
        ({"control": "t1"}, "t1 is chosen twice"),
        ({"treatment": ""}, "names no column"),
        ({"mismatch": "c1"}, "mismatch is for the paper"),
        ({"method": "paper", "sites": 1e6}, "sites must be"),
    ],
)
def test_bad_requests_name_their_cause(tmp_path, options, cause):
    with pytest.raises(gh.InputError, match=cause):
        call_table(tmp_path, tiling().head(100), **options)
