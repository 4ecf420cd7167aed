"""The unpenalized fit on each support of a path, which the relaxed lasso blends in."""

from dataclasses import replace

import numpy as np

from fastreg._solver.sample import Sample
from fastreg._solver.scaled_penalty import LOWER, ScaledPenalty
from fastreg._solver.subproblem import GAP, Subproblem
from fastreg._solver.trace import Trace
from fastreg._solver.working_set import holding
from fastreg._threads import Team


def refit(sample: Sample, trace: Trace, team: Team) -> Trace:
    """Bounds still hold. The deviances stay those of `trace`."""
    if not len(trace.columns):
        return trace
    options, moments = sample.problem.options, sample.moments
    penalty = ScaledPenalty(sample.problem, moments, 1.0)
    working_set = holding(sample, trace.columns, team)
    slots = working_set.columns.searchsorted(trace.columns)
    all_terms = penalty.terms(working_set.columns)
    coefs, gaps = penalty.from_caller_units(trace.columns, trace.values), np.zeros(len(trace))
    for k in range(coefs.shape[1]):
        quadratic = working_set.quadratic(k)
        subproblem = Subproblem("auto", options.max_iter, team.checkpoint)
        for i, own in enumerate(coefs[:, k]):
            solutions, terms = np.zeros((3, len(all_terms))), all_terms.copy()
            solutions[:, slots] = own
            terms[solutions[0] == 0, LOWER:] = 0
            report = subproblem.solve(
                quadratic, terms, np.zeros(3), np.array([options.tol]), solutions
            )
            own[:], gaps[i] = solutions[2, slots], max(gaps[i], report[0, GAP])
    values = penalty.to_caller_units(trace.columns, coefs)
    intercepts = moments.y_center - values @ moments.center[trace.columns]
    return replace(trace, values=values, intercepts=intercepts, gaps=gaps)
