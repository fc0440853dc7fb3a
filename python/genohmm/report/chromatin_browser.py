"""A segmentation's tracks for a genome browser, in the colours of its report."""

import polars as pl

from genohmm import cache
from genohmm.io.browser import BrowserTrack
from genohmm.methods.chromatin.segmentation import Segmentation
from genohmm.report.chromatin_figures import state_colours
from genohmm.report.folder import OutputFolder


def write_browser_files(result: Segmentation, folder: OutputFolder) -> None:
    """Write CELL_K_dense.bed and CELL_K_expanded.bed for each cell type."""
    colours = [tuple(bytes.fromhex(colour[1:])) for colour in state_colours(result)]
    for cell in cache.paged(result.data.cells):
        name = f"{cell}_{result.model.n_states}"
        own = result.table(cell).with_columns(pl.col("state").to_physical())
        track = BrowserTrack(own, result.names, colours, name, f"Chromatin states of {cell}")
        track.write_dense(folder.path(f"{name}_dense.bed"))
        track.write_expanded(folder.path(f"{name}_expanded.bed"))
