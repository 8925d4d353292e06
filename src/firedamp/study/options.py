"""What a study is asked to do."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from firedamp.errors import InputError
from firedamp.tables.reader import TableFile

BUDGETS = ("quick", "default", "paper")
SPLITS = ("auto", "random", "order")


# Told what is going on, and the share of the work that is done.
OnProgress = Callable[[str, float], object]


@dataclass(frozen=True)
class Options:
    """The options of ``firedamp classify`` and ``firedamp regress``; docs/reference.md explains them."""

    table: TableFile
    target: str
    classifies: bool
    model: str = "auto"
    budget: str = "default"
    population: int | None = None
    iterations: int | None = None
    seed: int = 0
    split: str = "auto"
    time: str | None = None
    group: str | None = None
    validate: TableFile | None = None
    order: list[str] | None = None
    safe: list[str] | None = None
    recall: float | None = None
    ignore: list[str] = field(default_factory=list)
    keep: list[str] = field(default_factory=list)
    indicators: dict[str, list[str]] = field(default_factory=dict)
    limits: Path | None = None
    simulated: bool = False

    @property
    def is_simulated(self) -> bool:
        return self.simulated or "simulated" in Path(self.table.path).name.casefold()

    def __post_init__(self) -> None:
        if self.budget not in BUDGETS or self.split not in SPLITS:
            raise InputError(f"budget must be one of {BUDGETS}, and split one of {SPLITS}.")
        ways = {"--split order": self.split == "order", "--time": self.time, "--validate": self.validate}
        chosen = [name for name, given in ways.items() if given]
        if self.validate and len(chosen) > 1:
            raise InputError(f"{' and '.join(chosen)} are different ways to validate. Choose one.")
        if self.recall is not None and not 0 < self.recall <= 1:
            raise InputError(f"--recall must be above 0 and at most 1, such as 0.95, not {self.recall:g}.")
        if not 0 <= self.seed < 2**31:
            raise InputError(f"--seed must be from 0 to {2**31 - 1}.")
