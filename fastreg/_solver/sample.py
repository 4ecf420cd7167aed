"""The rows that one path is fitted to, with the summary of their columns."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fastreg._design.moment_loops import are_squares_in_range
from fastreg._design.moments import Moments
from fastreg._design.read import refuse_columns
from fastreg._problem.large import FEW_RESPONSES
from fastreg._problem.problem import Problem
from fastreg._threads import Team
from fastreg._types import Floats


@dataclass
class Sample:
    """All rows, or a fold's training rows. Rows are left out by a weight of 0, never by a copy."""

    problem: Problem
    moments: Moments
    weigh: Callable[[], Floats]  # called only if a solver needs more than the moments
    responses: slice

    @cached_property
    def weights(self) -> Floats:
        """They sum to 1."""
        return self.weigh()

    @cached_property
    def root_weights(self) -> Floats:
        return np.sqrt(self.weights)

    @cached_property
    def target(self) -> Floats:
        """The responses as the standardized columns meet them, one to a row."""
        Y = self.problem.least_squares_targets[self.responses]
        return self.centred((Y - self.moments.y_center[:, None]) * self.root_weights)

    def centred(self, vectors: Floats) -> Floats:
        """Takes the intercept's direction out of each of `vectors`, in place."""
        if self.problem.options.intercept:
            vectors -= (vectors @ self.root_weights)[..., None] * self.root_weights
        return vectors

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
