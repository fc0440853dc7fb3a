"""Plain EM one iteration at a time, for callers with their own steps and stopping rule."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import accumulate
from operator import add
from typing import TypeAlias

from genohmm.fit.expectation import Statistics
from genohmm.fit.objective import M
from genohmm.model.data import Data

Expect: TypeAlias = Callable[[M, Data], Statistics]
Maximise: TypeAlias = Callable[[M, Statistics], M]


def batch_em(
    model: M, batches: Iterable[Data], expect: Expect[M], maximise: Maximise[M]
) -> Iterator[tuple[M, Statistics]]:
    """One Baum-Welch update for each batch. Yields the new model and the statistics behind it."""
    for batch in batches:
        statistics = expect(model, batch)
        model = maximise(model, statistics)
        yield model, statistics


def incremental_em(
    model: M, parts: Sequence[Data], expect: Expect[M], maximise: Maximise[M]
) -> Iterator[tuple[M, Statistics]]:
    """Neal and Hinton's EM: an update after each part, with the latest statistics of the others.

    The first sweep is a batch update. Each sweep yields its last model and its statistics, which
    come from several models.
    """
    latest = [expect(model, part) for part in parts]
    total = reduce(add, latest)
    model = maximise(model, total)
    while True:
        yield model, total
        # Taking a part's old statistics out of a total would leave rounding in place of zeros.
        stale = list(accumulate(reversed(latest[1:]), add))
        for index, part in enumerate(parts):
            latest[index] = expect(model, part)
            total = total + latest[index] if index else latest[index]
            model = maximise(model, total + stale.pop() if stale else total)
