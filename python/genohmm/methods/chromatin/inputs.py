"""Binarised marks, with the bin size and chromosome lengths that place them on a genome."""

import os
from dataclasses import replace
from typing import TypeAlias

from genohmm.errors import InputError
from genohmm.io.binary import BinaryMarks, read_binary
from genohmm.model.checks import whole_number

DEFAULT_BIN_SIZE = 200
MAX_BIN_SIZE = 10**9

MarkSource: TypeAlias = str | os.PathLike[str] | BinaryMarks


def placed_marks(
    source: MarkSource,
    bin_size: int | None,
    chrom_sizes: str | os.PathLike[str] | None,
    model_bin_size: int | None = None,
) -> tuple[BinaryMarks, int]:
    """The marks and their bin size, on which the user, the data and a model must agree."""
    data = source if isinstance(source, BinaryMarks) else read_binary(source)
    claims = {"as asked": bin_size, "in the data": data.bin_size, "in the model": model_bin_size}
    known = {where: size for where, size in claims.items() if size is not None}
    if len(set(known.values())) > 1:
        sizes = " but ".join(f"{size:,} bp {where}" for where, size in known.items())
        raise InputError(f"the bin size is {sizes}")
    bin_size = next(iter(known.values()), DEFAULT_BIN_SIZE)
    bin_size = whole_number("the bin size", bin_size, 1, MAX_BIN_SIZE)
    if chrom_sizes is not None:
        from genohmm.io.intervals import read_sizes

        data = replace(data, sizes=read_sizes(chrom_sizes))
    data.check_lengths(bin_size)
    return data, bin_size
