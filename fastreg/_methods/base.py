"""The interface that every fitting method has."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastreg._problem.grid import decreasing
from fastreg._solver.sample import Sample
from fastreg._solver.trace import Trace
from fastreg._solver.walk import WarmStart
from fastreg._threads import Team
from fastreg._types import Floats
from fastreg.results.path import Path


class Fitter(ABC):
    """A method, set up on one sample. Lambdas always come to it distinct and decreasing."""

    l1_ratio: float
    extends_grid = True  # whether more lambdas may be added at the small end
    shares_passes = False  # whether `solve_others` gains from many at once

    def __init__(self, sample: Sample, team: Team) -> None:
        self.sample, self.team = sample, team
        self.problem, self.options = sample.problem, sample.problem.options

    @abstractmethod
    def grid(self) -> Floats:
        """The automatic lambdas."""

    def lambdas(self) -> Floats:
        return self.grid() if self.options.lambdas is None else decreasing(self.options.lambdas)[0]

    def warm_start(self, first: float) -> WarmStart | None:
        """The caller's model, or the one on the caller's path that is nearest to `first`."""
        start = self.options.warm_start
        if start is None:
            return None
        model = start[abs(start.lambdas - first).argmin()] if isinstance(start, Path) else start
        lambdas = np.broadcast_to(model.lam, len(self.problem.Y))
        return WarmStart(lambdas, model.columns, np.atleast_2d(model.values))

    @abstractmethod
    def solve(self, lambdas: Floats, warm: WarmStart | None = None) -> Trace:
        """The path, which may end early: `why_short` then says why."""

    def solved_among(self, lambdas: Floats, trace: Trace) -> Floats:
        if not len(trace):
            raise ValueError(f"no model is left: {self.why_short(lambdas[0])}")
        return lambdas[: len(trace)]

    def why_short(self, first_missing: float) -> str:
        limit = self.options.max_features
        return f"more than max_features={limit} columns are in at lambda {first_missing:.6g}"

    def solve_others(self, others: list[Any], lambdas: Floats) -> list[Trace]:
        """The whole paths of other fitters of this kind, sharing what work they can."""
        return self.team.map(lambda other: other.solve(lambdas), others)

    def describe(self, trace: Trace, lambdas: Floats) -> dict[str, Any]:
        """Further fields for the Path of `trace`, which is in the order of `lambdas`."""
        return {}


class Method(NamedTuple):
    wants_gram: bool  # whether the first pass over X should form X'X
    set_up: Callable[[Sample, Team], Fitter]
