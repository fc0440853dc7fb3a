"""`chromatin select` and `compare`, and published, shared and stacked models on real data."""

import json

import numpy as np
import polars as pl
import pytest

import genohmm as gh
from binary_files import binary_text, save
from genohmm.cli.main import main
from genohmm.demo.chromatin import MARKS, true_model
from genohmm.errors import InputError, InputWarning
from genohmm.fit.merging import cheapest_merges
from genohmm.io.chromhmm_model import read_chromatin_model
from genohmm.methods import chromatin
from genohmm.methods.chromatin.nesting import split_model
from genohmm.metrics.similarity import correlations


def run(*words):
    return main(["chromatin", *map(str, words)])


def table(path):
    return pl.read_csv(path, separator="\t", null_values="NA")


@pytest.fixture(scope="module")
def truth():
    return true_model().replace(metadata={"marks": list(MARKS)})


@pytest.fixture(scope="module")
def simulated(truth, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bins")
    rows = truth.simulate(20_000, seed=1).observations.tolist()
    save(folder, "A_chr1_binary.txt", binary_text("A", "chr1", MARKS, rows))
    return folder


def test_select_finds_the_number_of_simulated_states(truth, simulated, tmp_path):
    assert run("select", simulated, "--max-states", 8, "--out", tmp_path) == 0
    scores = table(tmp_path / "scores.tsv")
    assert scores["states"].to_list() == list(range(2, 9))
    assert (np.diff(scores["log_likelihood"]) > 0).all()
    for states, log_likelihood, bic in scores.select("states", "log_likelihood", "bic").rows():
        saved = chromatin.segment(tmp_path / f"models/model_{states}.txt", simulated)
        assert saved.log_likelihood == pytest.approx(log_likelihood, abs=0.01)
        parameters = states**2 - 1 + states * len(MARKS)
        assert bic == pytest.approx(parameters * np.log(20_000) - 2 * log_likelihood)

    best = gh.load(tmp_path / "model.json")
    assert best.n_states == truth.n_states
    (match,) = chromatin.compare(truth, [best]).matches
    assert best.emission.probs[match.partners()] == pytest.approx(truth.emission.probs, abs=0.08)
    assert (tmp_path / "A_6_segments.bed").exists()
    assert "BIC is lowest at 6 states" in (tmp_path / "report.html").read_text()


def test_select_repeats_itself_and_checks_its_range(simulated):
    first, second = (chromatin.select(simulated, min_states=3, max_states=4) for _ in range(2))
    assert first.table().equals(second.table())
    with pytest.raises(InputError, match="max_states"):
        chromatin.select(simulated, min_states=5, max_states=4)


def test_select_on_data_with_nothing_to_find(tmp_path):
    save(tmp_path / "b", "A_chr1_binary.txt", binary_text("A", "chr1", "XY", [[0, 1]] * 3))
    assert run("select", tmp_path / "b", "--max-states", 5, "--out", tmp_path / "o") == 0
    assert json.loads((tmp_path / "o/summary.json").read_text())["states"] == 2


def test_merging_undoes_splitting(truth):
    split = split_model(truth, np.random.default_rng(1))
    gaps = [
        abs(m.emission.probs - truth.emission.probs).max()
        + abs(m.transitions - truth.transitions).max()
        for m in cheapest_merges(split, 1)
    ]
    assert min(gaps) < 1e-9


def test_correlations_are_pearsons():
    vectors = np.random.default_rng(1).random((4, 6))
    assert correlations(vectors * 1e-200, vectors) == pytest.approx(np.corrcoef(vectors))
    assert not correlations(np.full((1, 6), 0.1), vectors).any()


def test_compare_matches_states_whatever_the_order_of_states_and_marks(truth, tmp_path):
    truth.save(tmp_path / "a.json")
    kept = [4, 2, 5, 1]
    rows = [["State", *(mark.lower() for mark in MARKS[::-1])]]
    rows += [[f"s{state}", *truth.emission.probs[state, ::-1]] for state in kept]
    other = save(tmp_path, "b.txt", "".join("\t".join(map(str, row)) + "\n" for row in rows))
    assert run("compare", tmp_path / "a.json", other, "--out", tmp_path / "o") == 0
    matches = table(tmp_path / "o/matches.tsv")
    assert matches["partner"].to_list() == [f"s{s}" if s in kept else None for s in range(6)]
    assert matches["partner_correlation"].drop_nulls().to_list() == pytest.approx([1] * 4)
    assert matches["nearest"].null_count() == 0
    assert (tmp_path / "o/report.html").exists()


def test_compare_the_roadmap_models(real_data):
    small, large = sorted((real_data / "chromhmm_models").glob("model_*.txt"))
    with pytest.warns(InputWarning, match="on the 5 marks"):
        matches = chromatin.compare(small, [large]).table()
    nearest = dict(matches.select("state", "nearest").rows())
    # Transcription and Polycomb repression, with their weak forms.
    assert nearest["E4"] in ("E5", "E6")
    assert nearest["E13"] in ("E16", "E17")
    with pytest.raises(InputError, match="too few marks"):
        chromatin.compare(small, [real_data / "chromhmm_models/fullstack_emissions_100.txt.gz"])


def test_a_published_model_on_new_data(real_data, tmp_path, capsys):
    models, marks = real_data / "chromhmm_models", real_data / "chip_seq"
    words = ["segment", models / "model_18_core_K27ac.txt", marks / "K562_chr11_binary.txt.gz"]
    words += ["--labels", models / "browserlabelmap_18_core_K27ac.tab", "--no-report", "--browser"]
    words += ["--colours", models / "colormap_18_core_K27ac.tab", "--out", tmp_path]
    assert run(*words) == 2
    assert run(*words, "--drop-extra-marks") == 0
    assert "K562 has no data for H3K9me3" in capsys.readouterr().err

    promoters = [row for row in (tmp_path / "K562_18_dense.bed").open() if "\t1_TssA\t" in row]
    assert {row.split()[-1] for row in promoters} == {"255,0,0"}
    features = [marks / "hg18_chr11_refseq_tss.bed.gz"]
    overlap = chromatin.enrich(tmp_path / "K562_18_segments.bed", features=features).overlap
    assert overlap.filter(state="1_TssA")["fold"].item() > 20


@pytest.mark.parametrize("layout", [[], ["--stacked"]])
def test_k562_from_reads_to_report(real_data, tmp_path, layout):
    data = real_data / "chip_seq"
    rows = [
        f"K562\t{mark}\t{data}/K562_{mark}.bam\t{data}/K562_Input.bam\n"
        for mark in ("H3K4me3", "H3K36me3")
    ]
    sheet = save(tmp_path, "samples.tsv", "sample\tmark\tfile\tcontrol\n" + "".join(rows))
    binary, out = tmp_path / "binary", tmp_path / "states"
    assert run("binarize", sheet, *layout, "--no-report", "--out", binary) == 0
    assert run("learn", binary, "--states", 3, "--out", out) == 0
    assert (out / "report.html").exists()

    model = read_chromatin_model(out / "model.json")
    (segments,) = out.glob("*_segments.bed")
    # The reads cover only this stretch; the empty rest would make every state look enriched.
    bed = pl.read_csv(segments, separator="\t", has_header=False)
    within = bed.with_columns(pl.nth(1, 2).clip(22_500_000, 25_000_000)).filter(
        pl.nth(1) < pl.nth(2)
    )
    within.write_csv(tmp_path / "within.bed", separator="\t", include_header=False)
    for mark, feature, least_fold in [("H3K4me3", "tss", 8), ("H3K36me3", "genes", 1.4)]:
        column = [name.endswith(mark) for name in model.metadata["marks"]].index(True)
        state = model.names[model.emission.probs[:, column].argmax()]
        features = [data / f"hg19_refseq_{feature}.bed.gz"]
        overlap = chromatin.enrich(tmp_path / "within.bed", features=features).overlap
        assert overlap.filter(state=state)["fold"].item() > least_fold
