"""Hold BLAS to one thread while our own threads share out the work.

That is faster for many mid-sized factorisations, and makes their rounding independent of the number of
cores. Most libraries have one limit for the process, so overlapping holders share it, and the last to leave
restores it.
"""

import functools
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import scipy.linalg  # noqa: F401  # its BLAS must be loaded before the controller looks for libraries
from threadpoolctl import LibController, OpenBLASController, ThreadpoolController

_lock = threading.Lock()
_shared_limit = ExitStack()
_holders = 0


@functools.cache
def _libraries() -> tuple[list[LibController], list[LibController]]:
    """Return the BLAS libraries that have one limit for the process, and those that have one for each thread."""
    every = ThreadpoolController().select(user_api="blas")
    per_thread = every.select(internal_api="mkl", threading_layer="openmp").lib_controllers
    return [library for library in every.lib_controllers if library not in per_thread], per_thread


def _set_threads(library: LibController, count: int) -> None:
    # threadpoolctl obeys only the first thread to set a limit. Here one thread may set it and another restore it.
    OpenBLASController.clear_controlling_thread(force=True)
    library.set_num_threads(count)
    OpenBLASController.clear_controlling_thread()


def _limit_to_one_thread(libraries: list[LibController], undo: ExitStack) -> None:
    for library in libraries:
        undo.callback(_set_threads, library, library.num_threads)
        _set_threads(library, 1)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    global _holders
    shared, per_thread = _libraries()
    with _lock:
        if _holders == 0:
            _limit_to_one_thread(shared, _shared_limit)
        _holders += 1
    try:
        with ExitStack() as own_limit:
            _limit_to_one_thread(per_thread, own_limit)
            yield
    finally:
        with _lock:
            _holders -= 1
            if _holders == 0:
                _shared_limit.close()
