"""Figures of searches."""

import math
from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from firedamp._figure import LOWERS, RAISES, panels, styled
from firedamp.study.results import SearchSummary

_MOST_CANDIDATES = 400


def convergence(search: SearchSummary) -> Figure:
    figure, (axes,) = panels(7, 2.2)
    axes.plot(search.history, ".-", drawstyle="steps-post", color=LOWERS, markersize=3)
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.set(xlabel="iteration", ylabel="best fitness")
    return figure


def candidates(search: SearchSummary) -> Figure:
    values = np.array(search.trials["value"], float)
    chosen = slice(None, None, 1 + len(values) // _MOST_CANDIDATES)
    figure, grid = panels(7, 2.3, columns=len(search.best), sharey=True)
    for axes, (name, best) in zip(grid, search.best.items(), strict=True):
        axes.plot(np.array(search.trials[name])[chosen], values[chosen], ".", color=LOWERS, alpha=0.4, markersize=4)
        axes.plot(best, search.fitness, "*", color=RAISES, markersize=10)
        axes.set_xlabel(name)
        if name in ("learning_rate", "weight_decay"):
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
            axes.minorticks_off()
    grid[0].set_ylabel("fitness")
    return figure


@styled
def compared(histories: Mapping[str, Mapping[str, np.ndarray]], population: int) -> Figure:
    """Draw the median and quartiles of the best value over runs, for each problem and method."""
    columns = min(3, len(histories))
    rows = math.ceil(len(histories) / columns)
    figure, grid = panels(3 + 2.6 * columns, 0.6 + 2.8 * rows, rows, columns)
    for axes, (problem, by_method) in zip(grid, histories.items(), strict=False):
        for method, runs in by_method.items():
            evaluations = population * np.arange(1, runs.shape[1] + 1)
            low, median, high = np.maximum(np.percentile(runs, [25, 50, 75], axis=0), 1e-9)
            axes.plot(evaluations, median, label=method)
            axes.fill_between(evaluations, low, high, alpha=0.15)
        if axes.dataLim.y1 > 100 * axes.dataLim.y0:
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter("{x:.0e}")
            axes.minorticks_off()
        axes.set(title=problem, xlabel="proposals", ylabel="best value")
    for axes in grid[len(histories) :]:
        axes.set_axis_off()
    figure.legend(*grid[0].get_legend_handles_labels(), loc="outside upper center", ncols=7)
    return figure
