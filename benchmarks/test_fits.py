"""The time to fit a batch of simulated curves, each to within 1e-6 of its least sum of squares. Times are per fit."""

import functools
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import optimistix
import pytest
from curves import SOLVED, TUNED_ON, UNSEEN

from firedamp.optimize import least_squares_batch, minimize_batch

FAMILIES, FITS, SHARE_TO_SOLVE = TUNED_ON | UNSEEN, 2000, 0.995
# SciPy's loop is timed on fewer curves, since its time per fit does not depend on their number.
SCIPY_FITS = 200

pytestmark = pytest.mark.parametrize("name", FAMILIES)


@functools.cache
def simulated(name, seed):
    """Guesses, curves, and a test that enough of them are solved. SciPy, started at the truth, sets the bar."""
    family = FAMILIES[name]
    truths, guesses, curves = family.simulate(FITS, seed)
    least = family.scipy_loop(truths, curves, bounds=np.transpose(family.bounds), ftol=1e-12)
    return guesses, curves, lambda sums: np.mean(sums <= least[: len(sums)] * (1 + SOLVED))


def under_vmap(family, solver, guesses, curves):
    """The whole batch at once; and in parts on two threads, so that a slow fit holds up few others."""

    def fit(guess, curve):
        if isinstance(solver, optimistix.BFGS):
            found = optimistix.minimise(family.sum_of_squares, solver, guess, curve, throw=False)
        else:
            found = optimistix.least_squares(family.residuals, solver, guess, curve, throw=False)
        return family.sum_of_squares(found.value, curve)

    whole, in_parts = (
        jax.jit(jax.vmap(fit)),
        jax.jit(lambda *rows: jax.lax.map(lambda row: fit(*row), rows, batch_size=100)),
    )

    def call(solve, *rows):
        with jax.enable_x64(True):
            return np.asarray(solve(*rows))

    def on_threads():
        with ThreadPoolExecutor(2) as pool:
            return np.concatenate(list(pool.map(call, [in_parts] * 2, np.split(guesses, 2), np.split(curves, 2))))

    ways = {"vmap": lambda: call(whole, guesses, curves)}
    # Levenberg-Marquardt calls batched LAPACK, which can deadlock XLA's thread pool when two threads do so.
    return ways | {"vmap on 2 threads": on_threads} if isinstance(solver, optimistix.BFGS) else ways


@functools.cache
def optimistix_peers(name, seed):
    """Each solver at the loosest tolerance that solves enough. One that never does is left out."""
    guesses, curves, solved = simulated(name, seed)
    peers = {}
    for label, solver in (("BFGS", optimistix.BFGS), ("LM", optimistix.LevenbergMarquardt)):
        for tolerance in (1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-8):
            ways = under_vmap(FAMILIES[name], solver(tolerance, tolerance), guesses, curves)
            if solved(ways["vmap"]()) >= SHARE_TO_SOLVE:
                peers |= {f"optimistix {label}, {way}": call for way, call in ways.items()}
                break
    return peers


def size(name):
    return name + " (unseen)" * (name in UNSEEN)


@pytest.mark.parametrize("guessed", [False, True])
@pytest.mark.parametrize("way", ["vmap", "vmap on 2 threads"])
def test_least_squares_batch(race, seed, name, guessed, way):
    family, (guesses, curves, solved) = FAMILIES[name], simulated(name, seed)
    ours, *_ = race(
        f"`least_squares_batch`, {'from the same guess' if guessed else 'with no guess'}, against {way}",
        size(name),
        lambda: least_squares_batch(
            family.residuals, family.bounds, seeds=range(FITS), args=(curves,), x0=guesses if guessed else None
        ),
        {label: call for label, call in optimistix_peers(name, seed).items() if label.endswith(("vmap", way))},
        per=FITS,
    )
    print(f"{name}: solved {solved(ours.fun):.2%}")
    assert solved(ours.fun) >= SHARE_TO_SOLVE


def test_minimize_batch(race, seed, name):
    family, (guesses, curves, solved) = FAMILIES[name], simulated(name, seed)
    rows, bounds = (guesses[:SCIPY_FITS], curves[:SCIPY_FITS]), np.transpose(family.bounds)
    ours, theirs = race(
        "`minimize_batch` on a sum of squares",
        size(name),
        lambda: minimize_batch(family.sum_of_squares, family.bounds, seeds=range(FITS), args=(curves,)),
        {"SciPy's `least_squares` loop, from a guess": lambda: family.scipy_loop(*rows, bounds=bounds)},
        per=FITS,
        peer_per=SCIPY_FITS,
    )
    print(f"{name}: solved {solved(ours.fun):.2%}")
    assert min(solved(ours.fun), solved(theirs)) >= SHARE_TO_SOLVE
