"""Where the commands that use a model must do better than ChromHMM, and need no Java to show it."""

import json

import numpy as np
import pytest

from binary_files import TINY_BINARY, TINY_MODEL, binary_text, save
from genohmm.compat.chromhmm.java_random import JavaRandom
from genohmm.io.chromhmm_model import read_chromatin_model, read_model_file
from parity import contents, run_ours

LEARN = "LearnModel -nobrowser -noimage -noautoopen"
ONE_STEP = f"{LEARN} -noenrich -p 1 -init load -e 0 -t 0 -r 1 -holdroworder"


@pytest.fixture
def tiny(tmp_path):
    save(tmp_path / "bins", "C_chr1_binary.txt", TINY_BINARY)
    save(tmp_path, "model_2.txt", TINY_MODEL)
    assert run_ours(tmp_path, "MakeSegmentation model_2.txt bins states") == 0
    return tmp_path


def test_the_random_stream_is_javas():
    assert JavaRandom(999).double() == 0.7106328293942568
    assert JavaRandom(999).doubles(4).argsort().tolist() == [2, 3, 0, 1]


def test_one_step_on_the_tiny_case(tiny):
    assert run_ours(tiny, f"{ONE_STEP} -m model_2.txt bins out 2 none") == 0
    model, course = read_model_file(tiny / "out/model_2.txt")
    found = (course[0], model.start[0], model.transitions[0, 1], model.emission.probs[1, 1])
    expected = (-7.418648026478507, 0.9800412831550017, 0.3312053098570138, 0.9436954692760975)
    assert found == pytest.approx(expected, abs=1e-13)


def test_pseudo_counts_can_spare_the_start_and_the_last_mark(tiny):
    models = []
    for flags in ("", "-pseudo", "-pseudo -nopseudolast"):
        assert run_ours(tiny, f"{ONE_STEP} {flags} -m model_2.txt bins out 2 none") == 0
        models.append(read_chromatin_model(tiny / "out/model_2.txt"))
    plain, pseudo, spared = models
    assert spared.start == pytest.approx(plain.start)
    assert spared.transitions == pytest.approx(pseudo.transitions)
    expected = np.column_stack([pseudo.emission.probs[:, 0], plain.emission.probs[:, 1]])
    assert spared.emission.probs == pytest.approx(expected)
    assert pseudo.start == pytest.approx((plain.start + 1) / 3)


def test_what_the_data_do_not_show_keeps_its_old_value(tiny, capsys):
    save(tiny / "bins", "C_chr1_binary.txt", binary_text("C", "chr1", "AB", [[0, 2], [1, 2]] * 2))
    model = read_chromatin_model(tiny / "model_2.txt")
    model.replace(start=[1, 0], transitions=[[1, 0], [0.2, 0.8]]).save(tiny / "start.json")
    assert run_ours(tiny, f"{ONE_STEP} -m start.json bins out 2 none") == 0
    learned = read_chromatin_model(tiny / "out/model_2.txt")
    assert learned.emission.probs == pytest.approx(np.array([[0.5, 0.2], [0.9, 0.7]]))
    assert learned.transitions[1] == pytest.approx([0.2, 0.8])
    warned = capsys.readouterr().err
    assert "no bin has data for B" in warned
    assert "no bin is ever in state 2" in warned


def test_marks_are_matched_by_name(tiny):
    rows = [line.split("\t") for line in TINY_BINARY.splitlines()[2:]]
    save(
        tiny / "bins", "C_chr1_binary.txt", binary_text("C", "chr1", "BA", [r[::-1] for r in rows])
    )
    assert run_ours(tiny, "MakeSegmentation model_2.txt bins swapped") == 0
    assert contents(tiny / "swapped") == contents(tiny / "states")


def test_a_time_limit_stops_learning(tiny):
    assert run_ours(tiny, f"{LEARN} -noenrich -x 0 -d -1 bins out 2 none") == 0
    assert read_model_file(tiny / "out/model_2.txt").course[1] == 1


def test_a_model_without_a_likelihood_can_be_reordered(tiny):
    model = read_chromatin_model(tiny / "model_2.txt")
    save(tiny, "pruned.txt", "2\t2\tE\n" + TINY_MODEL.partition("\n")[2])
    save(tiny, "order", "1\t2\n2\t1\n")
    assert run_ours(tiny, "Reorder -noimage -o order pruned.txt out") == 0
    reordered, course = read_model_file(tiny / "out/model_2.txt")
    assert course is None
    assert reordered.transitions == pytest.approx(model.transitions[::-1, ::-1])


def test_subsets_can_be_appended(tiny):
    for bits in ("11", "00"):
        assert run_ours(tiny, f"EvalSubset -append -noimage model_2.txt bins states t {bits}") == 0
    lines = (tiny / "t.txt").read_text().splitlines()
    assert lines[:4] == ["EvalSubset\t11\tA,B", "\tE1\tE2", "E1\t1\t0", "E2\t0\t1"]
    assert lines[4:] == ["EvalSubset\t00\t", "\tE1\tE2", "E1\t1\t0", "E2\t1\t0"]


def test_names_stay_text_in_the_web_page(tiny):
    save(tiny / "bins", "C_chr1_binary.txt", TINY_BINARY.replace("C\t", '<i>"#\t', 1))
    assert run_ours(tiny, f"{LEARN} -noenrich -r 1 bins out 2 <script>") == 0
    page = (tiny / "out/webpage_2.html").read_text()
    assert '<a href="%3Ci%3E%22%23_2_segments.bed">&lt;i&gt;' in page
    assert "<script>" not in page


@pytest.mark.parametrize(
    ("files", "command", "cause"),
    [
        ({}, f"{LEARN} -m model_2.txt bins out 2 none", "-init load and -m need each other"),
        ({}, f"{LEARN} -init load -m model_2.txt bins out 3 none", "2 states, not 3"),
        ({}, f"{LEARN} bins out 9 none", "information start of only 2 state"),
        ({}, f"{LEARN} -n 2 bins out 2 none", "only 1 binary files"),
        ({}, f"{LEARN} -i ../x bins out 2 none", "part of a file's name"),
        ({"u/a/f.bed": "chr1\t5\tx\n"}, f"{LEARN} -u u bins out 2 a", "f.bed, line 1"),
        ({"u/a/f.bed": "1\t5\t9\n"}, f"{LEARN} -u u bins out 2 a", "the binary files and u/a"),
        ({"l": "chr1\t900\n"}, "MakeSegmentation -l l model_2.txt bins out", "starts at 1,000"),
        ({"l": "1\t1400\n"}, "MakeSegmentation -l l model_2.txt bins out", "share no chromosome"),
        (
            {"l": "chr1\t201999\n", "bins/C_chr1_binary.txt": "C\tchr1\nA\tB\n" + "0\t1\n" * 100},
            "MakeSegmentation -b 100 -l l model_2.txt bins out",
            "is -b 2000 meant?",
        ),
        (
            {"bins/summary.json": json.dumps({"bin_size": 50})},
            "MakeSegmentation model_2.txt bins out",
            "200 bp as asked but 50 bp in the data",
        ),
        ({}, "MakeSegmentation -splitrows model_2.txt bins out", "a piece such as chr1.0"),
        (
            {"p/x_binary.txt": TINY_BINARY.replace("chr1", "chr1.1")},
            "MakeSegmentation -splitrows model_2.txt p out",
            "no file for the piece chr1.0",
        ),
        ({}, "MakeSegmentation states/C_2_segments.bed bins out", "expected a model"),
        ({"o": "1\t1\n2\t1\n"}, "Reorder -o o model_2.txt out", "each state from 1 to 2 once"),
        ({"f": "A\nC\n"}, "Reorder -f f model_2.txt out", "each of the model's marks once"),
        ({}, "Reorder model_2.txt .", "would overwrite this input"),
        ({}, "StatePruning bins out", "named like model_*"),
        (
            {"emissions_1.txt": "State\tA\tB\n1\t0.5\n"},
            "CompareModels model_2.txt . out/c",
            "line 2",
        ),
        ({}, "EvalSubset model_2.txt bins states out/e 101", "each of 2 marks"),
        ({}, "EvalSubset -b 100 model_2.txt bins states out/e 10", "14 bins of chr1"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(tiny, capsys, files, command, cause):
    for name, text in files.items():
        save((tiny / name).parent, (tiny / name).name, text)
    before = contents(tiny)
    assert run_ours(tiny, command) == 2
    printed = capsys.readouterr()
    assert cause in printed.err
    assert "Iteration" not in printed.out
    assert contents(tiny) == before
