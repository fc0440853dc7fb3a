"""Reads a nucleosome signal as what it is: fragment midpoints, or log ratios of probes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import polars as pl

from genohmm._core import text
from genohmm.errors import InputError
from genohmm.io.bigwig import is_bigwig
from genohmm.io.chromosomes import check_same_lengths
from genohmm.io.intervals import INTERVAL, on_genome, read_sizes
from genohmm.io.listed import File
from genohmm.io.probes import array_names, read_probes
from genohmm.io.reads import Counting, Tally, count_reads, genome_of
from genohmm.io.tables import Column, read_table
from genohmm.io.text import TextFile
from genohmm.io.tracks import read_track
from genohmm.io.wiggle import is_wiggle
from genohmm.methods.nucleosome.chains import DYAD_STEP
from genohmm.methods.nucleosome.occupancy import HALF
from genohmm.model.checks import Floats, one_of
from genohmm.ranges import Positions
from genohmm.signal.spans import running_sum

Kind = Literal["auto", "midpoints", "coverage", "ratios", "fragments"]

_FRAGMENT_LENGTHS = range(26, 221)  # what is narrower is a midpoint, perhaps in a bin
_CHANGES_SAMPLED = 100_000


@dataclass(frozen=True)
class Midpoints:
    """How many fragments are centred in each `DYAD_STEP` bases, up to a factor."""

    counts: dict[str, np.ndarray]
    sizes: dict[str, int]
    facts: dict[str, object]


@dataclass(frozen=True)
class Ratios:
    """Log ratios of nucleosomal to naked DNA."""

    table: pl.DataFrame  # `chrom`, and as `start` each probe's centre; sorted
    values: Floats  # (probes, arrays)
    sizes: dict[str, int]


def read_signal(
    path: File,
    kind: Kind,
    columns: list[str] | None,
    sizes: File | None,
    counting: Counting,
) -> Midpoints | Ratios:
    """`counting` applies to reads. Without `sizes`, text ends a nucleosome after its last value."""
    one_of("kind", kind, get_args(Kind))
    if Path(path).exists() and not Path(path).is_file():
        raise InputError.at(path, "a signal must be a file, not a folder or a pipe")
    if kind == "fragments" or text.read_bytes(path, 4).startswith((b"BAM\1", b"@HD\t", b"@SQ\t")):
        return _counted(path, sizes, counting)
    if columns or _has_named_values(path):
        table, values, has_widths = _probe_table(path, columns)
        known = None
        are_ratios = not has_widths or values.shape[1] > 1
    else:
        track = read_track(path)
        table, values = track.table.drop("value"), track.table["value"].to_numpy()[:, None]
        known, are_ratios = track.sizes if track.sizes_are_exact else None, False
    if sizes is not None:
        declared, known = known, read_sizes(sizes)
        check_same_lengths(declared or {}, path, known, sizes)
        rows = table.with_row_index("row").with_columns(line=None)
        table = on_genome(path, rows, known, sizes)
        values = values[table["row"].to_numpy()]
    ends = table.group_by("chrom", maintain_order=True).agg(pl.col("end").max() + HALF)
    lengths = {chrom: known[chrom] if known else end for chrom, end in ends.rows()}

    is_signed = bool((values < 0).any())
    if kind == "ratios" or (
        kind == "auto" and (is_signed or (are_ratios and (values % 1 > 0).any()))
    ):
        centres = table.select(
            "chrom", start=(pl.col("start") + pl.col("end")) // 2, strand=pl.lit(".")
        )
        return Ratios(centres, values, lengths)
    if is_signed:
        raise InputError.at(path, f"it has negative values, so it cannot hold {kind}")
    depth = table.select("chrom", "start", "end", value=np.nansum(values, axis=1))
    return _from_depth(path, depth.filter(pl.col("value") > 0), kind, lengths)


def _counted(path: File, sizes: File | None, counting: Counting) -> Midpoints:
    genome = genome_of([path], sizes).select()
    (reads,) = count_reads([[path]], genome, counting)
    tally: Tally = reads.tallies[0]
    facts = {"kind": "fragments", "fragments": tally.counted, "left_out": tally.left_out}
    return Midpoints(dict(reads.counts), genome.sizes, facts)


def _has_named_values(path: File) -> bool:
    if is_bigwig(path) or is_wiggle(TextFile(path)):
        return False
    try:
        return bool(array_names(path))
    except InputError:
        return False


def _probe_table(path: File, columns: list[str] | None) -> tuple[pl.DataFrame, Floats, bool]:
    """Intervals in order of their centres, their values, and whether the table gave their ends."""
    probes = read_probes(path, columns)
    given = {"pos": Column(int, ("pos", "position", "start", "chromStart"))}
    given["end"] = Column(int, INTERVAL["end"].names, optional=True)
    table = probes.table.join(read_table(path, given), on="line", maintain_order="left")
    start, end = pl.col("start"), pl.col("end")
    has_widths = not table["end"].has_nulls()
    length = pl.col("sequence").str.len_chars().fill_null(1)
    table = table.with_columns(end=end.fill_null(start + length).clip(start + 1))
    table = table.with_row_index("probe").sort("chrom", start + end, maintain_order=True)
    return (
        table.select("chrom", "start", "end"),
        probes.values[table["probe"].to_numpy()],
        has_widths,
    )


def _from_depth(path: File, depth: pl.DataFrame, kind: Kind, sizes: dict[str, int]) -> Midpoints:
    """Coverage rises where fragments start and falls where they end, half a length off centre."""
    rows = {
        str(chrom): [own[name].to_numpy() for name in ("start", "end", "value")]
        for (chrom,), own in depth.group_by("chrom", maintain_order=True)
    }
    if not rows:
        raise InputError.at(path, "every value is zero")
    longest = max(rows.values(), key=lambda own: len(own[0]))
    lags = _rise_to_fall(*_changes(*(column[:_CHANGES_SAMPLED] for column in longest)))
    if kind == "auto":
        kind = "coverage" if lags.argmax() in _FRAGMENT_LENGTHS else "midpoints"
    length = _FRAGMENT_LENGTHS[lags[_FRAGMENT_LENGTHS.start :].argmax()]
    counts = {}
    for chrom, own in rows.items():
        bins = -(-sizes[chrom] // DYAD_STEP)
        if kind == "midpoints":
            found = np.diff(running_sum(*own)(DYAD_STEP * np.arange(bins + 1))).clip(0)
        else:
            places, changes = _changes(*own)
            centres = np.where(changes > 0, places + length // 2, places - (length + 1) // 2)
            found = np.bincount((centres // DYAD_STEP).clip(0, bins - 1), abs(changes) / 2, bins)
        counts[chrom] = found.astype(np.float32)
    facts: dict[str, object] = {"kind": kind}
    if kind == "coverage":
        facts["fragment_length"] = length
    return Midpoints(counts, {chrom: sizes[chrom] for chrom in counts}, facts)


def _changes(starts: Positions, ends: Positions, values: Floats) -> tuple[Positions, Floats]:
    """Where a track's value changes, and by how much."""
    places, index = np.unique(np.r_[starts, ends], return_inverse=True)
    return places, np.bincount(index, np.r_[values, -values]).astype(np.float64, copy=False)


def _rise_to_fall(places: Positions, changes: Floats) -> Floats:
    """For each distance, how strongly a fall follows a rise: most, after a fragment's length."""
    longest = _FRAGMENT_LENGTHS.stop
    packed = np.r_[0, np.cumsum(np.minimum(np.diff(places), longest))]
    dense = np.zeros(packed[-1] + longest)
    # Roots keep a few towering peaks from deciding.
    dense[packed] = np.sign(changes) * np.sqrt(abs(changes))
    rises = packed[changes > 0]
    falls = (-dense).clip(0)
    return np.array([dense[rises] @ falls[rises + lag] for lag in range(longest)])
