"""Binarised marks, with the bin size and chromosome lengths that place them on a genome."""

import os
import warnings
from dataclasses import replace
from typing import TypeAlias

from genohmm.errors import FitWarning, InputError
from genohmm.io.binary import NO_COUNTS, BinaryMarks, read_binary
from genohmm.io.chromosomes import some
from genohmm.model.checks import whole_number

DEFAULT_BIN_SIZE = 200
MAX_BIN_SIZE = 10**9

MarkSource: TypeAlias = str | os.PathLike[str] | BinaryMarks


def placed_marks(
    source: MarkSource,
    bin_size: int | None,
    chrom_sizes: str | os.PathLike[str] | None,
    model_bin_size: int | None = None,
    counts: bool = False,
) -> tuple[BinaryMarks, int]:
    """The marks and their bin size, on which the user, the data and a model must agree.

    They have their `counts` if and only if those are wanted.
    """
    data = source if isinstance(source, BinaryMarks) else read_binary(source, counts)
    if not counts:
        data = replace(data, chromosomes=tuple(replace(p, counts=None) for p in data.chromosomes))
    elif any(part.counts is None for part in data.chromosomes):
        raise InputError(NO_COUNTS)
    bin_size = agreed_bin_size(bin_size, data, model_bin_size)
    if chrom_sizes is not None:
        from genohmm.io.intervals import read_sizes

        data = replace(data, sizes=read_sizes(chrom_sizes))
    data.check_lengths(bin_size)
    return data, bin_size


def agreed_bin_size(asked: int | None, data: BinaryMarks, of_model: int | None) -> int:
    """The one size that all who know of one name, else the default."""
    claims = {"as asked": asked, "in the data": data.bin_size, "in the model": of_model}
    known = {where: size for where, size in claims.items() if size is not None}
    if len(set(known.values())) > 1:
        sizes = " but ".join(f"{size:,} bp {where}" for where, size in known.items())
        raise InputError(f"the bin size is {sizes}")
    size = next(iter(known.values()), DEFAULT_BIN_SIZE)
    return whole_number("the bin size", size, 1, MAX_BIN_SIZE)


def warn_of_unseen_marks(data: BinaryMarks) -> None:
    """Before learning, of marks that are missing everywhere."""
    if unseen := set.intersection(*(set(part.missing_marks()) for part in data.chromosomes)):
        message = f"no bin has data for {some(sorted(unseen))}, so the model says nothing of it"
        warnings.warn(message, FitWarning, stacklevel=3)
