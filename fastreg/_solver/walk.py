"""One path's progress: solve a block of lambdas on the working set, then have it checked."""

from typing import NamedTuple

import numpy as np

from fastreg._solver.certificate import certified
from fastreg._solver.check import Check, Findings, JointCheck
from fastreg._solver.lanes import Block, Lanes
from fastreg._solver.least_norm import with_least_norm
from fastreg._solver.ledger import Ledger, n_used
from fastreg._solver.sample import Sample
from fastreg._solver.scaled_penalty import ScaledPenalty
from fastreg._solver.schedule import LONGEST_BLOCK, block_end, ridge_tolerance, with_waypoints
from fastreg._solver.store import values_held
from fastreg._solver.subproblem import GAP, ITERATIONS, LOSS, NOISE, OBJECTIVE, SHRINKAGE
from fastreg._solver.trace import Trace
from fastreg._solver.unpenalized import fit_only
from fastreg._solver.working_set import GatheredSet, WholeGram, new_working_set
from fastreg._threads import Team, split
from fastreg._types import EPSILON, Floats, Indices

WAYPOINT_TOLERANCE = 1e-2
# The share of the tolerance that columns outside the working set may use up.
OUTSIDE_SHARE = 0.1
# Besides those forecast to enter, this many columns wait in the working set: a number, and a
# share of the support.
SPARE_COLUMNS, SPARE_SHARE = 16, 0.3
# Solutions after one that fails its check are lost, so a block ends once it has cost this much.
# Each block that passes whole doubles that.
PASSES_PER_BLOCK = 1.5
# On a smaller X, a sketch of the residuals costs more than it saves.
SKETCHED_VALUES = 50_000


class WarmStart(NamedTuple):
    """Coefficients in the caller's units, and the lambda that they were fitted at."""

    lambdas: Floats  # one for each separate fit
    columns: Indices
    values: Floats  # (outputs, columns)


class Walk:
    """Call `plan`, then `advance` and `accept` in turn until `finished`."""

    def __init__(self, sample: Sample, l1_ratio: float, team: Team) -> None:
        self.sample, self.team, self.problem = sample, team, sample.problem
        self.penalty = ScaledPenalty(sample.problem, sample.moments, l1_ratio)
        self.working_set = new_working_set(sample, team)
        self.lanes = Lanes(self.problem.options, self.penalty, self.team)
        self.outside = np.ones(len(sample.moments.spread))
        self.n_outputs = len(sample.moments.y_center)
        # The last two solutions by output and slot, then any that failed their check, as guesses.
        self.solutions = np.zeros((2, self.n_outputs, len(self.working_set.columns)))
        self.longest, self.budget, self.n_left = LONGEST_BLOCK, PASSES_PER_BLOCK, LONGEST_BLOCK
        self.lambda_max = self._start()

    @property
    def n_solved(self) -> int:
        return self.ledger.position + self.lanes.n_solved

    @property
    def finished(self) -> bool:
        return self.ledger.is_finished

    def _start(self) -> float:
        """Fits the unpenalized columns. Returns the lambda at which the first other one enters."""
        moments, penalty, problem = self.sample.moments, self.penalty, self.problem
        design, p = problem.design, len(self.outside)
        # Most columns of tall data enter anyway, and fetching them at once saves all the checks.
        saves_passes = design.prefers_gram and values_held(problem, p) <= design.room
        if penalty.l1_ratio == 0 or p <= 2 * SPARE_COLUMNS or saves_passes:
            self._admit(np.arange(len(self.outside)))
        if penalty.l1_ratio == 0 and (problem.is_gaussian or not len(penalty.unpenalized)):
            return 0
        self.products, self.y_norm = moments.correlations * moments.spread, self.sample.y_norm
        # The moments know only a null model that is y's mean, or for least squares, zero.
        is_null_known = problem.is_gaussian or (
            problem.options.intercept and problem.offset is None
        )
        size = 0 if is_null_known and not len(penalty.unpenalized) else self._fit_unpenalized()
        self.noise = np.array([16 * EPSILON * (self.y_norm + size)])
        return float(penalty.entries(self.products, self.noise).max())

    def _fit_unpenalized(self) -> float:
        """Returns the size of what went into the `products`, besides y."""
        unpenalized, moments = self.penalty.unpenalized, self.sample.moments
        self._admit(unpenalized if len(unpenalized) else np.zeros(1, np.intp))
        working_set = self.working_set
        chosen = np.tile(np.isin(working_set.columns, unpenalized), (self.n_outputs, 1))
        # The grid depends on this fit, so it is exact whichever solver the caller chose.
        where = "with a penalty_factor of 0"
        fit = fit_only(working_set, self.penalty, chosen, self.solutions[0], where)
        self.solutions[:] = fit.coefs
        if fit.products is not None:
            self.products = fit.products()
            return 0
        if isinstance(working_set, GatheredSet):
            V = working_set.residuals(self.solutions[1:])[0]
            self.products = self.problem.design.all_products(moments.shift, V, self.team)
        else:
            self.products -= working_set.times_gram(self.solutions[1]) * moments.spread
        return abs(fit.coefs).sum() * (1 if self.problem.is_gaussian else self.y_norm)

    def plan(
        self, lambdas: Floats, limit: int | None = None, warm: WarmStart | None = None
    ) -> None:
        """Sets the decreasing lambdas to solve, until more than `limit` columns are in."""
        previous, self.limit, tol = self.lambda_max, limit, self.problem.options.tol
        if warm is not None:
            previous = min(warm.lambdas[0], previous)
            self._start_from(warm.columns, warm.values)
        self.lambdas, self.wanted = with_waypoints(lambdas, previous)
        self.n_left = len(self.lambdas)
        self.previous, self.ledger = (previous, previous), Ledger(self.wanted, limit)
        tol = tol if self.penalty.l1_ratio > 0 else ridge_tolerance(tol)
        self.tolerances = np.where(self.wanted, (1 - OUTSIDE_SHARE) * tol, WAYPOINT_TOLERANCE)
        if not self.working_set.is_complete:
            check = self._check(np.array([self.lambda_max]), self.noise, 0)
            self._renew(
                check.merge([check.digest(slice(0, None), self.products)], self._correlate), False
            )

    def _correlate(self, columns: Indices, V: Floats) -> Floats:
        """The correlations of a few columns with residuals, which need no centred columns."""
        design, moments = self.problem.design, self.sample.moments
        counted = np.sign(self.sample.weights)
        runs = split(len(columns), 1 + design.values_in(columns) // 2**19)
        parts = [design.gather(columns[run], moments, counted, self.team) @ V.T for run in runs]
        return np.concatenate(parts).T.copy()

    def _start_from(self, columns: Indices, values: Floats) -> None:
        usable = self.penalty.usable[columns]
        columns, values = columns[usable], values[..., usable]
        self._admit(columns)
        held = self.working_set.columns
        order = held.argsort()
        self.solutions[:] = 0
        slots = order[held.searchsorted(columns, sorter=order)]
        self.solutions[..., slots] = self.penalty.from_caller_units(columns, values)

    def advance(self) -> Floats | None:
        """Solves the next block. Returns the residuals that `self.check` is for, if any."""
        working_set, start, stop = self.working_set, self.ledger.position, len(self.lambdas)
        if not working_set.is_complete:
            stop = block_end(self.lambdas, start, self.previous[1], self.longest)
        solutions = np.zeros((2 + stop - start, *self.solutions.shape[1:]))
        known = min(len(self.solutions), len(solutions))
        solutions[:known] = self.solutions[:known]
        limits = None
        if self.limit is not None:
            limits = self.n_outputs * np.where(
                self.wanted[start:stop], self.limit, len(self.outside)
            )
        block = Block(
            np.concatenate([self.previous, self.lambdas[start:stop]]),
            solutions,
            known - 2,
            self.tolerances[start:stop],
            limits,
            np.inf if working_set.is_complete else self.budget * self.problem.design.pass_cost,
        )
        self.report, solved, self.levels, residuals = self.lanes.solve(working_set, block)
        count = len(solved)
        self.solutions = np.concatenate([solutions[:2], solved])
        if working_set.is_complete:
            self._keep(count)
            return None
        # A block that its budget cut short is a guide to the next.
        self.longest = 2 * self.longest if start + count == stop else count + 1
        stop, V = start + count, residuals.reshape(-1, residuals.shape[2])
        # The gap has already paid for any column that pulls no harder than the worst inside.
        allowed = self.lambdas[start:stop] * (1 + np.minimum(self.report[:, SHRINKAGE], 1e-3))
        self.check = self._check(allowed, self.report[:, NOISE], stop)
        # With many rows a correlation is small against its bound, which then clears too few.
        design, (n, p) = self.problem.design, self.problem.design.shape
        is_worth_it = design.gathers_cheaply and p > n and n * p > SKETCHED_VALUES
        return self.check.sketched(V, self.sample.root_weights) if is_worth_it else V

    def _check(self, lambdas: Floats, noise: Floats, position: int) -> Check:
        """The check of `lambdas`, which forecasts for the block that starts at `position`."""
        last = self.lambdas[block_end(self.lambdas, position, lambdas[-1], self.longest) - 1]
        next_lambda = max(last or lambdas[-1] / 2, EPSILON * self.lambda_max) or 1.0
        held = n_used(self.solutions[-1])
        quota = max(3 * held, len(self.working_set.columns) + held) + 8 * SPARE_COLUMNS
        fields = self.penalty.scales, self.outside, lambdas, -noise, next_lambda, quota
        if self.n_outputs > 1 or self.penalty.has_blocks:
            return JointCheck(
                *fields, are_tied=self.problem.ties_outputs, groups=self.penalty.groups
            )
        return Check(*fields)

    def accept(self, parts: list[Findings]) -> None:
        """Keeps the block's solutions up to the first that fails, and renews the working set."""
        findings = self.check.merge(parts, self._correlate)
        n_passed = len(self.report)
        if np.count_nonzero(findings.worst):
            n_passed = self._charge(findings.worst)
        self.budget = 2 * self.budget if n_passed == len(self.report) else PASSES_PER_BLOCK
        self._keep(n_passed)
        if not self.finished:
            # Until a lambda passes the set only grows, so the walk cannot go round in circles.
            self._renew(findings, may_evict=n_passed > 0)

    def _charge(self, worst: Floats) -> int:
        """Adds to each gap what the outside columns cost it. Returns how many in a row pass."""
        report, lambdas = self.report, self.check.lambdas
        excess = np.where(worst > 0, 1 - lambdas / worst, 0)
        # A perfect fit leaves only rounding error for the other columns to correlate with.
        if lambdas[-1] == 0 and report[-1, OBJECTIVE] <= report[-1, NOISE] * self.y_norm:
            excess[-1] = 0
        report[:, GAP] = np.minimum(report[:, GAP] + excess, 1)
        failed = excess > OUTSIDE_SHARE * self.tolerances[self.ledger.position :][: len(report)]
        return int(failed.argmax()) if failed.any() else len(report)

    def _keep(self, count: int) -> None:
        start, working_set = self.ledger.position, self.working_set
        self.ledger.keep(working_set.columns, self.solutions[2:], self.levels, self.report, count)
        self.solutions, self.n_left = self.solutions[count:], self.n_left - count
        for lam in self.lambdas[start : start + count][-2:].tolist():
            self.previous = self.previous[1], min(lam, self.lambda_max or lam)

    def _renew(self, findings: Findings, may_evict: bool) -> None:
        columns = self.working_set.columns
        if may_evict and self.penalty.l1_ratio == 1 and not self.penalty.has_blocks:
            findings = findings.without_twins(self.outside)
        n_support = n_used(self.solutions[-1])
        n_forecast = int(np.count_nonzero(findings.priorities > 1))
        wanted = findings.candidates[: n_forecast + SPARE_COLUMNS + int(SPARE_SHARE * n_support)]
        vacant = None
        if may_evict:
            stays = np.zeros(len(self.outside), bool)
            runners_up = findings.candidates[: len(wanted) + len(wanted) // 4]
            support = columns[self.solutions.any(axis=(0, 1))]
            staying = np.concatenate([runners_up, support, self.penalty.unpenalized])
            stays[self.penalty.whole_groups(staying)] = True
            vacant = (~stays[columns]).nonzero()[0]
        if not len(wanted) and not len(columns):
            wanted = np.zeros(1, np.intp)  # the inner solver needs a column, if only a pinned one
        self._admit(wanted, vacant)

    def _admit(self, columns: Indices, vacant: Indices | None = None) -> None:
        working_set, columns = self.working_set, self.penalty.whole_groups(columns)
        if not isinstance(working_set, GatheredSet):
            return
        newcomers = np.sort(columns[self.outside[columns] > 0])
        if not len(newcomers):
            return
        vacant = np.empty(0, np.intp) if vacant is None else self._at_most(len(newcomers), vacant)
        size = len(working_set.columns) + len(newcomers) - len(vacant)
        share = 0.25 if self.n_left > 4 else 0.7  # a set that has long to go will grow
        if self.problem.is_gaussian:
            if self.problem.design.affords_gram and size > share * len(self.outside):
                return self._switch_to_gram()
        elif 0.7 * len(self.outside) < size < len(self.outside):
            return self._admit(np.arange(len(self.outside)))  # the rest cost less than checks do
        if len(vacant) or self.n_outputs > 1:
            self.lanes.forget(vacant if self.n_outputs == 1 else None)
        self.outside[working_set.columns[vacant]] = 1
        self.outside[newcomers] = 0
        working_set.admit(newcomers, vacant)
        solutions, self.solutions = self.solutions, np.zeros((*self.solutions.shape[:2], size))
        self.solutions[..., : solutions.shape[2]] = solutions

    def _at_most(self, count: int, slots: Indices) -> Indices:
        """Some of the slots. A group leaves whole, or not at all."""
        if self.penalty.groups is None or len(slots) <= count:
            return slots[:count]
        groups = self.penalty.groups[self.working_set.columns[slots]]
        return slots[groups < np.partition(groups, count)[count]]

    def _switch_to_gram(self) -> None:
        solutions = np.zeros((*self.solutions.shape[:2], len(self.outside)))
        solutions[..., self.working_set.columns] = self.solutions
        self.sample = self.sample.with_gram(self.team)
        self.working_set, self.solutions = WholeGram(self.sample, self.team), solutions
        self.lanes = Lanes(self.problem.options, self.penalty, self.team)

    def trace(self) -> Trace:
        columns, coefs, levels, report = self.ledger.collect(len(self.outside))
        values, lambdas = self.penalty.to_caller_units(columns, coefs), self.lambdas[self.wanted]
        lambdas = lambdas[: len(values)]
        if self.problem.family.is_coupled and self.problem.bounds is None:
            # What all classes share changes nothing, and no penalty settles it: take it out.
            is_free = lambdas[:, None] * self.penalty.weights[columns] == 0
            values -= (values.mean(axis=1) * is_free)[:, None]
        trace = Trace(
            columns,
            values,
            self.working_set.intercepts(levels, columns, values),
            report[:, GAP],
            self.sample.deviance_share * report[:, LOSS, None],
            np.array([self.working_set.null_deviance]),
            report[:, ITERATIONS, None].astype(np.intp),
        )
        sample, penalty = self.sample, self.penalty
        objectives, noise = report[:, OBJECTIVE], report[:, NOISE]
        trace = certified(sample, penalty, lambdas, trace, objectives, self.team, noise=noise)
        if penalty.l1_ratio > 0 or lambdas[-1] > 0:
            return trace
        # Ridge ends at the limit of its path.
        usable = penalty.usable.nonzero()[0]
        trace = trace.on(usable)
        last = with_least_norm(sample, penalty, trace.take(np.array([-1])), self.team, True)
        trace.values[-1:], trace.intercepts[-1:] = last.values, last.intercepts
        return trace
