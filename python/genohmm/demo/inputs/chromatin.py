"""Six histone marks in two cell types, drawn from the demo's known states."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from genohmm.demo.chromatin import MARKS, STATES, true_model
from genohmm.demo.inputs.simulation import Simulation, intervals

CELLS = ("stem", "neuron")
_BIN, _BLOCK_BINS = 200, 250
_BACKGROUND, _ENRICHED = 0.5, 12


def write_reads(simulation: Simulation) -> None:
    """samples.tsv, the BED reads that it lists, genes.gtf and true_CELL_states.bed."""
    sheet = [(c, mark, f"{c}_{mark}.bed", f"{c}_input.bed") for c in CELLS for mark in MARKS]
    columns = ["sample", "mark", "file", "control"]
    simulation.append("samples.tsv", pl.DataFrame(sheet, columns, orient="row"))
    for chrom, cell, marks in _marks(simulation):
        means = {"input": np.full(len(marks), 2 * _BACKGROUND)}
        means |= zip(MARKS, np.where(marks.T, _ENRICHED, _BACKGROUND), strict=True)
        for name, own in means.items():
            simulation.append_reads(f"{cell}_{name}.bed", chrom, simulation.rng.poisson(own), _BIN)


def write_binary(simulation: Simulation) -> None:
    """CELL_CHROM_binary.txt files, genes.gtf and true_CELL_states.bed."""
    for chrom, cell, marks in _marks(simulation):
        name = f"{cell}_{chrom}_binary.txt"
        for header in ((cell, chrom), MARKS):
            simulation.append(name, pl.DataFrame([header], orient="row"))
        simulation.append(name, pl.DataFrame(marks))


def _marks(simulation: Simulation) -> Iterator[tuple[str, str, NDArray[np.uint8]]]:
    """The second cell type has the states of the first, but for a tenth of its 50-kb blocks."""
    model, rng = true_model(), simulation.rng
    for chrom, size in simulation.sizes.items():
        bins = size // _BIN
        first, other = (model.simulate(bins, simulation.seed()).states for _ in CELLS)
        differs = np.repeat(rng.random(bins // _BLOCK_BINS + 1) < 0.1, _BLOCK_BINS)[:bins]
        simulation.append_exons(_genes(_segments(chrom, first)))
        for cell, states in zip(CELLS, (first, np.where(differs, other, first)), strict=True):
            simulation.append(f"true_{cell}_states.bed", _segments(chrom, states))
            is_present = rng.random((bins, len(MARKS))) < model.emission.probs[states]
            yield chrom, cell, is_present.astype(np.uint8)


def _segments(chrom: str, states: NDArray[np.integer]) -> pl.DataFrame:
    edges = np.flatnonzero(np.diff(states.astype(int), prepend=-1, append=-1))
    names = pl.Series(list(STATES)).gather(states[edges[:-1]])
    return intervals(chrom, _BIN * edges[:-1], _BIN * edges[1:]).with_columns(state=names)


def _genes(segments: pl.DataFrame) -> pl.DataFrame:
    """One for each transcribed segment, from its promoter if it has one, and one for the rest."""
    state = pl.col("state")
    is_gene = (state == "Transcribed") | (state == "Promoter")
    continues = (state == "Transcribed") & (state.shift() == "Promoter").fill_null(False)
    parts = segments.with_columns(gene=(is_gene & ~continues).cum_sum()).filter(is_gene)
    genes = parts.group_by("chrom", "gene", maintain_order=True)
    return genes.agg(pl.col("start").min(), pl.col("end").max(), strand=pl.lit("+"))
