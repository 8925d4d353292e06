"""CEC 2006's g01 to g13 and four engineering designs, with their best known values.

Each function takes a point and NumPy or jax.numpy, and gives the value, the inequalities and the equalities.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Problem(NamedTuple):
    """``whole`` lists the coordinates that are whole numbers."""

    outputs: Callable
    bounds: list
    optimum: float
    whole: tuple = ()


def g01(x, xp):
    limits = [2 * x[i] + 2 * x[j] + x[9 + i] + x[9 + j] - 10 for i, j in ((0, 1), (0, 2), (1, 2))]
    limits += [x[9 + i] - 8 * x[i] for i in range(3)] + [x[9 + i] - 2 * x[3 + 2 * i] - x[4 + 2 * i] for i in range(3)]
    return 5 * xp.sum(x[:4] - x[:4] ** 2) - xp.sum(x[4:]), limits, []


def g02(x, xp):
    cosines = xp.cos(x) ** 2
    value = (xp.sum(cosines**2) - 2 * xp.prod(cosines)) / xp.sqrt(xp.sum(np.arange(1, 21) * x**2))
    return -xp.abs(value), [0.75 - xp.prod(x), xp.sum(x) - 150], []


def g03(x, xp):
    return -1e5 * xp.prod(x), [], [xp.sum(x**2) - 1]


def g04(x, xp):
    a, b, c, d, e = x
    u = 85.334407 + 0.0056858 * b * e + 0.0006262 * a * d - 0.0022053 * c * e
    v = 80.51249 + 0.0071317 * b * e + 0.0029955 * a * b + 0.0021813 * c**2
    w = 9.300961 + 0.0047026 * c * e + 0.0012547 * a * c + 0.0019085 * c * d
    value = 5.3578547 * c**2 + 0.8356891 * a * e + 37.293239 * a - 40792.141
    return value, [-u, u - 92, 90 - v, v - 110, 20 - w, w - 25], []


def g05(x, xp):
    a, b, c, d = x
    balances = [
        1000 * (xp.sin(-c - 0.25) + xp.sin(-d - 0.25)) + 894.8 - a,
        1000 * (xp.sin(c - 0.25) + xp.sin(c - d - 0.25)) + 894.8 - b,
        1000 * (xp.sin(d - 0.25) + xp.sin(d - c - 0.25)) + 1294.8,
    ]
    return 3 * a + 1e-6 * a**3 + 2 * b + 2e-6 / 3 * b**3, [c - d - 0.55, d - c - 0.55], balances


def g06(x, xp):
    a, b = x
    return (a - 10) ** 3 + (b - 20) ** 3, [100 - (a - 5) ** 2 - (b - 5) ** 2, (a - 6) ** 2 + (b - 5) ** 2 - 82.81], []


def g07(x, xp):
    a, b, c, d, e, f, g, h, i, j = x
    value = a**2 + b**2 + a * b - 14 * a - 16 * b + (c - 10) ** 2 + 4 * (d - 5) ** 2 + (e - 3) ** 2 + 45
    value += 2 * (f - 1) ** 2 + 5 * g**2 + 7 * (h - 11) ** 2 + 2 * (i - 10) ** 2 + (j - 7) ** 2
    limits = [
        4 * a + 5 * b - 3 * g + 9 * h - 105,
        10 * a - 8 * b - 17 * g + 2 * h,
        -8 * a + 2 * b + 5 * i - 2 * j - 12,
        3 * (a - 2) ** 2 + 4 * (b - 3) ** 2 + 2 * c**2 - 7 * d - 120,
        5 * a**2 + 8 * b + (c - 6) ** 2 - 2 * d - 40,
        a**2 + 2 * (b - 2) ** 2 - 2 * a * b + 14 * e - 6 * f,
        0.5 * (a - 8) ** 2 + 2 * (b - 4) ** 2 + 3 * e**2 - f - 30,
        -3 * a + 6 * b + 12 * (i - 8) ** 2 - 7 * j,
    ]
    return value, limits, []


def g08(x, xp):
    a, b = x
    value = -(xp.sin(2 * np.pi * a) ** 3) * xp.sin(2 * np.pi * b) / (a**3 * (a + b))
    return value, [a**2 - b + 1, 1 - a + (b - 4) ** 2], []


def g09(x, xp):
    a, b, c, d, e, f, g = x
    value = (a - 10) ** 2 + 5 * (b - 12) ** 2 + c**4 + 3 * (d - 11) ** 2 + 10 * e**6 + 7 * f**2 + g**4
    limits = [
        2 * a**2 + 3 * b**4 + c + 4 * d**2 + 5 * e - 127,
        7 * a + 3 * b + 10 * c**2 + d - e - 282,
        23 * a + b**2 + 6 * f**2 - 8 * g - 196,
        4 * a**2 + b**2 - 3 * a * b + 2 * c**2 + 5 * f - 11 * g,
    ]
    return value - 4 * f * g - 10 * f - 8 * g, limits, []


def g10(x, xp):
    a, b, c, d, e, f, g, h = x
    limits = [0.0025 * (d + f) - 1, 0.0025 * (e + g - d) - 1, 0.01 * (h - e) - 1]
    limits += [100 * a - a * f + 833.33252 * d - 83333.333, b * d - b * g + 1250 * (e - d)]
    return a + b + c, [*limits, c * e - c * h - 2500 * e + 1250000], []


def g11(x, xp):
    return x[0] ** 2 + (x[1] - 1) ** 2, [], [x[1] - x[0] ** 2]


def g12(x, xp):
    """Feasible within any of 729 small balls, centred on the whole numbers from 1 to 9."""
    return xp.sum((x - 5) ** 2) / 100 - 1, [xp.sum((x - xp.clip(xp.round(x), 1, 9)) ** 2) - 0.0625], []


def g13(x, xp):
    a, b, c, d, e = x
    return xp.exp(xp.prod(x)), [], [xp.sum(x**2) - 10, b * c - 5 * d * e, a**3 + b**3 + 1]


def welded_beam(x, xp):
    weld, length, height, width = x
    radius = xp.sqrt(length**2 + (weld + height) ** 2) / 2
    polar_moment = 2 * 2**0.5 * weld * length * (length**2 / 12 + (weld + height) ** 2 / 4)
    direct, torsional = 6000 / (2**0.5 * weld * length), 6000 * (14 + length / 2) * radius / polar_moment
    shear = xp.sqrt(direct**2 + direct * torsional * length / radius + torsional**2)
    buckling = 4.013 * 30e6 * height * width**3 / 6 / 196 * (1 - height / 28 * (30 / 48) ** 0.5)
    bar = 0.04811 * height * width * (14 + length)
    limits = [shear - 13600, 504000 / (width * height**2) - 30000, weld - width, 0.10471 * weld**2 + bar - 5]
    limits += [0.125 - weld, 2.1952 / (height**3 * width) - 0.25, 6000 - buckling]
    return 1.10471 * weld**2 * length + bar, limits, []


def pressure_vessel(x, xp):
    """Plates come in sixteenths of an inch."""
    shell, head, radius, length = x[0] / 16, x[1] / 16, x[2], x[3]
    value = 0.6224 * shell * radius * length + 1.7781 * head * radius**2 + shell**2 * (3.1661 * length + 19.84 * radius)
    volume = np.pi * radius**2 * (length + 4 / 3 * radius)
    return value, [0.0193 * radius - shell, 0.00954 * radius - head, 1296000 - volume], []


def spring(x, xp):
    wire, coil, turns = x
    stress = (4 * coil**2 - wire * coil) / (12566 * (coil * wire**3 - wire**4)) + 1 / (5108 * wire**2)
    limits = [1 - coil**3 * turns / (71785 * wire**4), stress - 1, 1 - 140.45 * wire / (coil**2 * turns)]
    return (turns + 2) * coil * wire**2, [*limits, (wire + coil) / 1.5 - 1], []


def speed_reducer(x, xp):
    a, b, c, d, e, f, g = x
    value = 0.7854 * a * b**2 * (3.3333 * c**2 + 14.9334 * c - 43.0934) - 1.508 * a * (f**2 + g**2)
    value += 7.4777 * (f**3 + g**3) + 0.7854 * (d * f**2 + e * g**2)
    ratios = [
        27 / (a * b**2 * c),
        397.5 / (a * b**2 * c**2),
        1.93 * d**3 / (b * c * f**4),
        1.93 * e**3 / (b * c * g**4),
    ]
    ratios += [xp.sqrt((745 * d / (b * c)) ** 2 + 16.9e6) / (110 * f**3)]
    ratios += [xp.sqrt((745 * e / (b * c)) ** 2 + 157.5e6) / (85 * g**3)]
    ratios += [b * c / 40, 5 * b / a, a / (12 * b), (1.5 * f + 1.9) / d, (1.1 * g + 1.9) / e]
    return value, [ratio - 1 for ratio in ratios], []


PROBLEMS = {
    "g01": Problem(g01, [(0, 1)] * 9 + [(0, 100)] * 3 + [(0, 1)], -15),
    "g02": Problem(g02, [(0, 10)] * 20, -0.8036191),
    "g03": Problem(g03, [(0, 1)] * 10, -1.0005001),
    "g04": Problem(g04, [(78, 102), (33, 45)] + [(27, 45)] * 3, -30665.5387),
    "g05": Problem(g05, [(0, 1200)] * 2 + [(-0.55, 0.55)] * 2, 5126.4967),
    "g06": Problem(g06, [(13, 100), (0, 100)], -6961.81388),
    "g07": Problem(g07, [(-10, 10)] * 10, 24.3062091),
    "g08": Problem(g08, [(0, 10)] * 2, -0.09582504),
    "g09": Problem(g09, [(-10, 10)] * 7, 680.630057),
    "g10": Problem(g10, [(100, 10000)] + [(1000, 10000)] * 2 + [(10, 1000)] * 5, 7049.24802),
    "g11": Problem(g11, [(-1, 1)] * 2, 0.7499),
    "g12": Problem(g12, [(0, 10)] * 3, -1),
    "g13": Problem(g13, [(-2.3, 2.3)] * 2 + [(-3.2, 3.2)] * 3, 0.05394151),
    "welded beam": Problem(welded_beam, [(0.1, 2), (0.1, 10), (0.1, 10), (0.1, 2)], 1.724852),
    "pressure vessel": Problem(pressure_vessel, [(1, 99)] * 2 + [(10, 200)] * 2, 6059.714, whole=(0, 1)),
    "spring": Problem(spring, [(0.05, 2), (0.25, 1.3), (2, 15)], 0.01266523),
    "speed reducer": Problem(
        speed_reducer, [(2.6, 3.6), (0.7, 0.8), (17, 28), (7.3, 8.3), (7.3, 8.3), (2.9, 3.9), (5, 5.5)], 2994.471, (2,)
    ),
}
