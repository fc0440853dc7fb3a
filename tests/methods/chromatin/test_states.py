import json
import subprocess
import sys

import numpy as np
import polars as pl
import pybigtools
import pytest

import genohmm as gh
from binary_files import TINY_BINARY, TINY_MODEL, binary_text, save
from genohmm.cli.main import main
from genohmm.demo.chromatin import MARKS, true_model
from genohmm.demo.inputs import Simulation
from genohmm.demo.inputs.chromatin import write_binary
from genohmm.errors import InputWarning
from genohmm.io.binary import read_binary
from genohmm.io.chromhmm_model import read_chromatin_model
from genohmm.methods import chromatin
from genohmm.report.chromatin_page import state_table


def run(*words):
    return main(["chromatin", *map(str, words)])


def bed(path):
    return [line.split("\t") for line in path.read_text().splitlines()]


@pytest.fixture
def tiny(tmp_path):
    """A model file and a folder of one binary file."""
    save(tmp_path / "bins", "C_chr1_binary.txt", TINY_BINARY)
    return save(tmp_path, "model_2.txt", TINY_MODEL), tmp_path / "bins"


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bins")
    places = [("A", "chr2", 6000), ("A", "chr10", 3000), ("B", "chr2", 6000), ("B", "chrM", 1)]
    for seed, (cell, chrom, bins) in enumerate(places):
        rows = np.array(true_model().simulate(bins, seed=seed).observations)
        rows[100:150, 2] = 2
        save(folder, f"{cell}_{chrom}_binary.txt", binary_text(cell, chrom, MARKS, rows.tolist()))
    return folder


@pytest.fixture(scope="module")
def learned(simulated, tmp_path_factory):
    out = tmp_path_factory.mktemp("learned")
    assert run("learn", simulated, "--states", 6, "--out", out) == 0
    return out


def test_the_tiny_case_has_chromhmms_numbers(tiny, tmp_path):
    assert run("segment", *tiny, "--posteriors", "--out", tmp_path / "o") == 0
    assert [row[:4] for row in bed(tmp_path / "o/C_2_segments.bed")] == [
        ["chr1", "0", "400", "E1"],
        ["chr1", "400", "1000", "E2"],
        ["chr1", "1000", "1400", "E1"],
    ]
    assert bed(tmp_path / "o/C_2_segments.bed")[0][4:] == [f"{500 * (0.98 + 0.9552):.0f}", "."]
    summary = json.loads((tmp_path / "o/summary.json").read_text())
    assert summary["log_likelihood"] == pytest.approx(-7.418648026478507, rel=1e-12)
    track = list(pybigtools.open(str(tmp_path / "o/posterior.C_E2.bw")).records("chr1"))
    np.testing.assert_allclose(track[:2], [(0, 200, 0.02), (200, 400, 0.0448)], atol=1e-7)


def test_one_update_of_the_tiny_case(tiny):
    model, data = read_chromatin_model(tiny[0]), read_binary(tiny[1])
    new = gh.fit_em(model, data.sequences, max_iter=1, tol=0, accelerate=False).model
    found = new.start[0], new.transitions[0, 1], new.emission.probs[1, 1]
    assert found == pytest.approx(
        (0.9800412831550017, 0.3312053098570138, 0.9436954692760975), 1e-12
    )


def test_learn_writes_a_full_sorted_segmentation(learned):
    assert {path.name for path in learned.iterdir()} == {
        *("A_6_segments.bed", "B_6_segments.bed", "model.json", "model_6.txt"),
        *("emissions_6.txt", "transitions_6.txt", "summary.json", "report.html"),
    }
    rows = bed(learned / "A_6_segments.bed")
    assert [row[0] for row in rows] == sorted(row[0] for row in rows)
    for chrom, length in [("chr10", 600_000), ("chr2", 1_200_000)]:
        starts, ends = np.array([row[1:3] for row in rows if row[0] == chrom], int).T
        assert [*starts, length] == [0, *ends]
    assert (learned / "report.html").read_text().count("<img") == 6


def test_learning_is_at_least_as_likely_as_the_truth(learned, simulated):
    summary = json.loads((learned / "summary.json").read_text())
    data = read_binary(simulated).sequences
    assert summary["converged"]
    assert summary["log_likelihood"] > true_model().log_likelihood(data)
    assert summary["log_likelihood"] == pytest.approx(
        gh.load(learned / "model.json").log_likelihood(data)
    )


@pytest.mark.parametrize("model", ["model.json", "model_6.txt"])
def test_a_saved_model_gives_the_same_segments(learned, simulated, tmp_path, model):
    assert run("segment", learned / model, simulated, "--out", tmp_path, "--no-report") == 0
    assert bed(tmp_path / "B_6_segments.bed") == bed(learned / "B_6_segments.bed")


def test_chromhmm_segments_alike_with_our_model(chromhmm, learned, simulated, tmp_path):
    command = [chromhmm, "MakeSegmentation", learned / "model_6.txt", simulated, tmp_path]
    subprocess.run(command, check=True, capture_output=True)
    for name in ("A_6_segments.bed", "B_6_segments.bed"):
        assert [row[:4] for row in bed(learned / name)] == bed(tmp_path / name)


def test_learning_is_repeatable_and_loads_no_heavy_library(learned, simulated, tmp_path):
    script = (
        "import sys; from genohmm.cli.main import main; main(sys.argv[1:]);"
        "print(sys.modules.keys() & {'polars', 'scipy', 'matplotlib', 'jinja2', 'rich'})"
    )
    options = ["--states=6", "--threads=1", "--quiet", "--no-report", "--out", tmp_path]
    command = [sys.executable, "-c", script, "chromatin", "learn", simulated, *options]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout == "set()\n"
    for name in ("model.json", "A_6_segments.bed"):
        assert (tmp_path / name).read_bytes() == (learned / name).read_bytes()


def test_marks_are_matched_to_the_model_by_name(tiny, tmp_path):
    swapped = binary_text(
        "C", "chr1", "BA", [line.split()[::-1] for line in TINY_BINARY.splitlines()[2:]]
    )
    result = chromatin.segment(tiny[0], save(tmp_path, "swapped", swapped))
    assert result.table().equals(chromatin.segment(*tiny).table())
    with pytest.raises(gh.InputError, match="the model lacks X"):
        chromatin.segment(tiny[0], save(tmp_path, "more", binary_text("C", "1", "ABX", ["000"])))
    with pytest.warns(InputWarning, match="C has no data for B"):
        result = chromatin.segment(tiny[0], save(tmp_path, "less", binary_text("C", "1", "A", "1")))
    assert result.log_likelihood == pytest.approx(np.log(0.5 * 0.1 + 0.5 * 0.9))


def test_the_bin_size_travels_with_model_and_data(tiny):
    model = chromatin.segment(*tiny, bin_size=2000).model
    assert chromatin.segment(model, tiny[1]).table()["end"].max() == 14_000
    with pytest.raises(gh.InputError, match="200 bp as asked but 2,000 bp in the model"):
        chromatin.segment(model, tiny[1], bin_size=200)
    save(tiny[1], "summary.json", '{"bin_size": 50}')
    assert chromatin.segment(*tiny).table()["end"].max() == 350
    with pytest.raises(gh.InputError, match="50 bp in the data but 2,000 bp in the model"):
        chromatin.segment(model, tiny[1])


@pytest.mark.parametrize(("length", "end"), [(1201, 1201), (1400, 1400), (1599, 1400)])
def test_the_last_segment_is_cut_but_never_stretched(tiny, tmp_path, length, end):
    sizes = save(tmp_path, "sizes", f"chr1 {length}")
    assert chromatin.segment(*tiny, chrom_sizes=sizes).table()["end"].max() == end


@pytest.mark.parametrize(
    ("sizes", "message"),
    [("chr1 14000", "make 1,400 bp, but chr1 has 14,000"), ("1 1400", "share no chromosome")],
)
def test_bins_that_do_not_fit_the_genome_are_refused(tiny, tmp_path, sizes, message):
    with pytest.raises(gh.InputError, match=message):
        chromatin.segment(*tiny, chrom_sizes=save(tmp_path, "sizes", sizes))


def test_files_one_row_apart_are_explained(tiny):
    save(tiny[1], "D_binary", TINY_BINARY.replace("C", "D") + "0\t0\n")
    with pytest.warns(InputWarning, match="8 bins but .* has 7; likely one keeps the last"):
        chromatin.segment(*tiny)


def test_impossible_data_name_their_file_and_leave_no_output(tiny, tmp_path, capsys):
    never_on = gh.HMM([1], [[1]], gh.Bernoulli([[0, 0.5]]), metadata={"marks": ["A", "B"]})
    never_on.save(tmp_path / "m.json")
    assert run("segment", tmp_path / "m.json", tiny[1], "--out", tmp_path / "o") == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "C_chr1_binary.txt: the model cannot produce bin 3" in line
    assert not (tmp_path / "o").exists()


@pytest.mark.parametrize(
    "option", ["--states=0", "--states=99999999999", "--bin-size=0", "--seed=-1", "--threads=0"]
)
def test_bad_options_are_refused(tiny, tmp_path, option):
    states = [] if "states" in option else ["--states=2"]
    assert run("learn", tiny[1], *states, option, "--out", tmp_path / "o") == 2


def test_names_stay_text_and_inside_the_folder(tmp_path):
    text = binary_text("../<b>", "chr1", ["=$\\x{$", "B"], [[0, 2], [1, 2]] * 5)
    assert run("learn", save(tmp_path, "x", text), "--states=2", "--out", tmp_path / "o") == 0
    assert (tmp_path / "o/%2E.%2F%3Cb%3E_2_segments.bed").exists()
    assert "<b>" not in (tmp_path / "o/report.html").read_text()
    assert pl.read_csv(tmp_path / "o/emissions_2.txt", separator="\t").columns[1] == "'=$\\x{$"
    summary = json.loads((tmp_path / "o/summary.json").read_text())
    assert summary["missing_marks"] == {"../<b>": ["B"]}


def test_a_thousand_marks(tmp_path):
    probs = np.random.default_rng(0).uniform(0.2, 0.8, (2, 1000))
    truth = gh.HMM([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], gh.Bernoulli(probs)).simulate(300, seed=1)
    text = binary_text("genome", "1", [f"m{i}" for i in range(1000)], truth.observations.tolist())
    (found,) = chromatin.learn(save(tmp_path, "x", text), states=2).chromosomes
    assert (
        found.borders[1:-1].tolist() == (200 * (np.flatnonzero(np.diff(truth.states)) + 1)).tolist()
    )


def test_the_demo_nearly_matches_the_true_model(tmp_path, capsys):
    assert main(["demo", "--out", str(tmp_path)]) == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["accuracy"] > summary["accuracy_of_true_model"] - 0.005 > 0.9
    assert "simulated" in capsys.readouterr().out
    assert "Against the truth" in (tmp_path / "report.html").read_text()


def test_a_learned_model_can_meet_what_it_never_saw(tiny, tmp_path):
    text = binary_text("C", "1", "ABX", [[0, 0, 2]] * 20 + [[1, 0, 2]] * 20)
    with pytest.warns(gh.FitWarning, match="no bin has data for X"):
        model = chromatin.learn(save(tmp_path, "x", text), states=2).model
    new = binary_text("C", "1", "ABX", [[1, 1, 0], [1, 1, 1], [0, 1, 0], [0, 0, 0]])
    assert chromatin.segment(model, save(tmp_path, "y", new)).table()["end"].to_list() == [400, 800]


def test_the_reports_extents_are_those_of_the_segments(tmp_path):
    write_binary(Simulation(tmp_path.joinpath, 400_000))
    result = chromatin.learn(tmp_path, states=3, starts=1)
    length = pl.col("end") - pl.col("start")
    mean = (length * pl.col("probability")).sum() / length.sum()
    by_state = result.table().group_by("state")
    expected = by_state.agg(pl.len(), length.median(), mean=mean).sort("state").drop("state")
    np.testing.assert_allclose(state_table(result)[:, -3:].to_numpy(), expected.to_numpy(), 1e-6)
