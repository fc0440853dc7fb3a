"""The files of credible intervals for a segmentation's borders."""

import polars as pl

from genohmm.io.tables import write_table
from genohmm.methods.chromatin import doubt
from genohmm.methods.chromatin.segmentation import Segmentation
from genohmm.report.folder import OutputFolder


def write_borders(result: Segmentation, borders: pl.DataFrame, folder: OutputFolder) -> None:
    """Write CELL_K_borders.tsv for each cell type."""
    for cell in result.data.cells:
        own = borders.filter(cell=cell).drop("cell")
        write_table(folder.path(f"{cell}_{result.model.n_states}_borders.tsv"), own)


def sample_and_write_borders(result: Segmentation, folder: OutputFolder) -> None:
    """With the folder's seed."""
    write_borders(result, doubt.borders(result, seed=folder.summary["seed"]), folder)
