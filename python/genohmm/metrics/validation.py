"""Cross-validation by contiguous blocks, since neighbouring positions are not independent."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from genohmm.errors import InputError
from genohmm.model.checks import Floats, whole_number
from genohmm.progress import Progress, silent

Fitted = TypeVar("Fitted")


def contiguous_blocks(positions: int, folds: int) -> list[slice]:
    """Cuts all positions into `folds` blocks whose sizes differ by one at most."""
    if whole_number("the number of folds", folds, 2) > positions:
        raise InputError(f"{positions:,} positions are too few for {folds:,} folds")
    return [slice(positions * i // folds, positions * (i + 1) // folds) for i in range(folds)]


def cross_validate(
    positions: int,
    folds: int,
    train: Callable[[NDArray[np.bool_]], Fitted],
    predict: Callable[[Fitted, slice], Floats],
    *,
    margin: int = 0,
    progress: Progress = silent,
) -> Floats:
    """Each position's prediction from a model that was not trained on its block.

    `train` gets a mask of the positions that it may use, and must do every fitted step itself. The
    mask also leaves out `margin` positions on each side of the block. `predict` gives a row for
    each position of the block.
    """
    predictions = []
    for fold, block in enumerate(contiguous_blocks(positions, folds)):
        progress("Cross-validating", fold / folds)
        usable = np.ones(positions, dtype=bool)
        usable[max(block.start - margin, 0) : block.stop + margin] = False
        try:
            fitted = train(usable)
        except InputError as error:
            raise InputError(f"without block {fold + 1} of {folds}, {error}") from None
        predictions.append(predict(fitted, block))
    return np.concatenate(predictions)
