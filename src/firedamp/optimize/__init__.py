"""Global optimisers in pure JAX. Importing this loads no other numerical library."""

from firedamp.optimize.algorithm import Algorithm, Context, Generation
from firedamp.optimize.batch import least_squares_batch, minimize_batch
from firedamp.optimize.blackbox import Progress, search
from firedamp.optimize.checkpoint import CheckpointError
from firedamp.optimize.methods import METHODS
from firedamp.optimize.methods.aft_plus import AFTPlus
from firedamp.optimize.optimizer import Optimizer
from firedamp.optimize.result import Result, Status
from firedamp.optimize.scipy_adapter import scipy_method
from firedamp.optimize.single import least_squares, minimize
from firedamp.optimize.space import Choice, Float, Int

__all__ = [
    "METHODS",
    "AFTPlus",
    "Algorithm",
    "CheckpointError",
    "Choice",
    "Context",
    "Float",
    "Generation",
    "Int",
    "Optimizer",
    "Progress",
    "Result",
    "Status",
    "least_squares",
    "least_squares_batch",
    "minimize",
    "minimize_batch",
    "scipy_method",
    "search",
]
