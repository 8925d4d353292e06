"""Migrate a model file of version 1 to version 2. The model's outputs stay the same.

Version 1 guessed where it should have known. So its safe grades, units and the limit on a forecast are worked out
again from what it stored, and what cannot be worked out counts against a calm verdict.
"""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from firedamp.limits import direction
from firedamp.limits.rules import Limits, Rule
from firedamp.limits.site_file import with_forecast
from firedamp.saved.guard import dangerous_sides
from firedamp.tables import grades
from firedamp.tables.cells import Cells
from firedamp.tables.columns import Column
from firedamp.tables.grades import Grades

Tree = dict[str, Any]


def migrate(tree: Tree) -> Tree:
    old = _untagged(tree)
    predictor = old["predictor"]
    # The stored training rows, in order of their target.
    sample = Cells.of(pd.DataFrame(old["background"], columns=[column["name"] for column in old["columns"]]))
    limits = None if old["limits"] is None else with_forecast(_limits(old["limits"], sample), old["target"])
    unit_of = {column.name: column.unit for column in limits.columns} if limits else {}
    columns = [
        Column(**column, unit="" if column["keys"] else unit_of.get(column["name"]) or sample.own_unit(column["name"]))
        for column in old["columns"]
    ]
    decision = predictor["decision"]
    if decision is not None and decision["threshold"] > 1:
        decision["threshold"] = None
    return {
        **{name: old[name] for name in ("target", "errors", "background", "indicators", "simulated")},
        "grades": None if old["grades"] is None else asdict(_grades(old["grades"], limits, sample)),
        "columns": list(map(asdict, columns)),
        "ignored_columns": [old["target"]],
        "encoder": predictor["encoder"],
        "blend": _blend(predictor["blend"]),
        "grades_present": predictor["present"],
        "decision": decision,
        "guard": _guard(old["guard"], columns, limits),
        "novelty": None,
        "fit_for_use": True,
        "limits": None if limits is None else asdict(limits),
    }


def _untagged(value: Any) -> Any:
    """Version 1 wrapped each object as its ``type`` and ``fields``, and each dictionary as a ``dict``."""
    if isinstance(value, list):
        return list(map(_untagged, value))
    if isinstance(value, dict):
        return {name: _untagged(part) for name, part in value["fields" if "type" in value else "dict"].items()}
    return value


def _limits(old: Tree, sample: Cells) -> Limits:
    """The limits stay as they were stored. With no zone column, ``limit`` was the one in force."""
    rules = []
    for rule in old["rules"]:
        unit = rule["unit"] or sample.header_unit(rule["columns"][0])
        columns = [Column(name, unit=sample.header_unit(name, unit) or unit) for name in rule["columns"]]
        zone_limit = rule["limit" if old["zone_column"] is None else "zone_limit"]
        rules.append(Rule(rule["indicator"], columns, rule["limit"], zone_limit, None, unit, rule["source"]))
    zone = old["zone_column"]
    zone_column = None if zone is None else Column(zone, unit=sample.header_unit(zone, "m") or "m")
    edition = old["edition"] if any("article" in rule.source for rule in rules) else ""
    return Limits(edition, rules, None, zone_column, old["zone_distance"])


def _grades(old: Tree, limits: Limits | None, sample: Cells) -> Grades:
    """An order that may have been a guess stands only if the stored rows' limited indicators rise along it."""
    names, by_words = old["names"], grades.from_words(old["names"])
    if not old["ordered"]:
        return Grades(names, safe=by_words.safe)
    stored = Grades(names, in_sequence=True)
    was_told = not by_words.in_sequence or by_words.names != names
    rules = limits.rules if limits else []
    trend = sum(direction.trend(direction.danger(rule, sample), np.arange(len(sample))) for rule in rules)
    return stored.as_severities() if was_told or by_words.ordered or trend > 0 else stored


def _guard(old: Tree, columns: list[Column], limits: Limits | None) -> Tree:
    # A column that was empty in training has no range, and is not used.
    used, low, high = np.stack([old["used"], old["low"], old["high"]])
    low, high = np.where(used, [low, high], np.nan_to_num([low, high]))
    margin = (high - low) / 4
    return old | {
        "low": low,
        "high": high,
        "far_below": np.where(low >= 0, np.maximum(low - margin, 0), low - margin),
        "far_above": high + margin,
        "least_positive": np.where(low > 0.02 * (high - low), low / 10, 0),
        "usually_missing": np.zeros(len(used), bool),
        "dangerous_side": dangerous_sides(columns, limits),
    }


def _blend(old: Tree) -> Tree:
    if (trend := old["trend"]) is not None:
        trend["slopes_beyond"], trend["residual_scale"] = trend.pop("beyond"), trend.pop("unit")
    return {
        "kept": old["columns"],
        "trend": trend,
        "kernel_machine": old["kernel"],
        "hybrid": None if old["hybrid"] is None else _hybrid(old["hybrid"], old["unweighting"]),
        "hybrid_share": old["hybrid_share"],
    }


def _hybrid(old: Tree, unweighting: np.ndarray) -> Tree:
    head, networks = old["head"], old["networks"]
    if "machine_" in head:
        head = {"svm": head["machine_"]}
    else:
        names = {
            "gamma": "gamma_",
            "centres": "support_vectors_",
            "coefficients": "dual_coef_",
            "intercepts": "intercept_",
        }
        head = {"lssvm": {name: head[attribute] for name, attribute in names.items()}}
    return {
        **old["inputs"],
        "networks": [_network(member, networks["outputs"]) for member in networks["members"]],
        "learned_weight": old["learned_weight"],
        "head": head,
        "unweighting": unweighting,
        "network_share": 0.0,
    }


def _network(old: Tree, outputs: int) -> Tree:
    """Version 1 stored four arrays, with the outputs padded by zeros.

    - ``embedding``, (2, column, channel): the directions, then the positions.
    - ``attention``, (layer, 2, head, channel, channel): ``W_Q W_K^T / sqrt(key_dim)``, then ``W_V W_O^T``.
    - ``hidden`` and ``output``: a dense layer's kernel, with its bias as a last row.
    """
    (direction, position), hidden, output = old["embedding"], old["hidden"], old["output"][:, :outputs]
    layers, _, heads, channels, _ = old["attention"].shape
    if layers != 2 or not np.isfinite(old["output"]).all():
        raise ValueError("a network lacks a layer, or holds NaN")
    parameters = {
        "direction": direction,
        "position": position,
        "hidden_kernel": hidden[:-1],
        "hidden_bias": hidden[-1],
        "output_kernel": output[:-1],
        "output_bias": output[-1],
    }
    # Only products of weights were stored. Each is itself times the identity.
    identity = np.tile(np.eye(channels), (heads, 1, 1))
    for layer, (query_key, value_out) in enumerate(old["attention"]):
        parameters[f"query_{layer}"], parameters[f"key_{layer}"] = query_key * np.sqrt(channels), identity
        parameters[f"value_{layer}"], parameters[f"out_{layer}"] = value_out, identity
    sizes = {"columns": len(direction), "outputs": outputs, "num_heads": heads, "units_fc1": hidden.shape[1]}
    return {
        "architecture": sizes | {"key_dim": channels, "d_model": channels, "layers": layers, "waves": 0, "bypass": 0},
        "parameters": parameters,
    }
