import numpy as np
import polars as pl
import pytest

import genohmm as gh
from binary_files import binary_text, save
from genohmm.cli.main import main
from genohmm.demo.chromatin import MARKS, true_model
from genohmm.io.binary import BinaryMarks, MarkedChromosome
from genohmm.methods import chromatin
from genohmm.methods.chromatin import doubt
from genohmm.model.data import Coded


def segmented(model, marks, rows):
    part = MarkedChromosome("C", "chr1", marks, Coded.of(np.array(rows, np.uint8)))
    return chromatin.segment(model.replace(metadata={"marks": marks}), BinaryMarks((part,)))


def plainly_matched(path, part):
    edges, states = part.borders // 200, part.states
    for i in range(len(states) - 1):
        steps = range(edges[i] + 1, edges[i + 2])
        alike = [t for t in steps if (path[t - 1], path[t]) == (states[i], states[i + 1])]
        yield min(alike, key=lambda t: (abs(t - edges[i + 1]), -t), default=doubt.ABSENT)


def test_a_border_in_a_gap_is_equally_likely_anywhere():
    model = gh.HMM([1, 0], [[1 - 1e-9, 1e-9], [0, 1]], gh.Bernoulli([[0.0], [1.0]]))
    result = segmented(model, ("A",), [[0]] * 10 + [[2]] * 99 + [[1]] * 10)
    (border,) = chromatin.borders(result, draws=5000).to_dicts()
    assert border["support"] == 1
    assert border["low"] / 200 == pytest.approx(14.5, abs=1)
    assert border["high"] / 200 == pytest.approx(104.5, abs=1)
    assert 0.9 <= border["mass"] < 0.93


def test_intervals_cover_as_often_as_their_mass_says(monkeypatch):
    monkeypatch.setattr(doubt, "_SAMPLED_BINS_AT_ONCE", 700_000)
    truth, rows = true_model().simulate(100_000, seed=3)
    result = segmented(true_model(), MARKS, rows)
    matched = np.array(list(plainly_matched(truth, result.chromosomes[0])))
    assert (doubt.borders_in(truth, result.chromosomes[0], 200) == matched).all()
    table = chromatin.borders(result).with_columns(truth=200 * matched)
    covered = table.select(pl.col("truth").is_between("low", "high").fill_null(False)).mean().item()
    assert covered == pytest.approx(table["mass"].mean(), abs=0.03)
    assert (table["mass"] >= 0.9 * table["support"] - 1e-9).all()


def test_one_segment_has_no_borders():
    assert chromatin.borders(segmented(true_model(), MARKS, np.zeros((50, 6)))).is_empty()


def test_learn_takes_known_regions_and_writes_borders(tmp_path, capsys):
    rows = ([[0, 0]] * 10 + [[1, 0]] * 5 + [[0, 1]] * 5) * 10
    binary = save(tmp_path, "C_chr1_binary.txt", binary_text("C", "chr1", "AB", rows))
    known = save(tmp_path, "known.bed", "chr1\t2000\t3000\tFirst\nchr1\t7000\t8000\tSecond\n")
    command = ["chromatin", "learn", str(binary), "--known", str(known), "--out", str(tmp_path)]
    assert main([*command, "--states", "2"]) == 2
    assert "2 states are too few" in capsys.readouterr().err
    assert main([*command, "--states", "3", "--borders", "--no-report"]) == 0
    borders = pl.read_csv(tmp_path / "C_3_borders.tsv", separator="\t").filter(before="First")
    assert borders["after"].to_list() == ["Second"] * 10
    assert borders["low"].to_list() == borders["high"].to_list() == list(range(3000, 40_000, 4000))
