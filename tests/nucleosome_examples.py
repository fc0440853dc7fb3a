"""Simulated nucleosomes, and files of them."""

import numpy as np

from genohmm.io.sequences import write_fasta


def covered(dyads, length):
    mask = np.zeros(length, bool)
    mask[np.add.outer(dyads, np.arange(-73, 74))] = True
    return mask


def write_genome(path, **chromosomes):
    write_fasta(path, chromosomes.items())
    return path


def write_rows(path, rows, header=()):
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in [header, *rows] if row))
    return path


def write_wiggle(path, **chromosomes):
    sections = (
        f"fixedStep chrom={name} start=1 step=1\n" + "\n".join(map(str, values.tolist())) + "\n"
        for name, values in chromosomes.items()
    )
    path.write_text("".join(sections))
    return path
