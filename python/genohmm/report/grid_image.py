"""A labelled grid of tinted cells, as PNG and SVG, in a tenth of the time that matplotlib takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

_CELL = 22  # pixels
_LONGEST_SIDE = 4000
_GAP = 6
_BAND = 40  # holds a title
_TITLE_SIZE = 18
_MAX_LABEL_LENGTH = 80


class _Label(NamedTuple):
    text: str
    x: float
    y: float
    size: float
    anchor: Literal["middle", "end"]
    upright: bool = True


@dataclass(frozen=True)
class _Layout:
    size: tuple[int, int]
    corner: tuple[int, int]  # of the grid
    cell: int
    labels: list[_Label]


def write_grid(
    png: Path,
    svg: Path,
    values: NDArray[np.float64],
    rows: Sequence[str],
    columns: Sequence[str],
    *,
    title: str,
    row_title: str,
    column_title: str,
    colour: Sequence[int],
) -> None:
    """Tint each cell from white, for 0 and NaN, to the red, green and blue of `colour`, for 1."""
    depth = np.nan_to_num(values).clip(0, 1)[..., None]
    cells = np.rint(255 + depth * (np.array(colour) - 255)).astype(np.uint8)
    layout = _lay_out(_printable(rows), _printable(columns), title, row_title, column_title)
    _raster(layout, cells).save(png, "PNG", compress_level=3)
    svg.write_text(_vector(layout, cells), encoding="utf-8")


def _printable(texts: Sequence[str]) -> list[str]:
    return ["".join(filter(str.isprintable, text[:_MAX_LABEL_LENGTH])) for text in texts]


def _width(texts: Sequence[str], size: float) -> int:
    # A viewer may set the SVG in a wider font than ours.
    return round(1.15 * max(map(ImageFont.load_default(size).getlength, texts), default=0))


def _lay_out(rows: list[str], columns: list[str], *titles: str) -> _Layout:
    title, row_title, column_title = _printable(titles)
    cell = min(max(_LONGEST_SIDE // max(len(rows), len(columns)), 2), _CELL)
    size, wide, tall = 0.65 * cell, cell * len(columns), cell * len(rows)
    overhang = (_width([title, column_title], _TITLE_SIZE) - wide) // 2 + _GAP
    left = max(_BAND + _width(rows, size) + _GAP, overhang)
    rise = (_width([row_title], _TITLE_SIZE) - tall) // 2 + _GAP
    top = _BAND + max(rise - 2 * _GAP, 0)
    height = top + tall + max(_GAP + _width(columns, size) + _BAND, rise)
    middle, bottom = left + wide / 2, top + tall + _GAP
    labels = [
        _Label(title, middle, _BAND / 2, _TITLE_SIZE, "middle"),
        _Label(column_title, middle, height - _BAND / 2, _TITLE_SIZE, "middle"),
        _Label(row_title, _BAND / 2, top + tall / 2, _TITLE_SIZE, "middle", upright=False),
        *(_Label(r, left - _GAP, top + (i + 0.5) * cell, size, "end") for i, r in enumerate(rows)),
        *(
            _Label(column, left + (i + 0.5) * cell, bottom, size, "end", upright=False)
            for i, column in enumerate(columns)
        ),
    ]
    return _Layout((left + wide + max(_BAND // 2, overhang), height), (left, top), cell, labels)


def _raster(layout: _Layout, cells: NDArray[np.uint8]) -> Image.Image:
    image = Image.new("RGB", layout.size, "white")
    grid = Image.fromarray(cells.repeat(layout.cell, axis=0).repeat(layout.cell, axis=1))
    image.paste(grid, layout.corner)
    left, top = layout.corner
    frame = (left - 1, top - 1, left + grid.width, top + grid.height)
    ImageDraw.Draw(image).rectangle(frame, outline="gray")
    fonts = {size: ImageFont.load_default(size) for size in {label.size for label in layout.labels}}
    # Labels that read upwards are written on the image turned a quarter clockwise.
    for upright, turn in ((True, -90), (False, 90)):
        pen = ImageDraw.Draw(image)
        for label in (label for label in layout.labels if label.upright == upright):
            place = (label.x, label.y) if upright else (image.width - label.y, label.x)
            anchor = "mm" if label.anchor == "middle" else "rm"
            pen.text(place, label.text, "black", fonts[label.size], anchor)
        image = image.rotate(turn, expand=True)
    return image


def _vector(layout: _Layout, cells: NDArray[np.uint8]) -> str:
    (width, height), (left, top), (rows, columns) = layout.size, layout.corner, cells.shape[:2]
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="Helvetica, Arial, sans-serif">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
        f'<g transform="translate({left} {top}) scale({layout.cell})" '
        'shape-rendering="crispEdges">',
        *(
            f'<rect x="{x}" y="{y}" width="1" height="1" fill="#{cells[y, x].tobytes().hex()}"/>'
            for y, x in np.ndindex(rows, columns)
        ),
        f'<rect width="{columns}" height="{rows}" fill="none" stroke="gray" stroke-width=".04"/>',
        "</g>",
        *(
            f'<text transform="translate({x} {y}) rotate({0 if upright else -90})" dy=".35em" '
            f'font-size="{size:.1f}" text-anchor="{anchor}">{escape(text)}</text>'
            for text, x, y, size, anchor, upright in layout.labels
        ),
        "</svg>\n",
    ]
    return "\n".join(lines)
