import numpy as np
import pytest
from scipy import optimize

from firedamp.optimize import AFTPlus, Choice, Float, Int, Status, minimize, search

either_call = pytest.mark.parametrize("solve", [minimize, search])


def g07(x):
    a, b, c, d, e, f, g, h, i, j = x
    value = a**2 + b**2 + a * b - 14 * a - 16 * b + (c - 10) ** 2 + 4 * (d - 5) ** 2 + (e - 3) ** 2 + 45
    return value + 2 * (f - 1) ** 2 + 5 * g**2 + 7 * (h - 11) ** 2 + 2 * (i - 10) ** 2 + (j - 7) ** 2


def g07_limits(x):
    a, b, c, d, e, f, g, h, i, j = x
    return [
        4 * a + 5 * b - 3 * g + 9 * h - 105,
        10 * a - 8 * b - 17 * g + 2 * h,
        -8 * a + 2 * b + 5 * i - 2 * j - 12,
        3 * (a - 2) ** 2 + 4 * (b - 3) ** 2 + 2 * c**2 - 7 * d - 120,
        5 * a**2 + 8 * b + (c - 6) ** 2 - 2 * d - 40,
        a**2 + 2 * (b - 2) ** 2 - 2 * a * b + 14 * e - 6 * f,
        0.5 * (a - 8) ** 2 + 2 * (b - 4) ** 2 + 3 * e**2 - f - 30,
        -3 * a + 6 * b + 12 * (i - 8) ** 2 - 7 * j,
    ]


@either_call
def test_cec_2006_g07_has_its_published_optimum_and_is_strictly_feasible(solve):
    result = solve(g07, [(-10, 10)] * 10, constraints=g07_limits)
    assert result.fun == pytest.approx(24.3062091, abs=1e-6)
    assert max(g07_limits(result.x)) <= 0 == result.violation
    assert result.converged


@either_call
def test_linear_programmes_with_many_rows_and_an_equality_agree_with_highs(solve):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        prices, rows, balance = rng.normal(size=4), rng.normal(size=(60, 4)), rng.normal(size=4)
        result = solve(
            lambda x, prices, *_: prices @ x,
            [(-0.4, 5)] * 4,
            args=(prices, rows, balance),
            constraints=lambda x, _, rows, __: rows @ x - 1,
            equalities=lambda x, _, __, balance: balance @ x - 0.1,
        )
        expected = optimize.linprog(prices, rows, np.ones(60), [balance], [0.1], (-0.4, 5))
        assert result.fun == pytest.approx(expected.fun, abs=1e-5)
        assert result.violation == pytest.approx(abs(balance @ result.x - 0.1), abs=1e-12)
        assert result.violation <= 1e-6


@pytest.mark.parametrize(("method", "error"), [("aft+", 1e-5), (AFTPlus(descend=False), 1e-2)])
@either_call
def test_a_curved_equality_is_followed(solve, method, error):
    result = solve(lambda x: x.sum(), [(-2, 2)] * 2, equalities=lambda x: (x**2).sum() - 2, method=method)
    assert result.success
    assert result.fun == pytest.approx(-2, abs=error)


@either_call
def test_constraints_that_cannot_be_met_are_reported(solve):
    result = solve(lambda x: x.sum(), [(-5, 5)] * 2, constraints=lambda x: (x**2).sum() + 1, max_evals=2000)
    assert (result.status, result.success, result.converged) == (Status.INFEASIBLE, False, False)
    assert result.violation == pytest.approx(1, abs=1e-4)


def test_restarts_do_not_agree_on_the_vertex_nearest_to_easy_feasibility():
    """CEC 2006's g01 is concave, with a wide local minimum of -10.11."""

    def limits(x):
        pairs = [2 * x[i] + 2 * x[j] + x[9 + i] + x[9 + j] - 10 for i, j in ((0, 1), (0, 2), (1, 2))]
        return [*pairs, x[9:12] - 8 * x[:3], x[9:12] - 2 * x[3:9:2] - x[4:9:2]]

    bounds = [(0, 1)] * 9 + [(0, 100)] * 3 + [(0, 1)]
    for seed in range(12):
        result = minimize(lambda x: 5 * (x[:4] - x[:4] ** 2).sum() - x[4:].sum(), bounds, constraints=limits, seed=seed)
        assert result.fun == pytest.approx(-15)


def test_whole_numbers_and_choices_from_an_infeasible_start():
    """The cheapest pipes that carry 50."""
    result = search(
        lambda x: x["price"] * x["count"] * (1 + x["bore"] ** 4),
        {"price": Choice([3, 1, 2]), "count": Int(1, 90), "bore": Float(0.1, 3)},
        x0={"price": 3, "count": 1, "bore": 0.1},
        constraints=lambda x: 50 - x["count"] * x["bore"] ** 2,
    )
    assert result.trials["violation"].iloc[0] == pytest.approx(49.99)
    assert result.x == {"price": 1, "count": 50, "bore": pytest.approx(1)}
