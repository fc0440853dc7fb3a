import json
import os
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pybigtools
import pytest

from alignments import Alignment, write_bam
from chromatin_reads import BINS, GENE, POLYCOMB, PROMOTER, enrichment, write_experiment
from genohmm.cli.main import main
from genohmm.errors import InputError
from genohmm.io import kept_reads
from genohmm.io.binary import read_binary
from genohmm.io.reads import Counting, count_reads, genome_of
from genohmm.methods import chromatin
from genohmm.methods.chromatin.quality import mark_quality

FOUR = ["--states", "4", "--no-report"]


@pytest.fixture
def command(tmp_path):
    return write_experiment(tmp_path, {"S": enrichment()})


@pytest.fixture
def counted(monkeypatch):
    files = []

    def spy(pools, *rest):
        files.extend(path.name for pool in pools for path in pool)
        return count_reads(pools, *rest)

    monkeypatch.setattr(kept_reads, "count_reads", spy)
    return files


def bin_names(path):
    rows = pl.read_csv(path, separator="\t", has_header=False)
    return np.repeat(rows[:, 3].to_numpy(), (rows[:, 2] - rows[:, 1]) // 200).reshape(-1, 100)


def test_reads_become_named_states(command, tmp_path):
    assert main([*command, "--states", "4"]) == 0
    out = tmp_path / "out"
    names = bin_names(out / "S_4_segments.bed")
    for place, name in [
        (PROMOTER, "TssA"),
        (GENE, "Tx"),
        (POLYCOMB, "ReprPC"),
        (slice(9), "Quies"),
    ]:
        assert (names[:, place] == name).mean() > 0.98
    assert "\tTssA\t0\t.\t2000\t3600\t255,0,0" in (out / "S_4_dense.bed").read_text()
    tracks = [r.get("path") for r in ElementTree.parse(out / "igv_session.xml").iter("Resource")]
    assert len(tracks) == 4
    assert all((out / track).is_file() for track in tracks)
    reads = len((tmp_path / "S_H3K4me3.bed").read_text().splitlines())
    assert pybigtools.open(str(out / "reads/S/H3K4me3.bw")).values("chr1")[::200].sum() == reads
    assert read_binary(out / "binary").sizes == {"chr1": 200 * BINS}
    page = (out / "report.html").read_text()
    assert page.index("Did the marks work?") < page.index("Which states are there?")
    assert 'class="alert"' not in page


def test_another_run_counts_only_what_changed(command, tmp_path, counted):
    assert main([*command, *FOUR]) == 0
    assert len(counted) == 3
    assert main([*command, "--states", "3", "--bin-size", "400", "--no-report"]) == 0
    assert len(counted) == 3
    os.utime(tmp_path / "S_H3K4me3.bed", (0, 0))
    next((tmp_path / "out/kept").glob("S_H3K27me3*")).write_bytes(b"PK\3\4 cut off")
    assert main([*command, *FOUR]) == 0
    assert sorted(counted[3:]) == ["S_H3K27me3.bed", "S_H3K4me3.bed"]


@pytest.mark.parametrize("bin_size", [200, 600, 50])
def test_kept_counts_equal_fresh_ones(tmp_path, bin_size):
    sizes, rng = {"chr1": 10_150, "chr2": 900}, np.random.default_rng(0)
    reads = [Alignment("chr1", int(start)) for start in rng.integers(10_000, size=20_000)]
    pool = [write_bam(tmp_path / f"{n}.bam", sizes, reads[:n]) for n in (500, 20_000)]
    genome, counting = genome_of(pool), Counting(bin_size=bin_size)
    (fresh,) = count_reads([pool], genome, counting)
    for _ in range(2):
        (kept,) = kept_reads.KeptReads(tmp_path / "kept").count([pool], genome, counting)
        np.testing.assert_equal(kept.counts, fresh.counts)
        assert kept.tallies == fresh.tallies


def test_names_edited_in_place_are_used_and_never_lost(command, tmp_path):
    table = tmp_path / "out/states.tsv"
    assert main([*command, *FOUR]) == 0
    before = bin_names(tmp_path / "out/S_4_segments.bed")
    edited = table.read_text().replace("TssA", "Promoter").replace("#ff0000", "1,2,3")
    table.write_text(edited)
    assert main([*command, "--names", str(table)]) == 0
    after = bin_names(tmp_path / "out/S_4_segments.bed")
    assert (after == np.where(before == "TssA", "Promoter", before)).all()
    assert "\t1,2,3\n" in (tmp_path / "out/S_4_dense.bed").read_text()
    assert table.read_text() == edited
    assert main([*command, "--names", str(table), "--states", "5"]) == 2
    model = (tmp_path / "out/model.json").read_text()
    assert main([*command, *FOUR, "--seed", "2"]) == 0
    [kept] = [p for p in tmp_path.glob("out/superseded/*/states.tsv") if p.read_text() == edited]
    assert kept.with_name("model.json").read_text() == model
    assert main([*command, "--no-report", "--model", str(kept.with_name("model.json"))]) == 0
    assert (bin_names(tmp_path / "out/S_4_segments.bed") == after).all()


def test_depth_leaves_out_a_bin_once_if_it_is_both_blacklisted_and_unsequenced(command, tmp_path):
    (tmp_path / "sizes.txt").write_text(f"chr1\t{200 * BINS + 30_000_000}\n")
    (tmp_path / "black.bed").write_text(
        f"chr1\t{200 * BINS + 5_000_000}\t{200 * BINS + 25_000_000}\n"
    )
    options = {"chrom_sizes": tmp_path / "sizes.txt"}
    depths = [
        mark_quality(chromatin.binarize(tmp_path / "sheet.csv", **options, **more))[
            "reads_per_kb"
        ].to_list()
        for more in ({}, {"blacklist": tmp_path / "black.bed"})
    ]
    assert depths[1] == pytest.approx(depths[0])


def test_a_stretch_without_peaks_is_not_unsequenced(tmp_path):
    (tmp_path / "a.narrowPeak").write_text("chr1\t1000\t2000\n")
    (tmp_path / "sheet.csv").write_text("sample,mark,file\nS,H3K4me3,a.narrowPeak\n")
    (tmp_path / "sizes.txt").write_text("chr1\t5000000\n")
    binned = chromatin.binarize(
        tmp_path / "sheet.csv", chrom_sizes=tmp_path / "sizes.txt", peaks=True
    )
    assert binned.unsequenced == {}


def test_failed_and_shallow_marks_are_flagged(tmp_path, capsys):
    means = enrichment()
    means[1], means[2] = 3, means[2] / 60
    assert main([*write_experiment(tmp_path, {"S": means}), "--states", "2"]) == 0
    marks = json.loads((tmp_path / "out/summary.json").read_text())["quality"]
    verdicts = {row["mark"]: row["verdict"] for row in marks}
    assert verdicts == {"H3K4me3": "good", "H3K36me3": "failed", "H3K27me3": "shallow"}
    for text in (capsys.readouterr().err, (tmp_path / "out/report.html").read_text()):
        assert "H3K36me3 of S seems to have failed" in text
        assert "H3K27me3 of S is shallow" in text


def test_genes_of_another_genome_are_refused(command, tmp_path, capsys):
    genes = tmp_path / "genes.gtf"
    genes.write_text(genes.read_text().replace("chr1", "1"))
    assert main(command) == 2
    assert "share no chromosome name" in capsys.readouterr().err


@pytest.mark.parametrize("option", [["--emission", "counts"], ["--durations"]])
def test_other_models_are_named_renamed_and_compared(tmp_path, option):
    lost = enrichment()
    lost[0, 7, PROMOTER] = 1
    command, out = write_experiment(tmp_path, {"S": enrichment(), "T": lost}), tmp_path / "out"
    assert main([*command, *FOUR, *option]) == 0
    assert main([*command, "--names", str(out / "states.tsv")]) == 0
    assert (bin_names(out / "S_4_segments.bed")[:, PROMOTER] == "TssA").mean() > 0.98
    assert chromatin.changes(out, "S", "T").regions["gene"].unique().to_list() == ["g7"]


def test_known_regions_anchor_their_states(command, tmp_path):
    (tmp_path / "known.bed").write_text("chr1\t2000\t3600\tStart\nchr1\t13000\t17000\tSilent\n")
    assert main([*command, *FOUR, "--known", str(tmp_path / "known.bed")]) == 0
    names = bin_names(tmp_path / "out/S_4_segments.bed")
    for place, name in [(PROMOTER, "Start"), (GENE, "Tx"), (POLYCOMB, "Silent")]:
        assert (names[:, place] == name).mean() > 0.98


def test_k562_has_promoters_at_starts_and_transcription_in_genes(real_data, tmp_path):
    folder = real_data / "chip_seq"
    rows = (
        f"K562,{m},{folder}/K562_{m}.bam,{folder}/K562_Input.bam" for m in ("H3K4me3", "H3K36me3")
    )
    (tmp_path / "sheet.csv").write_text("\n".join(["sample,mark,file,control", *rows]))
    result = chromatin.run(tmp_path / "sheet.csv", draws=0)
    segments = result.segmentation.table()
    (part,) = result.segmentation.chromosomes
    names = np.array(result.segmentation.names)[part.bin_states(200)]

    def bins_of(file):
        rows = pl.read_csv(folder / file, separator="\t", has_header=False).rows()
        inside = (r for r in rows if r[0] == "chr1" and 22_500_000 < r[1] < 25_000_000)
        return np.unique(np.concatenate([np.arange(r[1] // 200, r[2] // 200 + 1) for r in inside]))

    promoters, transcribed = (np.flatnonzero(np.char.startswith(names, s)) for s in ("Tss", "Tx"))
    distances = abs(promoters[:, None] - bins_of("hg19_refseq_tss.bed.gz")).min(axis=1)
    assert (distances <= 10).mean() > 0.6
    assert np.isin(transcribed, bins_of("hg19_refseq_genes.bed.gz")).mean() > 0.8
    assert segments.height > 50


def test_the_runs_own_model_can_be_given_with_edited_names(command, tmp_path):
    table, model = tmp_path / "out/states.tsv", tmp_path / "out/model.json"
    assert main([*command, *FOUR]) == 0
    table.write_text(table.read_text().replace("TssA", "Promoter"))
    before = model.read_text()
    assert main([*command, "--no-report", "--model", str(model), "--names", str(table)]) == 0
    assert "Promoter" in (tmp_path / "out/S_4_segments.bed").read_text()
    assert model.read_text() == before


@pytest.mark.parametrize(
    ("option", "text", "cause"),
    [
        ("known", "chr9\t0\t200\tStart\n", "share no chromosome name"),
        ("annotation", "chr9\t0\t200\n", "share no chromosome name"),
        ("annotation", "chr1\t0\t200\nchr1\t400\n", "line 2: the row ends"),
    ],
)
def test_bad_regions_are_found_before_training(tmp_path, monkeypatch, option, text, cause):
    write_experiment(tmp_path, {"S": enrichment()})
    monkeypatch.setattr("genohmm.methods.chromatin.workflow.learn", None)
    (tmp_path / "bad").write_text(text)
    with pytest.raises(InputError, match=cause):
        chromatin.run(tmp_path / "sheet.csv", **{option: tmp_path / "bad"})
