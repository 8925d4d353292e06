"""The algorithms, one to a file, and their names."""

from dataclasses import dataclass
from typing import Any

import jax

from firedamp.optimize.algorithm import Algorithm
from firedamp.optimize.methods.aft import AFT
from firedamp.optimize.methods.aft_plus import AFTPlus
from firedamp.optimize.methods.cheetah import Cheetah
from firedamp.optimize.methods.cmaes import CMAES
from firedamp.optimize.methods.cuckoo import Cuckoo
from firedamp.optimize.methods.de import DE
from firedamp.optimize.methods.noisy import NoisySchedule
from firedamp.optimize.methods.pso import PSO
from firedamp.optimize.methods.random_search import RandomSearch
from firedamp.optimize.methods.schedule import Schedule
from firedamp.optimize.methods.sparrow import Sparrow
from firedamp.optimize.single_algorithm import SingleAlgorithm
from firedamp.optimize.strategy import Strategy, Traits

Method = AFTPlus | Algorithm

# What ``method=`` takes by name. Each one's docstring has its equations.
METHODS: dict[str, Method] = {
    "aft+": AFTPlus(),
    "aft": AFT(),
    "pso": PSO(),
    "cmaes": CMAES(),
    "de": DE(),
    "sparrow": Sparrow(),
    "cheetah": Cheetah(),
    "cuckoo": Cuckoo(),
    "random": RandomSearch(),
}


@jax.tree_util.register_static
@dataclass(frozen=True)
class _Static:
    """Carries an algorithm that is no pytree through jit."""

    algorithm: Algorithm

    def __getattr__(self, name: str) -> Any:
        if name not in ("init", "ask", "tell"):
            raise AttributeError(name)
        return getattr(self.algorithm, name)


def resolve(method: str | Method) -> Method:
    if isinstance(method, str) and method in METHODS:
        return METHODS[method]
    if isinstance(method, type) or not isinstance(method, AFTPlus | Algorithm):
        raise ValueError(
            f"Unknown method {method!r}. Choose from {', '.join(METHODS)}, or pass an object with init, ask and tell."
        )
    return method


def as_pytree(method: Any) -> Any:
    return _Static(method) if jax.tree_util.all_leaves([method]) else method


def strategy_for(method: Method, traits: Traits) -> Strategy:
    if not isinstance(method, AFTPlus):
        return SingleAlgorithm(as_pytree(method), traits)
    return NoisySchedule(traits) if traits.noisy else Schedule(method, traits)
