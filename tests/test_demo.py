"""Each method's demo finds what was planted in its simulated inputs."""

import numpy as np
import polars as pl
import pytest

from genohmm.cli.main import main

# Each result's folder, and the file of its truth.
TRUTHS = {
    "chip": {"array": "true_probe_sites", "peaks": "true_read_sites"},
    "diff": {"changes": "true_changes"},
    "dna": {"regions": "true_islands"},
    "expression": {"trained": "true_expressed"},
    "nucleosome": {"calls": "true_nucleosomes"},
}
SIZE = 400_000


def bases_of(path):
    rows = pl.read_csv(path, separator="\t", has_header=path.suffix == ".tsv")
    chrom, start, end = rows.select("chrom", "start", "end") if "chrom" in rows else rows[:, :3]
    covered = np.zeros((2, SIZE // 2), bool)
    for name, first, last in zip(chrom, start, end, strict=True):
        covered[int(name[3:]) - 1, first:last] = True
    return covered


@pytest.mark.parametrize("method", TRUTHS)
def test_the_calls_are_the_planted_regions(method, tmp_path):
    assert main(["demo", method, f"--size={SIZE}", "--no-report", f"--out={tmp_path}"]) == 0
    for result, truth in TRUTHS[method].items():
        calls = "regions.tsv" if method == "dna" else "segments.bed"
        called, true = (
            bases_of(tmp_path / method / n) for n in (f"{result}/{calls}", f"{truth}.bed")
        )
        assert (called & true).sum() / (called | true).sum() > 0.9


@pytest.mark.parametrize(
    ("method", "result"),
    [("chromatin", "changes/changes.tsv"), ("methylation", "strands/segments.bed")],
)
def test_the_other_tours_reach_their_last_result(method, result, tmp_path):
    assert main(["demo", method, f"--size={SIZE}", "--no-report", f"--out={tmp_path}"]) == 0
    assert len((tmp_path / method / result).read_text().splitlines()) > 1


def test_a_seed_decides_the_inputs(tmp_path):
    def counts(seed):
        out = tmp_path / str(len(list(tmp_path.iterdir())))
        assert main(["demo", "diff", "--inputs-only", f"--seed={seed}", f"--out={out}"]) == 0
        return (out / "diff/wt1.bedGraph").read_bytes()

    assert counts(1) == counts(1) != counts(2)


@pytest.mark.parametrize("options", [["--inputs-only"], ["chip", "--size=10"]])
def test_bad_options_write_nothing(options, tmp_path):
    assert main(["demo", *options, f"--out={tmp_path / 'out'}"]) == 2
    assert not any(tmp_path.iterdir())
