"""Explanations as matplotlib figures."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import rankdata

from firedamp._figure import LOWERS, NEUTRAL, RAISES, label_rows, panels, short, styled
from firedamp.explain.permutation import Importance
from firedamp.explain.shapley import Explanation


def _largest(sizes: np.ndarray, most: int) -> np.ndarray:
    return np.argsort(-sizes, kind="stable")[:most]


def _effect_label(explanation: Explanation) -> str:
    name = explanation.output_names[0]
    return "effect on the output" if name in ("0", "y") else f"effect on {short(name, 48)}"


def _swarm(values: np.ndarray, width: float) -> np.ndarray:
    """Offsets that stack neighbouring points to alternate sides."""
    bins = np.round(values / (width or 1) * 60)
    order = np.argsort(bins, kind="stable")
    place = np.empty(len(values))
    place[order] = np.arange(len(values)) - np.searchsorted(bins[order], bins[order])
    offsets = np.ceil(place / 2) * np.where(place % 2, 1, -1)
    return offsets * 0.38 / max(4, np.abs(offsets).max())


@styled
def beeswarm(explanation: Explanation, output: Any = None, most: int = 15) -> Figure:
    """Draw each row's value for each player, coloured by the rank of its reading.

    Parameters
    ----------
    explanation : Explanation
        From ``shap_values``.
    output : str or label, optional
        The class or output to draw; by default the last.
    most : int, default 15
        How many players to draw, from the largest effect down.

    Returns
    -------
    matplotlib.figure.Figure
        Save it with ``savefig``.

    Examples
    --------
    >>> from firedamp.explain import shap_values
    >>> explanation = shap_values(lambda X: X @ [2, 1], [[1, 1], [3, 0]], [[0, 0]])
    >>> beeswarm(explanation).axes[0].get_xlabel()
    'effect on the output'
    """
    one = explanation.for_output(output)
    shown = _largest(np.abs(one.values).mean(axis=0), most)
    figure, (axes,) = panels(7, 1 + 0.3 * len(shown))
    axes.axvline(0, color=NEUTRAL, linewidth=0.6)
    for row, player in enumerate(shown):
        values, known = one.values[:, player], np.isfinite(one.data[:, player])
        heights = row + _swarm(values, float(np.ptp(one.values)))
        ranks = (rankdata(one.data[known, player]) - 0.5) / max(1, known.sum())
        axes.scatter(values[~known], heights[~known], s=10, color=NEUTRAL)
        points = axes.scatter(values[known], heights[known], s=10, c=ranks, cmap="coolwarm", vmin=0, vmax=1)
    label_rows(axes, [one.feature_names[player] for player in shown])
    axes.set_xlabel(_effect_label(one))
    figure.colorbar(points, ax=axes, label="reading", aspect=30).set_ticks([0, 1], labels=["low", "high"])
    return figure


@styled
def waterfall(explanation: Explanation, row: int = 0, output: Any = None, most: int = 12) -> Figure:
    """Draw one row's path from the background's mean, at the bottom, to its own output.

    Parameters
    ----------
    explanation : Explanation
        From ``shap_values``.
    row : int, default 0
        Its place among the explained rows.
    output : str or label, optional
        The class or output to draw; by default the last.
    most : int, default 12
        How many players to draw, from the largest effect down.

    Returns
    -------
    matplotlib.figure.Figure
        Save it with ``savefig``.

    Examples
    --------
    >>> from firedamp.explain import shap_values
    >>> explanation = shap_values(lambda X: X @ [2, 1], [[1, 1], [3, 0]], [[0, 0]])
    >>> waterfall(explanation, row=1).axes[0].get_xlabel()
    'effect on the output: from 0 on average to 6'
    """
    one = explanation.for_output(output)
    values, base = one.values[row], float(one.base_values[row])
    shown = _largest(np.abs(values), most)
    steps = list(values[shown])
    names = [
        short(one.feature_names[player], 22) + ("" if np.isnan(reading) else f" = {reading:.4g}")
        for player, reading in zip(shown, one.data[row, shown], strict=True)
    ]
    if len(shown) < len(values):
        steps, names = [*steps, values.sum() - sum(steps)], [*names, f"{len(values) - len(shown)} others"]
    ends = base + np.cumsum(steps[::-1])[::-1]
    figure, (axes,) = panels(7, 1.2 + 0.3 * len(steps))
    bars = axes.barh(
        range(len(steps)), steps, left=ends - steps, color=[RAISES if step > 0 else LOWERS for step in steps]
    )
    axes.bar_label(bars, [f"{step:+.2g}" for step in steps], padding=3)
    axes.axvline(base, color=NEUTRAL, linewidth=0.6, linestyle=":")
    axes.use_sticky_edges = False
    axes.margins(x=0.18)
    label_rows(axes, names)
    axes.set_xlabel(f"{_effect_label(one)}: from {base:.3g} on average to {ends[0]:.3g}")
    return figure


@styled
def heatmap(explanation: Explanation, output: Any = None, most: int = 15) -> Figure:
    """Draw every row's values, with the rows in order of their output.

    Parameters
    ----------
    explanation : Explanation
        From ``shap_values``.
    output : str or label, optional
        The class or output to draw; by default the last.
    most : int, default 15
        How many players to draw, from the largest effect down.

    Returns
    -------
    matplotlib.figure.Figure
        Save it with ``savefig``.

    Examples
    --------
    >>> from firedamp.explain import shap_values
    >>> explanation = shap_values(lambda X: X @ [2, 1], [[1, 1], [3, 0]], [[0, 0]])
    >>> heatmap(explanation).axes[1].get_xlabel()
    'rows, by output'
    """
    one = explanation.for_output(output)
    shown, outputs = _largest(np.abs(one.values).mean(axis=0), most), one.base_values + one.values.sum(axis=1)
    order, limit = np.argsort(outputs), np.abs(one.values).max() or 1
    figure, (top, axes) = panels(7, 1.9 + 0.25 * len(shown), rows=2, sharex=True, height_ratios=[3, len(shown)])
    top.plot(outputs[order], color="black", linewidth=1)
    top.set_ylabel("output")
    image = axes.imshow(
        one.values[order][:, shown].T,
        aspect="auto",
        cmap="RdBu_r",
        vmin=-limit,
        vmax=limit,
        interpolation="none",
    )
    label_rows(axes, [one.feature_names[player] for player in shown])
    axes.set_xlabel("rows, by output")
    figure.colorbar(image, ax=[top, axes], label=_effect_label(one), aspect=30)
    return figure


@styled
def importance_boxplot(importance: Importance, most: int = 15, label: str = "fall in score when shuffled") -> Figure:
    """Draw the spread of each player's falls in score.

    Parameters
    ----------
    importance : Importance
        From ``permutation_importance``.
    most : int, default 15
        How many players to draw, from the largest effect down.
    label : str
        For the axis of the falls.

    Returns
    -------
    matplotlib.figure.Figure
        Save it with ``savefig``.

    Examples
    --------
    >>> from firedamp.explain import permutation_importance
    >>> X = np.random.default_rng(0).normal(size=(200, 2))
    >>> importance = permutation_importance(lambda X: X[:, 0] > 0, X, X[:, 0] > 0)
    >>> importance_boxplot(importance).axes[0].get_xlabel()
    'fall in score when shuffled'
    """
    shown = _largest(importance.importances_mean, most)
    figure, (axes,) = panels(7, 1 + 0.3 * len(shown))
    axes.axvline(0, color=NEUTRAL, linewidth=0.6)
    axes.boxplot(
        importance.importances[shown].T,
        positions=range(len(shown)),
        orientation="horizontal",
        widths=0.6,
        medianprops={"color": RAISES},
    )
    label_rows(axes, [importance.feature_names[player] for player in shown])
    axes.set_xlabel(label)
    return figure
