"""Reaching a Dask scheduler, and handing it tasks."""

import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from copy import copy
from itertools import cycle
from typing import Any

from lect.core.errors import LectError, import_extra

_CONNECT_SECONDS = 5


class Parcel:
    """Hides a value from Dask, which would otherwise search containers for tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value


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


@contextmanager
def dask_submitter(
    client: Any, work: Callable[[Parcel, Any], Any], parcel: Parcel
) -> Iterator[tuple[Callable[[Any], Any], int]]:
    """A function that submits `work(parcel, item)`, and how many items to have out at a time."""
    from distributed import KilledWorker
    from distributed.client import ClosedClientError
    from distributed.comm import CommClosedError

    def submit(function: Callable[..., Any], *arguments: Any, **placement: Any) -> Any:
        with warnings.catch_warnings():
            # Dask advises scattering large values, but only a task outlives its worker's death.
            warnings.filterwarnings("ignore", "Sending large graph")
            return client.submit(function, *arguments, pure=False, **placement)

    def submit_item(item: Any) -> Any:
        return submit(work, remote, item, workers=next(turns), allow_other_workers=True)

    try:
        remote = submit(copy, parcel)
        # Workers take turns, or Dask would queue every task at the one that has the parcel.
        threads = [[name] for name, count in client.nthreads().items() for _ in range(count)]
        turns = cycle(threads or [[]])
        # Dask drops a worker's copy unless a task waits for it. These wait, and never run.
        waiting = [submit(copy, remote, workers=["nowhere"]) for _ in client.nthreads()]
        yield submit_item, 2 * max(1, len(threads))
        del waiting
    except KilledWorker as error:
        raise LectError(
            "One part of the work killed several workers, probably for want of memory. "
            "Give the workers more, or cut the input into smaller files."
        ) from error
    except (CancelledError, ClosedClientError, CommClosedError) as error:
        raise LectError("The Dask scheduler went away. Start it again, and rerun.") from error
