"""What a study found. The fields' names are the keys of results.json, so renaming one changes that file.

A field marked ``INLINE`` has no key: its own fields stand in its place, and are absent if it is ``None``.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:  # `firedamp factors` and `predict` load this module, and need few of these
    from collections.abc import Mapping, Sequence

    import numpy as np

    from firedamp.evaluate.metrics import ForecastScores, GradingScores
    from firedamp.evaluate.paired import Difference
    from firedamp.explain import Explanation, Importance
    from firedamp.limits.rules import Rule
    from firedamp.tables.columns import Column
    from firedamp.tables.grades import Grades

INLINE = {"inline": True}
LIMITS_ALONE, MODEL_ALONE, LIMITS_AND_MODEL = "limits alone", "model alone", "limits and model"

Scores = TypeVar("Scores", bound="GradingScores | ForecastScores")
Answering = TypeVar("Answering", bound="ErrorCosts | ForecastInterval")


@dataclass(frozen=True)
class DataNotes:
    """What was used of the table. Cells are counted by column; a stray one is a word among numbers."""

    rows: int
    rows_without_target: int
    skipped_rows: list[int]
    encoding: str
    features: list[str]
    left_out_columns: dict[str, str]
    imputed_cells: dict[str, int]
    stray_cells: dict[str, int]


@dataclass(frozen=True)
class RecallGoal:
    """With n severe training rows, a threshold can promise a recall of n / (n + 1) and no more."""

    goal: float
    severe_rows: int
    supported: float
    rows_needed: int | None


@dataclass(frozen=True)
class ErrorCosts:
    costs: np.ndarray
    severe_threshold: float | None
    recall: RecallGoal | None


@dataclass(frozen=True)
class ForecastInterval:
    interval_level: float
    interval_half_width: float


@dataclass(frozen=True)
class ModelSummary(Generic[Answering]):
    """The saved model. ``candidates`` are its networks' settings, and ``answering`` makes an answer of its outputs."""

    kind: str
    hybrid_share: float
    inner_loss_by_hybrid_share: dict[float, float]
    candidates: Sequence[Mapping[str, float]]
    unused_columns: list[str]
    main_indicators: list[str]
    answering: Answering = field(metadata=INLINE)


@dataclass(frozen=True)
class Skill:
    """The model's and the trivial answer's score by one ``measure``, and the gain between them."""

    fit_for_use: bool
    measure: str
    model: float
    trivial: float
    gain: Difference


@dataclass(frozen=True)
class Validation(Generic[Scores]):
    """The model on held-out rows, which are in the order of the file. ``reason`` is why they were split so."""

    method: str
    reason: str
    skill: Skill
    assessed_share: float
    repeated_rows_dropped: int
    scores: Scores = field(metadata=INLINE)
    row_numbers: np.ndarray
    true: np.ndarray


@dataclass(frozen=True)
class StructuralZone:
    column: Column | None
    within: float


@dataclass(frozen=True)
class AlarmCounts:
    dangers: int
    dangers_missed: int
    severe_missed: int
    false_alarms: int


@dataclass(frozen=True)
class LimitsSummary:
    """The limits on held-out rows. ``comparison``, by source of alarms, is empty if the model can raise none."""

    edition: str
    rules: list[Rule]
    zone: StructuralZone
    reached: int
    not_assessed: int
    comparison: dict[str, AlarmCounts]


@dataclass(frozen=True)
class SearchSummary:
    """``history`` is the best fitness by iteration, and ``trials`` the columns of the candidates."""

    best: dict[str, float]
    fitness: float
    candidates_tried: int
    failures: int
    history: np.ndarray
    trials: dict[str, list[object]]


@dataclass(frozen=True)
class InputFile:
    name: str
    sha256: str


@dataclass(frozen=True)
class Provenance:
    """What is needed to repeat the run."""

    files: dict[str, InputFile]
    seed: int
    settings: dict[str, object]
    versions: dict[str, str]


@dataclass(frozen=True)
class Permutation:
    importance: Importance = field(metadata=INLINE)
    score: str


@dataclass(frozen=True)
class Explanations:
    """Shapley values of the ``raw`` columns and of the Transformer's ``extracted`` features, for some rows."""

    row_numbers: np.ndarray
    ranking: list[str]
    raw: Explanation
    extracted: Explanation | None
    permutation: Permutation


@dataclass(frozen=True)
class Factor:
    """Pearson's test, the entropy weight, Deng's ``grade`` and Liu's three degrees; NaN where undefined."""

    rank: int
    factor: str
    r: float
    p: float
    entropy: float
    utility: float
    weight: float
    grade: float
    absolute: float
    relative: float
    comprehensive: float


@dataclass(frozen=True)
class Correlations:
    names: list[str]
    r: np.ndarray


@dataclass(frozen=True)
class FactorTable:
    """``undefined`` says why any measure is missing."""

    ranked_by: str
    factors: list[Factor]
    undefined: list[str]
    correlations: Correlations


@dataclass(frozen=True)
class FactorResults:
    """The results of ``firedamp factors``."""

    target: str
    simulated: bool
    data: DataNotes
    grades: Grades | None
    table: FactorTable = field(metadata=INLINE)


@dataclass(frozen=True)
class Baselines(Generic[Scores]):
    """Other models' scores on the same held-out rows, and why any could not be fitted.

    ``against_baselines`` says of each whether the model is ``"better"`` or ``"worse"`` beyond chance, or a ``"tie"``.
    """

    baselines: dict[str, Scores]
    against_baselines: dict[str, str]
    baselines_left_out: dict[str, str]


@dataclass(frozen=True)
class Insight:
    explanation: Explanations
    factors: FactorTable | None


@dataclass(frozen=True)
class Seconds:
    model: float
    report: float


@dataclass(frozen=True)
class StudyResults(Generic[Scores, Answering]):
    """``rivals`` and ``insight`` are worked out only for a report."""

    task: str
    target: str
    simulated: bool
    grades: Grades | None
    data: DataNotes
    model: ModelSummary[Answering]
    validation: Validation[Scores]
    limits: LimitsSummary | None
    search: SearchSummary | None
    repeat: Provenance
    rivals: Baselines[Scores] | None = field(default=None, metadata=INLINE)
    insight: Insight | None = field(default=None, metadata=INLINE)
    seconds: Seconds | None = None


class GradingResults(StudyResults["GradingScores", ErrorCosts]):
    """The results of ``firedamp classify``."""

    grades: Grades


class ForecastResults(StudyResults["ForecastScores", ForecastInterval]):
    """The results of ``firedamp regress``."""


Results = GradingResults | ForecastResults
