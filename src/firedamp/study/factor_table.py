"""The factor measures of a table, side by side."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from firedamp import factors
from firedamp.errors import InputError
from firedamp.study.dataset import Dataset, prepare
from firedamp.study.options import Options
from firedamp.study.results import Correlations, Factor, FactorResults, FactorTable
from firedamp.tables.encoder import Encoder
from firedamp.tables.names import find_name
from firedamp.tables.readings import holds_numbers

_MOST_IN_MATRIX = 20


def _inputs(dataset: Dataset) -> pd.DataFrame:
    """Return the factors as numbers: gaps are imputed, and a category is a column of 0 and 1."""
    coded = dataset.coded[dataset.own_rows]
    encoder, names = Encoder.fit(coded, dataset.columns), []
    for source, label in zip(encoder.sources, encoder.labels, strict=True):
        column = dataset.columns[source]
        names.append(column.name if column.spellings is None else f"{column.name} = {column.spellings[int(label)]}")
    return pd.DataFrame(encoder(coded), columns=names)


def of_dataset(dataset: Dataset, rho: float = 0.5, scaling: str = "minmax") -> FactorTable | None:
    """Rank by the size of r, which depends on neither units nor row order. Grades in no sequence have no r."""
    if dataset.grades is not None and not dataset.grades.in_sequence:
        return None
    table, y = _inputs(dataset), dataset.y[dataset.own_rows]
    if dataset.grades is not None:
        y = y + 1  # grades count from 1
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", factors.UndefinedFactorWarning)
        try:
            grade = factors.grey_relational(table, y, rho=rho, scaling=scaling)
        except ValueError as error:
            raise InputError(str(error)) from error
        parts = [factors.pearson(table, y), factors.entropy_weights(table), grade, factors.grey_degrees(table, y)]
    measures = pd.concat(parts, axis=1)
    ranked = measures.iloc[np.argsort(-measures["r"].abs().round(12).to_numpy(), kind="stable")]
    shown = [name for name in table.columns if name in ranked.index[:_MOST_IN_MATRIX]]
    correlations = pd.DataFrame(np.column_stack([table[shown], y])).corr().to_numpy()
    return FactorTable(
        ranked_by="|r|",
        factors=[Factor(rank, **row) for rank, row in enumerate(ranked.reset_index().to_dict("records"), 1)],
        undefined=[str(warning.message) for warning in caught if warning.category is factors.UndefinedFactorWarning],
        correlations=Correlations([*shown, dataset.target], correlations),
    )


def of_table(options: Options, rho: float, scaling: str) -> FactorResults:
    """Read a table and measure its factors. A target of words is read as grades."""
    head = next(options.table.chunks([options.target]))
    in_words = not holds_numbers(head.column(find_name(options.target, head.names)))
    dataset = prepare(replace(options, classifies=options.classifies or in_words), least_rows=3)
    if (measures := of_dataset(dataset, rho, scaling)) is None:
        raise InputError(f"{dataset.target!r} holds grades with no known order. List them with --order.")
    return FactorResults(dataset.target, options.is_simulated, dataset.notes, dataset.grades, measures)
