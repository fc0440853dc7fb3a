"""The output folder of `chromatin binarize`."""

import numpy as np

from genohmm.io.bin_tables import by_file_name, write_bin_tables
from genohmm.io.binary import counts_name
from genohmm.methods.chromatin.binarization import Binarization
from genohmm.report.folder import OutputFolder


def write_binarization(result: Binarization, folder: OutputFolder) -> str:
    """Write a binary file for each sample and chromosome."""
    folder.protect(result.files)
    tables = by_file_name(result.tables, "binary")
    write_bin_tables({folder.path(name): table for name, table in tables.items()})
    for (cell, chrom), counts in result.counts.items():
        with folder.path(counts_name(cell, chrom)).open("wb") as file:
            np.save(file, counts)
    folder.summary.update(
        has_counts=bool(result.counts),
        bin_size=result.bin_size,
        chromosome_sizes=result.sizes,
        marks=result.marks,
        missing_marks=result.missing_marks(),
        records=result.tallies,
    )
    if folder.wants_report:
        from genohmm.report.binarization_page import write_report

        write_report(result, folder)
    marks, samples = (result.marks[column].n_unique() for column in ("mark", "sample"))
    return f"Called {marks} mark(s) of {samples} sample(s) in bins of {result.bin_size:,} bp."
