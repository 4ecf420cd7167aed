"""How far an error in the gradient can lead, along columns that no penalty holds back."""

from typing import Any

import numpy as np

from fastreg._design.base import with_row_on_top
from fastreg._solver.curvature import Curvature
from fastreg._solver.factorization import has_room, null_lengths, whitening
from fastreg._solver.sample import Sample
from fastreg._solver.trace import Trace
from fastreg._threads import Team, split
from fastreg._types import Flags, Floats, Indices

# A Hessian bounds later ones until some row's curvature has fallen to this share.
STALEST = 0.01
PREDICTED_VALUES = 2**21


def amplifications(
    sample: Sample, columns: Indices, free: Flags, models: Trace, noise: Floats, team: Team
) -> tuple[Floats, Floats]:
    """For each model, the longest Newton step in the `free` coefficients for slopes of at most 1.

    The length is in the Hessian's norm, and inf if it is not known. The second array bounds what
    that step does to any other slope. For a family, a finite length also proves that the `free`
    coefficients have a finite optimum, if their slopes are within the `noise`.
    """
    problem, moments, lengths = sample.problem, sample.moments, np.full(len(models), np.inf)
    design, (n, p) = problem.design, problem.design.shape
    needs_rows = not problem.is_gaussian or moments.gram is None
    if len(columns) >= np.count_nonzero(sample.weights if needs_rows else problem.weights) or not (
        has_room(design, max(free.sum() ** 2, needs_rows * design.n_values * len(columns) // p))
    ):
        return lengths, lengths
    gram = sample.gram(columns, team)
    T, dependent = whitening(gram, team)
    if not _are_spanned(sample, columns, gram, T, dependent):
        return lengths, lengths
    if problem.is_gaussian:
        lengths[:] = np.linalg.norm(abs(T).sum(axis=1)) * len(free) ** 0.5
        return lengths, lengths

    ones = np.sign(sample.weights)
    Z = with_row_on_top(ones, design.gather(columns, moments, ones, team))
    hessians = _WhitenedHessians(sample, Z, free, team)
    steepest, known, length = np.ones(len(models)), None, np.inf
    for run in split(len(models), 1 + len(models) * len(free) * n // PREDICTED_VALUES):
        values = models.values[run].reshape(-1, len(models.columns))
        predictors = design.multiply(models.columns, values).reshape(n, -1, len(free))
        predictors += models.intercepts[run] + sample.offset.T[:, None]
        means, curvatures, _ = problem.family.terms(predictors * ones[:, None, None])
        for i, mean, own in zip(
            range(run.start, run.stop),
            means.T.swapaxes(0, 1),
            curvatures.T.swapaxes(0, 1),
            strict=True,
        ):
            team.checkpoint()
            fall = 0 if known is None else (own / known).min()
            if not fall > STALEST or length == np.inf:
                shares = mean if problem.family.is_coupled else None
                known, fall = own, 1
                length = hessians.step_length(Curvature(own * sample.weights, shares))
            lengths[i], steepest[i] = length / np.sqrt(fall), (own * ones).max()
    # The step must move no predictor far, or its dual point is not feasible.
    longest_row = np.sqrt((Z * Z).sum(axis=0).max())
    lengths[~(2 * noise * longest_row * lengths**2 < 0.1)] = np.inf
    return lengths, lengths * np.sqrt(steepest)


def _are_spanned(
    sample: Sample, columns: Indices, gram: Floats, T: Floats, dependent: Indices
) -> bool:
    """Whether the other columns give the `dependent` ones, as X itself must tell."""
    moments, design = sample.moments, sample.problem.design
    if not len(dependent):
        return True
    directions = -(gram[dependent] @ T.T) @ T
    directions[np.arange(len(dependent)), dependent] = 1
    coefs = directions * moments.inverse_spread[columns]
    shifts = abs(moments.center * moments.inverse_spread)[columns]
    for run in split(len(coefs), 1 + len(coefs) * design.shape[0] // PREDICTED_VALUES):
        images = design.multiply(columns, coefs[run]).T
        lengths = np.linalg.norm(sample.centred(images * sample.root_weights), axis=1)
        if not (lengths <= null_lengths(directions[run], shifts, design.shape)).all():
            return False
    return True


class _WhitenedHessians:
    """In a basis that is orthonormal without the curvature, a small pivot is the curvature's doing."""

    def __init__(self, sample: Sample, Z: Any, free: Flags, team: Team) -> None:
        problem, n_outputs = sample.problem, len(free)
        self.Z, self.team = Z, team
        self.free = np.insert(free, 0, problem.options.intercept, axis=1)
        even = np.full((n_outputs, len(sample.weights)), 1 / n_outputs)
        uniform = Curvature(even * sample.weights, even if problem.family.is_coupled else None)
        self.T, _ = whitening(uniform.hessian(Z, self.free), team)

    def step_length(self, curvature: Curvature) -> float:
        hessian = self.T @ curvature.hessian(self.Z, self.free) @ self.T.T
        size = hessian.diagonal().max(initial=0) or 1
        T, dependent = whitening(hessian / size, self.team)
        if len(dependent):
            return np.inf
        return float(np.linalg.norm(abs(T @ self.T).sum(axis=1)) / np.sqrt(size))
