"""One path's progress: solve a block of lambdas on the working set, then have it checked."""

from typing import NamedTuple

import numpy as np

from fastreg._solver.check import Check, Findings
from fastreg._solver.sample import Sample
from fastreg._solver.scaled_penalty import L1, LOWER, ScaledPenalty
from fastreg._solver.schedule import block_end, ridge_tolerance, with_waypoints
from fastreg._solver.subproblem import GAP, LOSS, NOISE, OBJECTIVE, Subproblem
from fastreg._solver.trace import Trace
from fastreg._solver.working_set import GatheredSet, WholeGram, WorkingSet
from fastreg._threads import Team
from fastreg._types import EPSILON, Floats, Indices

WAYPOINT_TOLERANCE = 1e-2
# The share of the tolerance that columns outside the working set may use up.
OUTSIDE_SHARE = 0.1
# Besides those forecast to enter, this many columns wait in the working set: a number, and a
# share of the support.
SPARE_COLUMNS, SPARE_SHARE = 16, 0.3


class WarmStart(NamedTuple):
    """Coefficients in the caller's units, and the lambda that they were fitted at."""

    lambdas: Floats  # one for each separate fit
    columns: Indices
    values: Floats  # (outputs, columns)


class Walk:
    """Call `plan`, then `advance` and `accept` in turn until `finished`."""

    def __init__(self, sample: Sample, l1_ratio: float, team: Team) -> None:
        self.sample, self.team, self.options = sample, team, sample.problem.options
        self.penalty = ScaledPenalty(sample.problem, sample.moments, l1_ratio)
        self.working_set: WorkingSet = (
            GatheredSet(sample, team) if sample.moments.gram is None else WholeGram(sample)
        )
        self.subproblem = self._new_subproblem()
        self.outside = np.ones(len(sample.moments.spread))
        # The last two solutions by slot, then any that failed their check, as first guesses.
        self.solutions = np.zeros((2, len(self.working_set.columns)))
        self.accepted: list[tuple[Indices, Floats, Floats]] = []
        self.position, self.finished = 0, False
        self.lambda_max = self._start()

    def _new_subproblem(self) -> Subproblem:
        return Subproblem(self.options.solver, self.options.max_iter, self.team.checkpoint)

    @property
    def n_solved(self) -> int:
        return self.position + self.subproblem.n_solved

    @property
    def needs_checks(self) -> bool:
        """Whether any column may be outside the working set."""
        return isinstance(self.working_set, GatheredSet) and self.penalty.l1_ratio > 0

    def _start(self) -> float:
        """Fits the unpenalized columns. Returns the lambda at which the first other one enters."""
        moments, unpenalized = self.sample.moments, self.penalty.unpenalized
        if self.penalty.l1_ratio == 0:
            self._admit(np.arange(len(self.outside)))
            return 0
        self.scores = moments.correlations
        self._admit(unpenalized)
        if len(unpenalized):
            self._fit_unpenalized()
        self.noise = 16 * EPSILON * (moments.y_squares.sum() ** 0.5 + abs(self.solutions[1]).sum())
        scores = self.scores[0]
        entries = np.maximum(scores * self.penalty.up, -scores * self.penalty.down)
        return float(entries.max(where=abs(scores) > self.noise, initial=0))

    def _fit_unpenalized(self) -> None:
        working_set, moments = self.working_set, self.sample.moments
        terms = self.penalty.terms(working_set.columns)
        terms[terms[:, L1] > 0, LOWER:] = 0
        solutions = np.zeros((3, len(terms)))
        # The grid depends on this fit, so it is exact whichever solver the caller chose.
        Subproblem("auto", 10_000, self.team.checkpoint).solve(
            working_set.quadratic(), terms, np.zeros(3), np.zeros(1), solutions
        )
        self.solutions[:] = solutions[2]
        if isinstance(working_set, GatheredSet):
            V = working_set.residuals(solutions[2:])
            products = self.sample.problem.design.all_products(moments.shift, V, self.team)
            self.scores = products * moments.inverse_spread
        else:
            self.scores = self.scores - solutions[2] @ moments.gram

    def plan(
        self, lambdas: Floats, limit: int | None = None, warm: WarmStart | None = None
    ) -> None:
        """Sets the decreasing lambdas to solve, until more than `limit` columns are in."""
        previous, self.limit = self.lambda_max, limit
        if warm is not None:
            previous = min(warm.lambdas[0], previous)
            self._start_from(warm.columns, warm.values)
        self.lambdas, self.wanted = with_waypoints(lambdas, previous)
        self.previous = np.array([previous, previous])
        tol = self.options.tol if self.penalty.l1_ratio > 0 else ridge_tolerance(self.options.tol)
        self.tolerances = np.where(self.wanted, tol, WAYPOINT_TOLERANCE)
        if self.needs_checks:
            check = self._check(np.array([self.lambda_max]), np.array([self.noise]), 0)
            check.inverse_spread = np.ones(len(self.outside))
            self._renew(check.merge([check.digest(slice(0, None), self.scores)]), False)

    def _start_from(self, columns: Indices, values: Floats) -> None:
        usable = self.penalty.usable[columns]
        columns, values = columns[usable], values[..., usable]
        self._admit(columns)
        held = self.working_set.columns
        order = held.argsort()
        self.solutions[:] = 0
        slots = order[held.searchsorted(columns, sorter=order)]
        self.solutions[:, slots] = self.penalty.from_caller_units(columns, values[0])

    def advance(self) -> Floats | None:
        """Solves the next block. Returns the residuals that `self.check` is for, if any."""
        working_set, start = self.working_set, self.position
        stop = len(self.lambdas)
        if self.needs_checks:
            stop = block_end(self.lambdas, start, self.previous[1])
        solutions = np.zeros((2 + stop - start, len(working_set.columns)))
        known = min(len(self.solutions), len(solutions))
        solutions[:known] = self.solutions[:known]
        limit = self.limit
        self.report = self.subproblem.solve(
            working_set.quadratic(),
            self.penalty.terms(working_set.columns),
            np.concatenate([self.previous, self.lambdas[start:stop]]),
            (1 - OUTSIDE_SHARE) * self.tolerances[start:stop],
            solutions,
            known - 2,
            None if limit is None else np.where(self.wanted[start:stop], limit, len(self.outside)),
        )
        stop = start + len(self.report)
        self.solutions = solutions[: 2 + len(self.report)]
        if not self.needs_checks:
            self._keep(len(self.report))
            return None
        assert isinstance(working_set, GatheredSet)
        self.check = self._check(self.lambdas[start:stop], self.report[:, NOISE].copy(), stop)
        return working_set.residuals(self.solutions[2:])

    def _check(self, lambdas: Floats, noise: Floats, position: int) -> Check:
        """The check of `lambdas`, which forecasts for the block that starts at `position`."""
        last = self.lambdas[block_end(self.lambdas, position, lambdas[-1]) - 1 :][:1]
        next_lambda = max(last.sum() or lambdas[-1] / 2, EPSILON * self.lambda_max) or 1.0
        held = int(np.count_nonzero(self.solutions[-1]))
        quota = max(3 * held, len(self.working_set.columns) + held) + 8 * SPARE_COLUMNS
        return Check(
            self.penalty, self.sample.moments.inverse_spread, self.outside, lambdas, noise,
            next_lambda, quota,
        )  # fmt: skip

    def accept(self, findings: Findings) -> None:
        """Keeps the block's solutions up to the first that fails, and renews the working set."""
        report, worst = self.report, findings.worst
        excess = np.where(worst > 0, 1 - self.check.lambdas / worst, 0)
        # A perfect fit leaves only rounding error for the other columns to correlate with.
        y_norm = self.sample.moments.y_squares.sum() ** 0.5
        is_perfect = report[:, OBJECTIVE] <= report[:, NOISE] * y_norm
        excess[is_perfect & (self.check.lambdas == 0)] = 0
        report[:, GAP] = np.minimum(report[:, GAP] + excess, 1)
        failed = excess > OUTSIDE_SHARE * self.tolerances[self.position :][: len(report)]
        n_passed = int(failed.argmax()) if failed.any() else len(report)
        self._keep(n_passed)
        if not self.finished:
            # Until a lambda passes the set only grows, so the walk cannot go round in circles.
            self._renew(findings, may_evict=n_passed > 0)

    def _keep(self, count: int) -> None:
        start, limit = self.position, self.limit
        wanted = self.wanted[start : start + count]
        solutions, report = self.solutions[2 : 2 + count][wanted], self.report[:count][wanted]
        if limit is not None and (over := np.count_nonzero(solutions, axis=1) > limit).any():
            solutions, report = solutions[: over.argmax()], report[: over.argmax()]
            self.finished = True
        used = solutions.any(axis=0)
        self.accepted.append((self.working_set.columns[used], solutions[:, used], report))
        self.solutions = self.solutions[count:]
        passed = np.minimum(self.lambdas[start : start + count], self.lambda_max)
        self.previous = np.concatenate([self.previous, passed])[-2:]
        self.position += count
        self.finished |= self.position == len(self.lambdas)

    def _renew(self, findings: Findings, may_evict: bool) -> None:
        support = self.solutions.any(axis=0)
        n_support = int(np.count_nonzero(self.solutions[-1]))
        n_forecast = int(np.count_nonzero(findings.priorities > 1))
        wanted = findings.candidates[: n_forecast + SPARE_COLUMNS + int(SPARE_SHARE * n_support)]
        vacant = np.empty(0, np.intp)
        if may_evict:
            columns = self.working_set.columns
            stays = np.zeros(len(self.outside), bool)
            stays[findings.candidates[: len(wanted) + len(wanted) // 4]] = True
            stays[self.penalty.unpenalized] = True
            vacant = (~(support | stays[columns])).nonzero()[0]
        if not len(wanted) and not len(self.working_set.columns):
            wanted = np.zeros(1, np.intp)  # the inner solver needs a column, if only a pinned one
        self._admit(wanted, vacant)

    def _admit(self, columns: Indices, vacant: Indices | None = None) -> None:
        working_set = self.working_set
        if not isinstance(working_set, GatheredSet):
            return
        newcomers = np.sort(columns[self.outside[columns] > 0])
        if not len(newcomers):
            return
        vacant = np.empty(0, np.intp) if vacant is None else vacant[: len(newcomers)]
        size = len(working_set.columns) + len(newcomers) - len(vacant)
        if self.sample.problem.design.affords_gram and size > len(self.outside) / 4:
            return self._switch_to_gram()
        if len(vacant):
            self.subproblem.forget(vacant)
        self.outside[working_set.columns[vacant]] = 1
        self.outside[newcomers] = 0
        working_set.admit(newcomers, vacant)
        solutions, self.solutions = self.solutions, np.zeros((len(self.solutions), size))
        self.solutions[:, : solutions.shape[1]] = solutions

    def _switch_to_gram(self) -> None:
        solutions = np.zeros((len(self.solutions), len(self.outside)))
        solutions[:, self.working_set.columns] = self.solutions
        self.sample = self.sample.with_gram(self.team)
        self.working_set, self.solutions = WholeGram(self.sample), solutions
        self.subproblem = self._new_subproblem()

    def trace(self) -> Trace:
        moments = self.sample.moments
        report = np.concatenate([report for _, _, report in self.accepted])
        columns = np.unique(np.concatenate([columns for columns, _, _ in self.accepted]))
        coefs, row = np.zeros((len(report), 1, len(columns))), 0
        for used, solutions, _ in self.accepted:
            coefs[row : row + len(solutions), 0, columns.searchsorted(used)] = solutions
            row += len(solutions)
        values = self.penalty.to_caller_units(columns, coefs)
        intercepts = moments.y_center - values @ moments.center[columns]
        deviances = 2 * report[:, LOSS, None]
        return Trace(columns, values, intercepts, report[:, GAP], deviances, moments.y_squares)
