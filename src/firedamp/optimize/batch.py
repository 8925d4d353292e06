"""Many runs at once, on every core or device, a bounded number at a time."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from firedamp._threads import thread_count, thread_map
from firedamp.optimize import compiled, implicit, settings, xla
from firedamp.optimize.compiled import Problem
from firedamp.optimize.methods.aft_plus import AFTPlus
from firedamp.optimize.problem import least_squares_settings, prepare
from firedamp.optimize.result import Result
from firedamp.optimize.settings import Settings

_RUNS_PER_CALL, _RUNS_IN_LOCKSTEP = 256, 64
_BYTES_PER_CALL = 2**24
_ACCELERATOR_CELLS = 2**24
_ROWS_NEEDED = (
    "seeds must be a list, and every array in args must have one row for each seed, as must x0 and bounds where they "
    "differ by run. Pass what all runs share as shared_args."
)


class Rows(NamedTuple):
    """What differs between runs, with a leading axis of them: fields of the ``Run`` by name, and arguments."""

    run: dict[str, Any]
    args: tuple[Any, ...]


def _solve_row(solve: Callable[..., Result], problem: Problem, row: Rows, shared: tuple[Any, ...]) -> Result:
    return solve(problem._replace(run=problem.run._replace(**row.run)), (*row.args, *shared))


def _in_turn(problem: Problem, rows: Rows, shared: tuple[Any, ...], count: Array) -> Result:
    """The first ``count`` runs, one after another, so that each takes only its own time."""

    @jax.jit
    def solve(index: Any) -> Result:
        return _solve_row(compiled.solve, problem, jax.tree.map(lambda leaf: leaf[index], rows), shared)

    def step(index: Array, results: Result) -> Result:
        return jax.tree.map(
            lambda whole, one: lax.dynamic_update_index_in_dim(whole, one, index, 0), results, solve(index)
        )

    size, first = len(rows.run["seed"]), jnp.zeros_like(count)
    blank = jax.tree.map(lambda one: jnp.zeros((size, *one.shape), one.dtype), jax.eval_shape(solve, first))
    return lax.fori_loop(first, count, step, blank)


def _together(problem: Problem, rows: Rows, shared: tuple[Any, ...], count: Any) -> Result:
    # A stage that could be one kernel alone may need a scatter once it is mapped.
    mapped = jax.vmap(partial(_solve_row, implicit.solve), (None, 0, None))
    return xla.with_merging(0, mapped, problem, jax.tree.map(jnp.asarray, rows), shared)


def _split_rows(problem: Problem, seeds: Any, args: tuple[Any, ...]) -> tuple[Problem, Rows, int]:
    """The problem without what differs by run, that part, and the number of runs."""
    own = {
        name: value for name in ("lower", "upper", "x0", "step") if np.ndim(value := getattr(problem.run, name)) == 2
    }
    lengths = {np.shape(leaf)[:1] for leaf in jax.tree.leaves((own, args))} | ({seeds.shape} if seeds.ndim else set())
    if len(lengths) != 1 or len(shape := lengths.pop()) != 1:
        raise ValueError(_ROWS_NEEDED)
    seeds = seeds if seeds.ndim else seeds + np.zeros(shape, seeds.dtype)
    blanks: dict[str, Any] = dict.fromkeys(own)
    return problem._replace(run=problem.run._replace(**blanks)), Rows({**own, "seed": seeds}, args), shape[0]


def _is_key(leaf: Any) -> bool:
    return jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def _first_row(leaf: Any) -> Any:
    if np.ndim(leaf) == 0 or not len(leaf):
        raise ValueError(_ROWS_NEEDED)
    return leaf[0, ...]


def _worker_count(problem: Problem, devices: list[Any], lockstep: bool, n_jobs: int | None) -> int:
    if devices[0].platform != "cpu":
        return len(devices)
    # A wide descent calls LAPACK too, and in lockstep that is batched.
    may_deadlock = xla.calls_lapack(problem.function) or (lockstep and isinstance(problem.method, AFTPlus))
    return 1 if may_deadlock else max(len(devices), thread_count(n_jobs))


def _runs_per_call(problem: Problem, rows: Rows, device: Any, lockstep: bool, workers: int) -> int:
    if device.platform == "cpu":
        history_bytes = 8 * problem.budget.iterations * problem.flags.keep_history
        row_bytes = history_bytes + sum(leaf[0].nbytes for leaf in jax.tree.leaves(rows))
        return min(_RUNS_IN_LOCKSTEP if lockstep else _RUNS_PER_CALL, max(1, _BYTES_PER_CALL // row_bytes))
    dimension = rows.run.get("lower", problem.run.lower).shape[-1]
    # A run holds its population, and for "aft+" matrices of up to about a hundred rows.
    height = problem.budget.population + min(dimension, 100) * isinstance(problem.method, AFTPlus)
    share = -(-len(rows.run["seed"]) // workers)
    return min(max(1, _ACCELERATOR_CELLS // (height * dimension)), 1 << (share - 1).bit_length())


def _run_batch(
    fun: Callable[..., Any],
    bounds: Any,
    seeds: Any,
    args: tuple[Any, ...],
    shared: tuple[Any, ...],
    lockstep: bool | None,
    n_jobs: int | None,
    given: Settings,
    gives_residuals: bool,
) -> Result:
    seeds, args, shared = settings.as_seeds(seeds), settings.as_arguments(args), settings.as_arguments(shared)
    first_args = (*jax.tree.map(_first_row, args), *shared)
    problem, x64 = prepare(fun, bounds, first_args, seeds, given, gives_residuals=gives_residuals, by_row=True)
    problem, rows, runs = _split_rows(problem, seeds, args)
    if xla.is_traced(problem, rows, shared):
        return _together(problem, rows, shared, runs)

    # Rows are picked on the host, but NumPy has no type for JAX's random keys.
    rows = jax.tree.map(lambda leaf: leaf if _is_key(leaf) else np.asarray(leaf), rows)
    devices = xla.devices()
    lockstep = devices[0].platform != "cpu" if lockstep is None else lockstep
    workers = _worker_count(problem, devices, lockstep, n_jobs)
    size = _runs_per_call(problem, rows, devices[0], lockstep, workers)
    # Runs differ in length, so each worker gets several calls, unless a call costs the same however few it holds.
    share = min(size, -(-runs // (workers * (1 if lockstep else 4))))

    def rows_from(start: int) -> tuple[Rows, np.int32]:
        count = min(share, runs - start)
        places = start + np.minimum(np.arange(size), count - 1)  # calls have one size, so they compile once
        return jax.tree.map(lambda leaf: leaf[places], rows), np.int32(count)

    with jax.enable_x64(x64):
        (example, count), solver = rows_from(0), _together if lockstep else _in_turn
        solvers = [xla.compiled(solver, device, problem, example, shared, count) for device in devices]
        placed = [jax.device_put((problem, shared), device) for device in devices]

    def solve(start: int) -> Result:
        (own_rows, count), turn = rows_from(start), start // share % len(devices)
        own_problem, own_shared = placed[turn]
        with jax.enable_x64(x64):
            result = solvers[turn](own_problem, own_rows, own_shared, count)
        return jax.tree.map(lambda leaf: np.asarray(leaf)[:count], result)

    return jax.tree.map(lambda *parts: np.concatenate(parts), *thread_map(solve, range(0, runs, share), workers))


def minimize_batch(
    fun: Callable[..., Any],
    bounds: Any,
    *,
    seeds: Any,
    args: tuple[Any, ...] = (),
    shared_args: tuple[Any, ...] = (),
    lockstep: bool | None = None,
    n_jobs: int | None = None,
    **options: Any,
) -> Result:
    """Run ``minimize`` once for each seed, with the matching leading row of every array in ``args``.

    Each run has the result that it has alone, and one that ends early takes no more time.

    Parameters
    ----------
    fun : callable
        As for ``minimize``.
    bounds : as for ``minimize``, or array-like of shape (runs, D, 2)
        The same for all runs, or a plain box of each run's own.
    seeds : sequence of int, or int
        One for each run; or one seed for every row of ``args``.
    args : tuple
        Arrays with a row for each run.
    shared_args : tuple
        Passed whole to every run, after ``args``.
    lockstep : bool, optional
        Advance many runs as one array, which is the default on an accelerator. They then all take as long as
        the slowest, and a function's sums may round differently than in a run alone.
    n_jobs : int, optional
        CPU threads; ``None`` is every core. Several JAX devices are all used.
    **options
        ``minimize``'s other settings. ``x0`` and ``step`` may have a row for each run.

    Returns
    -------
    Result
        Each field has a leading axis of runs.

    Examples
    --------
    >>> centres = np.array([[1.0, 2.0], [-3.0, 0.5]])
    >>> minimize_batch(lambda x, c: ((x - c) ** 2).sum(), [(-5, 5)] * 2, seeds=[0, 1], args=(centres,)).x.round(6)
    array([[ 1. ,  2. ],
           [-3. ,  0.5]])
    """
    return _run_batch(
        fun, bounds, seeds, args, shared_args, lockstep, n_jobs, Settings(**options), gives_residuals=False
    )


def least_squares_batch(
    residuals: Callable[..., Any],
    bounds: Any,
    *,
    seeds: Any,
    args: tuple[Any, ...] = (),
    shared_args: tuple[Any, ...] = (),
    x0: Any = None,
    lockstep: bool | None = None,
    n_jobs: int | None = None,
    **options: Any,
) -> Result:
    """Run ``least_squares`` once for each seed, with the matching leading row of every array in ``args``.

    Parameters
    ----------
    residuals : callable
        As for ``least_squares``.
    bounds : as for ``minimize``, or array-like of shape (runs, D, 2)
        The same for all runs, or a plain box of each run's own.
    seeds : sequence of int, or int
        One for each run; or one seed for every row of ``args``.
    args : tuple
        Arrays with a row for each run.
    shared_args : tuple
        Passed whole to every run, after ``args``.
    x0 : like ``x``, optional
        A guess for all fits, or a row for each.
    lockstep : bool, optional
        Advance many runs as one array, which is the default on an accelerator. They then all take as long as
        the slowest, and a function's sums may round differently than in a run alone.
    n_jobs : int, optional
        CPU threads; ``None`` is every core. Several JAX devices are all used.
    **options
        ``least_squares``'s other settings.

    Returns
    -------
    Result
        Each field has a leading axis of fits.

    Examples
    --------
    >>> t = np.linspace(0, 2, 9)
    >>> curves = np.exp(-np.outer([0.5, 3.0], t))
    >>> least_squares_batch(lambda x, y: jnp.exp(-x[0] * t) - y, [(0, 100)], seeds=0, args=(curves,)).x.round(6)
    array([[0.5],
           [3. ]])
    """
    given = least_squares_settings(x0=x0, **options)
    return _run_batch(residuals, bounds, seeds, args, shared_args, lockstep, n_jobs, given, gives_residuals=True)
