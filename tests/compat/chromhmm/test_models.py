"""The commands that learn or use a model, beside ChromHMM."""

import gzip
import re

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

import genohmm as gh
from binary_files import binary_text, save
from genohmm.demo.chromatin import MARKS, true_model
from genohmm.io.chromhmm_model import read_emissions, read_model_file, write_chromhmm_model
from parity import assert_same_files, assert_same_table, contents, run_both, run_ours

MODEL_ONLY = "LearnModel -nobed -noimage -noautoopen"
FILES = [("A", "chr1", 900), ("A", "chr10", 500), ("A", "chr2", 700), ("B", "chr1", 900)]
FILES += [("B", "chr2", 700), ("B", "chrX", 40)]


@pytest.fixture(scope="module", autouse=True)
def quick_java():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
        yield


def random_model(states, seed, order="E"):
    random = np.random.default_rng(seed)
    moves = 0.7 * np.eye(states) + 0.3 * random.dirichlet(np.ones(states), states)
    marks = gh.Bernoulli(random.beta(0.5, 1, (states, len(MARKS))))
    start = random.dirichlet(np.ones(states))
    return gh.HMM(start, moves, marks, metadata={"marks": list(MARKS), "order": order})


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """Simulated marks, whole and in pieces, with models, annotation and a segmentation."""
    folder = tmp_path_factory.mktemp("inputs")
    for seed, (cell, chrom, bins) in enumerate(FILES):
        rows = np.array(true_model().simulate(bins, seed=seed).observations)
        rows[20:30, seed] = 2
        text = binary_text(cell, chrom, MARKS, rows.tolist())
        save(folder / "bins", f"{cell}_{chrom}_binary.txt", text)
        for piece, first in enumerate(range(0, bins, 80)):
            text = binary_text(cell, f"{chrom}.{piece}", MARKS, rows[first : first + 80].tolist())
            save(folder / "pieces", f"{cell}_{chrom}.{piece}_binary.txt", text)

    (folder / "models").mkdir()
    for states, score in [(3, -900.0), (5, -700.0), (9, -500.0), (10, -600.0)]:
        path = folder / f"models/model_{states}.txt"
        write_chromhmm_model(path, random_model(states, states), (score, 7))
        assert run_ours(folder, f"Reorder -noimage {path} tables") == 0
    for order in "TU":
        write_chromhmm_model(folder / f"{order}.txt", random_model(5, 1, order), (-1.0, 1))
    model = random_model(5, 2)
    moves = np.where(np.eye(5, k=2), 0, model.transitions)
    probs = model.emission.probs * [0, *[1] * (len(MARKS) - 1)]
    zeros = {"transitions": moves / moves.sum(axis=1, keepdims=True), "start": np.eye(5)[0]}
    write_chromhmm_model(folder / "zeros.txt", model.with_parameters(zeros))
    write_chromhmm_model(folder / "blind.txt", model.with_parameters({"probs": probs}))

    small_files = {
        "some": "B_chr2_binary.txt\nA_chr1_binary.txt\nA_chr10_binary.txt\n",
        "sizes": "chr1\t179950\nchr10\t100150\nchr2\t150000\n",
        "order": "1\t2\n2\t5\n3\t4\n4\t1\n5\t3\n",
        "labels": "U2\tActive\nE1\tFirst\n",
        "marks": "\n".join(sorted(MARKS)) + "\n",
    }
    for name, text in small_files.items():
        save(folder, name, text)
    save(folder / "coords/sim", "genes.sim.bed", "chr1\t1000\t90000\nchr2\t500\t7000\n")
    save(folder / "anchors/sim", "TSS.sim.txt", "chr1\t9000\t+\nchr2\t5000\t-\n")
    every_output = "-i id -gzip -printposterior -printstatebyline models/model_5.txt bins states"
    assert run_ours(folder, f"MakeSegmentation {every_output}") == 0
    assert run_ours(folder, "MakeBrowserFiles states/A_5_id_segments.bed.gz A states/A") == 0
    return folder


def assert_same_model(theirs, ours, tolerance=1e-9):
    """Returns whether the states are numbered alike; a path and its reverse can tie."""
    (expected, course), (found, own_course) = read_model_file(theirs), read_model_file(ours)
    assert own_course == (course and pytest.approx(course, rel=1e-10))
    assert found.metadata == expected.metadata
    gaps = abs(expected.emission.probs[:, None] - found.emission.probs).sum(axis=2)
    order = linear_sum_assignment(gaps)[1].tolist()
    in_place = list(range(len(order)))
    assert order == in_place or (order == in_place[::-1] and found.metadata["order"] in "ET")
    for name, values in found.permute(order).parameters.items():
        np.testing.assert_allclose(values, expected.parameters[name], atol=tolerance, rtol=0)
    assert np.array_equal(found.permute(order).transitions == 0, expected.transitions == 0)
    return order == in_place


def assert_same_numbers(expected, found, tolerance):
    expected, found = (re.split(r"([\t\n])", text) for text in (expected, found))
    for theirs, ours in zip(expected, found, strict=True):
        assert ours == theirs or float(ours) == pytest.approx(float(theirs), abs=tolerance)


def assert_same_results(theirs, ours):
    expected, found = contents(theirs), contents(ours)
    assert list(found) == list(expected)
    (model,) = theirs.glob("model_*")
    numbered_alike = assert_same_model(model, ours / model.name)
    for name in expected:
        if name.startswith("emissions") and name.endswith(".txt"):
            table, own = read_emissions(theirs / name), read_emissions(ours / name)
            assert table.marks in (own.marks, own.marks[::-1])
            assert table.states == own.states
            assert expected[name].split("\t")[0] == found[name].split("\t")[0]
            probs = own.probs[:: 1 if numbered_alike else -1, [*map(own.marks.index, table.marks)]]
            np.testing.assert_allclose(probs, table.probs, atol=1e-9)
        elif numbered_alike and name.startswith("transitions"):
            assert_same_numbers(expected[name], found[name], 1e-9)
        elif name.endswith(("overlap.txt", "neighborhood.txt")):
            assert_same_table(expected[name], found[name])
        elif not name.startswith(("model", "transitions", "webpage")):
            assert found[name] == expected[name], name


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "-p 2 -d 0.5 -stateordering transition -holdcolumnorder",
        "-r 6 -s 4 -h 0.2 -holdroworder -f some -i first",
        "-r 6 -init random -s -7 -many -scalebeta",
        "-r 12 -z 3 -d -1",
        "-r 9 -z 2 -p 0 -pseudo",
        "-r 6 -pseudo -lowmem",
        "-r 0 -n 3",
        "-r 6 -n 4 -p 1 -d -1",
        "-r 4 -n 3 -p 1 -d -1 -init random",
        "-r 4 -n 2 -p 1 -d -1 -init load -m U.txt",
        "-r 4 -init load -m T.txt -e 0.3 -t 0.1",
        "-r 4 -init load -m T.txt -holdroworder",
        "-r 4 -init load -m zeros.txt -stateordering transition",
        "-r 4 -init load -m zeros.txt -t 0 -pseudo",
        "-r 3 -init load -m blind.txt -e 0 -p 1",
    ],
)
def test_learning(chromhmm, inputs, tmp_path, flags):
    command = f"{MODEL_ONLY} {flags} bins OUT 5 sim"
    assert_same_results(*run_both(chromhmm, inputs, tmp_path, command))


@pytest.mark.parametrize(
    "flags",
    [
        "-l sizes -color 255,0,0 -printposterior -printstatebyline bins",
        "-noimage -gzip -splitrows -b 100 -i x -printstatesbyline -init load -m T.txt pieces",
    ],
)
def test_everything_that_learning_writes(chromhmm, inputs, tmp_path, flags):
    command = f"LearnModel -r 3 -holdroworder -noautoopen -u coords -v anchors {flags} OUT 5 sim"
    theirs, ours = run_both(chromhmm, inputs, tmp_path, command)
    assert_same_results(theirs, ours)
    (page,) = ours.glob("*.html")
    linked = set(re.findall(r'(?:href|src)="([^"]+)"', page.read_text()))
    assert linked == {path.name for path in ours.iterdir()} - {page.name}


@pytest.mark.parametrize(
    "words",
    [
        "-l sizes -printposterior -printstatebyline T.txt bins",
        "-f some -b 50 -i x -gzip zeros.txt bins",
        "-splitrows -l sizes -printposterior U.txt pieces",
        "-nobed -printposterior blind.txt bins",
    ],
)
def test_segmentation(chromhmm, inputs, tmp_path, words):
    assert_same_files(*run_both(chromhmm, inputs, tmp_path, f"MakeSegmentation {words} OUT"))


@pytest.mark.parametrize(
    "words",
    [
        "-m labels -i new models/model_5.txt",
        "-noimage -holdcolumnorder T.txt",
        "-noimage U.txt",
        "-noimage -stateordering transition -f marks -reordercolsmodelfile U.txt",
        "-noimage -o order -m labels -r states/A_5_id_segments.bed.gz OUT/new.bed.gz T.txt",
        "-noimage -o order -f marks -r states/A_dense.bed OUT/new.bed T.txt",
    ],
)
def test_reordering(chromhmm, inputs, tmp_path, words):
    assert_same_results(*run_both(chromhmm, inputs, tmp_path, f"Reorder {words} OUT"))


def test_comparing(chromhmm, inputs, tmp_path):
    command = "CompareModels tables/emissions_5.txt tables OUT/best"
    theirs, ours = map(contents, run_both(chromhmm, inputs, tmp_path, command))
    assert list(ours) == list(theirs)
    assert_same_table(theirs["best.txt"], ours["best.txt"])


@pytest.mark.parametrize("flags", ["", "-correlation"])
def test_pruning(chromhmm, inputs, tmp_path, flags):
    theirs, ours = run_both(chromhmm, inputs, tmp_path, f"StatePruning {flags} models OUT")
    expected, found = contents(theirs), contents(ours)
    assert list(found) == list(expected) == [f"elim_{k}_model_9.txt" for k in range(2, 9)]
    for name in expected:
        assert_same_numbers(expected[name], found[name], 1e-14)


@pytest.mark.parametrize(
    "flags", ["", "-noimage -readposterior", "-noimage -readstatesbyline -f some"]
)
def test_a_subset_of_marks(chromhmm, inputs, tmp_path, flags):
    command = f"EvalSubset {flags} -i id models/model_5.txt bins states OUT/subset 101001"
    theirs, ours = map(contents, run_both(chromhmm, inputs, tmp_path, command))
    assert list(ours) == list(theirs)
    assert_same_numbers(theirs["subset.txt"], ours["subset.txt"], 1.01e-4)


def test_the_default_path_on_the_start_of_the_sample(real_data, tmp_path):
    """The likelihoods are those that ChromHMM 1.24 and 1.27 give."""
    for path in real_data.glob("chip_seq/*_binary.txt.gz"):
        lines = gzip.decompress(path.read_bytes()).decode().splitlines(keepends=True)
        save(tmp_path / "bins", path.stem, "".join(lines[:20_002]))
    for flags, expected in {"-r 5": -43279.14626080154, "-r 5 -p 1": -43563.17053166636}.items():
        assert run_ours(tmp_path, f"{MODEL_ONLY} {flags} bins out 8 none") == 0
        course = read_model_file(tmp_path / "out/model_8.txt").course
        assert course == (pytest.approx(expected, rel=1e-12), 5)
