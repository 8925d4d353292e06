"""The one reader behind every command."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd

from firedamp._files import PathLike
from firedamp.errors import InputError
from firedamp.tables import formats, text, workbook
from firedamp.tables.blocks import check_width
from firedamp.tables.body import Body
from firedamp.tables.cells import Cells, require_distinct
from firedamp.tables.units import is_customary

_PARQUET_CELLS_PER_CHUNK = 500_000


@dataclass(frozen=True)
class TableFile:
    """A file and how to read it. ``None`` leaves an option to be told from the content."""

    path: PathLike
    sheet: str | int | None = None
    encoding: str | None = None
    decimal: str | None = None

    def chunks(self, wanted: Sequence[str] = ()) -> Iterator[Cells]:
        """The rows, a bounded number at a time. ``wanted`` column names help to find the header."""
        path, empty = Path(self.path), True
        kind = formats.format_of(path)
        for cells in self._parquet_chunks(path) if kind == "parquet" else self._sheet_chunks(path, kind, wanted):
            empty = False
            yield cells
        if empty:
            raise InputError(f"{path} has a header but no rows.")

    def read(self, wanted: Sequence[str] = (), max_rows: float = np.inf, max_cells: float = np.inf) -> Cells:
        chunks, rows = [], 0
        for cells in self.chunks(wanted):
            chunks.append(cells)
            rows += int((~cells.aside).sum())
            if rows > max_rows or rows * len(cells.names) > max_cells:
                limit = f"{max_rows:,} rows" if rows > max_rows else f"{max_cells:,} cells"
                raise InputError(f"{self.path} has more than {limit}, the limit for learning. Use a sample of it.")
        frame = pd.concat([chunk.frame for chunk in chunks])
        return replace(cells, frame=frame, aside=np.concatenate([chunk.aside for chunk in chunks]))

    def _sheet_chunks(self, path: Path, kind: str, wanted: Sequence[str]) -> Iterator[Cells]:
        source = formats.read_text(path, self.encoding) if kind == "text" else workbook.read(path, self.sheet)
        body = Body(source, wanted)
        names = [name or f"column {index + 1}" for index, name in enumerate(body.names)]
        require_distinct(pd.Index(names))
        unnamed = [name for name, given in zip(names, body.names, strict=True) if not given]
        decimal, padding = self.decimal, None
        for frame, aside in body:
            frame = frame.set_axis(names, axis=1)
            values = {name: frame[name][frame[name].astype(str).str.strip() != ""] for name in unnamed}
            _refuse_table_beside(values, body.names)
            padding = [name for name in unnamed if values[name].empty] if padding is None else padding
            if late := [name for name in padding if len(values[name])]:
                raise InputError(
                    f"Row {values[late[0]].index[0]} has a value in {late[0]}, which has no name. "
                    "Give it one in the header."
                )
            cells = Cells.of(frame.drop(columns=padding) if padding else frame, decimal)
            decimal = cells.decimal or None
            panels = [list(group) for is_blank, group in groupby(names, padding.__contains__) if not is_blank]
            yield replace(cells, aside=aside, unnamed=unnamed + cells.unnamed, panels=panels, encoding=source.encoding)

    def _parquet_chunks(self, path: Path) -> Iterator[Cells]:
        import pyarrow.parquet

        try:
            with pyarrow.parquet.ParquetFile(path) as file:
                names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
                check_width(len(names))
                start = 1
                for batch in file.iter_batches(
                    max(1000, _PARQUET_CELLS_PER_CHUNK // max(1, len(names))), columns=names
                ):
                    frame = batch.to_pandas(ignore_metadata=True).set_axis(np.arange(start, start + len(batch)))
                    yield Cells.of(frame, self.decimal)
                    start += len(batch)
        except pyarrow.ArrowException as error:
            raise InputError(f"Cannot read {path} as Parquet: {error}") from error


def _refuse_table_beside(unnamed_values: dict[str, pd.Series], names: list[str]) -> None:
    """A table that starts lower down, beside the first, has its header in columns that the first leaves unnamed."""
    known = set(map(text.key, names))
    rows = [row for column in unnamed_values.values() for row, cell in column.items() if text.key(cell) in known]
    if len(set(rows)) < len(rows):
        raise InputError(f"Row {min(rows)} starts a second table beside the first. Put one below the other.")


def read_table(
    path: PathLike, *, sheet: str | int | None = None, encoding: str | None = None, decimal: str | None = None
) -> pd.DataFrame:
    """Read a CSV, TSV, xlsx, xls or Parquet file as the commands do when they learn from it.

    Titles, totals and notes are left out. To answer for a file, give a model its path rather than this table, which
    has NaN both for an empty cell and for a word that reports a danger.

    Parameters
    ----------
    path : str or path
        The file. Its format is told from its content.
    sheet : str or int, optional
        A sheet's name, or its number from 1; needed where several hold a table.
    encoding : str, optional
        That of a text file in neither Unicode nor GBK.
    decimal : {".", ","}, optional
        The decimal mark, where the cells leave it in doubt.

    Returns
    -------
    pandas.DataFrame
        Columns of numbers are float64, each in one unit. One that only the cells stated is kept in ``attrs["units"]``
        or, if it is not a customary one, added to the name. In other columns, labels that differ only in case or
        spaces take their commonest spelling.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = (path := pathlib.Path(folder, "faces.csv")).write_text("face;pressure (MPa)\\nA;0,52\\nB;810 kPa\\n")
    ...     read_table(path)["pressure (MPa)"].round(9).tolist()
    [0.52, 0.81]
    """
    cells = TableFile(path, sheet, encoding, decimal).read().without_asides()
    columns: dict[str, np.ndarray] = {}
    units = {}
    for name in cells.names:
        if cells.holds_numbers(name):
            unit = cells.own_unit(name)
            values = cells.readings(name, unit).values
            if unit and unit != cells.header_unit(name):
                if is_customary(unit):
                    units[name] = unit
                else:  # a row that is taken out of the table keeps its names, but not ``attrs``
                    name = f"{name} ({unit})"
            columns[name] = values
        else:
            labels = cells.labels(name)
            columns[name] = np.array([*labels.spellings, None], object)[labels.codes]
    table = pd.DataFrame(columns)
    table.attrs["units"] = units
    return table
