"""Tables as arrays of numbers, and which columns act together as one player."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from firedamp.errors import quoted


@dataclass(frozen=True)
class Tables:
    """Several tables over the same columns. A text column is coded as numbers, so it is one player.

    ``restore`` gives an array back the form that the model expects. Where the first array holds codes,
    ``shown`` has its numbers, and NaN for text.
    """

    arrays: list[np.ndarray]
    names: list[str]
    restore: Callable[[np.ndarray], Any]
    shown: np.ndarray | None = None

    @classmethod
    def read(cls, model: Any, *tables: Any) -> "Tables":
        """Match columns by name wherever a table has names, and otherwise by position."""
        estimator = getattr(model, "__self__", model)  # a method, such as pipeline.predict, is its owner's
        fitted_names = getattr(estimator, "feature_names_in_", None)
        # A whole table's order of columns says more than a single row's.
        named = [table for table in tables if isinstance(table, pd.DataFrame)]
        named += [table for table in tables if _is_named_row(table)]
        if fitted_names is None and not named:
            arrays = _as_arrays(tables)
            return cls(arrays, [f"x{k}" for k in range(arrays[0].shape[1])], lambda array: array)

        names = list(named[0].keys() if fitted_names is None else fitted_names)
        frames = [_by_name(table, names) for table in tables]
        whole = pd.concat(frames, ignore_index=True)
        if not all(dtype.kind in "biuf" for dtype in whole.dtypes):
            return cls._with_text(whole, frames)
        arrays = _as_arrays([frame.to_numpy(np.float64, na_value=np.nan) for frame in frames])
        given_names = isinstance(tables[0], pd.DataFrame) or _is_named_row(tables[0])
        if fitted_names is None and (hasattr(estimator, "n_features_in_") or not given_names):
            return cls(arrays, list(map(str, names)), lambda array: array)
        types = {name: dtype for name, dtype in whole.dtypes.items() if dtype != np.float64}

        def restore(array: np.ndarray) -> pd.DataFrame:
            frame = pd.DataFrame(array, columns=names, copy=False)
            return frame.astype(types) if types else frame

        return cls(arrays, list(map(str, names)), restore)

    @classmethod
    def _with_text(cls, whole: pd.DataFrame, frames: list[pd.DataFrame]) -> "Tables":
        """``whole`` is the ``frames``, one below another."""
        names = list(whole.columns)
        codes, levels = zip(*(pd.factorize(whole[name], use_na_sentinel=False) for name in names), strict=True)

        def restore(array: np.ndarray) -> pd.DataFrame:
            return pd.DataFrame({name: levels[k].take(array[:, k].astype(int)) for k, name in enumerate(names)})

        arrays = _as_arrays(
            np.split(np.column_stack(codes), np.cumsum([len(frame) for frame in frames[:-1]], dtype=int))
        )
        numbers = frames[0].select_dtypes(["number", "bool"]).reindex(columns=names)
        return cls(arrays, list(map(str, names)), restore, numbers.to_numpy(np.float64, na_value=np.nan))

    def player_values(self, players: "Players") -> np.ndarray:
        values = self.arrays[0] if self.shown is None else self.shown
        if len(players) == values.shape[1]:
            return values
        return np.stack([values[:, players.columns(player)].mean(axis=1) for player in range(len(players))], axis=1)


def _is_named_row(table: Any) -> bool:
    return isinstance(table, Mapping) or (isinstance(table, pd.Series) and not isinstance(table.index, pd.RangeIndex))


def _as_arrays(tables: Sequence[Any]) -> list[np.ndarray]:
    arrays = [np.array(table, np.float64, order="C", ndmin=2) for table in tables]
    if any(array.ndim != 2 or not array.size or array.shape[1] != arrays[0].shape[1] for array in arrays):
        raise ValueError(f"Tables need rows and the same columns, not shapes {[array.shape for array in arrays]}.")
    return arrays


def _by_name(table: Any, names: list[Any]) -> pd.DataFrame:
    if _is_named_row(table):
        table = pd.DataFrame({name: np.atleast_1d(cell) for name, cell in table.items()})
    elif not isinstance(table, pd.DataFrame):
        cells = np.atleast_2d(table if isinstance(table, np.ndarray) else np.array(table, object))
        if cells.shape[1:] != (len(names),):
            raise ValueError(f"A table without names needs the columns {quoted(names)}, not shape {cells.shape}.")
        table = pd.DataFrame(cells, columns=names).infer_objects()
    if missing := [name for name in names if name not in table.columns]:
        raise ValueError(f"A table lacks the columns {quoted(missing)}.")
    return table[names]


@dataclass(frozen=True)
class Players:
    """Players are in the order of their first columns. ``of_column`` gives each column's player."""

    names: list[str]
    of_column: np.ndarray

    @classmethod
    def of(cls, groups: Any, columns: list[str]) -> "Players":
        """``groups`` is ``{name: columns}`` or a list of lists, by name or position; other columns stand alone."""
        named = groups.items() if isinstance(groups, Mapping) else ((None, group) for group in groups or ())
        leader, names = np.arange(len(columns)), list(columns)
        taken: set[int] = set()
        for name, group in named:
            if isinstance(group, str) or not np.ndim(group) or not len(group):
                raise ValueError(f"Each group must be a non-empty list of columns, not {group!r}.")
            members = [_position(column, columns) for column in group]
            if taken & set(members):
                raise ValueError(f"{quoted([columns[k] for k in taken & set(members)])} cannot be in two groups.")
            taken.update(members)
            leader[members] = min(members)
            names[min(members)] = " + ".join(columns[k] for k in members) if name is None else str(name)
        leaders, of_column = np.unique(leader, return_inverse=True)
        return cls([names[k] for k in leaders], of_column)

    def __len__(self) -> int:
        return len(self.names)

    def columns(self, player: int) -> np.ndarray:
        return np.flatnonzero(self.of_column == player)


def _position(column: Any, columns: list[str]) -> int:
    if isinstance(column, str) and column in columns:
        return columns.index(column)
    if isinstance(column, int | np.integer) and 0 <= column < len(columns):
        return int(column)
    raise ValueError(f"groups names {column!r}, which is not among the columns {quoted(columns)}.")
