"""Version 2 of the model file: every stored name, its kind and its shape.

The names here are the format. A class or an attribute can be renamed freely, by saying so under ``attributes``; any
other change needs a new version and a migration.

The axes are: the table's ``columns``; the ``inputs`` that encode them; those ``kept`` by screening; all ``grades``; and
the model's ``outputs``, which are the grades that training rows had, or one forecast.
"""

import numpy as np

from firedamp.limits.rules import Limits, Rule
from firedamp.models.blend import Blend
from firedamp.models.hybrid.heads import Regression
from firedamp.models.hybrid.model import Hybrid
from firedamp.models.kernel.machine import Expansion, KernelMachine
from firedamp.models.scaling import KNOTS, Scaling
from firedamp.models.trend import Trend
from firedamp.saved.decision import Decision
from firedamp.saved.fields import (
    FLAG,
    NUMBER,
    POSITIVE,
    TEXT,
    Array,
    ByName,
    ListOf,
    Maybe,
    OneOf,
    Record,
    Scalar,
    Sizes,
)
from firedamp.saved.guard import Guard
from firedamp.saved.model import TableModel
from firedamp.saved.novelty import Novelty
from firedamp.svm.one_vs_one import Machine
from firedamp.tables.columns import Column
from firedamp.tables.encoder import Encoder
from firedamp.tables.grades import Grades
from firedamp.transformer.architecture import Architecture
from firedamp.transformer.trained import TrainedNetwork

_SHARE = Scalar(float, least=0, most=1)
_NETWORK_SIZE = Scalar(int, least=1, most=100_000)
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


def _scaling(axis: str) -> Record:
    return Record(Scaling, {"knots": Array([axis, KNOTS]), "levels": Array([axis, KNOTS]), "slope": Array([axis])})


_SCALING = _scaling("kept")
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
_ARCHITECTURE = Record(
    Architecture,
    {
        **dict.fromkeys(
            ["columns", "outputs", "num_heads", "key_dim", "units_fc1", "d_model", "layers"], _NETWORK_SIZE
        ),
        **dict.fromkeys(["waves", "bypass"], Scalar(int, least=0, most=100_000)),
    },
    rules={"has no token that attends": lambda architecture, _: architecture.bypass < architecture.columns},
)


def _has_its_parameters(network: TrainedNetwork, sizes: Sizes) -> bool:
    architecture = network.architecture
    expected = {name: parameter.shape for name, parameter in architecture.parameters().items()}
    fits_the_model = (architecture.columns, architecture.outputs) == (sizes["tokens"], sizes["outputs"])
    return fits_the_model and {name: array.shape for name, array in network.params.items()} == expected


def _has_every_pair(machine: Machine, sizes: Sizes) -> bool:
    classes, starts = sizes["outputs"], machine.class_starts
    counts_vectors = starts[0] == 0 and starts[-1] == len(machine.vectors) and (np.diff(starts) >= 0).all()
    shape = len(starts), len(machine.coefficients), len(machine.intercepts)
    return classes > 1 and bool(counts_vectors) and shape == (classes + 1, classes - 1, classes * (classes - 1) // 2)


def _feeds_its_head(hybrid: Hybrid, sizes: Sizes) -> bool:
    raw = len(hybrid.raw_weights)
    return bool(hybrid.networks) and raw in (0, sizes["kept"]) and sizes["features"] == sizes["outputs"] + raw


_NETWORK = Record(
    TrainedNetwork,
    {"architecture": _ARCHITECTURE, "parameters": ByName(Array(None, np.float32))},
    attributes={"parameters": "params"},
    rules={"has weights of other shapes than its architecture": _has_its_parameters},
)
_SVM = Record(
    Machine,
    {
        "gamma": POSITIVE,
        "vectors": Array(["vectors", "features"]),
        "class_starts": Array(["class_starts"], np.int64),
        "coefficients": Array(["other_classes", "vectors"]),
        "intercepts": Array(["pairs"]),
        "slopes": Array(["pairs"]),
    },
    rules={"does not have a machine for each pair of grades": _has_every_pair},
)
_LSSVM = Record(
    Regression,
    {
        "gamma": POSITIVE,
        "centres": Array(["vectors", "features"]),
        "coefficients": Array(["outputs", "vectors"]),
        "intercepts": Array([1]),
    },
)
_HYBRID = Record(
    Hybrid,
    {
        "unweighting": Array(["outputs"], least=1e-300),
        "scaling": _SCALING,
        "tokens": Array(["tokens"], np.int64, below="kept"),
        "raw_weights": Array(["raw_weights"]),
        "networks": ListOf(_NETWORK),
        "learned_weight": POSITIVE,
        "head": OneOf({"svm": _SVM, "lssvm": _LSSVM}),
        "network_share": _SHARE,
    },
    attributes={"head": "machine"},
    rules={"has a head of another width": _feeds_its_head},
)
_BLEND = Record(
    Blend,
    {
        "kept": Array(["kept"], np.int64, below="inputs"),
        "trend": Maybe(_TREND),
        "kernel_machine": Maybe(_KERNEL_MACHINE),
        "hybrid": Maybe(_HYBRID),
        "hybrid_share": _SHARE,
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
        "far_below": Array(["columns"]),
        "far_above": Array(["columns"]),
        "least_positive": Array(["columns"], least=0),
        "used": Array(["columns"], np.bool_),
        "main": Array(["columns"], np.bool_),
        "usually_missing": Array(["columns"], np.bool_),
        "dangerous_side": Array(["columns"], np.int64),
    },
)
_NOVELTY = Record(
    Novelty,
    {
        "columns": Array(["measured"], np.int64, below="columns"),
        "labels": Array(["measured"], gaps=True),
        "scaling": _scaling("measured"),
        "precision": Array(["measured", "measured"]),
        "reference": Array(["reference", "measured"]),
        "thresholds": Array([2], least=1e-9),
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
        "novelty": Maybe(_NOVELTY),
        "limits": Maybe(_LIMITS),
        "errors": Maybe(Array(["errors"], least=0)),
        "background": Array(["background", "columns"], gaps=True),
        "indicators": ByName(_NAMES),
        "simulated": FLAG,
        "fit_for_use": FLAG,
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
