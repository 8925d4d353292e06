"""What the report shows of why: Shapley values, permutation importance and the factor measures."""

from dataclasses import replace

import numpy as np

from firedamp.evaluate.splits import capped_sample
from firedamp.explain import Explanation, permutation_importance, shap_values
from firedamp.explain.players import Players
from firedamp.saved import explaining
from firedamp.saved.model import TableModel
from firedamp.study import factor_table
from firedamp.study.dataset import Dataset
from firedamp.study.results import Explanations, Insight, Permutation
from firedamp.study.scores import Validated

_EXPLAINED_ROWS, _LEAST_EXPLAINED_ROWS = 60, 10
_COALITIONS = 128
_SHUFFLED_CELLS, _LEAST_SHUFFLED_ROWS = 15_000, 100
# A kernel model's cost grows with its training rows. Past these, fewer rows are explained and shuffled.
_ROWS_AT_FULL_EFFORT = 12_000


def _effort(dataset: Dataset) -> float:
    return min(1, _ROWS_AT_FULL_EFFORT / len(dataset.y))


def _extracted_shap(dataset: Dataset, model: TableModel, rows: np.ndarray) -> Explanation | None:
    """Explain the hybrid's head by the Transformer's features. The raw columns beside them are one player."""
    if (hybrid := model.blend.hybrid) is None:
        return None
    points, background = (
        hybrid.features(model.blend.inner(model.encoder(coded))) for coded in (dataset.coded[rows], model.background)
    )
    if dataset.grades is None:
        outputs, explained = ["the forecast"], "the LS-SVM's output"
    else:
        outputs = np.array(dataset.grades.names)[model.present].tolist()
        explained = f"the SVM's score for {outputs[-1]}"
    groups = {f"feature for {name}": [k] for k, name in enumerate(outputs)}
    if points.shape[1] > len(outputs):
        groups["raw columns together"] = list(range(len(outputs), points.shape[1]))
    explanation = shap_values(hybrid.head, points, background, groups=groups).for_output()
    data = explanation.data.copy()
    data[:, len(outputs) :] = np.nan  # the mean of unlike columns is no reading
    return replace(explanation, data=data, output_names=[explained])


def _permutation(dataset: Dataset, validated: Validated, seed: int) -> Permutation:
    """Shuffle columns of held-out rows, each answered by the model that did not see it."""
    plan = validated.plan
    count = max(_LEAST_SHUFFLED_ROWS, int(_effort(dataset) * _SHUFFLED_CELLS / len(dataset.columns)))
    chosen = capped_sample(dataset.strata[plan.tested], count, seed)
    split_sizes = [len(split.test) for split in plan.splits]
    rows, split_of = plan.tested[chosen], np.repeat(np.arange(len(split_sizes)), split_sizes)[chosen]

    def predict(stacked: np.ndarray) -> np.ndarray:
        # ``stacked`` holds several shuffled copies of the rows, one below another.
        answers, owner = np.empty(len(stacked)), np.resize(split_of, len(stacked))
        for split in np.unique(split_of):
            model = validated.models[split]
            answers[owner == split] = model.answers(model.outputs(stacked[owner == split]))
        return answers

    def balanced_accuracy(truth: np.ndarray, answers: np.ndarray) -> float:
        return float(np.mean([np.mean(answers[truth == grade] == grade) for grade in np.unique(truth)]))

    players = Players.of(dataset.indicators, dataset.names)
    groups = {name: players.columns(player) for player, name in enumerate(players.names)}
    score = None if dataset.grades is None else balanced_accuracy
    importance = permutation_importance(
        predict, dataset.coded[rows], dataset.y[rows], groups=groups, seed=seed, score=score
    )
    return Permutation(importance, score="R²" if score is None else "balanced accuracy")


def gather(dataset: Dataset, validated: Validated, model: TableModel, seed: int) -> Insight:
    """Explain ``model`` on a sample of held-out rows."""
    count = max(_LEAST_EXPLAINED_ROWS, int(_effort(dataset) * _EXPLAINED_ROWS * min(1, 20 / len(dataset.columns))))
    rows = np.sort(np.random.default_rng(seed).permutation(validated.plan.tested)[:count])
    coalitions = max(_COALITIONS, 4 * len(dataset.columns))
    raw = explaining.explain_coded(model, dataset.coded[rows], dataset.indicators, None, coalitions, seed)
    sizes = np.abs(raw.values).mean(axis=0)
    explanations = Explanations(
        row_numbers=dataset.row_numbers[rows],
        ranking=[raw.feature_names[player] for player in np.argsort(-sizes, kind="stable")],
        raw=raw,
        extracted=_extracted_shap(dataset, model, rows),
        permutation=_permutation(dataset, validated, seed),
    )
    return Insight(explanations, factor_table.of_dataset(dataset))
