"""The options for reading input that several commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cyclopts import Parameter

from genohmm.cli.shared import Flag


@dataclass(frozen=True, kw_only=True)
class _Reads:
    """Which reads count, and where.

    Parameters
    ----------
    chrom_sizes
        Chromosome lengths. By default those in the files' headers.
    min_mapq
        Leave out alignments of lower mapping quality.
    shift
        Count a single read this far after its 5' end. A pair counts at its middle.
    center
        Count a single read or a BED fragment at its middle instead, which needs no strand.
    """

    chrom_sizes: Path | None = None
    min_mapq: int = 0
    shift: int = 100
    center: Flag = False


@Parameter(name="*", group="Options for reads")
@dataclass(frozen=True, kw_only=True)
class LibraryReading(_Reads):
    """Of `chip call` and `diff call`.

    Parameters
    ----------
    deduplicate
        Count one read for each position and strand.
    """

    deduplicate: Flag = False


@Parameter(name="*", group="Options for a sample sheet's files")
@dataclass(frozen=True, kw_only=True)
class SheetReading(_Reads):
    """Of `chromatin binarize` and `chromatin run`.

    Parameters
    ----------
    blacklist
        A BED file of regions whose bins are to be missing.
    chromosomes
        Names between commas. By default all but the mitochondrial one.
    keep_duplicates
        Count reads that are flagged as duplicates.
    peaks
        The BED files hold peak calls, as those named .narrowPeak or .broadPeak always do.
    p_value
        The Poisson tail beyond which a count is called.
    """

    blacklist: Path | None = None
    chromosomes: str | None = None
    keep_duplicates: Flag = False
    peaks: Flag = False
    p_value: float = 1e-4

    @property
    def arguments(self) -> dict[str, Any]:
        names = self.chromosomes.replace(",", " ").split() if self.chromosomes else None
        return vars(self) | {"chromosomes": names}


LIBRARY_READING, SHEET_READING = LibraryReading(), SheetReading()
