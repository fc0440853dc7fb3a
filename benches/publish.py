"""Puts the saved timings into docs/speed-of-commands.md, and draws its chart."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from genohmm.report.style import INK, MUTED, PALETTE, WIDTH, style, styled
from results import Timing, load

PAGE = Path(__file__).parents[1] / "docs/speed-of-commands.md"
CHART = PAGE.with_name("speed-ups.png")
PEERS = ("ChromHMM", "hmmlearn", "kmc", "pybigtools")


def _number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}" if value >= 1 else f"{value:#.2g}"


def _table(header: str, rows: Iterable[Sequence[str]]) -> str:
    lines = [header, "|---" * (header.count("|") - 1) + "|"]
    return "\n".join([*lines, *(f"| {' | '.join(row)} |" for row in rows)]).replace("|  |", "| |")


def _named(rows: list[Timing]) -> Iterable[tuple[Timing, list[str]]]:
    """Each row with its first two cells. A name stands only in its first row."""
    for before, row in zip([None, *rows], rows, strict=False):
        yield row, ["" if before and before.name == row.name else f"`{row.name}`", row.input]


def _ratio(above: float | None, below: float | None) -> str:
    return f"{above / below:,.1f}" if above and below else ""


def _costs(row: Timing) -> list[str]:
    return [_number(row.seconds), f"{row.megabytes:,.0f}", _number(row.python_seconds)]


def against_peers(rows: list[Timing]) -> str:
    return _table(
        "| Command | Input | Seconds | MB | In Python | Peer | Its seconds | Speed-up | Results |",
        (
            [
                *first,
                *_costs(row),
                row.baseline,
                _number(row.baseline_seconds),
                _ratio(row.baseline_seconds, row.seconds),
                row.finding,
            ]
            for row, first in _named([row for row in rows if row.baseline in PEERS])
        ),
    )


def _against_baseline(row: Timing) -> list[str]:
    return [row.baseline, _number(row.baseline_seconds), _ratio(row.seconds, row.baseline_seconds)]


def without_peers(rows: list[Timing]) -> str:
    return _table(
        "| Command | Input | Seconds | MB | In Python | Baseline | Its seconds | Times as long |",
        (
            [*first, *_costs(row), *_against_baseline(row)]
            for row, first in _named([row for row in rows if row.baseline not in PEERS])
        ),
    )


def of_calls(rows: list[Timing]) -> str:
    small = {row.name: row.seconds for row in rows if row.size == "small"}
    return _table(
        "| Call | Large input | Small, ms | Large, ms | Baseline | Its ms | Times as long |",
        (
            [
                *first,
                *(_number(s and 1000 * s) for s in (small.get(row.name), row.seconds)),
                row.baseline,
                _number(1000 * row.baseline_seconds),
                _number(row.seconds / row.baseline_seconds),
            ]
            for row, first in _named([row for row in rows if row.size == "large"])
        ),
    )


@styled
def chart(rows: list[Timing], machine: str) -> Figure:
    """A bar for each command or call that has a peer, on its largest input."""
    sizes = ["small", "large", "full"]
    compared = sorted((r for r in rows if r.baseline in PEERS), key=lambda r: sizes.index(r.size))
    speed_ups = {row.name: (row.baseline_seconds / row.seconds, row) for row in compared}
    bars = sorted(speed_ups.values())
    figure = Figure(figsize=(WIDTH, 1.2 + 0.24 * len(bars)))
    axes = figure.subplots()
    for peer, colour in zip(PEERS, PALETTE, strict=False):
        if own := {y: ratio for y, (ratio, row) in enumerate(bars) if row.baseline == peer}:
            drawn = axes.barh(list(own), [r - 1 for r in own.values()], left=1, color=colour)
            drawn.set_label(peer)
            for y, ratio in own.items():
                axes.annotate(f" {ratio:.1f}", (max(ratio, 1), y), va="center", color=INK)
    names = [", ".join(filter(None, [row.name, row.input])) for _, row in bars]
    axes.axvline(1, color=MUTED, linewidth=0.8)
    axes.set(xscale="log", xlabel="Times as fast as the peer", title=f"genohmm on {machine}")
    axes.set_yticks(range(len(bars)), names)
    axes.set_xticks([0.5, 1, 2, 5, 10, 20, 50])
    axes.margins(y=0.01)
    axes.legend(loc="lower right", title="Peer")
    return figure


if __name__ == "__main__":
    (machine, commands), (_, calls) = load("commands"), load("calls")
    parts = {
        "machine": f"The machine has {machine}.",
        "peers": against_peers(commands),
        "others": without_peers(commands),
        "calls": of_calls(calls),
    }
    marked = r"(?s)(<!-- (\w+) -->\n).*?(<!-- end -->)"
    PAGE.write_text(re.sub(marked, lambda m: f"{m[1]}{parts[m[2]]}\n{m[3]}", PAGE.read_text()))
    with style():
        chart(commands + calls, machine).savefig(CHART, dpi=110)
