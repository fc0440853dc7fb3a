"""`chromatin learn --states auto`."""

import json

import numpy as np
import pytest

import genohmm as gh
from binary_files import TINY_BINARY, binary_text, save
from genohmm.cli.main import main
from genohmm.demo.chromatin import MARKS, true_model
from genohmm.methods.chromatin.state_count import Evidence, StateChoice, _split, recurrence_of


def learn(*words):
    return main(["chromatin", "learn", *map(str, words)])


def test_auto_finds_the_simulated_states_and_shows_why(tmp_path):
    rows = true_model().simulate(20_000, seed=1).observations.tolist()
    bins = save(tmp_path, "A_chr1_binary.txt", binary_text("A", "chr1", MARKS, rows))
    assert learn(bins, "--states", "auto", "--out", tmp_path / "out") == 0
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert summary["states"] == 6
    assert [row["states"] for row in summary["state_choice"] if row["chosen"]] == [6]
    assert len(summary["recurrence"]) == 6
    assert min(summary["recurrence"].values()) > 0.95
    page = (tmp_path / "out/report.html").read_text()
    assert "How many states" in page
    assert "Recurrence" in page


def chosen(gains, recurrences):
    evidence = {
        size: Evidence(np.zeros(100) + gain, np.full(size, recurrence))
        for size, (gain, recurrence) in enumerate(zip(gains, recurrences, strict=True), 1)
    }
    return StateChoice(evidence, 1000).states


def test_the_choice_needs_recurrence_and_a_gain_beyond_noise():
    noise = np.tile([1.0, -1.0], 50)
    assert chosen([0, 5, 5.1 + noise, 9], [1, 0.96, 0.96, 0.6]) == 2
    assert chosen([0, 5, 5.3 + noise, 9], [1, 0.96, 0.96, 0.6]) == 3


def test_a_small_gain_counts_only_if_the_states_recur_firmly():
    gains = [0, 90, 99, 100]
    assert chosen(gains, [1, 1, 0.99, 0.99]) == 4
    for wavering in ([0.8, 0.91], [0.91, 0.8], [0.75, 0.75]):
        assert chosen(gains, [1, 1, *wavering]) == 3


def test_a_made_up_state_does_not_recur():
    truth = true_model()
    x = truth.simulate(20_000, seed=2).observations
    probs = truth.emission.probs.copy()
    probs[4] = [0.9, 0.01, 0.01, 0.9, 0.9, 0.01]
    recurrence = recurrence_of(truth.replace(emission=gh.Bernoulli(probs)), x)
    assert recurrence[4] < 0.3
    assert recurrence[:4].min() > 0.9


@pytest.mark.parametrize("lengths", [[5000, 5000], [1] * 2000, [3] * 700, [1500, 7, 1]])
def test_the_halves_share_no_bin_and_miss_none(lengths):
    data = gh.Gaussian([0], [1]).prepare(np.arange(sum(lengths), dtype=float), lengths)
    one, other = (half.rows.ravel() for half in _split(data, np.random.default_rng(0)))
    assert sorted([*one, *other]) == list(range(sum(lengths)))
    assert 0.3 < len(one) / sum(lengths) < 0.7


def test_cell_types_have_a_place_in_the_same_half():
    data = gh.Gaussian([0], [1]).prepare([np.arange(5100.0)] * 2)
    one, other = (set(half.rows.ravel()) for half in _split(data, np.random.default_rng(0)))
    assert not one & other


@pytest.mark.parametrize(("states", "cause"), [("auto", "too few"), ("many", "--states")])
def test_refusals(tmp_path, capsys, states, cause):
    bins = save(tmp_path, "C_chr1_binary.txt", TINY_BINARY)
    assert learn(bins, "--states", states, "--out", tmp_path / "out") == 2
    assert cause in capsys.readouterr().err
