"""The commands that read a model or a table and fit nothing."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from firedamp._files import protect_inputs
from firedamp.cli import arguments as take
from firedamp.cli import terminal

if TYPE_CHECKING:
    import pandas as pd

    from firedamp.saved.model import TableModel


def _open(model: Path, table: Path, out: Path | None) -> "TableModel":
    from firedamp.saved.assessment import NO_SKILL
    from firedamp.saved.model_file import FILE_NAME, load

    model = model / FILE_NAME if model.is_dir() else model
    protect_inputs([out], [model, table])
    loaded = load(model)
    if loaded.simulated:
        terminal.say("This model was trained on SIMULATED data. Do not act on its answers.", aside=True)
    if not loaded.fit_for_use:
        terminal.say(f"NOT FIT FOR USE: {NO_SKILL}.", aside=True)
    return loaded


def predict(
    model: take.Model,
    table: take.Table,
    out: take.OutFile = None,
    level: Annotated[float | None, Option(help="The level of a forecast's interval; by default 0.9.")] = None,
    sheet: take.Sheet = None,
    encoding: take.Encoding = None,
    decimal: take.Decimal = None,
) -> None:
    """Write the table's columns and then the model's answers, as CSV."""
    from firedamp.report import words
    from firedamp.saved.predicting import Predictions
    from firedamp.tables.reader import TableFile
    from firedamp.tables.writer import write_table

    predictions = Predictions(_open(model, table, out), TableFile(table, sheet, encoding, decimal), level)
    write_table(predictions, out)
    terminal.say(*words.tallies(predictions.statuses, predictions.verdicts, predictions.encoding), aside=True)


def explain(
    model: take.Model,
    table: take.Table,
    out: take.OutFile = None,
    csv: Annotated[bool, Option("--csv", help="Print CSV, not words.")] = False,
    grade: Annotated[str | None, Option(help="Explain this grade's probability.")] = None,
    indicator: take.Indicator = None,
    coalitions: Annotated[
        int, Option(min=2, max=2**20, metavar="N", help="For each row. More is slower and closer.")
    ] = 256,
    seed: take.Seed = 0,
    sheet: take.Sheet = None,
    encoding: take.Encoding = None,
    decimal: take.Decimal = None,
) -> None:
    """Say for each row what raised and what lowered the answer."""
    from firedamp.saved.explaining import explain_table, in_words
    from firedamp.tables.reader import TableFile
    from firedamp.tables.writer import write_table

    loaded, source = _open(model, table, out), TableFile(table, sheet, encoding, decimal)
    chunks = explain_table(
        loaded, source, indicators=take.indicators(indicator), grade=grade, coalitions=coalitions, seed=seed
    )
    if out is None and not csv:
        for chunk in chunks:
            terminal.say(*in_words(chunk))
    else:
        write_table(chunks if out is None else _counting(chunks), out)


def _counting(chunks: Iterable["pd.DataFrame"]) -> Iterator["pd.DataFrame"]:
    with terminal.progress() as update:
        for chunk in chunks:
            update(f"Explained up to row {chunk.index[-1]:,}", None)
            yield chunk


def factors(
    table: take.Table,
    target: take.Target,
    json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    rho: Annotated[float, Option(help="Deng's resolution coefficient.")] = 0.5,
    scaling: Annotated[Literal["minmax", "mean", "initial", "none"], Option(help="For Deng's grade.")] = "minmax",
    order: take.Order = None,
    ignore: take.Ignore = None,
    keep: take.Keep = None,
    sheet: take.Sheet = None,
    encoding: take.Encoding = None,
    decimal: take.Decimal = None,
) -> None:
    """Rank the factors by Pearson's r, with entropy weights and grey degrees beside it."""
    from firedamp.report import summary
    from firedamp.study import factor_table, json_output
    from firedamp.study.options import Options
    from firedamp.tables.reader import TableFile

    source = TableFile(table, sheet, encoding, decimal)
    options = Options(
        source,
        target,
        classifies=order is not None,
        order=take.grade_order(order),
        ignore=ignore or [],
        keep=keep or [],
    )
    results = factor_table.of_table(options, rho, scaling)
    if json:
        terminal.say(json_output.to_json(results, ascii_only=True))  # valid whatever the encoding of standard output
    else:
        terminal.show(*summary.of_factors(results))
