import gzip

import numpy as np
import pytest

from alignments import Alignment, write_bam
from genohmm import InputError, InputWarning
from genohmm.io.bigwig import BigWigWriter
from genohmm.io.libraries import read_libraries
from genohmm.io.listed import listed
from genohmm.io.reads import Counting

COUNTS = [2, 2, 0, 1, 3]
PLAIN = "".join(f"chr1\t{100 * i}\t{100 * i + 100}\t{n}\n" for i, n in enumerate(COUNTS))
STARTS = [100 * i + k for i, n in enumerate(COUNTS) for k in range(n)]
READS = "".join(f"chr1\t{start}\t{start + 20}\tr\t0\t+\n" for start in STARTS)


def read(tmp_path, *texts, resize=False, **counting):
    paths = [tmp_path / f"{index}.txt" for index in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    rules = Counting(**{"bin_size": 100, "shift": 0} | counting)
    return read_libraries([[path] for path in paths], rules, resize, None)


@pytest.mark.parametrize(
    "text",
    [
        "chr1\t0\t200\t2\nchr1\t300\t400\t1\nchr1\t400\t450\t3\n",
        "".join(reversed(PLAIN.splitlines(keepends=True))),
        "track type=bedGraph\r\n" + PLAIN.replace("\n", ".0\r\n"),
        "\ufeffchrom,start,end,count\n" + PLAIN.replace("\t", ","),
        gzip.compress(PLAIN.replace("\t", " ").encode()),
        "fixedStep chrom=chr1 start=1 step=100 span=100\n" + "\n".join(map(str, COUNTS)),
        READS,
        READS.replace("\tr\t", "\t7\t").replace("\t", " "),
    ],
    ids=["merged", "unsorted", "crlf", "csv", "gzip", "wiggle", "reads", "numbered reads"],
)
def test_every_form_gives_the_same_counts(tmp_path, text):
    libraries = read(tmp_path, PLAIN, text)
    assert libraries.counts.tolist() == [COUNTS, COUNTS]
    assert libraries.loci.starts.tolist() == [0, 100, 200, 300, 400]


def test_bam_and_bigwig_share_a_grid(tmp_path):
    sizes = {"chr1": 1050, "chr2": 500}
    bam = write_bam(tmp_path / "a", sizes, [Alignment("chr1", start + 200) for start in STARTS])
    with BigWigWriter(tmp_path / "b", sizes) as track:
        track.add_bins("chr1", COUNTS, start=200, step=100)
    with pytest.warns(InputWarning, match="left out chr2"):
        libraries = read_libraries([[bam], [tmp_path / "b"]], Counting(shift=0), False, None)
    assert libraries.counts.tolist() == [COUNTS, COUNTS]
    assert (libraries.loci.starts[0], libraries.genome_bins) == (200, 11)


def test_bins_add_up(tmp_path):
    assert read(tmp_path, PLAIN, resize=True, bin_size=200).counts.tolist() == [[4, 1, 3]]
    with pytest.raises(InputError, match="do not add up to bins of 250"):
        read(tmp_path, PLAIN, resize=True, bin_size=250)


def test_copies_of_a_read_can_count_once(tmp_path):
    rows = [(10, 30, "+"), (10, 40, "+"), (10, 30, "-"), (5, 30, "-"), (11, 30, "+")]
    text = "".join(f"chr1\t{start}\t{end}\tr\t0\t{strand}\n" for start, end, strand in rows)
    assert read(tmp_path, text).counts.sum() == 5
    libraries = read(tmp_path, text, deduplicate=True)
    assert (libraries.counts.sum(), libraries.tallies[0].left_out) == (3, {"duplicate": 2})


def test_a_chromosome_that_one_file_lacks_is_left_out(tmp_path):
    with pytest.warns(InputWarning, match=r"left out chr2, which .*1\.txt lacks"):
        libraries = read(tmp_path, PLAIN + PLAIN.replace("chr1", "chr2"), PLAIN)
    assert list(libraries.loci.sizes) == ["chr1"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PLAIN.replace("\t1\n", "\t-1\n"), "line 4: chr1:300-400 has a negative count, -1"),
        (PLAIN.replace("\t1\n", "\t0.4\n"), "line 4: .* not a count of reads"),
        (PLAIN + "chr1\t0\t100\t5\n", "line 6: chr1:0-100 overlaps"),
        ("", "holds no reads"),
        ("track type=bedGraph\n", "holds no reads"),
        ("chr1\t0\t100\t0\n", "holds no reads"),
        (PLAIN.replace("chr", ""), "share no chromosome name"),
        ("chr1\t0\t13\t1\nchr1\t13\t50\t2\nchr1\t50\t51\t1\n", "not bins of one size"),
        ("chr1\t50\t150\t1\nchr1\t150\t250\t2\n", "differ on chr1"),
    ],
)
def test_bad_libraries_are_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, PLAIN, text)


def test_a_file_is_not_its_own_replicate(tmp_path):
    with pytest.raises(InputError, match="its own replicate"):
        read_libraries([[tmp_path / "a", tmp_path / "a"]], Counting(), False, None)


def test_commas_join_names_unless_a_file_has_them(tmp_path):
    assert listed("a, b,") == ["a", "b"]
    (path := tmp_path / "a,b.bed").touch()
    assert listed(path) == [str(path)]


def test_blocks_cover_every_locus_once(tmp_path, monkeypatch):
    monkeypatch.setattr("genohmm.io.loci._BLOCK_LOCI", 8)
    loci = read(tmp_path, "".join(PLAIN.replace("chr1", name) for name in "abcd")).loci
    blocks = list(loci.blocks())
    assert len(blocks) > 1
    assert np.concatenate([np.arange(20)[block] for block, _ in blocks]).tolist() == [*range(20)]
    assert np.concatenate([lengths for _, lengths in blocks]).tolist() == [5] * 4
