"""The look of `--help`."""

import textwrap
from typing import TYPE_CHECKING, Any

from cyclopts.help import HelpEntry, HelpPanel, PlainFormatter

if TYPE_CHECKING:
    from rich.console import Console, ConsoleOptions

_WIDEST_LABEL, _WIDEST_LINE = 24, 100


class Columns(PlainFormatter):
    """Names in one column, and their meanings wrapped in another."""

    def __call__(self, console: "Console", options: "ConsoleOptions", panel: HelpPanel) -> None:
        rows = [(f"  {label(entry)}  ", meaning(entry)) for entry in panel.entries]
        if not rows:
            return
        margin = min(max(len(name) for name, _ in rows), _WIDEST_LABEL)
        width = max(min(console.width, _WIDEST_LINE) - margin, 20)
        lines = [f"{panel.title}:"]
        for name, text in rows:
            first, *rest = [""] * (len(name) > margin) + textwrap.wrap(
                text, width, break_on_hyphens=False
            )
            lines += [(name.ljust(margin) + first).rstrip(), *(" " * margin + r for r in rest)]
        console.out(*lines, "", sep="\n", highlight=False)

    def render_epilogue(self, console: "Console", options: "ConsoleOptions", epilogue: Any) -> None:
        # Unwrapped, so that an example can be copied.
        console.out(epilogue.primary_renderable.plain, highlight=False)


def label(entry: HelpEntry) -> str:
    """An argument's name, or an option's spellings and the kind of its value."""
    return ", ".join(entry.display_labels_with_metavar)


def meaning(entry: HelpEntry) -> str:
    """The description, with the choices and the default."""
    description = getattr(entry.description, "primary_renderable", entry.description)
    choices = entry.choices or ()
    notes = [f"one of {', '.join(choices)}"] * (len(choices) > 1)
    notes += [f"default: {entry.default}"] * (entry.default not in (None, '""'))
    notes += ["required"] * (entry.required and not entry.positional_label)
    return " ".join(str(description).split()) + (f" [{'; '.join(notes)}]" if notes else "")
