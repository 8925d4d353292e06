"""Show a blend's kernel expansions to ``firedamp.explain``, which then needs only polynomial time."""

from typing import Any

import numpy as np

from firedamp.explain.coded import CodedModel, from_outside
from firedamp.explain.product_kernel import Term
from firedamp.explain.structure import Linear, Structure
from firedamp.models.blend import Blend


def of_blend(blend: Blend, points: np.ndarray, background: np.ndarray, sources: np.ndarray) -> Structure | None:
    """A forecast with no network is a line plus two expansions. ``sources`` are the inputs' columns."""
    trend, sources = blend.trend, sources[blend.columns]
    if trend is None or blend.kernel is None or blend.hybrid is not None:
        return None
    terms = [
        Term(
            one.scaling(blend.inner(points)),
            one.scaling(blend.inner(background)),
            sources,
            one.centres,
            trend.unit * one.coefficients,
            1.0,
            one.laplacian,
        )
        for one in blend.kernel.expansions
    ]
    own, usual = trend.by_column(points[:, blend.columns]), trend.by_column(background[:, blend.columns]).mean(axis=0)
    intercepts = trend.intercept + usual.sum() + trend.unit * sum(one.intercepts for one in blend.kernel.expansions)
    return Structure(terms, intercepts, "predict", ["y"], Linear(sources, own - usual))


def of_estimator(estimator: Any, *tables: Any) -> CodedModel:
    """Code an estimator whose ``model_`` is a blend."""

    def structure(points: np.ndarray, background: np.ndarray) -> Structure | None:
        return of_blend(estimator.model_, points, background, np.arange(points.shape[1]))

    return from_outside(estimator, *tables)._replace(structure=structure)
