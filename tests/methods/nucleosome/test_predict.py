import json
from types import SimpleNamespace

import msgspec
import numpy as np
import polars as pl
import pytest

import genohmm as gh
from genohmm.cli.main import main
from genohmm.demo.inputs.nucleosome import free_regions, place_dyads, sequence_for
from genohmm.io.intervals import read_bed
from genohmm.io.sequences import Record, decode, encode, read_genome, reverse_complement
from genohmm.io.tracks import read_track
from genohmm.methods import nucleosome
from genohmm.methods.nucleosome import combined, paper, windows
from genohmm.methods.nucleosome.maps import read_map
from genohmm.methods.nucleosome.stretches import Stretch
from genohmm.methods.nucleosome.training import Predictor
from genohmm.metrics.classification import auc
from nucleosome_examples import covered, write_genome, write_rows, write_wiggle

LENGTH = 40_000
CENTRES = np.arange(25, LENGTH - 25, 20)


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """Two simulated chromosomes, `a` to train on and `b` to test on."""
    folder, random = tmp_path_factory.mktemp("world"), np.random.default_rng(1)
    dyads = {name: place_dyads(LENGTH, random) for name in "ab"}
    symbols = {name: sequence_for(own, LENGTH, random) for name, own in dyads.items()}
    nucleosomes = [(name, at - 73, at + 74) for name in dyads for at in dyads[name]]
    free = [(name, *region) for name in dyads for region in free_regions(dyads[name])]
    return SimpleNamespace(
        dyads=dyads,
        symbols=symbols,
        genome=write_genome(folder / "genome.fa", **symbols),
        a=write_genome(folder / "a.fa", a=symbols["a"]),
        b=write_genome(folder / "b.fa", b=symbols["b"]),
        map=write_rows(folder / "map.bed", nucleosomes),
        map_a=write_rows(folder / "a.bed", [row for row in nucleosomes if row[0] == "a"]),
        free=write_rows(folder / "free.bed", free),
    )


@pytest.fixture(scope="module")
def trained(world, tmp_path_factory):
    """The output folder of `train`, for each method."""
    folders = {method: tmp_path_factory.mktemp(method) for method in ("default", "paper")}
    for method, out in folders.items():
        assert run("train", world.a, "--map", world.map_a, "--method", method, "--out", out) == 0
    return folders


@pytest.fixture(scope="module")
def models(trained):
    return {method: gh.load(folder / "model.json") for method, folder in trained.items()}


def run(*arguments):
    return main(["nucleosome", *map(str, arguments)])


@pytest.mark.parametrize(("method", "least"), [("default", 0.85), ("paper", 0.7)])
def test_train_then_predict_another_chromosome(world, trained, tmp_path, method, least):
    trained, out = trained[method], tmp_path / "out"
    assert run("predict", trained / "model.json", world.b, "--draws", 20, "--out", out) == 0
    track = read_track(out / "posterior.bw").table
    values = track["value"].to_numpy()[np.searchsorted(track["end"], CENTRES, side="right")]
    assert auc(covered(world.dyads["b"], LENGTH)[CENTRES], values) > least
    segments = read_bed(out / "segments.bed")
    assert segments["start"][1:].equals(segments["end"][:-1], check_names=False)
    assert all("<img" in (folder / "report.html").read_text() for folder in (trained, out))


def test_both_strands_and_any_blocks_give_one_answer(world, models, tmp_path, monkeypatch):
    def predicted(genome):
        return nucleosome.predict(models["default"], genome).occupancy["b"].values

    forward = predicted(world.b)
    mirror = write_genome(tmp_path / "m.fa", b=reverse_complement(world.symbols["b"]))
    assert np.corrcoef(forward, predicted(mirror)[::-1])[0, 1] > 0.99
    monkeypatch.setattr(combined, "_BLOCK", 7_000)
    assert predicted(world.b) == pytest.approx(forward, abs=1e-4)


def test_profile_scores_are_sums_of_its_table(world, models):
    profile = msgspec.convert(models["default"].metadata["nucleosome"], Predictor).recipe.profile
    symbols = world.symbols["b"]
    scores = profile.scores(Stretch(Record("b", symbols), 0, LENGTH))
    for at in (80, 16_383, 16_384, LENGTH - 81):
        words = 4 * symbols[at - 80 : at + 80] + symbols[at - 79 : at + 81]
        expected = profile.table[np.arange(160), words].sum() + profile.intercept
        assert scores[at] == pytest.approx(expected, abs=1e-3)


def test_open_frames_are_the_longest_of_six():
    symbols = np.random.default_rng(2).integers(4, size=900).astype(np.int8)
    text, positions = decode(symbols), np.arange(400, 500)

    def codons(at, stops):
        ahead = next(n for n in range(200) if text[at + 3 * n :][:3] in stops)
        return ahead + next(n for n in range(200) if text[at - 3 * n :][:3] in stops) - 1

    expected = [
        max(
            codons(at - shift, stops)
            for shift in range(3)
            for stops in (("TAA", "TAG", "TGA"), ("TTA", "CTA", "TCA"))
        )
        for at in positions
    ]
    assert windows._open_frames(symbols, positions).tolist() == expected


def test_probe_features_count_the_340_words():
    text = "ACGTTGCAAAAC" * 7 + "N" + "A" * 10
    features = paper.probe_features(Stretch(Record("c", encode(text)), 0, len(text)))
    probe = text[20:70].lower()
    assert features.shape == (3, 340)
    assert features[1].tolist() == [
        sum(probe.startswith(word, at) for at in range(50)) for word in paper.WORDS
    ]
    assert np.isnan(features[2]).all()


@pytest.mark.parametrize(
    ("emission", "family"), [("logistic", gh.Logistic), ("normal", gh.Gaussian)]
)
def test_gibbs_draws_durations_and_keeps_the_emission(world, emission, family):
    model = nucleosome.train(world.a, world.map_a, method="paper", emission=emission).model
    result = nucleosome.predict(model, world.b, draws=10)
    assert isinstance(model.emission, family)
    assert (model.durations[1].r, model.durations[1].max) == (6, 30)
    assert result.draws.model.emission == model.emission
    assert result.drawn_parameters.height == 4
    assert (result.drawn_parameters["sd"] > 0).all()
    again = nucleosome.predict(model, world.b, draws=10)
    assert np.array_equal(again.occupancy["b"].values, result.occupancy["b"].values)


@pytest.mark.parametrize("method", ["default", "paper"])
def test_a_covariate_predicts_what_the_sequence_cannot(world, tmp_path, method):
    random = np.random.default_rng(3)
    genome = write_genome(tmp_path / "g.fa", **{n: random.integers(4, size=LENGTH) for n in "ab"})
    options = {"depleted": True, "method": method, "draws": 10, "folds": 3}
    assert abs(nucleosome.evaluate(genome, world.free, **options).auc - 0.5) < 0.1
    # Zeros are left out, as in most bedGraph files.
    rows = [(name, at - 50, at + 50, 7) for name, own in world.dyads.items() for at in own]
    track = write_rows(tmp_path / "depth.bedGraph", rows)
    result = nucleosome.evaluate(genome, world.free, covariates=[track], **options)
    assert result.auc > 0.85
    with pytest.raises(gh.InputError, match=r"1 covariate\(s\) \(depth.bedGraph\), but 0"):
        nucleosome.predict(result.trained.model, genome)


def test_evaluate_scores_other_tracks_at_both_levels(world, tmp_path):
    truth = covered(world.dyads["b"], LENGTH)
    other, out = write_wiggle(tmp_path / "other.wig", b=truth.astype(int)), tmp_path / "out"
    options = ["--test", "b", "--compare", other, "--out", out]
    assert run("evaluate", world.genome, "--map", world.map, *options) == 0
    summary = json.loads((out / "summary.json").read_text())
    assert summary["auc"] > summary["baseline_auc"] > 0.6
    rows = {(row["method"], row["level"]): row for row in summary["metrics"]}
    means = np.convolve(truth, np.ones(50), "valid")[::20] / 50
    free = ~truth[CENTRES]
    assert rows["other.wig", "probe"]["auc"] == pytest.approx(auc(~free, means))
    assert rows["other.wig", "probe"]["sensitivity"] == pytest.approx((means[free] < 0.5).mean())
    mostly_free = np.convolve(free, np.ones(5), "valid") > 2
    share = rows["default", "131 bp"]["true_nucleosome_share"]
    assert share == pytest.approx(1 - mostly_free.mean())
    assert len(summary["agreement"]) == 3
    assert "other.wig" in (out / "report.html").read_text()


def test_a_map_labels_its_rows_and_leaves_long_gaps_unknown(tmp_path):
    path = write_rows(tmp_path / "dyads.bed", [("c", 200, 201), ("c", 400, 401)])
    with pytest.warns(gh.InputWarning, match="unmapped"):
        truth = read_map(path, {"c": 9_000}, "genome", depleted=False, max_gap=5_000)
    stretch = Stretch(Record("c", np.zeros(9_000, np.int8)), 0, 9_000)
    labels = truth.labels(stretch, np.array([126, 127, 273, 274, 473, 474]))
    assert labels.tolist() == [0, 1, 1, 0, 1, -1]
    assert truth.dyads(stretch).tolist() == [200, 400]


@pytest.mark.parametrize("method", ["default", "paper"])
def test_short_sequences_and_runs_of_n(models, tmp_path, method):
    genome = tmp_path / "g.fa"
    genome.write_text(f">tiny\nACGT\n>short\n{'ACGGT' * 14}\n>gap\n{'ACG' * 99}{'N' * 500}ACGT\n")
    with pytest.warns(gh.InputWarning, match="left out tiny: shorter than a probe"):
        result = nucleosome.predict(models[method], genome, draws=4)
    short = result.occupancy["short"].values
    assert ((short > 0) & (short < 1)).all()
    assert np.isnan(result.occupancy["gap"].at(np.array([100, 500]))).tolist() == [False, True]
    genome.write_text(">tiny\nACGT\n")
    with pytest.raises(gh.InputError, match="every sequence is shorter than a probe"):
        nucleosome.predict(models[method], genome)


@pytest.mark.parametrize("command", ["train", "evaluate"])
@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        ([("a", 0, LENGTH)], [], "one class only: no probe is free"),
        ([("a", 0, LENGTH)], ["--depleted"], "one class only: no probe lies in a nucleosome"),
        ([], [], "map.bed"),
        ([("chrA", 0, 147)], [], "share no chromosome name"),
        ([("a", 0, LENGTH + 1)], [], "different assemblies"),
    ],
)
def test_bad_maps_are_refused(world, tmp_path, capsys, command, rows, options, cause):
    path = write_rows(tmp_path / "map.bed", rows)
    assert run(command, world.a, "--map", path, *options, "--out", tmp_path / "out") == 2
    assert cause in capsys.readouterr().err


def test_other_and_damaged_models_are_refused(world, models):
    with pytest.raises(gh.InputError, match="does not come from"):
        nucleosome.predict(models["paper"].replace(metadata={}), world.b)
    damaged = models["paper"].replace()
    damaged.metadata["nucleosome"]["recipe"]["weights"].pop()
    with pytest.raises(gh.InputError, match="damaged"):
        nucleosome.predict(damaged, world.b)


@pytest.mark.parametrize(
    ("depleted", "method", "least"),
    [
        (True, "paper", 0.76),
        (True, "default", 0.87),
        (False, "paper", 0.535),  # NuPoP's; plain logistic regression, at 0.540, is not beaten
        (False, "default", 0.63),
    ],
)
def test_accuracy_on_yeast_chromosome_three(real_data, tmp_path, depleted, method, least):
    folder = real_data / "nucleosome"
    dyads = pl.read_csv(folder / "brogaard2012_dyads.tsv.gz", separator="\t")
    rows = [(chrom, at - 1, at) for chrom, at in dyads.select("chrom", "dyad_sacCer3").rows()]
    path = folder / "lee2007_ndr.bed.gz" if depleted else write_rows(tmp_path / "map.bed", rows)
    genome = folder / "sacCer3_chrI_III_VI.fa.gz"
    result = nucleosome.evaluate(genome, path, depleted=depleted, method=method, test=["chrIII"])
    assert result.auc >= least


def test_components_of_chromosome_three_explain_what_the_paper_says(real_data):
    folder = real_data / "nucleosome"
    genome = read_genome(folder / "sacCer3_chrI_III_VI.fa.gz")
    sizes = {record.name: len(record.symbols) for record in genome}
    truth = read_map(folder / "lee2007_ndr.bed.gz", sizes, "yeast", depleted=True, max_gap=1)
    components = paper.fit_components([Stretch(genome[1], 0, sizes["chrIII"])], truth, 26)
    assert components.explained.cumsum()[[9, 25]] == pytest.approx([0.67, 0.80], abs=0.02)
