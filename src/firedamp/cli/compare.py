"""The command that compares optimisers."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from firedamp.cli import arguments as take
from firedamp.cli import terminal
from firedamp.cli.cluster import cluster
from firedamp.errors import InputError


def compare(
    table: Annotated[
        Path | None, Argument(metavar="[TABLE]", help="Compare on this table's Transformer-SVM search.")
    ] = None,
    target: Annotated[str | None, Option(metavar="COL", help="The table's column of grades.")] = None,
    out: take.Folder = Path("firedamp-compare"),
    methods: Annotated[str | None, Option(metavar="A,B", help="By default all of them.")] = None,
    functions: Annotated[str | None, Option(metavar="A,B", help="Test functions; by default all six.")] = None,
    dimension: Annotated[
        int, Option("--dimension", "--dim", min=2, max=1000, metavar="D", help="Of the test functions.")
    ] = 10,
    runs: Annotated[int, Option(min=2, max=10_000, metavar="N", help="For each method and problem.")] = 10,
    population: take.Population = None,
    iterations: take.Iterations = None,
    seed: take.Seed = 0,
    ignore: take.Ignore = None,
    scheduler: take.Scheduler = None,
    sheet: take.Sheet = None,
    encoding: take.Encoding = None,
    decimal: take.Decimal = None,
) -> None:
    """Run optimisers side by side at equal evaluations: 30 x 350 on test functions, or 10 x 5 on a table."""
    from firedamp.benchmark import comparison
    from firedamp.report import summary
    from firedamp.study.options import Options
    from firedamp.tables.reader import TableFile

    if (table is None) != (target is None) or (table and functions):
        raise InputError("Give either a TABLE and its --target, or --functions.")
    budget = comparison.Budget.of(take.listed(methods or ""), runs, population, iterations, seed, table is not None)
    with cluster(scheduler) as executor, terminal.progress() as update:
        if table is not None and target is not None:
            source = TableFile(table, sheet, encoding, decimal)
            options = Options(source, target, classifies=True, seed=seed, ignore=ignore or [])
            results = comparison.on_table(options, budget, out, executor, update)
        else:
            results = comparison.on_functions(take.listed(functions or ""), dimension, budget, out, executor, update)
    terminal.show(*summary.of_comparison(results), f"Wrote {', '.join(comparison.FILES)} in {out}")
