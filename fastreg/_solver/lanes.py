"""Solves a block of lambdas on a working set, as one run or as two that take turns."""

from functools import partial
from typing import NamedTuple

import numpy as np

from fastreg._problem.options import Options
from fastreg._solver.scaled_penalty import ScaledPenalty
from fastreg._solver.subproblem import Subproblem
from fastreg._solver.working_set import GatheredSet, WorkingSet
from fastreg._threads import Team
from fastreg._types import Floats, Indices

# Sweeps that took this much work in one block are worth two threads in the next.
WORTH_TWO_LANES = 2e7


class Block(NamedTuple):
    """`lambdas` and `solutions` start with the last two solved. `n_guesses` more are set."""

    lambdas: Floats
    solutions: Floats  # (lambdas, outputs, slots)
    n_guesses: int
    tolerances: Floats
    limits: Indices | None  # of the support: the run ends with the first that is exceeded
    budget: float  # of work, after which the run ends

    def every_other(self, lane: int) -> "Block":
        own, rows = slice(lane, None, 2), [0, 1, *range(2 + lane, len(self.lambdas), 2)]
        limits = None if self.limits is None else self.limits[own].copy()
        return Block(
            self.lambdas[rows], self.solutions[rows], (self.n_guesses + 1 - lane) // 2,
            self.tolerances[own].copy(), limits, self.budget,
        )  # fmt: skip


class Solved(NamedTuple):
    """Each has a row for each lambda that was solved."""

    report: Floats
    solutions: Floats
    levels: Floats
    residuals: Floats  # (lambdas, outputs, n), or empty if no column is outside


class Lanes:
    """A sweep cannot be shared among threads, but hardly minds a step of two lambdas.

    The choice never depends on the number of threads, so the results do not either.
    """

    def __init__(self, options: Options, penalty: ScaledPenalty, team: Team) -> None:
        self.penalty, self.team = penalty, team
        self._new_lane = partial(Subproblem, options.solver, options.max_iter, team)
        self.lanes = [self._new_lane()]

    @property
    def n_solved(self) -> int:
        return sum(lane.n_solved for lane in self.lanes)

    def forget(self, slots: Indices | None) -> None:
        for lane in self.lanes:
            lane.forget(slots)

    def solve(self, working_set: WorkingSet, block: Block) -> Solved:
        first, columns = self.lanes[0], working_set.columns
        terms, blocks = self.penalty.variables(columns), self.penalty.blocks(columns)

        def run(lane: Subproblem, working_set: WorkingSet, block: Block) -> Solved:
            lambdas, solutions, n_guesses, tolerances, limits, budget = block
            solve = partial(
                lane.solve, working_set.quadratic(), terms, lambdas, tolerances,
                solutions.reshape(len(solutions), -1), n_guesses, limits, blocks, budget,
            )  # fmt: skip
            work = len(tolerances) * solutions.shape[1] * working_set.n_values
            report = self.team.with_crew(solve, work)
            solutions, residuals = solutions[2 : 2 + len(report)], report[:, :0]
            if isinstance(working_set, GatheredSet) and not working_set.is_complete:
                residuals = working_set.residuals(solutions)
            return Solved(report, solutions, working_set.levels(len(report)), residuals)

        if first.swept < max(WORTH_TWO_LANES, first.work / 3) or len(block.tolerances) < 2:
            del self.lanes[1:]
            return run(first, working_set, block)
        if len(self.lanes) == 1:
            self.lanes.append(self._new_lane())
        sets = working_set, working_set.twin(working_set.sample)
        halves = self.team.map(lambda i: run(self.lanes[i], sets[i], block.every_other(i)), (0, 1))
        return Solved(*map(_interleaved, *halves))


def _interleaved(evens: Floats, odds: Floats) -> Floats:
    length = min(2 * len(evens), 2 * len(odds) + 1)
    both = np.empty((length, *evens.shape[1:]))
    both[::2], both[1::2] = evens[: (length + 1) // 2], odds[: length // 2]
    return both
