"""ConvertGeneTable."""

import warnings
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from genohmm.compat.chromhmm.command import argument, flag, switch, whole
from genohmm.compat.chromhmm.outputs import Outputs
from genohmm.compat.chromhmm.shared import Compressing
from genohmm.errors import InputError, InputWarning
from genohmm.io.compressed import open_output
from genohmm.io.intervals import check_intervals, on_genome, read_sizes
from genohmm.io.tables import Column, read_table
from genohmm.io.text import refuse_rows
from genohmm.signal.landmarks import around, gene_ends, gene_starts, window_name

# Where each format has chromosome, strand, start, end and the two lists that describe exons.
_GENE_PRED = (1, 2, 3, 4, 8, 9)
_BIG_GENE_PRED = (0, 5, 1, 2, 11, 10)


@dataclass(frozen=True, kw_only=True)
class ConvertGeneTable(Compressing):
    """Make the enrichment commands' annotation files from a genePred table."""

    gene_table: Path = argument(Path, "a genePred table, such as UCSC's refGene")
    prefix: str = argument(str, "starts each file's name")
    assembly: str = argument(str, "names the subfolders and files")
    sizes: Path | None = flag("-l", Path, None, "lengths [default: CHROMSIZES/ASSEMBLY.txt]")
    coordinates_root: Path = flag("-u", Path, Path("COORDS"), "folder for the BED files")
    anchors_root: Path = flag("-v", Path, Path("ANCHORFILES"), "folder for the anchor files")
    flank: int = flag("-w", whole(0), 2000, "bases on each side of a promoter")
    no_header: bool = switch("-noheader", "the table has no header line")
    no_bin: bool = switch("-nobin", "the table has no bin column")
    big_gene_pred: bool = switch("-biggenepred", "the table is in bigGenePred format")

    def run(self, outputs: Outputs) -> None:
        sizes_path = self.sizes or Path("CHROMSIZES", f"{self.assembly}.txt")
        sizes = read_sizes(sizes_path)
        genes = on_genome(self.gene_table, self._genes(), sizes, sizes_path)
        starts, ends = gene_starts(genes), gene_ends(genes)
        exons = genes.select("chrom", start="exon_starts", end="exon_ends").explode("start", "end")
        intervals = {
            "Gene": genes,
            "Exon": exons,
            "TSS": around(starts, 0, sizes),
            "TES": around(ends, 0, sizes),
            f"TSS{window_name(self.flank)}": around(starts, self.flank, sizes),
        }
        for name, rows in intervals.items():
            rows = rows.select("chrom", "start", "end")
            self._write(outputs, self.coordinates_root, name, "bed", rows)
        for name, rows in {"TSS": starts, "TES": ends}.items():
            self._write(outputs, self.anchors_root, name, "txt", rows)

    def _genes(self) -> pl.DataFrame:
        places = _BIG_GENE_PRED if self.big_gene_pred else _GENE_PRED
        first = int(not (self.big_gene_pred or self.no_bin))
        kinds = {"chrom": str, "strand": str, "start": int, "end": int}
        kinds |= {"exon_starts": str, "exon_ends": str}
        columns = {
            name: Column(kind, position=first + place)
            for (name, kind), place in zip(kinds.items(), places, strict=True)
        }
        advice = "this is not a genePred row; does the table need -nobin or -biggenepred?"
        try:
            # A header is found by its content, so -noheader changes nothing.
            with warnings.catch_warnings(action="ignore", category=InputWarning):
                genes = read_table(self.gene_table, columns)
        except InputError as error:
            raise InputError(f"{error}; {advice}") from None
        genes = genes.with_columns(
            pl.col("exon_starts", "exon_ends")
            .str.strip_suffix(",")
            .str.split(",")
            .cast(pl.List(pl.Int64), strict=False),
        )
        starts, ends = pl.col("exon_starts"), pl.col("exon_ends")
        exons = starts.list.len()
        valid = (
            pl.col("strand").is_in(["+", "-"])
            & (starts.list.drop_nulls().list.len() == exons)
            & (ends.list.drop_nulls().list.len() == exons)
        )
        refuse_rows(self.gene_table, genes, ~valid, advice)
        check_intervals(self.gene_table, genes)
        if genes.is_empty():
            raise InputError.at(self.gene_table, "it has no genes")
        if self.big_gene_pred:
            starts += pl.col("start")
            genes = genes.with_columns(exon_starts=starts, exon_ends=starts + ends)
        return genes

    def _write(
        self, outputs: Outputs, root: Path, name: str, suffix: str, rows: pl.DataFrame
    ) -> None:
        file_name = f"{self.prefix}{name}.{self.assembly}.{suffix}{self.gz}"
        with open_output(outputs.path(root / self.assembly, file_name)) as file:
            distinct = rows.unique(maintain_order=True)
            distinct.write_csv(file, separator="\t", include_header=False, quote_style="never")
