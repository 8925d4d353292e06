"""Fit the hybrid and the kernel machine, and choose between them or a blend on training rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from firedamp._blas import single_threaded_blas
from firedamp.factors.correlation import significant
from firedamp.models.blend import Blend
from firedamp.models.hybrid import model as hybrid
from firedamp.models.hybrid import recipes, tuning
from firedamp.models.hybrid.model import Hybrid, Inputs
from firedamp.models.hybrid.recipes import Candidate, Recipe
from firedamp.models.kernel import machine as kernel_machine
from firedamp.models.kernel.machine import KernelMachine
from firedamp.models.shares import weigh
from firedamp.models.task import Task
from firedamp.models.trend import Trend
from firedamp.optimize import Result

KINDS = ("auto", "hybrid", "kernel", "blend", "paper")
# Smaller tables are validated a row at a time, which would train networks for each row.
MIN_ROWS_FOR_NETWORKS = 51
# The hybrid is two of the three members: its networks and its head.
_EVEN_SHARE = 2 / 3
_SHARES = {
    "auto": (0, 0.25, 0.5, 0.75, 1),
    "blend": (0.25, 0.5, 0.75),
    "kernel": (0,),
    "hybrid": (1,),
    "paper": (1,),
}


class Choices(NamedTuple):
    """What a fit settled on, which a refit on more rows keeps."""

    kind: str
    hybrid_share: float
    candidates: list[Candidate]


class Fit(NamedTuple):
    """``held_out`` are the outputs for each training row from the inner folds; ``losses`` score each share.

    ``hybrid`` is there whenever one was fitted, even if the model gives it no share.
    """

    model: Blend
    held_out: np.ndarray
    choices: Choices
    losses: dict[float, float]
    search: Result | None
    hybrid: Hybrid | None


class _Base(NamedTuple):
    """Screening, trend and kernel machine: all that is fitted before any network."""

    columns: np.ndarray
    trend: Trend | None
    task: Task
    kernel: KernelMachine
    held_out: np.ndarray
    error: float


def _fit_base(table: np.ndarray, task: Task, columns: np.ndarray, nested: bool, n_jobs: int | None) -> _Base:
    inner = table[:, columns]
    if task.classifies:
        return _Base(columns, None, task, *kernel_machine.fit(inner, task, n_jobs, nested), 0.0)
    trend, line_error = Trend.fit(inner, task.y, task.weights)
    rest = replace(task, targets=(task.targets - trend.line(inner)) / trend.unit)
    kernel, held_out = kernel_machine.fit(inner, rest, n_jobs, nested)
    # The line has seen each row, which flatters more columns. So scale its own held-out error, not the fit's.
    return _Base(columns, trend, rest, kernel, held_out, rest.loss(held_out) * line_error)


def _screened_base(table: np.ndarray, task: Task, screen: bool, nested: bool, n_jobs: int | None) -> _Base:
    """Pearson screening drops factors that act nonlinearly, so it must earn its place on held-out error."""
    whole = _fit_base(table, task, np.arange(table.shape[1]), nested, n_jobs)
    if task.classifies or not screen:
        return whole
    kept = significant(table, task.y)
    if len(kept) == table.shape[1]:
        return whole
    screened = _fit_base(table, task, kept, nested, n_jobs)
    return screened if screened.error < 0.98 * whole.error else whole


def prepare_hybrid(inner: np.ndarray, kernel: KernelMachine, kind: str) -> tuple[Inputs, Recipe]:
    if kind == "paper":
        return Inputs.as_published(inner), recipes.PAPER
    return Inputs.fit(inner, kernel.relevance, classifies=kernel.link is not None), recipes.OURS


@single_threaded_blas()
def fit(
    table: np.ndarray,
    task: Task,
    kind: str,
    search: tuning.Search,
    n_jobs: int | None,
    kept: Choices | None = None,
) -> Fit:
    """Fit and choose. With ``kept``, refit those choices and search nothing."""
    if kind == "auto" and kept is None and len(table) < MIN_ROWS_FOR_NETWORKS:
        kind = "kernel"
    shares = _SHARES[kind] if kept is None else (kept.hybrid_share,)
    weighed = kind in ("auto", "blend")
    # Flattered outputs would tilt the shares. On very few rows they would also make the probabilities overconfident.
    nested = weighed or (task.classifies and len(table) < MIN_ROWS_FOR_NETWORKS)
    base = _screened_base(table, task, screen=weighed or kind == "kernel", nested=nested, n_jobs=n_jobs)

    candidates = [] if kept is None else kept.candidates
    fitted_hybrid, hybrid_held_out, result = None, base.held_out, None
    if max(shares) > 0:
        inner = table[:, base.columns]
        inputs, recipe = prepare_hybrid(inner, base.kernel, kind)
        if not candidates:
            result = tuning.tune(tuning.Objective.of(inner, base.task, inputs, recipe), search, task.seed, n_jobs)
            candidates = tuning.best_candidates(result, recipe, hybrid.candidates_needed(recipe, len(table)))
        fitted_hybrid, hybrid_held_out = hybrid.fit(inner, base.task, inputs, recipe, candidates, n_jobs)

    share, held_out, losses = weigh(hybrid_held_out, base.held_out, base.task, shares, _EVEN_SHARE)
    model = Blend(
        columns=base.columns,
        trend=base.trend,
        kernel=base.kernel if share < 1 else None,
        hybrid=fitted_hybrid if share > 0 else None,
        hybrid_share=float(share),
    )
    choices = Choices(kind, share, candidates)
    return Fit(model, model.finish(table, held_out), choices, losses, result, fitted_hybrid)
