"""Rows that a path is scored on."""

from dataclasses import dataclass

import numpy as np

from fastreg._design.base import Design
from fastreg._problem.problem import Problem
from fastreg._selection.metrics import Metric
from fastreg._solver.trace import Trace
from fastreg._types import Floats, Indices
from fastreg.results.factored import products_of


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

    def scores(self, trace: Trace, metric: Metric, predictors: Floats | None = None) -> Floats:
        """As (lambdas, fits). The linear predictors go into these rows of `predictors`."""
        counted = slice(None) if self.weights.all() else self.weights > 0
        scores = np.full(trace.deviances.shape, np.nan)
        for chunk, products in products_of(
            trace.values, lambda coefs: self.design.multiply(trace.columns, coefs, self.rows)
        ):
            products += trace.intercepts[chunk]
            if self.offset is not None:
                products += self.offset[:, None]
            if predictors is not None:
                predictors[self.rows, chunk] = products
            if self.weights.any():
                scores[chunk] = metric.mean(
                    self.Y[counted], products[counted], self.weights[counted]
                )
        return scores
