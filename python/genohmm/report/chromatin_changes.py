"""The output folder of `chromatin changes`."""

import polars as pl

from genohmm.io.intervals import POSTERIOR_SCORE, write_bed
from genohmm.io.tables import write_table
from genohmm.methods.chromatin.state_changes import Changes
from genohmm.report.folder import OutputFolder


def write_changes(result: Changes, folder: OutputFolder) -> str:
    """Write changes.tsv, and the same regions as segments.bed."""
    regions = result.regions
    write_table(folder.path("changes.tsv"), regions)
    name = pl.format("{}>{}", "state_A", "state_B").alias("name")
    write_bed(folder.path("segments.bed"), regions.with_columns(name, POSTERIOR_SCORE))
    folder.summary.update(
        sides=result.sides,
        marks=result.marks,
        regions=regions.height,
        compared_bases=result.bases,
        changed_share=result.changed_share,
        flows=result.flows(),
    )
    if folder.wants_report:
        from genohmm.report.chromatin_changes_page import write_report

        write_report(result, folder)
    return (
        f"{regions.height:,} region(s) differ between {' and '.join(result.sides)}: "
        f"{result.changed_share:.3%} of the compared bins."
    )
