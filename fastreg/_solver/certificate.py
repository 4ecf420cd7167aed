"""From the inner solver's gaps, which forgive each slope its rounding error, to true bounds.

A forgiven error e adds at most e |b - b*| to the gap, and b* may lie far along a flat direction.
For most columns, the penalty bounds that distance. For those with little or none, the Hessian
does. Where neither is enough, the model is solved again without squaring X.
"""

import numpy as np

from fastreg._solver.conditioning import amplification
from fastreg._solver.refinement import refined
from fastreg._solver.rounding import Rounding
from fastreg._solver.sample import Sample
from fastreg._solver.scaled_penalty import ScaledPenalty
from fastreg._solver.separation import find_separation
from fastreg._solver.trace import Trace
from fastreg._threads import Team
from fastreg._types import EPSILON, Flags, Floats

# A column's penalty is weak if its rounding error may cost more than this share of `tol`.
WEAK = 0.005


def certified(
    sample: Sample, penalty: ScaledPenalty, lambdas: Floats, trace: Trace, objectives: Floats,
    team: Team, is_cut_short: Flags | None = None, noise: Floats | None = None,
) -> Trace:  # fmt: skip
    """One fit's `trace`, whose gaps become true ones. The `objectives` are in the solver's units.

    A model that `max_iter` cut short is not solved again. By default `n_iter` tells.
    """
    trace.gaps = true_gaps(sample, penalty, lambdas, trace, objectives, team, noise=noise)
    is_open = trace.gaps > sample.problem.options.tol
    if not np.count_nonzero(is_open):
        return trace
    if is_cut_short is None:
        assert trace.n_iter is not None
        is_cut_short = trace.n_iter[:, 0] >= sample.problem.options.max_iter

    def refuse_if_separated(models: Trace) -> None:
        usable = np.tile(penalty.usable, (trace.values.shape[1], 1))
        refuse_separation(sample, usable, models.take(np.array([-1])), team, "at lambda 0")

    if may_separate := is_open[-1] and lambdas[-1] == 0:
        refuse_if_separated(trace)
    better = refined(sample, penalty, lambdas, trace, (is_open & ~is_cut_short).nonzero()[0], team)
    # A separation along nearly collinear columns shows only in the refined fit.
    if may_separate and not is_cut_short[-1]:
        refuse_if_separated(better)
    return better


def true_gaps(
    sample: Sample, penalty: ScaledPenalty, lambdas: Floats, trace: Trace, objectives: Floats,
    team: Team, only: Flags | None = None, noise: Floats | None = None,
) -> Floats:  # fmt: skip
    """`only` marks the (outputs, p) coefficients of an unpenalized fit that may use no others."""
    rounding = Rounding(sample, penalty, lambdas, trace, objectives, noise)
    usable, tol = penalty.usable if only is None else only.max(axis=0), sample.problem.options.tol
    gaps = rounding.gaps(usable)
    if not np.count_nonzero(gaps > tol):
        return gaps
    if lambdas[-1] == 0 and _interpolates(sample, usable, trace, rounding.noise[-1]):
        gaps[-1] = 0
    if only is None:
        only = np.tile(usable, (trace.values.shape[1], 1))
    # The Hessian of the weak columns is tried first, and then that of all.
    for takes_all in False, True:
        is_open = (gaps > tol) & ((trace.gaps <= tol) | (gaps > 2 * trace.gaps))
        if not len(positions := (is_open & (takes_all | (lambdas > 0))).nonzero()[0]):
            continue
        is_weak = usable if takes_all else usable & rounding.is_weak(positions, WEAK * tol)
        if not len(columns := is_weak.nonzero()[0]):
            continue
        models, errors = trace.take(positions), rounding.noise[positions]
        if found := amplification(sample, columns, only[:, columns], models, errors, team):
            bounds = rounding.gaps(usable & ~is_weak, positions, found)
            gaps[positions] = np.minimum(gaps[positions], bounds)
    return gaps


def _interpolates(sample: Sample, usable: Flags, trace: Trace, noise: float) -> bool:
    """Whether the last model has columns enough to fit every row, and does up to rounding."""
    problem = sample.problem
    if not problem.is_gaussian or usable.sum() + 1 < np.count_nonzero(sample.weights):
        return False
    fitted = problem.design.multiply(trace.columns, trace.values[-1]) + trace.intercepts[-1]
    residuals = (problem.least_squares_targets[sample.responses] - fitted.T) * sample.root_weights
    return bool(np.linalg.norm(residuals) <= min(64 * noise, EPSILON**0.5 * sample.y_norm))


def refuse_separation(sample: Sample, free: Flags, model: Trace, team: Team, where: str) -> None:
    """Raises if the `free` (outputs, p) coefficients, which the `model` fits, have no optimum."""
    problem, columns = sample.problem, np.flatnonzero(free.any(axis=0))
    if problem.is_gaussian or not len(columns):
        return
    is_unbounded = np.ones((2, 1, 1), bool)
    if problem.bounds is not None:
        is_unbounded = np.isinf(problem.bounds[:, None, columns])
    hint = np.column_stack([model.intercepts[0], model.on(columns).values[0]])
    if found := find_separation(sample, columns, free[:, columns] & is_unbounded, hint, team):
        raise found.error(problem, where)
