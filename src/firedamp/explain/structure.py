"""Recognise models whose output is a sum of kernel expansions, which can be explained exactly and fast."""

from typing import Any, NamedTuple

import numpy as np
from sklearn import preprocessing, svm
from sklearn.pipeline import Pipeline

from firedamp.explain import product_kernel
from firedamp.explain.players import Players
from firedamp.explain.product_kernel import Term
from firedamp.svm import LSSVC, LSSVR, LSSVRCV, SVC, SVCCV, rbf, votes

_COLUMNWISE = (
    preprocessing.StandardScaler,
    preprocessing.MinMaxScaler,
    preprocessing.MaxAbsScaler,
    preprocessing.RobustScaler,
)


class Linear(NamedTuple):
    """A part of the output that is a sum over ``columns`` of the table. ``changes`` is (row, one of those)."""

    columns: np.ndarray
    changes: np.ndarray


class Structure(NamedTuple):
    """The output is the ``terms`` plus ``intercepts``, plus the changes from the background in ``linear``.

    A term's ``player_of`` names columns of the table here.
    """

    terms: list[Term]
    intercepts: np.ndarray
    output: str
    output_names: list[str]
    linear: Linear | None = None

    def shapley(self, players: Players) -> np.ndarray:
        terms = (term._replace(player_of=players.of_column[term.player_of]) for term in self.terms)
        values = np.add.reduce([product_kernel.shapley(term, len(players)) for term in terms])
        if self.linear is not None:
            np.add.at(values[..., 0].T, players.of_column[self.linear.columns], self.linear.changes.T)
        return values

    def outputs(self) -> np.ndarray:
        """Return the output for each row to explain, shaped (row, output)."""
        outputs = self.intercepts + sum(_expansion(term, term.points) for term in self.terms)
        return outputs if self.linear is None else outputs + self.linear.changes.sum(axis=1, keepdims=True)

    def base_value(self) -> np.ndarray:
        return self.intercepts + np.sum([_expansion(term, term.background) for term in self.terms], axis=0).mean(axis=0)


def _expansion(term: Term, rows: np.ndarray) -> np.ndarray:
    return rbf.expansion(rows, rbf.pack(term.centres), term.gamma, term.coefficients, None, term.laplacian)


def recognise(model: Any, points: Any, background: Any) -> Structure | None:
    """Return the structure of an RBF machine, ours or scikit-learn's, alone or after scalers."""
    if isinstance(model, Pipeline):
        if not all(isinstance(step, _COLUMNWISE) for _, step in model.steps[:-1]):
            return None
        for _, step in model.steps[:-1]:
            points, background = step.transform(points), step.transform(background)
        model = model[-1]

    if isinstance(model, LSSVR | LSSVRCV | LSSVC):
        centres, gamma = model.support_vectors_, model.gamma_
        coefficients, intercepts, output, names = model.dual_coef_, model.intercept_, "predict", ["y"]
        if isinstance(model, LSSVC):  # two classes have one output, which is the second's
            output, names = "decision_function", list(model.classes_[-len(intercepts) :])
    elif isinstance(model, SVC | SVCCV):
        machine = model.machine_
        centres, gamma = machine.vectors, machine.gamma
        coefficients, intercepts, output, names = _from_pairs(
            model, machine.coefficients, machine.intercepts, machine.class_starts
        )
    elif isinstance(model, svm.SVR | svm.NuSVR | svm.SVC | svm.NuSVC) and model.kernel == "rbf" and not model._sparse:
        centres, gamma = model.support_vectors_, model._gamma
        coefficients, intercepts, output, names = model.dual_coef_, model.intercept_, "predict", ["y"]
        if hasattr(model, "classes_"):
            sign = -1 if len(model.classes_) == 2 else 1  # scikit-learn flips libsvm's sign for two classes
            starts = np.cumsum([0, *model.n_support_])
            coefficients, intercepts, output, names = _from_pairs(model, sign * coefficients, sign * intercepts, starts)
    else:
        return None
    points, background = np.asarray(points, np.float64), np.asarray(background, np.float64)
    if points.shape[1] != centres.shape[1]:
        raise ValueError(f"X has {points.shape[1]} columns, but the model was fitted on {centres.shape[1]}.")
    if not np.isfinite(points).all() or not np.isfinite(background).all():
        raise ValueError("A kernel machine cannot explain rows with missing or infinite values.")
    term = Term(points, background, np.arange(centres.shape[1]), centres, coefficients, gamma)
    return Structure([term], intercepts, output, list(map(str, names)))


def _from_pairs(
    model: Any, coefficients: np.ndarray, intercepts: np.ndarray, starts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, str, Any]:
    """Votes are not linear in the kernel, so a class's output is its mean decision value against the others."""
    classes = model.classes_
    if len(classes) == 2:
        return -coefficients, -intercepts, "decision_function", classes[1:]
    first, second = np.triu_indices(len(classes), 1)
    if model.decision_function_shape == "ovo":
        mixing, output = np.eye(len(first)), "decision_function"
        names: Any = [f"{classes[one]} against {classes[other]}" for one, other in zip(first, second, strict=True)]
    else:
        each = np.arange(len(classes))[:, None]
        mixing = (1.0 * (each == first) - (each == second)) / (len(classes) - 1)
        output, names = "mean_pairwise_decision", classes
    mixed = [
        mixing[:, votes.pairs_with(own, len(classes))] @ coefficients[:, starts[own] : starts[own + 1]]
        for own in range(len(classes))
    ]
    return np.hstack(mixed), mixing @ intercepts, output, names
