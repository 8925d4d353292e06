"""What a least-squares fit says of itself: its standard errors, and whether a better minimum could exist."""

import jax.numpy as jnp
from jax import Array, lax

from firedamp.optimize.moves import linear_algebra

# A parameter whose variance the others inflate by more than this is not determined by the data.
_MOST_INFLATION = 1e12
# A term that only fits noise is within about four standard errors of zero.
_SIGNIFICANT = 6.0
_LEAST_SPARE_POINTS = 8


def standard_errors(hessian: Array, residuals: Array, fitted: Array) -> Array:
    """From J^T J at the minimum. Infinite for a parameter that the data leave open, and 0 for one not ``fitted``."""
    eps, identity = jnp.finfo(hessian.dtype).eps, jnp.eye(len(hessian), dtype=hessian.dtype)
    diagonal = linear_algebra.diagonal(hessian)
    scale = jnp.where(fitted & (diagonal > 0), lax.rsqrt(diagonal), 0)
    correlation = jnp.where(identity > 0, 1 + 8 * eps, hessian * jnp.outer(scale, scale))
    inflation = linear_algebra.diagonal(linear_algebra.solve(correlation, identity))
    spare = len(residuals) - fitted.sum(dtype=hessian.dtype)
    determined = (diagonal > 0) & (inflation > 0) & (inflation < min(_MOST_INFLATION, 0.01 / eps)) & (spare > 0)
    errors = scale * jnp.sqrt(inflation * jnp.sum(residuals**2) / spare)
    return jnp.where(fitted, jnp.where(determined, errors, jnp.inf), 0)


def restarts_needed(x: Array, errors: Array, hessian: Array, residuals: Array, first_residuals: Array) -> Array:
    """How many restarts must reach this fit before it is believed: the more like noise its residuals, the fewer.

    A wrong minimum leaves runs of one sign, which show as correlation between neighbouring residuals. In rows that
    are not in order it would not, but then the curve's change since the start is rough too, and nothing is concluded.
    A wrong minimum can also spend a term on noise and miss a faint feature, but that term is then not significant.
    """
    change = first_residuals - residuals
    in_order = _autocorrelation(change - change.mean(), 1) > 0.3
    neighbours, next_but_one = _autocorrelation(residuals, 1), jnp.abs(_autocorrelation(residuals, 2))
    chance = len(residuals) ** -0.5  # about the spread of either under pure noise
    rounding = (100 * jnp.finfo(x.dtype).eps) ** 2 * jnp.sum(linear_algebra.diagonal(hessian) * x**2)
    exact = (jnp.sum(residuals**2) <= rounding) & jnp.isfinite(errors).all()
    patterned = jnp.maximum(neighbours, next_but_one) > 3.2 * chance
    like_noise = in_order & (neighbours < min(2.5 * chance, 0.4)) & (next_but_one < min(3 * chance, 0.6))
    significant = jnp.all(jnp.abs(x) >= _SIGNIFICANT * errors) & (len(residuals) - len(x) >= _LEAST_SPARE_POINTS)

    needed = jnp.where(patterned, jnp.int32(30), jnp.where(like_noise, jnp.int32(5), 10))
    needed = jnp.where(
        like_noise & significant, jnp.where(neighbours < min(1.5 * chance, 0.25), jnp.int32(1), 2), needed
    )
    return jnp.where(exact, 1, needed)


def _autocorrelation(series: Array, lag: int) -> Array:
    return jnp.sum(series[lag:] * series[:-lag]) / jnp.sum(series**2)
