"""Genes, transcripts and exons from GTF, GFF3, BED12, plain BED, GenBank or EMBL."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from genohmm.errors import InputError
from genohmm.io.gff import is_gff, read_gff, unescaped
from genohmm.io.intervals import NAME, STRAND, on_genome, read_bed
from genohmm.io.sequences import Record, SequenceFile, sequence_format
from genohmm.io.tables import Column
from genohmm.io.text import TextFile, refuse_rows

# Patterns for the kinds of feature, in lower case. Pieces stand in for a transcript's exons.
_GENE = r"gene$"
_TRANSCRIPT = r"rna$|transcript$|gene_segment$"
_EXON = r"exon$"
_PIECE = r"^cds$|utr$|^(start|stop)_codon$"
_ANY = "|".join([_GENE, _TRANSCRIPT, _EXON, _PIECE])

_DESCRIPTIONS = {
    "name": ("gene_name", "gene", "Name", "locus_tag"),
    "biotype": ("gene_biotype", "gene_type", "biotype"),
    "product": ("product", "description"),
}
# Every format becomes a table of such features first. Only a gene's own row has no transcript.
_FEATURES = pl.Schema(
    {"chrom": pl.String, "start": pl.Int64, "end": pl.Int64}
    | dict.fromkeys(["strand", "kind", "gene", "transcript", *_DESCRIPTIONS], pl.String)
    | {"line": pl.Int64}
)
_PER_GENE = ["chrom", "strand", "gene"]
_PER_TRANSCRIPT = [*_PER_GENE, "transcript"]


@dataclass(frozen=True)
class Annotation:
    """Three tables, each sorted by position, with `chrom`, `start`, `end` (0-based, half-open),
    `strand` (`+`, `-` or `.`), `gene` (an identifier) and `line` (of the file, for messages).

    Every gene has a transcript, and every transcript an exon.
    """

    genes: pl.DataFrame
    """Also `name`, and `biotype` and `product`, which may be null."""
    transcripts: pl.DataFrame
    """Also `transcript`, an identifier, and `exons`, their number."""
    exons: pl.DataFrame
    """Also `transcript`. An exon has a row for each transcript that it is part of."""
    has_gene_models: bool = True
    """False for plain BED, where each row stands as a gene of one exon."""

    def on_genome(
        self, path: str | os.PathLike[str], sizes: Mapping[str, int], genome: object
    ) -> Self:
        """The part on the chromosomes of `genome`, checked as by `intervals.on_genome`."""
        genes = on_genome(path, self.genes, sizes, genome)
        known = pl.col("chrom").is_in(list(sizes))
        transcripts, exons = self.transcripts.filter(known), self.exons.filter(known)
        return replace(self, genes=genes, transcripts=transcripts, exons=exons)


def read_annotation(path: str | os.PathLike[str]) -> Annotation:
    """Read a file of any of the formats, plain or gzipped, whatever its name."""
    file = TextFile(path)
    if is_gff(file):
        annotation = _assembled(_gff_features(file))
    elif sequence_format("\n".join(file.head(50)["text"]).encode()) in ("genbank", "embl"):
        annotation = annotation_of(SequenceFile(path))
    else:
        annotation = _bed_annotation(file)
    if annotation.genes.is_empty():
        raise InputError.at(path, "it has no gene, transcript, exon or CDS")
    return annotation


def annotation_of(records: Iterable[Record]) -> Annotation:
    """The genes in the feature tables of GenBank or EMBL records; none for FASTA."""
    rows = [row for record in records for row in _record_features(record)]
    return _assembled(pl.DataFrame(rows, schema=_FEATURES))


def _record_features(record: Record) -> Iterator[dict[str, object]]:
    for number, (kind, parts, strand, qualifiers) in enumerate(record.features, 1):
        if not re.search(f"{_GENE}|{_TRANSCRIPT}|^cds$", kind.lower()):
            continue
        own = f"{record.name}:{kind}{number}"
        gene = qualifiers.get("locus_tag") or qualifiers.get("gene") or own
        if gene == own and kind == "mRNA":
            # Nothing ties it to its genes, which its CDS features stand for.
            continue
        described = {
            column: next(filter(None, map(qualifiers.get, keys)), None)
            for column, keys in _DESCRIPTIONS.items()
        }
        wraps = len(parts) > 1 and max(parts)[1] - min(parts)[0] == len(record.symbols)
        for start, end in parts:
            yield described | {
                "chrom": record.name,
                "start": start,
                "end": end,
                "strand": strand,
                "kind": "gene" if kind == "gene" else "exon",
                # Whole, a gene across the origin would seem to span the chromosome.
                "gene": f"{gene}:origin" if wraps and kind != "mRNA" and start == 0 else gene,
                "transcript": None if kind == "gene" else own,
            }


def _gff_features(file: TextFile) -> pl.DataFrame:
    identifiers = {key.lower(): [key] for key in ("ID", "Parent", "gene_id", "transcript_id")}
    rows = read_gff(
        file, f"{_ANY}|^region$", circular=["Is_circular"], **identifiers, **_DESCRIPTIONS
    )
    # On a circular chromosome, GFF3 lets a feature that spans the origin run past the end.
    length = pl.col("end").filter(pl.col("circular") == "true").max().over("chrom")
    rows = rows.with_columns(end=pl.min_horizontal("end", length))
    rows = rows.filter(pl.col("kind") != "region", pl.col("start") < pl.col("end"))
    kind, own = pl.col("kind"), pl.format("line{}", "line")
    is_gene, is_transcript = kind.str.contains(_GENE), kind.str.contains(_TRANSCRIPT)
    if rows["id"].is_null().all() and rows["parent"].is_null().all():
        transcript = pl.coalesce("transcript_id", "gene_id", own)
        rows = rows.with_columns(transcript=transcript, gene=pl.coalesce("gene_id", transcript))
    else:
        rows = rows.with_columns(pl.col("parent").str.split(","))
        parents = rows.select("id", pl.col("parent").list.first()).drop_nulls().unique("id")
        transcript = pl.when(is_gene | is_transcript).then("id").otherwise("parent")
        rows = rows.explode("parent").with_columns(transcript=pl.coalesce(transcript, "id", own))
        # Twice, because a mature RNA's parent is its precursor.
        gene = pl.col("transcript").replace(*parents).replace(*parents)
        rows = rows.with_columns(gene=gene).with_columns(
            unescaped(rows[name]) for name in ("chrom", *_DESCRIPTIONS)
        )
    return rows.with_columns(transcript=pl.when(~is_gene).then("transcript"))


def _bed_annotation(path: str | os.PathLike[str]) -> Annotation:
    rows = read_bed(
        path,
        name=NAME,
        strand=STRAND,
        sizes=Column(str, ("blockSizes",), position=10, optional=True),
        offsets=Column(str, ("blockStarts", "chromStarts"), position=11, optional=True),
    )
    name, own = pl.col("name").replace(".", None), pl.format("line{}", "line")
    identifier = pl.when(name.is_unique()).then(name).otherwise(pl.format("{}:{}", name, own))
    rows = rows.with_columns(
        name=name,
        gene=pl.coalesce(identifier, own),
        transcript=pl.coalesce(identifier, own),
        kind=pl.lit("exon"),
        biotype=None,
        product=None,
    )
    # Other tables have twelve columns too, but a lone 0 is all that they share with BED12.
    listed = rows["offsets"].str.contains(r"^0(,\d+)*,?$").fill_null(False)
    has_blocks = listed.all() or (listed & rows["offsets"].str.contains(",")).any()
    features = _blocks(path, rows) if has_blocks else rows
    return replace(_assembled(features), has_gene_models=has_blocks)


def _blocks(path: str | os.PathLike[str], rows: pl.DataFrame) -> pl.DataFrame:
    """A row for each block of BED12. A shorter row among them is one block."""
    sizes, offsets, start = pl.col("sizes"), pl.col("offsets"), pl.col("start")
    is_plain = sizes.is_null() & offsets.is_null()
    rows = rows.with_columns(
        sizes=pl.when(is_plain).then((pl.col("end") - start).cast(pl.String)).otherwise(sizes),
        offsets=pl.when(is_plain).then(pl.lit("0")).otherwise(offsets),
    )
    numbers = pl.col("sizes", "offsets").fill_null("").str.strip_suffix(",").str.split(",")
    rows = rows.with_columns(numbers.cast(pl.List(pl.Int64), strict=False))
    unequal = sizes.list.len() != offsets.list.len()
    refuse_rows(path, rows, unequal, "the numbers of block sizes and block starts differ")
    blocks = rows.explode("sizes", "offsets")
    fits = (offsets >= 0) & sizes.is_between(0, pl.col("end") - start - offsets)
    refuse_rows(path, blocks, ~fits.fill_null(False), "a block does not lie within its interval")
    return blocks.with_columns(start=start + offsets, end=start + offsets + sizes)


def _assembled(features: pl.DataFrame) -> Annotation:
    strand, kind = pl.col("strand"), pl.col("kind")
    features = features.with_columns(
        strand=pl.when(strand.is_in(["+", "-"])).then(strand).otherwise(pl.lit("."))
    ).select(pl.col(name).cast(dtype) for name, dtype in _FEATURES.items())

    # Where the file gives no exons, the next best thing stands in for them.
    exons = features.filter(kind.str.contains(_EXON))
    for stand_ins, per in [
        (_joined(features.filter(kind.str.contains(_PIECE))), _PER_TRANSCRIPT),
        (features.filter(kind.str.contains(_TRANSCRIPT)), _PER_TRANSCRIPT),
        (features.filter(kind.str.contains(_GENE)).with_columns(transcript="gene"), _PER_GENE),
    ]:
        exons = pl.concat([exons, stand_ins.join(exons, on=per, how="anti")], how="diagonal")

    extent = pl.col("start").min(), pl.col("end").max(), pl.col("line").min()
    transcripts = exons.group_by(_PER_TRANSCRIPT).agg(*extent, exons=pl.len())
    genes = (
        # A gene's own row describes it best.
        features.sort(pl.col("transcript").is_not_null(), maintain_order=True)
        .group_by(_PER_GENE)
        .agg(*extent, pl.col(*_DESCRIPTIONS).drop_nulls().first())
        .with_columns(name=pl.coalesce("name", "gene"))
    )
    return Annotation(
        genes=_in_order(genes, *_DESCRIPTIONS),
        transcripts=_in_order(transcripts, "transcript", "exons"),
        exons=_in_order(exons, "transcript"),
    )


def _joined(pieces: pl.DataFrame) -> pl.DataFrame:
    """Each transcript's pieces, with those that touch made one."""
    reach = pl.col("end").cum_max().shift().over(_PER_TRANSCRIPT)
    stretch = (pl.col("start") > reach).fill_null(True).cum_sum()
    return (
        pieces.sort(*_PER_TRANSCRIPT, "start")
        .with_columns(stretch=stretch)
        .group_by(*_PER_TRANSCRIPT, "stretch")
        .agg(pl.col("start").min(), pl.col("end").max(), pl.col("line").min())
    )


def _in_order(table: pl.DataFrame, *more: str) -> pl.DataFrame:
    columns = ["chrom", "start", "end", "strand", "gene", *more, "line"]
    return table.select(columns).sort(columns)
