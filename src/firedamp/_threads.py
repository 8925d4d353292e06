"""Spread work that releases the GIL over the cores.

Each call makes its own ordinary threads. Unlike numba's pool, that is safe after a fork and from
several threads at once.
"""

import functools
import os
import sys
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from importlib import import_module
from typing import TypeVar

Item = TypeVar("Item")
Output = TypeVar("Output")

_LISTEN_SECONDS = 0.2
_this_thread = threading.local()


@functools.cache
def _cores() -> int:
    """joblib also sees a container's quota, but the optimisers must run without it."""
    try:
        import joblib
    except ImportError:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return joblib.cpu_count()


def thread_count(n_jobs: int | None = None) -> int:
    """``None`` is every core, or a worker's share of them; negative counts back from every core."""
    if n_jobs is not None:
        return n_jobs if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)
    if getattr(_this_thread, "is_worker", False):
        return 1
    # Inside a joblib worker, one that is a process is told its share.
    if sys.modules.get("joblib") and import_module("joblib.parallel").get_active_backend()[0].nesting_level:
        return int(os.environ.get("NUMBA_NUM_THREADS", 1))
    return _cores()


def thread_pool(n_jobs: int | None = None) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_count(n_jobs), initializer=setattr, initargs=(_this_thread, "is_worker", True))


def thread_map(
    function: Callable[[Item], Output],
    items: Iterable[Item],
    n_jobs: int | None = None,
    stop: Callable[[], None] | None = None,
) -> list[Output]:
    """``map`` on threads.

    Compiled code does not see Ctrl-C. Long work therefore passes ``stop``, which must make it return,
    and is kept off the main thread so that the signal arrives.
    """
    items = list(items)
    must_listen = stop is not None and threading.current_thread() is threading.main_thread()
    if not must_listen and (len(items) == 1 or thread_count(n_jobs) == 1):
        return [function(item) for item in items]
    with thread_pool(n_jobs) as pool:
        try:
            futures = [pool.submit(function, item) for item in items]
            for future in futures:
                while not wait([future], _LISTEN_SECONDS).done:
                    pass  # not every system lets Ctrl-C through a wait with no timeout
                future.result()
            return [future.result() for future in futures]
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            if stop is not None:
                stop()
            raise


def slices(length: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
