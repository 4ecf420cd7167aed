"""From a Problem and a method to a Path or a Model."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import numpy as np

from fastreg._checks import memory_for
from fastreg._families.response import by_fit
from fastreg._methods.base import Fitter, Method
from fastreg._methods.degrees import Degrees
from fastreg._methods.descent import Descent
from fastreg._methods.norm_bound import fit_within
from fastreg._problem.grid import decreasing
from fastreg._problem.problem import Problem
from fastreg._selection.cross_validation import Solution, cross_validate
from fastreg._selection.diagnosis import warnings_of
from fastreg._selection.early_stopping import stop_early
from fastreg._selection.held_out import HeldOut
from fastreg._selection.metrics import Metric
from fastreg._selection.relaxation import blends, with_deviances
from fastreg._selection.resamples import Resamples
from fastreg._solver.sample import summarize
from fastreg._threads import Team
from fastreg._warnings import warn
from fastreg.results.model import Model
from fastreg.results.path import Path

# Roughly the multiply-adds that a path spends on each value of X.
SHARED_WORK = 100


def fit_path(problem: Problem, *methods: Method) -> Path:
    """With several methods, the path of the one that cross-validates best."""
    with _team(problem) as team:
        if problem.folds is None:
            solution = _solve(_set_up(problem, methods[0], team))
        else:
            metric = Metric(problem, problem.options.metric)
            resamples = cache(partial(Resamples, problem, team=team))

            def try_method(i: int) -> Solution:
                with team.progress.part(i / len(methods), (i + 1) / len(methods)):
                    return cross_validate(resamples(methods[i].wants_gram), methods[i], metric)

            solutions = map(try_method, range(len(methods)))
            solution = min(solutions, key=lambda each: each.cv.best_loss if each.cv else np.inf)
        return _assemble(solution)


def fit_model(problem: Problem, method: Method, bound: float | None) -> Model:
    """At the problem's one lambda, or else where the penalty over lambda comes to `bound`."""
    with _team(problem) as team:
        fitter = _set_up(problem, method, team)
        if bound is None:
            solution = _solve(fitter)
        else:
            lam, trace = fit_within(fitter, bound)
            solution = Solution(fitter, np.array([lam]), trace)
        return _assemble(solution, describe=False)[0]


def fit_until_worse(problem: Problem, method: Method, held_out: HeldOut, patience: Any) -> Path:
    with _team(problem) as team:
        fitter = _set_up(problem, method, team)
        assert isinstance(fitter, Descent)
        return _assemble(stop_early(fitter, held_out, patience))


@contextmanager
def _team(problem: Problem) -> Iterator[Team]:
    team, (n, p) = Team(problem.options.n_threads, problem.options.progress), problem.design.shape
    if team.threads_for(SHARED_WORK * problem.design.n_values * len(problem.Y)) == 1:
        team.size = 1  # such small fits spend their time in Python, where threads only queue
    with team, memory_for(f"a fit to {n} x {p}"):
        yield team


def _set_up(problem: Problem, method: Method, team: Team) -> Fitter:
    return method.set_up(summarize(problem, problem.weights, method.wants_gram, team), team)


def _solve(fitter: Fitter) -> Solution:
    lambdas = fitter.lambdas()
    trace = fitter.solve(lambdas, fitter.warm_start(lambdas[0]))
    fitter.solved_among(lambdas, trace)
    if not (share := float(fitter.options.relax)):
        return Solution(fitter, lambdas, trace)
    blend = with_deviances(blends(fitter, trace, [share])[0], fitter.problem)
    return Solution(fitter, lambdas, blend, unrelaxed=trace)


def _assemble(solution: Solution, describe: bool = True) -> Path:
    """The Path in the caller's order of lambdas."""
    fitter, lambdas, trace, cv = solution.fitter, solution.lambdas, solution.trace, solution.cv
    problem, options = fitter.problem, fitter.options
    stop_reason = fitter.why_short(lambdas[len(trace)]) if len(trace) < len(lambdas) else None
    for warning in warnings_of(solution):
        (options.on_warning or _issue)(warning)
    lambdas, unrelaxed = lambdas[: len(trace)], solution.unrelaxed or trace
    if options.lambdas is not None and options.lambdas is not solution.lambdas:
        order = decreasing(options.lambdas)[1]
        order = order[order < len(trace)]
        is_relaxed = unrelaxed is not trace
        lambdas, trace, cv = lambdas[order], trace.take(order), cv and cv.take(order)
        unrelaxed = unrelaxed.take(order) if is_relaxed else trace
    is_single = len(problem.Y) == 1
    path = Path(
        columns=trace.columns,
        values=trace.values[:, 0] if is_single else trace.values,
        n_features=problem.design.shape[1],
        feature_names=problem.names,
        l1_ratio=fitter.l1_ratio,
        family=options.family,
        classes=problem.classes,
        has_offset=problem.offset is not None,
        has_numbered_columns=problem.has_numbered_columns,
        response_names=problem.response_names,
        lambdas=lambdas,
        intercepts=trace.intercepts[:, 0] if is_single else trace.intercepts,
        gaps=trace.gaps,
        converged=trace.gaps <= options.tol,
        n_iter=trace.n_iter,
        deviances=trace.deviances,
        null_deviance=trace.null_deviance,
        n_rows=problem.n_rows,
        has_intercept=options.intercept,
        stop_reason=stop_reason,
        cv=cv,
    )
    if describe:
        vars(path).update(fitter.describe(unrelaxed, lambdas) | _what_weights_count(problem))
    if isinstance(degrees := path.degrees, Degrees):
        degrees.lambdas, degrees.blend = lambdas, trace.values
        degrees.relax = cv.relax if cv else float(options.relax)
    return path


def _what_weights_count(problem: Problem) -> dict[str, Any]:
    """Exposure or trials, which the likelihood grows with. For least squares only ratios matter."""
    total, family = problem.total_weight, problem.family
    if total is None or problem.is_gaussian:
        return {}
    if family.name == "poisson":
        return {"total_weight": total}
    if total <= problem.n_rows:  # a row is at least one trial, so these are only ratios
        return {}
    if problem.classes is not None:
        return {"total_weight": total}
    within = 2 * family.least_loss(problem.Y) @ problem.weights
    return {"total_weight": total, "within_deviance": by_fit(family.name, within, problem.n_fits)}


def _issue(warning: Warning) -> None:
    warn(str(warning), type(warning))
