"""Map work over local threads or any Executor. Results come in order, whatever runs them."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

from lect.errors import LectError, import_extra

Item = TypeVar("Item")
Shared = TypeVar("Shared")
Value = TypeVar("Value")

_jobs: ContextVar[int | None] = ContextVar("jobs", default=None)
_executor: ContextVar[Any] = ContextVar("executor", default=None)
_CONNECT_SECONDS = 5


@contextmanager
def using(jobs: int | None = None, executor: Any = None) -> Iterator[None]:
    """Run the block on `jobs` threads, and its shardable work on `executor`.

    `executor` is a `concurrent.futures.Executor` or a Dask `Client`. Neither changes a result.
    """
    if jobs is not None and jobs < 1 and jobs != -1:
        raise LectError(f"The number of jobs must be 1 or more, not {jobs}.")
    jobs_token = _jobs.set(_jobs.get() if jobs in (None, -1) else jobs)
    executor_token = _executor.set(_executor.get() if executor is None else executor)
    try:
        yield
    finally:
        _executor.reset(executor_token)
        _jobs.reset(jobs_token)


def is_distributed() -> bool:
    return _executor.get() is not None


def thread_count() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return _jobs.get() or (len(affinity(0)) if affinity else os.cpu_count() or 1)


def spans(length: int, size: int) -> list[tuple[int, int]]:
    """Cut `range(length)` into (start, stop) blocks that don't depend on the thread count."""
    return [(start, min(start + size, length)) for start in range(0, length, size)]


def imap_threads(function: Callable[[Item], Value], items: Iterable[Item]) -> Iterator[Value]:
    """Map lazily over local threads, holding only a few items at a time."""
    threads = thread_count()
    if threads == 1 or (isinstance(items, list | range) and len(items) < 2):
        yield from map(function, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        yield from _in_order(
            lambda item: pool.submit(copy_context().run, _alone, function, item), items, 2 * threads
        )


def map_threads(function: Callable[[Item], Value], items: Iterable[Item]) -> list[Value]:
    """Map over local threads. `function` may be a closure and may write to shared arrays."""
    return list(imap_threads(function, items))


def map_shards(
    function: Callable[[Shared, Item], Value], shared: Shared, items: Iterable[Item]
) -> Iterator[Value]:
    """Map `function(shared, item)` lazily over the executor in use, or else local threads.

    `function` must be importable and pure. On Dask, `shared` travels once per worker.
    """
    executor = _executor.get()
    if executor is None:
        return imap_threads(lambda item: function(shared, item), items)
    if isinstance(executor, Executor):
        window = 4 * thread_count()
        return _in_order(lambda item: executor.submit(function, shared, item), items, window)
    # A task, unlike scattered data, is computed again if its worker dies.
    remote = executor.submit(_Parcel(shared), pure=False)
    window = 2 * max(1, sum(executor.nthreads().values()))
    return _in_order(
        lambda item: executor.submit(function, remote, item, pure=False), items, window
    )


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """A Dask client for the scheduler at `address`."""
    distributed = import_extra("distributed", "cluster", "Running on a cluster")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise LectError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, "
            "or leave out --cluster to run on this machine."
        ) from error
    with client:
        if not client.nthreads():
            raise LectError(f"The scheduler has no workers. Start one: dask worker {address}")
        yield client


class _Parcel:
    """Hides a value from Dask, which would otherwise search containers for tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __call__(self) -> Any:
        return self.value


def _alone(function: Callable[[Item], Value], item: Item) -> Value:
    """Inside a worker thread, nested maps run in place: the cores are taken."""
    _jobs.set(1)
    _executor.set(None)
    return function(item)


def _in_order(
    submit: Callable[[Item], Future[Value]], items: Iterable[Item], window: int
) -> Iterator[Value]:
    pending: deque[Future[Value]] = deque()
    try:
        for item in items:
            pending.append(submit(item))
            if len(pending) >= window:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
