"""GFF3 and GTF files, as tables of 0-based, half-open features."""

import os
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote, unquote

import polars as pl

from genohmm.io.intervals import check_intervals
from genohmm.io.layout import SEPARATORS, split, unquoted
from genohmm.io.plain_rows import TOTAL
from genohmm.io.tables import Column, parse_numbers
from genohmm.io.text import TextFile, refuse_rows, rows_of

_COLUMNS = {"chrom": 0, "kind": 2, "start": 3, "end": 4, "strand": 6}
_ATTRIBUTES = 8
_NUMBER = r"^-?\d[\d.eE+]*$"
_HEAD_LINES = 50


def is_gff(file: TextFile) -> bool:
    """Whether a feature of GFF or GTF stands near the top."""
    return _layout(file) is not None


def read_gff(file: TextFile, kinds: str, **attributes: Iterable[str]) -> pl.DataFrame:
    """`chrom`, `start`, `end`, `strand`, `kind` and `line` of the features whose lower-case kind
    matches the pattern `kinds`, and a column for each of `attributes`.

    Each of those lists its keys in order of preference. Values keep their percent-encoding.
    """
    text = pl.col("text")
    separator, preamble, quoted = _layout(file) or ("\t", 0, False)
    fields, tables = _fields(separator, quoted), []
    for block in file.blocks(after=preamble):
        lines = rows_of(block, *fields)
        values = {name: _first_of(keys, block.text) for name, keys in attributes.items()}
        # A GFF3 file may end in its sequences.
        fasta = lines.filter(text.str.starts_with(">"))["line"]
        features = lines if fasta.is_empty() else lines.filter(pl.col("line") < fasta[0])
        tables.append(
            _with_positions(file, features.filter(~text.str.contains(TOTAL)))
            .with_columns(pl.col("kind").str.to_lowercase())
            .filter(pl.col("kind").str.contains(kinds))
            .select("chrom", "start", "end", "strand", "kind", "line", **values)
        )
        if not fasta.is_empty():
            break
    return pl.concat(tables)


def unescaped(text: pl.Series) -> pl.Series:
    """Text without GFF3's percent-encoding."""
    encoded = text.filter(text.str.contains("%", literal=True)).unique()
    return text.replace(encoded, [unquote(value) for value in encoded]) if len(encoded) else text


def write_gff(path: str | os.PathLike[str], features: pl.DataFrame, kind: str) -> None:
    """Write GFF3. Columns other than `chrom`, `start`, `end` and `score` become attributes."""
    described = features.drop("chrom", "start", "end", "score")
    pairs = [f"{values.name}=" + _escaped(values).replace("", None) for values in described]
    joined = pl.concat_str(pairs or pl.lit(""), separator=";", ignore_nulls=True)
    rows = features.select(
        _escaped(features["chrom"], safe=":^*$@!+?|"),
        source=pl.lit("genohmm"),
        kind=pl.lit(kind),
        start=pl.col("start") + 1,
        end="end",
        score="score",
        strand=None,
        phase=None,
        attributes=joined.replace("", None),
    )
    with Path(path).open("wb") as file:
        file.write(b"##gff-version 3\n")
        rows.write_csv(
            file, separator="\t", include_header=False, null_value=".", quote_style="never"
        )


def _escaped(values: pl.Series, safe: str = " :()/'+|") -> pl.Series:
    """As percent-encoded text. Lists are joined by commas."""
    if values.dtype == pl.List:
        each = pl.element().map_batches(_escaped, pl.String, is_elementwise=True)
        return values.list.eval(each).list.join(",")
    text = values.cast(pl.String)
    odd = text.filter(text.str.contains(r"[^A-Za-z0-9_.-]")).unique()
    return text.replace(odd, [quote(value, safe) for value in odd]) if len(odd) else text


def _layout(file: TextFile) -> tuple[str, int, bool] | None:
    """The separator, the last line of any title, and whether a spreadsheet quoted the fields."""
    head = file.head(_HEAD_LINES)
    layouts: list[tuple[str, int, bool]] = []
    for separator in SEPARATORS:
        fields = [pl.col("fields").list.get(place, null_on_oob=True) for place in range(9)]
        start, end, _, strand, phase = map(unquoted, fields[3:8])
        numbers = start.str.contains(_NUMBER), end.str.contains(_NUMBER)
        is_feature = strand.is_in(list("+-.?")) & phase.is_in(list("012."))
        is_whole = pl.all_horizontal(*numbers, is_feature)
        # The first feature may be damaged; but between spaces, a title may have a number too.
        has_numbers = (pl.all_horizontal if separator == " " else pl.any_horizontal)(numbers)
        counts = is_whole if layouts else has_numbers | is_feature
        rows = head.with_columns(split(separator)).filter(counts)
        if rows.select(is_whole.any()).item():
            quoted = pl.any_horizontal(field.str.starts_with('"') for field in fields).any()
            layouts.append((separator, rows["line"][0] - 1, rows.select(quoted).item()))
    if not layouts:
        return None
    # A feature with another separator is no title.
    (separator, _, is_quoted), preamble = layouts[0], min(layout[1] for layout in layouts)
    return separator, preamble, is_quoted


def _fields(separator: str, quoted: bool) -> list[pl.Expr]:
    """The `_COLUMNS` and the attributes, which may hold the separator."""
    if separator == "\t" and not quoted:
        parts = pl.col("text").str.splitn(separator, _ATTRIBUTES + 1).struct
        fields = [parts[place].str.strip_chars() for place in range(_ATTRIBUTES + 1)]
    else:
        listed = split(separator).list
        fields = [unquoted(listed.get(place, null_on_oob=True)) for place in range(_ATTRIBUTES)]
        rest = listed.slice(_ATTRIBUTES).list.join(separator)
        fields.append(unquoted(rest.str.strip_chars_end(separator)))
    places = _COLUMNS | {"attributes": _ATTRIBUTES}
    return [fields[place].alias(name) for name, place in places.items()]


def _first_of(keys: Iterable[str], text: bytes) -> pl.Expr:
    """A file uses few of the keys, and one search of its `text` is cheaper than one a row."""
    used = [_attribute(key) for key in keys if key.encode() in text]
    return pl.coalesce(*used, pl.lit(None, pl.String))


def _attribute(key: str) -> pl.Expr:
    """GFF3's `key=value`, or GTF's `key "value"`."""
    pattern = rf'(?:^|;)\s*{key}(?:\s*=\s*|\s+)("[^"]*"|[^;]*)'
    return pl.col("attributes").str.extract(pattern).str.strip_chars('" \t').replace("", None)


def _with_positions(file: TextFile, lines: pl.DataFrame) -> pl.DataFrame:
    cause = "expected the nine columns of GFF or GTF"
    refuse_rows(file.path, lines, pl.col("strand").is_null(), cause)
    rows = parse_numbers(file, lines, dict.fromkeys(("start", "end"), Column(int)))
    start = pl.col("start")
    refuse_rows(file, rows, start < 1, "the start is {start}, but GFF and GTF count from 1")
    check_intervals(file, rows)
    return rows.with_columns(start - 1)
