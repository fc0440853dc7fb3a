from pathlib import Path

import numpy as np
import pytest

from genohmm.cli.main import main

SEQUENCE = "aaagaagaaaacctctttcttcNcttagagaaag"
PIS = np.array([[0.9, 0.1], [0.2, 0.8]])
MUS = np.array([0.4, 0.6])
PIO = np.random.default_rng(1).dirichlet([3] * 4, (2, 16))
MUO = np.random.default_rng(2).dirichlet([3] * 16, 2)
GIVEN = "".join(
    f"{name} #values\n" + "".join(" ".join(map(str, row)) + " # a row\n" for row in rows)
    for name, rows in [("pis", PIS), ("mus", [MUS]), ("pio", PIO.reshape(-1, 4)), ("muo", MUO)]
)


@pytest.fixture
def rhom(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    Path("data/one.fa").write_text(f">L1 a title\n{SEQUENCE}\n")

    def run(em, model="#M1-M2\r\nmodel: 2 # M1-M2\r\ntype 0\r\nnstate:2\r\n", seq="data/one.fa\n"):
        for name, text in [("m.txt", model), ("list.txt", seq), ("em.txt", em)]:
            Path(name).write_text(text)
        return main(["rhom", "-model", "m.txt", "-seq", "list.txt", "-em", "em.txt"])

    return run


def forward_backward():
    """The manual's model, written out in its a, g, c, t order."""
    x = ["agct".find(letter) for letter in SEQUENCE]
    weights = np.ones((len(x), 2))
    weights[1] = MUO[:, 4 * x[0] + x[1]]
    for t in range(2, len(x)):
        if min(x[t - 2 : t + 1]) >= 0:
            weights[t] = PIO[:, 4 * x[t - 2] + x[t - 1], x[t]]
    forward, backward = [MUS * weights[0]], [np.ones(2)]
    for t in range(1, len(x)):
        forward.append(forward[-1] @ PIS * weights[t])
        backward.insert(0, PIS @ (weights[-t] * backward[0]))
    return np.log(forward[-1].sum()), np.multiply(forward, backward) / forward[-1].sum()


def blocks(path):
    return [block.strip().splitlines() for block in Path(path).read_text().split("\n\n")]


def test_given_values_are_read_and_written_in_agct_order(rhom):
    assert rhom(f"niter 0\neps 10e-3\n{GIVEN}") == 0
    log_likelihood, posterior = forward_backward()
    head, rows, *tables, _ = blocks("data/one.rhom")
    assert head == [f"L1  #  {len(SEQUENCE)}", "0 4 2 2 0 0 0", "0"]
    np.testing.assert_allclose(np.loadtxt(rows), posterior, rtol=1e-5)
    for written, given in zip(tables, [PIS, MUS, PIO, MUO], strict=True):
        np.testing.assert_allclose(np.loadtxt(written).ravel(), given.ravel(), rtol=1e-5)
    assert f"iteration: 1 loglikelihood: {log_likelihood:.4f}" in Path("list.trace").read_text()
    assert not list(Path().glob("*.select.*"))


def test_the_fitted_start_is_stationary(rhom):
    rhom(f"niter 3\neps 0\n{GIVEN}")
    _, _, pis, mus, *_ = blocks("data/one.rhom")
    np.testing.assert_allclose(np.loadtxt(mus) @ np.loadtxt(pis), np.loadtxt(mus), rtol=1e-4)
    assert Path("list.trace").read_text().count("\niteration: ") == 3


def test_the_best_random_start_is_continued(rhom):
    assert rhom("niter 5\npis_sel 0.9\nniter_sel 4\nnb_sel 3\n", model="model 0\nnstate 2") == 0
    lines, (chosen,) = blocks("list.select.likelihoods")
    scores = [line.split()[-1] for line in lines]
    best = np.argmax(np.array(scores, dtype=float))
    assert chosen == f"Best start point used: {best}"
    assert f"iteration: 1 loglikelihood: {scores[best]}" in Path("list.trace").read_text()
    assert Path("list.select.models").read_text().count("\npio:\n") == len(scores) == 3


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"em": "niter 5\nepsilon 1"}, "em.txt, line 2: 'epsilon' is neither"),
        ({"em": "pis 0.5 0.5"}, "pis needs 4 numbers"),
        ({"em": "pis 0.5 0.5 0.5 0.6"}, "pis row 2 is not"),
        ({"em": "pis 0.5 0.5 0.5 0.5"}, "both pis and pio"),
        ({"em": "", "model": "model 1"}, "nstate is missing"),
        ({"em": "", "model": "model 1\nnstate 2\ntype 1"}, "line 3: type must be 0"),
        ({"em": "", "seq": "absent.gb"}, "there is no 'absent.gb'"),
        ({"em": "", "seq": "data/one.fa\ndata/one.fa"}, "would overwrite"),
    ],
)
def test_bad_input(rhom, capsys, files, cause):
    assert rhom(**files) == 2
    assert cause in capsys.readouterr().err
    assert not Path("data/one.rhom").exists()
