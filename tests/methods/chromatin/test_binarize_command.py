import json

import numpy as np
import pybigtools
import pytest
from scipy.stats import poisson

from alignments import Alignment, write_bam
from genohmm.cli.main import main
from genohmm.errors import InputError, InputWarning
from genohmm.io.binary import read_binary
from genohmm.methods import chromatin
from genohmm.signal.binarization import Threshold, call_bins

SIZES = {"chr1": 40_100, "chrM": 1_000}
BACKGROUND = [Alignment("chr1", 200 * index) for index in range(200)]


def pile(bin_index, flag=0, chrom="chr1", mapq=30):
    return [Alignment(chrom, 200 * bin_index, flag, mapq=mapq)] * 30


@pytest.fixture
def sheet(tmp_path):
    def write(*rows):
        text = "".join(f"{row}\n" for row in ["sample,mark,file,control", *rows])
        (tmp_path / "sheet.csv").write_text(text)
        return tmp_path / "sheet.csv"

    return write


def bins_of(result, value=1, mark="A"):
    return np.flatnonzero(result.tables[0].columns[mark] == value).tolist()


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("depth", [0.3, 8, 3000])
def test_calls_agree_with_scipy(depth, strict):
    rng = np.random.default_rng(1)
    control = rng.poisson(rng.gamma(2, 2, 5000))
    counts = rng.poisson(depth * rng.gamma(1, 1, 5000))
    window = np.convolve(control + 1, np.ones(11), "same")
    threshold = Threshold(1e-3, strict)
    for given, mean in [
        (None, counts.mean()),
        ({"c": control}, window * counts.sum() / sum(window)),
    ]:
        expected = (poisson.sf(counts - strict, mean) < 1e-3) & (counts > 0)
        assert 0 < expected.sum() < 5000
        np.testing.assert_array_equal(call_bins({"c": counts}, given, threshold)["c"], expected)


def test_defaults_leave_out_duplicates_and_chrm_and_the_summary_counts_them(sheet, tmp_path):
    reads = BACKGROUND + pile(10) + pile(20, 0x400) + pile(30, 0x100) + pile(1, chrom="chrM")
    write_bam(tmp_path / "a.bam", SIZES, reads)
    out = tmp_path / "out"
    assert main(["chromatin", "binarize", str(sheet("S,A,a.bam,")), "--out", str(out)]) == 0
    data = read_binary(out)
    (part,) = data.chromosomes
    assert (data.bin_size, data.sizes, len(part.bins)) == (200, {"chr1": 40_100}, 200)
    assert np.flatnonzero(part.bins.rows[part.bins.codes]).tolist() == [10]
    (records,) = json.loads((out / "summary.json").read_text())["records"]
    assert records["counted"] == 230
    assert records["left_out"] == {"secondary": 30, "duplicate": 30, "excluded_chromosome": 30}
    assert "excluded chromosome" in (out / "report.html").read_text()


def test_filters_can_be_changed(sheet, tmp_path):
    reads = BACKGROUND + pile(10, mapq=5) + pile(20, 0x400) + pile(1, chrom="chrM")
    write_bam(tmp_path / "a.bam", SIZES, reads)
    path = sheet("S,A,a.bam,")
    assert bins_of(chromatin.binarize(path, min_mapq=10, keep_duplicates=True)) == [20]
    assert [t.chromosome for t in chromatin.binarize(path, chromosomes=["chrM"]).tables] == ["chrM"]


def test_blacklisted_bins_are_missing_and_stay_out_of_the_background(sheet, tmp_path):
    write_bam(tmp_path / "a.bam", SIZES, BACKGROUND + pile(48) + pile(50) * 300)
    write_bam(tmp_path / "input.bam", SIZES, BACKGROUND + pile(50) * 300)
    (tmp_path / "blacklist.bed").write_text("chr1\t10050\t10201\nchrM\t0\t9\n")
    for control in ("", "input.bam"):
        path = sheet(f"S,A,a.bam,{control}")
        assert 48 not in bins_of(chromatin.binarize(path))
        result = chromatin.binarize(path, blacklist=tmp_path / "blacklist.bed")
        assert (bins_of(result), bins_of(result, 2)) == ([48], [50, 51])
        assert result.marks["blacklisted"].item() == 9002


def test_unsequenced_megabases_do_not_lower_the_background(sheet, tmp_path):
    background = [Alignment("chr1", 200 * (index // 2)) for index in range(10_000)]
    write_bam(tmp_path / "a.bam", {"chr1": 200_000_000}, background + pile(10))
    result = chromatin.binarize(sheet("S,A,a.bam,"))
    assert (bins_of(result), bins_of(result, 2)) == ([10], [])


def test_replicates_are_pooled_and_a_repeated_control_counts_once(sheet, tmp_path):
    for name, reads in {"a": pile(10), "b": pile(20), "input": pile(20) * 9}.items():
        write_bam(tmp_path / f"{name}.bam", SIZES, BACKGROUND + reads)
    assert bins_of(chromatin.binarize(sheet("S,A,a.bam,", "S,A,b.bam,"))) == [10, 20]
    result = chromatin.binarize(sheet("S,A,a.bam,input.bam", "S,A,b.bam,./input.bam"))
    assert (bins_of(result), len(result.tallies)) == ([10], 3)


def test_a_mark_that_a_sample_lacks_is_missing_unless_stacked(sheet, tmp_path):
    write_bam(tmp_path / "a.bam", SIZES, BACKGROUND)
    path = sheet("S,A,a.bam,", "T,A,a.bam,", "T,B,a.bam,")
    with pytest.warns(InputWarning, match="S has no file for B"):
        result = chromatin.binarize(path)
    assert (len(bins_of(result, 2, "B")), result.missing_marks()) == (200, {"S": ["B"]})
    (table,) = chromatin.binarize(path, stacked=True).tables
    assert (table.cell, list(table.columns)) == ("genome", ["S_A", "T_A", "T_B"])


@pytest.mark.parametrize("name", ["b.bedGraph", "b.bw", "b.narrowPeak"])
def test_peaks_and_signal_tracks(sheet, tmp_path, name):
    rows = [("chr1", 0, 1100, 1.0), ("chr1", 1100, 1400, 40.0), ("chr1", 1500, 40_000, 1.0)]
    if name == "b.bw":
        pybigtools.open(str(tmp_path / name), "w").write(SIZES, rows)
    else:
        rows = rows if name == "b.bedGraph" else [("chr1", 1100, 1400, 9), ("chr1", 2000, 2000, 9)]
        (tmp_path / name).write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    write_bam(tmp_path / "a.bam", SIZES, BACKGROUND)
    assert bins_of(chromatin.binarize(sheet(f"S,A,{name},"))) == [5, 6]
    assert bins_of(chromatin.binarize(sheet(f"S,A,{name},", "S,B,a.bam,"))) == [5, 6]
    with pytest.raises(InputError, match="cannot pool"):
        chromatin.binarize(sheet(f"S,A,{name},", "S,A,a.bam,"))


def test_contigs_shorter_than_a_bin_are_skipped_with_a_note(sheet, tmp_path):
    sizes = {"tiny": 150, "one": 200}
    write_bam(tmp_path / "a.bam", sizes, [Alignment("tiny", 0), Alignment("one", 0)])
    with pytest.warns(InputWarning, match="tiny: shorter than a bin"):
        (table,) = chromatin.binarize(sheet("S,A,a.bam,")).tables
    assert (table.chromosome, table.bins) == ("one", 1)


@pytest.mark.parametrize(
    ("sizes", "cause"),
    [({"1": 40_100}, "share no chromosome name"), ({"chr1": 50_000}, "different assemblies")],
)
def test_files_of_different_genomes_are_refused(sheet, tmp_path, sizes, cause):
    write_bam(tmp_path / "a.bam", SIZES, BACKGROUND)
    write_bam(tmp_path / "b.bam", sizes, [Alignment(*sizes, 0)])
    with pytest.raises(InputError, match=cause):
        chromatin.binarize(sheet("S,A,a.bam,", "S,B,b.bam,"))


def test_the_k562_reads_give_a_promoter_state_and_a_transcribed_state(real_data, sheet, tmp_path):
    data, marks = real_data / "chip_seq", ["H3K36me3", "H3K4me3"]
    path = sheet(*(f"K562,{m},{data}/K562_{m}.bam,{data}/K562_Input.bam" for m in marks))
    binary, states = str(tmp_path / "binary"), str(tmp_path / "states")
    assert main(["chromatin", "binarize", str(path), "--out", binary, "--no-report"]) == 0
    learn = ["chromatin", "learn", binary, "--states", "3", "--browser", "--no-report"]
    assert main([*learn, "--out", states]) == 0

    # Folds are taken within the sequenced region; any state is rare on the whole chromosome.
    rows = [
        row.split() for row in (tmp_path / "states/K562_3_segments.bed").read_text().splitlines()
    ]
    cut = [(max(int(r[1]), 22_500_000), min(int(r[2]), 25_000_000), r[3]) for r in rows]
    region = "".join(f"chr1\t{start}\t{end}\t{state}\n" for start, end, state in cut if start < end)
    (tmp_path / "region.bed").write_text(region)
    features = [data / "hg19_refseq_tss.bed.gz", data / "hg19_refseq_genes.bed.gz"]
    with pytest.warns(InputWarning, match="left out"):
        overlap = chromatin.enrich(tmp_path / "region.bed", features=features).overlap
    emissions = np.loadtxt(tmp_path / "states/emissions_3.txt", skiprows=1)[:, 1:]
    transcribed, promoter = (f"E{state + 1}" for state in emissions.argmax(axis=0))
    assert overlap.filter(feature="hg19_refseq_tss", state=promoter)["fold"].item() > 5
    assert overlap.filter(feature="hg19_refseq_genes", state=transcribed)["fold"].item() > 1.5
    dense = (tmp_path / "states/K562_3_dense.bed").read_text().splitlines()
    assert [row.split()[:4] for row in dense[1:]] == [row[:4] for row in rows]


def test_the_peaks_option_leaves_alignments_as_reads(sheet, tmp_path):
    write_bam(tmp_path / "a.bam", SIZES, BACKGROUND + pile(10))
    (tmp_path / "b.bed").write_text("chr1\t399\t401\n")
    path = sheet("S,A,a.bam,", "S,B,b.bed,")
    result = chromatin.binarize(path, peaks=True)
    assert (bins_of(result), bins_of(result, mark="B")) == ([10], [1, 2])
    with pytest.raises(InputError, match="--peaks"):
        chromatin.binarize(path)
