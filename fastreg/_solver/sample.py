"""The rows that one path is fitted to, with the summary of their columns."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from math import hypot, sqrt
from typing import Any, NamedTuple

import numpy as np

from fastreg._design.moment_loops import are_squares_in_range
from fastreg._design.moments import Moments
from fastreg._design.read import refuse_columns
from fastreg._families.losses import TRACE
from fastreg._problem.large import FEW_RESPONSES
from fastreg._problem.problem import Problem
from fastreg._threads import Team
from fastreg._types import EPSILON, Flags, Floats, Indices
from fastreg._warnings import NoFiniteOptimum

MOST_SHOWN = 8


class Separation(NamedTuple):
    """What a direction of the coefficients fits perfectly, in the limit."""

    responses: slice
    columns: Indices  # that move, the foremost first
    entries: Flags  # (outputs, n): the outcomes whose means come to equal them
    is_contrary: Flags  # the rows without weight that the limit holds to be impossible

    def cause(self, problem: Problem) -> str:
        shown = self.columns[:MOST_SHOWN].tolist()
        names = [j if problem.names is None else str(problem.names[j])[:60] for j in shown]
        listed = ", ".join(map(repr, names))
        if len(shown) < len(self.columns):
            listed += f" and {len(self.columns) - len(shown)} more"
        subject = f"column {listed} separates" if len(shown) == 1 else f"columns {listed} separate"
        is_count = problem.options.family == "poisson"
        return f"{subject} {'zero counts from the rest' if is_count else 'the classes'}"

    def error(self, problem: Problem, where: str) -> NoFiniteOptimum:
        error = NoFiniteOptimum(
            f"no finite optimum exists {where}: {self.cause(problem)}, so the coefficients grow "
            "without end. Give them a penalty, however slight, as with a penalty_factor of 1e-3"
        )
        error.columns, error.separation = self.columns, self
        return error


@dataclass
class Sample:
    """All rows, or a fold's training rows. Rows are left out by a weight of 0, never by a copy."""

    problem: Problem
    moments: Moments
    weigh: Callable[[], Floats]  # called only if a solver needs more than the moments
    responses: slice
    # A fold takes the limit where its rows separate, and lists those. None refuses them.
    separations: list[Separation] | None = None

    @cached_property
    def weights(self) -> Floats:
        """They sum to 1."""
        return self.weigh()

    @cached_property
    def root_weights(self) -> Floats:
        return np.sqrt(self.weights)

    @cached_property
    def last_independence(self) -> dict[bytes, Any]:
        """By its columns. A gap and a least norm ask for the same one in turn."""
        return {}

    @cached_property
    def target(self) -> Floats:
        """The responses as the standardized columns meet them, one to a row."""
        Y = self.problem.least_squares_targets[self.responses]
        return self.centred((Y - self.moments.y_center[:, None]) * self.root_weights)

    @property
    def outcomes(self) -> Floats:
        """A family's Y, with a trace of what never occurs where that keeps the optimum finite."""
        family, Y = self.problem.family, self.problem.Y
        if self.separations:
            Y = Y.copy()
            for responses, _, entries, _ in self.separations:
                Y[responses][entries] = abs(Y[responses][entries] - TRACE)
            Y /= Y.sum(axis=0) if family.is_coupled else 1
        Y = Y[self.responses]
        return family.reachable(Y, self.weights) if self.problem.options.intercept else Y

    @property
    def offset(self) -> Floats:
        """As (outputs, n), and 0 for a row without weight, whose own might overflow."""
        problem = self.problem
        offset = np.zeros((len(self.moments.y_center), problem.design.shape[0]))
        if problem.offset is not None:
            given = np.broadcast_to(problem.offset, problem.Y.shape)[self.responses]
            np.copyto(offset, given, where=self.weights > 0)
        return offset

    @property
    def y_norm(self) -> float:
        """The size of the residuals of the null model, or for a family, of their two parts."""
        spread = sqrt(sum(self.moments.y_squares.tolist()))
        if self.problem.is_gaussian:
            return spread
        return hypot(spread, abs(self.moments.y_center).max()) or 1.0

    @property
    def resolution(self) -> float:
        """A family's deviance is a difference, which cannot be told from 0 below this."""
        return 0.0 if self.problem.is_gaussian else 64 * EPSILON * self.y_norm

    @property
    def deviance_share(self) -> float:
        """Turns the loss into a deviance: the sum over classes, or the mean over responses."""
        return 2 if self.problem.family.is_coupled else 2 / len(self.moments.y_center)

    def unpredictable(self, rows: Indices) -> Flags:
        """For each fit, which of some held-out rows no lambda can predict, as (fits, rows)."""
        problem, family = self.problem, self.problem.family
        is_lost = np.zeros((len(problem.Y), len(rows)), bool)
        if not problem.is_gaussian and problem.options.intercept:
            Y, counted = problem.Y[:, rows], problem.Y[:, self.weights > 0]
            for end in 0, family.largest_mean:
                is_lost |= (counted == end).all(axis=1, keepdims=True) & (end != Y)
        for separation in self.separations or []:
            is_lost[separation.responses] |= separation.is_contrary[rows]
        return is_lost if problem.n_fits > 1 else np.atleast_2d(is_lost.any(axis=0))

    def take_limit(self, error: NoFiniteOptimum, is_for_all_lambdas: bool = True) -> None:
        """Gives the separated outcomes a trace of their opposite, or else raises the `error`."""
        if self.separations is None:
            raise error
        is_contrary = error.separation.is_contrary & is_for_all_lambdas
        self.separations.append(error.separation._replace(is_contrary=is_contrary))

    def centred(self, vectors: Floats) -> Floats:
        """Takes the intercept's direction out of each of `vectors`, in place."""
        if self.problem.options.intercept:
            vectors -= (vectors @ self.root_weights)[..., None] * self.root_weights
        return vectors

    def gram(self, columns: Indices, team: Team) -> Floats:
        """Of some standardized columns."""
        if self.moments.gram is not None:
            return self.moments.gram[columns[:, None], columns]
        return self.problem.design.gram(columns, self.moments, self.root_weights, team)

    def for_response(self, k: int) -> "Sample":
        responses = slice(k, k + 1)
        return replace(self, moments=self.moments.for_responses(responses), responses=responses)

    def with_gram(self, team: Team) -> "Sample":
        return summarize(self.problem, self.weights, True, team, self.responses)


def summarize(
    problem: Problem, weights: Floats, gram: bool, team: Team, responses: slice = slice(None)
) -> Sample:
    """One pass over X, which also finds any value that is not finite."""
    design, intercept = problem.design, problem.options.intercept
    Y = problem.least_squares_targets[responses]
    if gram and len(Y) <= FEW_RESPONSES:
        (scatter,) = design.scatters(None, Y, weights, intercept, team)
        moments = scatter.into_moments(design.shape[1], intercept)
    else:
        moments = design.moments(Y, weights, intercept, team)
        if gram:
            (scatter,) = design.scatters(None, Y[:1], weights, intercept, team)
            moments.gram = scatter.into_moments(design.shape[1], intercept).gram
    return Sample(problem, checked(problem, moments), lambda: weights, responses)


def checked(problem: Problem, moments: Moments) -> Moments:
    if np.count_nonzero(moments.unusable):
        refuse_columns(problem.design, problem.names, np.flatnonzero(moments.unusable))
    if not are_squares_in_range(moments.y_squares, moments.correlations):
        raise ValueError("y has values whose squares do not fit in a double: rescale it")
    return moments
