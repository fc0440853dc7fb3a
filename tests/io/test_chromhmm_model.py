import gzip

import numpy as np
import pytest

import genohmm as gh
from binary_files import TINY_MODEL as CLEAN
from binary_files import save
from genohmm.io.chromhmm_model import read_chromatin_model, write_chromhmm_model

SAVED_AS = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
    "full header": CLEAN.replace("E\n", "E\t-7.4\t1\n"),
    "title": "My model\n# note\n" + CLEAN,
    "spaces": CLEAN.replace("\t", " "),
    "commas": CLEAN.replace("\t", ","),
    "decimal commas": CLEAN.replace("\t", ";").replace(".", ","),
    "exponents": CLEAN.replace("0.1", "1.0E-1"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_saved_form_gives_the_same_model(tmp_path, form):
    model = read_chromatin_model(save(tmp_path, "m", SAVED_AS[form]))
    assert model.start.tolist() == [0.5, 0.5]
    assert model.transitions.tolist() == [[0.9, 0.1], [0.2, 0.8]]
    assert model.emission.probs.tolist() == [[0.1, 0.2], [0.9, 0.7]]
    assert (list(model.names), list(model.metadata["marks"])) == (["E1", "E2"], ["A", "B"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN[:200], "cut off"),
        (CLEAN.replace("probinit\t2\t0.5", ""), "probinit entries are absent"),
        (CLEAN.replace("2\t2\t0.8", "2\t2\t0.7"), "transitionprobs entries of state 2 sum to 0.9"),
        (CLEAN.replace("0.3", "NaN"), "line 14: NaN is not a probability"),
        (CLEAN.replace("probinit\t2", "probinit\t0"), "line 3: .* outside"),
        (CLEAN.replace("probinit\t2", "probinit\t1"), "line 3: .* given before"),
        (CLEAN.replace("2\t1\tB", "2\t1\tC"), "line 14: mark 1 is called both B and C"),
        ("2000\t999999999\tE\n", "cut off"),
        ("chr1\t0\t400\tE1\n", "expected a model.*looks like a BED file"),
        ("", "expected a model"),
    ],
    ids=lambda value: value[-25:],
)
def test_bad_models_are_refused(tmp_path, content, message):
    with pytest.raises(gh.InputError, match=message):
        read_chromatin_model(save(tmp_path, "m", content))


def test_a_model_of_something_else_is_refused(tmp_path):
    gh.HMM([1], [[1]], gh.Bernoulli([[0.5]])).save(tmp_path / "m.json")
    with pytest.raises(gh.InputError, match="not one of chromatin states"):
        read_chromatin_model(tmp_path / "m.json")


@pytest.mark.parametrize("name", ["model_15_coreMarks.txt", "model_18_core_K27ac.txt"])
def test_published_models_survive_a_round_trip(real_data, tmp_path, name):
    model = read_chromatin_model(real_data / "chromhmm_models" / name)
    write_chromhmm_model(tmp_path / "m", model)
    again = read_chromatin_model(tmp_path / "m")
    assert again.names == model.names
    np.testing.assert_array_equal(again.transitions, model.transitions)
    np.testing.assert_array_equal(again.emission.probs, model.emission.probs)


def test_rounded_probabilities_are_scaled_to_sum_to_one(tmp_path):
    model = read_chromatin_model(save(tmp_path, "m", CLEAN.replace("2\t2\t0.8", "2\t2\t0.7995")))
    assert model.transitions[1] == pytest.approx([0.2 / 0.9995, 0.7995 / 0.9995], rel=1e-12)
