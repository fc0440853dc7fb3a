"""The reports of `chromatin select` and `chromatin compare`."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from genohmm.methods.chromatin.comparison import Comparison, compare
from genohmm.methods.chromatin.selection import Selection
from genohmm.model.checks import Floats
from genohmm.report.chromatin_page import write_report
from genohmm.report.folder import OutputFolder
from genohmm.report.heat_map import draw_heat_map
from genohmm.report.page import Section, write_page
from genohmm.report.style import PALETTE, WIDTH, styled

_MAX_DETAILED_MODELS = 8


def write_selection_report(result: Selection, folder: OutputFolder) -> None:
    """The scores of all sizes, and then the report of the best."""
    best, scores = result.best.model, result.table()
    choice = f"BIC is lowest at {best.n_states} states, and the rest of this page shows that model."
    if best.n_states == max(result.fits):
        choice += (
            " It is the largest that was tried. With a genome's many bins BIC seldom turns, so "
            "look for the size from which new states add little."
        )
    comparison = compare(best, [fit.model for fit in result.fits.values()])
    sizes = [str(states) for states in result.fits]
    sections = [
        Section("Model size", choice, [score_figure(scores), _titled(scores)]),
        Section(
            "When each state appears",
            "The best correlation of each state's marks with those of any state in each model. "
            "A row turns dark at the size that first has that state.",
            [_correlation_figure(comparison.best_correlations(), comparison, sizes, "States")],
        ),
    ]
    write_report(result.best, folder, sections)


def write_comparison_report(result: Comparison, folder: OutputFolder) -> None:
    """Write report.html."""
    names = ["/".join(Path(match.name).parts[-2:]) for match in result.matches]
    details = [
        _correlation_figure(match.correlations, result, match.emissions.states, name)
        for match, name in zip(result.matches[:_MAX_DETAILED_MODELS], names, strict=False)
    ]
    write_page(
        folder,
        title="Chromatin states compared",
        lead=f"The states of {result.name}, sought in other models by the correlation of their "
        "mark probabilities. Negative correlations are drawn as zero.",
        facts={"Reference states": len(result.reference.states), "Other models": len(names)},
        sections=[
            Section(
                "Best matches",
                "A state's nearest may be that of other states too. Partners are paired one to "
                "one, for the greatest sum of correlations.",
                [
                    _correlation_figure(result.best_correlations(), result, names, "Model"),
                    _titled(result.table()),
                ],
            ),
            Section("State by state", f"For the first {len(details)} model(s).", details),
        ],
    )


@styled
def score_figure(scores: pl.DataFrame) -> Figure:
    """BIC by size, and the log-likelihood that each further state gains."""
    figure = Figure(figsize=(WIDTH, 3))
    bic, gain = figure.subplots(1, 2, sharex=True)
    lowest = scores.bottom_k(1, by="bic")
    bic.plot(scores["states"], scores["bic"], marker=".")
    bic.plot(lowest["states"], lowest["bic"], marker="o", color=PALETTE[1])
    bic.set(title="BIC", xlabel="States")
    bic.xaxis.set_major_locator(MaxNLocator(integer=True))
    bic.yaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    gain.set(title="Log-likelihood gained by the last state", xlabel="States")
    gains = scores.select("states", gain=pl.col("log_likelihood").diff()).filter(pl.col("gain") > 0)
    if gains.height:
        gain.semilogy(gains["states"], gains["gain"], marker=".")
    return figure


@styled
def _correlation_figure(
    values: Floats, result: Comparison, columns: Sequence[str], column_title: str
) -> Figure:
    width = WIDTH / 2 if len(columns) <= 15 else WIDTH
    figure = Figure(figsize=(width, min(2 + 0.25 * len(values), 12)))
    axes = figure.subplots()
    draw_heat_map(axes, values.clip(0), result.reference.states, columns, gamma=2)
    axes.set(title="Correlation", xlabel=column_title, ylabel="State")
    return figure


def _titled(table: pl.DataFrame) -> pl.DataFrame:
    return table.rename(
        lambda name: name.upper() if name in ("aic", "bic") else name.replace("_", " ")
    )
