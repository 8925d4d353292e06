"""Check the direction of the grades against the limited indicators, whose direction is known."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from firedamp.errors import InputError, quoted
from firedamp.limits.rules import Limits, Rule
from firedamp.tables.cells import Cells
from firedamp.tables.grades import Grades

# In standard errors. Chance passes the first once in a hundred tables, and the second once in a thousand.
_CLEAR, _BEYOND_DOUBT = 2.33, 3.1


class Evidence(NamedTuple):
    """The indicators that clearly grow more dangerous along the grades' sequence, and those that clearly do not."""

    agreeing: list[str]
    disagreeing: list[str]


def danger(rule: Rule, cells: Cells) -> np.ndarray:
    """For each row, a number that grows as its worst hole nears a limit; NaN if it has no reading."""
    holes = np.array([readings.values for _, readings in rule.holes(cells) if readings is not None])
    holes = np.where(holes >= 0, holes, np.nan).reshape(-1, len(cells))
    sides = [holes / rule.limit] if rule.limit else []
    sides += [2 - holes / rule.lower_limit] if rule.lower_limit else []
    return np.fmax.reduce(np.concatenate(sides), initial=np.nan)


def trend(values: np.ndarray, ranks: np.ndarray) -> float:
    """Spearman's correlation, in standard errors of one that is due to chance."""
    table = pd.DataFrame({"values": values, "ranks": ranks}).dropna()
    return float(np.nan_to_num(table.corr("spearman").iloc[0, 1]) * np.sqrt(max(len(table) - 1, 0)))


def evidence(limits: Limits, cells: Cells, ranks: np.ndarray) -> Evidence:
    """An indicator disagrees if it falls along the sequence, or is worse in the first grade than in another."""
    found = Evidence([], [])
    for rule in limits.rules:
        values = danger(rule, cells)
        pairs = (np.isin(ranks, [0, other]) for other in range(1, ranks.max() + 1))
        if trend(values, ranks) < -_CLEAR or any(trend(values[rows], ranks[rows]) < -_BEYOND_DOUBT for rows in pairs):
            found.disagreeing.append(rule.columns[0].name)
        elif trend(values, ranks) > _CLEAR:
            found.agreeing.append(rule.columns[0].name)
    return found


def confirmed(grades: Grades, limits: Limits, cells: Cells, ranks: np.ndarray, told_safe: bool) -> Grades:
    """The grades as severities, for a model that will give verdicts and a user who has not listed their order."""
    remedy = "Name the grades that raise no alarm with --safe, or list them all from the least severe with --order."
    if told_safe:
        remedy = "Check --safe or, if it is right, also list the grades from the least severe with --order."
    if not grades.in_sequence or (told_safe and not grades.ordered):
        if grades.safe is None:
            raise InputError(f"Nothing shows which of the grades {quoted(grades.names)} are dangerous. {remedy}")
        return grades
    agreeing, disagreeing = evidence(limits, cells, ranks)
    ends = f"{grades.names[0]!r} the safest grade and {grades.names[-1]!r} the worst"
    # Words that name the hazard, and --safe, need no support, and give way only if all the evidence is against them.
    if disagreeing and not (grades.ordered and agreeing):
        raise InputError(f"The readings of {quoted(disagreeing)} speak against calling {ends}. {remedy}")
    if not agreeing and not grades.ordered:
        raise InputError(f"The limited indicators do not clearly support calling {ends}. {remedy}")
    return grades.as_severities()
