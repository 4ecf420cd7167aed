"""Solves again, by the active-set method, the models that rounding kept from a certificate."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from fastreg._solver.active_set import ActiveSetSolver, Optimum
from fastreg._solver.dense_loss import DenseLoss, TooLarge
from fastreg._solver.dense_penalty import DensePenalty
from fastreg._solver.sample import Sample
from fastreg._solver.scaled_penalty import LOWER, ScaledPenalty
from fastreg._solver.trace import Trace, one_after_another
from fastreg._threads import Team
from fastreg._types import EPSILON, Flags, Floats, Indices

# How many neighbouring doubles a coefficient may try, to suit the intercept's own rounding.
NEIGHBOURS = 64


class Refined(NamedTuple):
    model: Trace
    dual: Floats


class Refinement:
    """Of one fit. It holds the columns in use, and takes in any other that may enter."""

    def __init__(
        self, sample: Sample, penalty: ScaledPenalty, columns: Indices, team: Team
    ) -> None:
        self.sample, self.penalty, self.team = sample, penalty, team
        self.options, self.n_outputs = sample.problem.options, len(sample.moments.y_center)
        is_whole = sample.moments.gram is not None and sample.problem.is_gaussian
        self._hold(np.arange(len(penalty.usable)) if is_whole else columns)

    def _hold(self, columns: Indices) -> None:
        columns = np.union1d(columns, self.penalty.unpenalized)
        self.columns = self.penalty.whole_groups(columns if len(columns) else np.zeros(1, np.intp))
        self.loss = DenseLoss(self.sample, self.columns, self.team)

    def solve(self, lam: float, starts: list[Trace], only: Flags | None = None) -> Refined:
        """From the best of some single models. `only` marks (outputs, p) coefficients to use."""
        usable = self.penalty.usable.nonzero()[0]
        if only is None and lam * self.penalty.l1_ratio == 0 and len(usable) > len(self.columns):
            self._hold(usable)
        while True:
            solver = self._solver(lam, only)
            optimum = solver.solve(self._best_start(solver, starts))
            model = self._model(solver, optimum, starts[0])
            newcomers = self._newcomers(lam, optimum) if only is None else ()
            if not len(newcomers) or optimum.gap == np.inf:
                return Refined(model, optimum.dual)
            self._hold(np.union1d(self.columns, newcomers))
            starts = [model]

    def _solver(self, lam: float, only: Flags | None) -> ActiveSetSolver:
        terms, blocks = self.penalty.variables(self.columns), self.penalty.blocks(self.columns)
        if only is not None:
            terms[~only[:, self.columns].ravel(), LOWER:] = 0
        penalty = DensePenalty(lam, terms, blocks, self.n_outputs, self.options.intercept)
        if self.sample.problem.family.is_coupled:
            penalty.pin_shared()
        return ActiveSetSolver(self.loss, penalty, self.options.tol)

    def _best_start(self, solver: ActiveSetSolver, starts: list[Trace]) -> Floats:
        candidates = [np.zeros((self.n_outputs, 1 + len(self.columns)))]
        for start in starts:
            values = start.on(self.columns).values[0]
            levels = self.loss.levels(values, start.intercepts[0])
            B = np.column_stack([levels, self.penalty.from_caller_units(self.columns, values)])
            B -= B[0] * solver.penalty.is_shared
            candidates.append(B.clip(solver.penalty.lower, solver.penalty.upper))

        def merit(B: Floats) -> float:
            at = self.loss.at(B @ self.loss.Z)
            objective, doubt = (
                at.value + solver.penalty.value(B),
                solver.predictor_error(B, at) ** 2,
            )
            # Coefficients that large may have run off along a direction that is rounding error.
            is_sound = doubt <= max(1e-8 * objective, EPSILON**1.5 * self.sample.y_norm**2)
            return objective if is_sound or not B.any() else np.inf

        return min(candidates, key=merit)

    def _newcomers(self, lam: float, optimum: Optimum) -> Indices:
        spread = self.sample.moments.spread
        if lam * self.penalty.l1_ratio == 0 or len(self.columns) == len(spread):
            return np.empty(0, np.intp)
        products = self.loss.products(optimum.dual)
        products += np.copysign(optimum.uncertainty * spread, products)
        entries = self.penalty.entries(products, np.zeros(1))
        entries[self.columns] = 0
        suspects = (entries > lam).nonzero()[0]
        return suspects[(-entries[suspects]).argsort()[: 16 + len(self.columns) // 2]]

    def _model(self, solver: ActiveSetSolver, optimum: Optimum, like: Trace) -> Trace:
        """In the caller's units, with the rounding of the intercepts added to the gap."""
        loss, penalty = self.loss, solver.penalty
        B = optimum.B - optimum.B.mean(axis=0) * penalty.is_shared
        values = self.penalty.to_caller_units(self.columns, B[:, 1:])
        if penalty.is_shared[0]:  # so that the intercepts sum to 0
            B[:, 0] += (values @ loss.origin).mean()
        weights = loss.at(B @ loss.Z).curvature.weights

        def rounded(values: Floats) -> tuple[Floats, float]:
            intercepts = B[:, 0] - loss.levels(values, 0 * B[:, 0])
            intercepts += B[:, 0] - loss.levels(values, intercepts)
            errors = (B[:, 0] - loss.levels(values, intercepts))[:, None] * loss.Z[0]
            errors += (values - exact) * self.sample.moments.spread[self.columns] @ loss.Z[1:]
            return intercepts, float(np.sqrt(np.vdot(weights * errors, errors)))

        # A column far from zero leaves the intercept too few digits, but their grids differ.
        exact, goal = values, np.sqrt(self.options.tol * optimum.objective) / 4
        intercepts, error = rounded(values)
        if optimum.gap > 0 and error > max(goal, np.sqrt(optimum.gap)):
            sizes = abs(values * loss.origin) * penalty.face(B)[:, 1:]
            nudge = np.spacing(values) * (sizes == sizes.max(axis=1, keepdims=True)) * (sizes > 0)
            values = min(
                (exact + k * nudge for k in range(NEIGHBOURS)), key=lambda v: rounded(v)[1]
            )
            intercepts, error = rounded(values)
        gap = optimum.gap and (np.sqrt(optimum.gap) + error) ** 2 / optimum.objective
        deviance = self.sample.deviance_share * optimum.loss
        return Trace(
            self.columns, values[None], intercepts[None], np.array([min(gap, 1) * (gap > EPSILON)]),
            np.array([[deviance]]), like.null_deviance,
        )  # fmt: skip


def refined(
    sample: Sample, penalty: ScaledPenalty, lambdas: Floats, trace: Trace, positions: Indices,
    team: Team,
) -> Trace:  # fmt: skip
    """One fit's `trace`, solved again at these positions. What is too large keeps its gap."""
    models = [trace.take(np.array([i])) for i in range(len(trace))]
    with suppress(TooLarge):
        refinement = Refinement(sample, penalty, trace.columns, team)
        for i in positions:
            model = refinement.solve(lambdas[i], [models[i], models[max(i - 1, 0)]]).model
            models[i] = model if model.gaps[0] <= models[i].gaps[0] else models[i]
    whole = one_after_another(models)
    whole.n_iter = trace.n_iter
    return whole
