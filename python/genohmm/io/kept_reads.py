"""Binned reads that are kept on disk, so that no file is counted twice."""

import hashlib
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from genohmm._core import __version__
from genohmm.atomic import replacing
from genohmm.io.reads import BinnedReads, Counting, Genome, Tally, count_reads

Counts = dict[str, NDArray[np.int32]]

# Multiples of this bin size are sums of the same kept bins.
_KEPT_BIN_SIZE = 200


class _Note(msgspec.Struct):
    stamp: tuple[int, int]
    """The size and modification time of the file when it was counted."""
    counted: int
    left_out: dict[str, int]


class KeptReads:
    """A folder with an archive for each file of reads and way of counting it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._asked: dict[Path, tuple[Genome, Counting]] = {}

    def count(
        self, pools: Sequence[Sequence[Path]], genome: Genome, counting: Counting
    ) -> list[BinnedReads]:
        """`count_reads`, which reads only the files that are new or have changed."""
        files = list(dict.fromkeys(path for pool in pools for path in pool))
        self._asked |= {path.resolve(): (genome, counting) for path in files}
        found = {path: self._load(path) for path in files}
        stamps = {path: _stamp(path) for path in files if found[path] is None}
        fresh = count_reads([[path] for path in stamps], genome, _finest(counting))
        for (path, stamp), binned in zip(stamps.items(), fresh, strict=True):
            self._save(path, stamp, binned)
            found[path] = binned
        ready = {path: _coarsened(binned, counting) for path, binned in found.items() if binned}
        return [_pooled([ready[path] for path in pool]) for pool in pools]

    def counts_of(self, pool: Sequence[Path]) -> Counts:
        """Of files that `count` has seen, in the bins that it was asked for."""
        return self.count([pool], *self._asked[pool[0].resolve()])[0].counts

    def _archive(self, path: Path) -> Path:
        genome, counting = self._asked[path.resolve()]
        key = repr((__version__, str(path.resolve()), genome.sizes, _finest(counting)))
        return self.folder / f"{path.name[:50]}.{hashlib.sha256(key.encode()).hexdigest()[:16]}.npz"

    def _save(self, path: Path, stamp: tuple[int, int], binned: BinnedReads) -> None:
        note = _Note(stamp, binned.tallies[0].counted, binned.tallies[0].left_out)
        arrays: dict[str, Any] = {
            str(index): bins.astype(np.min_scalar_type(most))
            for index, bins in enumerate(binned.counts.values())
            if (most := bins.max(initial=0))
        }
        self.folder.mkdir(parents=True, exist_ok=True)
        with replacing(self._archive(path)) as partial:
            np.savez_compressed(partial, note=msgspec.json.encode(note), **arrays)

    def _load(self, path: Path) -> BinnedReads | None:
        """None unless the archive is there, whole and up to date."""
        genome, counting = self._asked[path.resolve()]
        try:
            with self._archive(path).open("rb") as file, np.load(file) as archive:
                note = msgspec.json.decode(archive["note"].item(), type=_Note)
                if note.stamp != _stamp(path):
                    return None
                counts = {
                    name: archive[str(index)].astype(np.int32)
                    if str(index) in archive
                    else np.zeros(_finest(counting).bins(size), np.int32)
                    for index, (name, size) in enumerate(genome.sizes.items())
                }
        except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile, zlib.error):
            return None
        return BinnedReads(counts, [Tally(path, note.counted, note.left_out)])


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _finest(counting: Counting) -> Counting:
    is_multiple = counting.bin_size % _KEPT_BIN_SIZE == 0
    return replace(counting, bin_size=_KEPT_BIN_SIZE) if is_multiple else counting


def _coarsened(binned: BinnedReads, counting: Counting) -> BinnedReads:
    if (factor := counting.bin_size // _finest(counting).bin_size) == 1:
        return binned
    counts = {
        name: bins[: len(bins) // factor * factor].reshape(-1, factor).sum(axis=1, dtype=np.int32)
        for name, bins in binned.counts.items()
    }
    (tally,) = binned.tallies
    if lost := sum(int(bins[factor * len(counts[n]) :].sum()) for n, bins in binned.counts.items()):
        outside = {"outside_bins": tally.left_out.get("outside_bins", 0) + lost}
        tally = Tally(tally.path, tally.counted - lost, tally.left_out | outside)
    return BinnedReads(counts, [tally])


def _pooled(files: list[BinnedReads]) -> BinnedReads:
    first, *others = files
    counts = {
        name: reduce(np.add, (other.counts[name] for other in others), bins)
        for name, bins in first.counts.items()
    }
    return BinnedReads(counts, [tally for binned in files for tally in binned.tallies])
