import numpy as np
import pytest

from firedamp.saved.guard import Guard, usual_range
from firedamp.tables.columns import Coded, Column

GAS = np.linspace(3, 10, 60)


def is_far(training, readings):
    columns = [Column("x")]
    guard = Guard.fit(np.c_[training], columns, np.ones(1, bool), np.ones(1), None)
    return guard.check(Coded.of_numbers(np.c_[readings] * 1.0), columns).far.tolist()


@pytest.mark.parametrize("odd", [[-999], [-999] * 9, [9999], [45], [0], [0.01], [-1], [-999, 9999, 0.002]])
def test_odd_training_values_do_not_switch_the_guard_off(odd):
    assert is_far([*GAS, *odd], [3, 11, 0.0047, 0.3, 0, -5, -999, 47]) == [False] * 2 + [True] * 6


def test_a_minimum_near_zero_does_not_let_another_unit_through():
    assert is_far(np.linspace(0, 400, 80), [0, 5, 0.35, -1]) == [False, False, True, True]


@pytest.mark.parametrize(
    ("readings", "expected"),
    [
        ([0, 1] * 20 + [-999], (0, 1)),
        ([-5, -2.4, -2.3, -2.2, 0] * 9, (-5, 0)),
        ([0, 1, 5] * 9, (0, 5)),
        ([0] * 20 + [*range(100, 120)], (0, 119)),
    ],
)
def test_values_that_many_rows_have_are_not_odd(readings, expected):
    assert usual_range(np.array(readings, float)) == expected


@pytest.mark.parametrize("shape", ["normal", "uniform", "exponential", "lognormal"])
def test_fresh_rows_like_the_training_rows_are_seldom_far(shape):
    draw = getattr(np.random.default_rng(0), shape)
    assert np.mean([is_far(draw(size=300), draw(size=1000)) for _ in range(10)]) < 0.012
