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


def _places(key: Any, size: int) -> np.ndarray:
    if isinstance(key, str):
        raise IndexError(f"Rows go by position. For a player, write explanation[:, {key!r}].")
    return np.atleast_1d(np.arange(size)[key])


@dataclass(frozen=True)
class Explanation:
    """Shapley values, as ``shap_values`` returns them.

    A player is a column or a group of columns. For each row, ``base_values`` plus the sum of ``values`` over players is
    the explained output.

    ``explanation[rows]`` and ``explanation[rows, players]`` select by position, slice, list or mask, and players also
    by name. Both axes are always kept, so that the plots take the result. With players left out, the sum falls short.

    Attributes
    ----------
    values : ndarray of shape (rows, players) or (rows, players, outputs)
        Each player's effect.
    standard_errors : ndarray of the same shape
        From sampling coalitions, and zero on an exact route.
    base_values : ndarray of shape (rows,) or (rows, outputs)
        The background's mean output.
    data : ndarray of shape (rows, players)
        Each player's reading, the mean for a group, and NaN for text.
    feature_names, output_names : list of str
        The names of the players and of the outputs.
    method : {"polynomial", "enumeration", "sampling"}
        The route that ran. The first two are exact.
    output : str
        What is explained: the name of the model's method, ``"function"``, or ``"mean_pairwise_decision"``, a
        class's mean one-against-one decision value.

    Examples
    --------
    >>> explanation = shap_values(lambda X: X * [2, 3], [[5, 5]], [[1, 1]]).for_output(1)
    >>> explanation.base_values.tolist(), explanation.values.round(9).tolist()
    ([3.0], [[0.0, 12.0]])
    >>> explanation[0, -1].values.round(9).tolist()
    [[12.0]]
    """

    values: np.ndarray
    standard_errors: np.ndarray
    base_values: np.ndarray
    data: np.ndarray
    feature_names: list[str]
    output_names: list[str]
    method: str
    output: str

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, key: Any) -> "Explanation":
        parts = key if isinstance(key, tuple) else (key, slice(None))
        if len(parts) != 2:
            raise IndexError("Index an explanation as [rows] or [rows, players], and pick an output with for_output.")
        rows, players = _places(parts[0], len(self)), _places(self._by_position(parts[1]), len(self.feature_names))
        cells = np.ix_(rows, players)
        return replace(
            self,
            values=self.values[cells],
            standard_errors=self.standard_errors[cells],
            base_values=self.base_values[rows],
            data=self.data[cells],
            feature_names=[self.feature_names[player] for player in players],
        )

    def _by_position(self, players: Any) -> Any:
        if not isinstance(players, str):
            return [self._by_position(one) for one in players] if np.iterable(players) else players
        if players not in self.feature_names:
            raise KeyError(f"There is no player {players!r}; there are {self.feature_names}.")
        return self.feature_names.index(players)

    def for_output(self, output: Any = None) -> "Explanation":
        """Select one output.

        Parameters
        ----------
        output : str or label, optional
            Its name or class; by default the last.

        Returns
        -------
        Explanation
            With ``values`` of shape (rows, players).
        """
        names = self.output_names
        if output is not None and str(output) not in names:
            raise ValueError(f"There is no output {output!r}; there are {names}.")
        if self.values.ndim == 2:
            return self
        k = -1 if output is None else names.index(str(output))
        values, errors, bases = self.values[..., k], self.standard_errors[..., k], self.base_values[..., k]
        return replace(self, values=values, standard_errors=errors, base_values=bases, output_names=[names[k]])

    def to_shap(self) -> Any:
        """Convert to the ``shap`` library's type, for its plots. It must be installed.

        Returns
        -------
        shap.Explanation
            With the same values and names.
        """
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
    """Compute interventional Shapley values: what each player adds, in turn, to a background row.

    A player is a column or a group of columns. For d players, and v(S) the background's mean output once the players
    in S take the row's own values::

        phi_j = sum over S without j of |S|! (d - |S| - 1)! / d! (v(S + j) - v(S))

    Columns are matched by name wherever the model or a table has names.

    Parameters
    ----------
    model : estimator, loaded model or callable
        A function is given DataFrames if ``X`` has names, and otherwise 2-D arrays.
    X : DataFrame or array-like
        The rows to explain. One row may also be a Series or a dict.
    background : DataFrame, array-like or None
        The rows to compare with. For a loaded model, ``None`` is those that it carries.
    method : {"auto", "exact", "enumerate", "kernel"}, default "auto"
        ``"exact"`` takes polynomial time for a kernel machine's own output, and enumerates for any other, up to
        20 players. ``"enumerate"`` always does. ``"kernel"`` is kernel SHAP, exact once ``max_evals`` covers
        every coalition. ``"auto"`` samples only if nothing exact is within budget. All explain the same output.
    max_evals : int, optional
        Coalitions for each row, each evaluated against every background row. By default up to 13 players are
        enumerated, and past that 2,048 coalitions are sampled.
    groups : dict or list of lists, optional
        ``{name: columns}``, or lists of columns, by name or position. Each group counts as one player.
    seed : int, default 0
        For the sampled coalitions and background rows.
    output : str, optional
        A method of the model to explain, such as ``"predict_proba"``. By default it is a kernel machine's
        decision value, any other classifier's probabilities, or a regressor's prediction.
    max_background : int, optional
        Draw this many background rows.

    Returns
    -------
    Explanation
        The values, and which route and output they are of.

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
