"""The one reader behind every command."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow

from firedamp._files import PathLike
from firedamp.errors import InputError, quoted
from firedamp.tables import numbers, sources, text
from firedamp.tables.layout import MAX_COLUMNS, Layout
from firedamp.tables.rows import Row, Run

_CELLS_PER_CHUNK = 500_000


def _require_distinct(names: pd.Index) -> None:
    if names.has_duplicates:
        raise InputError(f"Column names repeat: {quoted(names[names.duplicated()])}.")


@dataclass(frozen=True)
class Cells:
    """Rows as they were typed, indexed by their row number in the file."""

    frame: pd.DataFrame
    decimal: str = ""
    skipped: list[int] = field(default_factory=list)

    @classmethod
    def of(cls, frame: pd.DataFrame, decimal: str | None = None, skipped: list[int] | None = None) -> "Cells":
        if decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be '.' or ',', not {decimal!r}.")
        frame = frame.set_axis(list(map(str, frame.columns)), axis=1)
        _require_distinct(frame.columns)
        if decimal is None:
            sample = frame.head(100).to_numpy(object).ravel()
            decimal = numbers.prevailing_mark(numbers.parse(cell) for cell in sample if isinstance(cell, str))
        return cls(frame, decimal, [] if skipped is None else skipped)

    @property
    def names(self) -> list[str]:
        return list(self.frame.columns)

    def __len__(self) -> int:
        return len(self.frame)

    def take(self, rows: np.ndarray) -> "Cells":
        return Cells(self.frame.iloc[rows], self.decimal, self.skipped)

    def readings(self, name: str) -> numbers.Readings:
        return numbers.read_column(self.frame[name], self.decimal)

    def labels(self, name: str) -> tuple[np.ndarray, list[str], list[str]]:
        """Each row's index among the distinct labels, or -1 for a gap; the labels' keys; their usual spellings."""
        column = self.frame[name]
        codes, distinct = pd.factorize(column.astype(object).where(column.notna(), ""))
        counts = np.bincount(codes, minlength=len(distinct))
        spellings: dict[str, str] = {}
        keys = [None if text.is_gap(cell) else label_key(cell) for cell in distinct]
        for index in np.argsort(-counts, kind="stable"):
            if (key := keys[index]) is not None:
                spellings.setdefault(key, text.as_text(distinct[index]))
        place = {key: index for index, key in enumerate(sorted(spellings))}
        merged = np.array([-1 if key is None else place[key] for key in keys], np.int64)
        return merged[codes], list(place), [spellings[key] for key in place]


def label_key(cell: object) -> str:
    """1, 1.0 and 1,0 are one label, as are "High" and "high."."""
    key = text.key(cell)
    number = numbers.parse(cell) if not key.strip("+-0123456789.,") or isinstance(cell, float) else None
    if number is None:
        return key.rstrip(".。") or key
    return f"{number.value:.7g}" if number.value % 1 else f"{number.value + 0.0:.0f}"


@dataclass(frozen=True)
class TableFile:
    """A file and how to read it. ``None`` leaves an option to be told from the content."""

    path: PathLike
    sheet: str | int | None = None
    encoding: str | None = None
    decimal: str | None = None

    def chunks(self) -> Iterator[Cells]:
        """The rows, a bounded number at a time."""
        path, decimal = Path(self.path), self.decimal
        kind, skipped, empty = sources.kind_of(path), list[int](), True
        for frame in _parquet_frames(path) if kind == "parquet" else self._frames(path, kind, skipped):
            cells = Cells.of(frame, decimal, skipped)
            decimal, empty = cells.decimal or None, False
            yield cells
        if empty:
            raise InputError(f"{path} has a header but no rows.")

    def read(self, max_rows: float = np.inf, max_cells: float = np.inf) -> Cells:
        frames, rows = [], 0
        for cells in self.chunks():
            frames.append(cells.frame)
            rows += len(cells)
            if rows > max_rows or rows * len(cells.names) > max_cells:
                limit = f"{max_rows:,} rows" if rows > max_rows else f"{max_cells:,} cells"
                raise InputError(f"{self.path} has more than {limit}, the limit for learning. Use a sample of it.")
        return Cells(pd.concat(frames), cells.decimal, cells.skipped)

    def _frames(self, path: Path, kind: str, skipped: list[int]) -> Iterator[pd.DataFrame]:
        source = sources.read_text(path, self.encoding) if kind == "text" else sources.read_workbook(path, self.sheet)
        layout = Layout(source)
        layout.skipped = skipped
        names = [name or f"column {index + 1}" for index, name in enumerate(layout.names)]
        _require_distinct(pd.Index(names))
        size, padding = max(1000, _CELLS_PER_CHUNK // len(names)), None
        for parts in _in_chunks(layout, size):
            frame = _frame(parts, names, source.delimited)
            unnamed = [name for name, given in zip(names, layout.names, strict=True) if not given]
            blank = [name for name in unnamed if (frame[name].astype(str).str.strip() == "").all()]
            padding = blank if padding is None else padding
            if late := [name for name in padding if name not in blank]:
                raise InputError(f"There are values in {late[0]}, which has no name. Give it one in the header.")
            yield frame.drop(columns=padding) if padding else frame


def _in_chunks(parts: Iterable[Row | Run], size: int) -> Iterator[list[Row | Run]]:
    chunk, room = list[Row | Run](), size
    for part in parts:
        while isinstance(part, Run) and len(part.table) > room:
            fitting, part = part.split(room)
            yield [*chunk, fitting]
            chunk, room = [], size
        chunk.append(part)
        room -= len(part.table) if isinstance(part, Run) else 1
        if not room:
            yield chunk
            chunk, room = [], size
    if chunk:
        yield chunk


def _frame(parts: list[Any], names: list[str], delimited: bool) -> pd.DataFrame:
    if not delimited:
        return pd.DataFrame([row.cells for row in parts], np.array([row.number for row in parts]), names, object)
    tables, line_numbers = [], list[Any]()
    for kind, group in groupby(parts, type):
        if kind is Run:
            for run in group:
                tables.append(run.table.rename_columns(names))
                line_numbers.append(np.arange(run.first, run.first + len(run.table)))
        else:
            own_numbers, cells = zip(*group, strict=True)
            columns = [pyarrow.array(column, pyarrow.large_string()) for column in zip(*cells, strict=True)]
            tables.append(pyarrow.table(columns, names))
            line_numbers.append(own_numbers)
    texts = map(pd.arrays.ArrowStringArray, pyarrow.concat_tables(tables).columns)
    return pd.DataFrame(dict(zip(names, texts, strict=True)), np.concatenate(line_numbers), copy=False)


def _parquet_frames(path: Path) -> Iterator[pd.DataFrame]:
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
            if len(names) > MAX_COLUMNS:
                raise InputError(f"The table has {len(names):,} columns; the limit is {MAX_COLUMNS:,}.")
            start = 1
            for batch in file.iter_batches(max(1000, _CELLS_PER_CHUNK // max(1, len(names))), columns=names):
                yield batch.to_pandas(ignore_metadata=True).set_axis(np.arange(start, start + len(batch)))
                start += len(batch)
    except pyarrow.ArrowException as error:
        raise InputError(f"Cannot read {path} as Parquet: {error}") from error


def read_table(
    path: PathLike, *, sheet: str | int | None = None, encoding: str | None = None, decimal: str | None = None
) -> pd.DataFrame:
    """Read CSV, TSV, xlsx, xls or Parquet as the commands do.

    Columns of numbers are float64, with NaN for a gap or a stray word. In other columns, labels that
    differ only in case or spaces take their commonest spelling.

    Parameters
    ----------
    sheet : a sheet's name, or its number from 1; needed where several hold a table.
    encoding, decimal : override what is told from the content.
    """
    cells = TableFile(path, sheet, encoding, decimal).read()
    columns: dict[str, np.ndarray] = {}
    for name in cells.names:
        if numbers.holds_numbers(cells.frame[name]):
            columns[name] = cells.readings(name).values
        else:
            codes, _, spellings = cells.labels(name)
            columns[name] = np.array([*spellings, None], object)[codes]
    return pd.DataFrame(columns)
