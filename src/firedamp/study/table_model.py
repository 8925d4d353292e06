"""The saved model: it answers for rows of a user's table, or says why it cannot."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from firedamp.errors import InputError, quoted
from firedamp.explain.coded import CodedModel
from firedamp.explain.players import Tables
from firedamp.limits import rules
from firedamp.limits.rules import NOT_ASSESSED, Limits
from firedamp.models.explained import of_blend
from firedamp.study.guard import Guard
from firedamp.study.predictor import Predictor
from firedamp.tables import columns
from firedamp.tables.columns import Coded, Column
from firedamp.tables.grades import Grades
from firedamp.tables.reader import Cells, TableFile

ASSESSED, EXTRAPOLATED = "assessed", "extrapolated"
ALARM, NO_ALARM = "alarm", "no alarm raised"
DEFAULT_LEVEL = 0.9


@dataclass(frozen=True)
class TableModel:
    """What ``firedamp.load`` returns.

    A table is a DataFrame, a file's path, a dict for one row, or an array with the columns in the order of
    ``feature_names_in_``. ``errors`` are the sorted sizes of held-out errors; ``background`` is a few coded
    training rows, for explanations.
    """

    target: str
    grades: Grades | None
    columns: list[Column]
    predictor: Predictor
    guard: Guard
    limits: Limits | None
    errors: np.ndarray | None
    background: np.ndarray
    indicators: dict[str, list[str]]
    simulated: bool

    @cached_property
    def feature_names_in_(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def _all_numeric(self) -> bool:
        return all(column.keys is None for column in self.columns)

    @property
    def classes_(self) -> np.ndarray:
        if self.grades is None:
            raise AttributeError("This model forecasts a quantity, so it has no classes.")
        return np.array(self.grades.names, object)

    def code(self, table: Any) -> Coded:
        if isinstance(table, Coded):
            return table
        if (values := self._plain_numbers(table)) is not None:
            return Coded(values, np.zeros(values.shape, bool))
        unused = [name for name, used in zip(self.feature_names_in_, self.guard.used, strict=True) if not used]
        return columns.code(self._cells(table), self.columns, unused)

    def _plain_numbers(self, table: Any) -> np.ndarray | None:
        """A table that is the model's own columns, all finite numbers, has nothing to be read."""
        if isinstance(table, pd.DataFrame) and table.columns.tolist() == self.feature_names_in_:
            table = table.to_numpy()
        fits = isinstance(table, np.ndarray) and table.dtype.kind in "if" and table.shape[1:] == (len(self.columns),)
        if fits and self._all_numeric and np.isfinite(table).all():
            return np.asarray(table, np.float64)
        return None

    def _cells(self, table: Any) -> Cells:
        if isinstance(table, np.ndarray | list):
            if np.ndim(table) != 2 or np.shape(table)[1] != len(self.columns):
                raise InputError(f"An array needs the columns {quoted(self.feature_names_in_)}, in that order.")
            table = pd.DataFrame(table, columns=self.feature_names_in_)
        elif isinstance(table, dict):
            table = pd.DataFrame([table])
        if isinstance(table, pd.DataFrame):
            return Cells.of(table)
        return table if isinstance(table, Cells) else TableFile(table).read()

    def _outputs(self, coded: Coded) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The outputs, NaN where withheld; which rows are not assessed; which are outside the training range."""
        outside, far, blind = self.guard.check(coded, self.columns)
        outputs = self.predictor.outputs(coded.values)
        # A forecast for a record reading follows the trend and is worth seeing. A grade has no trend.
        unassessed = blind | far
        outputs[blind if self.grades is None else unassessed] = np.nan
        return outputs, unassessed, outside

    def _answers(self, outputs: np.ndarray) -> np.ndarray:
        answers = self.predictor.answers(outputs)
        if self.grades is None:
            return answers
        grades = self.classes_[answers]
        grades[np.isnan(outputs[:, 0])] = NOT_ASSESSED
        return grades

    def predict(self, table: Any) -> np.ndarray:
        """Grades as text, or ``"not assessed"``; or forecasts, NaN where a main indicator is missing."""
        return self._answers(self._outputs(self.code(table))[0])

    def predict_proba(self, table: Any) -> np.ndarray:
        """A column for each of ``classes_``; NaN for a row that is not assessed."""
        if self.grades is None:
            raise InputError("This model forecasts a quantity, so it gives no probabilities.")
        return self._outputs(self.code(table))[0]

    def interval(self, level: float | None = None) -> tuple[float, float]:
        """The level, by default 90% or the most that the rows support, and the interval's half-width."""
        if self.errors is None:
            raise InputError("This model gives grades, so it has no intervals.")
        most = len(self.errors) / (len(self.errors) + 1)
        if level is not None and not 0 < level <= most:
            raise InputError(
                f"{len(self.errors)} held-out rows support a level above 0 and up to {math.floor(most * 1000) / 1000}."
            )
        level = min(DEFAULT_LEVEL, most) if level is None else level
        return level, float(self.errors[max(0, math.ceil(level * (len(self.errors) + 1) - 1e-9) - 1)])

    def assess(self, table: Any, level: float | None = None) -> pd.DataFrame:
        """The columns that ``firedamp predict`` adds to the table."""
        cells = self._cells(table)
        return self.assess_coded(cells, self.code(cells), level)

    def assess_coded(self, cells: Cells, coded: Coded, level: float | None = None) -> pd.DataFrame:
        outputs, unassessed, outside = self._outputs(coded)
        answers: dict[str, Any] = {"prediction": self._answers(outputs)}
        if self.grades is None or level is not None:
            level, half_width = self.interval(level)
            # Held-out errors say nothing about a row far from every training row.
            centre = np.where(unassessed, np.nan, outputs[:, 0])
            answers |= {"lower": centre - half_width, "upper": centre + half_width, "level": round(level, 4)}
        else:
            answers |= {f"probability {name}": outputs[:, k].round(6) for k, name in enumerate(self.grades.names)}
        answers["status"] = np.where(unassessed, NOT_ASSESSED, np.where(outside, EXTRAPOLATED, ASSESSED))
        answers["reason"] = self.guard.reasons(coded, self.columns)
        if self.limits is not None:
            answers |= self._limit_columns(self.limits, cells, answers["prediction"], unassessed)
        if self.simulated:
            answers["trained on"] = "simulated data"
        return pd.DataFrame(answers, cells.frame.index)

    def _limit_columns(
        self, limits: Limits, cells: Cells, prediction: np.ndarray, unassessed: np.ndarray
    ) -> dict[str, Any]:
        verdict, detail = limits.judge(cells)
        alarm, quiet = verdict == rules.REACHED, rules.NOT_REACHED
        unassessed = unassessed | (verdict == NOT_ASSESSED)
        if self.grades is not None and self.grades.ordered:  # only then can the model raise or withhold an alarm
            alarm, quiet = alarm | np.isin(prediction, self.grades.names[1:]), NO_ALARM
        overall = np.where(alarm, ALARM, np.where(unassessed, NOT_ASSESSED, quiet))
        return {"limits": verdict, "limits detail": detail, "verdict": overall}

    # What firedamp.explain looks for. It works on coded rows, in which a text column is one number.

    def coded_outputs(self, coded: np.ndarray) -> np.ndarray:
        return self.predictor.outputs(coded)

    def _coded_model(self, *tables: Any) -> CodedModel:
        tables = tuple(table.to_dict() if isinstance(table, pd.Series) else table for table in tables)
        arrays = [self.background if table is None else self.code(table).values for table in tables]
        shown = np.where([column.keys is None for column in self.columns], arrays[0], np.nan)
        encoder, blend = self.predictor.encoder, self.predictor.blend
        return CodedModel(
            Tables(arrays, self.feature_names_in_, lambda rows: Coded(rows, np.zeros(rows.shape, bool)), shown),
            "predict" if self.grades is None else "predict_proba",
            self.coded_outputs,
            lambda rows: self._answers(self.coded_outputs(rows)),
            lambda points, background: of_blend(blend, encoder(points), encoder(background), encoder.sources),
        )
