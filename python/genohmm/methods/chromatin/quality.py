"""Whether each mark of each sample was enriched, and sequenced deeply enough."""

import numpy as np
import polars as pl

from genohmm.io.bin_tables import MISSING
from genohmm.methods.chromatin.binarization import Binarization
from genohmm.methods.chromatin.roles import Role, role_of

LEAST_READS_PER_KB = 1.0
"""About three million reads on a human genome."""
LEAST_PERCENT_ENRICHED = 2.0
SHALLOWER_FOLD = 3


def mark_quality(binned: Binarization) -> pl.DataFrame:
    """For each `sample` and `mark`: `reads`, `reads_per_kb` sequenced, `percent_of_bins` that are
    present, `percent_of_reads` in those, and a `verdict`: good, shallow, failed or control."""
    unsequenced = dict.fromkeys(binned.marks["sample"], 0)
    for part in binned.tables:
        if (mask := binned.unsequenced.get((part.cell, part.chromosome))) is not None:
            # Blacklisted bins are neither present nor absent, so they are already left out.
            known = np.any([calls != MISSING for calls in part.columns.values()], axis=0)
            unsequenced[part.cell] += int((mask & known).sum())
    bins = pl.col("present") + pl.col("absent") - pl.col("sample").replace_strict(unsequenced)
    reads = pl.when(pl.col("kind") == "reads").then(pl.col("reads") - pl.col("blacklisted"))
    depth, enriched = pl.col("reads_per_kb"), pl.col("percent_of_reads")
    controls = [mark for mark in binned.marks["mark"] if role_of(mark) == Role.CONTROL]
    is_shallower = SHALLOWER_FOLD * depth < depth.max().over("mark")
    verdict = (
        pl.when(pl.col("mark").is_in(controls))
        .then(pl.lit("control"))
        # Too few reads hide any enrichment.
        .when(depth < LEAST_READS_PER_KB)
        .then(pl.lit("shallow"))
        .when((enriched < LEAST_PERCENT_ENRICHED) | (pl.col("percent_of_bins") == 0))
        .then(pl.lit("failed"))
        .when(is_shallower)
        .then(pl.lit("shallow"))
        .otherwise(pl.lit("good"))
    )
    table = binned.marks.select(
        "sample",
        "mark",
        reads=reads,
        reads_per_kb=1000 * reads / (bins * binned.bin_size),
        percent_of_bins=100 * pl.col("present") / bins,
        percent_of_reads=100 * pl.col("in_present_bins") / reads,
    )
    return table.fill_nan(None).with_columns(verdict=verdict)


def complaints(quality: pl.DataFrame) -> list[str]:
    """A sentence for each mark that failed or is shallow."""
    sentences = []
    for row in quality.iter_rows(named=True):
        mark = f"{row['mark']} of {row['sample']}"
        if row["verdict"] == "failed":
            sentences.append(
                f"{mark} seems to have failed: {row['percent_of_reads'] or 0:.1f}% of its reads "
                "are in enriched bins. States that rest on it will be missed."
            )
        elif row["verdict"] == "shallow":
            is_low = row["reads_per_kb"] < LEAST_READS_PER_KB
            beside = "" if is_low else ", far fewer than in another sample"
            sentences.append(
                f"{mark} is shallow: {row['reads_per_kb']:.2g} reads a kb{beside}. "
                "Its weaker regions will look unmarked."
            )
    return sentences
