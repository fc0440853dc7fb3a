"""The report of a chromatin segmentation."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from genohmm import cache
from genohmm.io.chromhmm_model import mark_probabilities
from genohmm.io.chromosomes import some
from genohmm.methods.chromatin.learning import LearnedStates
from genohmm.methods.chromatin.segmentation import Segmentation
from genohmm.report import chromatin_figures as figures
from genohmm.report.chromatin_options_page import option_sections
from genohmm.report.folder import OutputFolder
from genohmm.report.model_figures import plot_history
from genohmm.report.page import Section, write_page
from genohmm.report.state_count_page import choice_section

_TYPICAL_PROBABILITY = 0.3
_WEAK_PROBABILITY = 0.05


def write_report(result: Segmentation, folder: OutputFolder, first: Sequence[Section] = ()) -> None:
    """Write report.html, with any sections of the caller's `first`."""
    data, learned = result.data, isinstance(result, LearnedStates)
    origin = "learned from" if learned else "of a saved model, applied to"
    write_page(
        folder,
        title=f"{result.model.n_states} chromatin states",
        lead=f"States {origin} the marks of {some(data.cells)}. "
        f"Each {result.bin_size:,}-bp bin takes its most probable state.",
        facts={
            "Cell types": len(data.cells),
            "Marks": len(data.marks),
            "Bins": sum(map(len, data.sequences)),
            "Segments": sum(len(part.states) for part in result.chromosomes),
            "Log-likelihood": result.log_likelihood,
        },
        alerts=alerts_of(result),
        sections=[*first, _state_section(result), *model_sections(result)],
    )


def state_table(result: Segmentation) -> pl.DataFrame:
    """A row for each state: its marks, its extent and how sure its calls are."""
    states = {
        "colour": figures.state_colours(result),
        "State": result.names,
        "Typical marks": [_typical_marks(result, state) for state in range(len(result.names))],
        "Genome %": 100 * result.coverage(),
    }
    if isinstance(result, LearnedStates) and result.recurrence is not None:
        states["Recurrence"] = result.recurrence
    return pl.DataFrame(states).join(
        _extents(result), on="State", how="left", maintain_order="left"
    )


def _extents(result: Segmentation) -> pl.DataFrame:
    """Of the states that occur. A table of all segments would outgrow everything else."""
    count = result.model.n_states
    totals = np.zeros((3, count))
    for part in cache.paged(result.chromosomes):
        lengths = np.diff(part.borders)
        weights = None, lengths, lengths * part.probability
        totals += [np.bincount(part.states, each, count) for each in weights]
    segments, bases, probability = totals
    states, lengths = result.sampled_lengths()
    medians = pl.DataFrame({"state": states, "length": lengths}).group_by("state").median()
    median_of, seen = dict(medians.cast(pl.Int64).rows()), np.flatnonzero(segments).tolist()
    return pl.DataFrame(
        {
            "State": [result.names[state] for state in seen],
            "Segments": segments[seen].astype(np.int64),
            "Median length (bp)": [median_of.get(state) for state in seen],
            "Mean posterior": probability[seen] / bases[seen],
        }
    )


def _typical_marks(result: Segmentation, state: int) -> str:
    probs = mark_probabilities(result.model)[state]
    ranked = np.argsort(-probs, kind="stable")
    if _WEAK_PROBABILITY <= probs.max() < _TYPICAL_PROBABILITY:
        return f"weak {result.data.marks[ranked[0]]}"
    return some([result.data.marks[mark] for mark in ranked if probs[mark] >= _TYPICAL_PROBABILITY])


def alerts_of(result: Segmentation) -> list[str]:
    """What needs attention in any segmentation."""
    alerts = []
    if isinstance(result, LearnedStates) and not result.fit.converged:
        alerts.append("The fit stopped before it converged. See chromatin learn's --max-iter.")
    if unused := np.compress(result.coverage() == 0, result.names).tolist():
        alerts.append(f"No bin has {some(unused)} as its most probable state.")
    if missing := result.data.missing_marks():
        lacks = some([f"{cell} ({some(marks)})" for cell, marks in missing.items()])
        alerts.append(f"Some marks have no data, and count as missing rather than absent: {lacks}.")
    return alerts


def _state_section(result: Segmentation) -> Section:
    return Section(
        "States",
        f"Typical marks are those present in at least {_TYPICAL_PROBABILITY:.0%} of a state's "
        f"bins, the most frequent first; a weak one is in at least {_WEAK_PROBABILITY:.0%}. "
        "The mean posterior says how sure a state's calls are.",
        [state_table(result)],
    )


def model_sections(result: Segmentation) -> list[Section]:
    """The model, its segments and, if it was just learned, the fit."""
    step = "segment" if result.model.durations else "bin"
    sections = [
        Section(
            "Model",
            "Emissions are the probability of each mark in a bin of each state. Transitions are "
            f"the probability of each state in the next {step}.",
            [figures.emission_figure(result), figures.transition_figure(result)],
        ),
        *option_sections(result),
        Section(
            "Coverage and lengths",
            "Both axes are logarithmic. Dots are single cell types, where there are several. Boxes "
            "span the middle half of a state's segments, and their lines the middle 90%.",
            [figures.coverage_figure(result), figures.length_figure(result)],
        ),
        Section(
            "A stretch of the genome",
            "Dark bins carry the mark, and beige ones have no data. Beneath them are the states. "
            "The stretch is chosen for its many states, so it is busier than most.",
            [figures.stretch_figure(result)],
        ),
    ]
    if isinstance(result, LearnedStates):
        if result.choice is not None:
            sections.append(choice_section(result.choice))
        fit = result.fit
        ending = "converged" if fit.converged else "stopped before it converged"
        text = f"The course of the best start, which {ending}. BIC is {fit.bic:,.0f}."
        sections.append(Section("Fit", text, [plot_history(fit)]))
    return sections
