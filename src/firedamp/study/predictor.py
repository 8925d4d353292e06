"""Everything that is fitted on one set of training rows: imputation, encoding, model and decision."""

from dataclasses import dataclass

import numpy as np

from firedamp.models.blend import Blend
from firedamp.models.decision import Decision
from firedamp.tables.encoder import Encoder


def widened(outputs: np.ndarray, present: np.ndarray) -> np.ndarray:
    """A grade that no training row had gets no probability."""
    if outputs.shape[1] == len(present):
        return outputs
    out = np.zeros((len(outputs), len(present)))
    out[:, present] = outputs
    return out


@dataclass(frozen=True)
class Predictor:
    encoder: Encoder
    blend: Blend
    present: np.ndarray
    decision: Decision | None

    @property
    def used(self) -> np.ndarray:
        """Which of the table's columns reach the model."""
        return np.isin(np.arange(len(self.encoder.fills)), self.encoder.sources[self.blend.columns])

    def outputs(self, coded: np.ndarray) -> np.ndarray:
        """A probability for each grade, or one column of forecasts."""
        return widened(self.blend(self.encoder(coded)), self.present)

    def answers(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, 0] if self.decision is None else self.decision(outputs)
