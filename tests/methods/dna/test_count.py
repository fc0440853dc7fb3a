import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from genohmm.cli.main import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "g.fa").write_text(">b\nAACNA\nAC\n>a\nT\n>c\nGT\n")
    (tmp_path / "i.bed").write_text("c\t0\t2\tlast\nb\t1\t6\tfirst\n")
    return lambda line: main(["dna", "count", *line.split(), "--out", "out"])


def table(name):
    return pl.read_csv(f"out/{name}", separator="\t")


def seen():
    return table("counts.tsv").filter(pl.col("count") > 0).rows()


def test_totals(run):
    assert run("g.fa -k 2") == 0
    assert table("counts.tsv").shape == (16, 2)
    assert seen() == [("aa", 2), ("ac", 2), ("gt", 1)]


def test_both_strands_of_several_files(run):
    run("g.fa g.fa -k 2 --both-strands")
    assert seen() == [("aa", 4), ("ac", 6), ("gt", 6), ("tt", 4)]


def test_per_record_keeps_a_record_shorter_than_k(run):
    run("g.fa -k 2 --per-record --format npy")
    assert table("rows.tsv")["chrom"].to_list() == ["b", "a", "c"]
    assert np.load("out/counts.npy").sum(axis=1).tolist() == [4, 0, 1]


def test_intervals_keep_their_order(run):
    run("g.fa -k 2 --intervals i.bed")
    first = "b", 1, 6, "first"
    assert seen() == [("c", 0, 2, "last", "gt", 1), (*first, "aa", 1), (*first, "ac", 1)]


@pytest.mark.parametrize(
    ("k", "row"), [(1, (".", 4 / 9, 2 / 9, 1 / 9, 2 / 9)), (2, ("a", 0.5, 0.5, 0, 0))]
)
def test_the_markov_chain(run, k, row):
    run(f"g.fa -k {k} --markov")
    assert table("markov.tsv").row(0) == row


def test_counting_to_an_array_does_not_import_polars(run):
    code = "from genohmm.cli.main import *; assert main() == 0 and 'polars' not in sys.modules"
    arguments = ["dna", "count", "g.fa", "-k", "3", "--format", "npy"]
    subprocess.run([sys.executable, "-c", code, *arguments], check=True)


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        (">n\nNNNN\n", "x -k 2", "no word to count"),
        (">p\n" + "ACGT\n" * 400_000 + "MKLV\n", "x -k 2", "line 400002: 'L'"),
        ("b\t0\t8\n", "g.fa -k 2 --intervals x", "b has 7 bases"),
        ("chrb\t0\t2\n", "g.fa -k 2 --intervals x", "share no chromosome"),
        ("b\t0\t2\n" * 20, "g.fa -k 12 --intervals x", "more than the limit"),
        ("", "g.fa -k 15", "from 1 to 14"),
        ("", "absent.fa -k 2", "absent.fa: No such file"),
    ],
    ids=range(7),
)
def test_bad_input(run, tmp_path, capsys, content, line, cause):
    (tmp_path / "x").write_text(content)
    assert run(line) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
