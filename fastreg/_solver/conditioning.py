"""How far an error in the gradient can lead, along columns that no penalty holds back."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fastreg._design.base import with_row_on_top
from fastreg._solver.curvature import Curvature
from fastreg._solver.factorization import LEAST_PIVOT, has_room, whitening
from fastreg._solver.independence import PREDICTED_VALUES, SparseGram, independence, longest_image
from fastreg._solver.sample import Sample
from fastreg._solver.trace import Trace
from fastreg._threads import Team, split
from fastreg._types import Flags, Floats, Indices

# A Hessian bounds later ones until some row's curvature has fallen to this share.
STALEST = 0.01
# A Hessian on some of the rows takes this many for each column, and serves if its steps are short.
AMPLE_ROWS, SHORT_ENOUGH = 30, 1e4


class Amplification(NamedTuple):
    lengths: Floats  # for each model, of the longest Newton step in the Hessian's norm, or inf
    leaks: Floats  # the most that this step changes any other slope
    loose: Indices  # the columns whose coefficients can move without changing the fit


def amplification(
    sample: Sample, columns: Indices, free: Flags, models: Trace, noise: Floats, team: Team
) -> Amplification | None:
    """For slopes of at most 1 in the `free` coefficients, or None if their Hessian cannot tell.

    For a family, a finite length also proves that they have a finite optimum, if the models'
    slopes are within the `noise`.
    """
    design = sample.problem.design
    if not (basis := independence(sample, columns, team)):
        return None
    loose = columns[basis.is_loose | sample.problem.family.is_coupled]
    if sample.problem.is_gaussian:
        lengths = np.full(len(models), basis.length * len(free) ** 0.5)
        return Amplification(lengths, lengths, loose)
    if basis.sparse:
        found = _Iterated(sample, basis.sparse, team).amplification(models, noise, loose)
        if found.lengths.max() < np.inf:
            return found
    if not has_room(design, max(free.sum() ** 2, design.values_in(columns))):
        return None
    # Fewer rows give a lower bound on the Hessian, which on tall data is nearly always enough.
    step = 1 + design.shape[0] // (AMPLE_ROWS * (len(columns) + AMPLE_ROWS))
    found = _Factored(sample, columns, free, step, team).amplification(models, noise, loose)
    if step == 1 or found.lengths.max() < SHORT_ENOUGH:
        return found
    return _Factored(sample, columns, free, 1, team).amplification(models, noise, loose)


class _FamilyHessians(ABC):
    """Of each model in turn, on some of the rows."""

    def __init__(self, sample: Sample, Z: Any, rows: Indices, team: Team) -> None:
        self.sample, self.rows, self.team, self.family = sample, rows, team, sample.problem.family
        self.longest_row = np.sqrt(1 + (Z * Z).sum(axis=0).max())
        self.weights = sample.weights[rows]

    @abstractmethod
    def _step_length(self, means: Floats, curvatures: Floats) -> float: ...

    def amplification(self, models: Trace, noise: Floats, loose: Indices) -> Amplification:
        lengths = np.full(len(models), np.inf)
        steepest = np.full(len(models), self.family.largest_curvature(self.sample.problem.Y))
        known, length = np.ones(1), np.inf
        for i, (means, curvatures) in enumerate(self._terms(models)):
            self.team.checkpoint()
            fall = (curvatures / known).min() if length < np.inf else 0
            if not fall > STALEST:
                known, fall, length = curvatures, 1, self._step_length(means, curvatures)
            lengths[i], steepest[i] = length / np.sqrt(fall), max(steepest[i], curvatures.max())
        # The step must move no predictor far, or its dual point is not feasible.
        lengths[~(2 * noise * self.longest_row * lengths**2 < 0.1)] = np.inf
        return Amplification(lengths, lengths * np.sqrt(steepest), loose)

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


class _Iterated(_FamilyHessians):
    """Each row counts with the least curvature of its outputs."""

    def __init__(self, sample: Sample, gram: SparseGram, team: Team) -> None:
        super().__init__(sample, gram.Z, sample.weights.nonzero()[0], team)
        self.gram = gram

    def _step_length(self, means: Floats, curvatures: Floats) -> float:
        weights = self.sample.weights.copy()
        weights[self.rows] *= curvatures.min(axis=0)
        least = self.gram.least_eigenvalue(weights / (size := weights.sum() or 1)) * size
        return len(means) * np.sqrt(len(self.gram.is_kept) / least) if least else np.inf


class _Factored(_FamilyHessians):
    """In a basis that is orthonormal without the curvature, a small pivot is due to it alone."""

    def __init__(
        self, sample: Sample, columns: Indices, free: Flags, step: int, team: Team
    ) -> None:
        """On one row in every `step` of those that have weight."""
        counted = np.sign(sample.weights)
        Z = sample.problem.design.gather(columns, sample.moments, counted, team)
        super().__init__(sample, Z, counted.nonzero()[0][::step], team)
        self.Z = with_row_on_top(np.ones(len(self.rows)), Z[:, self.rows])
        self.free = np.insert(free, 0, sample.problem.options.intercept, axis=1)
        weights = np.tile(self.weights * step, (len(free), 1))
        shares = np.full(weights.shape, 1 / len(free)) if self.family.is_coupled else None
        # The columns' rank is settled, so only an exact dependence may be dropped here.
        even = Curvature(weights, shares).hessian(self.Z, self.free)
        self.T, _ = whitening(even, team, LEAST_PIVOT / 100)
        n_shared = self.family.is_coupled * self.free.all(axis=0).sum()
        self.lacks_rows = step > 1 and len(self.T) < self.free.sum() - n_shared

    def _step_length(self, means: Floats, curvatures: Floats) -> float:
        if self.lacks_rows:
            return np.inf
        shares = means if self.family.is_coupled else None
        hessian = Curvature(curvatures * self.weights, shares).hessian(self.Z, self.free)
        hessian = self.T @ hessian @ self.T.T
        size = hessian.diagonal().max(initial=0) or 1
        T, dependent = whitening(hessian / size, self.team)
        return np.inf if len(dependent) else longest_image(T @ self.T) / np.sqrt(size)
