"""The part of a chromatin report that says why the model has so many states."""

import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from genohmm.methods.chromatin.state_count import (
    FIRM_RECURRENCE,
    FORGONE_GAIN,
    LEAST_RECURRENCE,
    STANDARD_ERRORS,
    StateChoice,
)
from genohmm.report.page import Section
from genohmm.report.style import MUTED, PALETTE, WIDTH, styled


def choice_section(choice: StateChoice) -> Section:
    """The rule, what it gave, and the evidence."""
    text = (
        f"Models of each size were fitted to two halves of {choice.bins:,} bins, independently, "
        "and each was scored on the half that it never saw. A state's recurrence is 1 if both fits "
        f"put it in the same places. Where the mean recurrence is {FIRM_RECURRENCE} or more, "
        f"states are added until held-out likelihood is within {STANDARD_ERRORS} standard errors "
        f"of the best. Down to {LEAST_RECURRENCE}, they are added until {1 - FORGONE_GAIN:.0%} "
        f"of the best gain is reached. That gives {choice.states}."
    )
    if choice.states == max(choice.evidence):
        text += " It is the largest that was tried, so the data may support more."
    return Section("How many states", text, [choice_figure(choice)])


@styled
def choice_figure(choice: StateChoice) -> Figure:
    """Held-out likelihood and recurrence by the number of states."""
    table = choice.table()
    figure = Figure(figsize=(WIDTH, 3))
    likelihood, recurrence = figure.subplots(1, 2, sharex=True)
    gained = table.select(pl.col("held_out") - pl.col("held_out").first()).to_series()
    likelihood.plot(table["states"], gained, marker=".")
    likelihood.set(title="Held-out log-likelihood", ylabel="Gain a bin over one state")
    for size, each in choice.evidence.items():
        recurrence.plot([size] * size, each.recurrence, ".", color=MUTED, markersize=3)
    recurrence.plot(table["states"], table["mean_recurrence"], marker=".")
    for bar in (LEAST_RECURRENCE, FIRM_RECURRENCE):
        recurrence.axhline(bar, color=MUTED, linewidth=0.8, linestyle=":")
    recurrence.set(title="Recurrence: each state's, and the mean", ylim=(-0.03, 1.03))
    for axes in (likelihood, recurrence):
        axes.axvline(choice.states, color=PALETTE[1], linewidth=1, zorder=0)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set_xlabel("States")
    return figure
