"""Each rival makes, over a whole run, the proposals of a plain loop of its published equations.

A loop takes one member and one coordinate at a time, from the same random numbers. It is a generator that yields its
proposals and is sent the points that were really evaluated, so that rounding cannot build up between the two.
Published AFT has its loop in test_aft.py.
"""

import math
from collections import Counter

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from firedamp.optimize import draws, search

N, D = 10, 4
LOWER, UPPER = np.array([-1.0, -2, 0, -1]), np.array([2.0, 1, 3, 0.4])


def f(x):
    # The constant makes every gain a small share, so that the cheetahs give up their first hunt.
    return 1000 + ((x - 0.3) ** 2).sum()


def clip(x):
    return np.clip(x, LOWER, UPPER)


class Draws:
    """The random numbers of one iteration, by stream."""

    def __init__(self, iteration):
        self.key = draws.key_for(jnp.uint32(0), jnp.int32(iteration))

    def uniform(self, stream, *shape):
        return np.asarray(draws.uniform(self.key, stream, shape, float))

    def two_uniforms(self, stream, *shape):
        return np.asarray(draws.unit_pair(draws.words(self.key, stream, shape), float))

    def normal(self, stream, *shape):
        return np.asarray(draws.normal(self.key, stream, shape, float))

    def signs(self, stream, *shape):
        return np.where(draws.words(self.key, stream, shape) & 1, 1, -1)

    def permutation(self, stream):
        return np.argsort(np.argsort(draws.words(self.key, stream, (N,))))


def improved(old, new):
    return np.array([b if f(b) < f(a) else a for a, b in zip(old, new, strict=True)])


def pso(x, T, moves):
    p, v = x.copy(), np.zeros((N, D))
    for t in range(1, T + 1):
        g, (U1, U2), new = min(p, key=f), Draws(t).two_uniforms(0, N, D), np.empty((N, D))
        for i, j in np.ndindex(N, D):
            v[i, j] = 0.7298 * v[i, j] + 1.49618 * (U1[i, j] * (p[i, j] - x[i, j]) + U2[i, j] * (g[j] - x[i, j]))
            new[i, j] = x[i, j] + v[i, j]
            if not LOWER[j] < new[i, j] < UPPER[j]:
                moves["stop"] += 1
                v[i, j] = 0
        x = yield clip(new)
        p = improved(p, x)


def sparrow(p, T, moves):
    for t in range(1, T + 1):
        draw, ranking, x = Draws(t), sorted(range(N), key=lambda i: f(p[i])), np.empty((N, D))
        g, w = p[ranking[0]], max(p, key=f)
        Z, U, alarm, signs = draw.normal(0, N), draw.uniform(1, N), draw.uniform(2), draw.signs(3, N, D)
        sentinels, each_Z = draw.permutation(5) < 0.1 * N, draw.normal(4, N, D)
        for k, i in enumerate(ranking, 1):
            if sentinels[i] and k == 1:
                move, x[i] = "best sentinel", p[i] + (2 * U[i] - 1) * abs(p[i] - w) / (f(p[i]) - f(w) + 1e-50)
            elif sentinels[i]:
                move, x[i] = "sentinel", g + each_Z[i] * abs(p[i] - g)
            elif k <= 0.2 * N and alarm < 0.8:
                move, x[i] = "producer", p[i] * math.exp(-k / (U[i] * T))
            elif k <= 0.2 * N:
                move, x[i] = "alarmed producer", p[i] + Z[i]
            elif k > N / 2:
                move, x[i] = "starving", Z[i] * np.exp((w - p[i]) / k**2)
            else:
                move, x[i] = "follower", g + np.mean(signs[i] * abs(p[i] - g))
            moves[move] += 1
        p = improved(p, (yield clip(x)))


def cuckoo(x, T, moves):
    beta = 1.5
    sigma = math.gamma(1 + beta) * math.sin(math.pi * beta / 2) / math.gamma((1 + beta) / 2) / beta
    sigma = (sigma / 2 ** ((beta - 1) / 2)) ** (1 / beta)
    for t in range(1, T + 1):
        draw, g, new = Draws(t), min(x, key=f), x.copy()
        Z1, Z2, Z3 = (draw.normal(stream, N, D) for stream in range(3))
        a, b, U, r = draw.permutation(3), draw.permutation(4), draw.uniform(5, N, D), draw.uniform(6)
        for i, j in np.ndindex(N, D):
            if t % 2:
                moves["flight"] += 1
                new[i, j] += 0.01 * sigma * Z1[i, j] / abs(Z2[i, j]) ** (1 / beta) * Z3[i, j] * (x[i, j] - g[j])
            elif U[i, j] > 0.25:
                moves["discovery"] += 1
                new[i, j] += r * (x[a[i], j] - x[b[i], j])
        x = improved((yield clip(new)), x)  # a tie goes to the new nest


def cheetah(b, T, moves):
    home, H, clock = b.copy(), 60 * math.ceil(D / 10), 0
    leader = prey = min(b, key=f)
    leader_value = value_at_start = f(leader)
    for t in range(1, T + 1):
        draw, clock, x = Draws(t), clock + 1, np.empty((N, D))
        (U1, U2), (U3, U4), (U5, U6) = (draw.two_uniforms(stream, N, D) for stream in range(3))
        Z, places_ahead = draw.normal(3, N, D), 1 + (draw.uniform(4, N) * (N - 1)).astype(int)
        for i, j in np.ndindex(N, D):
            z, neighbour = Z[i, j], b[(i + places_ahead[i]) % N]
            alpha = 1e-4 * clock / H * abs(leader[j] - b[i, j]) + 1e-3 * (U1[i, j] > 0.9)
            if i == 0:
                alpha = 1e-4 * clock / H * (UPPER[j] - LOWER[j])
            if U4[i, j] > 0.25 + U5[i, j]:
                move, x[i, j] = "wait", b[i, j]
            elif math.exp(2 - 2 * clock / H) * abs(2 * U2[i, j] - 1) > 3 * U3[i, j]:
                move, x[i, j] = "search", b[i, j] + alpha / z
            else:
                turn = abs(z) ** math.exp(z / 2) * math.sin(2 * math.pi * z)
                move, x[i, j] = "attack", prey[j] + turn * (neighbour[j] - b[i, j])
            if not LOWER[j] <= x[i, j] <= UPPER[j]:
                move, x[i, j] = "redraw", LOWER[j] + U6[i, j] * (UPPER[j] - LOWER[j])
            moves[move] += 1
        x = yield x
        b, best = improved(b, x), min(x, key=f)
        prey = min(prey, best, key=f)
        if f(best) < leader_value:
            leader, leader_value = best, f(best)
        if clock == H:
            gain, clock, value_at_start = value_at_start - leader_value, 0, leader_value
            if gain <= 0.01 * abs(leader_value):
                moves["go home"] += 1
                b = np.where(draw.uniform(5, N, 1) < 1 / 3, home, b)
                chance, place = draw.two_uniforms(6, D)
                leader, leader_value = np.where(chance < 0.1, LOWER + place * (UPPER - LOWER), prey), math.inf


@pytest.mark.parametrize(
    ("loop", "iterations", "kinds_of_move"), [(pso, 20, 1), (sparrow, 30, 6), (cuckoo, 20, 2), (cheetah, 70, 5)]
)
def test_the_whole_run_follows_a_plain_loop(loop, iterations, kinds_of_move):
    seen, moves = [], Counter()
    options = {"method": loop.__name__, "population": N, "iterations": iterations, "cache": False}
    search(lambda x: seen.append(x) or f(x), np.c_[LOWER, UPPER], **options)
    start, *generations = np.reshape(seen, (1 + iterations, N, D))
    plain, evaluated = loop(start, iterations, moves), None
    with jax.enable_x64(True):
        for generation in generations:
            np.testing.assert_allclose(generation, plain.send(evaluated), rtol=1e-6, atol=1e-8)
            evaluated = generation
    assert len(moves) == kinds_of_move
