"""Figures of any model, fit, Gibbs chain or posterior."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from genohmm.errors import InputError
from genohmm.fit.em import Fit
from genohmm.fit.gibbs import Chain
from genohmm.model.base import Model
from genohmm.model.checks import Domain, Floats, whole_number
from genohmm.model.data import Sequences
from genohmm.model.durations import GeometricDuration
from genohmm.model.emissions.base import Emission
from genohmm.report.heat_map import draw_heat_map, label_cells
from genohmm.report.style import INK, PALETTE, WIDTH, styled

_MOST_POINTS, _MOST_LENGTHS, _MEANS_SHOWN = 2000, 100_000, 3
_TRACES_A_ROW, _MOST_TRACES = 3, 6


def state_rows(model: Model, width: float = WIDTH / 2) -> Figure:
    """A figure tall enough for a row a state."""
    return Figure(figsize=(width, min(1.5 + 0.27 * model.n_states, 8)))


@styled
def plot_transitions(model: Model, names: Sequence[str] | None = None) -> Figure:
    """A heat map of the probability of each next state. `names` replace the model's own."""
    figure, names = state_rows(model), model.state_names if names is None else list(map(str, names))
    if len(names) != model.n_states:
        raise InputError(f"names needs one for each of {model.n_states} states, not {len(names)}")
    axes = figure.subplots()
    draw_heat_map(axes, model.transitions, names, names, gamma=0.5)
    axes.set(title="Transitions", ylabel="From", xlabel="To")
    return figure


@styled
def plot_emissions(model: Model, columns: Sequence[str] | None = None) -> Figure:
    """A panel for each parameter of the emission, with a row a state, and these `columns`."""
    if not isinstance(model.emission, Emission):
        raise InputError("only a built-in emission has parameters to plot")
    parameters = model.emission.parameters
    figure = state_rows(model, WIDTH / 2 * len(parameters))
    panels = figure.subplots(1, len(parameters), squeeze=False)[0]
    own = model.metadata.get("marks") if columns is None else list(map(str, columns))
    for axes, (name, given) in zip(panels, parameters.items(), strict=True):
        values = given.reshape(model.n_states, -1)
        numbers = [",".join(map(str, index)) for index in np.ndindex(given.shape[1:])]
        labels = own if own and len(own) == len(numbers) else numbers
        if model.emission.domains[name] in (Domain.SIMPLEX, Domain.PROBABILITY):
            draw_heat_map(axes, values, model.state_names, labels)
        elif len(numbers) == 1:
            axes.barh(range(model.n_states), values[:, 0])
            axes.invert_yaxis()
        else:
            figure.colorbar(axes.imshow(values, aspect="auto", interpolation="nearest"), ax=axes)
            label_cells(axes.xaxis, labels)
        label_cells(axes.yaxis, model.state_names)
        axes.set_title(name.capitalize())
    panels[0].set_ylabel("State")
    return figure


@styled
def plot_durations(model: Model) -> Figure:
    """Each state's distribution of lengths. Those of an `HMM` are geometric."""
    durations = dict(zip(model.state_names, model.durations, strict=False)) or {
        name: GeometricDuration(1 - staying)
        for name, staying in zip(model.state_names, model.transitions.diagonal(), strict=True)
        if staying < 1 - 1e-15
    }
    figure = Figure(figsize=(WIDTH * 0.6, 3))
    axes = figure.subplots()
    for duration in durations.values():
        longest = min(round(_MEANS_SHOWN * duration.mean), _MOST_LENGTHS)
        axes.plot(np.arange(1, longest + 1), duration.probabilities(longest))
    axes.set(title="Durations", xlabel="Positions", ylabel="Probability", xscale="log")
    figure.legend(axes.lines, durations, loc="outside right upper")
    return figure


@styled
def plot_history(fit: Fit[Any]) -> Figure:
    """The objective after each update, and what it still had to gain."""
    history = np.asarray(fit.history)
    figure = Figure(figsize=(WIDTH, 2.6))
    course, remaining = figure.subplots(1, 2, sharex=True)
    course.plot(history, marker=".")
    course.set(title="Log-likelihood, with any prior", xlabel="Update")
    course.yaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    course.xaxis.set_major_locator(MaxNLocator(integer=True))
    gap = np.max(history) - history
    remaining.set(title="Still to gain", xlabel="Update")
    if (updates := np.flatnonzero(gap > 1e-6)).size:
        remaining.semilogy(updates, gap[updates], marker=".")
    return figure


@styled
def plot_draws(chain: Chain[Any], parameters: Sequence[str] | None = None) -> Figure:
    """Each chain's log-likelihood and `parameters`, named as in `chain.summary()`.

    By default they are the five with the fewest effective draws.
    """
    summary = chain.summary()
    if parameters is None:
        varying = summary.filter(summary["sd"] > 1e-12).sort("ess", nulls_last=True)
        parameters = varying["parameter"].head(_MOST_TRACES - 1).to_list()
    flat = np.concatenate([v.reshape(*v.shape[:2], -1) for v in chain.draws.values()], axis=2)
    traces = dict(zip(summary["parameter"], np.moveaxis(flat, 2, 0), strict=True))
    if unknown := [name for name in parameters if name not in traces]:
        raise InputError(f"chain.summary() has no parameter {unknown[0]!r}")
    return trace_panels(chain, {name: traces[name] for name in parameters})


def trace_panels(chain: Chain[Any], traces: Mapping[str, Floats]) -> Figure:
    """A panel for the log-likelihood and for each of the (chains, draws) `traces`."""
    rows = len(traces) // _TRACES_A_ROW + 1
    figure = Figure(figsize=(WIDTH, 2.2 * rows))
    panels = {"Log-likelihood": chain.log_likelihoods, **traces}
    for place, (title, values) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, min(len(panels), _TRACES_A_ROW), place)
        axes.plot(values.T, linewidth=0.6)
        axes.set(title=title, xlabel="Draw")
    return figure


@styled
def plot_posterior(
    model: Model, x: Any, start: int = 0, stop: int | None = None, **given: Any
) -> Figure:
    """One sequence's observations from `start` to `stop`, above each state's posterior.

    The posterior is that of the whole sequence, with any `labels=` or `positions=`. A stretch of
    over 2,000 positions is shown as means.
    """
    posterior = model.posterior(x, **given)
    if isinstance(posterior, list):
        raise InputError("plot one sequence at a time")
    start = whole_number("start", start, 0, len(posterior) - 1)
    stop = (
        len(posterior)
        if stop is None
        else min(whole_number("stop", stop, start + 1), len(posterior))
    )
    sequence = Sequences.of(np.asarray(x) if isinstance(x, list) else x)
    observed = sequence.joined(sequence.row_shape)[start:stop].astype(np.float64)
    edges = np.append(np.arange(start, stop, -((start - stop) // _MOST_POINTS)), stop)

    def means(values: Floats) -> Floats:
        is_known = ~np.isnan(values)
        sums = np.add.reduceat(np.where(is_known, values, 0), edges[:-1] - start)
        counts = np.add.reduceat(is_known, edges[:-1] - start)
        return np.asarray(sums / np.where(counts, counts, np.nan)).T

    figure = Figure(figsize=(WIDTH, 3.8))
    data, states = figure.subplots(2, sharex=True)
    if observed.shape[1] == 1:
        data.plot(edges[:-1] + 0.5, means(observed)[0], color=INK, linewidth=0.6)
    else:
        extent = (start, stop, observed.shape[1] - 0.5, -0.5)
        data.imshow(means(observed), "Greys", aspect="auto", interpolation="nearest", extent=extent)
        label_cells(data.yaxis, list(map(str, getattr(x, "columns", range(observed.shape[1])))))
    data.set_ylabel("Observed")
    shares = np.pad(means(posterior[start:stop]), ((0, 0), (0, 1)), "edge")
    palette = PALETTE if len(shares) <= len(PALETTE) else colormaps["tab20"](range(20))
    colours = model.metadata.get("colours") or palette
    layers = states.stackplot(edges, shares, step="post", colors=colours, linewidth=0)
    states.set(xlabel="Position", ylabel="Posterior", xlim=(start, stop), ylim=(0, 1))
    figure.legend(layers, model.state_names, loc="outside right upper", ncols=len(shares) // 17 + 1)
    return figure
