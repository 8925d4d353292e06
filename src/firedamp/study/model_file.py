"""The types that a model file may hold. Their names and fields are the format: see docs/model-file.md."""

from collections.abc import Callable
from typing import Any

from firedamp import store
from firedamp._files import PathLike
from firedamp.errors import InputError
from firedamp.limits.rules import Limits, Rule
from firedamp.models.blend import Blend
from firedamp.models.decision import Decision
from firedamp.models.hybrid.model import Hybrid, Inputs
from firedamp.models.kernel.machine import Expansion, KernelMachine
from firedamp.models.scaling import Scaling
from firedamp.models.trend import Trend
from firedamp.saved.networks_v1 import networks_from_v1
from firedamp.study.guard import Guard
from firedamp.study.predictor import Predictor
from firedamp.study.table_model import TableModel
from firedamp.svm import LSSVR, SVC
from firedamp.svm.one_vs_one import Machine
from firedamp.tables.columns import Column
from firedamp.tables.encoder import Encoder
from firedamp.tables.grades import Grades
from firedamp.transformer.architecture import Architecture
from firedamp.transformer.trained import TrainedNetwork


def _made_by(function: Callable[..., Any]) -> type:
    """A stand-in for a type of version 1, whose stored fields ``function`` turns into today's object."""
    return type("Migrated", (tuple,), {"__new__": lambda _, **fields: function(**fields)})


def _blend_v1(unweighting: Any, hybrid: dict[str, Any] | None, **fields: Any) -> Blend:
    return Blend(hybrid=None if hybrid is None else Hybrid(**hybrid, unweighting=unweighting), **fields)


FILE_NAME = "model.firedamp"
TYPES: dict[str, type] = {
    "architecture": Architecture,
    "blend": _made_by(_blend_v1),
    "blend_2": Blend,
    "column": Column,
    "decision": Decision,
    "encoder": Encoder,
    "expansion": Expansion,
    "grades": Grades,
    "guard": Guard,
    "hybrid": _made_by(dict),
    "hybrid_2": Hybrid,
    "hybrid_inputs": Inputs,
    "kernel_machine": KernelMachine,
    "limit_rule": Rule,
    "limits": Limits,
    "lssvr": LSSVR,
    "network_weights": _made_by(dict),
    "networks": _made_by(networks_from_v1),
    "predictor": Predictor,
    "scaling": Scaling,
    "svc": SVC,
    "svc_machine": Machine,
    "table_model": TableModel,
    "trained_network": TrainedNetwork,
    "trend": Trend,
}


def write(path: PathLike, model: TableModel) -> None:
    store.write(path, model, TYPES)


def load(path: PathLike) -> TableModel:
    """Open a model that ``firedamp classify`` or ``firedamp regress`` saved. No code in the file is run."""
    model = store.read(path, TYPES)
    if not isinstance(model, TableModel):
        raise InputError(f"{path} is not a firedamp model.")
    return model
