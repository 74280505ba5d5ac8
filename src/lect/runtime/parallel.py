"""Map work over local threads or any Executor. Results come in order, whatever runs them."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, nullcontext
from contextvars import Context, ContextVar, copy_context
from functools import partial
from itertools import chain, islice
from typing import Any, TypeVar

from lect.core.errors import LectError
from lect.core.messages import collect_notes, note
from lect.runtime.cluster import Parcel, dask_submitter

Item = TypeVar("Item")
Shared = TypeVar("Shared")
Value = TypeVar("Value")

_jobs: ContextVar[int | None] = ContextVar("jobs", default=None)
_executor: ContextVar[Any] = ContextVar("executor", default=None)
_team: ContextVar["_ThreadTeam | None"] = ContextVar("team", default=None)


@contextmanager
def using(jobs: int | None = None, executor: Any = None) -> Iterator[None]:
    """Say where a block's work runs. It never changes a result.

    Args:
        jobs: How many threads; all cores by default.
        executor: A `concurrent.futures.Executor` or a Dask `Client`, for the work that can be
            sharded.

    Returns:
        A context manager.

    Example::

        with lect.using(jobs=2):
            model.fit(texts, labels)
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


def imap_threads(
    function: Callable[[Item], Value], items: Iterable[Item], ahead: int | None = None
) -> Iterator[Value]:
    """Map lazily over local threads, holding only `ahead` items at a time: two for each thread.

    A map inside another shares its threads, so it gains those that the outer one leaves idle.
    """
    threads, rest, team = thread_count(), iter(items), _team.get()
    first = list(islice(rest, 2 if threads > 1 else 0))
    is_alone, items = len(first) < 2, chain(iter(first), rest)
    del first
    ahead = ahead or 2 * threads
    if is_alone:
        yield from map(function, items)
    elif team is not None:
        yield from _in_order(partial(team.submit, function), items, ahead, helps=True)
    else:
        with _ThreadTeam(threads) as team:
            yield from _in_order(partial(team.submit, function), items, ahead)


def map_threads(function: Callable[[Item], Value], items: Iterable[Item]) -> list[Value]:
    """Map over local threads. `function` may be a closure and may write to shared arrays."""
    # All results are kept anyway, so a slow item needn't hold up those after it.
    return list(imap_threads(function, items, ahead=16 * thread_count()))


def check_wanted() -> None:
    """For a long loop on a thread: stop if its map has ended, as at Ctrl-C."""
    if (team := _team.get()) and team.has_ended:
        raise CancelledError


def map_shards(
    function: Callable[[Shared, Item], Value], shared: Shared, items: Iterable[Item]
) -> Iterator[Value]:
    """Map `function(shared, item)` lazily over the executor in use, or else local threads.

    `function` must be importable and pure. On Dask, `shared` travels once per worker.
    """
    executor = _executor.get()
    if executor is None:
        return imap_threads(partial(function, shared), items)
    return _map_remotely(executor, partial(_work_remotely, function), Parcel(shared), items)


def _map_remotely(
    executor: Any,
    work: Callable[..., tuple[Value, list[str]]],
    parcel: Parcel,
    items: Iterable[Any],
) -> Iterator[Value]:
    submitter: Any = (
        nullcontext((partial(executor.submit, work, parcel), 4 * thread_count()))
        if isinstance(executor, Executor)
        else dask_submitter(executor, work, parcel)
    )
    with submitter as (submit, window):
        for value, notes in _in_order(submit, items, window):
            for message in notes:
                note(message)
            yield value


def _work_remotely(
    function: Callable[[Any, Item], Value], shared: Parcel, item: Item
) -> tuple[Value, list[str]]:
    """A worker's part, on the one thread that it was given, and its notes for whoever asked."""

    def work() -> tuple[Value, list[str]]:
        with using(jobs=1), collect_notes(quietly=True) as notes:
            return function(shared.value, item), notes

    return Context().run(work)


class _Task(Future[Any]):
    """Work for whichever thread takes it first. The pool's queue has only the ticket, so that it
    holds no memory for a task that another thread took."""

    def __init__(self, work: Callable[[], Any]) -> None:
        super().__init__()
        self.ticket = [(self, work)]

    def cancel(self) -> bool:
        try:
            self.ticket.pop()
        except IndexError:
            return False
        return True


def _take(ticket: list[tuple[_Task, Callable[[], Any]]]) -> None:
    try:
        task, work = ticket.pop()
    except IndexError:
        return
    try:
        task.set_result(work())
    except BaseException as error:
        task.set_exception(error)
        del task, work  # or the error's traceback would hold them in a cycle


def _help(pending: "deque[Any]") -> None:
    """Rather than wait for the first task, do it, or those after it while another thread does."""
    for task in pending:
        if pending[0].done():
            return
        _take(task.ticket)


class _ThreadTeam:
    """The threads of an outermost map. Once it ends, as at Ctrl-C, they start nothing more."""

    def __init__(self, threads: int) -> None:
        self._pool, self.has_ended = ThreadPoolExecutor(threads), False

    def __enter__(self) -> "_ThreadTeam":
        return self

    def __exit__(self, *_: object) -> None:
        self.has_ended = True
        self._pool.shutdown()

    def submit(self, function: Callable[[Item], Value], item: Item) -> Future[Value]:
        task = _Task(partial(copy_context().run, self._work, function, item))
        self._pool.submit(_take, task.ticket)
        return task

    def _work(self, function: Callable[[Item], Value], item: Item) -> Value:
        _team.set(self)
        check_wanted()
        _executor.set(None)
        return function(item)


def _in_order(
    submit: Callable[[Item], Future[Value]],
    items: Iterable[Item],
    window: int,
    helps: bool = False,
) -> Iterator[Value]:
    pending: deque[Future[Value]] = deque()
    rest = iter(items)
    try:
        while True:
            pending.extend(map(submit, islice(rest, window - len(pending))))
            if not pending:
                return
            if helps:
                _help(pending)
            yield pending.popleft().result()
    finally:
        started = [future for future in pending if not future.cancel()]
        if helps:
            wait(started)
