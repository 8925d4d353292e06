"""Connect to a Dask cluster, and say in one line when it cannot do the work."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

from firedamp.errors import InputError

_SECONDS_TO_CONNECT = 10
# Long enough for a cluster to replace its workers.
_SECONDS_WITHOUT_WORKERS = 60
_SECONDS_BETWEEN_CHECKS = 1


def _close_if_workers_leave(client: Any, finished: threading.Event) -> None:
    """Closing the client cancels its tasks, which Dask would otherwise keep waiting for ever."""
    seconds_without = 0.0
    while seconds_without < _SECONDS_WITHOUT_WORKERS:
        if finished.wait(_SECONDS_BETWEEN_CHECKS):
            return
        try:
            has_workers = bool(client.nthreads())
        except (OSError, RuntimeError):  # the scheduler has gone too
            has_workers = False
        seconds_without = 0 if has_workers else seconds_without + _SECONDS_BETWEEN_CHECKS
    client.close()


@contextlib.contextmanager
def cluster(address: str | None) -> Iterator[Any]:
    """Yield a client of the scheduler at ``address``, or ``None`` if there is no address."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError("--scheduler needs Dask. Install firedamp with its [dask] extra.") from error
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with contextlib.closing(client):
        try:
            client.wait_for_workers(1, timeout=_SECONDS_TO_CONNECT)
        except TimeoutError as error:
            raise InputError(
                f"The Dask scheduler at {address} has no workers. Start one with `dask worker {address}`."
            ) from error
        finished = threading.Event()
        threading.Thread(target=_close_if_workers_leave, args=(client, finished), daemon=True).start()
        try:
            yield client
        except KilledWorker as error:
            raise ChildProcessError(
                "Dask workers kept dying on one task, perhaps for lack of memory. "
                "See their logs, then run the same command again."
            ) from error
        except Exception as error:
            if client.status == "running":
                raise
            raise ConnectionError(
                f"The Dask cluster at {address} lost its workers or its scheduler. "
                "Start them, then run the same command again."
            ) from error
        finally:
            finished.set()
