"""Wiggle files: sections of 1-based values, each under a line that declares its layout."""

import polars as pl

from genohmm.io.chromosomes import MAX_POSITION, PAST_ANY_CHROMOSOME
from genohmm.io.tables import Column, parse_numbers
from genohmm.io.text import TextFile, refuse_rows

_DECLARES = pl.col("text").str.contains(r"(?i)^[\s\"]*(fixed|variable)Step\b")
# A comma parts a position from its value, but is a decimal mark within a value.
_PAIR = r'^[\s"]*(?<position>[^\s;"]+?)(?:[\s;"]+|"?,[\s"]*)(?<value>[^\s;",][^\s;"]*?)[\s,;"]*$'
_VALUE = r'^[\s"]*([^\s;"]+?)[\s,;"]*$'
_VALUES_OR_BEDGRAPH = r"^[\d\s.,+-]+$|^\s*\S+(\s+[-+]?[\d.][\d.,eE+-]*){3}\s*$"
_LINES_OF_TITLE = 20


def is_wiggle(file: TextFile) -> bool:
    """Whether a section starts near the top."""
    return not file.head(_LINES_OF_TITLE).filter(_DECLARES).is_empty()


def read_wiggle(file: TextFile) -> pl.DataFrame:
    """`chrom`, `start`, `end` (0-based, half-open), `value` and `line`, in file order."""
    lines = file.read().with_columns(declares=_DECLARES)
    sections = _sections(file, lines.filter("declares"))
    counted = lines.with_row_index("index").with_columns(section=pl.col("declares").cum_sum())
    section, text = pl.col("section"), pl.col("text")
    first = pl.when("declares").then("index").forward_fill() + 1
    rows = counted.with_columns(index=pl.col("index").cast(pl.Int64) - first).filter(
        ~pl.col("declares")
    )
    stray = (section == 0) & text.str.contains(_VALUES_OR_BEDGRAPH)
    refuse_rows(file, rows, stray, "a value stands before any fixedStep or variableStep line")
    rows = rows.filter(section > 0)
    rows = pl.concat(
        [rows.select("line", "index", "text"), sections[rows["section"] - 1]], how="horizontal"
    )

    rows = _with_fields(rows)
    cause = "expected a value under fixedStep, or a position and a value under variableStep"
    refuse_rows(file, rows, pl.col("value").is_null(), cause)
    rows = parse_numbers(
        file, rows, {"position": Column(int), "value": Column(float, nullable=True)}
    )
    start = pl.coalesce("position", pl.col("start") + pl.col("index") * pl.col("step")) - 1
    refuse_rows(file, rows, start < 0, "wiggle positions count from 1")
    return rows.select(
        "chrom", start.alias("start"), (start + pl.col("span")).alias("end"), "value", "line"
    )


def _with_fields(rows: pl.DataFrame) -> pl.DataFrame:
    """Adds `position` and `value` as text. The value is null if a line has other fields."""
    fixed, text = pl.col("fixed"), pl.col("text")
    if not rows["text"].str.contains('[,;"]').any():
        fields = text.str.extract_all(r"\S+").list
        rows = rows.with_columns(position=fields.first(), value=fields.last(), count=fields.len())
        position = pl.col("position")
        value: pl.Expr = pl.when(pl.col("count") == 2 - fixed).then("value")
    else:
        pair = text.str.extract_groups(_PAIR).struct
        position = pair["position"]
        value = pl.when(fixed).then(text.str.extract(_VALUE)).otherwise(pair["value"])
    return rows.with_columns(position=pl.when(~fixed).then(position), value=value)


def _sections(file: TextFile, declarations: pl.DataFrame) -> pl.DataFrame:
    def setting(name: str) -> pl.Expr:
        pattern = rf'(?i)[\s,;"]{name}\s*=\s*"?([^\s",;]+(?:,\d+)*)'
        return pl.col("text").str.extract(pattern).alias(name)

    sections = declarations.select(
        "line",
        setting("chrom"),
        setting("start"),
        setting("step").fill_null("1"),
        setting("span").fill_null("1"),
        fixed=pl.col("text").str.contains(r'(?i)^[\s"]*fixed'),
    )
    numbers = ("start", "step", "span")
    sections = parse_numbers(file, sections, dict.fromkeys(numbers, Column(int)))
    for bad, cause in [
        (pl.col("chrom").is_null(), "the section has no chrom="),
        (pl.col("fixed") & pl.col("start").is_null(), "fixedStep needs a start="),
        (pl.min_horizontal("step", "span") < 1, "step and span must be at least 1"),
        (pl.max_horizontal(numbers) > MAX_POSITION, "the section reaches " + PAST_ANY_CHROMOSOME),
    ]:
        refuse_rows(file, sections, bad, cause)
    return sections.drop("line")
