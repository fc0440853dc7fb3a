import itertools
import json

import numpy as np
import polars as pl
import pytest
from scipy import stats

import epigenetic_data as data
import genohmm as gh
from genohmm.cli.main import main
from genohmm.demo.inputs.methylation import bisulfite, medip
from genohmm.io.cytosines import read_cpgs
from genohmm.io.tracks import read_track
from genohmm.methods import methylation
from genohmm.methods.methylation.levels import LOW_LEVELS, LevelMixture
from genohmm.model.histories import emission_groups, order_of, raise_order
from genohmm.signal.sampling import sample_windows

METHODS = ["default", "paper"]
REPORT = "c\t11\t+\t3\t1\tCG\tCGA\nc\t12\t-\t0\t5\tCG\tCGT\nc\t31\t-\t2\t0\tCG\tCGT\n"
BED_METHYL = (
    "c\t10\t11\tm\t4\t+\t10\t11\t255,0,0\t4\t75.00\n"
    "c\t11\t12\tm\t5\t-\t11\t12\t255,0,0\t5\t0.00\n"
    "c\t30\t31\tm\t2\t-\t30\t31\t255,0,0\t2\t100.00\n"
)


def write_report(path, report):
    report.write_csv(path, separator="\t", include_header=False)
    return path


def test_a_chain_on_histories_is_the_chain_of_higher_order():
    rng = np.random.default_rng(1)
    first = gh.HMM([0.3, 0.7], [[0.8, 0.2], [0.4, 0.6]], gh.Gaussian([0, 1], [1, 2]), names="ab")
    x, third = rng.normal(size=5), raise_order(raise_order(first))
    np.testing.assert_allclose(third.class_posterior(x), first.posterior(x))
    assert (order_of(third), third.names[3]) == (3, "a>b>b")
    assert emission_groups(third) == [[0, 2, 4, 6], [1, 3, 5, 7]]

    second = raise_order(first)
    steps, transitions = rng.dirichlet([1, 1], (2, 2)), second.transitions.copy()
    transitions[transitions > 0] = steps.ravel()
    densities = np.exp(first.emission.log_densities(x))
    total = sum(
        first.start[path[1]]
        / 2
        * np.prod([steps[path[t : t + 3]] for t in range(4)])
        * densities[range(5), path[1:]].prod()
        for path in itertools.product(range(2), repeat=6)
    )
    assert second.replace(transitions=transitions).log_likelihood(x) == pytest.approx(np.log(total))


def test_sampled_windows_lie_within_sequences_all_along():
    lengths = np.array([30_001, 5, 70_000, 99_994])
    windows = sample_windows(lengths, 50_000, seed=1)
    sequence = np.repeat(range(4), lengths)
    assert (sequence[windows.first] == sequence[windows.stop - 1]).all()
    assert np.histogram(windows.positions(), 5, (0, 200_000))[0] == pytest.approx(
        [10_000] * 5, abs=2000
    )


@pytest.mark.parametrize(("method", "order"), [("default", 1), ("default", 2), ("paper", 2)])
def test_medip_is_as_accurate_as_the_true_model(tmp_path, method, order):
    table, truth, model = medip(20_000, seed=order, order=order)
    result = methylation.call(data.write_table(tmp_path / "m.tsv", table), "r1,r2", method=method)
    best = model.class_posterior(table["r1", "r2"]).argmax(axis=1)
    assert np.mean(result.states == truth) > np.mean(best == truth) - 0.01
    assert result.order == order


def test_cpg_islands_are_enriched_in_the_upper_states(real_data):
    result = methylation.call(real_data / "chip_chip/medip_chrX.tsv.gz", "fullyMet")
    inside = data.in_islands(result.loci.starts, real_data)
    low, middle, high = (inside[result.states == state].mean() for state in range(3))
    assert low < middle < high
    assert high > 2 * inside.mean()


def test_unsorted_repeated_and_missing_probes(tmp_path):
    table = medip(2000, seed=1)[0]
    table = table.with_columns(table["r1"].clone().scatter(range(100, 200), None))
    messy = pl.concat([table, table[:50]]).sample(fraction=1, shuffle=True, seed=1)
    clean, found = (
        methylation.call(data.write_table(tmp_path / "m.tsv", t), ["r1", "r2"])
        for t in (table, messy)
    )
    np.testing.assert_allclose(found.posterior, clean.posterior)


def test_two_equal_columns_give_a_finite_fit(tmp_path):
    table, truth, _ = medip(2000, seed=1, separation=2)
    result = methylation.call(
        data.write_table(tmp_path / "m.tsv", table.with_columns(r2="r1")), "r1,r2"
    )
    assert np.mean(result.states == truth) > 0.95


@pytest.mark.parametrize(
    ("rows", "columns", "cause"),
    [
        (100, "r1,r3", "no column is named r3"),
        (10, "r1", "only 10 probes"),
        (100, "flat", "same value"),
    ],
)
def test_bad_probe_tables_name_their_cause(tmp_path, rows, columns, cause):
    path = data.write_table(tmp_path / "m.tsv", medip(rows, seed=1)[0].with_columns(flat=1))
    with pytest.raises(gh.InputError, match=cause):
        methylation.call(path, columns)


def test_level_mixture_is_a_sum_of_binomials():
    mixture = LevelMixture.starting(np.array([[3, 4, 0, 5], [0, 0, 0, 0]]))
    levels, weights = np.array([LOW_LEVELS, 1 - LOW_LEVELS]), mixture.weights
    upper, lower = stats.binom.pmf(3, 4, levels), stats.binom.pmf(0, 5, levels)
    both, upper, lower = ((weights * x).sum(axis=1) for x in (upper * lower, upper, lower))
    expected = [[*both, upper[1] * lower[0], upper[0] * lower[1]], [1, 1, 1, 1]]
    np.testing.assert_allclose(np.exp(mixture.table), expected)


@pytest.mark.parametrize(
    ("method", "coverage", "by_distance"),
    [("default", 1.5, False), ("default", 1.5, True), ("default", 10, True), ("paper", 4, False)],
)
def test_strands_are_as_accurate_as_the_true_model(tmp_path, method, coverage, by_distance):
    report, truth, best = bisulfite(20_000, 1, coverage, by_distance)
    result = methylation.strands(write_report(tmp_path / "r.txt", report), method=method)
    assert np.mean(result.states == truth) > np.mean(best == truth) - 0.01
    if method == "default":
        assert result.levels["upper strand"][:2].to_list() == pytest.approx([0.02, 0.92], abs=0.015)


def test_partly_methylated_cpgs_are_not_called_one_sided(tmp_path):
    rng, report = np.random.default_rng(1), bisulfite(5000, 1, 0)[0]
    methylated = rng.binomial(12, np.repeat(rng.beta(0.6, 0.6, 5000), 2))
    report = report.with_columns(methylated=methylated, unmethylated=12 - methylated)
    path = write_report(tmp_path / "r.txt", report)
    default, paper = (np.mean(methylation.strands(path, method=m).states >= 2) for m in METHODS)
    assert default < 0.002
    assert paper > 0.05


@pytest.mark.parametrize(
    "text",
    [
        REPORT,
        "".join(reversed(REPORT.splitlines(keepends=True))),
        "\ufeff" + REPORT.replace("\t", ",").replace("\n", "\r\n"),
        REPORT + "c\t20\t+\t9\t9\tCHH\tCAA\n",
        BED_METHYL,
        BED_METHYL + BED_METHYL.replace("\tm\t", "\th\t"),
        "track name=x\n"
        + BED_METHYL.replace(".00\n", ".00 1 1 0 0 0 0 0\n").replace("0,0\t", "0,0 "),
    ],
    ids=["bismark", "unsorted", "csv", "other contexts", "bedmethyl", "5hmC", "mixed separators"],
)
def test_every_form_gives_the_same_cpgs(tmp_path, text):
    (path := tmp_path / "r.txt").write_bytes(text.encode())
    cpgs = read_cpgs(path)
    assert (cpgs.lengths, cpgs.starts.tolist()) == ({"c": 2}, [10, 29])
    assert cpgs.counts.tolist() == [[3, 4, 0, 5], [0, 0, 2, 2]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        (REPORT.replace("\t5\t", "\t-5\t"), "line 2: a count is negative"),
        (REPORT + REPORT, "line 4: this cytosine already has a row"),
        ("c\t11\t+\t0\t0\tCG\tCGA\n", "no CpG has a read"),
        ("c\t11\t+\t1\t0\tCG\tCGA\n", "lower .* strand has no reads"),
        ("c\t11\t11\t75\t3\t1\n", "counts for each strand"),
        (BED_METHYL.replace("+", "."), "line 1: the strand is '.'"),
        (BED_METHYL.replace("75.00", "175"), "line 1: 175.0 is not a percentage"),
    ],
)
def test_bad_reports_name_their_cause(tmp_path, text, cause):
    (path := tmp_path / "r.txt").write_text(text)
    with pytest.raises(gh.InputError, match=cause):
        read_cpgs(path)


@pytest.mark.parametrize("command", ["call", "strands"])
def test_commands_put_every_site_in_a_segment(tmp_path, command):
    if command == "call":
        table, truth, _ = medip(2000, seed=1, separation=2)
        arguments = [str(data.write_table(tmp_path / "m.tsv", table)), "--columns", "r1,r2"]
        names, starts = ["unmethylated", "methylated", "highly_methylated"], table["pos"] - 1
    else:
        table, truth, _ = bisulfite(2000, 1, 15)
        arguments = [str(write_report(tmp_path / "r.txt", table))]
        names = ["unmethylated", "methylated", "upper_only", "lower_only"]
        starts = table["pos"][::2] - 1
    out = tmp_path / "out"
    assert main(["methylation", command, *arguments, "--out", str(out)]) == 0
    _, first, end, name, *_ = pl.read_csv(out / "segments.bed", separator="\t", has_header=False)
    holder = first.search_sorted(starts, "right") - 1
    assert (end[holder] > starts).all()
    assert np.mean(name[holder].to_numpy() == np.array(names)[truth]) > 0.95
    tracks = [read_track(out / f"posterior.{state}.bw").table for state in names]
    total = sum(t["value"][t["start"].search_sorted(starts, "right") - 1] for t in tracks)
    np.testing.assert_allclose(total, 1, atol=0.021)
    assert json.loads((out / "summary.json").read_text())["converged"]
    assert list(gh.load(out / "model.json").names) == names
    assert (out / "report.html").exists()


def test_three_cytosines_are_enough(tmp_path):
    (path := tmp_path / "r.txt").write_text(REPORT)
    assert main(["methylation", "strands", str(path), "--out", str(tmp_path / "out")]) == 0
    assert (tmp_path / "out/segments.bed").read_text().startswith("c\t10\t")
