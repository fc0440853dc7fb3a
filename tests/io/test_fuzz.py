"""Damaged files end in a result or an InputError, and damage is not read as data.

`pytest tests/io/test_fuzz.py --hypothesis-profile=long` tries many more.
"""

import gzip
import re
import warnings
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from alignments import Alignment, bgzf, write_bam
from genohmm.errors import InputError, InputWarning
from genohmm.io.bigwig import BigWigWriter
from genohmm.io.intervals import NAME, read_bed
from genohmm.io.lines import blocks
from genohmm.io.reads import Counting, Genome, count_reads
from genohmm.io.tracks import read_track
from saved_files import SAMPLES, reads, segments

pytestmark = pytest.mark.filterwarnings("ignore::genohmm.errors.InputWarning")
few = settings(max_examples=settings().max_examples // 5)

WORDS = [
    *"\t\n\r ,;:\"'#>@=-+.()[]{}%\0\ufeffé²٣\u2028",
    *[
        "0",
        "1",
        "-1",
        "NA",
        "nan",
        "inf",
        "1e999",
        "1e18",
        "4294967296",
        "9223372036854775807",
        "null",
        "[]",
        "{}",
        "//",
        "..",
    ],
    *["9" * 5000, "track ", "fixedStep ", "ID=", "Parent=g", "join(", "LOCUS ", "chrom", "x^"],
]
edits = st.lists(
    st.tuples(
        st.integers(0, 999),
        st.sampled_from([0, 1, 1, 1, 2, 5, 20, 999]),
        st.sampled_from([b"", b"\xff", *map(str.encode, WORDS)]),
    ),
    min_size=1,
    max_size=4,
)


def edited(text, changes):
    """Each change replaces some of the text's words and signs with another."""
    words = re.findall(rb"(?s)[\w.]+|.", text)
    for place, count, word in changes:
        place %= len(words) + 1
        words[place : place + count] = [word]
    return b"".join(words)


@pytest.fixture
def save(tmp_path):
    def write(content):
        (tmp_path / "file").write_bytes(content)
        return tmp_path / "file"

    return write


@pytest.mark.parametrize("reader", SAMPLES)
@few
@given(changes=edits)
def test_edited_text(save, reader, changes):
    with suppress(InputError):
        SAMPLES[reader].read(save(edited(SAMPLES[reader].text.encode(), changes)))


@pytest.mark.parametrize("junk", ["1x", "1.2.3"])
@pytest.mark.parametrize("reader", [r for r, sample in SAMPLES.items() if sample.is_table])
def test_a_spoilt_number_is_never_read_in_silence(save, reader, junk):
    sample = SAMPLES[reader]
    for number in re.finditer(r"(?<=[\t=])-?\d[\d.]*(?=\s)", sample.text):
        if reader == "signal" and number.start() < len("C\t1"):
            continue  # a chromosome's name
        text = sample.text[: number.start()] + junk + sample.text[number.end() :]
        with warnings.catch_warnings(), suppress(InputError, InputWarning):
            warnings.simplefilter("error", InputWarning)
            assert sample.read(save(text.encode())) == sample.holds, text


@few
@given(
    widths=st.lists(st.sampled_from([1, 7, 1234, 100_000]), min_size=1, max_size=5),
    separator=st.sampled_from(["\t", " ", ",", ";", ", "]),
    ending=st.sampled_from(["\n", "\r\n", "\r", "\n\n", "\n#\n"]),
    above=st.sampled_from(["", "Reads of 2 May\n", "track name=x\n"]),
    quote=st.sampled_from(["", '"']),
    spelling=st.sampled_from(["{}", "{:.1f}", "{:.8e}"]),
)
def test_the_three_readers_of_bed_agree(save, widths, separator, ending, above, quote, spelling):
    ends = np.cumsum(widths).tolist()
    rows = [("c", end - width, end, "E1") for end, width in zip(ends, widths, strict=True)]
    name = (quote + "{}" + quote).format
    lines = ([name(c), spelling.format(s), spelling.format(e), name(n)] for c, s, e, n in rows)
    path = save((above + ending.join(map(separator.join, lines))).encode())
    assert read_bed(path, name=NAME).drop("line").rows() == segments(path) == rows
    counting = Counting(bin_size=1, place="span", pairs="separate")
    (pool,) = count_reads([[path]], Genome({"c": ends[-1] + 1}), counting)
    assert pool.counts["c"].tolist() == [1] * ends[-1] + [0]


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("shift", range(3))
def test_lines_keep_their_numbers_across_blocks(save, ending, shift):
    lines = [b"x" * shift, *[b"0"] * 400_000]
    found = list(blocks(save(ending.join(lines))))
    assert b"".join(text for _, text in found) == b"\n".join(lines) + b"\n"
    counts = [text.count(b"\n") for _, text in found]
    assert [first for first, _ in found] == np.cumsum([1, *counts[:-1]]).tolist() != [1]


byte_edits = st.lists(
    st.tuples(st.integers(0, 9999), st.sampled_from([0, 1, 0x7F, 0x80, 0xFF])),
    min_size=1,
    max_size=3,
)


def spoilt(content, changes):
    content = bytearray(content)
    for place, byte in changes:
        content[place % len(content)] = byte
    return bytes(content)


@pytest.mark.parametrize("compress", [gzip.compress, lambda text: bgzf(text, 20)])
@given(changes=byte_edits, cut=st.integers(0, 40))
def test_damaged_compression_gives_all_or_nothing(save, compress, changes, cut):
    sample = SAMPLES["BED reads"]
    content = spoilt(compress(sample.text.encode()), changes)
    with suppress(InputError):
        assert sample.read(save(content[: len(content) - cut])) == sample.holds


@given(changes=byte_edits)
def test_damaged_bam_records(save, tmp_path, changes):
    alignments = [Alignment("c", 500, cigar="4M9N4M"), Alignment("c", 600, 99, "4M", 150)]
    content = gzip.decompress(write_bam(tmp_path / "clean", {"c": 900}, alignments).read_bytes())
    with suppress(InputError):
        reads(save(bgzf(spoilt(content, changes))))


def test_a_bigwig_with_any_byte_damaged(save, tmp_path):
    with BigWigWriter(tmp_path / "clean", {"a": 900, "b": 50}) as track:
        track.add_bins("a", [1, 2, 3], step=10)
        track.add_bins("b", [4], step=10)
    content = (tmp_path / "clean").read_bytes()
    for place in range(len(content)):
        with suppress(InputError):
            values = read_track(save(spoilt(content, [(place, 0x7F)]))).table["value"]
            assert set(values) <= {1, 2, 3, 4}
