import warnings

import pytest

import genohmm
from genohmm.cli.main import main


def test_version(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out.strip() == genohmm.__version__


def test_an_unknown_command_is_one_line_and_status_2(capsys):
    assert main(["chromatim"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("genohmm: error:")


@pytest.mark.parametrize(
    ("error", "status", "said"),
    [
        (KeyboardInterrupt(), 130, ""),
        (OSError(28, "No space left", "a.bed"), 2, "genohmm: error: a.bed: No space left\n"),
        (genohmm.InputError("bad\x1b[0m\nname"), 2, "genohmm: error: bad [0m name\n"),
    ],
)
def test_failures_end_in_a_status_and_no_output(monkeypatch, tmp_path, capsys, error, status, said):
    def learn(*args, **kwargs):
        warnings.warn("look out", genohmm.FitWarning, stacklevel=1)
        raise error

    monkeypatch.setattr("genohmm.methods.chromatin.learn", learn)
    assert main(["chromatin", "learn", "x", "--states=2", f"--out={tmp_path / 'out'}"]) == status
    assert capsys.readouterr().err == "genohmm: warning: look out\n" + said
    assert not any(tmp_path.iterdir())


def test_a_processor_without_avx2_gets_advice(monkeypatch, capsys):
    from polars import _cpu_check

    monkeypatch.setattr(_cpu_check, "_read_cpu_flags", lambda: {"avx2": False})
    monkeypatch.setattr("genohmm.cli.main._native", lambda _: _cpu_check.check_cpu_flags("+avx2"))
    assert main(["demo"]) == 2
    assert "pip install 'polars[rtcompat]'" in capsys.readouterr().err
