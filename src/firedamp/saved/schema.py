"""Version 2 of the model file: every stored name, its kind and its shape.

The names here are the format. A class or an attribute can be renamed freely, by saying so under ``attributes``; any
other change needs a new version and a migration.

The axes are: the table's ``columns``; the ``inputs`` that encode them; those ``kept`` by screening; all ``grades``; and
the model's ``outputs``, which are the grades that training rows had, or one forecast.
"""

from typing import Any

import numpy as np

from firedamp.limits.rules import Limits, Rule
from firedamp.models.blend import Blend
from firedamp.models.hybrid import Hybrid, Inputs
from firedamp.models.kernel_machine import Expansion, KernelMachine
from firedamp.models.scaling import KNOTS, Scaling
from firedamp.models.trend import Trend
from firedamp.saved.decision import Decision
from firedamp.saved.fields import (
    COUNT,
    FLAG,
    NUMBER,
    POSITIVE,
    TEXT,
    Array,
    ByName,
    ListOf,
    Maybe,
    Record,
    Scalar,
    Sizes,
)
from firedamp.saved.guard import Guard
from firedamp.saved.model import TableModel
from firedamp.svm import LSSVR, SVC
from firedamp.svm.one_vs_one import Machine
from firedamp.tables.columns import Column
from firedamp.tables.encoder import Encoder
from firedamp.tables.grades import Grades
from firedamp.transformer.ensemble import Ensemble
from firedamp.transformer.weights import Weights

_SHARE = Scalar(float, least=0, most=1)
_NAMES = ListOf(TEXT)

_COLUMN = Record(
    Column,
    {"name": TEXT, "keys": Maybe(ListOf(TEXT, "labels")), "spellings": Maybe(ListOf(TEXT, "labels")), "unit": TEXT},
    own_axes=["labels"],
)
_GRADES = Record(
    Grades,
    {"names": ListOf(TEXT, "grades"), "in_sequence": FLAG, "ordered": FLAG, "safe": Maybe(_NAMES)},
    rules={"has a safe grade that is no grade": lambda grades, _: set(grades.safe or ()) <= set(grades.names)},
)
_ENCODER = Record(
    Encoder,
    {
        "fills": Array(["columns"]),
        "sources": Array(["inputs"], np.int64, below="columns"),
        "labels": Array(["inputs"], gaps=True),
    },
)
_SCALING = Record(
    Scaling, {"knots": Array(["kept", KNOTS]), "levels": Array(["kept", KNOTS]), "slope": Array(["kept"])}
)
_TREND = Record(
    Trend,
    {
        "slopes": Array(["kept"]),
        "slopes_beyond": Array(["kept"]),
        "intercept": NUMBER,
        "residual_scale": POSITIVE,
        "low": Array(["kept"]),
        "high": Array(["kept"]),
    },
    attributes={"slopes_beyond": "beyond", "residual_scale": "unit"},
)
_EXPANSION = Record(
    Expansion,
    {
        "scaling": _SCALING,
        "laplacian": FLAG,
        "centres": Array(["centres", "kept"]),
        "coefficients": Array(["outputs", "centres"]),
        "intercepts": Array(["outputs"]),
    },
    own_axes=["centres"],
)
_KERNEL_MACHINE = Record(
    KernelMachine,
    {"expansions": ListOf(_EXPANSION, 2), "link": Maybe(Array([2], least=1e-9)), "relevance": Array(["kept"])},
    rules={"has the wrong link": lambda machine, sizes: (machine.link is None) == (sizes["outputs"] == 1)},
)


def _head(svm: Machine | None, lssvm: dict[str, Any] | None) -> Any:
    head = SVC() if svm else LSSVR()
    vars(head).update(
        {"machine_": svm, "classes_": np.arange(len(svm.class_starts) - 1), "n_features_in_": svm.vectors.shape[1]}
        if svm
        else {**lssvm, "n_features_in_": lssvm["support_vectors_"].shape[1]}
    )
    return head


class _Head:
    svm = Record(
        Machine,
        {
            "gamma": POSITIVE,
            "vectors": Array(["vectors", "features"]),
            "class_starts": Array(["starts"], np.int64),
            "coefficients": Array(["rivals", "vectors"]),
            "intercepts": Array(["pairs"]),
            "slopes": Array(["pairs"]),
        },
    )
    lssvm = Record(
        dict,
        {
            "gamma_": POSITIVE,
            "support_vectors_": Array(["vectors", "features"]),
            "dual_coef_": Array([1, "vectors"]),
            "intercept_": Array([1]),
        },
    )

    def write(self, head: Any) -> Any:
        return (
            {"svm": self.svm.write(head.machine_), "lssvm": None}
            if isinstance(head, SVC)
            else {"svm": None, "lssvm": self.lssvm.write(head)}
        )

    def read(self, stored: Any, sizes: Sizes, where: str) -> Any:
        return _head(
            Maybe(self.svm).read(stored["svm"], sizes, where), Maybe(self.lssvm).read(stored["lssvm"], sizes, where)
        )


_WEIGHTS = Record(
    Weights,
    {
        "embedding": Array([2, "tokens", "c"], np.float32),
        "attention": Array([2, 2, "h", "c", "c"], np.float32),
        "hidden": Array(["f", "u"], np.float32),
        "output": Array(["v", "o"], np.float32),
    },
    own_axes="chfuvo",
)
_HYBRID = Record(
    Hybrid,
    {
        "inputs": Record(
            Inputs,
            {"scaling": _SCALING, "tokens": Array(["tokens"], np.int64, below="kept"), "raw_weights": Array(["raw"])},
        ),
        "networks": Record(Ensemble, {"members": ListOf(_WEIGHTS), "outputs": COUNT}),
        "learned_weight": POSITIVE,
        "head": _Head(),
    },
)
_BLEND = Record(
    Blend,
    {
        "kept": Array(["kept"], np.int64, below="inputs"),
        "trend": Maybe(_TREND),
        "kernel_machine": Maybe(_KERNEL_MACHINE),
        "hybrid": Maybe(_HYBRID),
        "hybrid_share": _SHARE,
        "unweighting": Array(["outputs"]),
    },
    attributes={"kept": "columns", "kernel_machine": "kernel"},
    rules={
        "lacks its kernel machine": lambda blend, _: blend.kernel is not None or blend.hybrid_share == 1,
        "lacks its hybrid": lambda blend, _: blend.hybrid is not None or blend.hybrid_share == 0,
        "has the wrong trend": lambda blend, sizes: (blend.trend is None) == (sizes["outputs"] > 1),
    },
)
_DECISION = Record(Decision, {"costs": Array(["grades", "grades"], least=0), "threshold": Maybe(_SHARE)})
_GUARD = Record(
    Guard,
    {
        "low": Array(["columns"]),
        "high": Array(["columns"]),
        "least_positive": Array(["columns"], least=0),
        "used": Array(["columns"], np.bool_),
        "main": Array(["columns"], np.bool_),
        "dangerous_side": Array(["columns"], np.int64),
    },
)
_RULE = Record(
    Rule,
    {
        "indicator": TEXT,
        "columns": ListOf(_COLUMN),
        "limit": Maybe(POSITIVE),
        "zone_limit": Maybe(POSITIVE),
        "lower_limit": Maybe(POSITIVE),
        "unit": TEXT,
        "source": TEXT,
    },
    rules={
        "has no column": lambda rule, _: rule.columns,
        "lacks a limit": lambda rule, _: (rule.limit or rule.lower_limit) and bool(rule.limit) == bool(rule.zone_limit),
    },
)
_LIMITS = Record(
    Limits,
    {
        "edition": TEXT,
        "rules": ListOf(_RULE),
        "forecast": Maybe(_RULE),
        "zone_column": Maybe(_COLUMN),
        "zone_distance": NUMBER,
    },
)


def _fits_its_task(model: TableModel, _: Sizes) -> bool:
    if model.grades is None:
        return model.decision is None and model.errors is not None and model.present.tolist() == [True]
    return model.decision is not None and model.errors is None


def _encodes_its_columns(model: TableModel, _: Sizes) -> bool:
    is_numeric = np.array([column.keys is None for column in model.columns])
    return bool((np.isnan(model.encoder.labels) == is_numeric[model.encoder.sources]).all())


MODEL = Record(
    TableModel,
    {
        "target": TEXT,
        "grades": Maybe(_GRADES),
        "columns": ListOf(_COLUMN, "columns"),
        "ignored_columns": _NAMES,
        "encoder": _ENCODER,
        "blend": _BLEND,
        "grades_present": Array(["grades"], np.bool_),
        "decision": Maybe(_DECISION),
        "guard": _GUARD,
        "limits": Maybe(_LIMITS),
        "errors": Maybe(Array(["errors"], least=0)),
        "background": Array(["background", "columns"], gaps=True),
        "indicators": ByName(_NAMES),
        "simulated": FLAG,
    },
    attributes={"ignored_columns": "ignored", "grades_present": "present"},
    rules={
        "has parts of both grading and forecasting": _fits_its_task,
        "has another number of outputs than of grades": lambda model, sizes: model.present.sum() == sizes["outputs"],
        "encodes a column as another kind": _encodes_its_columns,
        "has errors out of order": lambda model, _: model.errors is None or (np.diff(model.errors) >= 0).all(),
        "has an empty sample": lambda _, sizes: sizes["background"] and sizes.get("errors", 1),
    },
)
