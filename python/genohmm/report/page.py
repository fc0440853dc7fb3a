"""report.html: one self-contained page of text, figures and tables."""

import base64
import io
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import jinja2
import numpy as np
import polars as pl
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from genohmm.report.folder import REPORT, OutputFolder
from genohmm.report.style import WIDTH, style

MAX_TABLE_ROWS = 200
_DOTS_PER_INCH = 160


@dataclass(frozen=True)
class Section:
    """A heading, a few sentences on how to read what follows, and figures or tables.

    In a table, a column named `colour` that holds `#rrggbb` is shown as swatches.
    """

    title: str
    text: str
    items: Sequence[Figure | pl.DataFrame] = ()


def write_page(
    folder: OutputFolder,
    *,
    title: str,
    lead: str,
    facts: Mapping[str, object],
    sections: Sequence[Section],
    alerts: Sequence[str] = (),
) -> None:
    """Write the report. `facts` are its headline figures, and `alerts` what needs attention."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(shown=_shown, png=_png)
    templates.tests["figure"] = lambda item: isinstance(item, Figure)
    page = templates.get_template("page.html.jinja").render(
        title=title,
        lead=lead,
        facts=facts,
        alerts=alerts,
        sections=sections,
        summary=folder.summary,
        full_width=WIDTH,
        max_rows=MAX_TABLE_ROWS,
    )
    folder.path(REPORT).write_text(page, encoding="utf-8", errors="replace")


def _shown(value: object) -> str:
    match value:
        case None:
            return "\N{EN DASH}"
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
        case list() | tuple():
            return ", ".join(map(_shown, value))
    return str(value)


def _png(figure: Figure) -> str:
    """In half the time of `savefig`, which draws twice and compresses hard."""
    canvas = FigureCanvasAgg(figure)
    figure.set_dpi(_DOTS_PER_INCH)
    with style(), warnings.catch_warnings():
        # A name in a script that the font lacks is still readable in the page's tables.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        canvas.draw()  # type: ignore[no-untyped-call]
    pixels = Image.fromarray(np.asarray(canvas.buffer_rgba()))  # type: ignore[no-untyped-call]
    pixels.convert("RGB").save(image := io.BytesIO(), "PNG", compress_level=1)
    return base64.b64encode(image.getvalue()).decode()
