"""A table made ready to learn from: its features, its target, and what was left out."""

from dataclasses import dataclass, replace

import numpy as np

from firedamp.errors import InputError, quoted
from firedamp.evaluate.near_copies import near_copy_groups
from firedamp.limits import direction
from firedamp.limits.rules import Judgement, Limits, Rule
from firedamp.limits.site_file import read_limits
from firedamp.study import features, ordering
from firedamp.study.options import Options
from firedamp.study.ordering import Ordering
from firedamp.study.results import DataNotes
from firedamp.tables import columns, grades
from firedamp.tables.cells import Cells
from firedamp.tables.columns import Column
from firedamp.tables.grades import Grades
from firedamp.tables.names import find_name

MAX_ROWS = 100_000
MAX_CELLS = 10_000_000
MIN_ROWS = 10


@dataclass(frozen=True)
class Dataset:
    """Only rows with a target. ``y`` is a grade's place in ``grades.names``, or the quantity.

    ``groups`` numbers the user's groups, and ``copies`` each row's copies and near copies. The last ``external`` rows
    are those of the validation table.
    """

    columns: list[Column]
    coded: np.ndarray
    y: np.ndarray
    row_numbers: np.ndarray
    target: str
    target_unit: str
    ignored: list[str]
    grades: Grades | None
    groups: np.ndarray | None
    copies: np.ndarray
    ordering: Ordering
    limits: Limits | None
    judgement: Judgement | None
    indicators: dict[str, list[str]]
    notes: DataNotes
    external: int = 0

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def own_rows(self) -> np.ndarray:
        return np.arange(len(self.y) - self.external)

    @property
    def targets(self) -> np.ndarray:
        return self.y[:, None] if self.grades is None else np.eye(len(self.grades.names))[self.y]

    @property
    def strata(self) -> np.ndarray:
        return np.zeros(len(self.y), np.int64) if self.grades is None else self.y


def _with_target(cells: Cells, target: str, unit: str, known: Grades | None) -> tuple[Cells, np.ndarray]:
    if known is None and not cells.holds_numbers(target):
        raise InputError(f"{target!r} holds words, not a quantity. For grades use `firedamp classify`.")
    y = cells.readings(target, unit).values if known is None else known.code(cells, target)
    kept = np.flatnonzero(~np.isnan(y) & ~columns.missing_codes(y) if known is None else y >= 0)
    return cells.take(kept), y[kept]


def prepare(options: Options, least_rows: int = MIN_ROWS) -> Dataset:
    with_asides = options.table.read([options.target], MAX_ROWS, MAX_CELLS)
    whole = with_asides.without_asides()
    target = find_name(options.target, whole.names)
    time, group = (name and find_name(name, whole.names) for name in (options.time, options.group))
    keep = [find_name(name, whole.names) for name in options.keep]
    if target in (time, group):
        raise InputError(f"{target!r} is the target, so it cannot also split the rows.")
    limits = None if options.limits is None else read_limits(options.limits, whole, target)
    if limits and limits.forecast and options.classifies:
        raise InputError(f"{target!r} holds the grades, so it cannot have a limit. Name the safe ones with --safe.")
    limited = limits.columns if limits else []
    known = _grades(whole, target, options, limits) if options.classifies else None
    unit = "" if known else {column.name: column.unit for column in limited}.get(target) or whole.own_unit(target)
    cells, y = _with_target(whole, target, unit, known)
    if limits and limits.forecast:
        _refuse_bounds_towards_limit(cells, target, unit, limits.forecast)
    if len(y) < least_rows:
        raise InputError(f"Too few rows: {len(y)} have a value of {target!r}, and at least {least_rows} are needed.")
    if y.min() == y.max():
        raise InputError(f"{target!r} is {y[0]:g} in every row, so there is nothing to learn.")

    reserved = {find_name(name, cells.names): "--ignore" for name in options.ignore}
    reserved |= {name: why for name, why in ((time, "--time"), (group, "--group"), (target, "target")) if name}
    features.require_readings(target, y)
    chosen = features.choose(cells, y, reserved, keep, limited)
    names, copies = [column.name for column in chosen.columns], near_copy_groups(chosen.values, y)
    left_out = {name: why for name, why in chosen.left_out.items() if name != target}
    order = ordering.asked_for(cells, options, time) or ordering.detected(cells, [*left_out], chosen.values, y, copies)

    def counts(mask: np.ndarray) -> dict[str, int]:
        return {name: int(count) for name, count in zip(names, mask.sum(axis=0), strict=True) if count}

    notes = DataNotes(
        rows=len(y),
        rows_without_target=len(whole) - len(y),
        skipped_rows=with_asides.frame.index[with_asides.aside].tolist(),
        encoding=whole.encoding,
        features=names,
        left_out_columns=left_out,
        imputed_cells=counts(np.isnan(chosen.values)),
        stray_cells=counts(chosen.stray),
    )
    dataset = Dataset(
        columns=chosen.columns,
        coded=chosen.values,
        y=y,
        row_numbers=cells.frame.index.to_numpy(),
        target=target,
        target_unit=unit,
        ignored=[*left_out, target],
        grades=known,
        groups=_groups(cells, group) if group else None,
        copies=copies,
        ordering=order,
        limits=limits,
        judgement=_judged_without_target(limits, cells) if limits else None,
        indicators=columns.find_indicators(options.indicators, names),
        notes=notes,
    )
    if options.validate is None:
        return dataset
    return _with_external(dataset, options.validate.read([target], MAX_ROWS, MAX_CELLS).without_asides())


def _grades(cells: Cells, target: str, options: Options, limits: Limits | None) -> Grades:
    known = grades.read(cells, target, options.order, options.safe)
    if limits and options.order is None:
        ranks = known.code(cells, target)
        known = direction.confirmed(known, limits, cells.take(ranks >= 0), ranks[ranks >= 0], options.safe is not None)
    if options.recall is not None and not known.ordered:
        raise InputError(
            f"--recall needs to know which of the grades {quoted(known.names)} is the most severe. "
            "List them from the least severe with --order."
        )
    return known


def _refuse_bounds_towards_limit(cells: Cells, target: str, unit: str, rule: Rule) -> None:
    """A model that learns >3.5 as 3.5 would forecast too little, just where it matters."""
    readings = cells.readings(target, unit)
    is_open = (np.isinf(readings.most) & bool(rule.limit)) | (np.isinf(readings.least) & bool(rule.lower_limit))
    if is_open.any():
        row = int(is_open.argmax())
        raise InputError(
            f"Row {cells.frame.index[row]}: {target!r} is only known to be {cells.frame[target].iloc[row]}, "
            "and a forecast that learned that as a number would miss its limit. Give the reading, or an estimate."
        )


def _judged_without_target(limits: Limits, cells: Cells) -> Judgement:
    """As the rows would have been judged beforehand, when their target was not yet measured."""
    return replace(limits, forecast=None).judge(cells, cells.names)


def _groups(cells: Cells, name: str) -> np.ndarray:
    codes, keys, _ = cells.labels(name)
    if codes.min() < 0:
        raise InputError(f"Row {cells.frame.index[codes.argmin()]} has no {name!r}, and --group needs it in every row.")
    if len(keys) < 2:
        raise InputError(f"--group needs at least two different values of {name!r}.")
    return codes


def _with_external(own: Dataset, other: Cells) -> Dataset:
    cells, y = _with_target(
        other, find_name(own.target, other.names, "column in the validation table named"), own.target_unit, own.grades
    )
    if not len(y):
        raise InputError(f"The validation table has no row with a value of {own.target!r}.")
    judgement = None
    if own.limits and own.judgement:
        both = zip(own.judgement, _judged_without_target(own.limits, cells), strict=True)
        judgement = Judgement(*map(np.concatenate, both))
    coded, all_y = np.concatenate([own.coded, columns.code(cells, own.columns).values]), np.concatenate([own.y, y])
    # The training rows keep their own groups, so that the other table has no say in how they are split.
    together = near_copy_groups(coded, all_y)
    group_of = dict(zip(together[: len(own.y)].tolist(), own.copies.tolist(), strict=True))
    new_copies = [group_of.get(group, len(own.y) + group) for group in together[len(own.y) :].tolist()]
    return replace(
        own,
        coded=coded,
        y=all_y,
        copies=np.concatenate([own.copies, new_copies]),
        row_numbers=np.concatenate([own.row_numbers, cells.frame.index]),
        judgement=judgement,
        external=len(y),
    )
