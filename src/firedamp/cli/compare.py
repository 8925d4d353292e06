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
    methods: Annotated[str, Option(metavar="A,B", help="Ours, by default all of them, or your module:name.")] = "",
    functions: Annotated[
        str, Option(metavar="A,B", help="Test functions, by default all six; bbob or its f1 to f24; your module:name.")
    ] = "",
    dimension: Annotated[
        int, Option("--dimension", "--dim", min=2, max=1000, metavar="D", help="Of the test functions.")
    ] = 10,
    bounds: Annotated[str, Option(metavar="LOW,HIGH", help="Of each coordinate of your own functions.")] = "",
    runs: Annotated[int, Option(min=2, max=10_000, metavar="N", help="For each method and problem.")] = 10,
    population: take.Population = None,
    iterations: take.Iterations = None,
    max_evals: Annotated[int | None, Option(min=1, metavar="N", help="For each run, in place of --iterations.")] = None,
    formats: Annotated[str, Option(metavar="A,B", help="Of the figures: png, pdf or svg.")] = "png",
    seed: take.Seed = 0,
    ignore: take.Ignore = None,
    scheduler: take.Scheduler = None,
    sheet: take.Sheet = None,
    encoding: take.Encoding = None,
    decimal: take.Decimal = None,
) -> None:
    """Run optimisers side by side at equal evaluations: 30 x 350 on test functions, or 10 x 5 on a table."""
    from firedamp.benchmark import command
    from firedamp.report import summary
    from firedamp.study.options import Options
    from firedamp.tables.reader import TableFile

    if (table is None) != (target is None) or (table and (functions or bounds)):
        raise InputError("Give either a TABLE and its --target, or --functions.")
    options = None
    if table is not None and target is not None:
        source = TableFile(table, sheet, encoding, decimal)
        options = Options(source, target, classifies=True, seed=seed, ignore=ignore or [])
    request = command.Request(
        methods=take.listed(methods),
        functions=take.listed(functions),
        table=options,
        dimension=dimension,
        bounds=take.listed(bounds),
        runs=runs,
        population=population,
        iterations=iterations,
        max_evals=max_evals,
        seed=seed,
        formats=take.listed(formats),
        out=out,
    )
    with cluster(scheduler) as executor, terminal.progress() as update:
        results = command.run(request, executor, update)
    terminal.show(*summary.of_comparison(results, request.simulated), f"Wrote {', '.join(request.files)} in {out}")
