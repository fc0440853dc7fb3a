"""MakeSegmentation, and the reading and decoding that LearnModel and EvalSubset share with it."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np

from genohmm._core import tracks
from genohmm.compat.chromhmm.command import argument, flag, switch
from genohmm.compat.chromhmm.outputs import Outputs
from genohmm.compat.chromhmm.shared import Binned, Compressing, Identified, LowMemory, read_names
from genohmm.errors import InputError, InputWarning
from genohmm.io.bin_tables import BinTable, write_bin_tables
from genohmm.io.binary import BinaryMarks, MarkedChromosome, read_binary
from genohmm.io.chromhmm_model import order_letter, read_model_file, state_names
from genohmm.io.chromosomes import shared_chromosomes
from genohmm.io.compressed import open_output
from genohmm.methods.chromatin.inputs import agreed_bin_size
from genohmm.methods.chromatin.plain_updates import without_impossible
from genohmm.methods.chromatin.segmentation import Segments, decode, rejoin
from genohmm.model.data import Array
from genohmm.model.hmm import HMM
from genohmm.model.marks import CodedMarks

_POSTERIOR_DECIMALS = 4
_ROUND_BIN_SIZES = [digits * 10**zeros for zeros in range(5) for digits in (10, 20, 25, 50)]


@dataclass(frozen=True, kw_only=True)
class ReadingMarks(Binned, Identified, LowMemory):
    file_list: Path | None = flag("-f", Path, None, "the binary files to use, one name a line")
    many: bool = switch("-many", "accepted; underflow is always prevented")
    scale_beta: bool = switch("-scalebeta", "accepted; overflow is always prevented")

    def read_marks(self, outputs: Outputs, folder: Path, model: HMM | None) -> BinaryMarks:
        """The binary files in the order of their names, with the marks of any `model`."""
        if self.file_list is None:
            data = read_binary(folder)
        elif names := sorted(read_names(self.file_list)):
            data = read_binary([folder / name for name in names])
        else:
            raise InputError.at(self.file_list, "it names no files")
        agreed_bin_size(self.bin_size, data, model.metadata.get("bin_size") if model else None)
        if model:
            data = data.with_marks(model.metadata["marks"])
        outputs.protect(part.path for part in data.chromosomes if part.path)
        # ChromHMM knows no lengths but those of -l.
        return BinaryMarks(tuple(sorted(data.chromosomes, key=str)))

    def segments(self, model: HMM, data: BinaryMarks) -> Sequence[Segments]:
        """Those of each file. Their `source` treats what no state can emit as missing."""
        parts = []
        for part in data.chromosomes:
            masked, impossible = without_impossible(model, model.prepare(part.bins))
            if impossible.any():
                message = f"{part}: no state can emit some of its rows, which count as missing"
                warnings.warn(message, InputWarning, stacklevel=1)
                assert masked.codes is not None
                part = replace(part, bins=CodedMarks(masked.codes, masked.rows, len(part.marks)))
            parts.append(part)
        model = model.replace(metadata={"bin_size": self.bin_size})
        return decode(model, BinaryMarks(tuple(parts))).chromosomes


@dataclass(frozen=True, kw_only=True)
class Segmenting(ReadingMarks, Compressing):
    sizes: Path | None = flag("-l", Path, None, "chromosome lengths, to cut the last segments")
    no_bed: bool = switch("-nobed", "write no segments")
    posteriors: bool = switch("-printposterior", "write each bin's posteriors to POSTERIOR")
    states_by_line: bool = switch(
        "-printstatebyline -printstatesbyline", "write each bin's state to STATEBYLINE"
    )
    split_rows: bool = switch("-splitrows", "rejoin the pieces chr1.0, chr1.1, ...")

    def lengths(self, path: Path | None, data: BinaryMarks) -> Mapping[str, int]:
        """The chromosome lengths in `path`, which must not belie the bins."""
        if path is None:
            return {}
        from genohmm.io.intervals import read_sizes

        lengths = read_sizes(path)
        chromosomes = self.chromosomes(data)
        shared_chromosomes(
            (c for _, c in chromosomes), "the binary files", lengths, path, warn=False
        )
        for (_, chrom), pieces in chromosomes.items():
            bins = sum(len(data.chromosomes[piece].bins) for piece in pieces)
            if chrom in lengths and (
                size := _evident_bin_size(bins, lengths[chrom], self.bin_size)
            ):
                cause = f"{chrom} has {lengths[chrom]:,} bp and {bins:,} bins; is -b {size} meant?"
                raise InputError.at(path, cause)
        return lengths

    def write_states(
        self,
        outputs: Outputs,
        folder: Path,
        model: HMM,
        data: BinaryMarks,
        lengths: Mapping[str, int],
    ) -> dict[str, Path]:
        """Write what the flags ask for. Returns where each cell's segments are for now."""
        if self.no_bed and not (self.posteriors or self.states_by_line):
            return {}
        segments, beds = self.segments(model, data), {}
        for cell, chromosomes in groupby(self.chromosomes(data).items(), lambda item: item[0][0]):
            prefix, texts = f"{cell}_{self.tag(model.n_states)}", []
            for (_, chrom), indices in chromosomes:
                pieces = [segments[index] for index in indices]
                whole = rejoin(pieces)
                for kind, columns in self._bin_tables(model, pieces, whole):
                    path = outputs.path(
                        folder / kind.upper(), f"{prefix}_{chrom}_{kind}.txt{self.gz}"
                    )
                    # ChromHMM heads a rejoined chromosome's posteriors with its first piece.
                    heading = whole.source.chrom if kind == "posterior" else chrom
                    write_bin_tables({path: BinTable(cell, heading, columns)})
                borders = _cut(whole, chrom, lengths.get(chrom))
                texts.append(
                    tracks.bed_text(chrom, borders, whole.states, None, state_names(model))
                )
            if not self.no_bed:
                beds[cell] = outputs.path(folder, f"{prefix}_segments.bed{self.gz}")
                with open_output(beds[cell]) as file:
                    file.writelines(texts)
        return beds

    def _bin_tables(
        self, model: HMM, pieces: Sequence[Segments], whole: Segments
    ) -> Iterator[tuple[str, dict[str, Array]]]:
        if self.posteriors:
            posterior = model.posterior([piece.source.bins for piece in pieces])
            columns = np.ascontiguousarray(np.concatenate([p.T for p in posterior], axis=1))
            columns.round(_POSTERIOR_DECIMALS, out=columns)
            yield "posterior", dict(zip(state_names(model), columns, strict=True))
        if self.states_by_line:
            numbers = whole.bin_states(self.bin_size).astype(np.int32) + 1
            yield "statebyline", {f"MaxState {order_letter(model)}": numbers}

    def chromosomes(self, data: BinaryMarks) -> dict[tuple[str, str], list[int]]:
        """For each cell and chromosome, cell by cell, the indices of its pieces in order."""
        found: dict[tuple[str, str], dict[int, int]] = {}
        for index, part in enumerate(data.chromosomes):
            chrom, piece = _piece_of(part) if self.split_rows else (part.chrom, 0)
            found.setdefault((part.cell, chrom), {})[piece] = index
        for (cell, chrom), pieces in found.items():
            if absent := set(range(len(pieces))) - pieces.keys():
                raise InputError(f"{cell} has no file for the piece {chrom}.{min(absent)}")
        # Rejoined chromosomes come in the order that whole files' names would have.
        by_cell = sorted(found, key=lambda key: (key[0], f"{key[1]}_" if self.split_rows else ""))
        return {key: [index for _, index in sorted(found[key].items())] for key in by_cell}


@dataclass(frozen=True, kw_only=True)
class MakeSegmentation(Segmenting):
    """Give each bin its most probable state under a saved model."""

    model: Path = argument(Path, "a model_K.txt")
    binary_dir: Path = argument(Path, "folder of *_binary* files")
    out_dir: Path = argument(Path, "folder for the results")

    def run(self, outputs: Outputs) -> None:
        model = read_model_file(self.model).model
        data = self.read_marks(outputs, self.binary_dir, model)
        self.write_states(outputs, self.out_dir, model, data, self.lengths(self.sizes, data))


def _piece_of(part: MarkedChromosome) -> tuple[str, int]:
    chrom, dot, piece = part.chrom.rpartition(".")
    if not (dot and piece.isdecimal()):
        raise InputError(f"{part}: -splitrows needs a piece such as chr1.0, not {part.chrom}")
    return chrom, int(piece)


def _evident_bin_size(bins: int, length: int, given: int) -> int | None:
    """A round bin size, other than the `given`, at which `bins` would just cover `length`.

    Bins that merely stop short may be the start of a chromosome, which ChromHMM takes.
    """
    fitting = [size for size in _ROUND_BIN_SIZES if abs(bins * size - length) < size != given]
    return fitting[0] if fitting and bins >= 100 else None


def _cut(segments: Segments, chrom: str, length: int | None) -> Array:
    if length is None:
        return segments.borders
    if length <= segments.borders[-2]:
        raise InputError(
            f"{segments.source}: a segment starts at {segments.borders[-2]:,}, but {chrom} has "
            f"{length:,} bp; is the bin size or the assembly another?"
        )
    return segments.borders.clip(max=length)
