"""When an answer is settled: the count of independent restarts that reached it, against those that did not."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from firedamp.optimize.driver import is_feasible
from firedamp.optimize.moves import common
from firedamp.optimize.moves.common import Report
from firedamp.optimize.strategy import Best, Run, Traits, select

BY_DESCENT, BY_PURSUIT = 0, 1
# Restarts that must agree, where a descent's report does not say.
_NEEDED_IF_SHALLOW, _NEEDED_PURSUITS = 16, 3
# Another minimum is a rival if it lies in this lowest share of the drop from the starts to the best.
_RIVAL_SHARE = 0.3


class Agreement(NamedTuple):
    """``hits`` and ``misses`` count restarts by descent and by pursuit.

    ``last_hit`` is where the latest hit ended and ``report`` how, and ``revisited`` is whether two have ended at one
    place. ``poorest_start`` is the highest cost that a restart began from.
    """

    best: Best
    hits: Array
    misses: Array
    last_hit: Array
    revisited: Array
    report: Report
    poorest_start: Array

    @classmethod
    def before(cls, nothing: Best) -> "Agreement":
        zeros, no = jnp.zeros(2, jnp.int32), jnp.bool_(False)
        return cls(nothing, zeros, zeros, nothing.x, no, Report.blank(), -nothing.cost)

    def started_from(self, cost: Array) -> "Agreement":
        return self._replace(poorest_start=jnp.maximum(self.poorest_start, jnp.where(cost < jnp.inf, cost, -jnp.inf)))

    def tolerance(self, cost: Array, run: Run, traits: Traits) -> Array:
        """The difference from ``cost`` within which values agree.

        It is relative to the value, or to the drop from the starts if that is less, so that a large constant in the
        function hides nothing. Near zero, where nothing is relative to the value, it is the square of ``tol``.
        """
        tol = run.tol * (1e3 if traits.equalities else 1)  # points differ in how much of equality_tol they use
        size, drop = jnp.abs(cost), jnp.maximum(self.poorest_start - cost, 0)
        rounding = 64 * jnp.finfo(cost.dtype).eps * size
        allowed = tol * jnp.minimum(size, drop) + tol**2 * jnp.minimum(drop, 1) + rounding
        return jnp.where(jnp.isfinite(cost), allowed, 0)

    def after(
        self, end: Best, kind: Array, independent: Array, report: Report, run: Run, traits: Traits
    ) -> "Agreement":
        """Count a restart that ended at ``end``. One that was not ``independent`` can only raise the bar."""

        def near(other: Array, share: Array | float) -> Array:
            first, second = (end.x, other) if run.grid is None else (run.grid.snap(end.x), run.grid.snap(other))
            return jnp.all(jnp.abs(first - second) <= share * common.extent(other, run))

        tolerance = self.tolerance(jnp.minimum(end.cost, self.best.cost), run, traits)
        same_place = near(self.best.x, jnp.maximum(10 * run.tol, 16 * jnp.finfo(end.x.dtype).eps))
        same = (
            is_feasible(end) & is_feasible(self.best) & ((jnp.abs(end.cost - self.best.cost) <= tolerance) | same_place)
        )
        lower = end.cost < self.best.cost
        overturns = lower & ~same
        this = (jnp.arange(2) == kind) & independent
        hit = same | overturns
        # A descent that ends about as high as it began is a failure, and no sign that the minima are many.
        least, other = jnp.minimum(end.cost, self.best.cost), jnp.maximum(end.cost, self.best.cost)
        failed = other - least > _RIVAL_SHARE * (self.poorest_start - least)
        rival = ~(failed & (jnp.arange(2) == BY_DESCENT) & (traits.derivatives != "differences"))
        revisits = same & independent & (near(self.best.x, 0.02) | near(self.last_hit, 0.02))
        return self._replace(
            best=select(lower, end, self.best),
            hits=jnp.where(overturns, 0, self.hits) + (this & hit),
            misses=self.misses + jnp.where(rival, jnp.where(overturns, self.hits, this & ~hit), 0),
            last_hit=jnp.where(hit, end.x, self.last_hit),
            revisited=(self.revisited & ~overturns) | revisits | (hit & report.isolated),
            report=select(overturns | (hit & (kind == BY_DESCENT)), report, self.report),
        )

    def is_settled(self, nfev: Array, run: Run, traits: Traits) -> Array:
        """Each restart that ended in a rival minimum asks for more agreement, unless a fit speaks for itself."""
        descents = self.report.restarts_needed
        if traits.derivatives == "gradient" and not traits.constrained:
            # A minimum that is hardly below the starts is often a wide trap, such as a fit with no signal in it.
            shallow = self.poorest_start - self.best.cost < 3 * jnp.abs(self.best.cost)
            descents = jnp.where(shallow, _NEEDED_IF_SHALLOW, descents)
        rivals = self.misses[BY_DESCENT]
        descents += jnp.where(descents > 2, jnp.minimum(2 * rivals, 12) + rivals // 2, 0)
        by_descents = self.hits[BY_DESCENT] >= descents
        by_pursuits = self.hits[BY_PURSUIT] >= _NEEDED_PURSUITS + self.misses[BY_PURSUIT] // 2
        # Equal values at different places may be a plateau with a hole in it, which only more searching can find.
        confirmed = self.revisited | (descents == 1) | (by_pursuits & (nfev >= run.max_evals // 2))
        return is_feasible(self.best) & (by_descents | by_pursuits) & confirmed
