"""How far an error in the gradient can lead, along columns that no penalty holds back."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastreg._design.base import with_row_on_top
from fastreg._solver.curvature import Curvature
from fastreg._solver.factorization import LEAST_PIVOT, has_room, null_lengths, whitening
from fastreg._solver.sample import Sample
from fastreg._solver.trace import Trace
from fastreg._threads import Team, split
from fastreg._types import Flags, Floats, Indices

# A Hessian bounds later ones until some row's curvature has fallen to this share.
STALEST = 0.01
PREDICTED_VALUES = 2**18
# A Hessian on some of the rows takes this many for each column, and serves if its steps are short.
AMPLE_ROWS, SHORT_ENOUGH = 30, 1e4


class Amplification(NamedTuple):
    lengths: Floats  # for each model, of the longest Newton step in the Hessian's norm, or inf
    leaks: Floats  # the most that this step changes any other slope
    has_null_space: bool  # whether the coefficients can move without changing the fit


def amplification(
    sample: Sample, columns: Indices, free: Flags, models: Trace, noise: Floats, team: Team
) -> Amplification | None:
    """For slopes of at most 1 in the `free` coefficients, or None if their Hessian cannot tell.

    For a family, a finite length also proves that they have a finite optimum, if the models'
    slopes are within the `noise`.
    """
    problem, design = sample.problem, sample.problem.design
    needs_rows = not problem.is_gaussian or sample.moments.gram is None
    n_values = max(free.sum() ** 2, needs_rows * design.n_values * len(columns) // design.shape[1])
    if len(columns) > design.shape[0] or not has_room(design, n_values):
        return None
    gram = sample.gram(columns, team)
    T, dependent = whitening(gram, team)
    if not _are_spanned(sample, columns, gram, T, dependent):
        return None
    if not problem.is_gaussian:
        # Fewer rows give a lower bound on the Hessian, which on tall data is nearly always enough.
        step = 1 + design.shape[0] // (AMPLE_ROWS * (len(columns) + AMPLE_ROWS))
        found = _FamilyHessians(sample, columns, free, step, team).amplification(models, noise)
        if step == 1 or found.lengths.max() < SHORT_ENOUGH:
            return found
        return _FamilyHessians(sample, columns, free, 1, team).amplification(models, noise)
    lengths = np.full(len(models), _longest_image(T) * len(free) ** 0.5)
    return Amplification(lengths, lengths, len(dependent) > 0)


def _longest_image(T: Floats) -> float:
    """A bound on |T e| for every e within [-1, 1]."""
    return float(np.linalg.norm(abs(T).sum(axis=1)))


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


class _FamilyHessians:
    """In a basis that is orthonormal without the curvature, a small pivot is due to it alone."""

    def __init__(
        self, sample: Sample, columns: Indices, free: Flags, step: int, team: Team
    ) -> None:
        """On one row in every `step` of those that have weight."""
        self.sample, self.team, self.family = sample, team, sample.problem.family
        counted, design = np.sign(sample.weights), sample.problem.design
        Z = design.gather(columns, sample.moments, counted, team)
        self.longest_row = np.sqrt(1 + (Z * Z).sum(axis=0).max())
        self.rows = counted.nonzero()[0][::step]
        self.Z = with_row_on_top(np.ones(len(self.rows)), Z[:, self.rows])
        self.weights = sample.weights[self.rows]
        self.free = np.insert(free, 0, sample.problem.options.intercept, axis=1)
        weights = np.tile(self.weights * step, (len(free), 1))
        shares = np.full(weights.shape, 1 / len(free)) if self.family.is_coupled else None
        # The columns' rank is settled, so only an exact dependence may be dropped here.
        even = Curvature(weights, shares).hessian(self.Z, self.free)
        self.T, _ = whitening(even, team, LEAST_PIVOT / 100)
        n_shared = self.family.is_coupled * self.free.all(axis=0).sum()
        self.lacks_rows = step > 1 and len(self.T) < self.free.sum() - n_shared

    def amplification(self, models: Trace, noise: Floats) -> Amplification:
        lengths = np.full(len(models), np.inf)
        steepest = np.full(len(models), self.family.largest_curvature(self.sample.problem.Y))
        known, length = np.ones(1), np.inf
        for i, (means, curvatures) in enumerate(() if self.lacks_rows else self._terms(models)):
            self.team.checkpoint()
            fall = (curvatures / known).min() if length < np.inf else 0
            if not fall > STALEST:
                known, fall, length = curvatures, 1, self._step_length(means, curvatures)
            lengths[i], steepest[i] = length / np.sqrt(fall), max(steepest[i], curvatures.max())
        # The step must move no predictor far, or its dual point is not feasible.
        lengths[~(2 * noise * self.longest_row * lengths**2 < 0.1)] = np.inf
        return Amplification(lengths, lengths * np.sqrt(steepest), len(self.T) < self.free.sum())

    def _terms(self, models: Trace) -> Iterator[tuple[Floats, Floats]]:
        """Each model's means and curvatures, as (outputs, rows)."""
        design, offset = self.sample.problem.design, self.sample.offset[:, self.rows]
        for run in split(len(models), 1 + len(models) * offset.size // PREDICTED_VALUES):
            products = design.multiply(
                models.columns, np.concatenate(models.values[run]), self.rows
            )
            predictors = products.reshape(len(products), -1, len(offset)) + models.intercepts[run]
            predictors += offset.T[:, None]
            means, curvatures, _ = self.family.terms(predictors.swapaxes(0, 1)).swapaxes(2, 3)
            yield from zip(means, curvatures, strict=True)

    def _step_length(self, means: Floats, curvatures: Floats) -> float:
        shares = means if self.family.is_coupled else None
        hessian = Curvature(curvatures * self.weights, shares).hessian(self.Z, self.free)
        hessian = self.T @ hessian @ self.T.T
        size = hessian.diagonal().max(initial=0) or 1
        T, dependent = whitening(hessian / size, self.team)
        return np.inf if len(dependent) else _longest_image(T @ self.T) / np.sqrt(size)
