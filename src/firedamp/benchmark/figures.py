"""Figures of a comparison, legible in grey and fit for a publisher."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from firedamp._figure import short, style, styled

_MARKERS, _DASHES = "osD^vPX*<>h", ("-", "--", ":", "-.")
_MOST_POINTS = 400
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class _PaperFigure(Figure):
    def savefig(self, *args: Any, **options: Any) -> None:
        """With TrueType fonts in a PDF, since publishers refuse matplotlib's usual Type 3."""
        with style(), matplotlib.rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
            super().savefig(*args, **options)


def _panels(count: int) -> tuple[Figure, list[Any]]:
    columns = min(count, 3 if count <= 9 and count != 4 else 2 if count == 4 else 4)
    rows = math.ceil(count / columns)
    figure = _PaperFigure(figsize=(2.9 + 2.3 * columns, 1.0 + 2.2 * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def _line(index: int, count: int, points: int) -> dict[str, Any]:
    """Markers are staggered, so that methods whose lines coincide all show."""
    return {
        "color": f"C{index % 10}",
        "linestyle": _DASHES[index // 10 % len(_DASHES)],
        "linewidth": 1.2,
        "marker": _MARKERS[index % len(_MARKERS)],
        "markersize": 4,
        "markevery": ((index + 1) * points // (4 * count + 4), max(points // 4, 1)),
    }


def _power_of_ten(value: float, _: Any) -> str:
    """In plain characters, since the style reads no mathematics in text."""
    return "10" + str(round(math.log10(value))).translate(_SUPERSCRIPTS)


def _add_legend(figure: Figure, methods: Sequence[str]) -> None:
    figure.legend(figure.axes[0].get_lines(), [short(name) for name in methods], loc="outside right upper")


def grid_to(max_evals: int) -> np.ndarray:
    """The evaluations at which convergence is drawn."""
    return np.unique(np.linspace(1, max_evals, _MOST_POINTS).round().astype(int))


@styled
def convergence(
    evaluations: np.ndarray, curves: Mapping[str, Mapping[str, np.ndarray]], floors: Mapping[str, float | None]
) -> Figure:
    """``curves`` are (run, evaluation) arrays. A problem with a floor has errors, which are drawn no lower."""
    figure, grid = _panels(len(curves))
    for axes, (problem, by_method) in zip(grid, curves.items(), strict=True):
        floor, drawn = floors[problem], []
        for index, runs in enumerate(by_method.values()):
            with np.errstate(invalid="ignore"):  # a run is infinite until its first finite value
                quartiles = np.percentile(runs if floor is None else np.where(runs == 0, floor, runs), [25, 50, 75], 0)
            low, median, high = np.where(np.isfinite(quartiles), quartiles, np.nan)
            (line,) = axes.plot(evaluations, median, **_line(index, len(by_method), len(evaluations)))
            axes.fill_between(evaluations, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
            drawn += quartiles[np.isfinite(quartiles)].tolist()
        if drawn and 0 < 30 * min(drawn) < max(drawn):
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter(_power_of_ten)
            axes.minorticks_off()
        axes.xaxis.set(major_locator=MaxNLocator(5, integer=True), major_formatter=EngFormatter(sep=""))
        axes.set(title=short(problem), xlabel="evaluations", ylabel="best value" if floor is None else "error")
        axes.set_xlim(0, evaluations[-1])
    _add_legend(figure, list(by_method))
    return figure


@styled
def distribution(times: Mapping[str, Mapping[str, np.ndarray]], max_evals: int) -> Figure:
    """``times`` are by panel and method, and infinite for a target that a run missed."""
    figure, grid = _panels(len(times))
    evaluations = np.geomspace(1, max_evals, _MOST_POINTS).round()
    for axes, (title, by_method) in zip(grid, times.items(), strict=True):
        for index, own in enumerate(by_method.values()):
            shares = np.searchsorted(np.sort(own, axis=None), evaluations, side="right") / own.size
            axes.plot(evaluations, shares, clip_on=False, **_line(index, len(by_method), len(evaluations)))
        axes.set(title=short(title), xscale="log", xlabel="evaluations", ylabel="share of targets reached")
        axes.set(xlim=(1, max(max_evals, 2)), ylim=(0, 1))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.xaxis.set_minor_formatter("")
    _add_legend(figure, list(by_method))
    return figure


def write(figure: Figure, draft: Path, kind: str) -> None:
    """Without a date, so that one comparison always gives the same file."""
    undated = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}.get(kind)
    figure.savefig(draft, format=kind, dpi=130, metadata=undated)
