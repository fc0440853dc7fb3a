"""Writes docs/api.md and docs/commands.md from the code."""

import ast
import inspect
import io
import pkgutil
import re
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from functools import cached_property
from importlib import import_module
from itertools import groupby, pairwise
from pathlib import Path

from cyclopts import App
from rich.console import Console

import genohmm
from genohmm import methods, report
from genohmm.cli.help import Columns, label, meaning
from genohmm.cli.main import COMMANDS, native_app
from genohmm.compat import chromhmm
from genohmm.model.base import Model

NOTICE = "<!-- Written by docs/scripts/reference.py from the code; do not edit. -->"
SECTIONS = {
    "Models": r"model\.(hmm|hsmm|base|storage|data|blocks)|compat",
    "Emissions": r"model\.emissions",
    "Durations": r"model\.durations",
    "Fitting": r"fit\.",
    "Plots": r"report",
    "Words, threads and errors": r"",
}
# Members that the layers of the package offer each other.
INTERNAL = {
    "problem",
    "step",
    "evolve",
    "named_durations",
    "outline",
    "of",
    "smooth",
    "moved",
    "at",
}


def commands_page() -> str:
    app = native_app()
    app.help_formatter = recorder = Recorder()
    parts, shared = [], {}
    for group in COMMANDS:
        names = [name for name in app[group] if not name.startswith("-")]
        for words in [[group, name] for name in names] or [[group]]:
            panels = recorder.panels_of(app, words)
            panels.pop("Commands", None)  # only --help and --version
            own = panels.pop("Arguments", []) + panels.pop("Parameters", [])
            command = app[group][words[1]] if names else app[group]
            summary = first_paragraph(command.default_command)
            others = []
            for title, rows in panels.items():
                shared.setdefault(title, {}).update(rows)
                if title == "Shared options":
                    others += [
                        f"`{name.split()[0]}`"
                        for name, _ in rows
                        if "--resume" in name or "--scheduler" in name
                    ]
                else:
                    others.insert(0, f"[{title.lower()}](#{anchor(title)})")
            also = f" Also takes {', '.join(others)}." if others else ""
            parts += [f"## genohmm {' '.join(words)}", summary + also, table(own)]
    for title, rows in shared.items():
        parts += [f"## {title}", table(rows.items())]
    introduction = (
        "Each command's `--help` has an example. All but `rhom` and `completion` take the "
        "[shared options](#shared-options); `--scheduler` and `--resume` go only where they are "
        "named. `genohmm --version` prints the version."
    )
    usages = (f"{chromhmm._command(name).usage()}" for name in chromhmm.COMMANDS)
    compatible = "[ChromHMM's commands](coming-from-chromhmm.md). `--help` explains each flag."
    parts += ["## genohmm chromhmm", compatible, "\n".join(f"- `{usage}`" for usage in usages)]
    return page("Command reference", introduction, *parts)


class Recorder(Columns):
    """Keeps the rows that `--help` would print."""

    def __call__(self, console, options, panel) -> None:
        self.panels[panel.title] = [(label(entry), meaning(entry)) for entry in panel.entries]

    def panels_of(self, app: App, words: list[str]) -> dict[str, list[tuple[str, str]]]:
        self.panels = {}
        app.help_print(words, console=Console(file=io.StringIO()))
        return self.panels


def api_page() -> str:
    public = [getattr(genohmm, name) for name in genohmm.__all__ if not name.startswith("_")]

    def section(item) -> int:
        patterns = enumerate(SECTIONS.values())
        return next(i for i, p in patterns if re.match(p, item.__module__.removeprefix("genohmm.")))

    parts = []
    for number, items in groupby(sorted([*public, Model], key=section), key=section):
        parts += [f"## {list(SECTIONS)[number]}", "\n".join(map(entry, items))]
    for module in submodules(methods):
        items = [getattr(module, name) for name in module.__all__]
        items = sorted(filter(callable, items), key=inspect.isclass)
        parts += [f"## {module.__name__}", "\n".join(map(entry, items))]
    figures = "\n".join(entry(figure, f"{module}.") for module, figure in result_figures())
    parts += [
        "## Figures of results",
        "In `genohmm.report`. Each takes its method's result.",
        figures,
    ]
    introduction = (
        "With `import genohmm as gh`, the first sections' names are `gh.HMM` and so on. `HMM` "
        "and `HSMM` have the members of `Model`. A method's parameters mean what its "
        "[command's](commands.md) do, and `help()` says more of any name."
    )
    return page("API reference", introduction, *parts)


def result_figures() -> Iterator[tuple[str, object]]:
    for module in submodules(report):
        for name, function in inspect.getmembers(module, inspect.isfunction):
            parameters = inspect.signature(function).parameters.values()
            needed = [p.name for p in parameters if p.default is p.empty]
            is_own = function.__module__ == module.__name__ and not name.startswith("_")
            if is_own and name.endswith("_figure") and needed == ["result"]:
                yield module.__name__.rpartition(".")[2], function


def submodules(package) -> list:
    found = pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
    return [import_module(module.name) for module in found]


def entry(item, prefix: str = "") -> str:
    is_result = hasattr(item, "_also_shown")
    is_called = not (
        is_result
        or inspect.isabstract(item)
        or (inspect.isclass(item) and issubclass(item, Exception))
    )
    head = f"- **`{prefix}{item.__name__}`**" + (f"`{signature(item)}`" if is_called else "")
    lines = [f"{head} {first_paragraph(item)}".rstrip()]
    if inspect.isclass(item):
        members = [*(field_notes(item) if is_result else []), *member_notes(item)]
        if bare := [f"`{name}`" for name, note in members if not note]:
            lines.append(f"  - {', '.join(bare)}")
        lines += [f"  - `{name}` {note}" for name, note in members if note]
    return "\n".join(lines)


def field_notes(kind: type) -> list[tuple[str, str]]:
    """A dataclass's own fields, each with the string that follows it."""
    assert is_dataclass(kind)
    body = ast.parse(inspect.getsource(kind)).body[0].body
    notes = {
        field.target.id: " ".join(after.value.value.split())
        for field, after in pairwise(body)
        if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr)
    }
    return [(field.name, notes.get(field.name, "")) for field in fields(kind)]


def member_notes(kind: type) -> Iterator[tuple[str, str]]:
    is_built_in_part = re.match(
        r"genohmm\.model\.(emissions\.(?!external)|durations)", kind.__module__
    )
    if is_built_in_part or kind.__name__ in ("Precomputed", "ReadingOptions", "Coded"):
        return
    for name, member in vars(kind).items():
        is_override = any(hasattr(base, name) for base in kind.__bases__)
        if name.startswith("_") or name in INTERNAL or is_override:
            continue
        if isinstance(member, property | cached_property):
            yield name, first_paragraph(member)
        elif inspect.isroutine(member):
            yield name + signature(getattr(kind, name)), first_paragraph(member)


def signature(item) -> str:
    """Without types."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for name, parameter in inspect.signature(item).parameters.items()
        if name not in ("self", "progress")
    ]
    return str(inspect.Signature(parameters))


def first_paragraph(item) -> str:
    text = " ".join((item.__doc__ or "").partition("\n\n")[0].split())
    # A dataclass without a docstring gets its signature for one.
    return (
        ""
        if text.startswith(f"{getattr(item, '__name__', '')}(") and inspect.isclass(item)
        else text
    )


def table(rows) -> str:
    cells = ((f"`{name}`".replace("|", "\\|"), text) for name, text in rows)
    lines = (f"| {name} | {text} |" for name, text in cells)
    return "\n".join(["| Option | Meaning |", "|---|---|", *lines])


def anchor(heading: str) -> str:
    """As GitHub makes them."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


def page(title: str, *parts: str) -> str:
    return "\n\n".join([f"# {title}", NOTICE, *parts]) + "\n"


PAGES = {"api.md": api_page, "commands.md": commands_page}

if __name__ == "__main__":
    for name, write in PAGES.items():
        (Path(__file__).parents[1] / name).write_text(write(), encoding="utf-8")
