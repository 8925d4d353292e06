from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
import pytest
import scipy.optimize

from firedamp.optimize import Choice, Float, Int, least_squares_batch, minimize


class Layer(NamedTuple):
    weights: Any
    bias: Any


def test_x_has_the_form_of_the_bounds_and_reaches_their_ends_exactly():
    def fun(x):
        layer = x["layer"]
        return jnp.sum((layer.weights - jnp.arange(6).reshape(2, 3)) ** 2) + layer.bias.sum() + jnp.log(x["rate"][0])

    def bounds(least):
        return {"rate": [Float(least, 1, log=True)], "layer": Layer((np.zeros((2, 3)), 4), [(1, 2), (3, 4)])}

    start = {"rate": [0.1], "layer": Layer(np.ones((2, 3)), [2, 4])}
    x = minimize(fun, bounds(3e-7), x0=start, method="pso").x
    np.testing.assert_allclose(x["layer"].weights, [[0, 1, 2], [3, 4, 4]], atol=1e-5)
    assert (x["rate"], x["layer"].bias.tolist()) == ([3e-7], [1, 3])
    assert minimize(fun, bounds(1e-3), x0=start, method="pso").x["rate"] == [1e-3]


def test_a_batch_fits_whole_numbers_and_log_scales_with_the_errors_of_curve_fit():
    def curve(t, size, rate, order):
        return size * t**order * jnp.exp(-rate * t)

    t, orders = np.linspace(0.1, 9, 40), [1, 3]
    data = np.array([5 * t**n * np.exp(-0.8 * t) for n in orders]) + np.random.default_rng(0).normal(0, 0.02, (2, 40))
    bounds = {"size": (0, 100), "rate": Float(1e-4, 1e2, log=True), "order": Int(0, 6)}
    start = {"size": 1, "rate": np.array([1e-2, 10]), "order": 6}
    fits = least_squares_batch(lambda x, y: curve(t, **x) - y, bounds, seeds=0, args=(data,), x0=start)
    assert (fits.x["order"].tolist(), fits.x["order"].dtype.kind, fits.stderr["order"].tolist()) == (
        orders,
        "i",
        [0, 0],
    )
    for row, n in enumerate(orders):
        x, covariance = scipy.optimize.curve_fit(lambda t, a, k, n=n: a * t**n * np.exp(-k * t), t, data[row], [5, 1])
        np.testing.assert_allclose([fits.x["size"][row], fits.x["rate"][row]], x, rtol=1e-6)
        np.testing.assert_allclose(
            [fits.stderr[name][row] for name in ("size", "rate")], np.diag(covariance) ** 0.5, 1e-4
        )


def test_scipys_bounds_are_a_plain_box():
    assert minimize(jnp.sum, scipy.optimize.Bounds([1, 0, 1], 2), method="pso").x.tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("bounds", "x0"),
    [
        *((bad, None) for bad in (Float(0, 1, log=True), (2, 1), (0, np.inf), Int(0.5, 2), Choice("ab"), 3, None)),
        *(((0, 1), bad) for bad in ({"culprit": 2}, {"culprit": [0, 0]}, {"other": 0}, [0])),
    ],
)
def test_a_bad_parameter_or_start_is_named(bounds, x0):
    with pytest.raises(ValueError, match="culprit"):
        minimize(lambda x: x["culprit"], {"culprit": bounds}, x0=x0)
