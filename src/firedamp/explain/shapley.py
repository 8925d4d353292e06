"""Choose a route to Shapley values, and say which ran."""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from firedamp import _validation as check
from firedamp.explain import enumeration, sampling
from firedamp.explain.coded import CodedModel, Function, coded_model, outputs_of
from firedamp.explain.players import Players
from firedamp.explain.structure import Structure

METHODS = ("auto", "exact", "enumerate", "kernel")
_DEFAULT_ENUMERATED = 2**13
_DEFAULT_SAMPLED = 2048


@dataclass(frozen=True)
class Explanation:
    """For each row, ``base_values`` plus the sum of ``values`` over players is the explained output.

    Attributes
    ----------
    values, standard_errors : (row, player), or (row, player, output) for several outputs. Errors are
        those of sampling coalitions, and zero on an exact route.
    base_values : (row,) or (row, output); the background's mean output.
    data : (row, player); each player's value, the mean for a group, and NaN for text.
    method : the route that ran: ``"polynomial"`` or ``"enumeration"``, both exact, or ``"sampling"``.
    output : what is explained: the name of the model's method, ``"function"``, or
        ``"mean_pairwise_decision"``, a class's mean one-against-one decision value.
    """

    values: np.ndarray
    standard_errors: np.ndarray
    base_values: np.ndarray
    data: np.ndarray
    feature_names: list[str]
    output_names: list[str]
    method: str
    output: str

    def for_output(self, output: Any = None) -> "Explanation":
        """One output, by its name or class; by default the last."""
        names = self.output_names
        if output is not None and str(output) not in names:
            raise ValueError(f"There is no output {output!r}; there are {names}.")
        if self.values.ndim == 2:
            return self
        k = -1 if output is None else names.index(str(output))
        values, errors, bases = self.values[..., k], self.standard_errors[..., k], self.base_values[..., k]
        return replace(self, values=values, standard_errors=errors, base_values=bases, output_names=[names[k]])

    def to_shap(self) -> Any:
        """A ``shap.Explanation``, for that library's plots. It must be installed."""
        import shap

        names = self.output_names if self.values.ndim == 3 else None
        return shap.Explanation(
            self.values, self.base_values, self.data, feature_names=self.feature_names, output_names=names
        )


def _function(model: Any, coded: CodedModel, output: str | None, is_structure: bool) -> Function:
    """Return the explained output as a function of coded rows."""

    def from_structure(rows: np.ndarray) -> np.ndarray:
        # No method of the model gives a class's mean decision value.
        return cast(Structure, coded.structure(rows, rows[:1])).outputs()

    if is_structure:
        return from_structure
    return coded.outputs if output in (None, coded.output) else outputs_of(model, str(output), coded.tables)


def shap_values(
    model: Any,
    X: Any,
    background: Any,
    *,
    method: str = "auto",
    max_evals: int | None = None,
    groups: Any = None,
    seed: int = 0,
    output: str | None = None,
    max_background: int | None = None,
) -> Explanation:
    """Interventional Shapley values: what each player adds, in turn, to a background row.

    Parameters
    ----------
    model : a fitted estimator, a loaded model, or a function of a 2-D array.
    method : ``"exact"`` takes polynomial time for a kernel machine's own output, and enumerates for any
        other, up to 20 players. ``"enumerate"`` always does. ``"kernel"`` is kernel SHAP, exact once
        ``max_evals`` covers every coalition. ``"auto"`` samples only if nothing exact is within budget.
    max_evals : coalitions for each row, each evaluated against every background row. By default up to
        13 players are enumerated, and past that 2,048 coalitions are sampled.
    groups : ``{name: columns}`` or a list of lists; those columns count as one player.
    output : a method of the model to explain, such as ``"predict_proba"``. By default it is a kernel
        machine's decision value, any other classifier's probabilities, or a regressor's prediction.
    max_background : draw this many background rows, by ``seed``.

    Examples
    --------
    >>> shap_values(lambda X: X[:, 0] * X[:, 1] + X[:, 2], [[1, 1, 3]], [[0, 0, 0]]).values.round(9)
    array([[0.5, 0.5, 3. ]])
    """
    if method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}, not {method!r}.")
    coded, rng = coded_model(model, X, background), np.random.default_rng(seed)
    (points, background), players = coded.tables.arrays, Players.of(groups, coded.tables.names)
    if max_background is not None and len(background) > check.count("max_background", max_background):
        background = background[rng.choice(len(background), max_background, replace=False)]
    if max_evals is not None:
        check.count("max_evals", max_evals, sampling.least_evals(len(players)))

    structure = coded.structure(points, background)
    if structure is not None and output not in (None, structure.output):
        structure = None
    errors = None
    if structure is not None and method in ("auto", "exact"):
        route, base, values = "polynomial", structure.base_value(), structure.shapley(players)
    else:
        function = _function(model, coded, output, structure is not None)
        background_outputs = function(background)
        base = background_outputs.mean(axis=0)
        affordable = 2 ** len(players) <= min(max_evals or _DEFAULT_ENUMERATED, 2**enumeration.MAX_PLAYERS)
        if affordable or method in ("exact", "enumerate"):
            route, values = "enumeration", enumeration.shapley(function, points, background, players, base)
        else:
            route, budget = "sampling", max_evals or max(_DEFAULT_SAMPLED, 8 * len(players))
            values, errors = sampling.shapley(function, points, background, players, background_outputs, budget, rng)

    if structure is not None:
        output, names = structure.output, structure.output_names
    else:
        classes = getattr(model, "classes_", ())
        output, names = (
            output or coded.output,
            list(map(str, classes if len(classes) == len(base) else range(len(base)))),
        )
    errors, bases = np.zeros_like(values) if errors is None else errors, np.tile(base, (len(points), 1))
    if len(base) == 1:
        values, errors, bases = values[..., 0], errors[..., 0], bases[..., 0]
    return Explanation(values, errors, bases, coded.tables.player_values(players), players.names, names, route, output)
