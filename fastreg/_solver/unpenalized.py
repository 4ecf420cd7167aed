"""Fits without a penalty: of the columns that have none, and on each support of a path."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fastreg._solver.certificate import refuse_separation, true_gaps
from fastreg._solver.dense_loss import TooLarge
from fastreg._solver.least_norm import with_least_norm
from fastreg._solver.refinement import Refinement
from fastreg._solver.sample import Sample
from fastreg._solver.scaled_penalty import L1, L2, LOWER, ScaledPenalty
from fastreg._solver.subproblem import GAP, LOSS, Subproblem
from fastreg._solver.trace import Trace, one_after_another, side_by_side
from fastreg._solver.working_set import WorkingSet, holding
from fastreg._threads import Team
from fastreg._types import Flags, Floats
from fastreg._warnings import NoFiniteOptimum

MOST_ROUNDS = 10_000


class UnpenalizedFit(NamedTuple):
    coefs: Floats  # on the working set
    model: Trace
    products: Callable[[], Floats] | None  # of X with the residuals, if `coefs` are too rough


def fit_only(
    working_set: WorkingSet, penalty: ScaledPenalty, chosen: Flags, start: Floats, where: str
) -> UnpenalizedFit:
    """The best fit within the bounds that uses only the `chosen` (outputs, slots) coefficients."""
    sample, team, columns = working_set.sample, working_set.team, working_set.columns
    terms = penalty.variables(columns)
    terms[:, L1] = terms[:, L2] = 0
    terms[~chosen.ravel(), LOWER:] = 0
    solutions, zero = np.tile(start.ravel(), (3, 1)), np.zeros(1)
    subproblem = Subproblem("auto", MOST_ROUNDS, team)
    report = subproblem.solve(working_set.quadratic(), terms, np.zeros(3), zero, solutions)
    coefs, slots = solutions[2].reshape(start.shape), np.flatnonzero(chosen.any(axis=0))
    slots = slots[columns[slots].argsort()]
    values = penalty.to_caller_units(columns[slots], coefs[None, :, slots])
    intercepts = working_set.intercepts(working_set.levels(1), columns[slots], values)
    deviances = sample.deviance_share * report[:, LOSS, None]
    model = Trace(columns[slots], values, intercepts, report[:, GAP], deviances, zero)
    only = np.zeros((len(chosen), len(penalty.usable)), bool)
    only[:, columns] = chosen
    model.gaps = true_gaps(sample, penalty, zero, model, report[:, LOSS], team, only)
    if model.gaps[0] > sample.problem.options.tol:
        refuse_separation(sample, only, model, team, where)
        with suppress(TooLarge):
            refinement = Refinement(sample, penalty, model.columns, team)
            better, dual = refinement.solve(0, [model], only)
            if better.gaps[0] <= model.gaps[0]:
                return UnpenalizedFit(coefs, better, partial(refinement.loss.products, dual))
    return UnpenalizedFit(coefs, model, None)


def refit(sample: Sample, trace: Trace, team: Team) -> Trace:
    """Each model without its penalty, within the bounds. Of equal fits, that of least norm.

    Where no finite refit exists, the model stays as it is, with a gap of inf.
    """
    if not len(trace.columns):
        return trace
    fits = holding(sample, trace.columns, team).separate_fits()
    parts = trace.by_fit() if len(fits) > 1 else [trace]
    whole = side_by_side(list(map(_refit_one, fits, parts)))
    return replace(whole.on(trace.columns), n_iter=trace.n_iter, null_deviance=trace.null_deviance)


def _refit_one(working_set: WorkingSet, trace: Trace) -> Trace:
    sample, columns = working_set.sample, working_set.columns
    penalty = ScaledPenalty(sample.problem, sample.moments, 1.0)
    starts = penalty.from_caller_units(columns, trace.on(columns).values)
    models, chosen, model = [], np.empty(0, bool), None
    for i, start in enumerate(starts):
        if not np.array_equal(chosen, chosen := start != 0):
            try:
                model = fit_only(working_set, penalty, chosen, start, "for the refit").model
                model = with_least_norm(sample, penalty, model, working_set.team)
            except NoFiniteOptimum:
                model = None
        models.append(model or replace(trace.take(np.array([i])), gaps=np.array([np.inf])))
    return one_after_another(models)
