"""The reports of the nucleosome commands."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from genohmm import cache
from genohmm.methods.nucleosome.combined import Combination
from genohmm.methods.nucleosome.evaluation import LEVELS
from genohmm.methods.nucleosome.occupancy import STATES, Occupancy, segments_of
from genohmm.methods.nucleosome.paper import Components
from genohmm.methods.nucleosome.stretches import PROBE_STEP
from genohmm.report.folder import OutputFolder
from genohmm.report.nucleosome_figures import (
    STRETCH,
    lengths_figure,
    profile_figure,
    roc_figure,
    stretch_figure,
    words_figure,
)
from genohmm.report.page import Section, write_page

if TYPE_CHECKING:
    from genohmm.methods.nucleosome import Calls, Evaluation, Prediction, Trained

_POSTERIOR = "P(nucleosome)"
_SHORTER = {
    "predicted_nucleosome_share": "called covered",
    "true_nucleosome_share": "truly covered",
}
_RUNS = ("Free regions", "Nucleosomal runs")


def calls_figure(result: Calls) -> Figure:
    """The signal, the posterior and the calls, in the middle of the longest chromosome's data."""
    chrom, start = _typical_place(result.occupancy)
    signal = "Log ratio" if result.facts["kind"] == "ratios" else "Fragment midpoints"
    lines = {signal: result.signal[chrom], _POSTERIOR: result.occupancy[chrom]}
    return stretch_figure(chrom, start, lines, _by_kind(result) | {"depleted": result.depleted})


def prediction_figure(result: Prediction) -> Figure:
    """The posterior and the segments, in the middle of the longest chromosome."""
    chrom, start = _typical_place(result.occupancy)
    segments = result.segments_on(chrom)
    rows = {name: segments.filter(name=name) for name in STATES[::-1]}
    return stretch_figure(chrom, start, {_POSTERIOR: result.occupancy[chrom]}, rows)


def _by_kind(result: Calls) -> dict[str, pl.DataFrame]:
    return {name: result.nucleosomes.filter(name=name) for name in ("positioned", "fuzzy")}


def write_calls_page(result: Calls, folder: OutputFolder) -> None:
    distances = result.nucleosomes.select(pl.col("dyad").diff().over("chrom"))["dyad"].drop_nulls()
    write_page(
        folder,
        title="Nucleosome calls",
        lead="segments.bed has a row for each nucleosome, centred on its dyad. "
        "depleted.bed has the free regions.",
        facts={
            "Signal": result.facts["kind"],
            **{name.capitalize(): table.height for name, table in _by_kind(result).items()},
            "Free regions": result.depleted.height,
            "Median spacing": distances.median(),
        },
        alerts=[] if result.converged else ["The fit did not converge; is this nucleosome data?"],
        sections=[
            Section(
                "A stretch of the genome",
                "The middle of the longest chromosome's data.",
                [calls_figure(result)],
            ),
            Section(
                "Lengths",
                "The commonest distance between dyads is the repeat length: about 165 bases in "
                "budding yeast, and 185 to 200 in most human cells.",
                [
                    lengths_figure({"Neighbours": distances.to_numpy()}, "From dyad to dyad", 5),
                    lengths_figure({"Called": _lengths(result.depleted)}, _RUNS[0], PROBE_STEP),
                ],
            ),
        ],
    )


def write_trained_page(result: Trained, folder: OutputFolder) -> None:
    write_page(
        folder,
        title="A model of nucleosome occupancy",
        lead="Apply model.json with `genohmm nucleosome predict`. This page shows what it learned; "
        "`genohmm nucleosome evaluate` measures its accuracy.",
        facts={
            "Method": "paper" if result.components else "default",
            "Training probes": result.probes,
            "Covariates": result.covariates or None,
        },
        sections=[
            *_model_sections(result, result.components),
            _lengths_section({"Map": result.lengths}),
        ],
    )


def write_prediction_page(result: Prediction, folder: OutputFolder, sample: pl.DataFrame) -> None:
    """`sample` has all the segments, or those of a large genome at even steps."""
    sections = [
        Section(
            "A stretch of the genome",
            "The middle of the longest chromosome.",
            [prediction_figure(result)],
        ),
        _lengths_section({"Predicted": _run_lengths(sample)}),
    ]
    if result.draws:
        text = "Drawn by Gibbs sampling on this sequence. R-hat is near 1 if the two chains agree."
        sections.append(Section("Start and durations", text, [result.drawn_parameters]))
    write_page(
        folder,
        title="Predicted nucleosome occupancy",
        lead="posterior.bw is P(nucleosome), and segments.bed the more probable state.",
        facts={
            "Bases": folder.summary["bases"],
            "Free regions": folder.summary["depleted_regions"],
        },
        alerts=[] if folder.summary["converged"] else ["The Gibbs chains differ: raise --draws."],
        sections=sections,
    )


def write_evaluation_page(result: Evaluation, folder: OutputFolder) -> None:
    truth = result.by_chromosome(np.where(result.truth < 0, np.nan, result.truth))
    mapped = segments_of(truth, result.sizes)
    chrom, start = _typical_place(truth)
    rows = {
        "predicted nucleosome": result.segments.filter(name=STATES[1]),
        "truly free": mapped.filter(name=STATES[0]),
    }
    curves = [
        roc_figure({m: roc for m in result.scores if (roc := result.roc(m, level))}, f"By {level}")
        for level in LEVELS
    ]
    write_page(
        folder,
        title="Accuracy of nucleosome prediction",
        lead="Every score comes from a model that was trained on other DNA. "
        "A probe is 50 bases, labelled at its centre; one starts every 20.",
        facts={
            "AUC": result.auc,
            "Plain logistic AUC": folder.summary["baseline_auc"],
            "Held-out probes": folder.summary["scored_probes"],
        },
        sections=[
            Section("ROC curves", "A 131-bp window is the mean of five probes.", curves),
            Section(
                "Calls",
                "Sensitivity is the share of free DNA that is called free, and specificity the "
                "share of nucleosomal DNA that is called nucleosomal. Probabilities are cut at a "
                "half; any other track where it calls as much DNA free as truly is.",
                [result.metrics.rename(_SHORTER)],
            ),
            Section("Agreement", "How two methods call the 131-bp windows.", [result.agreement]),
            Section(
                "A stretch beside the truth",
                "The middle of the longest chromosome's map.",
                [stretch_figure(chrom, start, {_POSTERIOR: result.occupancy[chrom]}, rows)],
            ),
            _lengths_section(
                {"Predicted": _run_lengths(result.segments), "Map": _run_lengths(mapped)}
            ),
            *_model_sections(result.trained, result.components),
        ],
    )


def _model_sections(trained: Trained, components: Components | None) -> list[Section]:
    sections, recipe = [], trained.predictor.recipe
    if isinstance(recipe, Combination):
        text = "A word and its reverse complement share a weight."
        profile = [profile_figure(recipe.profile)] if recipe.profile else []
        sections.append(Section("What the model learned", text, [words_figure(recipe), *profile]))
    if components:
        text = (
            f"These explain {components.explained.sum():.1%} of the variance of the 340 word "
            "counts. A positive z favours nucleosomes. The p values take the probes as "
            "independent, though they overlap, so they are too small."
        )
        sections.append(
            Section("Principal components", text, [components.table(trained.covariates)])
        )
    return sections


def _lengths_section(lengths: Mapping[str, list[np.ndarray]]) -> Section:
    figures = [
        lengths_figure({name: own[state] for name, own in lengths.items()}, title, PROBE_STEP)
        for state, title in enumerate(_RUNS)
    ]
    return Section("Lengths", "Nucleosomes with no free DNA between them make one run.", figures)


def _run_lengths(segments: pl.DataFrame) -> list[np.ndarray]:
    return [_lengths(segments.filter(name=state)) for state in STATES]


def _lengths(intervals: pl.DataFrame) -> np.ndarray:
    return (intervals["end"] - intervals["start"]).to_numpy()


def _typical_place(tracks: Mapping[str, Occupancy]) -> tuple[str, int]:
    chrom = max(
        cache.paged(tracks), key=lambda name: np.count_nonzero(~np.isnan(tracks[name].values))
    )
    start, step, values = tracks[chrom]
    stride = len(values) // 100_000 + 1
    known = np.flatnonzero(~np.isnan(values[::stride]))
    middle = start + step * stride * int(known[len(known) // 2]) if len(known) else start
    return chrom, max(middle - STRETCH // 2, 0)
