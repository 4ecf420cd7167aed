"""The columns that the inner solver sees, each in a slot that it keeps while it stays."""

from abc import ABC, abstractmethod
from copy import copy
from typing import Self

import numpy as np

from fastreg._checks import memory_for
from fastreg._solver.columns import weighted_residuals
from fastreg._solver.likelihood import Likelihood
from fastreg._solver.predictions import Predictions
from fastreg._solver.quadratic import GramQuadratic, Quadratic, ResidualQuadratic, StackedQuadratic
from fastreg._solver.sample import Sample
from fastreg._solver.store import Store
from fastreg._threads import Team
from fastreg._types import Floats, Indices


class WorkingSet(ABC):
    """Coefficients here are (outputs, slots), for the standardized columns less `origin`."""

    sample: Sample
    team: Team
    columns: Indices

    @property
    def origin(self) -> Floats:
        return self.sample.moments.center

    @property
    def null_losses(self) -> Floats:
        """Half of each output's deviance without slopes, or of all of theirs."""
        return self.sample.moments.y_squares / 2

    @property
    def null_deviance(self) -> float:
        return self.sample.deviance_share * sum(self.null_losses.tolist())

    @property
    def is_complete(self) -> bool:
        return len(self.columns) == len(self.sample.moments.spread)

    @property
    def n_values(self) -> int:
        """How many the solver reads to work out one output's gradient."""
        return len(self.columns) ** 2

    def quadratic(self) -> Quadratic:
        """The loss as a function of the coefficients."""
        parts = [self._least_squares(k) for k in range(len(self.sample.moments.y_center))]
        return parts[0] if len(parts) == 1 else StackedQuadratic(parts)

    @abstractmethod
    def _least_squares(self, k: int) -> Quadratic: ...

    @abstractmethod
    def times_gram(self, coefs: Floats) -> Floats:
        """coefs @ Z'Z"""

    def levels(self, count: int) -> Floats:
        """The intercepts at `origin` for the last `count` solutions of the last quadratic."""
        return self.sample.moments.y_center[None].repeat(count, axis=0)

    def intercepts(self, levels: Floats, columns: Indices, values: Floats) -> Floats:
        """For models with these `levels`, and `values` in the caller's units."""
        shifts = values.reshape(levels.size, len(columns)).dot(self.origin[columns])
        intercepts = levels - shifts.reshape(levels.shape)
        if self.sample.problem.family.is_coupled:  # what all classes share changes nothing
            intercepts -= intercepts.mean(axis=1, keepdims=True)
        return intercepts

    def separate_fits(self) -> list[Self]:
        """For each response that is fitted on its own, this set with that response alone."""
        if len(self.sample.moments.y_center) == 1 or self.sample.problem.n_fits == 1:
            return [self]
        return [self.twin(self.sample.for_response(k)) for k in range(self.sample.problem.n_fits)]

    def twin(self, sample: Sample) -> Self:
        """The same columns, for some of the responses or for another thread."""
        twin = copy(self)
        twin.sample = sample
        return twin


class WholeGram(WorkingSet):
    """Every column, known through X'X alone. Nothing is outside, so X is not read again."""

    def __init__(self, sample: Sample, team: Team) -> None:
        assert sample.moments.gram is not None
        self.sample, self.team, self.gram = sample, team, sample.moments.gram
        self.columns = np.arange(len(self.gram))

    def _least_squares(self, k: int) -> Quadratic:
        moments = self.sample.moments
        return GramQuadratic(
            self.gram, moments.correlations[k], moments.y_squares[k], self.team.crew
        )

    def times_gram(self, coefs: Floats) -> Floats:
        return coefs @ self.gram


class GatheredSet(WorkingSet):
    """Some columns, copied out of X in standardized form."""

    def __init__(self, sample: Sample, store: Store) -> None:
        self.sample, self.design, self.store = sample, sample.problem.design, store
        self.team, self.columns = store.team, np.empty(0, np.intp)

    @property
    def n_values(self) -> int:
        return super().n_values if self.store.gram is not None else self.store.Z.size

    def admit(self, newcomers: Indices, vacant: Indices) -> None:
        """Puts the newcomers in the `vacant` slots, and in new slots when those run out."""
        old = len(self.columns)
        self.columns = np.concatenate([self.columns, newcomers[len(vacant) :]])
        self.columns[vacant] = newcomers[: len(vacant)]
        with memory_for(f"a working set of {len(self.columns)} columns"):
            self.store.refill(
                self.columns, np.concatenate([vacant, np.arange(old, len(self.columns))])
            )

    def _least_squares(self, k: int) -> Quadratic:
        moments, columns = self.sample.moments, self.columns
        if (gram := self.store.gram) is not None:
            return GramQuadratic(
                gram, moments.correlations[k, columns], moments.y_squares[k], self.team.crew
            )
        means = self.design.leftover_means(columns, moments)
        return ResidualQuadratic(self.store.as_columns(), means, self.sample.target[k])

    def times_gram(self, coefs: Floats) -> Floats:
        return self.store.Z @ self.sample.centred(coefs @ self.store.Z)

    def residuals(self, solutions: Floats) -> Floats:
        """For each of the last solutions and each output, what X meets to give correlations."""
        sample = self.sample
        fitted = solutions.reshape(-1, len(self.columns)) @ self.store.Z
        has_intercept = sample.problem.options.intercept
        V = weighted_residuals(sample.target, fitted, sample.root_weights, has_intercept)
        return V.reshape(*solutions.shape[:2], -1)


class LikelihoodSet(GatheredSet):
    """For a family other than the Gaussian. Its columns are stored without the weights."""

    def __init__(self, sample: Sample, team: Team) -> None:
        super().__init__(sample, Store(sample, np.sign(sample.weights), team, with_gram=False))
        self.predictions = _predictions(sample, self.team)

    def twin(self, sample: Sample) -> Self:
        twin = super().twin(sample)
        twin.predictions = _predictions(sample, self.team)
        return twin

    @property
    def origin(self) -> Floats:
        return self.design.origin(self.sample.moments)

    @property
    def null_losses(self) -> Floats:
        return np.array([self.predictions.null_loss])

    def quadratic(self) -> Quadratic:
        columns = self.store.as_columns()
        self.likelihood = Likelihood(columns, self.predictions, not self.is_complete)
        return self.likelihood

    def times_gram(self, coefs: Floats) -> Floats:
        roots = self.sample.root_weights
        return self.store.Z @ (roots * self.sample.centred(roots * (coefs @ self.store.Z)))

    def residuals(self, solutions: Floats) -> Floats:
        return np.array(self.likelihood.residuals)

    def levels(self, count: int) -> Floats:
        return np.array(self.likelihood.intercepts[-count:])


def _predictions(sample: Sample, team: Team) -> Predictions:
    problem, Y = sample.problem, sample.outcomes
    return Predictions(
        problem.family, Y, sample.weights, sample.offset, problem.options.intercept, team.crew
    )


def new_working_set(sample: Sample, team: Team, with_gram: bool = True) -> WorkingSet:
    if not sample.problem.is_gaussian:
        return LikelihoodSet(sample, team)
    if sample.moments.gram is not None:
        return WholeGram(sample, team)
    return GatheredSet(sample, Store(sample, sample.root_weights, team, with_gram))


def holding(sample: Sample, columns: Indices, team: Team, with_gram: bool = True) -> WorkingSet:
    """A working set that has at least the sorted `columns`, in order."""
    working_set = new_working_set(sample, team, with_gram)
    if isinstance(working_set, GatheredSet):
        working_set.admit(columns, np.empty(0, np.intp))
    return working_set
