"""A whole study: validate, refit on all rows, gather the evidence, and save."""

import hashlib
import tempfile
import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from firedamp._files import protect_inputs, replacing
from firedamp.errors import InputError
from firedamp.models.selection import KINDS, Fit
from firedamp.optimize import Progress
from firedamp.saved import model_file
from firedamp.saved.model import TableModel
from firedamp.study import fitting, record, scores, validation
from firedamp.study.dataset import Dataset, prepare
from firedamp.study.fitting import Fitted
from firedamp.study.options import OnProgress, Options

MODEL, RESULTS, REPORT = model_file.FILE_NAME, "results.json", "report.html"


def _fit_all(
    dataset: Dataset,
    plan: validation.Plan,
    options: Options,
    checkpoints: Path,
    executor: Any,
    tell: OnProgress,
) -> list[Fitted]:
    """A fit for each split, and last one on all rows. After a single split that one keeps its choices."""
    nested = len(plan.splits) > 1
    trainings = [train for train, _ in plan.splits] + [dataset.own_rows] * nested
    search, fitted = fitting.search_settings(options, len(trainings)), []
    for index, rows in enumerate(trainings):

        def progress(state: Progress, index: int = index) -> None:
            tell("Searching", 0.85 * (index + (state.iteration + 1) / (state.iterations + 1)) / len(trainings))

        tell("Fitting", 0.85 * index / len(trainings))
        own = replace(search, progress=progress, executor=executor, checkpoint=Path(f"{checkpoints}-{index}.sqlite"))
        fitted.append(fitting.fit(dataset, rows, options, own))
    if not nested:
        tell("Refitting on all rows", 0.85)
        kept = fitted[0].selection.choices
        fitted.append(fitted[0] if dataset.external else fitting.fit(dataset, dataset.own_rows, options, search, kept))
    return fitted


def _model_section(dataset: Dataset, model: TableModel, chosen: Fit) -> dict[str, Any]:
    share, rule = chosen.choices.hybrid_share, model.decision
    section = {
        "kind": "paper" if chosen.choices.kind == "paper" else {0: "kernel", 1: "hybrid"}.get(share, "blend"),  # type: ignore[call-overload]
        "hybrid_share": share,
        "inner_loss_by_hybrid_share": chosen.losses,
        "candidates": chosen.choices.candidates,
        "unused_columns": [name for name, used in zip(dataset.names, model.guard.used, strict=True) if not used],
        "main_indicators": [name for name, main in zip(dataset.names, model.guard.main, strict=True) if main],
    }
    if rule is not None:
        return section | {
            "costs": rule.costs,
            "severe_threshold": rule.threshold,
        }
    return section | dict(zip(("interval_level", "interval_half_width"), model.interval(), strict=True))


def run_study(
    options: Options,
    out: Path,
    *,
    report: bool = True,
    executor: Any = None,
    on_progress: OnProgress = lambda *_: None,
) -> dict[str, Any]:
    """Write the model, the results and the report into ``out``, and return the results.

    Searches keep checkpoints in ``out`` until the end, so the same call resumes an interrupted run.
    """
    started = time.perf_counter()
    if options.model not in KINDS:
        raise InputError(f"model must be one of {', '.join(KINDS)}.")
    outputs = [out / MODEL, out / RESULTS, out / REPORT]
    protect_inputs([out, *outputs], record.inputs(options).values())
    dataset = prepare(options)
    plan, repeat = validation.plan(dataset, options), record.repeat_section(options)
    fitting.make_task(dataset, plan.splits[0][0], options.seed)  # its refusals come before any folder is made
    out.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=out).close()  # fail now, not after the search
    checkpoints = out / f".checkpoint-{hashlib.sha256(record.to_json(repeat).encode()).hexdigest()[:16]}"

    *by_split, final = _fit_all(dataset, plan, options, checkpoints, executor, on_progress)
    validated = scores.Validated.of(dataset, plan, by_split)
    searched = final if len(by_split) > 1 else by_split[0]
    model = final.model
    if dataset.grades is None:
        model = replace(model, errors=np.sort(np.abs(validated.answers - dataset.y[plan.tested])))
    results: dict[str, Any] = {
        "task": "classify" if options.classifies else "regress",
        "target": dataset.target,
        "simulated": options.is_simulated,
        "grades": dataset.grades and asdict(dataset.grades),
        "data": dataset.notes,
        "model": _model_section(dataset, model, searched.selection),
        "validation": scores.validation_section(dataset, validated),
        "limits": scores.limits_section(dataset, validated, model),
        "search": scores.search_section(searched.selection),
        "repeat": repeat,
    }
    fitted = time.perf_counter()
    page = None
    if report:
        from firedamp.report.page import render
        from firedamp.study import insight

        on_progress("Fitting baselines", 0.88)
        results["baselines"], results["baselines_left_out"] = scores.baseline_section(dataset, validated, options.seed)
        on_progress("Explaining", 0.92)
        results |= insight.sections(dataset, validated, model, searched, options.seed)
        on_progress("Drawing the report", 0.96)
        page = render(record.plain(results))
    results["seconds"] = {"model": fitted - started, "report": time.perf_counter() - fitted}

    files = {out / RESULTS: record.to_json(results)}
    if page is not None:
        files[out / REPORT] = page
    # An earlier report would describe a model that is no longer there.
    with replacing(out / MODEL, *files, removing=[] if report else [out / REPORT]) as (model_draft, *drafts):
        model_file.write(model_draft, model)
        for draft, content in zip(drafts, files.values(), strict=True):
            draft.write_text(content, encoding="utf-8")
    for checkpoint in out.glob(f"{checkpoints.name}-*"):
        checkpoint.unlink(missing_ok=True)
    return record.plain(results)
