"""A small, clean file for every reader, with what it holds."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from binary_files import TINY_MODEL
from genohmm.compat.chromhmm.gene_table import ConvertGeneTable
from genohmm.compat.chromhmm.shared import read_names
from genohmm.compat.rhom.settings import read_sequence_list, read_settings
from genohmm.io.annotation import read_annotation
from genohmm.io.bin_tables import read_bin_table
from genohmm.io.binary import BinaryMarks, MarkedChromosome, read_binary
from genohmm.io.chromhmm_model import read_chromatin_model, read_emissions
from genohmm.io.columns import Field, read_columns
from genohmm.io.cytosines import read_cpgs
from genohmm.io.intervals import NAME, SCORE, STRAND, read_bed, read_sizes
from genohmm.io.probes import read_probes
from genohmm.io.reads import Counting, count_reads, genome_of
from genohmm.io.sample_sheet import read_sample_sheet
from genohmm.io.segmentation import read_segments
from genohmm.io.sequences import decode, read_genome
from genohmm.io.state_notes import read_notes
from genohmm.io.state_table import read_state_table
from genohmm.io.tracks import read_track
from genohmm.methods.chromatin.anchoring import read_known
from genohmm.model.data import Coded


@dataclass(frozen=True)
class Sample:
    text: str
    read: Callable
    """From a path to plain values."""
    holds: object
    is_table: bool = True
    heading: int = 0
    """Lines above the rows."""
    has_header: bool = False
    """Whether the first line holds names that the reader knows."""
    is_ordered: bool = False
    """Whether the rows mean something else in another order."""


def tabbed(text):
    return text.replace("|", "\t")


def beside(path, name, text=""):
    path.with_name(name).write_text(text)
    return path.with_name(name)


def sheet(path):
    for name in ("a.bam", "b.bam", "input.bam"):
        beside(path, name)
    rows = read_sample_sheet(path)
    return sorted((r.sample, r.mark, r.file.name, r.control and r.control.name) for r in rows)


def probes(path):
    found = read_probes(path)
    values = np.where(np.isnan(found.values), None, found.values).tolist()
    return found.table.select("chrom", "start").rows(), values


def known(path):
    bins = Coded(np.zeros(4, np.uint8), np.zeros((1, 1), np.uint8))
    data = BinaryMarks((MarkedChromosome("C", "chr1", ("A",), bins),))
    regions = read_known(path, data, 50_000)
    return regions.names, regions.labels[0].tolist()


def reads(path):
    counting = Counting(bin_size=10**8, partial_bin=True, by_strand=True)
    genome = genome_of([path])
    (pool,) = count_reads([[path]], genome, counting)
    return genome.sizes, {name: bins[:, :2].tolist() for name, bins in pool.counts.items()}


def segments(path):
    found = read_segments(path)
    return sorted((*row[:3], found.states.names[row[3]]) for row in found.to_frame().rows())


def anchors(path):
    kinds = enumerate(["name", "integer", "name", "number"])
    (chroms, places, strands, signal), _ = read_columns(path, [Field(*k, "it") for k in kinds])
    chroms, strands = ([c.names[code] for code in c.codes] for c in (chroms, strands))
    return sorted(zip(chroms, places.tolist(), strands, signal.tolist(), strict=True))


def genes(path):
    found = read_annotation(path)
    return found.genes["name"].to_list(), found.exons[:, :4].rows()


def gene_table(path):
    command = ConvertGeneTable(gene_table=path, prefix="", assembly="", no_bin=True)
    return sorted(command._genes().drop("line").rows())


def records(path):
    return [(r.name, decode(r.symbols), [f[:3] for f in r.features]) for r in read_genome(path)]


def binary(path):
    (part,) = read_binary(path).chromosomes
    return part.cell, part.chrom, part.marks, part.bins.rows[part.bins.codes].tolist()


def signal(path):
    table = read_bin_table(path, np.float64)
    return table.cell, table.chromosome, {m: v.tolist() for m, v in table.columns.items()}


def model(path):
    found = read_chromatin_model(path)
    tables = found.start, found.transitions, found.emission.probs
    return found.metadata["marks"], *(table.tolist() for table in tables)


def emissions(path):
    found = read_emissions(path)
    return found.marks, dict(zip(found.states, found.probs.tolist(), strict=True))


def cpgs(path):
    found = read_cpgs(path)
    return found.lengths, found.starts.tolist(), found.counts.tolist()


def rhom_model(path):
    settings = read_settings(path, beside(path, "em"))
    return settings.nstate, settings.order


def rhom_em(path):
    settings = read_settings(beside(path, "model", "model: 0\nnstate: 1\n"), path)
    return settings.niter, settings.eps, np.ravel(settings.given.get("pio", [])).tolist()


def rhom_list(path):
    for name in ("a b.fa", "c.fa"):
        beside(path, name)
    return [file.name for file in read_sequence_list(path)]


_SHEET = "HeLa|A|a.bam|input.bam\nHeLa|B|b.bam\n"
_LIBRARIES = [("HeLa", "A", "a.bam", "input.bam"), ("HeLa", "B", "b.bam", None)]
_TRACK = [("chr1", 99999, 100009, 0.5), ("chr1", 100009, 100019, -2.0), ("chr2", 4, 5, 1.25)]
_GENES = ["abc"], [("chr1", 10, 20, "-"), ("chr1", 50, 100000, "-")]
_RECORDS = [("one", "ACGTACGTACGTNNAC", [("CDS", ((9, 15), (1, 4)), "-")])]
_MODEL = ["A", "B"], [0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], [[0.1, 0.2], [0.9, 0.7]]
_CPGS = {"chr1": 2}, [9, 99999], [[1, 4, 2, 2], [0, 5, 0, 0]]
_GENBANK = """\
LOCUS       one                       16 bp    DNA     linear   BCT 01-JAN-2000
FEATURES             Location/Qualifiers
     CDS             complement(join(2..4,10..15))
                     /gene="abc"
ORIGIN
        1 acgtacgtac gtnnac
//
"""
_EMBL = """\
ID   one; SV 1; linear; genomic DNA; STD; PRO; 16 BP.
XX
FH   Key             Location/Qualifiers
FT   CDS             complement(join(2..4,10..15))
FT                   /gene="abc"
XX
SQ   Sequence 16 BP; 4 A; 4 C; 3 G; 3 T; 2 other;
     acgtacgtac gtnnac                                                       16
//
"""
_JSON = """\
{"format": "genohmm-model", "version": 1, "type": "HMM",
 "start": [0.5, 0.5], "transitions": [[0.9, 0.1], [0.2, 0.8]],
 "emission": {"type": "Bernoulli", "probs": [[0.1, 0.2], [0.9, 0.7]]},
 "metadata": {"marks": ["A", "B"], "bin_size": 200}}
"""
_HEADED = {"heading": 1, "has_header": True}
_TEXT = {"is_table": False, "is_ordered": True}

SAMPLES = {
    "sample sheet": Sample(
        tabbed("sample|mark|file|control\n" + _SHEET), sheet, _LIBRARIES, **_HEADED
    ),
    "cell-mark table": Sample(tabbed(_SHEET), sheet, _LIBRARIES),
    "probes": Sample(
        tabbed("chrom|pos|ip|input\nchr1|11|0.5|NA\nchr1|100000|-1.25|2\nchr2|5|3|0.125\n"),
        probes,
        ([("chr1", 10), ("chr1", 99999), ("chr2", 4)], [[0.5, None], [-1.25, 2], [3, 0.125]]),
        **_HEADED,
    ),
    "sizes": Sample(tabbed("chr1|100000\nchr2|250\n"), read_sizes, {"chr1": 100000, "chr2": 250}),
    "BED": Sample(
        tabbed("chr1|0|100000|a|0.5|+|255,0,0\nchr2|5|9|b|7|-|0,0,9\n"),
        lambda path: read_bed(path, name=NAME, score=SCORE, strand=STRAND).drop("line").rows(),
        [("chr1", 0, 100000, "a", 0.5, "+"), ("chr2", 5, 9, "b", 7, "-")],
    ),
    "known regions": Sample(
        tabbed("chr1|0|100000|Tss\nchr1|150000|150001|Enh\n"),
        known,
        (["Enh", "Tss"], [1, 1, -1, 0]),
    ),
    "BED reads": Sample(
        tabbed("chr1|500|550|r|0|+\nchr1|99950|100000|r|0|-\nchr2|700|750|r|0|+\n"),
        reads,
        ({"chr1": 100000, "chr2": 750}, {"chr1": [[1], [1]], "chr2": [[1], [0]]}),
    ),
    "SAM": Sample(
        tabbed("@SQ|SN:chr1|LN:900\nr|16|chr1|501|30|50M|*|0|0|*|*\n"),
        reads,
        ({"chr1": 900}, {"chr1": [[0], [1]]}),
        **_TEXT,
    ),
    "segments": Sample(
        tabbed("chr1|0|200|E2|255,0,0\nchr1|200|100000|E1|0,0,0\nchr2|0|400|E2|255,0,0\n"),
        segments,
        [("chr1", 0, 200, "E2"), ("chr1", 200, 100000, "E1"), ("chr2", 0, 400, "E2")],
    ),
    "anchors": Sample(
        tabbed("chr1|100000|+|0.5\nchr2|7|-|12.25\n"),
        anchors,
        [("chr1", 100000, "+", 0.5), ("chr2", 7, "-", 12.25)],
    ),
    "bedGraph": Sample(
        "".join("\t".join(map(str, row)) + "\n" for row in _TRACK),
        lambda path: read_track(path).table.rows(),
        _TRACK,
    ),
    "wiggle": Sample(
        tabbed(
            "fixedStep chrom=chr1 start=100000 step=10 span=10\n0.5\n-2\n"
            "variableStep chrom=chr2\n5|1.25\n"
        ),
        lambda path: read_track(path).table.rows(),
        _TRACK,
        is_ordered=True,
    ),
    "GTF": Sample(
        tabbed(
            'chr1|x|exon|11|20|0.5|-|.|gene_id "g"; transcript_id "t"; gene_name "abc";\n'
            'chr1|x|exon|51|100000|.|-|.|gene_id "g"; transcript_id "t"; gene_name "abc";\n'
        ),
        genes,
        _GENES,
    ),
    "GFF3": Sample(
        tabbed(
            "##gff-version 3\nchr1|x|gene|11|100000|.|-|.|ID=g;Name=abc\n"
            "chr1|x|mRNA|11|100000|.|-|.|ID=t;Parent=g\n"
            "chr1|x|exon|11|20|0.5|-|.|Parent=t\nchr1|x|exon|51|100000|.|-|.|Parent=t\n"
        ),
        genes,
        _GENES,
        heading=1,
    ),
    "BED12": Sample(tabbed("chr1|10|100000|abc|0|-|10|10|0|2|10,99950,|0,40,\n"), genes, _GENES),
    "genePred": Sample(
        tabbed("a|chr1|-|10|100000|10|10|2|10,50,|20,100000,\nb|chr2|+|1|9|1|1|1|1,|9,\n"),
        gene_table,
        [("chr1", "-", 10, 100000, [10, 50], [20, 100000]), ("chr2", "+", 1, 9, [1], [9])],
    ),
    "FASTA": Sample(
        ">one first\nACGTN\nacgt\n>two\nGG\n",
        records,
        [("one", "ACGTNACGT", []), ("two", "GG", [])],
        **_TEXT,
    ),
    "GenBank": Sample(_GENBANK, records, _RECORDS, **_TEXT),
    "EMBL": Sample(_EMBL, records, [("one.1", *_RECORDS[0][1:])], **_TEXT),
    "binary marks": Sample(
        tabbed("C|chr1\nA|B\n0|0\n0|0\n0|0\n1|2\n"),
        binary,
        ("C", "chr1", ("A", "B"), [[0, 0], [0, 0], [0, 0], [1, 2]]),
        is_ordered=True,
    ),
    "signal": Sample(
        tabbed("C|1\nA|B\n0|2.5\n100000|1\n"),
        signal,
        ("C", "1", {"A": [0, 100000], "B": [2.5, 1]}),
        is_ordered=True,
    ),
    "ChromHMM model": Sample(TINY_MODEL, model, _MODEL, **_HEADED),
    "emissions": Sample(
        tabbed("State (Emission order)|A|B\n1|0.1|0.2\n2|0.9|0.7\n"),
        emissions,
        (["A", "B"], {"1": [0.1, 0.2], "2": [0.9, 0.7]}),
        heading=1,
    ),
    "JSON model": Sample(_JSON, model, _MODEL, **_TEXT),
    "states.tsv": Sample(
        tabbed("state|name|colour|reason\n1|Tss|#ff0000|H3K4me3\n2|Quies|255,255,0|none\n"),
        lambda path: read_state_table(path, 2).rows(),
        [(1, "Tss", "#ff0000", "H3K4me3"), (2, "Quies", "#ffff00", "none")],
        **_HEADED,
    ),
    "labels": Sample(
        tabbed("E1|Tss\nE2|255,0,0\n"),
        lambda path: read_notes(path, "label", ["E1", "E2"]),
        ["Tss", "255,0,0"],
    ),
    "list of names": Sample("a b.bed\nc.bed\n", read_names, ["a b.bed", "c.bed"], **_TEXT),
    "Bismark": Sample(
        tabbed("chr1|10|+|1|3|CG|CGA\nchr1|11|-|2|0|CG|CGT\nchr1|100000|+|0|5|CG|CGA\n"),
        cpgs,
        _CPGS,
    ),
    "bedMethyl": Sample(
        tabbed(
            "chr1|9|10|m|4|+|9|10|255,0,0|4|25.0\nchr1|10|11|m|2|-|10|11|255,0,0|2|100\n"
            "chr1|99999|100000|m|5|+|99999|100000|255,0,0|5|0\n"
        ),
        cpgs,
        _CPGS,
    ),
    "R'HOM model": Sample(tabbed("model:|2\nnstate:|3\ntype:|0\n"), rhom_model, (3, 2)),
    "R'HOM em": Sample(
        tabbed("niter:|100000\neps:|0.5\npis:|1\npio:|0.125|0.375|0.25|0.25\n"),
        rhom_em,
        (100000, 0.5, [0.125, 0.375, 0.25, 0.25]),
        has_header=True,
    ),
    "R'HOM list": Sample("a b.fa\nc.fa\n", rhom_list, ["a b.fa", "c.fa"], **_TEXT),
}
