"""How alike vectors are, such as the emission probabilities of states. Vectors are rows."""

import numpy as np
from numpy.typing import NDArray

from genohmm.model.checks import Floats

# A path and its reverse differ by rounding alone, which must not choose between them.
_TIE = 1e-9


def correlations(first: Floats, second: Floats) -> Floats:
    """Pearson's r of each vector of `first` with each of `second`; 0 where one is constant."""
    products: Floats = _standardised(first) @ _standardised(second).T
    return products.clip(-1, 1)


def correlation_distances(first: Floats, second: Floats) -> Floats:
    """sqrt(1 - r), which obeys the triangle inequality."""
    return np.sqrt(1 - correlations(first, second))


def euclidean_distances(first: Floats, second: Floats) -> Floats:
    return np.array([np.linalg.norm(second - vector, axis=1) for vector in first])


def short_path(distances: Floats) -> NDArray[np.intp]:
    """An order that keeps neighbours close: the best nearest-neighbour path from any item."""
    items = np.arange(len(distances))
    paths, lengths = [items], np.zeros(len(items))
    # All paths advance together, in n³ steps, so those are made on small integers.
    kind = np.min_scalar_type(len(items))
    ranks = distances.argsort(kind="stable").argsort().astype(kind)
    barred = np.diag(np.full(len(items), len(items), kind))
    for _ in items[1:]:
        paths.append(np.maximum(ranks[paths[-1]], barred).argmin(axis=1))
        lengths += distances[paths[-2], paths[-1]]
        barred[items, paths[-1]] = len(items)
    return np.array(paths)[:, int(np.argmax(lengths <= lengths.min() + _TIE))]


def _standardised(vectors: Floats) -> Floats:
    centred = vectors - vectors.mean(axis=1, keepdims=True)
    varies = np.ptp(vectors, axis=1, keepdims=True) > 0
    # Dividing by the largest entry first keeps the squares of tiny probabilities in range.
    scaled = centred / np.where(varies, abs(centred).max(axis=1, keepdims=True), np.inf)
    units: Floats = scaled / np.linalg.norm(scaled, axis=1, keepdims=True).clip(1)
    return units
