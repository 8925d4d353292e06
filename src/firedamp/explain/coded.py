"""Any model as functions of arrays of numbers, which is all that the explainers work on."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from firedamp.explain.players import Tables
from firedamp.explain.structure import Structure, recognise

Function = Callable[[np.ndarray], np.ndarray]

_USUAL_OUTPUTS = ("predict_proba", "decision_function", "predict")


class CodedModel(NamedTuple):
    """A model with its tables. The functions take rows that are coded as ``tables.arrays`` are.

    ``outputs`` gives (row, output), and ``output`` is the name of the model's method that it stands for.
    ``predictions`` gives a label or a value for each row. ``structure`` takes the rows to explain and the background,
    and gives the model's kernel expansions, or ``None`` if it is more than those.
    """

    tables: Tables
    output: str
    outputs: Function
    predictions: Function
    structure: Callable[[np.ndarray, np.ndarray], Structure | None]


@runtime_checkable
class Explainable(Protocol):
    """A model that reads its own tables, or knows its own kernel expansions."""

    def _coded_model(self, *tables: Any) -> CodedModel: ...


def coded_model(model: Any, *tables: Any) -> CodedModel:
    return model._coded_model(*tables) if isinstance(model, Explainable) else from_outside(model, *tables)


def from_outside(model: Any, *given: Any) -> CodedModel:
    """Code a function, or an estimator by its public methods."""
    tables = Tables.read(model, *given)
    output = next((name for name in _USUAL_OUTPUTS if hasattr(model, name)), "function")
    return CodedModel(
        tables,
        output,
        outputs_of(model, output, tables),
        lambda rows: np.asarray(getattr(model, "predict", model)(tables.restore(rows))),
        lambda points, background: recognise(model, tables.restore(points), tables.restore(background)),
    )


def outputs_of(model: Any, output: str, tables: Tables) -> Function:
    """Return the model's method named ``output``, or for ``"function"`` the model itself, on coded rows."""

    def outputs(rows: np.ndarray) -> np.ndarray:
        call = model if output == "function" else getattr(model, output, None)
        if not callable(call):
            wanted = "predict" if output == "function" else output
            raise TypeError(f"model must be a function or a fitted estimator with {wanted}.")
        answers = np.asarray(call(tables.restore(rows)), np.float64)
        if answers.ndim not in (1, 2) or len(answers) != len(rows) or not np.isfinite(answers).all():
            raise ValueError(
                f"The model must give finite numbers for each row; {len(rows)} gave shape {answers.shape}."
            )
        return np.ascontiguousarray(answers.reshape(len(rows), -1))

    return outputs
