"""What a file is read into before its layout is known."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from firedamp.errors import InputError

MAX_COLUMNS = 2000
# The rows from which the separator, the header and the kind of each column are told.
HEAD_ROWS = 200


def check_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise InputError(f"The table has {width:,} columns; the limit is {MAX_COLUMNS:,}.")


class Row(NamedTuple):
    """``cells`` are padded with empty ones; the file gave ``width`` of them."""

    number: int
    cells: list[Any]
    width: int


class Block(NamedTuple):
    """Consecutive rows, indexed by their numbers and padded to one width. The file gave ``widths`` cells in each."""

    frame: pd.DataFrame
    widths: np.ndarray

    def rows(self, places: np.ndarray | slice) -> list[Row]:
        chosen = self.frame.iloc[places]
        return list(map(Row, chosen.index.tolist(), chosen.to_numpy(object).tolist(), self.widths[places].tolist()))


class Source(NamedTuple):
    """``separator`` is empty for a sheet, whose cells cannot slip into the wrong column."""

    blocks: Iterator[Block]
    separator: str = ""
    encoding: str = ""
