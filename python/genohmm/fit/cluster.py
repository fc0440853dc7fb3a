"""Passes over the data on Dask's workers, which load their shards once and keep them."""

import copy
import warnings
from collections.abc import Callable, Iterator, Sequence, Sized
from concurrent.futures import CancelledError
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import reduce
from itertools import accumulate, islice
from operator import add
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakKeyDictionary, WeakSet

from genohmm import cache, cache_files
from genohmm.errors import InputError, InputWarning
from genohmm.fit.references import UnseenError
from genohmm.fit.shards import Parcel, Shard, shards_of
from genohmm.model.base import Model
from genohmm.model.data import Data
from genohmm.model.emissions.external import CustomEmission

if TYPE_CHECKING:
    from distributed import Client

R = TypeVar("R")

ATTEMPTS = 5  # at one pass, while workers keep being lost
SENT_AT_ONCE = 8
CONNECT_SECONDS = 10
# A batch system may take this long to start a worker, or to replace the last one.
WORKER_SECONDS = 3600


class _Cluster:
    def __init__(self, client: Any) -> None:
        self.client = client
        self.sees_cache = True  # until a worker does not
        self.asked_for: WeakSet[Data] = WeakSet()
        self.held: WeakKeyDictionary[Data, dict[int, Any]] = WeakKeyDictionary()

    def run(
        self, shards: list[Shard], held: dict[int, Any], job: Callable[..., R], *arguments: object
    ) -> list[R]:
        """`job` on each shard. Those that the workers do not hold, or no longer, are sent."""
        from distributed import KilledWorker, wait

        results: dict[int, R] = {}
        for _ in range(ATTEMPTS):
            wanted = [index for index in range(len(shards)) if index not in results]
            try:
                parcels = self._send(shards, held, wanted)
                tasks = self.client.map(_Task(job, arguments), parcels, pure=False)
                with suppress(CancelledError):
                    wait(tasks)  # type: ignore[no-untyped-call]
                done = {i: t for i, t in zip(wanted, tasks, strict=True) if not t.cancelled()}
                # Copied, because arrays in Dask's messages need not be aligned.
                results |= copy.deepcopy(self.client.gather(done))
            except (CancelledError, KilledWorker, OSError):
                held.clear()
            except UnseenError as error:
                message = (
                    f"a worker cannot read {error}, so the data are sent over the network; "
                    "set GENOHMM_CACHE to a folder that all machines share"
                )
                warnings.warn(message, InputWarning, stacklevel=1)
                self.sees_cache = False
                held.clear()
            if len(results) == len(shards):
                return [results[index] for index in range(len(shards))]
        raise ConnectionError("the Dask cluster is gone, or keeps losing its workers")

    def _send(self, shards: list[Shard], held: dict[int, Any], wanted: list[int]) -> list[Any]:
        """The futures of the `wanted` shards. Other threads may clear `held` meanwhile."""
        ours = held.copy()
        lost = (i for i in wanted if i not in ours or ours[i].status != "finished")
        while some := list(islice(lost, SENT_AT_ONCE)):
            self.client.wait_for_workers(1, timeout=WORKER_SECONDS)
            parcels = [Parcel(shards[index], self.sees_cache) for index in cache.paged(some)]
            sent = dict(zip(some, self.client.scatter(parcels, hash=False), strict=True))
            ours.update(sent)
            held.update(sent)
        return [ours[index] for index in wanted]

    def stream(
        self, shards: Iterator[Shard], job: Callable[..., R], *arguments: object
    ) -> Iterator[R]:
        """`run` for shards that are needed once, and whose results are large."""
        while some := list(islice(shards, SENT_AT_ONCE + 2 * len(self.client.nthreads()))):
            yield from self.run(some, {}, job, *arguments)


class _Task:
    """One object, so that a pass pickles its model once and Dask does not look into it."""

    def __init__(self, job: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self.job, self.arguments = job, arguments

    def __call__(self, parcel: Parcel) -> Any:
        return parcel.open().run(self.job, *self.arguments)


_cluster: ContextVar[_Cluster | None] = ContextVar("cluster", default=None)


@contextmanager
def on_cluster(client: "Client | str | None", data: Data | None = None) -> Iterator[None]:
    """Within, passes over all data of several shards run on Dask's workers.

    Args:
        client: A `distributed.Client`, or a scheduler's address. None changes nothing.
        data: Prepared data that go there even if they are only one shard.
    """
    if isinstance(client, str):
        with _connect(client) as connected, on_cluster(connected, data):
            yield
        return
    cluster = _cluster.get() if client is None else _Cluster(client)
    if cluster and data is not None:
        cluster.asked_for.add(data)
    token = _cluster.set(cluster)
    try:
        with nullcontext() if client is None else cache_files.visible():
            yield
    finally:
        _cluster.reset(token)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a scheduler needs Dask: pip install 'genohmm[dask]'") from None
    connect: Any = Client
    try:
        return connect(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None


def total(job: Callable[..., R], model: Model, data: Data, *arguments: object) -> R:
    """The sum of `job(model, shard, *arguments)` over the shards, here or on the cluster."""
    # A custom emission needs all positions together.
    if isinstance(model.emission, CustomEmission):
        return job(model, data, *arguments)
    shards, cluster = shards_of(data), _cluster.get()
    if cluster and (len(shards) > 1 or data in cluster.asked_for):
        held = cluster.held.setdefault(data, {})
        return reduce(add, cluster.run(shards, held, job, model, *arguments))
    return reduce(add, (shard.run(job, model, *arguments) for shard in shards))


def each_batch(
    job: Callable[..., R], model: Model, batches: Sequence[Sized], *arguments: object
) -> Iterator[R]:
    """`job(model, batch, *arguments)` for each batch of sequences, here or on the cluster."""
    shards = map(Shard, batches, accumulate(map(len, batches), initial=0))
    if cluster := _cluster.get():
        return cluster.stream(shards, job, model, *arguments)
    return (shard.run(job, model, *arguments) for shard in shards)
