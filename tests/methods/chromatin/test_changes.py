import numpy as np
import polars as pl
import pytest

from chromatin_reads import GENE, POLYCOMB, PROMOTER, enrichment, write_experiment
from genohmm.cli.main import main
from genohmm.errors import InputError
from genohmm.methods import chromatin
from genohmm.signal.landmarks import nearest_genes

SILENCED = [3, 17, 40, 41, 58]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, same, silenced = tmp_path_factory.mktemp("changes"), enrichment(), enrichment()
    silenced[0, SILENCED, PROMOTER] = 1
    samples = {"a1": same, "a2": same, "thin": same / 8, "b1": silenced, "b2": silenced / 2}
    # Each culture has its own share of weak genes and Polycomb domains.
    rng = np.random.default_rng(1)
    for name in ("x1", "x2", "x3", "y1", "y2", "y3"):
        samples[name] = enrichment()
        for mark, place in [(1, GENE), (2, POLYCOMB)]:
            samples[name][mark, :, place] *= rng.gamma(1, 1, (60, 1))
    groups = {name: name[0].upper() for name in samples}
    command = write_experiment(folder, samples, groups)
    assert main([*command, "--states", "4", "--no-report", "--draws", "0"]) == 0
    return folder / "out"


@pytest.mark.parametrize("other", ["a2", "thin"])
def test_neither_noise_nor_depth_is_a_change(run, other):
    assert chromatin.changes(run, "a1", other).regions.is_empty()


def test_lost_promoters_are_found_with_their_genes(run, tmp_path):
    assert main(["chromatin", "changes", str(run), "A", "B", "--out", str(tmp_path)]) == 0
    found = pl.read_csv(tmp_path / "changes.tsv", separator="\t")
    assert found["gene"].unique(maintain_order=True).to_list() == [f"g{n}" for n in SILENCED]
    assert found.select("mark", "higher_in").unique().rows() == [("H3K4me3", "A")]
    promoters = found.filter(state_A="TssA").select(pl.col("start", "end") % 20_000 // 200)
    assert promoters.rows() == [(PROMOTER.start, PROMOTER.stop)] * len(SILENCED)
    assert (found["end"] - found["start"]).sum() <= 1.05 * len(SILENCED) * 1600
    assert found.filter(state_A="TssA")["fdr"].max() < 0.01
    assert "What changes into what?" in (tmp_path / "report.html").read_text()


def test_replicates_discount_what_varies_between_cultures(run):
    alone, grouped = (chromatin.changes(run, *sides) for sides in (("x1", "y1"), ("X", "Y")))
    assert alone.changed_share > 0.05
    assert grouped.changed_share < alone.changed_share / 20


def test_no_change_is_a_result(run, tmp_path):
    assert main(["chromatin", "changes", str(run), "a1", "a2", "--out", str(tmp_path)]) == 0
    assert (tmp_path / "segments.bed").read_text() == ""


@pytest.mark.parametrize(("sides", "cause"), [(("A", "a1"), "both sides"), (("A", "Z"), "named Z")])
def test_sides_are_checked(run, sides, cause):
    with pytest.raises(InputError, match=cause):
        chromatin.changes(run, *sides)


def test_nearest_genes_agree_with_a_plain_search():
    rng = np.random.default_rng(0)

    def intervals(count, longest):
        starts = rng.integers(10_000, size=count)
        columns = {"start": starts, "end": starts + rng.integers(1, longest, count)}
        return pl.DataFrame({"chrom": rng.choice(["a", "b"], count), **columns})

    regions = intervals(200, 50).sort("chrom", "start")
    genes = intervals(30, 900).with_columns(name=pl.int_range(30).cast(pl.String))
    for chrom, start, end, gene, distance in nearest_genes(regions, genes).rows():
        gaps = {n: max(s - end, start - e, 0) for c, s, e, n in genes.rows() if c == chrom}
        assert distance == gaps[gene] == min(gaps.values())


def test_a_mark_that_goes_from_a_short_stretch_is_found_though_the_state_stays(tmp_path):
    islands, stretch = [5, 25, 45], slice(POLYCOMB.start + 5, POLYCOMB.start + 9)
    with_islands = enrichment()
    with_islands[1, islands, stretch] = 1.6 * with_islands[1].max()
    command = write_experiment(tmp_path, {"a": with_islands, "b": enrichment()})
    assert main([*command, "--states", "4", "--no-report", "--draws", "0"]) == 0
    found = chromatin.changes(tmp_path / "out", "a", "b").regions
    assert (found["start"] // 20_000).to_list() == islands
    assert found.select("mark", "higher_in").unique().rows() == [("H3K36me3", "a")]
    assert "mark" in found["change"]
