"""`chip call`."""

from typing import Literal

from genohmm.errors import InputError
from genohmm.io.frames import takes_tables
from genohmm.io.libraries import read_libraries
from genohmm.io.listed import File, Listed, listed
from genohmm.io.reads import Counting
from genohmm.methods.chip.paper import Recipe
from genohmm.methods.chip.peaks import Peaks
from genohmm.methods.chip.probes import call_probes
from genohmm.methods.chip.reads import call_reads
from genohmm.model.checks import number, one_of, whole_number
from genohmm.progress import Progress, silent

_NARROW_BIN, _BROAD_BIN = 200, 1000
# With four peaks on an array, a single bump in its control is already a rate of a quarter.
_PROBE_FDR, _READ_FDR = 0.25, 0.01


@takes_tables
def call(
    probes: File | None = None,
    *,
    treatment: Listed,
    control: Listed = (),
    method: Literal["default", "paper"] = "default",
    max_fdr: float | None = None,
    effect: float = 2.0,
    repeat_distance: int = 1000,
    broad: bool = False,
    min_fold: float = 2.0,
    bin_size: int | None = None,
    shift: int = 100,
    center: bool = False,
    deduplicate: bool = False,
    min_mapq: int = 0,
    chrom_sizes: File | None = None,
    sites: float | None = None,
    spread: float = 1.5,
    control_log_odds: float = -15.0,
    mismatch: Listed = (),
    seed: int = 1,
    progress: Progress = silent,
) -> Peaks:
    """Find where the `treatment` is enriched over the `control`.

    They name columns of the table `probes` or, without one, files of reads or bin counts.
    """
    number("effect", effect, 0.1, 100)
    number("spread", spread, 0.1, 100)
    number("min_fold", min_fold, 1.1, 1000)
    number("control_log_odds", control_log_odds, -500, 500)
    whole_number("repeat_distance", repeat_distance, 0)
    is_paper = one_of("method", method, ("default", "paper")) == "paper"
    paper = Recipe(sites, effect, spread, control_log_odds) if is_paper else None
    if max_fdr is None:
        max_fdr = 1 if is_paper else _READ_FDR if probes is None else _PROBE_FDR
    number("max_fdr", max_fdr, 0, 1)
    treated, controls = listed(treatment), listed(control)
    if not treated:
        raise InputError("the treatment names no column or file")
    if probes is not None:
        return call_probes(
            probes,
            treated,
            controls,
            listed(mismatch),
            paper=paper,
            effect=effect,
            repeat_distance=repeat_distance,
            max_fdr=max_fdr,
            seed=seed,
            progress=progress,
        )

    progress("Reading", 0)
    usual = _BROAD_BIN if broad else _NARROW_BIN
    counting = Counting(
        bin_size=usual if bin_size is None else bin_size,
        place="center" if center else "shifted",
        shift=shift,
        deduplicate=deduplicate,
        min_mapq=min_mapq,
    )
    samples = [treated, controls] if controls else [treated]
    libraries = read_libraries(samples, counting, broad or bin_size is not None, chrom_sizes)
    progress("Fitting", 0)
    return call_reads(libraries, paper=paper, min_fold=min_fold, max_fdr=max_fdr, seed=seed)
