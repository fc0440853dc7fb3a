"""Figures of nucleosomes and of their prediction."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from genohmm.methods.nucleosome.combined import Combination
from genohmm.methods.nucleosome.occupancy import Occupancy
from genohmm.methods.nucleosome.profile import REACH, DyadProfile
from genohmm.methods.nucleosome.windows import WORD
from genohmm.metrics.classification import Roc
from genohmm.report.style import MUTED, PALETTE, WIDTH, styled
from genohmm.signal.words import on_other_strand, spell_words

STRETCH = 5_000  # bases

_ROC_POINTS = 2_000
_WORDS_SHOWN = 10
_DINUCLEOTIDES = {"AA, AT, TA, TT": [0, 3, 12, 15], "CC, CG, GC, GG": [5, 6, 9, 10]}


@styled
def roc_figure(curves: Mapping[str, Roc], title: str) -> Figure:
    figure = Figure(figsize=(WIDTH / 2, 4.2))
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color=MUTED, linestyle=":", linewidth=1)
    for name, roc in curves.items():
        shown = np.linspace(0, len(roc.true_positive_rate) - 1, _ROC_POINTS).astype(int)
        axes.plot(*(rates[shown] for rates in roc), label=f"{name}: AUC {roc.auc:.3f}")
    axes.set(title=title, xlim=(0, 1), ylim=(0, 1))
    axes.set(xlabel="Share of nucleosomal DNA called free", ylabel="Share of free DNA called free")
    if curves:
        axes.legend(loc="lower right")
    return figure


@styled
def lengths_figure(lengths: Mapping[str, np.ndarray], title: str, step: int) -> Figure:
    """Histograms up to the 95th percentile, in bins that are multiples of `step` bases."""
    figure = Figure(figsize=(WIDTH / 2, 3))
    axes = figure.subplots()
    filled = {name: own for name, own in lengths.items() if len(own)}
    longest = max((np.quantile(own, 0.95) for own in filled.values()), default=step)
    width = step * np.ceil(longest / step / 50)
    borders = step / 2 + width * np.arange(longest / width + 2)
    for name, own in filled.items():
        shares = np.histogram(own, borders)[0] / len(own)
        axes.stairs(shares, borders, linewidth=1.5, label=f"{name} ({len(own):,})")
    axes.set(title=title, xlabel="Bases", ylabel="Share")
    if filled:
        axes.legend()
    return figure


@styled
def stretch_figure(
    chrom: str,
    start: int,
    lines: Mapping[str, Occupancy],
    intervals: Mapping[str, pl.DataFrame],
) -> Figure:
    """A panel for each of the `lines`, above a row for each table of `intervals`."""
    figure = Figure(figsize=(WIDTH, 1.4 * len(lines) + 0.3 * len(intervals) + 0.7))
    heights = [1.4] * len(lines) + [0.3 * len(intervals)]
    *panels, rows = figure.subplots(len(heights), sharex=True, height_ratios=heights)
    end = start + STRETCH
    for axes, (name, (first, step, values)) in zip(panels, lines.items(), strict=True):
        shown = np.arange(max((start - first) // step, 0), min((end - first) // step, len(values)))
        axes.plot(first + step * (shown + 0.5), values[shown], linewidth=1)
        axes.set(title=name)
    panels[-1].set(ylim=(-0.03, 1.03))
    for row, table in enumerate(intervals.values()):
        near = table.filter(pl.col("chrom") == chrom, pl.col("end") > start, pl.col("start") < end)
        bars = near.select("start", width=pl.col("end") - pl.col("start")).rows()
        rows.broken_barh(bars, (row - 0.35, 0.7), facecolor=PALETTE[row], edgecolor="white")
    rows.set_yticks(range(len(intervals)), list(intervals))
    rows.set(xlim=(start, end), ylim=(len(intervals) - 0.4, -0.6), xlabel=chrom)
    rows.xaxis.set_major_formatter("{x:,.0f}")
    return figure


@styled
def profile_figure(profile: DyadProfile) -> Figure:
    figure = Figure(figsize=(WIDTH, 2.8))
    axes = figure.subplots()
    for name, words in _DINUCLEOTIDES.items():
        axes.plot(np.arange(-REACH, REACH) + 0.5, profile.table[:, words].mean(axis=1), label=name)
    axes.set(
        xlabel="Bases from the dyad", ylabel="Mean weight", title="Dinucleotides around a dyad"
    )
    figure.legend(ncols=2, loc="outside upper right")
    return figure


@styled
def words_figure(recipe: Combination) -> Figure:
    """The words that move the final log-odds most, when a long stretch is full of them."""
    level = [window.words[1:] for window in recipe.windows.windows if not window.is_sloped]
    weights = recipe.weights[0] * np.sum(level, axis=0)
    words = np.arange(4**WORD)
    partners = on_other_strand(words)
    ranked = words[words <= partners][np.argsort(weights[words <= partners])]
    shown = np.r_[ranked[:_WORDS_SHOWN], ranked[-_WORDS_SHOWN:]]
    spelled = zip(
        *(spell_words(w, WORD).astype(str) for w in (shown, partners[shown])), strict=True
    )
    figure = Figure(figsize=(WIDTH, 2.8))
    axes = figure.subplots()
    colours = [PALETTE[int(weight < 0)] for weight in weights[shown]]
    axes.bar([f"{word}\n{other}" for word, other in spelled], weights[shown], color=colours)
    axes.set(ylabel="Weight", title="Words that repel and favour nucleosomes")
    return figure
