"""The target column read as grades: their order, and which of them are safe.

Nothing here guesses a direction. Grade 1 is the worst in one mine and the best in the next, and "yes" may mean that
prevention worked. So numbers and such words have a sequence, and become severities only on the user's word or on
the evidence of limited indicators.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from firedamp.errors import InputError, quoted
from firedamp.tables import grade_words, numbers, text
from firedamp.tables.cells import Cells, label_key

MAX_GRADES = 50


@dataclass(frozen=True)
class Grades:
    """A target's grades.

    Attributes
    ----------
    in_sequence : ``names`` run along a scale, in one direction or the other.
    ordered : they are known to run from the least severe to the most.
    safe : the grades that raise no alarm, or ``None`` if that is not known.
    """

    names: list[str]
    in_sequence: bool = False
    ordered: bool = False
    safe: list[str] | None = None

    @property
    def dangerous(self) -> np.ndarray:
        """A mask over ``names``. It is all false while the safe grades are not known."""
        return np.array([self.safe is not None and name not in self.safe for name in self.names])

    def as_severities(self) -> "Grades":
        """Take the sequence to rise in severity. The lowest grade is safe, unless it names a hazard."""
        lowest, next_up = (grade_words.meaning(label_key(name)) for name in self.names[:2])
        # "Strong" before "weak" is a safe strength. "Weak" before "strong" is a weak hazard.
        is_hazard = lowest and not lowest.calm and (lowest.names_hazard or (next_up and next_up.rank > lowest.rank))
        safe = [] if is_hazard else self.names[:1]
        return replace(self, in_sequence=True, ordered=True, safe=safe if self.safe is None else self.safe)

    def code(self, cells: Cells, column: str) -> np.ndarray:
        """Each row's place in ``names``; -1 for a gap."""
        codes, keys, spellings = cells.labels(column)
        place = {label_key(name): index for index, name in enumerate(self.names)}
        if unknown := [spelling for key, spelling in zip(keys, spellings, strict=True) if key not in place]:
            raise InputError(f"{column!r} has the grades {quoted(unknown)}, which training rows do not have.")
        return np.array([*(place[key] for key in keys), -1])[codes]


def from_words(names: Sequence[str]) -> Grades:
    """What the names alone show."""
    meanings = grade_words.meanings([label_key(name) for name in names])
    if meanings is None:
        return Grades(list(names))
    ranks = [meaning.rank for meaning in meanings]
    by_rank = [names[index] for index in np.argsort(ranks, kind="stable")]
    grades = Grades(by_rank, in_sequence=len(set(ranks)) == len(ranks))
    if not any(meaning.names_hazard for meaning in meanings):
        return grades
    safe = [name for name, meaning in zip(names, meanings, strict=True) if meaning.calm and meaning.rank == min(ranks)]
    return replace(grades, ordered=grades.in_sequence, safe=safe)


def read(cells: Cells, column: str, order: Sequence[str] | None = None, safe: Sequence[str] | None = None) -> Grades:
    """``order`` lists the grades from the least severe; empty, it says that they have no order."""
    names = _names(cells, column, words_among_numbers=order is not None)
    if gaps := [name for name in [*(order or ()), *(safe or ())] if text.is_gap(name)]:
        raise InputError(f"{quoted(gaps)} is read as an empty cell, so it cannot be a grade. Rename it in the table.")
    grades = from_words(names)
    if order:
        wanted = [label_key(name) for name in order]
        if missing := [name for name in names if wanted.count(label_key(name)) != 1]:
            raise InputError(f"--order must name each grade once, least severe first; check {quoted(missing)}.")
        grades = Grades(sorted(names, key=lambda name: wanted.index(label_key(name)))).as_severities()
        if label_key(grades.names[0]) != wanted[0]:  # the safe grade is listed, but the table has no row of it
            grades = replace(grades, safe=[])
    elif order is not None:
        grades = replace(grades, in_sequence=False, ordered=False)
    return grades if safe is None else _with_safe(grades, safe, order)


def _names(cells: Cells, column: str, words_among_numbers: bool) -> list[str]:
    codes, keys, spellings = cells.labels(column)
    if len(keys) < 2:
        found = f"only the grade {spellings[0]!r}" if keys else "no values"
        raise InputError(f"{column!r} has {found}. At least two classes are needed.")
    rows = np.count_nonzero(codes >= 0)
    if len(keys) > MAX_GRADES or len(keys) > max(5, rows / 2):
        raise InputError(
            f"{column!r} has {len(keys):,} different values in {rows:,} rows: too many classes "
            f"(the limit is {MAX_GRADES}, and half the rows). For a measured quantity use `firedamp regress`."
        )
    is_number = [not key.strip("+-0123456789.e") and numbers.parse(key) is not None for key in keys]
    if not words_among_numbers and len(keys) / 2 < sum(is_number) < len(keys):
        word = is_number.index(False)
        raise InputError(
            f"Row {cells.frame.index[np.argmax(codes == word)]}: {spellings[word]!r} is a word among the numbered "
            f"grades of {column!r}. Mend or empty the cell, or list all grades with --order."
        )
    return [key if number else spelling for key, spelling, number in zip(keys, spellings, is_number, strict=True)]


def _with_safe(grades: Grades, listed: Sequence[str], order: Sequence[str] | None) -> Grades:
    """Safe grades at one end of a sequence also show its direction."""
    wanted = set(map(label_key, listed))
    if unknown := [name for name in listed if label_key(name) not in map(label_key, [*grades.names, *(order or ())])]:
        raise InputError(f"--safe names {quoted(unknown)}, but the grades are {quoted(grades.names)}.")
    safe = [name for name in grades.names if label_key(name) in wanted]
    if len(safe) == len(grades.names):
        raise InputError("--safe names every grade, so the model could never raise an alarm.")
    has_two_ends = grades.in_sequence or (len(grades.names) == 2 and order is None)
    for names in [grades.names] if order else [grades.names, grades.names[::-1]]:
        if has_two_ends and (safe or grades.ordered) and set(names[: len(safe)]) == set(safe):
            return Grades(names, in_sequence=True, ordered=True, safe=names[: len(safe)])
    if order:
        raise InputError(f"--safe names {quoted(safe)}, but --order does not list them first, as the least severe.")
    return replace(grades, ordered=False, safe=safe)
