"""webpage_K.html: an index of what LearnModel wrote."""

import os
import sys
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from urllib.parse import quote

_MODEL_FILES = ("emissions_", "transitions_", "model_")
_ENRICHMENT_FILES = ("_overlap", "_neighborhood")


def write_web_page(path: Path, facts: Mapping[str, object], files: Sequence[str]) -> None:
    """Show the PNG images among `files`, which lie beside the page, and link to the others."""
    sections: dict[str, list[str]] = {}
    for name in files:
        link = f'<a href="{quote(os.fsencode(name))}">{escape(name)}</a>'
        image = f'<img src="{quote(os.fsencode(name))}" alt="{escape(name)}">'
        sections.setdefault(_section(name), []).append(image if name.endswith(".png") else link)
    lines = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        "<title>Chromatin states</title>",
        "<style>body { font: 15px/1.5 sans-serif; margin: 2em } a, img { display: block }</style>",
        "<h1>Chromatin states</h1>",
        *(f"<div>{name}: {escape(str(value))}</div>" for name, value in facts.items()),
        *(line for title, items in sections.items() for line in (f"<h2>{title}</h2>", *items)),
        "</html>\n",
    ]
    path.write_text("\n".join(lines), encoding="utf-8", errors="replace")


def show_page(path: Path) -> None:
    """Open it in a browser, if a user sits at a desktop."""
    has_desktop = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    if has_desktop and sys.stdout.isatty():
        import webbrowser

        webbrowser.open(path.resolve().as_uri())


def _section(name: str) -> str:
    if name.startswith(_MODEL_FILES):
        return "Model parameters"
    return "State enrichments" if Path(name).stem.endswith(_ENRICHMENT_FILES) else "Segmentation"
