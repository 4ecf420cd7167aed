"""Proximal Newton for a family on tall data whose columns are too long to hold.

Each pass gives the exact loss and gradient at every lambda that is not yet certified. A Hessian
costs about p times as much, so only a few lambdas get one, and the others interpolate. That affects
only the steps: the gap is made of exact sums.
"""

from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fastreg._families.losses import FAMILIES
from fastreg._problem.problem import Problem
from fastreg._solver.certificate import certified
from fastreg._solver.quadratic import ModelQuadratic
from fastreg._solver.sample import Sample
from fastreg._solver.scaled_penalty import L1, L2, LOWER, ScaledPenalty
from fastreg._solver.schedule import ridge_tolerance
from fastreg._solver.store import values_held
from fastreg._solver.subproblem import GAP, OBJECTIVE, Subproblem
from fastreg._solver.trace import Trace
from fastreg._threads import Team
from fastreg._types import Flags, Floats, Indices

N_HESSIANS = 6
MOST_PASSES = 100
# A shift of the intercept this small is linearized: that errs by its fourth power in the gap.
SMALL_SHIFT = 1e-4
# A step that raises the objective by more than rounding could is cut to this share.
ROUNDING, CUT = 1e-13, 0.3


def is_streamed(problem: Problem) -> bool:
    """Whether the working set would exceed the budget, and the fit can do without one."""
    design = problem.design
    if problem.is_gaussian or not design.prefers_gram:
        return False
    return values_held(problem, design.shape[1]) > design.room and not problem.bars_to_streaming()


def sums_over_rows(
    family: str, center: Floats, scale: Floats, coefs: Floats, anchors: Indices, X: Any,
    per_row: Floats,
) -> Floats:  # fmt: skip
    """For each row of `coefs`, whose last is the intercept: see `_evaluate`. As one vector."""
    y, weights, offset = per_row[:, :, None]
    Z = np.ones((len(X), len(center) + 1))
    np.multiply(X - center, scale, out=Z[:, :-1])
    eta = np.where(weights > 0, Z @ coefs.T + offset, 0)
    mean, curvature, loss = FAMILIES[family].terms(eta[..., None], y[..., None])[..., 0]
    errors, own = y - mean, curvature * weights
    excess = loss - FAMILIES[family].least_loss(y)
    roots = [Z * np.sqrt(own[:, [k]]) for k in anchors]
    sums = [
        weights.T @ excess, weights.T @ (errors**2 / (curvature + 1e-200)),
        (errors * weights).T @ Z, own.T @ Z, *(A.T @ A for A in roots),
    ]  # fmt: skip
    return np.concatenate(sums, axis=None)


@dataclass
class Point:
    """Coefficients of the standardized columns, then the intercept, and the loss around them."""

    coefs: Floats
    loss: float
    pearson: float
    shift: float  # the intercept's Newton step
    gain: float  # what that takes off the loss
    pulls: Floats  # minus the slopes' gradient, after that step
    means: Floats  # how far the intercept falls as each slope rises
    weight: float  # the intercept's curvature
    hessian: Floats | None  # of the slopes, with the intercept following them, over `weight`


class StreamedNewton:
    def __init__(self, sample: Sample, l1_ratio: float, team: Team) -> None:
        self.sample, self.team, self.problem = sample, team, sample.problem
        problem, weights = sample.problem, sample.weights
        self.penalty = ScaledPenalty(problem, sample.moments, l1_ratio)
        self.columns = np.arange(problem.design.shape[1])
        self.terms = self.penalty.terms(self.columns)
        Y, offset = problem.Y, _offset(problem)
        start = np.zeros(len(self.columns) + 1)
        if problem.options.intercept:
            Y = problem.family.reachable(Y, weights)
            start[-1] = (problem.family.link(Y @ weights) - offset @ weights)[0]
        self.per_row = np.vstack([Y, weights, offset])
        self.null = self._fit_intercept(start)
        self.lambda_max = float(self._entries(self.null).max())

    def _entries(self, point: Point) -> Floats:
        return self.penalty.entries(point.pulls[None] * self.sample.moments.spread, np.zeros(1))

    def first_entry_after(self, is_free: Flags) -> float:
        """The lambda at which another column enters, once these are fitted without a penalty."""
        alone, point, share = copy(self), self.null, 1.0
        alone.terms = self.terms.copy()
        alone.terms[~is_free, LOWER:] = 0
        for _ in range(MOST_PASSES):
            assert point.hessian is not None
            step = alone._step(point, point.weight * point.hessian, 0.0, 0.0) - point.coefs
            if not step[:-1] @ point.pulls + point.gain > ROUNDING**1.5 * self.null.loss:
                break
            (new,) = self._evaluate((point.coefs + share * step)[None], np.zeros(1, np.intp))
            is_lower = new.loss <= point.loss + ROUNDING * self.null.loss
            point, share = (new, 1) if is_lower else (point, CUT * share)
        return float(self._entries(point).max(where=~is_free, initial=0))

    def _fit_intercept(self, coefs: Floats) -> Point:
        radius, last = 2.0, 0.0
        for _ in range(MOST_PASSES):
            (point,) = self._evaluate(coefs[None], np.zeros(1, np.intp))
            if abs(point.shift) <= SMALL_SHIFT**2:
                break
            radius *= 2 if point.shift * last > 0 else CUT if last else 1
            last = np.clip(np.nan_to_num(point.shift, nan=-np.inf), -radius, radius)
            coefs = np.append(coefs[:-1], coefs[-1] + last)
        return point

    def _evaluate(self, coefs: Floats, anchors: Indices) -> list[Point]:
        """One pass. The rows of `coefs` at `anchors` get a Hessian."""
        moments, options, (count, size) = self.sample.moments, self.problem.options, coefs.shape
        task = partial(
            sums_over_rows, options.family, moments.center, moments.inverse_spread, coefs, anchors
        )
        design: Any = self.problem.design
        sums = design.sum_over_rows(task, self.per_row, self.team)
        ends = count * np.cumsum([1, 1, size, size])
        losses, pearsons, pulls, crosses, flat = np.split(sums, ends)
        hessians = dict(zip(anchors.tolist(), flat.reshape(-1, size, size), strict=True))
        points = []
        pulls, crosses = pulls.reshape(count, size), crosses.reshape(count, size)
        for i, (pull, cross) in enumerate(zip(pulls, crosses, strict=True)):
            weight = max(cross[-1], 1e-300)
            shift, means = options.intercept * pull[-1] / weight, options.intercept * cross / weight
            hessian = hessians[i] / weight - np.outer(means, means) if i in hessians else None
            points.append(Point(
                coefs[i], losses[i], pearsons[i], shift, shift * pull[-1] / 2,
                (pull - shift * cross)[:-1], means[:-1], weight,
                None if hessian is None else hessian[:-1, :-1],
            ))  # fmt: skip
        return points

    def _objective(self, point: Point, lam: float) -> float:
        slopes, terms = point.coefs[:-1], self.terms
        return point.loss + lam * float(abs(slopes) @ terms[:, L1] + slopes**2 @ terms[:, L2] / 2)

    def _on_model(
        self, point: Point, hessian: Floats, lam: float, solver: Subproblem, tol: float
    ) -> tuple[Floats, float]:
        """Where the solver ends on the quadratic model at `point`, and its absolute gap there."""
        norms = np.sqrt(np.maximum(hessian.diagonal(), 1e-18 * point.weight))
        gram, terms = hessian / norms / norms[:, None], self.terms.copy()
        np.fill_diagonal(gram, 1)
        terms[:, L1] /= norms
        terms[:, L2] /= norms**2
        terms[:, LOWER:] *= norms[:, None]
        start, pulls = point.coefs[:-1] * norms, point.pulls / norms
        zy = pulls + gram @ start
        yy = max(2 * (point.loss - point.gain) + float((zy + pulls) @ start), point.loss)
        model = ModelQuadratic(gram, zy, yy, self.team.crew)
        model.statistic, solutions = point.pearson, np.tile(start, (3, 1))
        report = solver.solve(model, terms, np.full(3, lam), np.array([tol]), solutions, 1)[0]
        slopes = solutions[2] / norms
        for scaled, bound in zip(terms[:, LOWER:].T, self.terms[:, LOWER:].T, strict=True):
            np.copyto(slopes, bound, where=solutions[2] == scaled)
        return slopes, report[GAP] * report[OBJECTIVE]

    def _gap(self, point: Point, hessian: Floats, lam: float) -> float:
        if abs(point.shift) > SMALL_SHIFT:
            return 1.0
        gap = self._on_model(point, hessian, lam, Subproblem("ista", 0, self.team), 1.0)[1]
        return gap and min(gap / (self._objective(point, lam) - point.gain), 1)

    def _step(self, point: Point, hessian: Floats, lam: float, tol: float) -> Floats:
        slopes = self._on_model(point, hessian, lam, Subproblem("auto", 1000, self.team), tol)[0]
        step = slopes - point.coefs[:-1]
        return np.append(slopes, point.coefs[-1] + point.shift - point.means @ step)

    def solve(self, lambdas: Floats, limit: int | None) -> Trace:
        options = self.problem.options
        tol = options.tol if self.penalty.l1_ratio > 0 else ridge_tolerance(options.tol)
        points, gaps = [self.null] * len(lambdas), np.ones(len(lambdas))
        trials = np.empty((len(lambdas), len(self.null.coefs)))
        known, moved, before = {0: self.null.hessian}, list(range(len(lambdas))), list(points)
        self.team.progress.measure = lambda: (int((gaps <= tol).sum()), len(gaps))
        for passes_left in range(min(MOST_PASSES, options.max_iter), -1, -1):
            for i in moved:
                self.team.checkpoint()
                hessian = points[i].weight * _interpolated(known, i)
                if points[i].hessian is None:
                    hessian = _with_secant(hessian, before[i], points[i])
                gaps[i] = self._gap(points[i], hessian, lambdas[i])
                if gaps[i] > tol:
                    trials[i] = self._step(points[i], hessian, lambdas[i], tol / 100)
            if not (passes_left and len(active := np.flatnonzero(gaps > tol))):
                break
            anchors = np.unique(np.linspace(0, len(active) - 1, N_HESSIANS).round().astype(int))
            fresh: dict[int, Floats | None] = {}
            moved, tried = [], self._evaluate(trials[active], anchors)
            for i, new in zip(active.tolist(), tried, strict=True):
                least = self._objective(points[i], lambdas[i])
                if self._objective(new, lambdas[i]) <= least + ROUNDING * self.null.loss:
                    before[i], points[i] = points[i], new
                    moved.append(i)
                    fresh |= {} if new.hessian is None else {i: new.hessian}
                else:
                    trials[i] = points[i].coefs + CUT * (trials[i] - points[i].coefs)
            known = fresh or known
        trace = self._trace(points, gaps, limit)
        objectives = np.array(list(map(self._objective, points, lambdas)))[: len(trace)]
        lambdas, is_cut_short = lambdas[: len(trace)], trace.gaps > options.tol
        return certified(
            self.sample, self.penalty, lambdas, trace, objectives, self.team, is_cut_short
        )

    def _trace(self, points: list[Point], gaps: Floats, limit: int | None) -> Trace:
        coefs = np.array([point.coefs for point in points])
        used = np.flatnonzero(coefs[:, :-1].any(axis=0))
        values = self.penalty.to_caller_units(used, coefs[:, None, used])
        levels = coefs[:, -1:] + [[point.shift] for point in points]
        deviances = 2 * np.array([[point.loss - point.gain] for point in points])
        intercepts = levels - values @ self.sample.moments.center[used]
        trace = Trace(used, values, intercepts, gaps, deviances, np.array([2 * self.null.loss]))
        is_over = np.count_nonzero(values, axis=(1, 2)) > (np.inf if limit is None else limit)
        return trace.take(np.arange(is_over.argmax())) if is_over.any() else trace


def held_out_deviances(sample: Sample, rows: Indices, trace: Trace, team: Team) -> Floats:
    """Of all the models on these rows, from one pass."""
    problem, moments = sample.problem, sample.moments
    weights = problem.weights * np.bincount(rows, minlength=len(problem.weights))
    coefs = np.zeros((len(trace), len(moments.center) + 1))
    coefs[:, trace.columns] = trace.values[:, 0]
    coefs[:, -1] = trace.intercepts[:, 0] + coefs[:, :-1] @ moments.center
    ones, none = np.ones(len(moments.center)), np.empty(0, np.intp)
    task = partial(sums_over_rows, problem.options.family, moments.center, ones, coefs, none)
    design: Any = problem.design
    sums = design.sum_over_rows(task, np.vstack([problem.Y, weights, _offset(problem)]), team)
    return 2 * sums[: len(trace), None] / weights.sum()


def _offset(problem: Problem) -> Floats:
    return np.zeros_like(problem.Y) if problem.offset is None else problem.offset


def _interpolated(known: dict[int, Any], position: int) -> Any:
    """From the Hessians at some increasing positions."""
    shares = [np.interp(position, list(known), own) for own in np.eye(len(known))]
    return sum(share * own for share, own in zip(shares, known.values(), strict=True) if share)


def _with_secant(hessian: Floats, old: Point, new: Point) -> Floats:
    """The BFGS update, which makes the Hessian agree with the last step."""
    step, change = (new.coefs - old.coefs)[:-1], old.pulls - new.pulls
    foreseen = hessian @ step
    if not 0.25 * (step @ foreseen) < step @ change < 4 * (step @ foreseen):
        return hessian  # the step was too long to tell, or so short that it is rounding error
    return (
        hessian
        + np.outer(change, change / (step @ change))
        - np.outer(foreseen, foreseen / (step @ foreseen))
    )
