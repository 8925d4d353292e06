"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from firedamp.errors import InputError

Table = Annotated[Path, Argument(metavar="TABLE", help="A CSV, TSV, xlsx, xls or Parquet file.")]
Model = Annotated[Path, Argument(metavar="MODEL", help="A model.firedamp file, or the folder that holds it.")]
Target = Annotated[str, Option(metavar="COL", help="The column to predict.")]
Folder = Annotated[Path, Option("--out", metavar="DIR", help="The folder for the outputs.")]
OutFile = Annotated[Path | None, Option("--out", metavar="FILE", help="Write a .csv or .xlsx file.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="A workbook's sheet, by name or number.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="A text file's encoding, such as gbk.")]
Decimal = Annotated[str | None, Option(metavar="MARK", help="The decimal mark, '.' or ','.")]
Seed = Annotated[int, Option(min=0, max=2**31 - 1, metavar="N", help="One seed gives one result.")]
Ignore = Annotated[list[str] | None, Option(metavar="COL", help="Leave this column out. Repeatable.")]
Keep = Annotated[list[str] | None, Option(metavar="COL", help="Use a column that would be left out. Repeatable.")]
ORDER_HELP = "The grades from the least severe, or 'unordered'."
Order = Annotated[str | None, Option(metavar="A,B,C", help=ORDER_HELP)]
Indicator = Annotated[
    list[str] | None, Option(metavar="NAME=COL,COL", help="Explain these columns as one. Repeatable.")
]
Budget = Annotated[
    Literal["quick", "default", "paper"],
    Option(help="The search: seconds, under a minute, or AFT at 30 x 350."),
]
Kind = Annotated[
    Literal["auto", "hybrid", "kernel", "blend", "paper"],
    Option("--model", help="By default, the best on training rows."),
]
Population = Annotated[int | None, Option(min=2, max=10_000, metavar="N", help="Candidates in a generation.")]
Iterations = Annotated[int | None, Option(min=0, max=1_000_000, metavar="N", help="Generations after the first.")]
Report = Annotated[bool, Option(help="Fit baselines, explain, and write report.html.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Train candidates on this Dask cluster.")]
Split = Annotated[Literal["auto", "random", "order"], Option(help="By default, in order if the rows are in sequence.")]
Time = Annotated[str | None, Option(metavar="COL", help="Hold out the latest 30% by this column.")]
Group = Annotated[str | None, Option(metavar="COL", help="Hold out whole faces or mines.")]
Validate = Annotated[Path | None, Option(metavar="TABLE", help="Train on all rows, and validate on this table.")]
Limits = Annotated[Path | None, Option(metavar="TOML", help="Statutory or site limits to store in the model.")]
Simulated = Annotated[bool, Option("--simulated", help="Label every output as coming from simulated data.")]


def listed(text: str) -> list[str]:
    return [part.strip() for part in text.replace("\uff0c", ",").split(",") if part.strip()]


def grade_order(text: str | None) -> list[str] | None:
    if text is None:
        return None
    return [] if text == "unordered" else listed(text)


def indicators(texts: list[str] | None) -> dict[str, list[str]]:
    groups = {name.strip(): listed(members) for name, _, members in (text.partition("=") for text in texts or ())}
    if not all(name and members for name, members in groups.items()):
        raise InputError("Write --indicator as NAME=COL,COL.")
    return groups
