"""From a Problem to a Path."""

import numpy as np

from fastreg._problem.grid import lambda_grid
from fastreg._problem.problem import Problem
from fastreg._solver.path import walk_together
from fastreg._solver.sample import summarize, wants_gram
from fastreg._solver.walk import Trace, Walk
from fastreg._threads import Team
from fastreg._types import Floats, Indices
from fastreg._warnings import ConvergenceWarning, warn
from fastreg.results.path import Path


def fit_path(problem: Problem, l1_ratio: float) -> Path:
    with Team(problem.options.n_threads, problem.options.progress) as team:
        sample = summarize(problem, problem.Y, problem.weights, wants_gram(problem), team)
        walk = Walk(sample, l1_ratio, team)
        lambdas = lambda_grid(problem, walk.start())
        distinct, order = _decreasing(lambdas)
        walk.plan(distinct, _warm_start(problem, distinct[0], l1_ratio))
        walk_together([walk], team)
        path = _assemble(problem, l1_ratio, lambdas, order, walk.trace())
    if not path.converged.all():
        options = problem.options
        warn(
            f"max_iter={options.max_iter} was reached at {np.sum(~path.converged)} of "
            f"{len(path)} lambdas, with a relative duality gap of up to {path.gaps.max():.1e} "
            f"(tol={options.tol}). See `converged`",
            ConvergenceWarning,
        )
    return path


def _decreasing(lambdas: Floats) -> tuple[Floats, Indices]:
    """The distinct lambdas from the largest down, and where each of `lambdas` is among them."""
    if (lambdas[1:] < lambdas[:-1]).all():
        return lambdas, np.arange(len(lambdas))
    negated, order = np.unique(-lambdas, return_inverse=True)
    return 0.0 - negated, order


def _warm_start(
    problem: Problem, first: float, l1_ratio: float
) -> tuple[float, Indices, Floats] | None:
    start, p = problem.options.warm_start, problem.design.shape[1]
    if start is None:
        return None
    if start.n_features != p:
        raise ValueError(f"warm_start was fitted to {start.n_features} columns, but X has {p}")
    model = start[int(np.abs(start.lambdas - first).argmin())] if isinstance(start, Path) else start
    if l1_ratio == 1 and len(model.columns) > problem.n_rows:
        return None  # no lasso needs so many columns, so a cold start is nearer
    return model.lam, model.columns, np.atleast_2d(model.values)


def _assemble(
    problem: Problem, l1_ratio: float, lambdas: Floats, order: Indices, trace: Trace
) -> Path:
    """The Path in the caller's order of lambdas."""
    options, stop_reason = problem.options, None
    solved = order < len(trace.gaps)
    if not solved.all():
        stop_reason = (
            f"more than max_features={options.max_features} columns are in at lambda "
            f"{lambdas[~solved].max():.6g}"
        )
        if not solved.any():
            raise ValueError(f"no model is left: {stop_reason}")
        lambdas, order = lambdas[solved], order[solved]
    gaps, null_loss = trace.gaps[order], trace.null_loss
    return Path(
        columns=trace.columns,
        values=trace.values[order, 0],
        n_features=problem.design.shape[1],
        feature_names=problem.names,
        l1_ratio=l1_ratio,
        lambdas=lambdas,
        intercepts=trace.intercepts[order, 0],
        gaps=gaps,
        converged=gaps <= options.tol,
        deviance_ratio=(null_loss - trace.losses[order]) / (null_loss or 1),
        stop_reason=stop_reason,
    )
