import polars as pl
import pytest

from genohmm.errors import InputError, InputWarning
from genohmm.io.chromosomes import check_same_lengths
from genohmm.io.intervals import NAME, STRAND, on_genome, read_bed, read_sizes, write_bed


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "in.txt").write_text(text)
        return tmp_path / "in.txt"

    return save


@pytest.mark.parametrize("separator", ["\t", " ", ",", ";", " \t"])
@pytest.mark.parametrize("header", ["", "#chrom|chromStart|chromEnd|name|score|strand\n"])
def test_bed_is_sorted_and_may_be_ragged(saved, separator, header):
    text = f"track name=x\n{header}chr2|5|9|b|0|-\n\nchr1|3000000000|3000000001\nchr1|0|7|a\n"
    bed = read_bed(saved(text.replace("|", separator)), name=NAME, strand=STRAND)
    assert bed.drop("line").rows() == [
        ("chr1", 0, 7, "a", None),
        ("chr1", 3_000_000_000, 3_000_000_001, None, None),
        ("chr2", 5, 9, "b", "-"),
    ]


def test_an_empty_bed_has_no_rows(saved):
    assert read_bed(saved("")).shape == (0, 4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("chr1\t-1\t5\n", "line 1: the start, -1, is negative"),
        ("chr1\t1\t5\nchr1\t9\t5\n", "line 2: the end, 5, is before the start, 9"),
        ("chr1\tone\t5\nchr1\t1\t5\n", "line 1: start 'one' is not a whole number"),
        ("chr1\t1\nchr1\t1\t5\n", "line 1: the row ends before its end"),
        ("2\t2\tE\t-7.4\t1\nprobinit\t1\t0.5\n", "looks like a ChromHMM model"),
        ('{\n"format": 1\n}\n', "looks like a genohmm model"),
    ],
)
def test_bad_intervals_are_refused(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_bed(saved(text))


def test_intervals_are_checked_against_the_genome(saved):
    bed = read_bed(saved("chr1\t0\t100\nchrM\t0\t5\n"))
    with pytest.warns(InputWarning, match="left out chrM, which g.fa lacks"):
        assert on_genome("a.bed", bed, {"chr1": 100}, "g.fa")["chrom"].to_list() == ["chr1"]
    with pytest.raises(InputError, match="first has chr1, chrM; the second has 1"):
        on_genome("a.bed", bed, {"1": 100}, "g.fa")
    with pytest.raises(InputError, match=r"line 1: .* at 100, but chr1 has 99 .* assemblies"):
        on_genome("a.bed", bed, {"chr1": 99, "chrM": 5}, "g.fa")


def test_sizes(saved):
    assert read_sizes(saved("2 50\n1 70 6 60 61\n")) == {"2": 50, "1": 70}
    with pytest.raises(InputError, match="line 2: a has two lengths, 5 and 6"):
        read_sizes(saved("a\t5\na\t6\n"))
    with pytest.raises(InputError, match="a has 5 bases in x but 6 in y"):
        check_same_lengths({"a": 5, "b": 1}, "x", {"a": 6}, "y")


def test_written_bed_has_six_sorted_columns(tmp_path):
    rows = pl.DataFrame(
        {"chrom": ["b", "a"], "start": [0, 5], "end": [3, 9], "name": ["x\ty", "z"]}
    )
    write_bed(tmp_path / "o.bed", rows)
    assert (tmp_path / "o.bed").read_text() == "a\t5\t9\tz\t0\t.\nb\t0\t3\tx y\t0\t.\n"
    write_bed(tmp_path / "o.bed", rows.clear().drop("name"))
    assert (tmp_path / "o.bed").read_text() == ""


def test_tabs_part_the_fields_even_if_a_name_has_a_number_among_its_words(tmp_path):
    (path := tmp_path / "sizes").write_text("contig 12 circular\t1000\nchr2\t500\n")
    assert read_sizes(path) == {"contig 12 circular": 1000, "chr2": 500}
