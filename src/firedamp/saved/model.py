"""The saved model: it answers for rows of a user's table, or says why it cannot."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from firedamp.errors import InputError, quoted
from firedamp.explain.coded import CodedModel
from firedamp.explain.players import Tables
from firedamp.limits.rules import NOT_ASSESSED, Limits
from firedamp.models.blend import Blend
from firedamp.models.explained import of_blend
from firedamp.saved import assessment
from firedamp.saved.decision import Decision
from firedamp.saved.guard import Findings, Guard
from firedamp.saved.novelty import Novelty, Strangeness
from firedamp.tables import columns
from firedamp.tables.cells import Cells
from firedamp.tables.columns import Coded, Column
from firedamp.tables.encoder import Encoder
from firedamp.tables.grades import Grades
from firedamp.tables.reader import TableFile

DEFAULT_LEVEL = 0.9


class Interval(NamedTuple):
    level: float
    half_width: float


class Guarded(NamedTuple):
    """The outputs, NaN where they are withheld, and what the guard found.

    A row is ``unassessed`` if it is incomplete, far outside the training range, or unlike any training row.
    """

    outputs: np.ndarray
    unassessed: np.ndarray
    findings: Findings
    strangeness: Strangeness


def with_absent_grades(outputs: np.ndarray, present: np.ndarray) -> np.ndarray:
    """A grade that no training row had gets no probability."""
    if present.all():
        return outputs
    widened = np.zeros((len(outputs), len(present)))
    widened[:, present] = outputs
    return widened


@dataclass(frozen=True)
class TableModel:
    """Answer for the rows of a table, as ``firedamp.load`` returns it.

    A table is a DataFrame, a file's path, a dict or Series for one row, or an array with the columns in the order of
    ``feature_names_in_``.

    Attributes
    ----------
    target : str
        The column that is predicted.
    grades : Grades or None
        Its grades, and which of them are safe; ``None`` for a quantity.
    columns, ignored : list
        The training table's features, and the names of its other columns.
    encoder, blend, present, decision
        Imputation and encoding; the fitted model; a mask of the grades that it was fitted on; the costs of error.
    guard, novelty, limits
        What training rows looked like, column by column and as a whole; the site's limits, if it gave any.
    errors : ndarray or None
        The sorted sizes of a forecast's held-out errors.
    background, indicators
        A few coded training rows and the groups of columns, for explanations.
    simulated : bool
        Whether it learned from simulated data.
    fit_for_use : bool
        Whether it beat the trivial answer on held-out rows. If not, it gives no calm verdict.
    """

    target: str
    grades: Grades | None
    columns: list[Column]
    ignored: list[str]
    encoder: Encoder
    blend: Blend
    present: np.ndarray
    decision: Decision | None
    guard: Guard
    novelty: Novelty | None
    limits: Limits | None
    errors: np.ndarray | None
    background: np.ndarray
    indicators: dict[str, list[str]]
    simulated: bool
    fit_for_use: bool

    @cached_property
    def feature_names_in_(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def classes_(self) -> np.ndarray:
        if self.grades is None:
            raise AttributeError("This model forecasts a quantity, so it has no classes.")
        return np.array(self.grades.names, object)

    def predict(self, table: Any) -> np.ndarray:
        """Give each row's grade or forecast.

        Parameters
        ----------
        table : DataFrame, path, dict, Series or array
            The rows.

        Returns
        -------
        ndarray of shape (rows,)
            Grades as text, or ``"not assessed"``; or forecasts, NaN where a reading is missing or in doubt.
        """
        return self.named_answers(self.guarded(self.code(table)).outputs)

    def predict_proba(self, table: Any) -> np.ndarray:
        """Give each row's probability of each grade.

        Parameters
        ----------
        table : DataFrame, path, dict, Series or array
            The rows.

        Returns
        -------
        ndarray of shape (rows, grades)
            In the order of ``classes_``; NaN for a row that is not assessed.
        """
        if self.grades is None:
            raise InputError("This model forecasts a quantity, so it gives no probabilities.")
        return self.guarded(self.code(table)).outputs

    def assess(self, table: Any, level: float | None = None) -> pd.DataFrame:
        """Give each row's prediction, status and reason and, if the model has limits, its verdict.

        Parameters
        ----------
        table : DataFrame, path, dict, Series or array
            The rows.
        level : float, optional
            That of a forecast's interval, as in ``interval``.

        Returns
        -------
        DataFrame
            The columns that ``firedamp predict`` adds to the table. A file's rows are indexed by their numbers.
        """
        cells = self._cells(table)
        return assessment.assess(self, cells, self.code(cells), level)

    def interval(self, level: float | None = None) -> Interval:
        """Give the width of a forecast's interval, from the held-out errors.

        Parameters
        ----------
        level : float, optional
            The share of rows to cover; by default 0.9, or the most that the held-out rows support.

        Returns
        -------
        level, half_width : float
        """
        if self.errors is None:
            raise InputError("This model gives grades, so it has no intervals.")
        most = len(self.errors) / (len(self.errors) + 1)
        if level is not None and not 0 < level <= most:
            raise InputError(
                f"{len(self.errors)} held-out rows support a level above 0 and up to {math.floor(most * 1000) / 1000}."
            )
        level = min(DEFAULT_LEVEL, most) if level is None else level
        rank = max(1, math.ceil(level * (len(self.errors) + 1) - 1e-9))
        return Interval(level, float(self.errors[rank - 1]))

    # The rest works on coded rows, in which a text column is one number.

    def code(self, table: Any) -> Coded:
        if isinstance(table, Coded):
            return table
        if (values := self._plain_numbers(table)) is not None:
            return Coded.of_numbers(values)
        unused = [name for name, used in zip(self.feature_names_in_, self.guard.used, strict=True) if not used]
        return columns.code(self._cells(table), self.columns, unused, self.ignored, self.target)

    def _plain_numbers(self, table: Any) -> np.ndarray | None:
        """A table that is the model's own columns, all finite numbers, has nothing to be read."""
        is_frame = isinstance(table, pd.DataFrame) and not table.attrs.get("units")
        if is_frame and table.columns.tolist() == self.feature_names_in_:
            table = table.to_numpy()
        fits = isinstance(table, np.ndarray) and table.dtype.kind in "if" and table.shape[1:] == (len(self.columns),)
        if fits and all(column.keys is None for column in self.columns) and np.isfinite(table).all():
            return np.asarray(table, np.float64)
        return None

    def _cells(self, table: Any) -> Cells:
        if isinstance(table, np.ndarray | list):
            if np.ndim(table) != 2 or np.shape(table)[1] != len(self.columns):
                raise InputError(f"An array needs the columns {quoted(self.feature_names_in_)}, in that order.")
            table = pd.DataFrame(table, columns=self.feature_names_in_)
        elif isinstance(table, dict | pd.Series):
            table = pd.DataFrame(table if all(np.ndim(cell) for _, cell in table.items()) else [table])
        if isinstance(table, pd.DataFrame):
            return Cells.of(table)
        return table if isinstance(table, Cells) else TableFile(table).read(self.feature_names_in_)

    def outputs(self, coded: np.ndarray) -> np.ndarray:
        """A probability for each grade, or one column of forecasts, whatever the guard would say."""
        return with_absent_grades(self.blend(self.encoder(coded)), self.present)

    def answers(self, outputs: np.ndarray) -> np.ndarray:
        """A grade's place in ``classes_``, or the forecast."""
        return outputs[:, 0] if self.decision is None else self.decision(outputs)

    def named_answers(self, outputs: np.ndarray) -> np.ndarray:
        if self.grades is None:
            return self.answers(outputs)
        return np.where(np.isnan(outputs[:, 0]), NOT_ASSESSED, self.classes_[self.answers(outputs)])

    def guarded(self, coded: Coded) -> Guarded:
        findings, outputs = self.guard.check(coded, self.columns), self.outputs(coded.values)
        strangeness = self.novelty(coded.values) if self.novelty else Strangeness(*np.zeros((2, len(outputs)), int))
        unassessed = findings.incomplete | findings.far | (strangeness.ratio > 1) | np.isnan(outputs[:, 0])
        # A forecast for a record reading follows the trend and is worth seeing. A grade has no trend.
        withheld = findings.incomplete if self.grades is None else unassessed
        if self.grades is not None and unassessed.any():  # that a row is unusual is no reason to drop its alarm
            withheld = withheld & (findings.incomplete | findings.far | ~self.grades.dangerous[self.answers(outputs)])
        outputs[withheld] = np.nan
        return Guarded(outputs, unassessed, findings, strangeness)

    def _coded_model(self, *tables: Any) -> CodedModel:
        """What ``firedamp.explain`` works on. A table that is ``None`` is the stored background."""
        arrays = [self.background if table is None else self.code(table).values for table in tables]
        shown = np.where([column.keys is None for column in self.columns], arrays[0], np.nan)
        encoder = self.encoder
        return CodedModel(
            Tables(arrays, self.feature_names_in_, Coded.of_numbers, shown),
            "predict" if self.grades is None else "predict_proba",
            self.outputs,
            lambda rows: self.named_answers(self.outputs(rows)),
            lambda points, background: of_blend(self.blend, encoder(points), encoder(background), encoder.sources),
        )
