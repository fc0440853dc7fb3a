"""Where genes start and end, and the windows around those sites."""

from collections.abc import Mapping
from typing import Any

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


def nearest_genes(regions: pl.DataFrame, genes: pl.DataFrame) -> pl.DataFrame:
    """Sorted `regions`, each with the name of the nearest `gene` and the bases between the two."""
    start, end = pl.col("start"), pl.col("end")
    genes = genes.sort("chrom", "start").select("chrom", "name", opens=start, closes=end)
    # Of the genes that open before a region ends, the nearest is the one that reaches furthest.
    reaching = genes.filter(pl.col("closes") == pl.col("closes").cum_max().over("chrom"))
    near: dict[str, Any] = {"left_on": "last", "right_on": "opens", "by": "chrom"}
    keyed = regions.select("chrom", "start", "end", last=end - 1)
    before = keyed.join_asof(reaching, check_sortedness=False, **near)
    after = keyed.join_asof(genes, strategy="forward", check_sortedness=False, **near)
    back, on = (before["start"] - before["closes"]).clip(0), (after["opens"] - after["end"]).clip(0)
    is_after = (on < back).fill_null(back.is_null())
    return regions.with_columns(
        gene=after["name"].zip_with(is_after, before["name"]), distance=on.zip_with(is_after, back)
    )


def window_name(flank: int) -> str:
    """`2kb` or `500bp`."""
    return f"{flank}bp" if flank % 1000 else f"{flank // 1000}kb"


def _sites(genes: pl.DataFrame, at_end: pl.Expr) -> pl.DataFrame:
    position = pl.when(at_end).then(pl.col("end") - 1).otherwise("start")
    return genes.select("chrom", position.alias("position"), "strand")
