"""The extension refuses arrays that do not fit together. A panic is no `Exception`, and fails.

`--hypothesis-profile=long` tries many more.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from examples import FAMILIES, observe, random_hsmm, random_model
from genohmm._core import engine, reads, sequences, tables, tracks
from genohmm.signal.binarization import Threshold

HALVES, STEPS = np.full(2, 0.5), np.array([[0.9, 0.1], [0.2, 0.8]])
SYMBOLS, PATH = np.array([0, 3, -1, 2, 1, 1], np.int8), np.array([0, 1, 1, 0], np.int32)
FREE = np.zeros((2, 2), bool)


def with_value(array, value):
    changed = array.copy()
    if array.dtype.kind in "iu":
        limits = np.iinfo(array.dtype)
        value = int(min(max(value, limits.min), limits.max)) if value == value else 7
    changed.flat[-1:] = value
    return changed


SPOILS = {
    "shorter": lambda array: array[:-1],
    "longer": lambda array: np.concatenate([array, array[:1]]),
    "empty": lambda array: array[:0],
    "narrower": lambda array: array[..., :-1].copy(),
    "reversed": lambda array: array[::-1],
    "transposed": lambda array: array.T,
    "another axis": lambda array: array[None],
    "another type": lambda array: np.zeros(array.shape, np.int16),
    "zeros": np.zeros_like,
    **{str(v): lambda a, v=v: with_value(a, v) for v in (-1, 3, 300, np.nan, np.inf, -np.inf)},
}


def inference(model):
    data = model.prepare([observe(model, 9), observe(model, 4)])

    def solve(rows, lengths, labels, *codes):
        spoilt = replace(data, rows=rows, lengths=lengths, codes=codes[0] if codes else None)
        for own in (spoilt, replace(spoilt, labels=labels)):
            problem = model._problem(own, "auto")
            problem.smooth(list(range(model.n_states)), list(range(model.n_states)))
            problem.decode(), problem.viterbi(), problem.sample_paths(2, 1)

    codes = [] if data.codes is None else [data.codes]
    return solve, data.rows, data.lengths, np.full(13, -1, np.int32), *codes


def estimation(model):
    data, emission = model.prepare(observe(model, 4)), model.emission.native

    def tally(weights, path):
        for own in (weights, path):
            emission.tally([(data, own, [0, 1])])

    return tally, np.full((4, 2), 0.5), PATH


def track(starts, ends, values):
    writer = tracks.BigWigWriter("track", [("c", 100)])
    try:
        writer.add("c", starts, ends, values)
    finally:
        writer.finish()


def crossings(transitions, within, gaps, across):
    found = engine.Crossings(transitions, within, gaps)
    found.step([0.5, 0.5]), found.bridge(across)


def gaussian(means, variances, statistics, path):
    emission = engine.Emission("Gaussian", 2, 1, [means, variances])
    emission.update(statistics, [np.zeros(2, bool)] * 2)
    emission.simulate(path, 1, np.empty(4))


def durations(pmf, statistics, fixed):
    duration = engine.Duration.tabulated(pmf)
    duration.log_pmf(5), duration.update(statistics, 0, 0, fixed, None)


TABLE = engine.Duration.tabulated(HALVES)
CALLS = {
    **{f"infer {family}": inference(random_model(family, 2)) for family in FAMILIES},
    **{f"tally {family}": estimation(random_model(family, 2)) for family in FAMILIES},
    "infer durations": inference(random_hsmm(["unbounded", "tabulated"])),
    "chain": (lambda *arrays: engine.Step.chain(*arrays).simulate(9, 1), HALVES, STEPS),
    "semi-chain": (
        lambda *arrays: engine.Step.semi_chain(*arrays, [TABLE] * 2, True).simulate(9, 1),
        HALVES,
        1 - np.eye(2),
    ),
    "paths": (
        lambda *arrays: engine.Step.chain(HALVES, STEPS).count_paths(*arrays, 1),
        PATH,
        np.array([3, 1]),
    ),
    "rows": (lambda *arrays: engine.update_rows(*arrays, []), STEPS, STEPS, FREE),
    "words": (
        lambda symbols, lengths, out: engine.word_codes(symbols, lengths, 4, 1, out),
        SYMBOLS,
        np.array([4, 2]),
        np.empty(6, np.uint8),
    ),
    "marks": (
        lambda rows: (engine.pack_marks(rows), engine.distinct_rows(rows, 9)),
        FREE.view("B"),
    ),
    "gaps": (crossings, STEPS, np.zeros(2), np.array([1, 3], np.uint64), np.ones((2, 2, 2))),
    "update": (gaussian, HALVES, HALVES, np.ones(6), PATH),
    "durations": (durations, HALVES, np.ones(TABLE.statistics_len()), np.zeros(2, bool)),
    "count": (lambda one, out: sequences.count_sequences([one], out), SYMBOLS, np.zeros(16, int)),
    "spans": (sequences.count_spans, SYMBOLS, np.array([[0, 5]], np.uintp), np.zeros((1, 4), int)),
    "calls": (
        lambda *pair: reads.poisson_calls([pair], Threshold()),
        *np.ones((2, 60), np.float32),
    ),
    "table": (lambda *rows: tables.write_bin_tables([("table", "", rows)]), *np.eye(2, dtype="B")),
    "bed": (
        lambda *arrays: tracks.bed_text("c", *arrays, ["a", "b"]),
        np.arange(3),
        *np.eye(2, dtype=np.uint16),
    ),
    "track": (track, *np.array([[0, 5], [5, 9]], np.uint32), np.array([1, 2], np.float32)),
}


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", CALLS)
def test_the_unspoilt_call_works(name):
    call, *arrays = CALLS[name]
    call(*(array.copy() for array in arrays))


@pytest.mark.parametrize("name", CALLS)
@settings(max_examples=settings().max_examples // 2)
@given(st.dictionaries(st.integers(0, 3), st.sampled_from(list(SPOILS)), min_size=1, max_size=2))
def test_spoilt_arrays(name, spoils):
    call, *arrays = CALLS[name]
    arrays = [array.copy() for array in arrays]
    for place, spoil in spoils.items():
        arrays[place % len(arrays)] = SPOILS[spoil](arrays[place % len(arrays)])
    with suppress(ValueError, TypeError):
        call(*arrays)
