"""Find the order in time of a table's rows, if they have one."""

from typing import NamedTuple

import numpy as np

from firedamp.evaluate.sequence import neighbours_are_alike
from firedamp.study.options import Options
from firedamp.tables import dates
from firedamp.tables.cells import Cells

_LEAST_DATES = 4


class Ordering(NamedTuple):
    """``times`` ranks the rows, or is ``None`` if they are in no sequence. ``reason`` says how that is known."""

    times: np.ndarray | None
    reason: str


def asked_for(cells: Cells, options: Options, time: str | None) -> Ordering | None:
    """What the options settle, if they do."""
    if time:
        return Ordering(dates.ranks_in_time(cells, time), "--time asks for it")
    if options.split == "order":
        return Ordering(np.arange(len(cells)), "--split order asks for it")
    given = {"--validate": options.validate, "--group": options.group, "--split random": options.split == "random"}
    return next((Ordering(None, f"{name} asks for it") for name, is_given in given.items() if is_given), None)


def detected(cells: Cells, unused: list[str], coded: np.ndarray, y: np.ndarray, copies: np.ndarray) -> Ordering:
    """From dates among the ``unused`` columns, however the rows are sorted; or else from the likeness of neighbours."""
    for name in unused:
        times = dates.likely_ranks(cells, name)
        if times is not None and len(np.unique(times)) >= _LEAST_DATES:
            return Ordering(times, f"the column {name!r} dates them")
    # Copies of a row often stand together, which is no sequence.
    firsts = np.sort(np.unique(copies, return_index=True)[1])
    if neighbours_are_alike(coded[firsts], y[firsts]):
        return Ordering(np.arange(len(y)), "neighbouring rows are alike, as in a sequence")
    return Ordering(None, "neither a date nor the likeness of neighbours shows a sequence")
