"""Rows that a path is scored on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from fastreg._design.base import Design
from fastreg._design.moment_loops import weighted_mean
from fastreg._problem.problem import Problem
from fastreg._selection.metrics import Metric
from fastreg._solver.trace import Trace
from fastreg._threads import split
from fastreg._types import EPSILON, Floats, Indices
from fastreg.results.factored import Factored, products_of

# How many values are held at once: of predictions, and of what should stay in cache.
PREDICTED_VALUES, CACHED_VALUES = 2**23, 2**19


@dataclass
class HeldOut:
    design: Design
    rows: Indices | None
    Y: Floats  # (rows, outputs)
    weights: Floats
    offset: Floats | None = None  # (rows, 1 or outputs)

    @classmethod
    def of(cls, problem: Problem, rows: Indices) -> "HeldOut":
        offset = None if problem.offset is None else problem.offset.T[rows]
        return cls(problem.design, rows, problem.Y.T[rows], problem.weights[rows], offset)

    def scores(
        self, trace: Trace, metric: Metric, predictors: Floats | None = None,
        checkpoint: Callable[[], None] = lambda: None,
    ) -> Floats:  # fmt: skip
        """As (lambdas, fits). `predictors` gets the linear ones, as (rows, lambdas, outputs)."""
        scores, is_scored = np.full(trace.deviances.shape, np.nan), self.weights.any()
        is_factored = isinstance(trace.values, Factored)
        if is_factored and metric.is_squared_error and predictors is None:
            return metric.by_fit(self._squared_errors(trace, checkpoint)) if is_scored else scores
        counted = slice(None) if self.weights.all() else self.weights > 0
        n_runs = 1 if is_factored else 1 + len(trace) * self.Y.size // PREDICTED_VALUES
        for run in split(len(trace), n_runs):
            values = trace.values if is_factored else trace.values[run]
            for chunk, products in products_of(values, partial(self._multiply, trace)):
                checkpoint()
                products += trace.intercepts[run][chunk]
                if self.offset is not None:
                    products += self.offset[:, None]
                if predictors is not None:
                    predictors[:, run][:, chunk] = products
                if is_scored:
                    scores[run][chunk] = metric.mean(
                        self.Y[counted], products[counted], self.weights[counted]
                    )
        return scores

    def _multiply(self, trace: Trace, coefs: Floats) -> Floats:
        return self.design.multiply(trace.columns, coefs, self.rows)

    def _squared_errors(self, trace: Trace, checkpoint: Callable[[], None]) -> Floats:
        """Of factored models, with no prediction made for each row, lambda and response."""
        gains, projections = trace.values.gains, trace.values.projections
        F, Y = self._multiply(trace, trace.values.basis), self.Y
        Y = Y if self.offset is None else Y - self.offset
        shares = self.weights / self.weights.sum()
        F_mean, Y_mean = weighted_mean(F.T, shares), weighted_mean(Y.T, shares)
        errors = ((gains * F_mean) @ projections.T + trace.intercepts - Y_mean) ** 2
        F, Y = (F - F_mean) * shares[:, None] ** 0.5, (Y - Y_mean) * shares[:, None] ** 0.5
        if len(F) > 1.5 * F.shape[1]:  # only the span of F's columns tells the models apart
            Q, F = np.linalg.qr(F)
            inside = Q.T @ Y
            Y -= Q @ inside
            errors, Y = errors + np.einsum("ik,ik->k", Y, Y), inside
        mixes, profiles = _few_profiles(gains, np.abs(F).max(axis=0))
        size = max(len(gains) * len(F), profiles.size)
        for run in split(len(projections), 1 + len(projections) * size // CACHED_VALUES):
            checkpoint()
            loadings = (projections[run, None] * profiles).reshape(-1, F.shape[1])
            residuals = mixes @ (loadings @ F.T).reshape(-1, len(profiles), len(F))
            residuals -= Y.T[run, None]
            errors[:, run] += np.vecdot(residuals, residuals).T
        return errors


def _few_profiles(gains: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """Two factors of `gains`, whose columns matter in proportion to `sizes`.

    Gains are smooth in lambda, so a few profiles give all of them up to rounding.
    """
    effects = gains * sizes
    largest = np.abs(effects).max(axis=1, keepdims=True)
    U, sigma, Vt = np.linalg.svd(effects / np.where(largest, largest, 1), full_matrices=False)
    rank = max(1, int(np.count_nonzero(sigma > 4 * EPSILON * sigma[0])))
    return largest * (U * sigma)[:, :rank], Vt[:rank] / np.where(sizes, sizes, np.inf)
