"""Evaluate a generation's points: from memory if seen before, else here, on an executor or on Dask."""

import math
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from firedamp.optimize.space import Space

Code = tuple[Hashable, ...]
# A point, and how many times it had been evaluated before.
Key = tuple[Code, int]

# These say that the function itself is wrong, not that it was given a bad point.
_MISTAKES = ("NameError", "UnboundLocalError", "AttributeError", "KeyError", "IndexError", "TypeError", "ImportError")
# After this many calls that all raised, any exception is taken to say so.
_HOPELESS_CALLS = 30
_RETURNED = "returned "


class Outcome(NamedTuple):
    value: float
    error: str = ""
    inequalities: tuple[float, ...] = ()
    equalities: tuple[float, ...] = ()

    @property
    def raised(self) -> bool:
        return bool(self.error) and not self.error.startswith(_RETURNED)


def _complaint(value: float) -> str:
    return "" if math.isfinite(value) else f"{_RETURNED}{value}"


class Objective:
    """The functions with their arguments, as one object that a cluster moves whole."""

    def __init__(
        self,
        fun: Callable[..., Any],
        constraints: Callable[..., Any] | None,
        equalities: Callable[..., Any] | None,
        args: tuple[Any, ...],
        batched: bool,
    ) -> None:
        self.fun, self.constraints, self.equalities, self.args, self.batched = (
            fun,
            constraints,
            equalities,
            args,
            batched,
        )

    def itself(self) -> "Objective":
        return self

    def _call(self, function: Callable[..., Any], points: Any) -> list[Any]:
        # Each function gets its own copy, in case it changes its argument.
        if not self.batched:
            return [function(points[0].copy(), *self.args)]
        given = np.array(points) if isinstance(points[0], np.ndarray) else [point.copy() for point in points]
        answers = list(function(given, *self.args))
        if len(answers) != len(points):
            raise TypeError(f"The function gave {len(answers)} values for {len(points)} points.")
        return answers

    def _rows(self, function: Callable[..., Any] | None, points: list[Any]) -> list[tuple[float, ...]]:
        if function is None:
            return [()] * len(points)
        return [tuple(np.hstack([row]).astype(float).ravel().tolist()) for row in self._call(function, points)]

    def outcomes(self, points: list[Any]) -> list[Outcome]:
        """One point, or a whole generation for a batched function."""
        values = [
            float(answer.item() if hasattr(answer, "item") else answer) for answer in self._call(self.fun, points)
        ]
        if self.constraints is None and self.equalities is None:
            return [Outcome(value, _complaint(value)) for value in values]
        outcomes = []
        for value, *rows in zip(
            values, self._rows(self.constraints, points), self._rows(self.equalities, points), strict=True
        ):
            error = _complaint(value)
            if any(map(math.isnan, rows[0] + rows[1])):
                value, error = math.nan, f"{_RETURNED}nan for a constraint"
            outcomes.append(Outcome(value, error, *rows))
        return outcomes

    def attempt(self, points: list[Any]) -> list[Outcome]:
        try:
            return self.outcomes(points)
        except Exception as error:
            return [Outcome(math.nan, f"{type(error).__name__}: {error}")] * len(points)


class Evaluator:
    """Counts calls as an uninterrupted run would, while ``known`` outcomes spare the real ones.

    ``unvisited`` holds the stored successes that this run has not come to yet.
    """

    def __init__(self, objective: Objective, space: Space, executor: Any, cache: bool) -> None:
        self.space, self.executor, self.cache = space, executor, cache
        self.known: dict[Key, Outcome] = {}
        self.unvisited: dict[Key, Outcome] = {}
        self._failed_before: set[Key] = set()
        self.calls = 0
        self.seen: dict[Code, int] = {}
        self._objective: Any = objective
        self._batched = objective.batched
        self._on_dask = hasattr(executor, "scatter")
        if self._on_dask:
            # A task, unlike scattered data, is rebuilt if every worker that holds it dies.
            self._objective = executor.submit(Objective.itself, objective, pure=False)

    def call(self, codes: list[Code], how: Callable[..., list[Outcome]] = Objective.attempt) -> list[Outcome]:
        points = [self.space.argument(code) for code in codes]
        calls = [points] if self._batched and points else [[point] for point in points]
        if self.executor is None:
            return [outcome for call in calls for outcome in how(self._objective, call)]
        options = {"pure": False} if self._on_dask else {}
        futures = [self.executor.submit(_unseal, self._objective, _Sealed(how, call), **options) for call in calls]
        try:
            return [outcome for future in futures for outcome in future.result()]
        except BaseException:
            for future in futures:
                future.cancel()
            raise

    def restore(self, stored: dict[Key, Outcome]) -> None:
        """Take in a checkpoint's trials. Those that failed are tried again, since their cause may have been mended."""
        self.known = {key: outcome for key, outcome in stored.items() if not outcome.error}
        self.unvisited, self._failed_before = dict(self.known), stored.keys() - self.known.keys()

    @property
    def has_tried_everything(self) -> bool:
        return self.cache and len(self.seen) >= self.space.size

    def has_left_the_stored_path(self, codes: list[Code]) -> bool:
        """Whether these points need a new call, although stored outcomes remain beyond them."""
        if not self.unvisited:
            return False
        keys = {(code, 0 if self.cache else self.seen.get(code, 0)) for code in codes}
        is_new = any(key not in self.known and key not in self._failed_before for key in keys)
        return is_new and sum(key in self.unvisited for key in keys) < len(self.unvisited)

    def evaluate(self, codes: list[Code]) -> tuple[list[Outcome], list[bool], dict[Key, Outcome]]:
        """Each point's outcome, whether it was a cached repeat, and the outcomes that are new."""
        keys, repeats, seen = [], [], self.seen
        for code in codes:
            before = seen.get(code, 0)
            seen[code] = before + 1
            keys.append((code, 0 if self.cache else before))
            repeats.append(self.cache and before > 0)
        self.calls += repeats.count(False)
        missing = [key for key in dict.fromkeys(keys) if key not in self.known]
        new = dict(zip(missing, self.call([code for code, _ in missing]), strict=True))
        self.known.update(new)
        if self.unvisited:
            for key in keys:
                self.unvisited.pop(key, None)
        return [self.known[key] for key in keys], repeats, new

    def raise_if_broken(self, at_end: bool) -> None:
        """Raise the function's own exception, if no call has returned and that is no accident of the points."""
        if not self.known or not all(outcome.raised for outcome in self.known.values()):
            return
        mistaken = len(self.known) > 1 and all(outcome.error.startswith(_MISTAKES) for outcome in self.known.values())
        if mistaken or at_end or len(self.known) >= _HOPELESS_CALLS:
            # Calling again brings the exception with its traceback, from any kind of worker.
            codes = [code for code, _ in self.known]
            self.call(codes if self._batched else codes[:1], Objective.outcomes)


class Log:
    """Every generation's points and outcomes, turned into rows only when asked for."""

    def __init__(self, space: Space, constrained: bool) -> None:
        self.space, self.constrained = space, constrained
        self.generations: list[tuple[int, list[Code], list[Outcome], list[bool]]] = []

    def rows(self) -> list[dict[str, Any]]:
        ours = ["iteration", "value", "error", "cached"]
        if self.constrained:
            ours.append("violation")
        columns = [f"x_{name}" if name in ours else name for name in self.space.names]
        return [
            {
                "iteration": iteration,
                **dict(zip(columns, self.space.named(code).values(), strict=True)),
                "value": outcome.value,
                **({"violation": _violation(outcome)} if self.constrained else {}),
                "error": outcome.error,
                "cached": cached,
            }
            for iteration, *generation in self.generations
            for code, outcome, cached in zip(*generation, strict=True)
        ]


def _violation(outcome: Outcome) -> float:
    return math.nan if outcome.error else max([0.0, *outcome.inequalities, *map(abs, outcome.equalities)])


class _Sealed:
    """Dask would otherwise look inside an argument for tasks."""

    def __init__(self, how: Callable[..., list[Outcome]], points: list[Any]) -> None:
        self.how, self.points = how, points


def _unseal(objective: Objective, sealed: _Sealed) -> list[Outcome]:
    return sealed.how(objective, sealed.points)
