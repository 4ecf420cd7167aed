"""A path together with its held-out scores."""

from dataclasses import dataclass, field, replace
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastreg._checks import memory_for
from fastreg._methods.base import Fitter, Method
from fastreg._methods.ridge import Ridge
from fastreg._problem.grid import extended
from fastreg._selection.held_out import HeldOut
from fastreg._selection.metrics import Metric
from fastreg._selection.relaxation import blends, shares_to_try, with_deviances
from fastreg._selection.resamples import Resamples
from fastreg._solver.streamed_newton import held_out_deviances, is_streamed
from fastreg._solver.trace import Trace
from fastreg._threads import split
from fastreg._types import Flags, Floats, Indices
from fastreg.results.validation import CrossValidation

# Each extension of an automatic grid goes this much further down.
EXTENSION, MOST_EXTENSIONS = 1e-2, 3
FOLDS_AT_ONCE = 16
# Leave-one-out keeps each row's losses up to this many values.
KEPT_LOSSES = 2**24


@dataclass
class FoldTroubles:
    worst_gap: float = 0
    causes: dict[Any, str] = field(default_factory=dict)  # of separation, by the fold's label


@dataclass
class Solution:
    """A fitted path in the order of its decreasing `lambdas`, of which `trace` may lack some."""

    fitter: Fitter
    lambdas: Floats
    trace: Trace
    cv: CrossValidation | None = None
    folds: FoldTroubles | None = None
    unrelaxed: Trace | None = None


def cross_validate(resamples: Resamples, method: Method, metric: Metric) -> Solution:
    fitter = method.set_up(resamples.whole, resamples.team)
    options, lambdas, shares = fitter.options, fitter.lambdas(), shares_to_try(fitter.options)
    may_extend = options.lambdas is None and options.extend_grid and fitter.extends_grid
    progress, share = resamples.team.progress, 1 / (2 + resamples.folds.codes.max())
    for extensions_left in range(MOST_EXTENSIONS * may_extend, -1, -1):
        with progress.part(0, share):
            trace = fitter.solve(lambdas, fitter.warm_start(lambdas[0]))
            solved = fitter.solved_among(lambdas, trace)
            candidates = dict(zip(shares, blends(fitter, trace, shares), strict=True))
        with progress.part(share, 1):
            if options.leaves_one_out and isinstance(fitter, Ridge):
                cv, troubles = _leave_one_out(fitter, solved, metric), FoldTroubles()
            else:
                cv, troubles = _refit_folds(resamples, method, fitter, solved, metric, candidates)
        if not (extensions_left and len(solved) == len(lambdas) and cv.is_still_falling):
            break
        lambdas = extended(lambdas, EXTENSION)
    blend = with_deviances(candidates[cv.relax], fitter.problem) if cv.relax else trace
    return Solution(fitter, lambdas, blend, cv, troubles, trace)


def _room_for_predictors(metric: Metric, *counts: int) -> Floats | None:
    problem = metric.problem
    if not (problem.options.cv_predictions or metric.is_pooled):
        return None
    with memory_for("cv_predictions"):
        return np.full((*counts[:-1], problem.design.shape[0], counts[-1], len(problem.Y)), np.nan)


def _refit_folds(
    resamples: Resamples, method: Method, fitter: Fitter, lambdas: Floats, metric: Metric,
    of_all_rows: dict[float, Trace],
) -> tuple[CrossValidation, FoldTroubles]:  # fmt: skip
    """The scores of the best of the blends. One that lacks a refit, in any fold, has none."""
    problem, team, folds = fitter.problem, fitter.team, resamples.folds
    shares, n_folds = list(of_all_rows), len(folds.tests)
    scores = np.empty((len(shares), n_folds, len(lambdas), problem.n_fits))
    is_missing = np.isinf([blend.gaps for blend in of_all_rows.values()])
    predictors = _room_for_predictors(metric, len(shares), len(lambdas))
    weights, gaps, causes = np.empty(n_folds), np.empty(n_folds), {}

    def score(job: tuple[int, Fitter, Trace]) -> None:
        fold, own, trace = job
        rows = folds.tests[fold]
        is_lost = own.sample.unpredictable(rows)
        weights[fold] = problem.weights[rows] @ ~is_lost.all(axis=0)
        out = None if predictors is None else np.empty((len(rows), *predictors.shape[2:]))
        for i, blend in enumerate(blends(own, trace, shares)):
            scores[i, fold] = _score_fold(resamples, fold, own, blend, metric, is_lost, out)
            is_missing[i, np.isinf(blend.gaps)] = True
            if predictors is not None and out is not None:
                is_last = folds.codes[rows] == fold  # several folds may hold a row out
                predictors[i, rows[is_last]] = out[is_last]
        gaps[fold] = blend.gaps.max(where=blend.gaps < np.inf, initial=trace.gaps.max())
        if own.sample.separations:
            label = fold if folds.splits is not None else folds.labels[rows[0]]
            causes[fold] = label, own.sample.separations[0].cause(problem)

    at_once = max(team.size, FOLDS_AT_ONCE if fitter.shares_passes else 1)
    for run in split(n_folds, -(-n_folds // at_once)):
        batch = range(n_folds)[run]
        with team.progress.part(run.start / n_folds, run.stop / n_folds):
            others = team.map(lambda fold: method.set_up(resamples.training(fold), team), batch)
            traces = fitter.solve_others(others, lambdas)
            team.map(score, list(zip(batch, others, traces, strict=True)))
    if predictors is not None and metric.is_pooled:
        candidates = [_pooled(lambdas, own, metric, folds.labels) for own in predictors]
    else:
        candidates = [
            summarize_scores(lambdas, own, weights, metric, folds.labels) for own in scores
        ]
    for candidate, missing in zip(candidates, is_missing, strict=True):
        candidate.mean[missing] = candidate.se[missing] = np.nan
    best = min(range(len(shares)), key=lambda i: candidates[i].best_loss)
    cv = replace(candidates[best], relax=shares[best])
    cv = _with_predictions(cv, None if predictors is None else predictors[best], metric)
    return cv, FoldTroubles(gaps.max(), dict(causes[fold] for fold in sorted(causes)))


def _score_fold(
    resamples: Resamples, fold: int, fitter: Fitter, trace: Trace, metric: Metric, is_lost: Flags,
    predictors: Floats | None,
) -> Floats:  # fmt: skip
    """As (lambdas, fits). Rows that are lost to a fit would only swamp its standard error."""
    problem, team, rows = fitter.problem, fitter.team, resamples.folds.tests[fold]
    if is_streamed(problem):
        return held_out_deviances(fitter.sample, rows[~is_lost[0]], trace, team)
    is_quick = metric.is_squared_error and predictors is None
    if is_quick and (errors := resamples.squared_errors(fold, trace)) is not None:
        return metric.by_fit(errors)
    held_out, metric = HeldOut.of(problem, rows), _for_each_fold(metric)

    def without(is_left_out: Flags) -> Floats:
        own = replace(held_out, weights=held_out.weights * ~is_left_out)
        return own.scores(trace, metric, predictors, team.checkpoint)

    scores = without(common := is_lost.min(axis=0))
    for k in (is_lost != common).any(axis=1).nonzero()[0]:
        scores[:, k] = without(is_lost[k])[:, k]
    return scores


def _for_each_fold(metric: Metric) -> Metric:
    return Metric(metric.problem, "deviance") if metric.is_pooled else metric


def _pooled(
    lambdas: Floats, predictors: Floats, metric: Metric, labels: NDArray
) -> CrossValidation:
    """One score of all the rows that were left out, which has no standard error."""
    problem, counted = metric.problem, metric.problem.weights > 0
    mean = metric.mean(problem.Y.T[counted], predictors[counted], problem.weights[counted])
    if np.isnan(mean).all():
        raise ValueError(f"the held-out rows give no number for metric={metric.name!r}")
    return _result(lambdas, mean, mean * np.nan, None, metric, labels)


def _with_predictions(
    cv: CrossValidation, predictors: Floats | None, metric: Metric
) -> CrossValidation:
    if predictors is None or not metric.problem.options.cv_predictions:
        return cv
    return replace(cv, predictions=metric.predictions(predictors))


def summarize_scores(
    lambdas: Floats, scores: Floats, weights: Floats, metric: Metric, labels: NDArray
) -> CrossValidation:
    """From (folds, lambdas, fits) scores, which are NaN for a fold that cannot be scored."""
    scored = (weights > 0) & ~np.isnan(scores).all(axis=(1, 2))
    if not scored.any():
        raise ValueError(f"no fold's held-out rows give a number for metric={metric.name!r}")
    mean, spread = _mean_and_spread(scores[scored], weights[scored])
    return _result(lambdas, mean, spread / np.sqrt(scored.sum() - 1), scores, metric, labels)


def _mean_and_spread(scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Along the first axis, overwriting `scores`. Their own squares might not fit in a double."""
    shares = weights / weights.sum()
    shape, scores = scores.shape[1:], scores.reshape(len(scores), -1)
    mean = shares @ scores
    unit = np.where(mean, abs(mean), 1)
    scores -= mean
    scores /= unit
    spread = unit * np.sqrt(shares @ np.square(scores, out=scores))
    return mean.reshape(shape), spread.reshape(shape)


def _result(
    lambdas: Floats, mean: Floats, se: Floats, scores: Floats | None, metric: Metric,
    labels: NDArray,
) -> CrossValidation:  # fmt: skip
    fits = slice(None) if mean.shape[1] > 1 else 0
    return CrossValidation(
        lambdas=lambdas,
        mean=mean[:, fits],
        se=se[:, fits],
        fold_losses=None if scores is None else scores[..., fits],
        folds=labels,
        metric=metric.name,
        higher_is_better=metric.higher_is_better,
    )


def _leave_one_out(fitter: Ridge, lambdas: Floats, metric: Metric) -> CrossValidation:
    problem = fitter.problem
    assert problem.folds is not None
    codes, shape = problem.folds.codes, (problem.n_rows, len(lambdas), problem.n_fits)
    kept = np.empty(shape) if prod(shape) <= KEPT_LOSSES else None
    predictors = _room_for_predictors(metric, len(lambdas))
    of_folds = _for_each_fold(metric)

    def add_up(rows: Indices, residuals: Floats) -> tuple[float, Floats, Floats]:
        Y, weights = problem.Y.T[rows], problem.weights[rows]
        predicted = np.subtract(Y[:, None], residuals, out=residuals)
        scores = of_folds.of_rows(Y, predicted).reshape(len(rows), *shape[1:])
        if kept is not None:
            kept[codes[rows]] = scores
        if predictors is not None:
            predictors[rows] = predicted
        return weights.sum(), *_mean_and_spread(scores, weights)

    blocks = fitter.leave_one_out(lambdas).map(add_up)
    if predictors is not None and metric.is_pooled:
        return _with_predictions(_pooled(lambdas, predictors, metric, codes), predictors, metric)
    weights, means, spreads = map(np.array, zip(*blocks, strict=True))
    mean, between = _mean_and_spread(means, weights)
    within = np.hypot.reduce(spreads * np.sqrt(weights)[:, None, None])
    se = np.hypot(within, between) / np.sqrt(shape[0] - 1)
    return _with_predictions(_result(lambdas, mean, se, kept, metric, codes), predictors, metric)
