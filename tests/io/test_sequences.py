import gzip

import pytest

import genohmm as gh
from genohmm.io.sequences import decode, encode, read_genome, reverse_complement

FASTA = b">one first record\nACGTN\nacgtry\n>two\nUU-GG\n"
GENBANK = b"""\
LOCUS       plasmid                   24 bp    DNA     circular BCT 01-JAN-2000
FEATURES             Location/Qualifiers
     CDS             complement(join(2..4,10..15))
                     /gene="abc"
ORIGIN
        1 acgtacgtac gtnnacgtac gtac
//
"""


def read(tmp_path, content):
    path = tmp_path / "genome.txt"
    path.write_bytes(content)
    return read_genome([path])


def letters(records):
    return {record.name: decode(record.symbols) for record in records}


@pytest.mark.parametrize(
    "content",
    [
        FASTA,
        gzip.compress(FASTA[:25]) + gzip.compress(FASTA[25:]),
        b"\xef\xbb\xbf" + FASTA.replace(b"\n", b"\r\n"),
        FASTA.replace(b"\n", b"\r"),
        b"\n; a comment\n" + FASTA.replace(b"\n", b" \n\n").rstrip(),
        FASTA.replace(b"\n>two", b"> two"),
        FASTA.replace(b"acgtry", b"  6 acg try"),
    ],
)
def test_fasta_as_people_save_it(tmp_path, content):
    assert letters(read(tmp_path, content)) == {"one": "ACGTNACGTNN", "two": "TTNGG"}


def test_every_byte_means_the_same_inside_and_outside_a_vector_window():
    for byte in range(256):
        letter = bytes([byte])
        if letter.upper() in b"ACGTU":
            expected = letter.upper().decode().replace("U", "T")
        elif letter.upper() in b"NRYSWKMBDHVX-.":
            expected = "N"
        elif letter in b" \t\r\n\f0123456789":
            expected = ""
        else:
            for text in (letter, letter + b"A" * 70):
                with pytest.raises(gh.InputError, match="not a nucleotide"):
                    encode(text)
            continue
        assert decode(encode(letter)) == expected
        assert decode(encode(letter + b"A" * 70)) == expected + "A" * 70


def test_many_short_records_and_empty_ones(tmp_path):
    content = b"".join(b">r%d\n%s\n" % (i, b"ACG" * (i % 3)) for i in range(50_000))
    assert letters(read(tmp_path, content)) == {f"r{i}": "ACG" * (i % 3) for i in range(50_000)}


def test_a_bare_sequence_is_named_after_its_file(tmp_path):
    assert letters(read(tmp_path, b"acgt\nacgt\n")) == {"genome": "ACGTACGT"}


def test_genbank_keeps_the_parts_of_a_join(tmp_path):
    (record,) = read(tmp_path, gzip.compress(GENBANK.replace(b"\n", b"\r\n")))
    assert letters([record]) == {"plasmid": "ACGTACGTACGTNNACGTACGTAC"}
    assert record.features == (("CDS", ((9, 15), (1, 4)), "-", {"gene": "abc"}),)


@pytest.mark.parametrize("suffix", ["gbk", "embl"])
def test_the_lac_operon(real_data, suffix):
    (record,) = read_genome([real_data / f"genomes/ecoli_lac_J01636.{suffix}.gz"])
    coding = [feature.parts for feature in record.features if feature.kind == "CDS"]
    assert (record.name, len(record.symbols)) == ("J01636.1", 7477)
    assert coding == [((78, 1161),), ((1283, 4358),), ((4409, 5663),), ((5726, 6338),)]
    assert decode(record.symbols[1283:1292]) == "ATGACCATG"


def test_reverse_complement():
    assert decode(reverse_complement(encode("AACGNT"))) == "ANCGTT"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b">a\nACGT\n>p\nMKVLEF\n", "line 4: 'L' .* protein"),
        (b">a\nNNNN\n", "all N"),
        (b">a\nACGT\n>a\nACGT\n", "named a is already"),
        (b"@read\nACGT\n+\nIIII\n", "FASTQ"),
        (b"chr1\t10\t20\n", "expected FASTA"),
        (gzip.compress(FASTA * 50)[:-12], "genome.txt: "),
        (GENBANK[:-12], "damaged genbank"),
        (GENBANK[:150], "damaged genbank"),
        (GENBANK.replace(b"gtnn", b"mkle"), "protein"),
    ],
)
def test_bad_files_are_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(gh.InputError, match=cause):
        read(tmp_path, content)


def test_joined_genbank_files_keep_every_record(tmp_path):
    files = (
        b"\xef\xbb\xbf" + GENBANK.replace(b"plasmid", name) for name in (b"first__", b"second_")
    )
    assert list(letters(read(tmp_path, b"".join(files)))) == ["first__", "second_"]


def test_fasta_after_genbank_is_not_passed_over(tmp_path):
    with pytest.raises(gh.InputError, match="line 8: FASTA among"):
        read(tmp_path, GENBANK + FASTA)


def test_a_long_name_that_runs_into_the_length(tmp_path):
    locus = b"LOCUS       NODE_1_length_24_cov_7.12424 bp   DNA linear\n"
    records = read(tmp_path, locus + GENBANK.partition(b"\n")[2])
    assert letters(records) == {"NODE_1_length_24_cov_7.124": "ACGTACGTACGTNNACGTACGTAC"}


def test_a_feature_ends_with_its_record(tmp_path):
    (record,) = read(tmp_path, GENBANK.replace(b"2..4,10..15", b"20..30,40..50"))
    assert record.features[0].parts == ((19, 24),)
