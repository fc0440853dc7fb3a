"""Writes large files while the report is drawn, which takes Python and so only one core."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from genohmm.threads import get_threads


@contextmanager
def meanwhile(*jobs: Callable[[], object]) -> Iterator[None]:
    """Do the `jobs`, one after the other, during the block. If it fails, no more are begun."""
    with ThreadPoolExecutor(1) as worker:
        try:
            outcomes = worker.map(lambda job: job(), jobs)
            if get_threads() == 1:
                list(outcomes)
            yield
            list(outcomes)
        finally:
            worker.shutdown(cancel_futures=True)
