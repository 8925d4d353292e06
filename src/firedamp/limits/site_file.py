"""Read a site's TOML file, which maps its columns to limits: a preset's, or its own."""

import math
import tomllib
from collections.abc import Sequence
from dataclasses import replace
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from firedamp._files import PathLike
from firedamp.errors import InputError, quoted
from firedamp.limits.rules import Limits, Rule
from firedamp.tables import units
from firedamp.tables.cells import Cells
from firedamp.tables.columns import Column
from firedamp.tables.names import find_name, match_name

_PRESETS = ["china-2019"]
_SETTINGS = ["preset", "work", "structural_zone", "columns", "limits"]
_AMOUNTS = ["limit", "in_structural_zone", "lower_limit"]
# Readings that seldom come within this factor of their limit are most likely in another unit.
_OUT_OF_SCALE = 30


def read_limits(path: PathLike, cells: Cells, forecast: str | None = None) -> Limits:
    """The limits for the training table ``cells``, of which the column ``forecast`` is to be forecast.

    A misspelt key is refused, since it would switch an alarm off.
    """
    try:
        limits = _limits(tomllib.loads(Path(path).read_text(encoding="utf-8-sig")), cells)
    except (tomllib.TOMLDecodeError, UnicodeError, InputError) as error:
        raise InputError(f"{path}: {error}") from error
    return limits if forecast is None else with_forecast(limits, forecast)


def with_forecast(limits: Limits, target: str) -> Limits:
    """Move the limit on the target, if there is one, from the readings' rules to the forecast's."""
    on_target = [
        replace(rule, columns=[column]) for rule in limits.rules for column in rule.columns if column.name == target
    ]
    if len(on_target) > 1:
        raise InputError(f"{target!r} is under several limits. A forecast can have only one.")
    others = [replace(rule, columns=[one for one in rule.columns if one.name != target]) for rule in limits.rules]
    return replace(limits, rules=[rule for rule in others if rule.columns], forecast=next(iter(on_target), None))


def _table(value: Any, what: str, allowed: Sequence[str] | None = None) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{what} must be a table of settings, not {value!r}.")
    return value if allowed is None else {find_name(key, allowed, "setting"): part for key, part in value.items()}


def _positive(value: Any, what: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < math.inf:
        raise InputError(f"{what} must be a positive number, not {value!r}.")
    return float(value)


def _preset(site: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The chosen regulation's edition and its limits for the kind of work; nothing if none was chosen."""
    if "preset" not in site:
        return "", {}
    chosen = find_name(str(site["preset"]), _PRESETS, "preset")
    preset = tomllib.loads(resources.files(__package__).joinpath(f"{chosen}.toml").read_text(encoding="utf-8"))
    work = find_name(str(site.get("work", "heading")), list(preset["work"]), "kind of work")
    return preset["edition"], {**preset["always"], **preset["work"][work]}


def _limits(site: dict[str, Any], cells: Cells) -> Limits:
    site = _table(site, "The file", _SETTINGS)
    edition, statutory = _preset(site)
    columns = _table(site.get("columns", {}), "[columns]")
    if not columns:
        raise InputError("[columns] must map at least one indicator to the table's columns.")
    own = {
        find_name(name, list(columns), "indicator under [columns] named"): (
            _table(entry, name, [*_AMOUNTS, "unit", "article"]) if isinstance(entry, dict) else {"limit": entry}
        )
        for name, entry in _table(site.get("limits", {}), "[limits]").items()
    }
    zone, rules = site.get("structural_zone", True), []
    for name, mapped in columns.items():
        if name not in own and not statutory:
            raise InputError(f"{name!r} has no limit. Give it under [limits], or choose a preset: {quoted(_PRESETS)}.")
        indicator = match_name(name, list(statutory)) if name in own else find_name(name, list(statutory), "indicator")
        entry = _overridden(name, statutory[indicator] if indicator else {}, own.get(name))
        holes = [
            find_name(str(hole), cells.names) for hole in (mapped if isinstance(mapped, list) and mapped else [mapped])
        ]
        rules.append(_rule(indicator or name, holes, entry, cells, has_zones=zone is not False))
    limits = Limits(edition if any(rule.indicator in statutory for rule in rules) else "", rules)
    if isinstance(zone, bool):
        return limits
    zone = _table(zone, "structural_zone, if not true or false,", ["column", "within"])
    name, metres = find_name(str(zone.get("column", "")), cells.names), _positive(zone.get("within"), "within")
    unit = cells.own_unit(name, "m")
    return replace(limits, zone_column=Column(name, unit=unit), zone_distance=float(units.convert(metres, "m", unit)))


def _overridden(name: str, statutory: dict[str, Any], own: dict[str, Any] | None) -> dict[str, Any]:
    """The amounts that the site leaves to the preset are converted to the site's unit."""
    entry = {**statutory, **(own or {}), "is_own": own is not None}
    for key in _AMOUNTS:
        if own and key in own:
            entry[key] = _positive(own[key], f"{name}'s {key}")
        elif key in statutory:
            entry[key] = float(units.convert(float(statutory[key]), statutory["unit"], str(entry["unit"])))
    if "limit" not in entry and ("lower_limit" not in entry or "in_structural_zone" in entry):
        raise InputError(f"{name} needs a limit, or a lower_limit.")
    if entry.get("lower_limit", 0) >= entry.get("limit", math.inf):
        raise InputError(f"{name}'s lower_limit must be below its limit.")
    return entry


def _rule(indicator: str, holes: list[str], entry: dict[str, Any], cells: Cells, has_zones: bool) -> Rule:
    """A limit with no unit is in that of its first column."""
    unit = str(entry.get("unit", "")) or cells.own_unit(holes[0])
    limit = entry.get("limit")
    zone_limit = min(limit, entry.get("in_structural_zone", limit)) if limit and has_zones else limit
    source = ["site value"] if entry["is_own"] else []
    source += [f"article {entry['article']}"] if "article" in entry else []
    columns = [Column(hole, unit=cells.own_unit(hole, unit)) for hole in holes]
    for column in columns:
        values = cells.readings(column.name, column.unit, unit).values
        largest = np.quantile(values[values > 0], 0.9) if (values > 0).any() else 0  # one odd value must not count
        if limit and not cells.own_unit(column.name) and 0 < largest < limit / _OUT_OF_SCALE:
            raise InputError(
                f"{column.name!r} is mostly under {largest:g}, against a limit of {f'{limit:g} {unit}'.strip()}, "
                f"so it may be in another unit. State it in the header, as '{column.name} ({unit or 'unit'})'."
            )
    return Rule(indicator, columns, limit, zone_limit, entry.get("lower_limit"), unit, ", ".join(source))
