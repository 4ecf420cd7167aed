"""Fits without a penalty: of the columns that have none, and on each support of a path."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fastreg._solver.certificate import refuse_separation, true_gaps
from fastreg._solver.dense_loss import TooLarge
from fastreg._solver.independence import independence
from fastreg._solver.least_norm import with_least_norm
from fastreg._solver.refinement import Refinement
from fastreg._solver.sample import Sample
from fastreg._solver.scaled_penalty import L1, L2, LOWER, ScaledPenalty
from fastreg._solver.subproblem import GAP, LOSS, Subproblem
from fastreg._solver.trace import Trace, one_after_another, side_by_side
from fastreg._solver.working_set import WorkingSet, holding
from fastreg._threads import Team
from fastreg._types import Flags, Floats, Indices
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
    coefs, model = _solve(working_set, penalty, chosen, start)
    return UnpenalizedFit(coefs, *_certify(working_set, penalty, chosen, model, where))


def _solve(
    working_set: WorkingSet, penalty: ScaledPenalty, chosen: Flags, start: Floats
) -> tuple[Floats, Trace]:
    """The coefficients, and their model on the whole working set, whose gap forgives rounding."""
    columns, terms, zero = working_set.columns, penalty.variables(working_set.columns), np.zeros(1)
    terms[:, L1] = terms[:, L2] = 0
    terms[~chosen.ravel(), LOWER:] = 0
    solutions = np.tile(start.ravel(), (3, 1))
    subproblem = Subproblem("auto", MOST_ROUNDS, working_set.team)
    report = subproblem.solve(working_set.quadratic(), terms, np.zeros(3), zero, solutions)
    coefs = solutions[2].reshape(start.shape)
    values = penalty.to_caller_units(columns, coefs[None])
    intercepts = working_set.intercepts(working_set.levels(1), columns, values)
    deviances = working_set.sample.deviance_share * report[:, LOSS, None]
    return coefs, Trace(columns, values, intercepts, report[:, GAP], deviances, zero)


def _with_true_gaps(
    working_set: WorkingSet, penalty: ScaledPenalty, chosen: Flags, models: Trace
) -> tuple[Trace, Flags]:
    """The models on the `chosen` columns alone, and that choice among all of X's."""
    sample, only = working_set.sample, np.zeros((len(chosen), len(penalty.usable)), bool)
    only[:, working_set.columns] = chosen
    slots = np.flatnonzero(chosen.any(axis=0))
    slots = slots[models.columns[slots].argsort()]
    models = replace(models, columns=models.columns[slots], values=models.values[..., slots])
    zeros, losses = np.zeros(len(models)), models.deviances[:, 0] / sample.deviance_share
    models.gaps = true_gaps(sample, penalty, zeros, models, losses, working_set.team, only)
    return models, only


def _certify(
    working_set: WorkingSet, penalty: ScaledPenalty, chosen: Flags, model: Trace, where: str
) -> tuple[Trace, Callable[[], Floats] | None]:
    sample, team = working_set.sample, working_set.team
    model, only = _with_true_gaps(working_set, penalty, chosen, model)
    if model.gaps[0] > sample.problem.options.tol:
        refuse_separation(sample, only, model, team, where)
        with suppress(TooLarge):
            refinement = Refinement(sample, penalty, model.columns, team)
            better, dual = refinement.solve(0, [model], only)
            refuse_separation(sample, only, better, team, where)
            if better.gaps[0] <= model.gaps[0]:
                return better, partial(refinement.loss.products, dual)
    return model, None


def refit(sample: Sample, trace: Trace, team: Team) -> Trace:
    """Each model without its penalty, within the bounds. Of equal fits, that of least norm.

    Where no finite refit exists, the model stays as it is, with a gap of inf.
    """
    if not len(trace.columns):
        return trace
    fits = holding(sample, trace.columns, team).separate_fits()
    parts = trace.by_fit() if len(fits) > 1 else [trace]
    whole = side_by_side([_Refits(*own).trace() for own in zip(fits, parts, strict=True)])
    return replace(whole.on(trace.columns), n_iter=trace.n_iter, null_deviance=trace.null_deviance)


class _Refits:
    """Of one fit, on each of its supports."""

    def __init__(self, working_set: WorkingSet, trace: Trace) -> None:
        self.working_set, self.sample, self.team = working_set, working_set.sample, working_set.team
        self.penalty, self.path = (
            ScaledPenalty(self.sample.problem, self.sample.moments, 1.0),
            trace,
        )
        starts = self.penalty.from_caller_units(
            working_set.columns, trace.on(working_set.columns).values
        )
        is_new = np.append(True, np.diff(starts != 0, axis=0).any(axis=(1, 2)))
        self.supports, self.positions = starts[is_new] != 0, is_new.cumsum() - 1
        pairs = zip(self.supports, starts[is_new], strict=True)
        self.models = one_after_another(
            [_solve(working_set, self.penalty, *own)[1] for own in pairs]
        )
        self.separating: Flags | None = None  # coefficients that are known to separate the rows

    def trace(self) -> Trace:
        refits = one_after_another(self._certified(np.arange(len(self.models))))
        refits = refits.take(self.positions).on(self.path.columns)
        is_missing = np.isinf(refits.gaps)
        refits.values[is_missing] = self.path.values[is_missing]
        refits.intercepts[is_missing] = self.path.intercepts[is_missing]
        return refits

    def _certified(self, run: Indices) -> list[Trace]:
        """Neighbouring supports overlap, so one Hessian of all their columns mostly serves them."""
        models, chosen = self.models.take(run), self.supports[run].max(axis=0)
        if self.separating is not None and self.supports[run][:, self.separating].all():
            return [replace(models, gaps=models.gaps + np.inf)]
        if len(run) == 1:
            return [self._alone(models, chosen)]
        found = independence(self.sample, models.columns[chosen.any(axis=0)], self.team)
        if found and len(found.null):  # which says nothing of how near a support is to that
            return [part for own in run for part in self._certified(own[None])]
        if found:
            models, _ = _with_true_gaps(self.working_set, self.penalty, chosen, models)
            if models.gaps.max() <= self.sample.problem.options.tol:
                return [models]
        return [part for half in np.array_split(run, 2) for part in self._certified(half)]

    def _alone(self, model: Trace, chosen: Flags) -> Trace:
        try:
            model, _ = _certify(self.working_set, self.penalty, chosen, model, "for the refit")
        except NoFiniteOptimum as error:
            self.separating = chosen & np.isin(self.working_set.columns, error.columns)
            return replace(model, gaps=model.gaps + np.inf)
        return with_least_norm(self.sample, self.penalty, model, self.team)
