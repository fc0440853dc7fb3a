"""Runs a command through ChromHMM and through genohmm, and compares the files."""

import contextlib
import gzip
import subprocess

import pytest

from genohmm.cli.main import main


def run_both(chromhmm, inputs, tmp_path, command):
    """The two output folders. In `command`, OUT is the folder; other paths are in `inputs`."""
    theirs, ours = tmp_path / "theirs", tmp_path / "ours"
    theirs.mkdir()
    words = command.replace("OUT", str(theirs)).split()
    done = subprocess.run([chromhmm, *words], cwd=inputs, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert not done.stdout.startswith("usage")
    assert run_ours(inputs, command.replace("OUT", str(ours))) == 0
    return theirs, ours


def run_ours(inputs, command):
    with contextlib.chdir(inputs):
        return main(["chromhmm", *command.split()])


def contents(folder):
    """The text of each file but the images, by relative path."""

    def text(path):
        data = b"" if path.suffix in (".png", ".svg") else path.read_bytes()
        return (gzip.decompress(data) if path.suffix == ".gz" else data).decode()

    return {str(p.relative_to(folder)): text(p) for p in sorted(folder.rglob("*")) if p.is_file()}


def assert_same_files(theirs, ours):
    expected, found = contents(theirs), contents(ours)
    assert expected
    assert list(found) == list(expected)
    assert [name for name in expected if found[name] != expected[name]] == []


def assert_same_table(expected, found, relative=0.0):
    """Equal text, but for one unit in the last digit of a decimal."""
    expected, found = ([row.split("\t") for row in t.splitlines()] for t in (expected, found))
    assert [len(row) for row in found] == [len(row) for row in expected]
    for expected_row, found_row in zip(expected, found, strict=True):
        for theirs, ours in zip(expected_row, found_row, strict=True):
            if ours != theirs:
                last_digit = 10.0 ** -len(theirs.partition(".")[2])
                assert len(ours) == len(theirs), (expected_row, found_row)
                near = pytest.approx(float(theirs), abs=1.01 * last_digit, rel=relative)
                assert float(ours) == near, (expected_row, found_row)
