import gzip

import polars as pl
import pytest

import genohmm as gh
from genohmm.errors import InputError
from genohmm.io.annotation import read_annotation
from genohmm.io.gff import write_gff


def gff(*rows):
    """Rows of kind, start, end, strand and attributes, on chromosome 1."""
    return "".join(f"1\tx\t{k}\t{s}\t{e}\t.\t{strand}\t.\t{a}\n" for k, s, e, strand, a in rows)


def read(tmp_path, text):
    path = tmp_path / "genes"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_annotation(path)


def spans(table, *more):
    return table.select("start", "end", "strand", *more).rows()


GTF = gff(
    ("gene", 101, 900, "-", 'gene_id "g"; gene_name "ABC"; gene_biotype "protein_coding";'),
    ("exon", 101, 200, "-", 'gene_id "g"; transcript_id "t1";'),
    ("CDS", 151, 200, "-", 'gene_id "g"; transcript_id "t1";'),
    ("exon", 801, 900, "-", 'gene_id "g"; transcript_id "t1";'),
    ("exon", 801, 900, "-", 'gene_id "g"; transcript_id "t2";'),
)
GFF3 = "##gff-version 3\n" + gff(
    ("region", 1, 5000, "+", "ID=1"),
    ("gene", 101, 900, "-", "ID=g;Name=ABC;biotype=protein_coding"),
    ("mRNA", 101, 900, "-", "ID=t1;Parent=g;Name=ABC-201"),
    ("mRNA", 801, 900, "-", "ID=t2;Parent=g"),
    ("exon", 101, 200, "-", "Parent=t1"),
    ("CDS", 151, 200, "-", "ID=c;Parent=t1"),
    ("exon", 801, 900, "-", "Parent=t1,t2"),
)


@pytest.mark.parametrize(
    "text",
    [
        GTF,
        GFF3,
        GFF3 + "##FASTA\n>1\nACGT\n",
        gzip.compress(("\ufefftrack name=x\n" + GTF + "\n").replace("\n", "\r\n").encode()),
    ],
)
def test_gtf_and_gff3_give_the_same_gene(tmp_path, text):
    found = read(tmp_path, text)
    assert found.genes.drop("line").rows() == [
        ("1", 100, 900, "-", "g", "ABC", "protein_coding", None)
    ]
    assert spans(found.transcripts, "transcript", "exons") == [
        (100, 900, "-", "t1", 2),
        (800, 900, "-", "t2", 1),
    ]
    assert spans(found.exons, "gene", "transcript") == [
        (100, 200, "-", "g", "t1"),
        (800, 900, "-", "g", "t1"),
        (800, 900, "-", "g", "t2"),
    ]


def test_other_features_stand_in_for_missing_exons(tmp_path):
    text = gff(
        ("gene", 1, 90, "+", "ID=a;locus_tag=B_1"),
        ("CDS", 1, 90, "+", "ID=a.cds;Parent=a;product=kinase%2C putative"),
        ("CDS", 101, 190, "+", "ID=b;gene=xerC"),
        ("tRNA", 201, 270, "-", "product=tRNA-Leu"),
        ("pseudogene", 301, 390, "?", "ID=d"),
        ("five_prime_UTR", 401, 420, "+", "Parent=e"),
        ("CDS", 421, 450, "+", "Parent=e"),
        ("CDS", 481, 490, "+", "Parent=e"),
    )
    found = read(tmp_path, text)
    assert spans(found.genes, "name", "product") == [
        (0, 90, "+", "B_1", "kinase, putative"),
        (100, 190, "+", "xerC", None),
        (200, 270, "-", "line4", "tRNA-Leu"),
        (300, 390, ".", "d", None),
        (400, 490, "+", "e", None),
    ]
    assert spans(found.exons) == [*spans(found.genes)[:4], (400, 450, "+"), (480, 490, "+")]


def test_bed12_blocks_are_exons(tmp_path):
    row = "1\t{}\t{}\tt\t0\t-\t0\t0\t0\t2\t100,50,\t0,750,\n"
    found = read(tmp_path, row.format(100, 900) + row.format(1100, 1900))
    assert found.has_gene_models
    assert spans(found.genes, "name") == [(100, 900, "-", "t"), (1100, 1900, "-", "t")]
    assert spans(found.exons)[:2] == [(100, 200, "-"), (850, 900, "-")]


def test_plain_bed_rows_stand_alone(tmp_path):
    found = read(tmp_path, "1 30 40\n1 10 35\n")
    assert not found.has_gene_models
    assert spans(found.exons) == spans(found.genes) == [(10, 35, "."), (30, 40, ".")]


@pytest.mark.parametrize("suffix", ["gbk", "embl"])
def test_the_lac_operon(real_data, suffix):
    genes = read_annotation(real_data / f"genomes/ecoli_lac_J01636.{suffix}.gz").genes
    assert genes["name"].to_list() == ["lacI", "lacZ", "lacY", "lacA"]
    assert spans(genes[1:3], "name") == [(1283, 4358, "+", "lacZ"), (4409, 5663, "+", "lacY")]


def test_a_gene_across_the_origin_does_not_span_the_chromosome(tmp_path):
    text = (
        "LOCUS       plasmid                   12 bp    DNA     circular BCT 01-JAN-2000\n"
        "FEATURES             Location/Qualifiers\n"
        "     CDS             join(10..12,1..3)\n"
        '                     /gene="rep"\n'
        "ORIGIN\n        1 acgtacgtac gt\n//\n"
    )
    assert spans(read(tmp_path, text).genes, "name") == [(0, 3, "+", "rep"), (9, 12, "+", "rep")]
    text = gff(("region", 1, 12, "+", "ID=1;Is_circular=true"), ("gene", 10, 15, "+", "ID=rep"))
    assert spans(read(tmp_path, text).genes) == [(9, 12, "+")]


def test_genes_beyond_the_genome_are_refused(tmp_path):
    found = read(tmp_path, GTF)
    assert spans(found.on_genome("genes", {"1": 900}, "genome").genes) == [(100, 900, "-")]
    with pytest.raises(gh.InputError, match="different assemblies"):
        found.on_genome("genes", {"1": 899}, "genome")
    with pytest.raises(gh.InputError, match="share no chromosome"):
        found.on_genome("genes", {"chr1": 5000}, "genome")


def test_written_gff3_reads_back(tmp_path):
    row = {"chrom": "a b;c", "start": 0, "end": 9, "score": 1.5, "ID": "x", "Name": "p=q;\tr%"}
    write_gff(tmp_path / "out", pl.DataFrame([row]), "gene")
    genes = read_annotation(tmp_path / "out").genes
    assert genes.select("chrom", "start", "end", "name").rows() == [("a b;c", 0, 9, "p=q;\tr%")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (GTF + gff(("exon", 9, 5, "+", "")), "line 6: the end, 5, is before"),
        (GTF + gff(("exon", 0, 5, "+", "")), "line 6: .* count from 1"),
        (GTF + gff(("exon", "1.5", 5, "+", "")), "line 6: start '1.5' is not a whole number"),
        (GTF + "1\tx\texon\n", "line 6: expected the nine"),
        (gff(("region", 1, 5, "+", "ID=1")), "no gene"),
        ("1\t0\t90\tt\t0\t-\t0\t0\t0\t2\t10,50\t0,75\n", "line 1: a block does not lie"),
        ("1\t0\t90\tt\t0\t-\t0\t0\t0\t2\t10\t0,75\n", "line 1: the numbers of block"),
        (">1\nACGT\n", "FASTA"),
        ("", "no gene"),
    ],
)
def test_bad_files_are_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(gh.InputError, match=cause):
        read(tmp_path, text)


def test_one_odd_row_does_not_turn_the_introns_of_bed12_into_exons(tmp_path):
    path, spliced = tmp_path / "genes.bed", "c\t0\t90\tg\t0\t+\t0\t90\t0\t2\t10,20,\t0,70,\n"
    path.write_text(spliced + "c\t100\t150\th\t0\t-\n")
    exons = read_annotation(path).exons
    assert exons.select("start", "end").rows() == [(0, 10), (70, 90), (100, 150)]
    path.write_text(spliced + spliced.replace("0,70,", "0,7O,"))
    with pytest.raises(gh.InputError, match="line 2: a block does not lie within"):
        read_annotation(path)


def test_a_damaged_first_feature_is_not_taken_for_a_title(tmp_path):
    row = "chr1\t.\tgene\t{}\t{}\t.\t+\t.\tID=g\n"
    (path := tmp_path / "genes").write_text(row.format("NA", "NA") + row.format(61, 90))
    with pytest.raises(InputError, match="line 1: start"):
        read_annotation(path)


@pytest.mark.parametrize("separator", " ,;")
def test_a_first_feature_with_another_separator_is_not_taken_for_a_title(tmp_path, separator):
    row = "chr1\t.\tgene\t{}\t{}\t.\t+\t.\tID=g\n"
    first = row.format(1, 30).replace("\t", separator)
    (path := tmp_path / "genes").write_text(first + row.format(61, 90))
    with pytest.raises(InputError, match="line 1: expected the nine columns"):
        read_annotation(path)


def test_written_attributes_follow_the_gff3_specification(tmp_path):
    place = {"chrom": ["c", "c"], "start": [0, 5], "end": [3, 9], "score": [1.5, None]}
    notes = {"genes": [["a,b", 'é"'], []], "sure": [True, False], "note": ["", None]}
    write_gff(path := tmp_path / "out", features := pl.DataFrame(place | notes), "region")
    assert path.read_text().splitlines() == [
        "##gff-version 3",
        "c\tgenohmm\tregion\t1\t3\t1.5\t.\t.\tgenes=a%2Cb,%C3%A9%22;sure=true",
        "c\tgenohmm\tregion\t6\t9\t.\t.\t.\tsure=false",
    ]
    for blank in features.select(*place, "note"), features.select(*place):
        write_gff(path, blank, "region")
        assert path.read_text().endswith("\t6\t9\t.\t.\t.\t.\n")
    write_gff(path, features.clear(), "region")
    assert path.read_text() == "##gff-version 3\n"


@pytest.mark.parametrize("separator", "\t ,;")
@pytest.mark.parametrize("title", ["Gene models of GENCODE 44", "Exported by us 4 January 2027"])
def test_a_title_may_have_a_number_where_a_position_would_be(tmp_path, separator, title):
    row = gff(("gene", 61, 90, "+", "ID=g")).replace("\t", separator)
    assert read(tmp_path, f"{title}\n{row}").genes.select("start", "end").rows() == [(60, 90)]
