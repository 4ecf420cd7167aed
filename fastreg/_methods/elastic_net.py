"""Paths by the working-set solver: any l1_ratio, with or without bounds."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fastreg._methods.base import Fitter, Method
from fastreg._methods.degrees import degrees_of_freedom
from fastreg._problem.grid import geometric_grid
from fastreg._problem.problem import Problem
from fastreg._solver.path import walk_together
from fastreg._solver.sample import Sample
from fastreg._solver.schedule import WALKS_AT_ONCE
from fastreg._solver.streamed_newton import StreamedNewton, is_streamed
from fastreg._solver.trace import Trace, side_by_side
from fastreg._solver.walk import Walk, WarmStart
from fastreg._threads import Team, split
from fastreg._types import Floats
from fastreg._warnings import NoFiniteOptimum

# Up to here, a whole Gram matrix costs less than choosing among the columns would.
FEW_COLUMNS = 200
# So does one of this many flops, against the checks of a long path.
SMALL_GRAM = 3e7
# A path that ends this far down holds most columns of tall data.
DEEP_PATH = 0.02
# A penalty_factor this far below the median does not set how far the automatic grid reaches.
SLIGHT_FACTOR = 0.1
NOTHING_LEFT = 1e-5
# Scaled coefficients with a larger norm can overflow or flatten a loss, which stalls Newton steps.
FARTHEST_START = {"poisson": 10, "binomial": 100, "multinomial": 100}


def elastic_net(problem: Problem, l1_ratio: float) -> Method:
    if problem.groups is not None or problem.ties_outputs:
        norms = "groups" if problem.groups is not None else "multi_task"
        if problem.bounds is not None:
            raise ValueError(f"bounds cannot be combined with {norms}")
        if problem.options.solver not in ("auto", "cd"):
            raise ValueError(f"solver={problem.options.solver!r} cannot be combined with {norms}")
    return Method(
        problem.is_gaussian and _wants_gram(problem), partial(ElasticNet, l1_ratio=l1_ratio)
    )


def _wants_gram(problem: Problem) -> bool:
    p, options = problem.design.shape[1], problem.options
    if options.path_length > 30 and p * p * (problem.design.shape[0] + 60) < SMALL_GRAM:
        return True
    if p <= FEW_COLUMNS or problem.design.prefers_gram:
        return True
    if not problem.design.affords_gram or (options.max_features or p) < p / 8:
        return False
    if options.lambdas is None or options.cv is not None:
        return (options.lambda_min_ratio or 0) < DEEP_PATH or p <= 4 * FEW_COLUMNS
    is_deep = options.lambdas.min() <= DEEP_PATH * options.lambdas.max()
    return bool(is_deep) or (len(options.lambdas) > 10 and p <= 4 * FEW_COLUMNS)


def _new_walk(sample: Sample, l1_ratio: float, team: Team) -> Walk:
    while True:
        try:
            return Walk(sample, l1_ratio, team)
        except NoFiniteOptimum as error:
            sample.take_limit(error)


class ElasticNet(Fitter):
    def __init__(self, sample: Sample, team: Team, l1_ratio: float) -> None:
        super().__init__(sample, team)
        self.l1_ratio, self.shares_passes = l1_ratio, sample.moments.gram is None
        self._unused: dict[int, Walk] = {}  # started for the grid
        self._streamed: StreamedNewton | None = None
        if is_streamed(self.problem):
            self._streamed, self.shares_passes = StreamedNewton(sample, l1_ratio, team), False

    def _start(self, k: int) -> Walk:
        """A walk for the k-th of the responses that are fitted on their own."""
        sample = self.sample.for_response(k) if self.problem.n_fits > 1 else self.sample
        return self._unused.pop(k, None) or _new_walk(sample, self.l1_ratio, self.team)

    def grid(self) -> Floats:
        largest = self._streamed.lambda_max if self._streamed else 0.0
        for k in range(0 if self._streamed else self.problem.n_fits):
            walk = self._start(k)
            largest = max(largest, walk.lambda_max)
            if k < WALKS_AT_ONCE:
                self._unused[k] = walk
        is_tall = self.problem.n_rows > self.problem.design.shape[1]
        ratio = self.options.lambda_min_ratio or (1e-4 if is_tall else 1e-2) * self._head_start(
            largest
        )
        # If no column ever enters, every grid gives the same models.
        return geometric_grid(largest or 1.0, ratio, self.options.n_lambdas)

    def _head_start(self, largest: float) -> float:
        """If slight factors let some columns in early, where the others enter, over `largest`."""
        factors = self.problem.factors
        if factors is None or not largest:
            return 1.0
        is_finite = (factors > 0) & (factors < np.inf)
        usual = np.median(factors[is_finite])
        if not (is_slight := is_finite & (factors < SLIGHT_FACTOR * usual)).any():
            return 1.0
        if self._streamed:
            entry = self._streamed.first_entry_after(is_slight)
        else:
            problem = replace(self.problem, factors=np.where(is_slight, 0, factors))
            sample, n_fits = replace(self.sample, problem=problem, separations=[]), problem.n_fits
            fits = map(sample.for_response, range(n_fits)) if n_fits > 1 else [sample]
            entry = max(_new_walk(own, self.l1_ratio, self.team).lambda_max for own in fits)
        # If those columns fit every row on their own, they leave no mark to go by.
        least = factors[is_slight].min() / usual
        return min(entry / largest, 1) if entry > NOTHING_LEFT * least * largest else least

    def _share_of(self, warm: WarmStart, k: int) -> WarmStart | None:
        """The k-th fit's part of a warm start, or None if a cold start is nearer."""
        values = warm.values[k : k + 1] if self.problem.n_fits > 1 else warm.values
        used = values.any(axis=0)
        is_lasso = self.l1_ratio == 1 and self.problem.groups is None
        if is_lasso and used.sum() > self.problem.n_rows * len(values):
            return None
        if limit := FARTHEST_START.get(self.options.family):
            scaled = values * self.sample.moments.spread[warm.columns]
            if not np.linalg.norm(scaled, axis=1).max() <= limit:
                return None
        return WarmStart(warm.lambdas[k:], warm.columns[used], values[:, used])

    def solve(self, lambdas: Floats, warm: WarmStart | None = None) -> Trace:
        if self._streamed:
            return self._streamed.solve(lambdas, self.options.max_features)
        return self._walk([self], lambdas, self.options.max_features, warm)[0]

    def solve_others(self, others: list["ElasticNet"], lambdas: Floats) -> list[Trace]:
        if self._streamed:
            return [own._streamed.solve(lambdas, None) for own in others if own._streamed]
        return self._walk(others, lambdas, None, None)

    def _walk(
        self,
        fitters: list["ElasticNet"],
        lambdas: Floats,
        limit: int | None,
        warm: WarmStart | None,
    ) -> list[Trace]:
        def planned(job: tuple[ElasticNet, int]) -> Walk:
            walk = job[0]._start(job[1])
            walk.plan(lambdas, limit, warm and self._share_of(warm, job[1]))
            return walk

        def finished(job: tuple[ElasticNet, int], walk: Walk) -> Trace:
            while True:
                try:
                    return walk.trace()
                except NoFiniteOptimum as error:  # at lambda 0: the others can predict every row
                    walk.sample.take_limit(error, is_for_all_lambdas=False)
                walk_together([walk := planned(job)], self.team)

        n_fits = self.problem.n_fits
        traces: list[Trace] = []
        jobs = [(fitter, k) for fitter in fitters for k in range(n_fits)]
        for batch in split(len(jobs), -(-len(jobs) // WALKS_AT_ONCE)):
            with self.team.progress.part(batch.start / len(jobs), batch.stop / len(jobs)):
                walks = self.team.map(planned, jobs[batch])
                walk_together(walks, self.team)
            traces += map(finished, jobs[batch], walks)
        return [side_by_side(traces[i : i + n_fits]) for i in range(0, len(traces), n_fits)]

    def describe(self, trace: Trace, lambdas: Floats) -> dict[str, Any]:
        return {"degrees": degrees_of_freedom(self.sample, self.l1_ratio, trace, self.team)}
