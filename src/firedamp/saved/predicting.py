"""Answer for every row of a file, a chunk at a time."""

from collections import Counter
from collections.abc import Iterator

import pandas as pd

from firedamp.saved.model import TableModel
from firedamp.tables.cells import Cells
from firedamp.tables.reader import TableFile


def beside(cells: Cells, answers: pd.DataFrame) -> pd.DataFrame:
    """The user's columns as they were typed, and then ours. One of theirs with a name of ours is renamed."""
    taken, names = {*cells.names, *answers.columns}, []
    for name in cells.names:
        clashes = name in answers.columns
        while clashes and name in taken:
            name += " (input)"
        taken.add(name)
        names.append(name)
    return pd.concat([cells.frame.set_axis(names, axis=1), answers], axis=1)


class Predictions:
    """Iterate for the output's chunks. Afterwards ``statuses`` and ``verdicts`` tally the rows."""

    def __init__(self, model: TableModel, table: TableFile, level: float | None = None) -> None:
        self.model, self.table, self.level = model, table, level
        self.statuses: Counter[str] = Counter()
        self.verdicts: Counter[str] = Counter()
        self.encoding = ""

    def __iter__(self) -> Iterator[pd.DataFrame]:
        for cells in self.table.chunks(self.model.feature_names_in_):
            answers = self.model.assess(cells, self.level)
            self.statuses.update(answers["status"].value_counts().to_dict())
            if "verdict" in answers:
                self.verdicts.update(answers["verdict"].value_counts().to_dict())
            self.encoding = cells.encoding
            yield beside(cells, answers)
