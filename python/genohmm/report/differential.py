"""The files of `diff call`."""

from functools import partial

import polars as pl

from genohmm.io.intervals import POSTERIOR_SCORE, write_bed
from genohmm.io.tables import write_table
from genohmm.methods.differential import STATES, Differences
from genohmm.report.folder import OutputFolder
from genohmm.report.meanwhile import meanwhile


def write_call(result: Differences, folder: OutputFolder) -> str:
    """Write the regions, a posterior for each direction, the model and the report."""
    libraries, regions = result.libraries, result.regions
    folder.protect(libraries.paths)
    write_bed(folder.path("segments.bed"), regions.with_columns(POSTERIOR_SCORE, name="direction"))
    write_table(
        folder.path("regions.tsv"), regions.with_columns(pl.col(pl.Float64).round_sig_figs(5))
    )
    tracks = [
        partial(libraries.loci.write_track, folder.path(f"posterior.{name}.bw"), posterior)
        for name, posterior in zip(STATES[1:], result.posterior.T[1:], strict=True)
    ]
    result.fit.model.save(folder.path("model.json"))
    found = {name: int((regions["direction"] == name).sum()) for name in STATES[1:]}
    folder.summary.update(
        log_likelihood=result.log_likelihood,
        converged=result.fit.converged,
        regions=found,
        tau=result.tau,
        bin_size=libraries.loci.width,
        dispersion=result.dispersion,
        scale_factors=dict(zip("AB", result.scales, strict=True)),
        libraries=result.depths,
    )
    with meanwhile(*tracks):
        if folder.wants_report:
            from genohmm.report.differential_page import write_report

            write_report(result, folder)
    return "Found {higher_in_A:,} regions higher in A and {higher_in_B:,} in B.".format_map(found)
