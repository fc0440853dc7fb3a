"""Nucleosomes from the log ratios of a tiling array, with the paper's two-state chain."""

from dataclasses import asdict
from typing import NamedTuple

import numpy as np

from genohmm.errors import InputError
from genohmm.fit.constraints import Constraints
from genohmm.fit.em import fit_em
from genohmm.io.listed import File
from genohmm.methods.nucleosome.chains import paper_chain
from genohmm.methods.nucleosome.dyads import Called, Fitted
from genohmm.methods.nucleosome.maps import COVERED, FREE
from genohmm.methods.nucleosome.occupancy import Occupancy
from genohmm.methods.nucleosome.probe_model import ProbeModel, summarise
from genohmm.methods.nucleosome.signals import Ratios
from genohmm.methods.nucleosome.stretches import PROBE_STEP
from genohmm.model.checks import Floats
from genohmm.model.hsmm import HSMM
from genohmm.progress import Progress
from genohmm.ranges import Positions
from genohmm.signal.probes import run_lengths, usual_spacing
from genohmm.signal.regions import equal_runs, true_runs
from genohmm.signal.sampling import windows_of
from genohmm.signal.smoothing import bell_kernel, peaks, smoothed

_WIDEST_STEP = 75  # bases: two probes on a nucleosome
_BRIDGED = 1  # missing probes that do not split the sequence
_POSITIONED = 160  # bases: at most 8 of the paper's probes
_CLOSEST = 140
_SHORTEST_FREE = 50
_SMOOTHING = 30
_FITTED_PROBES = 50_000


class Grid(NamedTuple):
    """A chromosome's probes in equal steps, each with the mean of those that fall in it."""

    start: int
    step: int
    summaries: Floats  # from `summarise`
    has_data: np.ndarray  # false in gaps


def grids_of(path: File, ratios: Ratios) -> dict[str, Grid]:
    """Denser arrays are averaged to the paper's spacing, since their probes overlap heavily."""
    step = max(usual_spacing(ratios.table), PROBE_STEP)
    if step > _WIDEST_STEP:
        cause = f"its probes lie {step:,} bases apart; nucleosomes need at most {_WIDEST_STEP}"
        raise InputError.at(path, cause)
    # Arrays differ in their overall level.
    values = ratios.values - np.nanmedian(ratios.values, axis=0)
    borders = np.cumsum(run_lengths(ratios.table))[:-1]
    centres = np.split(ratios.table["start"].to_numpy(), borders)
    names = ratios.table["chrom"].gather(np.r_[0, borders])
    grids = {}
    for chrom, at, own in zip(names, centres, np.split(values, borders), strict=True):
        start = int(at[0]) - step // 2
        start += step * (start < 0)
        cells = ((at - start) // step).clip(0)
        sums, known = (
            np.column_stack([np.bincount(cells, column) for column in of(own).T])
            for of in (np.nan_to_num, np.isfinite)
        )
        summaries = summarise(sums / np.where(known, known, np.nan))
        has_data = summaries[:, 0] > 0
        gaps = true_runs(~has_data)
        has_data[gaps.select(gaps.lengths <= _BRIDGED).positions()] = True
        if summaries[:, 0].any():
            grids[chrom] = Grid(start, step, summaries, has_data)
    return grids


def fit_probes(path: File, grids: list[Grid], seed: int, progress: Progress) -> Fitted:
    """The probe model and the durations, by EM on a sample of the probes."""
    parts = [g.summaries[a:b] for g in grids for a, b in zip(*true_runs(g.has_data), strict=True)]
    sample = windows_of(parts, _FITTED_PROBES, seed)
    counts, means, _ = np.concatenate(sample).T
    variance = float(means[counts > 0].var())
    if variance < 1e-20:
        raise InputError.at(path, "the signal is constant, so it shows no nucleosome")
    levels = np.quantile(means[counts > 0], [0.15, 0.65]) + np.sqrt(variance) * np.array(
        [-0.1, 0.1]
    )
    emission = ProbeModel(tuple(levels.tolist()), variance / 4, 1.0, 1e-4 * variance)
    fit = fit_em(
        paper_chain(emission, grids[0].step),
        sample,
        max_iter=500,
        tol=1e-5 * len(means),
        constraints=Constraints(fixed=["start", "transitions"]),
        progress=lambda share, _: progress("Fitting the probes", share),
    )
    if fit.model.emission.means[FREE] >= fit.model.emission.means[COVERED]:
        cause = "nucleosome-sized runs have the lower values; ratios must be nucleosomal over naked"
        raise InputError.at(path, cause)
    facts: dict[str, object] = {"probe_model": asdict(fit.model.emission)}
    return Fitted(fit.model, fit.log_likelihood, fit.converged, facts)


def call_chromosome(chain: HSMM, grid: Grid) -> Called:
    """A short run of the best path is one nucleosome; a longer has a fuzzy one at each peak."""
    start, step, summaries, has_data = grid
    parts = true_runs(has_data)
    data = chain.prepare(summaries[has_data], parts.lengths)
    states, posterior = np.full(len(has_data), -1), np.full(len(has_data), np.nan)
    states[has_data] = chain.viterbi(data).states
    posterior[has_data] = chain.posterior(data, states=[COVERED])[:, 0]

    runs = equal_runs(states)
    kinds, bases = states[runs.first], step * runs.lengths
    short = runs.select((kinds == COVERED) & (bases <= _POSITIONED) & (bases >= _WIDEST_STEP))
    inside_long = np.repeat((kinds == COVERED) & (bases > _POSITIONED), runs.lengths)
    measured, kernel = summaries[:, 0] > 0, bell_kernel(_SMOOTHING / step)
    level = smoothed(summaries[:, 1], kernel) / np.maximum(smoothed(measured, kernel), 1e-9)
    tops = peaks(np.where(inside_long, level, -np.inf), -np.inf, -(-_CLOSEST // step))
    cells = np.r_[(short.first + short.stop) / 2, tops + 0.5 + _vertex(level, tops)]
    order = np.argsort(cells)
    free = runs.select((kinds == FREE) & (bases >= _SHORTEST_FREE))
    return Called(
        (start + step * cells[order]).astype(np.int64),
        order < len(short.first),
        np.r_[short.mean(posterior), posterior[tops]][order],
        start + step * np.column_stack(free),
        1 - free.mean(posterior),
        Occupancy(start, step, posterior.astype(np.float32)),
        Occupancy(start, step, np.where(measured, summaries[:, 1], np.nan).astype(np.float32)),
    )


def _vertex(heights: Floats, tops: Positions) -> Floats:
    """How far from each top the parabola through it and its neighbours peaks."""
    before, at, after = (heights.take(tops + side, mode="clip") for side in (-1, 0, 1))
    shifts: Floats = (after - before) / (2 * np.maximum(2 * at - before - after, 1e-12))
    return shifts.clip(-0.5, 0.5)
