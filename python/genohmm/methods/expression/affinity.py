"""Naef and Magnasco's probe model: brightness as a sum over the bases of a probe."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from genohmm.errors import InputError
from genohmm.model.checks import Floats

_MOST_FITTED = 100_000
_LONGEST_PROBE = 200
# Three terms a position: T is minus the sum of A, C and G, and any other letter adds nothing.
_CODING = np.zeros((256, 3))
_CODING[list(b"ACGT")] = [[1, 0, 0], [0, 1, 0], [0, 0, 1], [-1, -1, -1]]


class Affinities(NamedTuple):
    effects: Floats  # (positions, 4, arrays): what A, C, G and T add to log2 intensity
    log2_ratios: Floats  # (probes, arrays): intensity over what the sequence explains

    @property
    def table(self) -> pl.DataFrame:
        """The effects by position, averaged over the arrays."""
        means = pl.DataFrame(self.effects.mean(axis=2), schema=list("ACGT"), orient="row")
        return means.with_row_index("position", offset=1)


def fit_affinities(sequences: pl.Series, intensities: Floats) -> Affinities:
    """By least squares on log intensity, with an intercept, for each array of (probes, arrays)."""
    letters, logs = _letters(sequences), np.log2(intensities)
    effects = np.empty((letters.shape[1], 256, logs.shape[1]))
    for array, column in enumerate(logs.T):
        measured = np.flatnonzero(~np.isnan(column))
        sample = measured[:: -(-len(measured) // _MOST_FITTED)]
        design = _CODING[letters[sample]].reshape(len(sample), -1)
        if len(design) < 4 * design.shape[1]:
            raise InputError(f"{len(design)} probes are too few for {design.shape[1]} affinities")
        design = np.column_stack([design, np.ones(len(design))])
        terms = np.linalg.lstsq(design.T @ design, column[sample] @ design)[0]
        effects[..., array] = terms[:-1].reshape(-1, 3) @ _CODING.T
        column -= terms[-1]
    for effect, at_position in zip(effects, letters.T, strict=True):
        logs -= effect[at_position]
    return Affinities(effects[:, list(b"ACGT")], logs)


def _letters(sequences: pl.Series) -> NDArray[np.uint8]:
    """(probes, longest), with zeros after a shorter probe."""
    longest = int(sequences.str.len_bytes().to_numpy().max())
    if longest > _LONGEST_PROBE:
        raise InputError(f"a probe has {longest:,} bases; the most is {_LONGEST_PROBE}")
    padded = sequences.cast(pl.Binary).to_numpy().astype(f"S{longest}")
    return padded.view(np.uint8).reshape(-1, longest)
