import gzip

import numpy as np
import pytest

import genohmm as gh
from alignments import Alignment, bam_header, bam_record, bgzf, write_bam, write_sam
from genohmm.errors import InputError, InputWarning
from genohmm.io.reads import Counting, Genome, count_reads, genome_of

SIZES = {"chr1": 2050, "chr2": 1000, "chrM": 500}
GENOME = Genome(SIZES, "sizes.txt")
BED = "chr1\t150\t200\tr\t0\t+\nchr1\t850\t900\tr\t0\t-\nchr2\t0\t50\tr\t0\t-\n"
BED_BINS = {"chr1": {1: 1, 3: 1}, "chr2": {0: 1}}


@pytest.fixture(params=[write_bam, write_sam])
def aligned(request, tmp_path):
    return lambda *reads: request.param(tmp_path / "reads", SIZES, reads)


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "reads.bed"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def count(path, genome=GENOME, **counting):
    return count_reads([[path]], genome, Counting(**counting))[0]


def filled(binned):
    found = {c: {int(i): int(n[i]) for i in n.nonzero()[0]} for c, n in binned.counts.items()}
    return {chrom: bins for chrom, bins in found.items() if bins}


def test_pairs_count_once_at_their_middle_and_single_reads_are_shifted(aligned):
    path = aligned(
        Alignment("chr1", 100, 99, tlen=900),
        Alignment("chr1", 950, 147, tlen=-900),
        Alignment("chr1", 1000, 163, tlen=500),
        Alignment("chr1", 1450, 83, tlen=-500),
        Alignment("chr2", 150),
        Alignment("chr2", 600, 16, "20M100D30M"),
    )
    assert filled(count(path)) == {"chr1": {2: 1, 6: 1}, "chr2": {1: 1, 3: 1}}
    assert filled(count(path, pairs="only", fragment_lengths=(0, 600))) == {"chr1": {6: 1}}
    assert filled(count(path, pairs="separate"))["chr1"] == {1: 1, 4: 1, 5: 1, 6: 1}


def test_each_record_left_out_is_counted_under_its_reason(aligned):
    flags = [0, 4, 0x100, 0x800, 0x200, 0x400, 0x41, 0x83]
    path = aligned(
        *(Alignment("chr1", 10, flag) for flag in flags),
        Alignment("*", -1, 4, "*"),
        Alignment("chr1", 10, mapq=3),
        Alignment("chr1", 1950),
        Alignment("chrM", 10),
    )
    (tally,) = count(path, genome_of([path]).select(), min_mapq=10).tallies
    assert tally.counted == 1
    once = "secondary supplementary failed_qc duplicate improper_pair second_mate low_mapq"
    once += " outside_bins excluded_chromosome"
    assert tally.left_out == {"unmapped": 2, **dict.fromkeys(once.split(), 1)}


def test_coverage_skips_introns_and_follows_the_first_mate(aligned):
    path = aligned(Alignment("chr1", 10, 0, "2S3M4N2M1I1D1M"), Alignment("chr1", 11, 0x81, "5M"))
    options = {"place": "bases", "pairs": "separate", "by_strand": True}
    plus, minus = count(path, bin_size=1, **options).counts["chr1"]
    assert plus.nonzero()[0].tolist() == [10, 11, 12, 17, 18, 19, 20]
    assert minus.nonzero()[0].tolist() == [11, 12, 13, 14, 15]
    assert count(path, bin_size=10, **options).counts["chr1"][:, 1:3].tolist() == [[6, 1], [5, 0]]


def test_bed12_blocks_give_coverage(saved):
    path = saved("chr1\t10\t20\tr\t0\t+\t10\t20\t0\t2\t2,3,\t0,7,\n")
    binned = count(path, bin_size=1, place="bases", pairs="separate")
    assert list(filled(binned)["chr1"]) == [10, 11, 17, 18, 19]


def test_the_partial_bin_is_dropped_unless_asked_for(saved):
    path = saved(BED + "chr1\t2010\t2020\tr\t0\t+\n")
    assert len(count(path).counts["chr1"]) == 10
    assert count(path, partial_bin=True).counts["chr1"][10] == 1


@pytest.mark.parametrize(
    "content",
    [
        BED.replace("\n", "\r\n"),
        BED.replace("\n", "\r"),
        BED.replace("\t", "  "),
        BED.replace("\t", " \t "),
        BED.replace("r\t0\t", ""),
        BED.replace("r\t0", "read one\t0"),
        BED.rstrip(),
        "\ufeff" + BED,
        'track name="x"\nbrowser position chr1\n# note\n\n' + BED + "\n \n",
        "chrom\tstart\tend\tname\tscore\tstrand\n" + BED,
        gzip.compress(BED.encode(), mtime=0),
        bgzf(BED.encode(), 7),
        bgzf(("\ufeff" + BED).encode()),
    ],
)
def test_bed_as_people_save_it(saved, content):
    assert filled(count(saved(content))) == BED_BINS


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("chr1\t-5\t50\tr\t0\t+", "start -5 is negative"),
        ("chr1\t50\t5\tr\t0\t+", "end 5 is before the start 50"),
        ("chr1\t1.5\t50\tr\t0\t+", "`1.5`, not a whole number"),
        ("chr1\t5\t50\tr\t0\t.", "no strand.*--center"),
        ("chr1\t5\t50", "no strand"),
        ("chr1,5,50", "expected a chromosome, a start and an end"),
        ("chr2\t990\t1040\tr\t0\t+", "1040.*1000.*assemblies"),
    ],
)
def test_a_bad_row_is_named_by_its_line(saved, row, cause):
    with pytest.raises(InputError, match=f"reads.bed, line 120001: .*{cause}"):
        count(saved(BED * 40_000 + row))


def test_files_that_give_no_count_are_refused(saved, aligned):
    with pytest.raises(InputError, match="holds no reads"):
        count(saved("# nothing\n"))
    with pytest.raises(InputError, match=r"share no chromosome.*has 1, 2;.*has chr1, chr2"):
        count(saved(BED.replace("chr", "")))
    with pytest.raises(InputError, match="every record was left out: 1 low_mapq"):
        count(aligned(Alignment("chr1", 10)), min_mapq=40)
    with pytest.raises(InputError, match="CRAM"):
        count(saved("CRAM\3\0"))


def test_reads_on_other_chromosomes_are_reported(saved):
    with pytest.warns(InputWarning, match="2 reads on chr9, which sizes.txt lacks"):
        assert filled(count(saved(BED + "chr9\t1\t5\t+\n" * 2))) == BED_BINS


def test_damaged_files_are_refused(saved):
    plain = bam_header(SIZES) + bam_record(Alignment("chr1", 10), SIZES) * 50
    whole = bgzf(plain, 1000)
    flipped = bytearray(whole)
    flipped[-40] ^= 0xFF
    cut_gzip = gzip.compress(BED.encode() * 50)[:-20]
    for content in [whole[:-28], whole[:-50], bytes(flipped), bgzf(plain[:-9]), bgzf(plain[:30])]:
        with pytest.raises(InputError, match=r"reads.bed: .*(cut off|damaged)"):
            count(saved(content))
    with pytest.raises(InputError, match=r"reads\.bed: "):
        count(saved(cut_gzip))


def test_genomes_come_from_sizes_headers_or_reads(saved, aligned, tmp_path):
    path = aligned(Alignment("chr1", 10))
    assert genome_of([path]).sizes == SIZES
    assert genome_of([saved(BED)]).sizes == {"chr1": 900, "chr2": 50}
    (tmp_path / "sizes").write_text("chr1\t3000\n")
    with pytest.raises(InputError, match=r"2,050.*3,000.*assemblies"):
        genome_of([path], tmp_path / "sizes")
    with pytest.raises(InputError, match="lacks chr7"):
        genome_of([path]).select(["chr7"])


def test_coordinates_past_32_bits(saved):
    path = saved("big\t4999999000\t4999999050\t+\n")
    assert filled(count(path, Genome({"big": 5 * 10**9}), bin_size=10**6)) == {"big": {4999: 1}}


@pytest.mark.parametrize("threads", [1, 3])
def test_many_batches_agree_with_numpy(tmp_path, threads):
    rng = np.random.default_rng(1)
    starts, reverse = rng.integers(100, 1800, 40_000), rng.integers(0, 2, 40_000)
    reads = [Alignment("chr1", int(s), 16 * int(r)) for s, r in zip(starts, reverse, strict=True)]
    files = [
        write_bam(tmp_path / "a", SIZES, reads, 9_999),
        write_sam(tmp_path / "b", SIZES, reads),
    ]
    expected = np.bincount(np.where(reverse, starts + 49 - 100, starts + 100) // 10, minlength=205)
    gh.set_threads(threads)
    try:
        first, both = count_reads([files[:1], files], GENOME, Counting(bin_size=10))
    finally:
        gh.set_threads(None)
    np.testing.assert_array_equal(first.counts["chr1"], expected)
    np.testing.assert_array_equal(both.counts["chr1"], 2 * expected)
