"""A simulated genome's chromosomes, and the files that are written about them."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from genohmm.model.checks import whole_number

_SMALLEST, _LARGEST = 50_000, 10**10


class Simulation:
    """A genome of `bases` bases, in 2 to 24 chromosomes. `path` says where a file's name leads."""

    def __init__(self, path: Callable[..., Path], bases: int, seed: int = 1) -> None:
        whole_number("size", bases, _SMALLEST, _LARGEST)
        count = min(2 + bases // 10**7, 24)
        self.sizes = {f"chr{n + 1}": bases // count // 1000 * 1000 for n in range(count)}
        self.rng = np.random.default_rng(seed)
        self.path = path
        self._begun: set[str] = set()
        self.append("chrom.sizes", pl.DataFrame(list(self.sizes.items()), orient="row"))

    def seed(self) -> int:
        """A new seed, for a model's own simulator."""
        return int(self.rng.integers(2**63))

    def append(self, name: str, rows: pl.DataFrame) -> None:
        """Add rows to a file of tab-separated values. Only a .tsv file gets a header."""
        is_new = name not in self._begun
        self._begun.add(name)
        with self.path(name).open("wb" if is_new else "ab") as file:
            rows.write_csv(
                file,
                separator="\t",
                include_header=is_new and name.endswith(".tsv"),
                float_precision=4,
                quote_style="never",
            )

    def append_reads(self, name: str, chrom: str, counts: NDArray[np.int64], step: int) -> None:
        """Add BED reads of 50 bases, from fragments of 200 with `counts` middles in each bin."""
        middles = step * np.repeat(np.arange(len(counts)), counts)
        middles += self.rng.integers(0, step, len(middles))
        middles = np.sort(middles).clip(100, self.sizes[chrom] - 100)
        is_forward = self.rng.integers(0, 2, len(middles))
        starts = np.where(is_forward, middles - 100, middles + 50)
        strands = pl.Series(["-", "+"]).gather(is_forward)
        reads = intervals(chrom, starts, starts + 50)
        self.append(name, reads.with_columns(name=pl.lit("."), score=0, strand=strands))

    def append_exons(self, exons: pl.DataFrame) -> None:
        """Add `intervals` with a `gene` and a `strand` to genes.gtf."""
        name = pl.format("{}_g{}", "chrom", "gene")
        rows = exons.select(
            "chrom",
            source=pl.lit("simulated"),
            feature=pl.lit("exon"),
            start=pl.col("start") + 1,
            end="end",
            score=pl.lit("."),
            strand="strand",
            frame=pl.lit("."),
            attributes=pl.format('gene_id "{}"; transcript_id "{}.1";', name, name),
        )
        self.append("genes.gtf", rows)

    def scatter(self, chrom: str, every: int, length: int, step: int = 1) -> NDArray[np.int64]:
        """The starts of disjoint regions, one for `every` bases, at multiples of `step`."""
        every = min(every, self.sizes[chrom])
        slots = every * np.arange(self.sizes[chrom] // every)
        return (slots + self.rng.integers(step, every - length, len(slots))) // step * step


def intervals(chrom: str, starts: ArrayLike, ends: ArrayLike) -> pl.DataFrame:
    """The first three columns of a BED file."""
    table = pl.DataFrame({"start": np.asarray(starts, np.int64), "end": np.asarray(ends, np.int64)})
    return table.select(pl.repeat(chrom, pl.len()).alias("chrom"), pl.all())


def is_within(
    positions: NDArray[np.int64], starts: NDArray[np.int64], ends: NDArray[np.int64]
) -> NDArray[np.bool_]:
    """Which positions lie in one of some sorted, disjoint intervals."""
    borders = np.column_stack([starts, ends]).ravel()
    return (np.searchsorted(borders, positions, "right") % 2).astype(np.bool_)
