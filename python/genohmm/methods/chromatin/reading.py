"""The options that say which reads count, and where."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from genohmm.io.listed import listed
from genohmm.io.reads import Counting


@dataclass(frozen=True, kw_only=True)
class ReadingOptions:
    """Keyword arguments of `binarize` and `run`, which mean what the commands' options do."""

    chrom_sizes: Path | None = None
    blacklist: Path | None = None
    min_mapq: int = 0
    chromosomes: Sequence[str] | None = None
    keep_duplicates: bool = False
    shift: int = 100
    center: bool = False
    peaks: bool = False
    p_value: float = 1e-4

    def __post_init__(self) -> None:
        if self.chromosomes is not None:
            object.__setattr__(self, "chromosomes", listed(self.chromosomes))

    def counting(self, bin_size: int) -> Counting:
        counting = Counting(
            bin_size=bin_size,
            place="center" if self.center else "shifted",
            shift=self.shift,
            min_mapq=self.min_mapq,
            strand_advice="use --center to count reads at their middle, or --peaks for peak calls",
        )
        return counting.with_duplicates() if self.keep_duplicates else counting
