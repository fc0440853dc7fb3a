"""The files of `methylation call` and `methylation strands`."""

from functools import partial

from genohmm.io.intervals import POSTERIOR_SCORE, write_bed
from genohmm.methods.methylation.states import Methylation
from genohmm.report.folder import OutputFolder
from genohmm.report.meanwhile import meanwhile


def write_states(result: Methylation, folder: OutputFolder) -> str:
    """Write the segments, a posterior for each state, the model and the report."""
    # Two decimals let most neighbours share an interval, which makes the files much smaller.
    write_track = partial(result.loci.write_track, decimals=2)
    paths = [folder.path(f"posterior.{name}.bw") for name in result.names]
    tracks = [partial(write_track, *own) for own in zip(paths, result.posterior.T, strict=True)]
    with meanwhile(*tracks):
        write_bed(folder.path("segments.bed"), result.segments.with_columns(POSTERIOR_SCORE))
        result.fit.model.save(folder.path("model.json"))
        folder.summary.update(
            log_likelihood=result.log_likelihood,
            converged=result.fit.converged,
            sites=len(result.loci),
            order=result.order,
            states=result.levels,
        )
        if folder.wants_report:
            from genohmm.report.methylation_page import write_report

            write_report(result, folder)
    shares = (f"{share:.1%} {name}" for name, share in result.levels["state", "share"].rows())
    return f"Of {len(result.loci):,} sites: {', '.join(shares)}."
