"""Where genes start and end, and the windows around those sites."""

from collections.abc import Mapping

import polars as pl


def gene_starts(genes: pl.DataFrame) -> pl.DataFrame:
    """`chrom`, `position` and `strand` of each interval's first transcribed base."""
    return _sites(genes, pl.col("strand") == "-")


def gene_ends(genes: pl.DataFrame) -> pl.DataFrame:
    """`chrom`, `position` and `strand` of each interval's last transcribed base."""
    return _sites(genes, pl.col("strand") != "-")


def around(sites: pl.DataFrame, flank: int, sizes: Mapping[str, int] | None = None) -> pl.DataFrame:
    """Each site with `flank` bases on both sides, cut at the ends of its chromosome."""
    position = pl.col("position")
    length = pl.col("chrom").replace_strict(dict(sizes), return_dtype=pl.Int64) if sizes else None
    end = (position + flank + 1).clip(0, length)
    return sites.select("chrom", start=(position - flank).clip(0), end=end)


def window_name(flank: int) -> str:
    """`2kb` or `500bp`."""
    return f"{flank}bp" if flank % 1000 else f"{flank // 1000}kb"


def _sites(genes: pl.DataFrame, at_end: pl.Expr) -> pl.DataFrame:
    position = pl.when(at_end).then(pl.col("end") - 1).otherwise("start")
    return genes.select("chrom", position.alias("position"), "strand")
