"""What ``firedamp compare`` does with its options."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from firedamp._files import protect_inputs
from firedamp.benchmark import named
from firedamp.benchmark.comparison import FORMATS, Comparison, file_names
from firedamp.benchmark.experiment import USUAL_POPULATION, compare
from firedamp.benchmark.schedule import OnProgress
from firedamp.errors import InputError

if TYPE_CHECKING:
    from firedamp.study.options import Options

_USUAL_ITERATIONS = 350
# On a table each evaluation trains a network.
_TABLE_POPULATION, _TABLE_ITERATIONS = 10, 5


@dataclass(frozen=True)
class Request:
    """With a ``table``, its search is the only problem."""

    methods: list[str]
    functions: list[str]
    table: "Options | None"
    dimension: int
    bounds: list[str]
    runs: int
    population: int | None
    iterations: int | None
    max_evals: int | None
    seed: int
    formats: list[str]
    out: Path

    @property
    def files(self) -> list[str]:
        return file_names(self.formats)

    @property
    def simulated(self) -> bool:
        return self.table is not None and self.table.is_simulated


def _compare(request: Request, **options: Any) -> Comparison:
    methods, iterations = named.methods(request.methods), request.iterations
    if request.max_evals is not None and (iterations is not None or request.table is not None):
        raise InputError("--max-evals is for test functions, in place of --iterations.")
    if request.table is not None:
        from firedamp.benchmark.on_table import compare_on_table

        population = request.population or _TABLE_POPULATION
        iterations = _TABLE_ITERATIONS if iterations is None else iterations
        return compare_on_table(methods, request.table, population=population, iterations=iterations, **options)
    generations = 1 + (_USUAL_ITERATIONS if iterations is None else iterations)
    return compare(
        methods,
        named.problems(request.functions, request.dimension, request.bounds),
        max_evals=request.max_evals or (request.population or USUAL_POPULATION) * generations,
        population=request.population,
        seed=request.seed,
        **options,
    )


def run(request: Request, executor: Any, progress: OnProgress) -> Comparison:
    """Compare, resuming from the output folder's checkpoint, and write the files."""
    inputs = [] if request.table is None else [request.table.table.path]
    protect_inputs([request.out / name for name in {*request.files, *file_names(FORMATS)}], inputs)
    checkpoint = request.out / "checkpoint"
    comparison = _compare(request, runs=request.runs, checkpoint=checkpoint, executor=executor, progress=progress)
    comparison.save(request.out, request.formats)
    return comparison
