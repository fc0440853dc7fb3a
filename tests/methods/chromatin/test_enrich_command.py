import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from genohmm.cli.main import main
from genohmm.errors import InputError, InputWarning
from genohmm.io.columns import Names
from genohmm.io.segmentation import SegmentTable
from genohmm.methods import chromatin
from genohmm.metrics.enrichment import Anchors, Features, StateMap

SEGMENTS = "c\t0\t100\tQuies\nc\t100\t130\tTss\nc\t130\t400\tTx\nc\t400\t1000\tQuies\n"
GTF = "".join(
    f'c\tx\texon\t{start}\t{end}\t.\t{strand}\t.\tgene_id "{gene}"; transcript_id "{gene}.1";\n'
    for gene, strand, start, end in [
        ("a", "+", 111, 150),
        ("a", "+", 301, 400),
        ("b", "-", 51, 120),
    ]
)
LENGTH = 40
spans = st.tuples(st.integers(0, 2), st.integers(0, LENGTH), st.integers(0, 15), st.integers(1, 5))


@given(st.lists(st.integers(-1, 2), min_size=2 * LENGTH, max_size=2 * LENGTH), st.lists(spans))
def test_counts_agree_with_a_loop_over_bases(bases, rows):
    """Two chromosomes, on which -1 is a hole; the features have a third, and another order."""
    genome = np.array([0, *bases[1:]]).reshape(2, LENGTH)
    chrom, start = np.nonzero(genome >= 0)
    states = Names(genome[chrom, start].astype(np.uint32), ["x", "y", "z"])
    state_map = StateMap(SegmentTable(Names(chrom, ["a", "b"]), start, start + 1, states))
    codes, starts, lengths, weights = np.array(rows, np.int64).reshape(-1, 4).T
    names = Names(codes, ["b", "a", "other"])

    def expected(points):
        counts = np.zeros(3)
        for code, position, weight in points:
            if code < 2 and 0 <= position < LENGTH and genome[1 - code, position] >= 0:
                counts[genome[1 - code, position]] += weight
        return counts.tolist()

    covered = [(c, p, w) for c, start, n, w in rows for p in range(start, start + n)]
    features = Features(names, starts, starts + lengths, weights.astype(float))
    assert state_map.overlap(features).tolist() == expected(covered)
    distinct = {(code, position, 1) for code, position, _ in covered}
    assert state_map.overlap(features.merged()).tolist() == expected(distinct)
    directions = np.where(lengths % 2, 1, -1)
    around = state_map.around(Anchors(names, starts, directions), [-3, 7])
    for column, distance in enumerate([-3, 7]):
        points = zip(codes, starts + distance * directions, np.ones(len(codes)), strict=True)
        assert around[:, column].tolist() == expected(points)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "segments.bed").write_text(SEGMENTS)
    (tmp_path / "genes.gtf").write_text(GTF)
    return tmp_path


def test_features_and_anchors_come_from_a_gtf(folder):
    result = chromatin.enrich(
        folder / "segments.bed", annotation=folder / "genes.gtf", flank=50, step=50
    )
    bases = dict(result.overlap.group_by("feature").agg("bases").rows())
    assert bases == {
        "TSS": [0, 2, 0],
        "TSS50bp": [40, 30, 40],
        "gene": [50, 30, 270],
        "exon": [50, 30, 120],
        "TES": [1, 0, 1],
    }
    assert result.overlap.filter(feature="TSS")["fold"].to_list() == pytest.approx([0, 100 / 3, 0])
    downstream = result.neighbourhood.filter(anchors="TSS", distance=50)
    assert downstream["count"].to_list() == [1, 0, 1]


def test_the_command_writes_tables_a_summary_and_a_report(folder, monkeypatch):
    monkeypatch.chdir(folder)
    (folder / "<b>.bed").write_text("c\t100\t120\n")
    words = "chromatin enrich segments.bed --features <b>.bed --anchors <b>.bed --out out"
    assert main(words.split()) == 0
    overlap = pl.read_csv("out/overlap.tsv", separator="\t")
    assert overlap["percent_of_feature"].to_list() == [0, 100, 0]
    assert pl.read_csv("out/neighbourhood.tsv", separator="\t").height == 3 * 21
    assert (
        json.loads((folder / "out/summary.json").read_text())["most_enriched"][0]["state"] == "Tss"
    )
    assert "&lt;b&gt;" in (folder / "out/report.html").read_text()


def test_features_that_overlap_nothing_have_no_fold(folder):
    (folder / "far.bed").write_text("c\t5000\t5100\n")
    with pytest.warns(InputWarning, match="no segment overlaps far"):
        result = chromatin.enrich(folder / "segments.bed", features=[folder / "far.bed"])
    assert result.overlap["fold"].null_count() == 3


def test_other_chromosome_names_are_refused(folder):
    (folder / "other.bed").write_text("chrc\t0\t10\n")
    with pytest.raises(InputError, match=r"share no chromosome name.*chrc"):
        chromatin.enrich(folder / "segments.bed", features=[folder / "other.bed"])
    with pytest.raises(InputError, match="give an annotation"):
        chromatin.enrich(folder / "segments.bed")
