"""Fits without a penalty: of the columns that have none, and on each support of a path."""

from dataclasses import replace

import numpy as np

from fastreg._solver.sample import Sample
from fastreg._solver.scaled_penalty import L1, L2, LOWER, ScaledPenalty
from fastreg._solver.subproblem import GAP, Subproblem
from fastreg._solver.trace import Trace
from fastreg._solver.working_set import LikelihoodSet, WorkingSet, holding
from fastreg._threads import Team
from fastreg._types import Flags, Floats

# A ridge this slight, against the loss's curvature, moves no finite optimum that matters.
SLIGHT_RIDGE = 1e-9
MOST_ROUNDS = 10_000


class NoFiniteOptimum(ValueError):
    """The loss keeps falling as some unpenalized coefficients grow."""


def fit_only(
    working_set: WorkingSet, terms: Floats, chosen: Flags, start: Floats, team: Team,
    ridge: float = 0,
) -> tuple[Floats, float]:  # fmt: skip
    """The best fit within the bounds that uses only the `chosen` variables, and its gap."""
    quadratic, terms = working_set.quadratic(), terms.copy()
    terms[:, L1], terms[:, L2] = 0, ridge > 0
    terms[~chosen, LOWER:] = 0
    solutions, lambdas = np.tile(start.ravel(), (3, 1)), np.full(3, ridge * quadratic.y_norm)
    subproblem = Subproblem("auto", MOST_ROUNDS, team)
    report = subproblem.solve(quadratic, terms, lambdas, np.zeros(1), solutions)
    return solutions[2].reshape(start.shape), report[0, GAP]


def refuse_if_endless(
    working_set: WorkingSet, terms: Floats, chosen: Flags, coefs: Floats, team: Team, where: str
) -> None:
    """Coefficients that have run off towards infinity come far back under the slightest ridge."""
    if not isinstance(working_set, LikelihoodSet):
        return
    held, _ = fit_only(working_set, terms, chosen, 0 * coefs, team, SLIGHT_RIDGE)
    moves = (coefs - held) @ working_set.store.Z
    if working_set.sample.problem.family.is_coupled:
        moves -= moves.mean(axis=0)
    if not np.ptp(moves, axis=1).max() < 1:
        raise NoFiniteOptimum(
            f"no finite optimum exists {where}: some columns separate the classes, or the zero "
            "counts from the rest, so their coefficients grow without end. Give them a penalty"
        )


def refit(sample: Sample, trace: Trace, team: Team) -> Trace:
    """Each model without its penalty. Bounds still hold, and the deviances stay as they are."""
    if not len(trace.columns):
        return trace
    whole = holding(sample, trace.columns, team)
    slots = whole.columns.searchsorted(trace.columns)
    ridge = 0 if sample.problem.is_gaussian else SLIGHT_RIDGE
    values, intercepts, gaps = trace.values.copy(), trace.intercepts.copy(), np.zeros(len(trace))
    for working_set in whole.separate_fits():
        penalty = ScaledPenalty(sample.problem, working_set.sample.moments, 1.0)
        terms = penalty.variables(whole.columns)
        outputs = slice(None) if working_set is whole else working_set.sample.responses
        coefs = np.zeros((len(working_set.sample.moments.y_center), len(whole.columns)))
        chosen, levels, gap = np.empty(0, bool), None, 0.0
        for i, own in enumerate(trace.values[:, outputs]):
            start = np.zeros_like(coefs)
            start[:, slots] = penalty.from_caller_units(trace.columns, own)
            if not np.array_equal(chosen, chosen := start.ravel() != 0):
                coefs, gap = fit_only(working_set, terms, chosen, start, team, ridge)
                levels = working_set.levels(1)[0]
            values[i, outputs] = penalty.to_caller_units(trace.columns, coefs[:, slots])
            intercepts[i, outputs] = levels - values[i, outputs] @ whole.origin[trace.columns]
            gaps[i] = max(gaps[i], gap)
    if sample.problem.family.is_coupled:
        intercepts -= intercepts.mean(axis=1, keepdims=True)
    return replace(trace, values=values, intercepts=intercepts, gaps=gaps)
