"""Simulated nucleosomes, and files of them."""

from itertools import pairwise

import numpy as np

from genohmm.io.sequences import write_fasta


def place_dyads(length, random, repeat=170):
    """Arrays of eight nucleosomes, with a free region of about 200 bases after each."""
    steps = random.normal(repeat, 8, length // repeat).round().astype(int)
    steps[::8] += 200
    dyads = np.cumsum(steps)
    return dyads[dyads < length - 200]


def free_regions(dyads):
    return [(a + 74, b - 73) for a, b in pairwise(dyads) if b - a > 300]


def covered(dyads, length):
    mask = np.zeros(length, bool)
    mask[np.add.outer(dyads, np.arange(-73, 74))] = True
    return mask


def sequence_for(dyads, length, random):
    """Free regions are rich in A and T, and so is every tenth base from a dyad."""
    weak = np.full(length, 0.5)
    weak[np.add.outer(dyads, np.arange(-65, 70, 10))] = 0.9
    for start, end in free_regions(dyads):
        weak[start:end] = 0.75
    letters = np.where(random.random(length) < weak, 0, 1)
    return np.where(random.random(length) < 0.5, letters, 3 - letters).astype(np.int8)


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
