"""Gradient descent that watches its loss on validation rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastreg._checks import number
from fastreg._design.labels import by_output
from fastreg._design.read import read_for_prediction, refuse_columns
from fastreg._families.response import read_response
from fastreg._methods.descent import Descent
from fastreg._problem.folds import shuffled
from fastreg._problem.problem import Problem
from fastreg._selection.cross_validation import Solution, summarize_scores
from fastreg._selection.held_out import HeldOut
from fastreg._selection.metrics import Metric
from fastreg._solver.trace import Trace
from fastreg._types import Floats, Indices


def split_off(problem: Problem, validation: Any) -> tuple[Problem, HeldOut]:
    """The problem on its training rows, and the validation rows."""
    if isinstance(validation, tuple | list):
        return problem, _read_pair(problem, validation)
    count = max(1, round(number("validation", validation, 0, 1, strict=True) * problem.n_rows))
    if count >= problem.n_rows:
        raise ValueError(
            f"validation={validation} leaves none of {problem.n_rows} rows to train on"
        )
    order = shuffled(problem.weights.nonzero()[0], problem.options.seed, problem.strata)
    rows = np.sort(order[(2 * np.arange(count) + 1) * len(order) // (2 * count)])
    weights = problem.weights.copy()
    weights[rows] = 0
    return replace(problem, weights=weights / weights.sum()), HeldOut.of(problem, rows)


def _read_pair(problem: Problem, pair: Any) -> HeldOut:
    if len(pair) != 2:
        raise ValueError("validation must be a fraction, or a pair (X_val, y_val)")
    if problem.offset is not None:
        raise ValueError("with an offset, validation must be a fraction of the rows")
    p = problem.design.shape[1]
    (design, names, per_row), columns = read_for_prediction(
        pair[0], problem.labels, p, np.arange(p), {"y_val": pair[1]}
    )
    with np.errstate(all="ignore"):
        if not np.isfinite(design.multiply(columns, np.full((1, p), 0.5 / p))).all():
            refuse_columns(design, names, columns)
    n = design.shape[0]
    fitted = len(problem.Y), problem.classes
    Y, _ = read_response(problem.options.family, per_row["y_val"], n, fitted, "validation's y")
    Y = by_output(Y, per_row["y_val"], problem.response_names)
    return HeldOut(design, None, Y.T, np.ones(n))


def stop_early(fitter: Descent, held_out: HeldOut, patience: int | None) -> Solution:
    metric, lambdas = Metric(fitter.problem, fitter.options.metric), fitter.lambdas()
    so_far: list[Floats] = []

    def n_needed(scores: Floats) -> int:
        return _n_needed(-scores if metric.higher_is_better else scores, fitter.steps, patience)

    def is_done(record: Trace) -> bool:
        so_far.append(held_out.scores(record, metric))
        return n_needed(np.concatenate(so_far)) <= len(so_far)

    fitter.is_done = is_done
    try:
        trace = fitter.solve(lambdas)
    finally:
        del fitter.is_done  # it refers to the fitter, and so to X, in a cycle
    scores = np.concatenate(so_far) if so_far else held_out.scores(trace, metric)
    kept = np.arange(min(n_needed(scores), len(trace)))
    labels = np.full(fitter.problem.design.shape[0], -1)
    if held_out.rows is not None:
        labels[held_out.rows] = 0
    cv = summarize_scores(lambdas[kept], scores[None, kept], np.ones(1), metric, labels)
    return Solution(fitter, lambdas, trace.take(kept), cv)


def _n_needed(losses: Floats, steps: Indices, patience: int | None) -> int:
    """How many records pass until no response has improved for `patience` steps, or one more."""
    improved = np.diff(np.minimum.accumulate(losses), axis=0, prepend=np.inf).min(axis=1) < 0
    steps = steps[: len(losses)]
    waited = steps - np.maximum.accumulate(steps * improved)
    return 1 + int(np.append(waited >= (patience or np.inf), True).argmax())
