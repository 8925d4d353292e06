"""Figures of held-out scores."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from firedamp._figure import LOWERS, NEUTRAL, RAISES, label_rows, panels, short
from firedamp.evaluate.metrics import ConfidenceInterval, GradingScores
from firedamp.report.words import OURS, models
from firedamp.study.results import ForecastResults, GradingResults, Results

_MOST_POINTS = 400
_MOST_GRADES_FOR_RIVALS = 6
_MOST_CURVES, _MOST_POLYGONS = 10, 12


def _thinned(length: int) -> np.ndarray:
    return np.unique(np.linspace(0, length - 1, _MOST_POINTS).astype(int))


def predicted_against_true(results: Results) -> Figure:
    true, predicted = results.validation.true, results.validation.scores.predicted
    order = np.argsort(true, kind="stable")[_thinned(len(true))]
    figure, (axes,) = panels(7, 3.2)
    if isinstance(results, GradingResults):
        axes.plot(true[order], "o", color="#c4c9cc", markersize=6, label="true")
        axes.plot(predicted[order], "^", color=RAISES, markersize=3, label="predicted")
        axes.set_yticks(range(len(results.grades.names)), map(short, results.grades.names))
        axes.set_xlabel("held-out rows, by true grade")
    else:
        ends, interval = np.array([true.min(), true.max()]), results.model.answering
        half, label = interval.interval_half_width, f"{interval.interval_level:.0%} interval"
        axes.fill_between(ends, ends - half, ends + half, color="#e5e8e8", label=label)
        axes.plot(ends, ends, color=NEUTRAL, linewidth=0.8)
        axes.plot(true[order], predicted[order], "o", color=RAISES, markersize=3.5, label="held-out row")
        axes.set(xlabel=f"true {short(results.target)}", ylabel="forecast")
    figure.legend(loc="outside upper right", ncols=2)
    return figure


def confusion_matrices(results: GradingResults) -> Figure:
    names, shown = [short(name, 12) for name in results.grades.names], models(results)
    if len(names) > _MOST_GRADES_FOR_RIVALS:
        shown = {OURS: shown[OURS]}
    columns = min(4, len(shown))
    rows = math.ceil(len(shown) / columns)
    figure, grid = panels(7, 4.2 if rows > 1 else 5.5, rows, columns, sharex=True, sharey=True)
    for axes, (model, scores) in zip(grid, shown.items(), strict=False):
        matrix = scores.confusion_matrix
        shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)
        axes.pcolormesh(range(len(names)), range(len(names)), shares, cmap="Blues", vmin=0, vmax=1)
        for true, called in np.argwhere(matrix):
            colour = "white" if shares[true, called] > 0.55 else "black"
            count = matrix[true, called]
            axes.text(called, true, count, ha="center", va="center", color=colour, fontsize=7, in_layout=False)
        axes.set_title(model, fontsize=9)
    for axes in grid:
        axes.tick_params("x", labelrotation=90 if max(map(len, names)) > 4 else 0)
    grid[0].set_xticks(range(len(names)), names)
    label_rows(grid[0], names)
    figure.supxlabel("predicted", fontsize=9)
    figure.supylabel("true", fontsize=9)
    return figure


def _draw_roc(axes: Axes, label: str, scores: GradingScores, grade: str) -> None:
    curve = scores.roc[grade]
    # The space keeps a name that starts with an underscore in the legend.
    label = f" {label}: {scores.per_class[grade].auc:.3f}"
    axes.plot(curve.false_positive_rate, curve.true_positive_rate, linewidth=1.1, label=label)


def roc(results: GradingResults) -> Figure:
    own, last = results.validation.scores, results.grades.names[-1]
    figure, (by_grade, by_model) = panels(7, 3.6, columns=2, sharey=True)
    for grade in list(own.roc)[:_MOST_CURVES]:
        _draw_roc(by_grade, short(grade, 18), own, grade)
    for name, scores in models(results).items():
        if last in scores.roc:
            _draw_roc(by_model, name, scores, last)
    for axes, title in ((by_grade, "this model, each grade"), (by_model, f"each model, grade {short(last, 18)}")):
        axes.legend(*axes.get_legend_handles_labels(), fontsize=7, loc="lower right", title="AUC")
        axes.set(title=title, xlabel="false positive rate")
    by_grade.set_ylabel("true positive rate")
    return figure


def polygons(results: GradingResults) -> Figure:
    per_class = list(results.validation.scores.per_class.items())[-_MOST_POLYGONS:]
    columns = min(len(per_class), 3 if len(per_class) < 7 else 4)
    rows = math.ceil(len(per_class) / columns)
    figure, grid = panels(7, 2.4 * rows, rows, columns)
    # A hexagon's corners as complex numbers, clockwise from the top and back to it.
    corners = np.exp(1j * (np.pi / 2 - np.arange(7) * np.pi / 3))
    for axes in grid:
        axes.set(aspect="equal", xlim=(-1.4, 1.4), ylim=(-1.3, 1.3))
        axes.set_axis_off()
    for axes, (name, scores) in zip(grid, per_class, strict=False):
        for radius in (0.5, 1):
            axes.plot(radius * corners.real, radius * corners.imag, color="#c4c9cc", linewidth=0.7)
        for corner, label in zip(1.17 * corners, ("CA", "SE", "SP", "AUC", "K", "FM"), strict=False):
            axes.text(corner.real, corner.imag, label, ha="center", va="center", fontsize=8)
        points = corners[:6] * scores.polygon_radii(scores.kappa)
        axes.fill(points.real, points.imag, facecolor=LOWERS + "55", edgecolor=LOWERS)
        axes.set_title(f"{short(name, 18)}: {scores.pam:.1%}", fontsize=9)
    return figure


def _draw_bars(
    axes: Axes, label: str, values: Sequence[float | None], intervals: Sequence[ConfidenceInterval | None] = ()
) -> None:
    """The first value is the model's own."""
    for row, value in enumerate(values):
        axes.barh(row, value or 0, height=0.65, color=RAISES if row == 0 else "#aab4b8")
    for row, interval in enumerate(intervals):
        if interval is not None:
            axes.plot(interval, [row, row], color="black", linewidth=1)
    axes.set_xlabel(label)


def comparison(results: Results) -> Figure:
    names = [OURS, *results.rivals.baselines] if results.rivals else [OURS]
    figure, (left, right) = panels(7, 0.9 + 0.28 * len(names), columns=2, sharey=True)
    if isinstance(results, ForecastResults):
        errors = models(results).values()
        _draw_bars(left, "RMSE (lower is better)", [one.rmse for one in errors])
        _draw_bars(right, "MAE (lower is better)", [one.mae for one in errors])
    else:
        scores = models(results).values()
        _draw_bars(left, "accuracy", [one.accuracy for one in scores], [one.accuracy_interval for one in scores])
        if severities := [one.severity for one in scores if one.severity and one.severity.severe_rows]:
            recalls = [one.severe_recall for one in severities]
            intervals = [one.severe_recall_interval for one in severities]
            _draw_bars(right, "recall of the most severe grade", recalls, intervals)
        else:
            _draw_bars(right, "balanced accuracy", [one.balanced_accuracy for one in scores])
        for axes in (left, right):
            axes.xaxis.set_major_formatter(PercentFormatter(1))
    label_rows(left, names)
    return figure


def relative_errors(results: ForecastResults) -> Figure:
    rows = results.validation.row_numbers
    chosen = _thinned(len(rows))
    figure, (axes,) = panels(7, 3.2)
    axes.axhline(0, color=NEUTRAL, linewidth=0.6)
    for name, scores in models(results).items():
        style = {"color": "black", "zorder": 3} if name == OURS else {"alpha": 0.6, "linewidth": 0.8}
        errors = scores.relative_errors[chosen]
        axes.plot(rows[chosen], errors, ".-" if len(rows) <= 60 else ".", markersize=4, label=name, **style)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.set(xlabel="row in the file", ylabel="relative error")
    figure.legend(loc="outside upper center", ncols=6, fontsize=8, columnspacing=1)
    return figure
