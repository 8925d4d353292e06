"""For each row of a table, what raised and what lowered the answer."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from firedamp._threads import slices
from firedamp.errors import InputError
from firedamp.explain import Explanation, shap_values
from firedamp.explain.players import Players
from firedamp.explain.sampling import least_evals
from firedamp.limits.rules import NOT_ASSESSED
from firedamp.saved import assessment, predicting
from firedamp.saved.model import TableModel
from firedamp.tables import columns, text
from firedamp.tables.cells import Cells, label_key
from firedamp.tables.columns import Coded
from firedamp.tables.names import find_name
from firedamp.tables.reader import TableFile

RISK = "risk"
DEFAULT_COALITIONS = 256
_ROWS_AT_ONCE = 10
_NAMED = 3


def _grade_weights(model: TableModel, coded: np.ndarray, grade: str | None) -> tuple[np.ndarray, str]:
    """Each row's weights on the model's outputs, and the name of their sum."""
    if model.grades is None:
        if grade is not None:
            raise InputError("--grade is for a model that gives grades; this one forecasts a quantity.")
        return np.ones((1, 1)), model.target
    names = model.grades.names
    if grade is not None:
        keys = [label_key(name) for name in names]
        index = (
            keys.index(label_key(grade)) if label_key(grade) in keys else names.index(find_name(grade, names, "grade"))
        )
        return np.eye(len(names))[[index]], f"probability of {names[index]}"
    if model.grades.in_sequence:
        scale = RISK if model.grades.ordered else f"place between grades {names[0]} and {names[-1]}"
        return np.linspace(0, 1, len(names))[None], scale
    if model.grades.safe:
        return 1.0 * model.grades.dangerous[None], "probability of a dangerous grade"
    return np.eye(len(names))[model.answers(model.outputs(coded))], "probability of the predicted grade"


def explain_coded(
    model: TableModel,
    coded: np.ndarray,
    indicators: dict[str, list[str]],
    grade: str | None,
    coalitions: int,
    seed: int,
) -> Explanation:
    """With one output. Risk is the expected grade, scaled from 0 for the lowest to 1 for the most severe."""
    weights, name = _grade_weights(model, coded, grade)
    budget = max(coalitions, least_evals(len(Players.of(indicators, model.feature_names_in_))))
    whole = shap_values(model, Coded.of_numbers(coded), None, groups=indicators, max_evals=budget, seed=seed)
    if model.grades is None:
        return replace(whole, output_names=[name])
    # Errors of the grades' probabilities are not independent, so their sum is taken as a bound.
    values, errors = ((part * weights[:, None]).sum(axis=2) for part in (whole.values, whole.standard_errors))
    base = (whole.base_values * weights).sum(axis=1)
    return replace(
        whole,
        values=values,
        standard_errors=errors,
        base_values=base,
        output="predict_proba",
        output_names=[name],
    )


def _readings(model: TableModel, cells: Cells, players: Players) -> list[list[str]]:
    """Each row's cells as they were typed, joined for each player."""
    found = columns.locate(model.feature_names_in_, cells.names, model.feature_names_in_)
    typed = cells.frame.reindex(columns=found).to_numpy(object)
    return [
        [
            " / ".join(
                "missing" if pd.isna(cell) or text.is_gap(cell) else text.as_text(cell)
                for cell in row[players.columns(player)]
            )
            for player in range(len(players))
        ]
        for row in typed
    ]


def _strongest(effects: np.ndarray, names: list[str], readings: list[str], sign: int) -> str:
    floor = 0.02 * np.abs(effects).max()
    leading = [player for player in np.argsort(-sign * effects)[:_NAMED] if sign * effects[player] > floor]
    return "; ".join(f"{names[player]} = {readings[player]} ({effects[player]:+.2g})" for player in leading)


def explain_table(
    model: TableModel,
    table: TableFile,
    *,
    indicators: dict[str, list[str]] | None = None,
    grade: str | None = None,
    coalitions: int = DEFAULT_COALITIONS,
    seed: int = 0,
) -> Iterator[pd.DataFrame]:
    """``predict``'s columns and then the explanation's, a few rows at a time. Rows with no answer get none."""
    groups = columns.find_indicators(indicators, model.feature_names_in_) if indicators else model.indicators
    players = Players.of(groups, model.feature_names_in_)
    for chunk in table.chunks(model.feature_names_in_):
        coded = model.code(chunk)
        all_answers = assessment.assess(model, chunk, coded)
        for rows in slices(len(chunk), _ROWS_AT_ONCE):
            cells, answers = chunk.take(rows), all_answers.iloc[rows]
            one = explain_coded(model, coded.values[rows], groups, grade, coalitions, seed)
            described = list(zip(one.values, _readings(model, cells, players), strict=True))
            added = pd.DataFrame(
                {
                    "explained": one.output_names[0],
                    "average": one.base_values,
                    "this row": one.base_values + one.values.sum(axis=1),
                    "raised by": [_strongest(effects, players.names, typed, 1) for effects, typed in described],
                    "lowered by": [_strongest(effects, players.names, typed, -1) for effects, typed in described],
                    **{f"effect of {name}": one.values[:, player] for player, name in enumerate(players.names)},
                    "route": one.method,
                    "largest standard error": one.standard_errors.max(axis=1),
                },
                answers.index,
            )
            answered = answers["prediction"].notna() & (answers["prediction"] != NOT_ASSESSED)
            yield predicting.beside(cells, pd.concat([answers, added.where(answered, axis=0)], axis=1))


def in_words(chunk: pd.DataFrame) -> Iterator[str]:
    for number, row in zip(chunk.index, chunk.to_dict("records"), strict=True):
        if pd.isna(row["explained"]):
            yield f"Row {number}: {NOT_ASSESSED} ({row['reason']})"
        else:
            graded = f"grade {row['prediction']}; " if isinstance(row["prediction"], str) else ""
            output = f"{row['explained']} {row['this row']:.3g}"
            yield f"Row {number}: {graded}{output}, against {row['average']:.3g} on average"
            notes = {
                "raised by": row["raised by"],
                "lowered by": row["lowered by"],
                row["status"]: row["reason"],
            }
            yield from (f"  {label}: {note}" for label, note in notes.items() if note)
        if row.get("limits detail") and "verdict" in row:
            yield f"  {row['limits']}: {row['limits detail']}"
        if "verdict" in row:
            yield f"  verdict: {row['verdict']}"
