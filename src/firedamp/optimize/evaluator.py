"""Call a search's functions on a generation's points: here, on an executor or on Dask."""

from collections.abc import Callable
from typing import Any

import numpy as np

from firedamp.optimize.outcomes import Outcome, failure, outcome_of, raised

# These say that the function itself is wrong, not that it was given a bad point.
_MISTAKES = ("NameError", "UnboundLocalError", "AttributeError", "KeyError", "IndexError", "TypeError", "ImportError")
# After this many calls that all raised, any exception is taken to say so.
_HOPELESS_CALLS = 30


def _copy(points: Any) -> Any:
    """Each function gets its own, in case it changes its argument."""
    return points.copy() if isinstance(points, np.ndarray) else [point.copy() for point in points]


def constraints_at(function: Callable[..., Any] | None, point: Any, *args: Any) -> Any:
    """A function that returns None has failed, unlike one that is not there."""
    return None if function is None else _or_nan(function(point.copy(), *args))


def _or_nan(row: Any) -> Any:
    return np.nan if row is None else row


class Functions:
    """The functions with their arguments, as one object that a cluster moves whole."""

    def __init__(self, fun: Callable[..., Any], constraints: Any, equalities: Any, args: Any, batched: bool) -> None:
        self.fun, self.constraints, self.args, self.batched = fun, (constraints, equalities), args, batched

    def itself(self) -> "Functions":
        return self

    def _column(self, function: Callable[..., Any] | None, points: Any) -> list[Any]:
        if function is None:
            return [None] * len(points)
        answers = list(map(_or_nan, function(_copy(points), *self.args)))
        if len(answers) != len(points):
            raise TypeError(f"The function gave {len(answers)} values for {len(points)} points.")
        return answers

    def outcomes(self, points: Any, caught: Any) -> list[Outcome]:
        """An exception of a ``caught`` type is the outcome of its point, or of all in a batch."""
        if self.batched:
            try:
                return list(map(outcome_of, *(self._column(one, points) for one in (self.fun, *self.constraints))))
            except caught as error:
                return [failure(error)] * len(points)
        outcomes: list[Outcome] = []
        fun, args, constrained = self.fun, self.args, self.constraints != (None, None)
        for point in _copy(points):
            try:
                value = fun(point, *args)
                if constrained:
                    rows = [constraints_at(one, points[len(outcomes)], *args) for one in self.constraints]
                    outcomes.append(outcome_of(value, *rows))
                else:
                    outcomes.append(outcome_of(value))
            except caught as error:
                outcomes.append(failure(error))
        return outcomes


class Evaluator:
    """Until a call ``has_returned``, it keeps those that raised."""

    def __init__(self, functions: Functions, executor: Any) -> None:
        self.has_returned, self._executor, self._batched = False, executor, functions.batched
        self._errors: list[str] = []
        self._failed_points: Any = None
        self._functions: Any = functions
        self._on_dask = hasattr(executor, "scatter")
        if self._on_dask:
            # A task, unlike scattered data, is rebuilt if every worker that holds it dies.
            self._functions = executor.submit(Functions.itself, functions, pure=False)

    def _call(self, points: Any, caught: Any) -> list[Outcome]:
        if self._executor is None:
            return self._functions.outcomes(points, caught)
        calls = [points] if self._batched else [points[index : index + 1] for index in range(len(points))]
        options = {"pure": False} if self._on_dask else {}
        futures = [self._executor.submit(_unseal, self._functions, _Sealed(call, caught), **options) for call in calls]
        try:
            return [outcome for future in futures for outcome in future.result()]
        except BaseException:
            for future in futures:
                future.cancel()
            raise

    def evaluate(self, points: Any) -> list[Outcome]:
        outcomes = self._call(points, Exception)
        if not self.has_returned:
            self._errors += [error for _, error, _, _ in outcomes]
            self.has_returned, self._failed_points = not all(map(raised, self._errors)), points
            self.raise_if_broken(at_end=False)
        return outcomes

    def raise_if_broken(self, at_end: bool) -> None:
        """Raise the function's own exception, if no call has returned and that is no accident of the points."""
        if self.has_returned or not self._errors:
            return
        mistaken = len(self._errors) > 1 and all(error.startswith(_MISTAKES) for error in self._errors)
        if mistaken or at_end or len(self._errors) >= _HOPELESS_CALLS:
            # Calling again brings the exception with its traceback, from any kind of worker.
            self._call(self._failed_points if self._batched else self._failed_points[:1], ())


class _Sealed:
    """Dask would otherwise look inside an argument for tasks."""

    def __init__(self, points: Any, caught: Any) -> None:
        self.points, self.caught = points, caught


def _unseal(functions: Functions, sealed: _Sealed) -> list[Outcome]:
    return functions.outcomes(sealed.points, sealed.caught)
