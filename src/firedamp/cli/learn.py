"""The commands that fit a model."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from firedamp.cli import arguments as take
from firedamp.cli import terminal
from firedamp.cli.cluster import cluster
from firedamp.errors import InputError

if TYPE_CHECKING:
    from firedamp.study.options import Options


def _study(options: "Options", out: Path, report: bool, scheduler: str | None = None) -> None:
    from firedamp.report import summary
    from firedamp.study.run import MODEL, REPORT, RESULTS, run_study

    try:
        with cluster(scheduler) as executor, terminal.progress() as update:
            results = run_study(options, out, report=report, executor=executor, on_progress=update)
    except KeyboardInterrupt:
        terminal.say("Interrupted. Earlier outputs are untouched; run the same command to resume.", aside=True)
        raise
    written = [MODEL, RESULTS, REPORT] if report else [MODEL, RESULTS]
    terminal.show(*summary.of_study(results), f"Wrote {', '.join(written)} in {out}")


def _command(name: str, description: str) -> Callable[..., None]:
    """Make ``classify`` or ``regress``, which take the same arguments but for those about grades."""
    classifies = name == "classify"

    def command(
        table: take.Table,
        target: take.Target,
        out: take.Folder,
        model: take.Kind = "auto",
        budget: take.Budget = "default",
        population: take.Population = None,
        iterations: take.Iterations = None,
        seed: take.Seed = 0,
        split: take.Split = "auto",
        time: take.Time = None,
        group: take.Group = None,
        validate: take.Validate = None,
        order: Annotated[str | None, Option(metavar="A,B,C", help=take.ORDER_HELP, hidden=not classifies)] = None,
        safe: Annotated[
            str | None,
            Option(metavar="A,B", help="The grades that raise no alarm; '' for none.", hidden=not classifies),
        ] = None,
        recall: Annotated[
            float | None,
            Option(help="A goal for the most severe grade's recall, such as 0.95.", hidden=not classifies),
        ] = None,
        limits: take.Limits = None,
        ignore: take.Ignore = None,
        keep: take.Keep = None,
        indicator: take.Indicator = None,
        simulated: take.Simulated = False,
        report: take.Report = True,
        scheduler: take.Scheduler = None,
        sheet: take.Sheet = None,
        validate_sheet: Annotated[
            str | None, Option(metavar="NAME", help="The sheet of --validate's workbook.")
        ] = None,
        encoding: take.Encoding = None,
        decimal: take.Decimal = None,
    ) -> None:
        from firedamp.study.options import Options
        from firedamp.tables.reader import TableFile

        if not classifies and (order, safe, recall) != (None, None, None):
            raise InputError("--order, --safe and --recall are for grades. Use `firedamp classify`.")
        options = Options(
            TableFile(table, sheet, encoding, decimal),
            target,
            classifies,
            model=model,
            budget=budget,
            population=population,
            iterations=iterations,
            seed=seed,
            split=split,
            time=time,
            group=group,
            validate=None if validate is None else TableFile(validate, validate_sheet, encoding, decimal),
            order=take.grade_order(order),
            safe=None if safe is None else take.listed(safe),
            recall=recall,
            ignore=ignore or [],
            keep=keep or [],
            indicators=take.indicators(indicator),
            limits=limits,
            simulated=simulated,
        )
        _study(options, out, report, scheduler)

    command.__name__, command.__doc__ = name, description
    return command


classify = _command("classify", "Learn to grade the rows of a table, validate the model and save it.")
regress = _command("regress", "Learn to forecast a quantity, validate the model and save it.")


def demo(
    name: Annotated[Literal["outburst", "emission"], Argument()] = "outburst",
    out: Annotated[Path | None, Option(metavar="DIR", help="By default firedamp-demo/NAME.")] = None,
    model: take.Kind = "auto",
    budget: take.Budget = "default",
    seed: take.Seed = 0,
    report: take.Report = True,
) -> None:
    """Grade simulated outburst readings, or forecast the emission paper's 18 rows."""
    from firedamp.demo.studies import CREDITS, prepare_demo

    out = out or Path("firedamp-demo", name)
    options = prepare_demo(name, out, model=model, budget=budget, seed=seed)
    terminal.say(CREDITS[name])
    _study(options, out, report)
    terminal.say(f"Next: firedamp predict {out / 'model.firedamp'} {options.table.path}")
