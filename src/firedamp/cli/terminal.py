"""Print text, tables and progress. Users' text is never read as markup."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from firedamp.report.tables import Table


def _console(**options: Any) -> Any:
    from rich.console import Console

    return Console(markup=False, highlight=False, emoji=False, **options)


def say(*lines: str, aside: bool = False) -> None:
    """An ``aside`` goes to standard error, clear of any data on standard output."""
    for line in lines:
        print(line, file=sys.stderr if aside else sys.stdout)


def show(*parts: "str | Table") -> None:
    for part in parts:
        if isinstance(part, str):
            say(part)
        else:
            _show_table(part)


def _show_table(table: "Table") -> None:
    from rich import box
    from rich.table import Table as Grid

    grid = Grid(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 0, 0, 1))
    for index, name in enumerate(table.header):
        grid.add_column(name, justify="right" if index else "left", no_wrap=True)
    for row in table.rows:
        grid.add_row(*row)
    say("", table.title)
    _console(width=10_000).print(grid)  # a narrow terminal wraps lines; it must not cut figures


@contextlib.contextmanager
def progress() -> Iterator[Callable[[str, float | None], None]]:
    """Yield a function of what is going on and the share done. A log gets a line for each tenth."""
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    console, logged = _console(stderr=True), set[int]()
    columns = "{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("Reading", total=None)

        def update(doing: str, share: float | None) -> None:
            bar.update(task, description=doing, completed=share, total=None if share is None else 1)
            if share is not None and not console.is_terminal and int(10 * share) not in logged:
                logged.add(int(10 * share))
                say(f"{share:4.0%} {doing}", aside=True)

        yield update
