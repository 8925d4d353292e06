"""The factor measures of a table, side by side."""

import warnings
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from firedamp import factors
from firedamp.errors import InputError
from firedamp.study.dataset import Dataset, prepare
from firedamp.study.options import Options
from firedamp.tables.encoder import Encoder
from firedamp.tables.names import find_name
from firedamp.tables.readings import holds_numbers

_MOST_IN_MATRIX = 20


def _inputs(dataset: Dataset) -> pd.DataFrame:
    """Gaps are filled, and a category is a column of 0 and 1."""
    coded = dataset.coded[dataset.own_rows]
    encoder, names = Encoder.fit(coded, dataset.columns), []
    for source, label in zip(encoder.sources, encoder.labels, strict=True):
        column = dataset.columns[source]
        names.append(column.name if column.spellings is None else f"{column.name} = {column.spellings[int(label)]}")
    return pd.DataFrame(encoder(coded), columns=names)


def section(dataset: Dataset, rho: float = 0.5, scaling: str = "minmax") -> dict[str, Any] | None:
    """Ranked by the size of r, which depends on neither units nor row order. Unordered grades have none."""
    if dataset.grades is not None and not dataset.grades.in_sequence:
        return None
    table, y = _inputs(dataset), dataset.y[dataset.own_rows] + (dataset.grades is not None)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", factors.UndefinedFactorWarning)
        try:
            grade = factors.grey_relational(table, y, rho=rho, scaling=scaling)
        except ValueError as error:
            raise InputError(str(error)) from error
        measures = pd.concat(
            [
                factors.pearson(table, y),
                factors.entropy_weights(table),
                grade,
                factors.grey_degrees(table, y),
            ],
            axis=1,
        )
    ranked = measures.iloc[np.argsort(-measures["r"].abs().round(12).to_numpy(), kind="stable")]
    shown = [name for name in table.columns if name in ranked.index[:_MOST_IN_MATRIX]]
    return {
        "ranked_by": "|r|",
        "factors": [{"rank": rank, **row} for rank, row in enumerate(ranked.reset_index().to_dict("records"), 1)],
        "undefined": [str(warning.message) for warning in caught if warning.category is factors.UndefinedFactorWarning],
        "correlations": {
            "names": [*shown, dataset.target],
            "r": pd.DataFrame(np.column_stack([table[shown], y])).corr().to_numpy(),
        },
    }


def of_table(options: Options, rho: float, scaling: str) -> dict[str, Any]:
    """A target of words is read as grades."""
    head = next(options.table.chunks([options.target]))
    in_words = not holds_numbers(head.column(find_name(options.target, head.names)))
    dataset = prepare(replace(options, classifies=options.classifies or in_words), least_rows=3)
    if (measures := section(dataset, rho, scaling)) is None:
        raise InputError(f"{dataset.target!r} holds grades with no known order. List them with --order.")
    about = {"target": dataset.target, "simulated": options.is_simulated, "data": dataset.notes}
    return about | {"grades": dataset.grades and asdict(dataset.grades)} | measures
