"""Our own AFT: the three published moves, each rebuilt, and a descent that finishes what they find."""

from collections.abc import Callable
from dataclasses import dataclass

import jax

from firedamp.optimize.moves.finite_differences import FiniteDifferences
from firedamp.optimize.moves.guided import Guided
from firedamp.optimize.moves.levenberg_marquardt import LevenbergMarquardt
from firedamp.optimize.moves.pursuit import Pursuit
from firedamp.optimize.moves.quasi_newton import QuasiNewton
from firedamp.optimize.moves.trick import Trick
from firedamp.optimize.moves.wander import Wander
from firedamp.optimize.strategy import Move, Traits

_DESCENTS: dict[str, Callable[[Traits], Move]] = {
    "gradient": QuasiNewton,
    "gauss-newton": LevenbergMarquardt,
    "differences": FiniteDifferences,
}
# Past these a descent's matrices cost more than it saves.
_WIDEST_CONSTRAINED, _WIDEST_DIFFERENCES = 300, 2000
# A model of the trials costs milliseconds for each, and learns too slowly in many dimensions.
_LARGEST_GUIDED_BUDGET, _WIDEST_GUIDED = 400, 16


@jax.tree_util.register_static
@dataclass(frozen=True)
class AFTPlus:
    """The method "aft+", with a say in its mix of moves.

    A run is a series of restarts, made of these moves, and ends when enough of them agree:

    wander
        Points are scattered over the box, and a descent starts from the best of them.
    descend
        BFGS, sequential quadratic programming under constraints, or Levenberg-Marquardt for a sum of squares.
        Derivatives come from JAX, or in ``search`` from finite differences.
    pursue
        An evolution strategy (Beyer and Sendhoff 2017). It needs no derivatives, so it takes over where descents
        keep ending at different values: on steps, kinks and ripples.
    trick
        Each member of the population changes one coordinate of the best point.
    guide
        A Gaussian process of the trials so far chooses the next ones. It opens a ``search`` on a small budget.

    With g the best point, B the learned curvature, z standard normal and w weights that fall with rank::

        descend   x = x - t inverse(B) gradient(x)       t from a line search
        pursue    x_i = m + sigma M z_i                  m = sum of w_i x_i; sigma and M learn from the best z_i
        trick     x_i = g + d_i e_j                      a random jump d_i along one axis j
        guide     x = argmax E[max(f(g) - f(x), 0)]      the expected improvement

    Parameters
    ----------
    descend, trick : bool, default True
        Whether to use that move.
    guide : bool, optional
        Whether ``search`` opens with a model. By default it does up to 400 evaluations and 16 parameters,
        unless they are all real numbers and there is an ``x0`` to descend from.
    descent_share : float, optional
        The share of evaluations for restarts by descent, from 0 to 1; pursuits get the rest. By default it
        follows their success.

    Examples
    --------
    >>> from firedamp.optimize import minimize
    >>> result = minimize(lambda x: abs(x - 1).sum(), [(-5, 5)] * 2, method=AFTPlus(descend=False))
    >>> result.x.round(6)
    array([1., 1.])
    """

    descend: bool = True
    trick: bool = True
    guide: bool | None = None
    descent_share: float | None = None

    def __post_init__(self) -> None:
        if self.descent_share is not None and not 0 <= self.descent_share <= 1:
            raise ValueError(f"descent_share must be from 0 to 1, not {self.descent_share!r}.")


def guides(method: AFTPlus, evaluations: int, dimension: int, descends_from_x0: bool) -> bool:
    """Whether a ``search`` of this size opens with a model."""
    small = evaluations <= _LARGEST_GUIDED_BUDGET and dimension <= _WIDEST_GUIDED
    return small and not (descends_from_x0 and method.descend) if method.guide is None else method.guide


def moves_for(method: AFTPlus, traits: Traits) -> dict[str, Move]:
    moves: dict[str, Move] = {"wander": Wander(traits), "pursue": Pursuit(traits)}
    too_wide = (traits.constrained and traits.dimension > _WIDEST_CONSTRAINED) or (
        traits.derivatives == "differences" and traits.dimension > _WIDEST_DIFFERENCES
    )
    if method.descend and traits.derivatives != "none" and traits.discrete < traits.dimension and not too_wide:
        moves["descend"] = _DESCENTS[traits.derivatives](traits)
    if method.trick and not traits.residuals:  # a curve's parameters do not act alone
        moves["trick"] = Trick(traits)
    if traits.guided:
        moves["guide"] = Guided(traits)
    return moves
