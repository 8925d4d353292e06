"""Ask and tell: a run whose loop is the caller's."""

import math
from collections.abc import Callable, Iterable
from itertools import repeat
from typing import Any

import numpy as np

from firedamp.optimize import settings
from firedamp.optimize.evaluator import constraints_at
from firedamp.optimize.methods import Method
from firedamp.optimize.methods.aft_plus import AFTPlus, guides
from firedamp.optimize.outcomes import Outcome, failure, outcome_of
from firedamp.optimize.result import Result
from firedamp.optimize.space import Space
from firedamp.optimize.stepper import Stepper
from firedamp.optimize.strategy import Traits
from firedamp.optimize.trials import Key, Log, Trials, codes_of


class Optimizer:
    """Ask for points and tell their values, for a simulator or an experiment outside Python.

    It takes the steps that ``search`` takes, and gives the same result. It can be pickled at any step, also between
    ``ask`` and ``tell``, and loaded in another process by the same release.

    Parameters
    ----------
    space : array-like of shape (D, 2), scipy.optimize.Bounds, or dict
        As for ``search``.
    method, seed, max_evals, cache
        As for ``search``.
    **options
        As for ``search``: ``population``, ``iterations``, ``x0``, ``step``, ``tol``, ``target``, ``maximize``,
        ``noisy``, ``constraints``, ``equalities`` and ``equality_tol``. Constraints that are measured, and not
        computed from ``x``, go to ``tell`` instead.

    Attributes
    ----------
    done : bool
        Whether the run has ended.

    Examples
    --------
    >>> from firedamp.optimize import Int
    >>> optimizer = Optimizer({"holes": Int(1, 9)}, method="random")
    >>> while not optimizer.done:
    ...     optimizer.tell([abs(x["holes"] - 7) for x in optimizer.ask()])
    >>> optimizer.result().x
    {'holes': 7}
    """

    done: bool
    _has_asked: bool
    _missing: np.ndarray

    def __init__(
        self,
        space: Any,
        *,
        method: str | Method = "aft+",
        seed: int = 0,
        max_evals: int | None = None,
        cache: bool = True,
        **options: Any,
    ) -> None:
        given = settings.Settings(method=method, max_evals=max_evals, **options)
        self._space, self._trials = Space(space), Trials(cache and not given.noisy)
        self._constraints, space, dimension = (given.constraints, given.equalities), self._space, len(self._space.box)
        self._budget = budget = given.budget(dimension)
        run = given.run(budget, space.box, None if given.x0 is None else space.coordinates(given.x0))
        run = run._replace(seed=settings.one_seed(seed), grid=space.grid())
        if self._trials.cache and space.size <= budget.max_evals:
            run = run._replace(distinct_points=np.int32(space.size))
        descends_from_x0 = given.x0 is not None and not space.discrete
        traits = Traits(
            dimension=dimension,
            population=budget.population,
            derivatives="differences",
            noisy=bool(given.noisy),
            guided=isinstance(given.algorithm, AFTPlus)
            and guides(given.algorithm, budget.max_evals, dimension, descends_from_x0),
            discrete=space.discrete,
            options=space.options,
        )
        self._stepper = Stepper(given.algorithm, traits, run, given.sign)
        self._generations: list[Any] = []
        self._history: dict[int, float] = {}
        self._catch_up()

    def ask(self) -> Any:
        """Return the next points to evaluate.

        Returns
        -------
        ndarray of shape (n, D), or list of dict
            At least one point. Their number varies: a line search asks for one at a time.
        """
        if self.done:
            raise RuntimeError("The run is done, so there is nothing to ask for. Call result().")
        if self._has_asked:
            raise RuntimeError("ask() was called twice. tell() the values of the last points, which are in .pending.")
        self._has_asked = True
        return self._space.arguments(self._missing)

    @property
    def pending(self) -> Any:
        """The points that have been asked for and not yet told."""
        return self._space.arguments(self._missing if self._has_asked else self._space.box.T[:0])

    def tell(self, values: Any, constraints: Any = None, equalities: Any = None) -> None:
        """Report on the points of the last ``ask``, in their order. A report that is refused changes nothing.

        Parameters
        ----------
        values : sequence
            A number for each point. For one that failed give NaN, None, or its exception, which ``trials`` shows.
        constraints, equalities : sequence, optional
            A number or a row of them for each point, feasible where all are <= 0, or 0.
        """
        if not self._has_asked:
            raise RuntimeError("tell() has no points to match the values with. Call ask() first.")
        values = self._column("values", values)
        inequalities = self._constraint_column("constraints", constraints, self._constraints[0])
        equalities = self._constraint_column("equalities", equalities, self._constraints[1])
        try:
            outcomes = [
                failure(value) if isinstance(value, BaseException) else outcome_of(value, g, h)
                for value, g, h in zip(values, inequalities, equalities, strict=False)
            ]
        except (TypeError, ValueError) as error:
            raise ValueError(f"Each point needs one value, and numbers for any constraints: {error}.") from error
        if constraints is not None or equalities is not None or self._stepper.traits.constrained:
            self._stepper.count_constraints(outcomes)
        self._record(outcomes)

    def _column(self, name: str, told: Any) -> list[Any]:
        if type(told) is not list:
            if isinstance(told, dict | str) or not np.iterable(told):
                raise ValueError(f"{name} must be a list with an entry for each point, not {told!r}.")
            told = np.asarray(told) if hasattr(told, "__array__") else list(told)
            told = told.tolist() if getattr(told, "ndim", 0) == 1 else told
        if len(told) != len(self._missing):
            raise ValueError(f"{name} has {len(told)} entries, but {len(self._missing)} points were asked for.")
        return [math.nan if entry is None else entry for entry in told]

    def _constraint_column(self, name: str, told: Any, function: Callable[..., Any] | None) -> Iterable[Any]:
        if function is None:
            return repeat(None) if told is None else self._column(name, told)
        if told is not None:
            raise ValueError(f"{name} were given to the Optimizer as a function, so tell() takes none.")
        return [constraints_at(function, point) for point in self.pending]

    def result(self) -> Result:
        """Return the best so far. The run can go on afterwards.

        Returns
        -------
        Result
            As from ``search``. Before the run is done, its status is ``STOPPED``.
        """
        if not self._generations:
            raise RuntimeError("There is no result before the first tell().")
        x, value, violation, status, failures = self._stepper.conclude()
        places = np.minimum(list(self._history), self._budget.iterations)
        latest = np.searchsorted(places, np.arange(self._budget.iterations + 1), side="right")
        history = np.array([np.nan, *self._history.values()])[latest]
        history[places[-1] :] = value
        constrained = self._stepper.traits.constrained or self._constraints != (None, None)
        log = Log(self._space, constrained, list(self._generations))
        calls, iteration = self._trials.calls, self._stepper.iteration
        return Result(self._named(x), value, calls, iteration, history, failures, status, violation, _trials=log)

    def _progress(self) -> tuple[int, int, int, float, Any]:
        stepper, planned = self._stepper, self._budget.iterations
        return min(stepper.iteration, planned), planned, self._trials.calls, stepper.value, self._named(stepper.best_x)

    def _named(self, x: np.ndarray) -> Any:
        return self._space.arguments(self._space.codes(x[None]))[0]

    def _resume(self, stored: dict[Key, Outcome], save: Callable[[dict[Key, Outcome]], None]) -> None:
        self._trials.restore(stored, save)
        self._catch_up()

    def _record(self, new: list[Outcome]) -> None:
        self._close_generation(new)
        self._catch_up()

    def _close_generation(self, new: list[Outcome]) -> None:
        outcomes, repeats = self._trials.close(new)
        self._stepper.tell(outcomes, len(outcomes) - len(repeats))
        self._log(self._codes, outcomes, repeats)

    def _log(self, codes: np.ndarray, outcomes: list[Outcome], repeats: list[int]) -> None:
        self._generations.append((self._stepper.iteration, codes, outcomes, repeats))
        self._history[self._stepper.iteration] = self._stepper.value

    def _catch_up(self) -> None:
        """Go through the generations whose outcomes are all known."""
        stepper, trials, self._has_asked = self._stepper, self._trials, False
        while not stepper.done or trials.unvisited:
            if not stepper.done:
                self._codes = self._space.codes(stepper.points)
                self._missing = trials.missing(self._codes)
            if trials.unvisited and (stepper.done or trials.has_left_the_stored_path()):
                keys, outcomes = trials.visit_the_rest()
                stepper.inherit(self._space.points(codes_of(trials.known)), list(trials.known.values()), len(keys))
                self._log(codes_of(keys), outcomes, [])
            elif len(self._missing):
                break
            else:
                self._close_generation([])
        self.done = stepper.done
