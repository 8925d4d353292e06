"""Judge rows by limits. A reading equal to its limit is dangerous, and the worst hole counts."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from firedamp.errors import InputError
from firedamp.tables import columns, units
from firedamp.tables.cells import Cells
from firedamp.tables.columns import Column
from firedamp.tables.names import may_be_another_hole, repeats_of
from firedamp.tables.readings import Readings

REACHED, NOT_ASSESSED, NOT_REACHED = "limit reached", "not assessed", "no limit reached"
# A spreadsheet's 0.5 may be stored as 0.49999999999999994, or in float32.
_ROUNDING = 1e-7


def add_note(notes: np.ndarray, rows: np.ndarray, texts: list[str] | str) -> None:
    """Append to the chosen rows of an object array of strings."""
    before = notes[rows]
    notes[rows] = np.where(before == "", before, before + "; ") + np.array(texts, object)


@dataclass(frozen=True)
class Rule:
    """One indicator's limits, in ``unit``, for each of its ``columns``.

    A reading is dangerous from ``limit`` up, or from ``zone_limit`` up in a structural zone, and from
    ``lower_limit`` down. Each is ``None`` if there is no such limit.
    """

    indicator: str
    columns: list[Column]
    limit: float | None
    zone_limit: float | None
    lower_limit: float | None
    unit: str
    source: str

    def bounds(self, in_zone: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's lower and upper limit."""
        upper = np.where(in_zone, self.zone_limit or np.inf, self.limit or np.inf)
        return np.full(len(in_zone), self.lower_limit or -np.inf), upper

    def breaches(self, what: str, least: np.ndarray, most: np.ndarray, in_zone: np.ndarray) -> np.ndarray:
        """For each row whose span from ``least`` to ``most`` reaches a limit, a note that starts with ``what``."""
        notes, (lower, upper) = np.full(len(least), "", object), self.bounds(in_zone)
        for reached, values, bounds, kind in (
            (most >= upper * (1 - _ROUNDING), most, upper, "limit"),
            (least <= lower * (1 + _ROUNDING), least, lower, "lower limit"),
        ):
            pairs = zip(values[reached].tolist(), bounds[reached].tolist(), strict=True)
            texts = [
                f"{what} {value:g}, {kind} {f'{bound:g} {self.unit}'.strip()} ({self.source})" for value, bound in pairs
            ]
            add_note(notes, reached, texts)
        return notes

    def holes(self, cells: Cells) -> list[tuple[str, Readings | None]]:
        """Each column's name and readings, or ``None`` if the table lacks it. A repeat of a column is one more hole."""
        wanted = [column.name for column in self.columns]
        found = columns.locate(wanted, cells.names, optional=wanted)
        holes: dict[str, Readings | None] = {}
        for column, name in zip(self.columns, found, strict=True):
            if name is None:
                holes[column.name] = None
                continue
            for hole in [name, *(one for one in repeats_of(name, cells.names, column.unit) if one not in found)]:
                holes[hole] = cells.readings(hole, column.unit, self.unit, learned_as=column.name)
        return list(holes.items())

    def likely_holes(self, cells: Cells, names: list[str], in_zone: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        """Those of ``names`` that are built on a hole's name, each with the rows in which it would reach the limit."""
        for name in names:
            if any(may_be_another_hole(name, column.name) for column in self.columns):
                with suppress(InputError):  # in another kind of unit, it is another quantity
                    readings = cells.readings(name, self.columns[0].unit, self.unit)
                    yield name, self.breaches("", readings.least, readings.most, in_zone) != ""

    def in_own_unit(self, values: np.ndarray) -> np.ndarray:
        """From the unit of the rule's first column."""
        return units.convert(values, self.columns[0].unit or self.unit, self.unit)

    def in_column_unit(self, values: np.ndarray) -> np.ndarray:
        return units.convert(values, self.unit, self.columns[0].unit or self.unit)


class Judgement(NamedTuple):
    """For each row: ``REACHED``, ``NOT_ASSESSED`` or ``NOT_REACHED``; why; and whether it is in a structural zone."""

    outcome: np.ndarray
    detail: np.ndarray
    in_zone: np.ndarray


@dataclass(frozen=True)
class Limits:
    """The limits of a site.

    Attributes
    ----------
    edition : the regulation that some rule is taken from, or empty.
    rules : the limits on readings.
    forecast : the limit on the quantity that the model forecasts, if it has one.
    zone_column, zone_distance : a row is in a structural zone unless this column shows it to be farther away than
        that. With no such column every row is, and a site that has no zones has no stricter ``zone_limit``.
    """

    edition: str
    rules: list[Rule]
    forecast: Rule | None = None
    zone_column: Column | None = None
    zone_distance: float = 0.0

    @property
    def columns(self) -> list[Column]:
        rules = [*self.rules, *filter(None, [self.forecast])]
        return [*(column for rule in rules for column in rule.columns), *filter(None, [self.zone_column])]

    def _in_zone(self, cells: Cells) -> np.ndarray:
        if self.zone_column is None:
            return np.ones(len(cells), bool)
        distance = Rule("", [self.zone_column], None, None, None, self.zone_column.unit, "")
        nearest = [np.full(len(cells), np.nan) if hole is None else hole.least for _, hole in distance.holes(cells)]
        return ~(np.min(nearest, axis=0) > self.zone_distance * (1 + _ROUNDING))

    def judge(self, cells: Cells, known: Collection[str] = ()) -> Judgement:
        """A column that the table lacks leaves its rows not assessed. The forecast quantity may be absent.

        ``known`` are the training table's columns, whose meaning the site has settled.
        """
        in_zone, rows = self._in_zone(cells), len(cells)
        alarms, doubts = np.full(rows, "", object), np.full(rows, "", object)
        for rule in [*self.rules, *filter(None, [self.forecast])]:
            for name, readings in rule.holes(cells):
                if readings is None:
                    add_note(doubts, np.full(rows, rule is not self.forecast), f"{name} has no usable reading")
                    continue
                # A cell such as <0.1 is judged at its bound, and -999 is a code for a missing reading.
                least, most = (np.where(np.isinf(end), readings.values, end) for end in (readings.least, readings.most))
                notes = rule.breaches(f"{name} is", np.where(least >= 0, least, np.nan), most, in_zone)
                add_note(alarms, notes != "", list(notes[notes != ""]))
                unusable = readings.unreadable | (readings.values < 0)
                if rule is not self.forecast:
                    unusable |= np.isnan(readings.values)
                if rule.limit is not None:
                    unusable |= np.isinf(readings.most)
                if rule.lower_limit is not None:
                    unusable |= np.isinf(readings.least)
                add_note(doubts, unusable & (notes == ""), f"{name} has no usable reading")
                add_note(
                    doubts, readings.in_stated_unit, f"{name} is in {readings.stated_unit}, but its limit has no unit"
                )
        new = [name for name in cells.names if name not in known]
        for rule in self.rules:
            for name, reaches in rule.likely_holes(cells, new, in_zone):
                add_note(doubts, reaches & (alarms == ""), f"{name} may be another hole of {rule.columns[0].name}")
        outcome = np.where(alarms != "", REACHED, np.where(doubts != "", NOT_ASSESSED, NOT_REACHED))
        add_note(alarms, doubts != "", list(doubts[doubts != ""]))
        return Judgement(outcome.astype(object), alarms, in_zone)
