"""How a candidate's settings become a network to train: the paper's way, and ours."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from firedamp.models.task import Task
from firedamp.transformer.architecture import Architecture
from firedamp.transformer.jobs import Data, Job, make_schedule

Candidate = Mapping[str, Any]

# Attention's cost is quadratic in tokens, so on a wider table only the most relevant columns attend.
_MOST_ATTENDING = 16
_WAVES = 4
_LEAST_USUAL_DECAY = 0.02
_WARM_UP_SHARE = 0.05
# A recipe's steps suit this many rows. More rows get more steps, by the square root, up to a limit.
_USUAL_ROWS, _MOST_STRETCH = 400, 5
# Grades are soon memorised. A measured value carries more information, and repays longer training.
_FORECAST_STRETCH = 3


class Recipe(NamedTuple):
    """How a candidate is trained. ``fixed`` are the settings that are not searched."""

    as_published: bool
    steps: int
    batch_size: int
    fixed: dict[str, int]

    def start(self, task: Task) -> Candidate | None:
        """Return the settings that suit most tables, with which a search opens. The paper's search has none."""
        if self.as_published:
            return None
        decay, dropout, rate = (1.4, 0.3, 0.035) if task.classifies else (0.1, 0.1, 0.025)
        decay = max(decay * min(1, _USUAL_ROWS / len(task.folds)), _LEAST_USUAL_DECAY)
        return {"dropout": dropout, "weight_decay": decay, "learning_rate": rate}

    def schedule(self, rows: np.ndarray, task: Task, seed: int) -> np.ndarray:
        """Return the batches in which a network sees ``rows`` of ``task``. Every fold gets the same number."""
        steps = self.steps
        if not self.as_published:
            stretch = np.clip(np.sqrt(len(task.folds) / _USUAL_ROWS), 1, _MOST_STRETCH)
            steps = round(steps * stretch * (1 if task.classifies else _FORECAST_STRETCH))
        return make_schedule(rows, steps, self.batch_size, seed)

    def job(self, candidate: Candidate, data: Data, schedule: np.ndarray, seed: int) -> Job:
        settings, columns = {**self.fixed, **candidate}, data.table.shape[1]
        sizes = columns, data.targets.shape[1], settings["num_heads"], settings["key_dim"], settings["units_fc1"]
        rates = np.full(len(schedule), settings["learning_rate"])
        if self.as_published:
            return Job(Architecture(*sizes), rates, schedule, seed)
        architecture = Architecture(*sizes, layers=1, waves=_WAVES, bypass=max(0, columns - _MOST_ATTENDING))
        # At a steady rate the last step is a matter of luck.
        done = (np.arange(len(schedule)) + 0.5) / len(schedule)
        rates *= np.minimum(1, done / _WARM_UP_SHARE) * (1 + np.cos(np.pi * done)) / 2
        return Job(architecture, rates, schedule, seed, settings["weight_decay"], settings["dropout"])


# Fixed sizes let one compiled program train every candidate.
OURS = Recipe(as_published=False, steps=200, batch_size=64, fixed={"num_heads": 1, "key_dim": 8, "units_fc1": 128})
PAPER = Recipe(as_published=True, steps=50, batch_size=400, fixed={})
