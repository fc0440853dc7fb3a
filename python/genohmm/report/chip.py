"""The files of `chip call`."""

from functools import partial

import polars as pl

from genohmm.io.intervals import POSTERIOR_SCORE, write_bed
from genohmm.io.tables import write_table
from genohmm.methods.chip import Peaks
from genohmm.report.folder import OutputFolder
from genohmm.report.meanwhile import meanwhile


def write_call(result: Peaks, folder: OutputFolder) -> str:
    """Write the regions, the posterior of enrichment, the model and the report."""
    regions = result.regions
    folder.protect(library["file"] for library in result.details.get("libraries", ()))
    write_bed(
        folder.path("segments.bed"), regions.with_columns(POSTERIOR_SCORE, name=pl.lit("enriched"))
    )
    for name, table in (("regions.tsv", regions), ("rejected.tsv", result.rejected)):
        write_table(folder.path(name), table.with_columns(pl.col(pl.Float64).round_sig_figs(5)))
    result.model.save(folder.path("model.json"))
    folder.summary.update(
        log_likelihood=result.log_likelihood,
        converged=result.converged,
        regions=regions.height,
        rejected_regions=result.rejected.height,
        **result.details,
    )
    with meanwhile(partial(result.loci.write_track, folder.path("posterior.bw"), result.posterior)):
        if folder.wants_report:
            from genohmm.report.chip_page import write_report

            write_report(result, folder)
    return f"Found {regions.height:,} enriched regions."
