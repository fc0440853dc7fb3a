import json

import numpy as np
import polars as pl
import pytest
from scipy.stats import norm

import genohmm as gh
import transcription as sim
from genohmm.cli.main import main
from genohmm.methods import expression
from genohmm.methods.expression.affinity import fit_affinities
from genohmm.methods.expression.sources import open_signal
from genohmm.methods.expression.topologies import shadow_topology

GENES, SIZE = sim.simulate_genes(60, np.random.default_rng(1))
TRUTH = sim.expressed_bases(GENES, SIZE)


@pytest.fixture(scope="module")
def gtf(tmp_path_factory):
    return sim.write_gtf(tmp_path_factory.mktemp("genes") / "genes.gtf", GENES)


@pytest.fixture(scope="module")
def probes(tmp_path_factory):
    table = sim.simulate_probes(GENES, SIZE, np.random.default_rng(2))
    return write(tmp_path_factory.mktemp("probes"), table)


@pytest.fixture(scope="module")
def trained(probes, gtf):
    return {m: expression.train(probes, gtf, method=m) for m in ("default", "paper")}


def write(folder, table):
    table.write_csv(folder / "probes.tsv", separator="\t")
    return folder / "probes.tsv"


def scores_of(path, normalise="none"):
    signal = open_signal(path, None, "unstranded", None, None, normalise, None)
    return next(signal.blocks(signal.axis.whole())).sites.value


@pytest.mark.parametrize("method", ["default", "paper"])
def test_the_shadow_halves_the_error_of_the_expressed_emission(tmp_path, method):
    rng = np.random.default_rng(3)
    genes, size = sim.simulate_genes(150, rng)
    probes = write(tmp_path, sim.simulate_probes(genes, size, rng))
    gtf = sim.write_gtf(tmp_path / "genes.gtf", genes)

    def error(updates):
        model = expression.train(probes, gtf, method=method, shadow_updates=updates).model
        edges = model.metadata["expression"]["edges"]
        true = np.diff(norm.cdf([-np.inf, *edges, np.inf], loc=1))
        by_context = abs(model.emission.probs[model.names.index("E0")] - true).sum(axis=1) / 2
        return by_context @ true if method == "paper" else by_context[0]

    assert error(20) < error(0) / 2


@pytest.mark.parametrize("method", ["default", "paper"])
def test_silent_genes_are_doubted_and_not_called(trained, method):
    result = trained[method]
    assert sim.f1(sim.called_bases(result.prediction.segments, SIZE), TRUTH) > 0.85
    silent = sim.expressed_bases([g._replace(is_expressed=not g.is_expressed) for g in GENES], SIZE)
    assert sim.f1(sim.called_bases(result.doubted.filter(name="silent_exon"), SIZE), silent) > 0.85


def test_the_papers_model(tmp_path, gtf):
    table = sim.simulate_probes(GENES, SIZE, np.random.default_rng(4), shift=3)
    table = table.select("chrom", "pos", PM1=100 + 10 * pl.col("score"), MM1=100)
    start, _ = GENES[0].exons[0]
    first = start // 5 + 4
    # Without 6 probes the tiling has a gap of 10 bases, and without 7 one of 15.
    for dropped, calls in [(6, 1), (7, 2)]:
        kept = pl.concat([table[:first], table[first + dropped :]])
        result = expression.train(write(tmp_path, kept), gtf, method="paper")
        own = pl.col("end") > start, pl.col("start") < GENES[0].exons[0][1]
        assert result.prediction.segments.filter(*own).height == calls
    model = result.model
    assert model.emission.probs.shape == (10, 15, 15)
    assert model.transitions[0, 0] == model.transitions[1, 1] > 0.9
    assert model.metadata["expression"]["edges"] == pytest.approx(np.linspace(-50, 50, 14))


def test_the_paper_trains_only_within_spliced_genes(trained):
    counts = trained["paper"].model.metadata["expression"]["counts"]
    inside = sum(len(range(-(-g.exons[0][0] // 5) * 5, g.exons[-1][1], 5)) for g in GENES)
    assert np.sum(counts) == inside


@pytest.mark.parametrize("borders", [False, True])
def test_a_stay_in_the_shadow_lasts_six_probes(borders):
    model, constraints = shadow_topology(borders=borders).build(gh.Categorical([[1.0]]))
    in_shadow = np.isin(model.simulate(1_000_000, seed=1).states, constraints.passive_states)
    edges = np.flatnonzero(np.diff(in_shadow, prepend=False))
    assert np.diff(edges)[::2].min() == 6


def test_scores_from_pm_and_mm(tmp_path):
    columns = {"pm_1": [9, 5, 7], "mm_1": [1, 2, 3], "pm_2": [4, 8, None], "mm_2": [2, 2, 2]}
    path = write(tmp_path, pl.DataFrame({"pos": [1, 6, 11]} | columns))
    assert scores_of(path).tolist() == [5, 4.5, 4]
    path = write(tmp_path, pl.DataFrame({"pos": [1, 6], "a1": [1, 3], "a2": [20, 10]}))
    assert scores_of(path, "quantile").tolist() == [8.5, 8.5]


def test_the_sequence_model_recovers_planted_affinities():
    rng = np.random.default_rng(5)
    letters, effects = rng.integers(0, 4, (3000, 25)), rng.normal(0, 0.2, (25, 4))
    effects -= effects.mean(axis=1, keepdims=True)
    noise = rng.normal(0, 0.05, 3000)
    logs = 9 + effects[np.arange(25), letters].sum(axis=1) + noise
    sequences = pl.Series(["".join("ACGT"[i] for i in row) for row in letters])
    found = fit_affinities(sequences, 2 ** logs[:, None])
    np.testing.assert_allclose(found.effects[..., 0], effects, atol=0.01)
    np.testing.assert_allclose(found.log2_ratios[:, 0], noise, atol=0.04)


def test_the_sequence_model_removes_the_gc_bias_of_real_probes(real_data):
    table = pl.read_csv(real_data / "chip_chip" / "rpb3_yeast_chrI_pm_mm.tsv.gz", separator="\t")
    gc, raw = table["sequence"].str.count_matches("[GC]"), table.select("pm_wt").to_numpy()
    assert np.corrcoef(gc, np.log(raw[:, 0]))[0, 1] > 0.6
    assert (
        abs(np.corrcoef(gc, fit_affinities(table["sequence"], raw).log2_ratios[:, 0])[0, 1]) < 0.05
    )


@pytest.mark.parametrize("method", ["default", "paper"])
@pytest.mark.filterwarnings("ignore::genohmm.InputWarning")
def test_acs1_is_on_in_ethanol_alone(real_data, method):
    """In glucose the probes are bright over the gene's last third, and that part is called."""
    folder = real_data / "transcription"

    def called_share(medium, strand):
        segments = expression.train(
            folder / "yeast_tiling_chrI_35-50kb.tsv.gz",
            folder / "sgd2005_chrI_genes.tsv.gz",
            columns=[f"{medium}{replicate}" for replicate in "123"],
            method=method,
        ).prediction.segments
        return sim.called_bases(segments, 51_000, strand)[42_881:45_023].mean()

    assert called_share("YPE", "-") > 0.99
    assert called_share("YPE", "+") < 0.05
    assert called_share("YPD", "-") < 0.35


@pytest.mark.parametrize("by", ["block", "gene"])
def test_evaluate(probes, gtf, tmp_path, by):
    rows = [f"c1\t{start}\t{end}\n" for gene in GENES[:30] for start, end in gene.exons]
    (tmp_path / "half.bed").write_text("".join(rows))
    options = ["--by", by, "--folds", 3, "--compare", tmp_path / "half.bed", "--out", tmp_path]
    assert main(["expression", "evaluate", *map(str, [probes, "--annotation", gtf, *options])]) == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["segment_sensitivity"] == pytest.approx(2 / 3, abs=0.05)
    assert summary["base_f1"] > summary["baseline"]["base_f1"] > 0.6
    assert summary["auc"] == pytest.approx(5 / 6, abs=0.04)
    assert summary["compared"]["segment_sensitivity"] == 0.5


def test_labels_in_the_test_regions_reach_neither_model(probes, gtf, tmp_path):
    (tmp_path / "test.bed").write_text(f"c1\t{GENES[40].exons[0][0]}\t{SIZE}\n")
    fewer = sim.write_gtf(tmp_path / "fewer.gtf", GENES[:42])
    first, second = (
        expression.evaluate(probes, path, test_regions=tmp_path / "test.bed")
        for path in (gtf, fewer)
    )
    assert first.segments.equals(second.segments)
    assert first.thresholds == second.thresholds


@pytest.mark.parametrize(
    ("exons", "options", "message"),
    [
        (
            "c1\t900000\t900100\n",
            {},
            r"no exon overlaps .* span c1:900,001 to c1:900,100, .* c1:1 to",
        ),
        ("chr1\t0\t100\n", {}, "share no chromosome name"),
        ("c1\t0\t900000\n", {}, "every probe .* lies in an exon"),
        ("c1\t100\t110\n", {"method": "paper"}, "needs 4 probes .* first at c1:101"),
        ("c1\t0\t100\n", {"normalise": "sequence"}, "line 2: .* needs a sequence column"),
        ("c1\t0\t100\n", {"columns": ["nope"]}, "no column is named nope"),
        ("c1\t0\t100\n", {"order": 9}, "order must be"),
        ("c1\t0\t100\n", {"method": "best"}, "must be 'default' or 'paper'"),
    ],
)
def test_refusals(probes, tmp_path, exons, options, message):
    (tmp_path / "exons.bed").write_text(exons)
    with pytest.raises(gh.InputError, match=message):
        expression.train(probes, tmp_path / "exons.bed", **options)


def test_a_short_exon_is_named_and_left_unlabelled(probes, tmp_path):
    (tmp_path / "exons.bed").write_text("c1\t100\t110\nc1\t{}\t{}\n".format(*GENES[0].exons[0]))
    with pytest.warns(gh.InputWarning, match="first at c1:101; they count as unlabelled"):
        expression.train(probes, tmp_path / "exons.bed", method="paper", shadow_updates=0)


def test_two_conditions_are_not_averaged_unasked(tmp_path):
    with pytest.raises(gh.InputError, match="choose some with --columns"):
        scores_of(write(tmp_path, pl.DataFrame({"pos": [1], "hot1": [1], "cold1": [2]})))
