"""The output folder of `chromatin learn` and `chromatin segment`."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from genohmm import cache
from genohmm._core import tracks
from genohmm.io.bigwig import BigWigWriter
from genohmm.io.chromhmm_model import (
    fits_chromhmm,
    write_chromhmm_model,
    write_emissions,
    write_transitions,
)
from genohmm.methods.chromatin.learning import LearnedStates
from genohmm.methods.chromatin.segmentation import Segmentation, Segments
from genohmm.model.hmm import HMM
from genohmm.report.folder import OutputFolder

# Each open bigWig holds about ten temporary files, and macOS allows a process 256.
_TRACKS_AT_ONCE = 16
_POSTERIOR_DECIMALS = 4


def write_states(
    result: Segmentation,
    folder: OutputFolder,
    *,
    posteriors: bool = False,
    browser: bool = False,
    borders: bool = False,
) -> str:
    """Write the segments, the summary, the report, and the model if it was just learned."""
    headline = write_state_files(result, folder, posteriors=posteriors)
    if borders:
        from genohmm.report.chromatin_borders import sample_and_write_borders

        sample_and_write_borders(result, folder)
    if browser:
        from genohmm.report.chromatin_browser import write_browser_files

        write_browser_files(result, folder)
    if folder.wants_report:
        from genohmm.report.chromatin_page import write_report

        write_report(result, folder)
    return headline


def write_state_files(result: Segmentation, folder: OutputFolder, *, posteriors: bool) -> str:
    """All of `write_states` but the report."""
    data, states = result.data, result.model.n_states
    folder.protect(part.path for part in data.chromosomes if part.path)
    for cell in data.cells:
        _write_segments(folder.path(f"{cell}_{states}_segments.bed"), result, cell)
        if posteriors:
            _write_posteriors(folder, result, cell)
    bins = sum(map(len, data.sequences))
    folder.summary.update(
        log_likelihood=result.log_likelihood,
        states=states,
        marks=data.marks,
        missing_marks=data.missing_marks(),
        bin_size=result.bin_size,
        bins=bins,
        coverage={c: dict(zip(result.names, result.coverage(c), strict=True)) for c in data.cells},
    )
    if isinstance(result, LearnedStates):
        _write_fit(folder, result)
    return (
        f"{states} states on {bins:,} bins of {len(data.marks):,} marks in {len(data.cells):,} "
        f"cell type(s); log-likelihood {result.log_likelihood:,.1f}"
    )


def write_text_model(
    folder: OutputFolder, model: HMM, course: tuple[float, int], *subfolders: str
) -> None:
    """Write model_K.txt, emissions_K.txt and transitions_K.txt."""
    states = model.n_states
    write_chromhmm_model(folder.path(*subfolders, f"model_{states}.txt"), model, course)
    write_emissions(folder.path(*subfolders, f"emissions_{states}.txt"), model)
    write_transitions(folder.path(*subfolders, f"transitions_{states}.txt"), model)


def _write_fit(folder: OutputFolder, result: LearnedStates) -> None:
    fit, iterations = result.fit, len(result.fit.history) - 1
    result.model.save(folder.path("model.json"))
    if fits_chromhmm(result.model):
        write_text_model(folder, result.model, (result.log_likelihood, iterations))
    folder.summary.update(converged=fit.converged, iterations=iterations, aic=fit.aic, bic=fit.bic)
    if result.recurrence is not None:
        folder.summary["recurrence"] = dict(zip(result.names, result.recurrence, strict=True))
    if result.choice is not None:
        folder.summary["state_choice"] = result.choice.table()


def _write_segments(path: Path, result: Segmentation, cell: str) -> None:
    names = [" ".join(name.split()) for name in result.names]
    with path.open("wb") as file:
        for part in cache.paged(result.of_cell(cell)):
            scores = np.rint(1000 * part.probability).astype(np.uint16)
            file.write(tracks.bed_text(part.source.chrom, part.borders, part.states, scores, names))


def _write_posteriors(folder: OutputFolder, result: Segmentation, cell: str) -> None:
    parts: Sequence[Segments] = result.of_cell(cell)
    sizes = {p.source.chrom: result.data.sizes.get(p.source.chrom, p.borders[-1]) for p in parts}
    every_state = range(result.model.n_states)
    for first in every_state[::_TRACKS_AT_ONCE]:
        states = every_state[first : first + _TRACKS_AT_ONCE]
        with ExitStack() as stack:
            paths = (folder.path(f"posterior.{cell}_{result.names[s]}.bw") for s in states)
            writers = [stack.enter_context(BigWigWriter(path, sizes)) for path in paths]
            for part in cache.paged(parts):
                for block in result.model.posterior_blocks(part.source.observations, states=states):
                    start, step = block.start * result.bin_size, result.bin_size
                    for writer, column in zip(writers, block.values.T, strict=True):
                        rounded = column.round(_POSTERIOR_DECIMALS)
                        writer.add_bins(part.source.chrom, rounded, start=start, step=step)
