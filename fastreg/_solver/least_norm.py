"""Among the coefficients that give one fit, those of least norm."""

from dataclasses import replace

import numpy as np

from fastreg._solver.factorization import has_room, truncated_svd
from fastreg._solver.independence import independence
from fastreg._solver.sample import Sample
from fastreg._solver.scaled_penalty import LOWER, ScaledPenalty
from fastreg._solver.trace import Trace
from fastreg._threads import Team
from fastreg._types import Floats

# Stands for the weight of an unpenalized column, as a share of the least of the others'.
UNPENALIZED = 1e-6
# Within bounds, the norm is a penalty this slight on changing the fit.
SLIGHT = 1e-6


def with_least_norm(
    sample: Sample, penalty: ScaledPenalty, model: Trace, team: Team, may_grow: bool = False
) -> Trace:
    """The same single model with the least ridge penalty, on its support unless that `may_grow`."""
    design, moments, values = sample.problem.design, sample.moments, model.values[0].copy()
    for own in values:
        used = ((own != 0) | may_grow).nonzero()[0]
        columns = model.columns[used]
        if len(used) < 2:
            continue
        found = independence(sample, columns, team)
        if found and not len(found.null):
            continue
        weights = np.sqrt(penalty.weights[columns] * penalty.units[columns])
        least = UNPENALIZED * weights.min(where=weights > 0, initial=weights.max() or 1)
        coefs, weights = penalty.from_caller_units(columns, own[used]), weights.clip(min=least)
        if found and sample.problem.bounds is None:
            coefs -= np.linalg.lstsq((found.null * weights).T, coefs * weights)[0] @ found.null
        elif has_room(design, len(used) * design.shape[0]):
            Z = sample.centred(design.gather_dense(columns, moments, sample.root_weights, team))
            shifts = abs(moments.center * moments.inverse_spread)[columns]
            _, basis = truncated_svd(Z.T, shifts, team)
            if len(basis) == len(used):
                continue
            coefs = _shortest(coefs, basis, weights, penalty.terms(columns))
        own[used] = penalty.to_caller_units(columns, coefs)
    intercepts = model.intercepts - (values - model.values) @ moments.center[model.columns]
    if sample.problem.family.is_coupled:
        intercepts -= intercepts.mean()
    return replace(model, values=values[None], intercepts=intercepts)


def _shortest(coefs: Floats, basis: Floats, weights: Floats, terms: Floats) -> Floats:
    """The x within the bounds with the least |weights * x|, for which basis @ x is unchanged."""
    lower, upper = terms[:, LOWER:].T
    shortest = np.linalg.lstsq(basis / weights, basis @ coefs, rcond=0)[0] / weights
    shortest += basis @ (coefs - shortest) @ basis
    if ((lower <= shortest) & (shortest <= upper)).all():
        return shortest
    from scipy.optimize import lsq_linear  # slow to import

    A = np.vstack([basis, np.diag(SLIGHT * weights / weights.max())])
    target = np.append(basis @ coefs, 0 * coefs)
    return lsq_linear(A, target, (lower, upper), "bvls", SLIGHT**4).x
