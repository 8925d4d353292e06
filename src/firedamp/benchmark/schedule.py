"""Make every run that a checkpoint does not hold already: here, on threads, or on an executor."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from firedamp._threads import thread_map
from firedamp.benchmark import store
from firedamp.benchmark.fingerprint import fingerprint
from firedamp.benchmark.runs import Run

OnProgress = Callable[[str, float], object]
# By problem and method, in the order of their seeds.
Results = dict[str, dict[str, list[Run]]]

_SECONDS_BETWEEN_LOOKS = 0.05


class Work(Protocol):
    def run(self, seeds: Sequence[int]) -> list[Run]: ...

    def still_hold(self, runs: Sequence[Run]) -> bool: ...


@dataclass(frozen=True, eq=False)
class Cell:
    """The runs of one method on one problem. Those of ``thread_safe`` cells may be made side by side."""

    problem: str
    method: str
    work: Work
    runs_per_task: int = 1
    thread_safe: bool = False


class _Task(NamedTuple):
    cell: Cell
    seeds: list[int]


@contextmanager
def _naming(cell: Cell) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.add_note(f"Raised while {cell.method!r} ran on {cell.problem!r}.")
        raise


def _stored(cell: Cell, folder: Path, seeds: range) -> dict[int, Run]:
    runs = {seed: run for seed, run in store.load(folder).items() if seed in seeds}
    with _naming(cell):
        if runs and not cell.work.still_hold(list(runs.values())):
            store.forget(folder)
            return {}
    return runs


def _run_here(tasks: list[_Task], finish: Callable[[_Task, list[Run]], None]) -> None:
    def run(task: _Task) -> None:
        with _naming(task.cell):
            finish(task, task.cell.work.run(task.seeds))

    # Each method goes once before its other tasks, so that no two threads compile the same one.
    shared, firsts = [task for task in tasks if task.cell.thread_safe], dict[str, _Task]()
    for task in shared:
        firsts.setdefault(task.cell.method, task)
    compiled = {method: threading.Event() for method in firsts}

    def run_in_order(task: _Task) -> None:
        if task is not firsts[task.cell.method]:
            compiled[task.cell.method].wait()
        try:
            run(task)
        finally:
            compiled[task.cell.method].set()

    thread_map(run_in_order, sorted(shared, key=lambda task: task is not firsts[task.cell.method]))
    for task in tasks:
        if not task.cell.thread_safe:
            run(task)


def _run_on(executor: Any, tasks: list[_Task], finish: Callable[[_Task, list[Run]], None]) -> None:
    options = {"pure": False} if hasattr(executor, "scatter") else {}
    pending = [(task, executor.submit(task.cell.work.run, task.seeds, **options)) for task in tasks]
    try:
        while pending:
            # Asking is the one way to wait that Dask's futures and the standard library's share.
            time.sleep(_SECONDS_BETWEEN_LOOKS)
            waiting = []
            for task, future in pending:
                if not future.done():
                    waiting.append((task, future))
                    continue
                with _naming(task.cell):
                    finish(task, future.result())
            pending = waiting
    except BaseException:
        for _, future in pending:
            future.cancel()
        raise


def run_cells(
    cells: Sequence[Cell], seeds: range, executor: Any, checkpoint: Path | None, progress: OnProgress | None
) -> Results:
    # All fingerprints come first, since a call may change what a function holds.
    folders = {cell: checkpoint / fingerprint(cell.work) for cell in cells} if checkpoint else {}
    found = {cell: _stored(cell, folders[cell], seeds) if folders else {} for cell in cells}
    tasks, lock = [], threading.Lock()
    for cell in cells:
        missing, size = [seed for seed in seeds if seed not in found[cell]], cell.runs_per_task
        tasks += [_Task(cell, missing[start : start + size]) for start in range(0, len(missing), size)]

    def finish(task: _Task, runs: list[Run]) -> None:
        if folders:
            store.save(folders[task.cell], runs)
        with lock:
            found[task.cell].update({run.seed: run for run in runs})
            if progress is not None:
                share = sum(map(len, found.values())) / (len(cells) * len(seeds))
                progress(f"{task.cell.method} on {task.cell.problem}", share)

    if executor is None:
        _run_here(tasks, finish)
    else:
        _run_on(executor, tasks, finish)
    results: Results = {}
    for cell in cells:
        results.setdefault(cell.problem, {})[cell.method] = [found[cell][seed] for seed in seeds]
    return results
