"""Figures of the factor measures."""

import numpy as np
from matplotlib.figure import Figure

from firedamp._figure import LOWERS, label_rows, panels, short
from firedamp.study.results import FactorTable

_MOST_FACTORS = 20


def correlations(table: FactorTable) -> Figure:
    names, matrix = table.correlations.names, table.correlations.r
    figure, (axes,) = panels(7, 2.4 + 0.25 * len(names))
    mesh = axes.pcolormesh(range(len(names)), range(len(names)), matrix, cmap="RdBu_r", vmin=-1, vmax=1)
    for row, column in zip(*np.tril_indices(len(names), -1), strict=True):
        value = matrix[row, column]
        colour = "white" if abs(value) > 0.6 else "black"
        text = f"{value:.2f}".replace("0.", ".")
        axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=6, in_layout=False)
    label_rows(axes, names)
    axes.set_xticks(
        range(len(names)), [short(name, 24) for name in names], rotation=45, ha="right", rotation_mode="anchor"
    )
    figure.colorbar(mesh, ax=axes, label="Pearson's r", aspect=30)
    return figure


def weights_and_degrees(table: FactorTable) -> Figure:
    rows = table.factors[:_MOST_FACTORS]
    figure, (weights, degrees) = panels(7, 1.4 + 0.26 * len(rows), columns=2, sharey=True)
    weights.barh(range(len(rows)), [row.weight for row in rows], color=LOWERS, height=0.65)
    weights.set_xlabel("entropy weight")
    for label, marker, values in (
        ("Deng", "o", [row.grade for row in rows]),
        ("Liu absolute", "<", [row.absolute for row in rows]),
        ("Liu relative", ">", [row.relative for row in rows]),
        ("Liu comprehensive", "x", [row.comprehensive for row in rows]),
    ):
        degrees.plot(values, range(len(rows)), marker, markersize=4, label=label)
    degrees.set_xlabel("grey degree")
    label_rows(weights, [row.factor for row in rows])
    figure.legend(loc="outside upper right", ncols=4, fontsize=8)
    return figure
