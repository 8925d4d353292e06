"""A table made ready to learn from: its features, its target, and what was left out."""

from dataclasses import dataclass, replace

import numpy as np

from firedamp.errors import InputError, quoted
from firedamp.limits import direction
from firedamp.limits.rules import Judgement, Limits, Rule
from firedamp.limits.site_file import read_limits
from firedamp.study.options import Options
from firedamp.study.results import DataNotes
from firedamp.tables import columns, dates, grades
from firedamp.tables.cells import Cells
from firedamp.tables.columns import Column
from firedamp.tables.encoder import MAX_INPUTS
from firedamp.tables.grades import Grades
from firedamp.tables.names import find_name

MAX_ROWS = 100_000
MAX_CELLS = 10_000_000
MIN_ROWS = 10
_LARGEST_READING = 1e100


@dataclass(frozen=True)
class Dataset:
    """Only rows with a target. ``y`` is a grade's place in ``grades.names``, or the quantity.

    ``groups`` and ``times`` are ranks. The last ``external`` rows are those of the validation table.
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
    times: np.ndarray | None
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
    features, left_out = columns.choose(cells, reserved, keep, limited)
    del left_out[target]
    if not 0 < len(features) <= MAX_INPUTS:
        reasons = ", ".join(f"{name} ({why})" for name, why in left_out.items())
        raise InputError(
            f"The table has {len(features):,} feature columns; the limit is {MAX_INPUTS}. Leave some out with --ignore."
            if features
            else f"No column can be a feature{reasons and ': '}{reasons}. Name one with --keep."
        )
    coded = columns.code(cells, features)
    for index, column in enumerate(features):
        if column.keys is None:
            is_code = columns.missing_codes(coded.values[:, index])
            coded.values[is_code, index], coded.unreadable[is_code, index] = np.nan, True
    _check_features(coded.values, features, y, target, known is not None, keep)

    def counts(mask: np.ndarray) -> dict[str, int]:
        return {column.name: int(count) for column, count in zip(features, mask.sum(axis=0), strict=True) if count}

    notes = DataNotes(
        rows=len(y),
        rows_without_target=len(whole) - len(y),
        skipped_rows=with_asides.frame.index[with_asides.aside].tolist(),
        encoding=whole.encoding,
        features=[column.name for column in features],
        left_out_columns=left_out,
        imputed_cells=counts(np.isnan(coded.values)),
        stray_cells=counts(coded.unreadable),
    )
    dataset = Dataset(
        columns=features,
        coded=coded.values,
        y=y,
        row_numbers=cells.frame.index.to_numpy(),
        target=target,
        target_unit=unit,
        ignored=[*left_out, target],
        grades=known,
        groups=_groups(cells, group) if group else None,
        times=dates.ranks_in_time(cells, time) if time else np.arange(len(y)) if options.split == "order" else None,
        limits=limits,
        judgement=_judged_without_target(limits, cells) if limits else None,
        indicators=columns.find_indicators(options.indicators, [column.name for column in features]),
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
    return replace(
        own,
        coded=np.concatenate([own.coded, columns.code(cells, own.columns).values]),
        y=np.concatenate([own.y, y]),
        row_numbers=np.concatenate([own.row_numbers, cells.frame.index]),
        judgement=judgement,
        external=len(y),
    )


def _check_features(
    coded: np.ndarray, features: list[Column], y: np.ndarray, target: str, classifies: bool, keep: list[str]
) -> None:
    for name, values in [(target, y), *zip((column.name for column in features), coded.T, strict=True)]:
        if (np.abs(values) > _LARGEST_READING).any():
            raise InputError(f"{name!r} has a value beyond {_LARGEST_READING:g}, which is no reading. Empty that cell.")
    for column, values in zip(features, coded.T, strict=True):
        known = ~np.isnan(values)
        if (
            column.name not in keep
            and known.sum() >= max(MIN_ROWS, len(y) / 2)
            and _is_copy(values[known], y[known], classifies)
        ):
            raise InputError(
                f"{column.name!r} is a copy of the target {target!r}, so a model would only read off the answer. "
                "Leave it out with --ignore or, if it really is known beforehand, name it with --keep."
            )


def _is_copy(values: np.ndarray, y: np.ndarray, classifies: bool) -> bool:
    """The same grades under other names, or the same quantity in other units."""
    if np.ptp(values) == 0 or np.ptp(y) == 0:
        return False
    if classifies:
        return len(np.unique(values)) == len(np.unique(y)) == len(np.unique(values + 1j * y))
    return bool(abs(np.corrcoef(values, y)[0, 1]) > 0.99999)
