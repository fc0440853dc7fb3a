"""EvalSubset."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np

from genohmm.compat.chromhmm.command import argument, switch
from genohmm.compat.chromhmm.decoding import ReadingMarks
from genohmm.compat.chromhmm.outputs import Outputs
from genohmm.compat.chromhmm.shared import Drawing, decimals, write_rows
from genohmm.errors import InputError
from genohmm.io.bin_tables import MISSING, read_bin_table
from genohmm.io.binary import MarkedChromosome
from genohmm.io.chromhmm_model import read_model_file, state_names
from genohmm.io.chromosomes import some
from genohmm.io.columns import Field, read_columns
from genohmm.io.segmentation import read_segments
from genohmm.methods.chromatin.segmentation import Segments
from genohmm.metrics.agreement import posterior_flows, state_flows
from genohmm.model.checks import Floats
from genohmm.model.data import Array
from genohmm.model.hmm import HMM


@dataclass(frozen=True, kw_only=True)
class EvalSubset(ReadingMarks, Drawing):
    """How well a subset of the marks recovers the states of a segmentation."""

    model: Path = argument(Path, "a model_K.txt")
    binary_dir: Path = argument(Path, "folder of *_binary* files")
    segment_dir: Path = argument(Path, "folder of the segmentation by all marks")
    out_prefix: str = argument(str, "comes before .txt, .png and .svg")
    bits: str = argument(str, "a 1 for each mark of the model to use, and a 0 for the others")
    append: bool = switch("-append", "add the table to the end of the output")
    from_posteriors: bool = switch("-readposterior", "compare with the POSTERIOR files")
    from_lines: bool = switch("-readstatesbyline -readstatebyline", "with the STATEBYLINE files")

    def run(self, outputs: Outputs) -> None:
        if self.from_posteriors and self.from_lines:
            raise InputError("-readposterior excludes -readstatesbyline")
        model = read_model_file(self.model).model
        marks, names = model.metadata["marks"], state_names(model)
        if len(self.bits) != len(marks) or self.bits.strip("01"):
            raise InputError(f"expected a 0 or 1 for each of {len(marks)} marks, not {self.bits}")
        used = [bit == "1" for bit in self.bits]
        data = self.read_marks(outputs, self.binary_dir, model)
        parts = tuple(
            replace(part, bins=part.bins.map_rows(lambda rows: np.where(used, rows, MISSING)))
            for part in data.chromosomes
        )
        subset = self.segments(model, replace(data, chromosomes=parts))
        flows = np.sum(list(self._flows(outputs, model, subset)), axis=0)
        with np.errstate(invalid="ignore"):
            shares = flows / flows.sum(axis=1, keepdims=True)

        table = Path(f"{self.out_prefix}.txt")
        earlier = table.read_text("utf-8") if self.append and table.exists() else ""
        rows = [line.split("\t") for line in earlier.splitlines()]
        rows += [["EvalSubset", self.bits, ",".join(np.compress(used, marks))], ["", *names]]
        for name, row in zip(names, shares, strict=True):
            rows.append([name, *(text.rstrip("0").rstrip(".") for text in decimals(row, 4))])
        write_rows(outputs.path(table), rows)
        self.draw(
            outputs,
            self.out_prefix,
            shares,
            names,
            names,
            title="Confusion Matrix",
            row_title="State with All Marks",
            column_title="State with the Subset",
        )

    def _flows(self, outputs: Outputs, model: HMM, subset: Sequence[Segments]) -> Iterator[Floats]:
        def find(*parts: str) -> Path:
            plain = self.segment_dir.joinpath(*parts)
            zipped = plain.with_name(f"{plain.name}.gz")
            outputs.protect([plain, zipped])
            return zipped if zipped.exists() and not plain.exists() else plain

        states, names = model.n_states, state_names(model)
        for cell, parts in groupby(subset, lambda part: part.source.cell):
            prefix = f"{cell}_{self.tag(states)}"
            if not (self.from_posteriors or self.from_lines):
                bed = find(f"{prefix}_segments.bed")
                by_chromosome = _bin_states(bed, names, self.bin_size)
            for part in parts:
                source, stem = part.source, f"{prefix}_{part.source.chrom}"
                if self.from_posteriors:
                    path = find("POSTERIOR", f"{stem}_posterior.txt")
                    full = _fitting(path, _posteriors(path, names), source)
                    yield posterior_flows(full, model.posterior(source.bins))
                    continue
                if self.from_lines:
                    path = find("STATEBYLINE", f"{stem}_statebyline.txt")
                    full = _fitting(path, _line_states(path, states), source)
                else:
                    full = _fitting(bed, by_chromosome.get(source.chrom, np.empty(0)), source)
                yield state_flows(full, part.bin_states(self.bin_size), states)


def _fitting(path: Path, values: Array, source: MarkedChromosome) -> Array:
    if len(values) != len(source.bins):
        cause = f"it has {len(values):,} bins of {source.chrom}, but {source} {len(source.bins):,}"
        raise InputError.at(path, cause)
    return values


def _bin_states(path: Path, names: list[str], bin_size: int) -> dict[str, Array]:
    segments = read_segments(path, bin_size)
    if unknown := [name for name in segments.states.names if name not in names]:
        raise InputError.at(path, f"the model has no state {some(unknown)}")
    states = segments.with_state_order(names).states.codes.astype(np.uint16)
    bins = -((segments.starts - segments.ends) // bin_size)
    codes, chromosomes = segments.chromosomes
    borders = np.cumsum(np.bincount(codes, bins)).astype(np.int64)[:-1]
    return dict(zip(chromosomes, np.split(states.repeat(bins), borders), strict=True))


def _line_states(path: Path, states: int) -> Array:
    (numbers,), rows = read_columns(path, [Field(0, "integer", "the state")], skip=2)
    rows.refuse((numbers < 1) | (numbers > states), "the model has no state {}", numbers)
    return np.asarray(numbers - 1)


def _posteriors(path: Path, names: list[str]) -> Floats:
    columns = read_bin_table(path, np.float64).columns
    if list(columns) != names:
        raise InputError.at(path, f"the model's states are {some(names)}", 2)
    return np.array(list(columns.values())).T
