"""Blocks against the results of whole sequences."""

import numpy as np
import pytest

import genohmm as gh
from examples import TOPOLOGIES, observe, random_hsmm, random_model
from genohmm.model import blocks
from genohmm.model.data import Coded

LENGTHS = [5, 700, 9000, 1, 1000, 4001]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_VALUES", 3000)


def joined(parts, lengths):
    done = np.zeros(len(lengths), int)
    for sequence, start, values in parts:
        assert start == done[sequence]
        assert not done[sequence + 1 :].any()
        done[sequence] += len(values)
    assert done.tolist() == lengths
    return np.concatenate([part.values for part in parts])


@pytest.mark.parametrize("family", ["Gaussian", "Markov"])
@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_blocks_equal_the_whole(topology, family):
    model = random_model(family, 3, topology)
    # Data that disagree with the model bring back states that it had all but ruled out.
    x = observe(random_model(family, 3, "sticky"), sum(LENGTHS), missing=0.05)
    x[2000:4500] = -1 if family == "Markov" else np.nan
    found = joined(list(model.posterior_blocks(x, LENGTHS, states=[2, 0])), LENGTHS)
    np.testing.assert_allclose(found, model.posterior(x, LENGTHS)[:, [2, 0]], rtol=0, atol=1e-10)
    decoded, whole = (
        joined(list(model.decode_blocks(x, LENGTHS)), LENGTHS),
        model.decode(x, LENGTHS),
    )
    np.testing.assert_allclose(decoded["probability"], whole.probability, atol=1e-6)
    clear = whole.probability > 0.501
    np.testing.assert_array_equal(decoded["state"][clear], whole.states[clear])


def test_blocks_are_small_where_the_model_forgets():
    model = random_model()
    found = list(blocks.windows(model, model.prepare(observe(model, 20_000))))
    assert max(window.data.positions for window in found) <= 1000 + 2 * blocks.FIRST_FLANK


@pytest.mark.parametrize("gap", [slice(0, 5000), slice(1500, 9700), slice(7000, None)])
def test_blocks_stay_small_across_a_long_gap(gap):
    moves = [[1 - 3e-7, 1e-7, 2e-7], [1e-5, 1 - 2e-5, 1e-5], [1e-7, 1e-7, 1 - 2e-7]]
    model = gh.HMM([0.2, 0.3, 0.5], moves, gh.Gaussian([0, 1, 2], [1, 1, 1]))
    x = np.random.default_rng(1).normal(np.repeat([0, 1, 2], 4000))
    x[gap] = np.nan
    found = list(blocks.windows(model, model.prepare(x)))
    assert max(window.data.positions for window in found) <= 2000
    posterior = np.concatenate([window.solve(blocks.posterior_rows) for window in found])
    np.testing.assert_allclose(posterior, model.posterior(x, method="log"), rtol=1e-8)
    total = sum(window.log_likelihood() for window in found)
    assert total == pytest.approx(model.log_likelihood(x), rel=1e-12)


def test_coded_densities_are_relayed_across_a_long_gap():
    model = gh.HMM([0.4, 0.6], [[1 - 1e-7, 1e-7], [1e-5, 1 - 1e-5]], gh.Precomputed())
    random = np.random.default_rng(1)
    table, codes = np.vstack([[0, 0], random.normal(size=(9, 2))]), random.integers(10, size=12_000)
    codes[1500:9700] = 0
    found = joined(list(model.posterior_blocks(Coded(codes, table))), [len(codes)])
    np.testing.assert_allclose(found, model.posterior(table[codes]), rtol=0, atol=1e-10)


@pytest.mark.parametrize("step", [1e-9, 1e-20, 1e-90])
def test_a_rare_step_within_a_long_gap_may_be_anywhere_in_it(step):
    model = gh.HMM([0.5, 0.5], [[1 - step, step], [step, 1 - step]], gh.Precomputed())
    densities = np.zeros((12_000, 2))
    densities[0, 1], densities[4600, 0], densities[-1, 0] = -np.inf, -30, -np.inf
    found = joined(list(model.posterior_blocks(densities)), [len(densities)])
    np.testing.assert_allclose(found[:4601, 1], np.arange(4601) / 4600, rtol=0, atol=1e-9)


def test_an_impossible_position_within_a_long_gap_is_named():
    model = gh.HMM([0.5, 0.5], [[1 - 1e-9, 1e-9], [1e-9, 1 - 1e-9]], gh.Precomputed())
    densities = np.zeros((12_000, 2))
    densities[8400] = -np.inf
    data = model.prepare(densities)
    whole = blocks.Window(model, data, 0, 0, slice(0, 12_000))
    with pytest.raises(gh.ImpossibleDataError, match="position 8400 "):
        list(blocks._relayed(whole, whole.block, 1500))


def test_semi_markov_and_viterbi_blocks_are_whole_sequences():
    model = random_hsmm(["tabulated", "unbounded", "geometric"])
    x = observe(model, sum(LENGTHS))
    found = joined(list(model.posterior_blocks(x, LENGTHS)), LENGTHS)
    np.testing.assert_allclose(found, model.posterior(x, LENGTHS), atol=1e-10)
    path = joined(list(model.viterbi_blocks(x, LENGTHS)), LENGTHS)
    np.testing.assert_array_equal(path, model.viterbi(x, LENGTHS).states)


@pytest.mark.parametrize("option", ["labels", "positions"])
def test_every_decoder_has_blocks_with_labels_and_positions(option):
    model, places = random_model().replace(labels=[0, 1, 1]), np.arange(sum(LENGTHS))
    x = observe(model, len(places))
    given = {option: np.where(places % 50, -1, 1) if option == "labels" else places * 3 // 2}
    fields = {"posterior": None, "class_posterior": None, "viterbi": 0, "best_labelling": 0}
    for name, field in fields.items():
        whole = getattr(model, name)(x, LENGTHS, **given)
        found = joined(list(getattr(model, f"{name}_blocks")(x, LENGTHS, **given)), LENGTHS)
        np.testing.assert_allclose(found, whole if field is None else whole[field], atol=1e-10)


def test_saved_blocks_load_as_one_array(tmp_path):
    model = random_model()
    x = observe(model, sum(LENGTHS))
    gh.save_blocks(tmp_path / "p.npy", model.posterior_blocks(x, LENGTHS))
    np.testing.assert_allclose(np.load(tmp_path / "p.npy"), model.posterior(x, LENGTHS), atol=1e-10)
    gh.save_blocks(tmp_path / "d.npy", model.decode_blocks(x, LENGTHS))
    states = np.load(tmp_path / "d.npy", mmap_mode="r")["state"]
    np.testing.assert_array_equal(states, model.decode(x, LENGTHS).states)


@pytest.mark.parametrize("position", [0, 990, 1000, 1100, 5555])
def test_an_impossible_position_is_named_and_nothing_is_written(tmp_path, position):
    model = gh.HMM([0.5, 0.5], np.full((2, 2), 0.5), gh.Categorical([[0.4, 0.6, 0], [0.9, 0.1, 0]]))
    x = [np.zeros(10, int), np.zeros(6000, int)]
    x[1][position] = 2
    with pytest.raises(gh.ImpossibleDataError, match=f"position {position} of sequence 1"):
        gh.save_blocks(tmp_path / "p.npy", model.posterior_blocks(x))
    assert not list(tmp_path.iterdir())
