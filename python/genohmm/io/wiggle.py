"""Wiggle files: sections of 1-based values, each under a line that declares its layout."""

import polars as pl

from genohmm.io.layout import split
from genohmm.io.tables import Column, parse_numbers
from genohmm.io.text import TextFile, refuse_rows

_DECLARES = pl.col("text").str.contains(r"(?i)^\s*(fixed|variable)Step\b")
_LINES_OF_TITLE = 20


def is_wiggle(file: TextFile) -> bool:
    """Whether a section starts near the top."""
    return not file.head(_LINES_OF_TITLE).filter(_DECLARES).is_empty()


def read_wiggle(file: TextFile) -> pl.DataFrame:
    """`chrom`, `start`, `end` (0-based, half-open), `value` and `line`, in file order."""
    lines = file.read().with_columns(declares=_DECLARES)
    sections = _sections(file, lines.filter("declares"))
    counted = lines.with_row_index("index").with_columns(section=pl.col("declares").cum_sum())
    section, fields = pl.col("section"), pl.col("fields")
    first = pl.when("declares").then("index").forward_fill() + 1
    rows = counted.with_columns(index=pl.col("index").cast(pl.Int64) - first).filter(
        ~pl.col("declares")
    )
    stray = (section == 0) & pl.col("text").str.contains(r"^[\d\s.,+-]+$")
    refuse_rows(file, rows, stray, "a value stands before any fixedStep or variableStep line")
    rows = rows.filter(section > 0)
    rows = pl.concat(
        [rows.select("line", "index", split(" ")), sections[rows["section"] - 1]], how="horizontal"
    )

    fixed = pl.col("fixed")
    cause = "expected a value under fixedStep, or a position and a value under variableStep"
    refuse_rows(file, rows, fields.list.len() != pl.when(fixed).then(1).otherwise(2), cause)
    rows = rows.with_columns(
        position=pl.when(~fixed).then(fields.list.first()), value=fields.list.last()
    )
    rows = parse_numbers(
        file, rows, {"position": Column(int), "value": Column(float, nullable=True)}
    )
    start = pl.coalesce("position", pl.col("start") + pl.col("index") * pl.col("step")) - 1
    refuse_rows(file, rows, start < 0, "wiggle positions count from 1")
    return rows.select(
        "chrom", start.alias("start"), (start + pl.col("span")).alias("end"), "value", "line"
    )


def _sections(file: TextFile, declarations: pl.DataFrame) -> pl.DataFrame:
    def setting(name: str) -> pl.Expr:
        return pl.col("text").str.extract(rf'(?i)\s{name}\s*=\s*"?([^\s"]+)').alias(name)

    sections = declarations.select(
        "line",
        setting("chrom"),
        setting("start"),
        setting("step").fill_null("1"),
        setting("span").fill_null("1"),
        fixed=pl.col("text").str.contains(r"(?i)^\s*fixed"),
    )
    sections = parse_numbers(file, sections, dict.fromkeys(("start", "step", "span"), Column(int)))
    for bad, cause in [
        (pl.col("chrom").is_null(), "the section has no chrom="),
        (pl.col("fixed") & pl.col("start").is_null(), "fixedStep needs a start="),
        (pl.min_horizontal("step", "span") < 1, "step and span must be at least 1"),
    ]:
        refuse_rows(file, sections, bad, cause)
    return sections.drop("line")
