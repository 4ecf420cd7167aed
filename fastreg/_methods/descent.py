"""Gradient descent from zero, where the number of steps plays the part of 1 / lambda."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from fastreg._methods.base import Fitter, Method
from fastreg._methods.ridge import SMALL_ENOUGH, decompose
from fastreg._problem.problem import Problem
from fastreg._solver.proximal import descend
from fastreg._solver.sample import Sample
from fastreg._solver.scaled_penalty import ScaledPenalty
from fastreg._solver.trace import Trace, one_after_another
from fastreg._solver.walk import WarmStart
from fastreg._solver.working_set import holding
from fastreg._spectral.iterative import largest_eigenvalue
from fastreg._spectral.spectrum import Spectrum
from fastreg._threads import Team
from fastreg._types import Floats, Indices

N_RECORDS = 100


@dataclass
class Schedule:
    """`step` is None until the first fitter has chosen it."""

    step: float | None
    n_steps: int
    is_automatic: bool

    @cached_property
    def steps(self) -> Indices:
        """Every one of the first steps, then ever fewer, evenly on a log scale."""
        length = min(self.n_steps, N_RECORDS)
        counts = np.arange(1, length + 1)
        # The dense start ends where a geometric run to n_steps first moves a whole step at a time.
        ratios = (self.n_steps / counts) ** (1 / np.maximum(length - counts, 1))
        turn = int(np.argmax((counts * (ratios - 1) >= 1) | (counts == length)))
        tail = np.rint(counts[turn] * ratios[turn] ** np.arange(length - turn))
        return np.concatenate([counts[:turn], tail]).astype(np.intp)

    def route(self, problem: Problem) -> str:
        """The cheapest of a loop on X, a loop on X'X, and the closed form, in multiply-adds."""
        if not problem.is_gaussian:
            return "data"
        design, (n, p) = problem.design, problem.design.shape
        short_side = min(n, p)
        forming = design.n_values * short_side / 2 * (design.n_values / (n * p)) * design.value_cost
        costs = {"data": 8.0 * self.n_steps * design.value_cost * design.n_values}
        if p < problem.n_rows:
            costs["gram"] = forming + 3 * (self.n_steps + 30) * p**2
        if problem.bounds is None and (not design.is_sparse or short_side <= SMALL_ENOUGH):
            costs["spectrum"] = forming + 10 * short_side**3
        if design.is_streamed and len(costs) > 1:
            del costs["data"]  # that loop holds all of X
        return min(costs, key=costs.__getitem__)


def gradient_descent(problem: Problem, step: float | None, n_steps: int) -> Method:
    if problem.factors is not None and not problem.factors.all():
        raise ValueError(
            "gradient descent divides each column's step by its penalty_factor, so none may be 0"
        )
    schedule = Schedule(step, n_steps, is_automatic=step is None)
    wants_gram = problem.design.shape[1] < problem.n_rows and schedule.route(problem) != "data"
    return Method(wants_gram, partial(Descent, schedule=schedule))


class Descent(Fitter):
    """`is_done(record)` sees each recorded model as a Trace, and may end a loop there."""

    l1_ratio = np.nan
    extends_grid = False

    def __init__(self, sample: Sample, team: Team, schedule: Schedule) -> None:
        super().__init__(sample, team)
        self.schedule = schedule
        self.is_done: Callable[[Trace], bool] = lambda record: False
        self.penalty = ScaledPenalty(self.problem, sample.moments, 0.0)
        self.spectrum: Spectrum | None = None
        if schedule.route(self.problem) == "spectrum":
            self.spectrum = decompose(sample, team)
            self.spectrum.resolve()
            largest = self.spectrum.eigenvalues.max(initial=0)
        else:
            largest = self._prepare_loop()
        schedule.step = float(schedule.step or 1 / (largest or 1))
        # A fold may be more curved than all the rows: it then splits each automatic step.
        splits = 1 + int(schedule.step * largest / 2)
        if splits > 1 and not schedule.is_automatic:
            raise ValueError(
                f"step={schedule.step:.6g} can make gradient descent diverge on these rows: the "
                f"largest safe step is just under {2 / largest:.6g}. step=None takes half of that"
            )
        self.step, self.steps = schedule.step / splits, schedule.steps * splits
        self.degrees = np.full(len(self.steps), np.nan)  # known only from a spectrum

    def _prepare_loop(self) -> float:
        """Sets up the working set of all columns, and returns the loss's largest curvature."""
        sample, every_column = self.sample, np.arange(len(self.penalty.usable))
        self.working_set = working_set = holding(sample, every_column, self.team, with_gram=False)
        self.scales = scales = self.penalty.ridge_scales()
        largest = largest_eigenvalue(
            lambda u: scales * working_set.times_gram(scales * u), len(scales)
        )
        counted = self.problem.Y[:, sample.weights > 0]
        return largest * self.problem.family.largest_curvature(counted)

    def grid(self) -> Floats:
        return 1 / (self.step * self.steps)

    def solve(self, lambdas: Floats, warm: WarmStart | None = None) -> Trace:
        steps = self.steps[: len(lambdas)]
        if self.spectrum is None:
            return self._loop(steps)
        self.spectrum.resolve(lambdas[-1])
        e = self.spectrum.eigenvalues
        fitted = _fitted_shares(self.step * e, steps)
        self.degrees = fitted.sum(axis=1)
        return self.spectrum.trace(fitted / e, 1 - fitted).pooled(self.problem.n_fits)

    def _loop(self, steps: Indices) -> Trace:
        columns, fits = self.working_set.columns, self.working_set.separate_fits()
        quadratics, together = [fit.quadratic() for fit in fits], len(self.problem.Y) // len(fits)
        terms = np.tile(self.penalty.terms(columns), (together, 1))
        curvatures = np.tile(np.where(self.scales, 1 / (self.step * self.scales**2), 1), together)
        null_deviance = np.array([fit.null_deviance for fit in fits])
        coefs = np.zeros((len(fits), len(terms)))
        self.team.progress.measure = lambda: (len(records), len(steps))
        records: list[Trace] = []
        for count in np.diff(steps, prepend=0):
            losses = [
                self.team.with_crew(
                    partial(descend, quadratic, terms, curvatures, own, count, self.team),
                    count * self.working_set.n_values * together,
                )
                for quadratic, own in zip(quadratics, coefs, strict=True)
            ]
            values = self.penalty.to_caller_units(columns, coefs.reshape(1, -1, len(columns)))
            intercepts = np.hstack([fit.levels(1) for fit in fits]) - values @ fits[0].origin
            deviances = fits[0].sample.deviance_share * np.array([losses])
            records.append(
                Trace(columns, values, intercepts, np.zeros(1), deviances, null_deviance)
            )
            if self.is_done(records[-1]):
                break
        return one_after_another(records)

    def why_short(self, first_missing: float) -> str:
        return "the validation loss has not improved for `patience` steps"

    def describe(self, trace: Trace, lambdas: Floats) -> dict[str, Any]:
        steps, degrees = self.steps[: len(lambdas)], self.degrees[: len(lambdas)]
        return {"steps": steps, "step": self.step, "degrees": degrees, "gaps": degrees * np.nan}


def _fitted_shares(rates: Floats, steps: Indices) -> Floats:
    """1 - (1 - rate)**step for each step and each of the decreasing rates, however small."""
    # Each step overshoots where the rate is above 1, so what is left changes sign.
    n_overshot = np.count_nonzero(rates > 1)
    logs = steps[:, None] * np.log1p(np.where(rates > 1, rates - 2, -rates))
    shares = -np.expm1(logs)
    odd = steps % 2 == 1
    shares[odd, :n_overshot] = 2 - shares[odd, :n_overshot]
    return shares
