"""GFF3 and GTF files, as tables of 0-based, half-open features."""

import os
from collections.abc import Iterable
from urllib.parse import quote, unquote

import polars as pl

from genohmm.io.text import TextFile, refuse_rows

FEATURE_LINE = r"^([^\t]*\t){3}\s*\d+\s*\t\s*\d+\s*\t[^\t]*\t\s*[-+.?]\s*\t\s*[012.]\s*(\t|$)"
_COLUMNS = {"chrom": 0, "kind": 2, "start": 3, "end": 4, "strand": 6, "attributes": 8}


def read_gff(file: TextFile, kinds: str, **attributes: Iterable[str]) -> pl.DataFrame:
    """`chrom`, `start`, `end`, `strand`, `kind` and `line` of the features whose lower-case kind
    matches the pattern `kinds`, and a column for each of `attributes`.

    Each of those lists its keys in order of preference. Values keep their percent-encoding.
    """
    text = pl.col("text")
    fields = text.str.splitn("\t", 9).struct
    columns = [fields[place].str.strip_chars().alias(name) for name, place in _COLUMNS.items()]
    values = {name: pl.coalesce(map(_attribute, keys)) for name, keys in attributes.items()}
    tables = []
    for lines in file.batches(*columns):
        # A GFF3 file may end in its sequences.
        fasta = lines.filter(text.str.starts_with(">"))["line"]
        features = lines if fasta.is_empty() else lines.filter(pl.col("line") < fasta[0])
        tables.append(
            _with_positions(file, features)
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
    with open(path, "w", encoding="utf-8", newline="\n") as file:  # noqa: PTH123
        file.write("##gff-version 3\n")
        for row in features.iter_rows(named=True):
            chrom, start, end, score = (row.pop(key) for key in ("chrom", "start", "end", "score"))
            pairs = (f"{key}={text}" for key, value in row.items() if (text := _value(value)))
            name = quote(chrom, safe=":^*$@!+?|")
            fields = name, "genohmm", kind, start + 1, end, score, ".", ".", ";".join(pairs)
            file.write("\t".join(map(str, fields)) + "\n")


def _value(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(_value, value))
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else quote(str(value), safe=" :()/'+|")


def _attribute(key: str) -> pl.Expr:
    """GFF3's `key=value`, or GTF's `key "value"`."""
    pattern = rf'(?:^|;)\s*{key}(?:\s*=\s*|\s+)("[^"]*"|[^;]*)'
    return pl.col("attributes").str.extract(pattern).str.strip_chars('" ').replace("", None)


def _with_positions(file: TextFile, lines: pl.DataFrame) -> pl.DataFrame:
    cause = "expected the nine tab-separated columns of GFF or GTF"
    refuse_rows(file.path, lines, pl.col("strand").is_null(), cause)
    rows = lines.with_columns(
        first=pl.col("start").cast(pl.Int64, strict=False),
        last=pl.col("end").cast(pl.Int64, strict=False),
    )
    first, last = pl.col("first"), pl.col("last")
    cause = "the start and end, {start!r} and {end!r}, must be whole numbers"
    refuse_rows(file.path, rows, first.is_null() | last.is_null(), cause)
    refuse_rows(file.path, rows, first < 1, "the start is {start}, but GFF and GTF count from 1")
    refuse_rows(file.path, rows, last < first, "the end, {end}, is before the start, {start}")
    return rows.with_columns(start=first - 1, end=last)
