"""Enriched regions of a tiling array."""

import warnings

import numpy as np
from numpy.typing import NDArray

from genohmm.errors import FitWarning, InputError
from genohmm.fit.constraints import Constraints
from genohmm.fit.em import Fit, fit_em
from genohmm.fit.prior import Prior
from genohmm.io.listed import File
from genohmm.io.loci import Loci
from genohmm.io.probes import read_probes
from genohmm.methods.chip.arrays import contrast, is_raw
from genohmm.methods.chip.paper import Recipe, probe_scores
from genohmm.methods.chip.peaks import Candidates, Peaks, judged
from genohmm.model.checks import Floats
from genohmm.model.emissions.continuous import Logistic
from genohmm.model.hmm import HMM
from genohmm.progress import Progress
from genohmm.signal.discoveries import discovery_rates, expected_false
from genohmm.signal.distances import chain_positions
from genohmm.signal.probes import probe_loci, unstranded, without_nearby_copies
from genohmm.signal.regions import Runs, true_runs
from genohmm.signal.sampling import sample_windows

_FEWEST_PROBES = 20
_TRAINING_PROBES = 250_000
_SCALE = 0.6745 / np.log(3)  # of the logistic distribution with the quartiles of N(0, 1)
_STRONG = 2.5  # times the least effect
_SITE_BASES, _BASES_BETWEEN_SITES = 500, 100_000  # what the prior expects
_CERTAIN = 0.95
_SUMMIT_PROBES = 5


def call_probes(
    path: File,
    treatment: list[str],
    control: list[str],
    mismatch: list[str],
    *,
    paper: Recipe | None,
    effect: float,
    repeat_distance: int,
    max_fdr: float,
    seed: int,
    progress: Progress,
) -> Peaks:
    progress("Reading", 0)
    arrays, treated = len(treatment) + len(control), len(treatment)
    if mismatch and (paper is None or len(mismatch) != arrays):
        raise InputError("mismatch is for the paper's method, and needs a column for each array")
    given = read_probes(path, treatment + control + mismatch)
    probes = unstranded(without_nearby_copies(given, repeat_distance))
    loci, values = probe_loci(probes.table), probes.values[:, :arrays]
    missing = np.bincount(np.flatnonzero(np.isnan(values)) % arrays, minlength=1)
    if len(values) - missing.max() < _FEWEST_PROBES:
        raise InputError.at(path, f"each array needs at least {_FEWEST_PROBES} probes with a value")

    progress("Fitting", 0)
    raw = is_raw(values)
    difference, z = contrast(np.log2(values.clip(1)) if raw else values, treated)
    if paper is None:
        positions = chain_positions(loci.starts, loci.width)
        with warnings.catch_warnings(action="ignore", category=FitWarning):  # of unused states
            fit = _fit(z, loci, positions, effect, seed)
        model, converged = fit.model, fit.converged
        posterior, runs, score = _enriched(model, z, loci, positions)
        mirrored = _enriched(model, -z, loci, positions)[1]
    else:
        scores = probe_scores(values - probes.values[:, arrays:] if mismatch else values, treated)
        model, converged = paper.model(len(loci)), True
        posterior, score = paper.smooth(scores[:, :treated], loci.lengths)
        runs = paper.runs(posterior, scores[:, treated:], loci)
        opposite = paper.smooth(-scores[:, :treated], loci.lengths)[0]
        mirrored = paper.runs(opposite, -scores[:, treated:], loci)

    found = _candidates(runs, mirrored, loci, posterior, difference, z)
    details = {
        "probes": len(probes),
        "repeated_probes": len(given) - len(probes),
        "probe_spacing": loci.width,
        "took_logarithms": raw,
        "depleted_regions": len(mirrored.first),
    }
    regions = judged(found, loci, posterior, max_fdr)
    return Peaks(*regions, loci, posterior, difference, None, model, score, converged, details)


def _fit(z: Floats, loci: Loci, positions: NDArray[np.int64], effect: float, seed: int) -> Fit[HMM]:
    """Learns only how common and how long regions are: free emissions would follow any bump.

    Logistic tails of one scale bound what a single probe can say.
    """
    site, between = max(_SITE_BASES / loci.width, 3), max(_BASES_BETWEEN_SITES / loci.width, 100)
    counts = np.array([[between, 0.5, 0.5], [0.5, site, 0.5], [0.5, 0.5, site]])
    model = HMM(
        counts[0] / counts[0].sum(),
        counts / counts.sum(axis=1, keepdims=True),
        Logistic([0, effect, _STRONG * effect], [_SCALE] * 3),
        names=("background", "enriched", "strongly_enriched"),
        labels=[0, 1, 1],
        metadata={"bases_a_step": loci.width},
    )
    windows = sample_windows(loci.lengths, _TRAINING_PROBES, seed)
    chosen = windows.positions()
    return fit_em(
        model,
        z[chosen],
        tol=0.01,
        lengths=windows.lengths,
        positions=positions[chosen],
        constraints=Constraints(fixed=["start", "emission"]),
        prior=Prior(transitions=counts),
    )


def _enriched(
    model: HMM, z: Floats, loci: Loci, positions: NDArray[np.int64]
) -> tuple[Floats, Runs, float]:
    classes, score = model.smooth(z, loci.lengths, positions=positions)
    posterior = np.ascontiguousarray(classes[:, 1])
    runs = true_runs(posterior > 0.5, loci.unbroken)
    is_sure = (runs.reduce(np.maximum, posterior) > _CERTAIN) & (runs.lengths > 1)
    return posterior, runs.select(is_sure), score


def _candidates(
    runs: Runs, mirrored: Runs, loci: Loci, posterior: Floats, difference: Floats, z: Floats
) -> Candidates:
    """Noise goes both ways, so the regions of the mirrored signal tell how many are false."""
    difference, z = np.nan_to_num(difference), np.nan_to_num(z)
    scores, decoys = (r.reduce(np.add, z) / np.sqrt(r.lengths) for r in (runs, mirrored))
    as_high = np.searchsorted(np.sort(decoys), -scores, "right")
    # No decoy is no proof: the model's own doubts are the least that can be false.
    doubts = expected_false(scores, runs.reduce(np.maximum, posterior))
    smoothed = np.convolve(difference, np.bartlett(_SUMMIT_PROBES + 2), "same")
    return Candidates(
        runs,
        loci.starts[runs.summits(smoothed)],
        2 ** runs.mean(difference),
        scores,
        discovery_rates(scores, np.maximum(as_high, doubts)),
    )
