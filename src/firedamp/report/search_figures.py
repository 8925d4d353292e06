"""Figures of searches."""

import numpy as np
from matplotlib.figure import Figure

from firedamp._figure import LOWERS, RAISES, panels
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
