"""How models and results show themselves, in a terminal and in a notebook."""

import reprlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from html import escape
from typing import Any, ClassVar

_HEAD_ROWS = 5
_SHORT = reprlib.Repr()
_SHORT.maxlevel, _SHORT.maxstring, _SHORT.maxdict, _SHORT.maxlist, _SHORT.maxtuple = 2, 40, 8, 8, 8


class Result:
    """The base of a dataclass with `repr=False` that prints as a line for each of its parts."""

    _also_shown: ClassVar[tuple[str, ...]] = ()
    """Properties that are quick to work out."""

    def _parts(self) -> dict[str, Any]:
        assert is_dataclass(self)
        names = (*(field.name for field in fields(self)), *self._also_shown)
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    def _lines(self) -> list[tuple[str, str]]:
        parts = self._parts()
        members = (n for n in dir(type(self)) if not n.startswith("_") and n not in parts)
        others = [
            name + "()" * callable(member)
            for name in members
            if (member := getattr(type(self), name)) is not None
        ]
        lines = [(name, describe(value)) for name, value in parts.items()]
        return lines + [("also", ", ".join(others))] * bool(others)

    def __repr__(self) -> str:
        lines = self._lines()
        width = max(len(name) for name, _ in lines)
        return "\n".join([type(self).__name__, *(f"  {n:{width}}  {text}" for n, text in lines)])

    def _repr_html_(self) -> str:
        page = html_table(type(self).__name__, (), self._lines())
        for name, value in self._parts().items():
            if _is_table(value):
                rows = value.head(_HEAD_ROWS).rows()
                return page + html_table(f"{name}: the first rows", value.columns, rows)
        return page


def describe(value: Any) -> str:
    """What a value is, in one short line."""
    if _is_table(value):
        return f"table of {len(value):,} rows: {', '.join(value.columns)}"
    if getattr(value, "ndim", 0):
        return f"{value.dtype} array {value.shape}"
    if isinstance(value, float):
        return f"{value:,.10g}"
    if hasattr(value, "outline"):
        return str(value.outline)
    if isinstance(value, Mapping):
        return f"dictionary of {abridged(list(value))}"
    if isinstance(value, str | int):
        return abridged(value)
    kind = type(value)
    return f"{kind.__name__} of {len(value):,}" if kind in (list, tuple) else kind.__name__


def abridged(value: object) -> str:
    """`repr`, with long and deep containers cut short."""
    return _SHORT.repr(value)


def html_table(caption: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A table in which everything stays text."""

    def line(tag: str, cells: Iterable[object]) -> str:
        texts = (f"{c:.4g}" if isinstance(c, float) else str(c) for c in cells)
        start = f'<{tag} style="text-align: left">'
        return "<tr>" + "".join(f"{start}{escape(text)}</{tag}>" for text in texts) + "</tr>"

    lines = [line("th", header)] * bool(header) + [line("td", row) for row in rows]
    # The classes keep a notebook from typesetting names that hold dollar signs.
    start = '<table class="tex2jax_ignore mathjax_ignore">'
    return f"{start}<caption>{escape(caption)}</caption>{''.join(lines)}</table>"


def _is_table(value: object) -> bool:
    return hasattr(type(value), "columns") and hasattr(value, "rows")
