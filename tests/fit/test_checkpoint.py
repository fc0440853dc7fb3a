"""Fits that are stopped and resumed, and runs that cannot write."""

import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest

import genohmm as gh
from binary_files import binary_text, save
from examples import observe, random_hsmm, random_model
from genohmm.cli.main import main
from genohmm.fit import objective
from genohmm.io.sequences import decode
from genohmm.report.folder import CHECKPOINT

MODEL = random_model()
SEMI = random_hsmm(["tabulated", "unbounded"], family="NegativeBinomial")
X = observe(MODEL, 3000)
FITS = {
    "em": lambda: gh.fit_em(random_model(seed=1), X, 30, tol=0).model,
    "learn": lambda: gh.learn(observe(MODEL, 270_000), 3, gh.Gaussian, starts=3).model,
    "gibbs": lambda: gh.fit_gibbs(MODEL, X, 10, 3).models,
    "semi-Markov gibbs": lambda: gh.fit_gibbs(SEMI, observe(SEMI, 500), 10, 3).models,
}


class Passes:
    """Counts the passes that are really made, and interrupts the one after `limit`."""

    def __init__(self, monkeypatch):
        self.made, self.limit = [], np.inf
        monkeypatch.setattr(objective, "expect", self.counting(objective.expect))
        monkeypatch.setattr(objective.Objective, "sweep", self.counting(objective.Objective.sweep))

    def counting(self, function):
        def counted(*arguments):
            if len(self.made) >= self.limit:
                raise KeyboardInterrupt
            self.made.append(function)
            return function(*arguments)

        return counted

    def reset(self, limit=np.inf):
        self.made, self.limit = [], limit


@pytest.fixture
def passes(monkeypatch):
    return Passes(monkeypatch)


@pytest.fixture
def bins(tmp_path):
    rows = observe(random_model("Bernoulli", 4), 4000).tolist()
    text = binary_text("A", "chr1", [f"m{i}" for i in range(11)], rows)
    return save(tmp_path / "bins", "A_chr1_binary.txt", text).parent


def contents(folder):
    return {str(p.relative_to(folder)): p.is_dir() or p.read_bytes() for p in folder.rglob("*")}


@pytest.mark.parametrize("kind", FITS)
def test_a_resumed_fit_is_identical_and_repeats_no_pass(kind, passes, tmp_path):
    expected, path = FITS[kind](), tmp_path / "fit.jsonl"
    third = len(passes.made) // 3
    left = len(passes.made) - 2 * third
    for _ in range(2):
        passes.reset(third)
        with pytest.raises(KeyboardInterrupt), gh.checkpoint(path):
            FITS[kind]()
        with path.open("ab") as file:
            file.write(b'["a torn li')
    passes.reset()
    with gh.checkpoint(path):
        assert FITS[kind]() == expected
    assert 0 < len(passes.made) <= left
    assert not path.exists()


def test_other_data_settings_and_files_are_refused(passes, tmp_path):
    path = tmp_path / "fit.jsonl"
    passes.reset(2)
    with pytest.raises(KeyboardInterrupt), gh.checkpoint(path):
        gh.fit_em(MODEL, X)
    passes.reset()
    kept = path.read_bytes()
    with pytest.raises(gh.InputError, match="other data"), gh.checkpoint(path):
        gh.fit_em(MODEL, X[::-1])
    with pytest.raises(gh.InputError, match="other settings"), gh.checkpoint(path):
        gh.fit_em(MODEL, X, prior=gh.Prior(1))
    assert path.read_bytes() == kept
    path.write_bytes(kept.replace(b'"version":1', b'"version":2'))
    with pytest.raises(gh.InputError, match="another format"), gh.checkpoint(path):
        gh.fit_em(MODEL, X)
    path.write_text("my notes")
    with pytest.raises(gh.InputError, match="not a genohmm"), gh.checkpoint(path, resume=False):
        gh.fit_em(MODEL, X)
    assert path.read_text() == "my notes"


@pytest.mark.parametrize("job", ["learn", "select", "gibbs"])
def test_commands_resume(job, bins, passes, tmp_path, capsys):
    letters = decode(np.random.default_rng(0).integers(4, size=3000).astype(np.int8))
    dna = save(tmp_path, "a.fa", f">a\n{letters}\n")
    command = {
        "learn": f"chromatin learn {bins} --states=3",
        "select": f"chromatin select {bins} --max-states=3",
        "gibbs": f"dna segment {dna} --states=2 --order=0 --starts=1 --gibbs --draws=60",
    }[job].split()
    whole, out = tmp_path / "whole", tmp_path / "out"
    assert main([*command, "--no-report", f"--out={whole}"]) == 0
    needed, command = len(passes.made), [*command, "--no-report", f"--out={out}"]
    passes.reset(needed - 5)
    assert main(command) == 130
    assert list(contents(out)) == [CHECKPOINT]
    passes.reset()
    assert main([*command, "--resume", "--seed=2"]) == 2
    assert "other settings" in capsys.readouterr().err
    assert main([*command, "--resume"]) == 0
    assert len(passes.made) <= 5
    assert contents(out) == contents(whole)


def test_kill_and_resume(bins, tmp_path):
    command = ["chromatin", "learn", str(bins), "--states=5", "--no-report", "--resume"]
    whole, out = tmp_path / "whole", tmp_path / "out"
    assert main([*command, f"--out={whole}"]) == 0
    for size in (10_000, 100_000):
        child = subprocess.Popen([sys.executable, "-m", "genohmm", *command, f"--out={out}"])
        journal = out / CHECKPOINT
        while child.poll() is None and not (journal.exists() and journal.stat().st_size > size):
            time.sleep(0.002)
        child.kill()
        assert child.wait() == -9
        assert all(path.name.startswith(".") for path in out.iterdir())
    assert main([*command, f"--out={out}"]) == 0
    assert contents(out) == contents(whole)


@pytest.mark.parametrize("job", ["learn", "segment"])
def test_no_room_to_write_leaves_earlier_results(job, bins, tmp_path):
    out = tmp_path / "out"
    learn = ["chromatin", "learn", str(bins), "--states=3", "--no-report", f"--out={out}"]
    assert main(learn) == 0
    earlier = contents(out)
    segment = ["chromatin", "segment", str(out / "model.json"), str(bins), f"--out={out}"]
    done = subprocess.run(
        [sys.executable, "-B", "-m", "genohmm", *(learn if job == "learn" else segment)],
        # Writes past this limit fail as those to a full disk do.
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2
    assert done.stderr.startswith(f"genohmm: error: {out}")
    assert "File too large" in done.stderr
    assert {k: v for k, v in contents(out).items() if k != CHECKPOINT} == earlier


def test_no_room_for_the_cache_leaves_earlier_results(bins, tmp_path):
    out = tmp_path / "out"
    learn = ["chromatin", "learn", str(bins), "--states=3", "--no-report", f"--out={out}"]
    assert main(learn) == 0
    earlier = contents(out)
    cached = "import genohmm.cache; genohmm.cache.MEMORY_BYTES = 0; import genohmm.__main__"
    done = subprocess.run(
        [sys.executable, "-B", "-c", cached, *learn],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2
    assert done.stderr.startswith(f"genohmm: error: {out}: cannot keep temporary data there")
    assert contents(out) == earlier


# Root may write anywhere. The first run loads every module, which another user may not reach.
RUN_AGAIN_UNPRIVILEGED = """
import os, shutil, sys
from genohmm.cli.main import main
assert main(sys.argv[1:]) == 0
shutil.copytree("out", "earlier")
os.chmod("out", 0o555)
if os.geteuid() == 0:
    os.setuid(65534)
sys.exit(main([*sys.argv[1:], "--seed=2"]))
"""


def test_an_unwritable_folder_is_refused(bins):
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o755)
        shutil.copytree(bins, folder / "bins")
        learn = ["chromatin", "learn", "bins", "--states=3", "--no-report", "--out=out"]
        command = [sys.executable, "-c", RUN_AGAIN_UNPRIVILEGED, *learn]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 2
        assert "out: cannot write results there: Permission denied" in done.stderr
        assert contents(folder / "out") == contents(folder / "earlier")


def small_fit():
    marks = np.arange(200)[:, None] // [3, 7, 11, 20, 50] % 2
    emission = gh.Bernoulli([[0.25] * 5, [0.75] * 5])
    model = gh.HMM([0.5, 0.5], [[0.75, 0.25], [0.125, 0.875]], emission)
    return gh.fit_em(model, marks, 3, tol=0, accelerate=False).model


def test_a_checkpoint_of_format_1_resumes(passes, tmp_path):
    # Written by 0.1.0, which was stopped in its third pass. Never write it anew.
    stored = Path(__file__).with_name("checkpoint_format_1.jsonl").read_bytes()
    (path := tmp_path / "fit.jsonl").write_bytes(stored.replace(b"0.1.0", b"0.0.9"))
    with gh.checkpoint(path):
        resumed = small_fit()
    assert len(passes.made) == 1
    for name, values in small_fit().parameters.items():
        np.testing.assert_allclose(resumed.parameters[name], values, rtol=1e-10)
