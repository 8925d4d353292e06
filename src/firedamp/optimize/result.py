"""What every optimisation returns."""

import enum
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

if TYPE_CHECKING:
    import pandas as pd


class Status(enum.IntEnum):
    """Why a run ended. ``Result.message`` says it in words.

    Attributes
    ----------
    BUDGET_SPENT
        The budget ran out before restarts agreed.
    TARGET_REACHED, TARGET_MISSED
        Whether a value reached ``target`` within the budget.
    INFEASIBLE
        No point met the constraints.
    NO_FINITE_VALUE
        Every evaluation failed.
    BAD_BOUNDS
        Traced bounds, which cannot be refused in advance, were not finite or were out of order.
    CONVERGED
        Independent restarts kept reaching one value.
    EXHAUSTED
        Every point of a discrete space was tried.
    ONLY_NOISE_LEFT
        A fit is exact, or has only significant parameters and leaves only noise.
    STOPPED
        The caller ended the run early.

    Examples
    --------
    >>> from firedamp.optimize import search
    >>> Status(search(sum, [(0, 1)], method="random", iterations=2).status).name
    'BUDGET_SPENT'
    """

    BUDGET_SPENT = 0
    TARGET_REACHED = 1
    TARGET_MISSED = 2
    INFEASIBLE = 3
    NO_FINITE_VALUE = 4
    BAD_BOUNDS = 5
    CONVERGED = 6
    EXHAUSTED = 7
    ONLY_NOISE_LEFT = 8
    STOPPED = 9


_MESSAGES = {
    Status.BUDGET_SPENT: "The budget was spent. No restarts confirmed x, so a larger one may find better.",
    Status.TARGET_REACHED: "The target was reached.",
    Status.TARGET_MISSED: "The run ended before the target was reached.",
    Status.INFEASIBLE: "No point met the constraints; x violates them least.",
    Status.NO_FINITE_VALUE: "Every evaluation failed, or gave NaN or infinity.",
    Status.BAD_BOUNDS: "The bounds were not finite, or a lower bound was above its upper bound.",
    Status.CONVERGED: "Converged: independent restarts kept reaching the same value.",
    Status.EXHAUSTED: "Converged: every point of the space was tried.",
    Status.ONLY_NOISE_LEFT: "Converged: the fit is exact, or has only significant parameters and leaves only noise.",
    Status.STOPPED: "The run was stopped early; x is the best so far.",
}


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Result:
    """The best point found, and how the run went.

    From ``minimize_batch`` or ``vmap``, each field has a leading axis of runs.

    Attributes
    ----------
    x : ndarray, dict or other pytree
        The best point, in the form that the function is given.
    fun : float
        Its value, in the function's own sign; NaN if no evaluation was finite.
    nfev : int
        Evaluations of the function. One that also gives its derivatives counts once.
    nit : int
        Iterations after the starting population. For "aft+", one is a population's worth of evaluations.
    history : ndarray
        ``fun`` after the starting population and after each planned iteration.
    failures : int
        Proposals whose value was NaN or infinite, or whose call raised.
    status : Status
        Why the run ended; ``success``, ``converged`` and ``message`` follow from it.
    violation : float
        The most by which ``x`` breaks a constraint; 0 where there are none.
    stderr : like ``x``, or None
        From ``least_squares``, the standard error of each parameter.

    Examples
    --------
    >>> from firedamp.optimize import search
    >>> result = search(sum, [(0, 1)], method="random", iterations=2)
    >>> result.nfev, len(result.trials), bool(result.success), bool(result.converged)
    (90, 90, True, False)
    """

    x: Any
    fun: Any
    nfev: Any
    nit: Any
    history: Any
    failures: Any
    status: Any
    violation: Any = 0.0
    stderr: Any = None
    _trials: Any = field(default=None, repr=False)

    @property
    def success(self) -> Any:
        """Whether ``x`` is feasible, has a finite value and meets any target."""
        return (self.status <= Status.TARGET_REACHED.value) | (self.status >= Status.CONVERGED.value)

    @property
    def converged(self) -> Any:
        """Whether the run ended because its answer was settled, as by independent restarts that agreed on it."""
        return (self.status >= Status.CONVERGED.value) & (self.status != Status.STOPPED.value)

    @property
    def message(self) -> Any:
        """The status in words, or a list of them for a batch."""
        return np.array([_MESSAGES[status] for status in Status])[np.asarray(self.status)].tolist()

    @property
    def records(self) -> list[dict[str, Any]]:
        """From ``search``, a dict per proposal in the box: iteration, parameters, value, cached, error."""
        return [] if self._trials is None else self._trials.rows()

    @property
    def trials(self) -> "pd.DataFrame":
        """``records`` as a pandas DataFrame."""
        try:
            import pandas as pd
        except ImportError as error:
            raise ImportError("Result.trials needs pandas. Result.records has the same rows without it.") from error
        return pd.DataFrame(self.records)
