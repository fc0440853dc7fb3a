import numpy as np
import polars as pl
import pytest

import genohmm as gh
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
