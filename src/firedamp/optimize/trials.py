"""What is remembered of a run's trials: which points need no new call, and the table of them all."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np

from firedamp.optimize.outcomes import Outcome
from firedamp.optimize.space import Space

# The bytes of a point's code, and how many times it had been evaluated before.
Key = tuple[bytes, int]


class Trials:
    """Counts ``calls`` as an uninterrupted run would, while ``known`` outcomes spare the real ones.

    ``unvisited`` holds the stored successes that this run has not come to yet.
    """

    def __init__(self, cache: bool) -> None:
        self.cache, self.calls = cache, 0
        self.known: dict[Key, Outcome] = {}
        self.unvisited: dict[Key, Outcome] = {}
        self._failed_before: set[Key] = set()
        self._seen: dict[bytes, int] = {}
        self._save: Callable[[dict[Key, Outcome]], None] | None = None
        # The generation under way, with the row of each point that needs a call. None where nothing is remembered.
        self._keys: list[Key] | None = None
        self._missing: dict[Key, int] = {}

    def restore(self, stored: dict[Key, Outcome], save: Callable[[dict[Key, Outcome]], None]) -> None:
        """Take in a checkpoint's trials. Those that failed are tried again, since their cause may have been mended."""
        self.known = {key: outcome for key, outcome in stored.items() if not outcome[1]}
        self.unvisited, self._failed_before, self._save = dict(self.known), stored.keys() - self.known.keys(), save

    def missing(self, codes: np.ndarray) -> np.ndarray:
        """Open a generation, and return those of its codes that need a call."""
        if not self.cache and self._save is None:
            return codes
        rows = codes.view(f"V{8 * codes.shape[1]}").ravel().tolist()
        self._keys = list(zip(rows, repeat(0) if self.cache else self._occurrences(rows), strict=False))
        known, self._missing = self.known, {}
        for row, key in enumerate(self._keys):
            if key not in known:
                self._missing.setdefault(key, row)
        return codes if len(self._missing) == len(codes) else codes[list(self._missing.values())]

    def _occurrences(self, rows: list[bytes]) -> list[int]:
        latest: dict[bytes, int] = {}
        occurrences = []
        for row in rows:
            latest[row] = latest.get(row, self._seen.get(row, 0) - 1) + 1
            occurrences.append(latest[row])
        return occurrences

    def has_left_the_stored_path(self) -> bool:
        """Whether the open generation needs a new call, although stored outcomes remain beyond it."""
        is_new = not self._missing.keys() <= self._failed_before
        return is_new and len(self.unvisited.keys() & set(self._keys or ())) < len(self.unvisited)

    def close(self, new: list[Outcome]) -> tuple[list[Outcome], list[int]]:
        """From the missing outcomes, those of the whole generation, and the rows that were cached repeats."""
        if self._keys is None:
            self.calls += len(new)
            return new, []
        found = dict(zip(self._missing, new, strict=True))
        if self._save is not None:
            self._save(found)
        self.known.update(found)
        return new if len(new) == len(self._keys) else [self.known[key] for key in self._keys], self._visit(self._keys)

    def visit_the_rest(self) -> tuple[list[Key], list[Outcome]]:
        """Count the stored outcomes that are left, and return them."""
        keys, outcomes = list(self.unvisited), list(self.unvisited.values())
        self._visit(keys)
        return keys, outcomes

    def _visit(self, keys: list[Key]) -> list[int]:
        seen, repeats = self._seen, []
        for row, (code, occurrence) in enumerate(keys):
            if self.cache and code in seen:
                repeats.append(row)
            seen[code] = occurrence + 1
        if self.unvisited:
            for key in keys:
                self.unvisited.pop(key, None)
        self.calls += len(keys) - len(repeats)
        return repeats


def codes_of(keys: Any) -> np.ndarray:
    return np.array([np.frombuffer(code) for code, _ in keys])


@dataclass(frozen=True, eq=False)
class Log:
    """Each generation's iteration, codes, outcomes and cached rows, turned into a table only when asked for."""

    space: Space
    constrained: bool
    generations: list[tuple[int, np.ndarray, list[Outcome], list[int]]]

    def rows(self) -> list[dict[str, Any]]:
        ours = ["iteration", "value", "error", "cached"]
        if self.constrained:
            ours.append("violation")
        columns = [f"x_{name}" if name in ours else name for name in self.space.names]
        return [
            {
                "iteration": iteration,
                **dict(zip(columns, self.space.named(code).values(), strict=True)),
                "value": value,
                **({"violation": math.nan if error else max([0.0, *g, *map(abs, h)])} if self.constrained else {}),
                "error": error,
                "cached": row in repeats,
            }
            for iteration, codes, outcomes, repeats in self.generations
            for row, (code, (value, error, g, h)) in enumerate(zip(codes.tolist(), outcomes, strict=True))
        ]
