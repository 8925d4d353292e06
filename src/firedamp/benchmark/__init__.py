"""Optimisers compared over repeated runs, with the tables and figures that a paper needs."""

from firedamp.benchmark.comparison import Comparison
from firedamp.benchmark.experiment import compare
from firedamp.benchmark.problem import Problem
from firedamp.benchmark.suites import bbob, classic

__all__ = ["Comparison", "Problem", "bbob", "classic", "compare"]
