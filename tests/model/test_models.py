import json
import os
import pickle
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import polars as pl
import pytest

import genohmm as gh
from examples import FAMILIES, observe, random_model

# As version 1 wrote it. It must open in every later release.
VERSION_1 = """{"format":"genohmm-model","version":1,"type":"HMM","start":[0.25,0.75],
"transitions":[[0.9,0.1],[0.0,1.0]],"emission":{"type":"Gaussian","means":[0.0,3.0],
"variances":[1.0,2.0]},"names":["low","high"],"labels":[0,1],"metadata":{"type":{"a":[1]}}}"""


def test_a_version_1_file_opens_whole(tmp_path):
    (tmp_path / "m.json").write_text(VERSION_1)
    emission = gh.Gaussian([0, 3], [1, 2])
    notes = {"names": ["low", "high"], "labels": [0, 1], "metadata": {"type": {"a": [1]}}}
    assert gh.load(tmp_path / "m.json") == gh.HMM(
        [0.25, 0.75], [[0.9, 0.1], [0, 1]], emission, **notes
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_models_save_and_pickle_bit_for_bit(family, tmp_path):
    model = random_model(family, topology="tiny")
    model.log_likelihood(observe(model, 3))
    model.save(tmp_path / "m.json")
    assert gh.load(tmp_path / "m.json") == pickle.loads(pickle.dumps(model)) == model
    assert model != random_model(family, topology="tiny", seed=1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("chr1\t0\t200\tE1\n", "model in JSON was expected"),
        (VERSION_1[:90], "model in JSON was expected"),
        ("[" * 100_000, "model in JSON was expected"),
        (json.dumps({"version": 1}), "not a genohmm model"),
        (VERSION_1.replace('"version":1', '"version":99'), "needs a newer genohmm"),
        (VERSION_1.replace('"version":1', '"version":"1"'), "'1' is not a format version"),
        (VERSION_1.replace("0.75", "0.5"), "start must sum to 1"),
        (VERSION_1.replace("Gaussian", "Cauchy"), "no type 'Cauchy'"),
        (VERSION_1.replace("means", "centres"), "damaged"),
    ],
    ids=range(9),
)
def test_bad_model_files(text, message, tmp_path):
    (tmp_path / "m.json").write_text(text)
    with pytest.raises(gh.InputError, match=rf"m\.json: .*{message}"):
        gh.load(tmp_path / "m.json")


def test_models_cannot_change():
    start = np.array([0.5, 0.5])
    model = gh.HMM(start, np.eye(2), gh.Poisson([1, 2]))
    start[0] = 1
    assert model.start[0] == 0.5
    with pytest.raises(ValueError, match="read-only"):
        gh.fit_em(model, [1, 2]).model.emission.rates[0] = 3
    with pytest.raises(AttributeError, match="replace"):
        model.start = start


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gh.Categorical([[0.5, 0.4]]), r"probs\[0\] must sum to 1, not 0.9"),
        (lambda: gh.Gaussian([0, 1], [1, 0]), r"variances\[1\] is 0"),
        (lambda: gh.Gaussian([0, np.nan], [1, 1]), r"means\[1\] is nan"),
        (lambda: gh.Gaussian([0, 1], [[1], [1]]), "shapes must be equal"),
        (lambda: gh.Bernoulli([[0.5], [0.5, 0.5]]), "regular array"),
        (lambda: gh.MultivariateGaussian([[0, 0]], [[[1, 2], [2, 1]]]), "positive definite"),
        (lambda: gh.MultivariateGaussian([[0, 0]], [[[1, 0.5], [0, 1]]]), "symmetric"),
        (lambda: gh.Markov(np.full((1, 5, 4), 0.25)), "no power of 4"),
        (lambda: gh.learn([0, 3], 2, gh.Markov, order=30), "more than 4,194,304 words"),
        (lambda: gh.HMM([1], [[1]], gh.Poisson([1, 2])), "the emission has 2"),
        (lambda: gh.HMM([1], [[1]], gh.Poisson), "must be an object"),
        (lambda: gh.learn([[0, 1], [1, 1]], 2, gh.Bernoulli), "rows or sequences"),
        (lambda: gh.learn([1.0], 10**6, gh.Gaussian), "from 1 to 2048"),
    ],
)
def test_bad_parameters(make, message):
    with pytest.raises(gh.InputError, match=message):
        make()


@pytest.mark.parametrize(
    ("emission", "x", "message"),
    [
        (gh.Categorical([[0.5, 0.5]]), [], "no observations"),
        (gh.Categorical([[0.5, 0.5]]), [np.array([1]), np.array([])], "sequence 1 is empty"),
        (gh.Categorical([[0.5, 0.5]]), [[0], [1, 256]], "position 1 of sequence 1 holds 256"),
        (gh.Categorical([[0.5, 0.5]]), [0, 0.5], "not a whole number"),
        (gh.Categorical([[0.5, 0.5]]), "ACGT", "array of numbers"),
        (
            gh.Bernoulli([[0.5, 0.5]]),
            [[0, 1], [0, 3]],
            "position 1 of sequence 0, column 1, holds 3",
        ),
        (gh.Bernoulli([[0.5, 0.5]]), np.zeros((4, 3)), r"shape \(T, 2\), not \(T, 3\)"),
        (gh.Bernoulli([[0.5]]), gh.Coded(np.array([1]), np.zeros((1, 1))), "below 1"),
        (gh.Poisson([1]), [-2], "holds -2"),
        (gh.Poisson([1]), [np.inf], "holds inf"),
        (gh.Gaussian([0], [1]), [np.nan, -np.inf], "position 1 .* holds -inf"),
        (gh.Binomial([0.5]), [[3, 2]], "at most its number of trials"),
        (gh.Precomputed(), [np.nan], "holds nan"),
    ],
)
def test_bad_observations(emission, x, message):
    with pytest.raises(gh.InputError, match=message):
        gh.HMM([1], [[1]], emission).log_likelihood(x)


def test_every_form_of_one_sequence_gives_the_same_answer():
    model = random_model("Poisson")
    x = observe(model, 40, missing=0.1)
    floats = np.where(x < 0, np.nan, x)
    rows, codes = np.unique(x, axis=0, return_inverse=True)
    forms = [
        x.tolist(),
        list(x),
        np.asfortranarray(x),
        x.astype(">i2"),
        np.repeat(x, 2, axis=0)[::2],
        np.ma.masked_less(x, 0),
        pd.DataFrame(floats),
        pl.DataFrame(floats).fill_nan(None).cast(pl.Int32),
        gh.Coded(codes, rows),
    ]
    for form in forms:
        np.testing.assert_array_equal(model.posterior(form), model.posterior(x))


def test_hmmlearns_columns_and_lengths():
    model = random_model("Categorical")
    x = observe(model, 30)
    for form in (x[:, None], x[:, None].tolist(), pl.Series(x)):
        assert model.log_likelihood(form) == model.log_likelihood(x)
    apart = np.concatenate(model.posterior([x[:10], x[10:]]))
    np.testing.assert_array_equal(model.posterior(x[:, None], lengths=[10, 20]), apart)
    with pytest.raises(gh.InputError, match="lengths sum to 29"):
        model.viterbi(x, lengths=[10, 19])


@pytest.mark.parametrize("family", FAMILIES)
def test_simulated_data_give_their_model_back(family):
    model = random_model(family, 2, "dense")
    states, x = model.simulate(400_000, seed=1)
    assert np.array_equal(x, model.simulate(400_000, seed=1).observations)
    fitted = gh.fit_em(model, x, 10, labels=states).model
    for name in fitted.parameters.keys() - {"start", "initial"}:
        np.testing.assert_allclose(
            fitted.parameters[name], model.parameters[name], rtol=0.06, atol=0.03
        )


def test_five_hundred_states_train_without_a_matrix_for_each_position():
    script = """
import numpy as np, genohmm as gh
model = gh.HMM(np.full(500, 0.002), np.full((500, 500), 0.002), gh.Poisson(np.arange(1, 501)))
gh.fit_em(model, model.simulate(57_000, 1).observations, 1, 0, False)
print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])
"""
    if not sys.platform.startswith("linux"):
        pytest.skip("reads Linux's memory counters")
    assert int(subprocess.check_output([sys.executable, "-c", script])) * 1024 < 57_000 * 500 * 8


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_stops_a_call_that_would_take_hours():
    script = """
import numpy as np, genohmm as gh
model = gh.HMM(np.full(200, 0.005), np.full((200, 200), 0.005), gh.Poisson(np.arange(1, 201)))
data = model.prepare(np.arange(50_000_000, dtype=np.int8) % 7)
print(flush=True)
model.log_likelihood(data, method="log")
"""
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        try:
            assert b"KeyboardInterrupt" in process.communicate(timeout=30)[1]
        finally:
            process.kill()


@pytest.mark.skipif(os.name != "posix", reason="forks")
def test_a_forked_child_gets_threads_of_its_own():
    script = """
import os, numpy as np, genohmm as gh
model, x = gh.HMM([1], [[1]], gh.Poisson([1])), np.arange(1_000_000) % 3
score = model.log_likelihood(x)
if os.fork() == 0:
    os._exit(model.log_likelihood(x) != score)
raise SystemExit(os.wait()[1] != 0)
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)
