"""How held-out predictions are scored."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastreg._problem.problem import Problem
from fastreg._types import Floats


class Metric:
    """Y is (rows, outputs), and linear predictors are (rows, lambdas, outputs)."""

    def __init__(self, problem: Problem, metric: Any) -> None:
        self.problem = problem
        self.function: Callable[..., Any] | None = metric if callable(metric) else None
        self.name = "custom" if callable(metric) else metric
        if self.name in ("auc", "misclassification"):
            raise ValueError(f"metric={metric!r} is for classes: family='binomial'")
        self.is_squared_error = self.name in ("deviance", "mse")

    def of_rows(self, Y: Floats, predictors: Floats) -> Floats:
        """Each row's own score, as (rows, lambdas, fits)."""
        if self.function is not None:
            rows = zip(Y[:, None], predictors[:, None], strict=True)
            return np.array([self.mean(y, own, np.ones(1)) for y, own in rows])
        errors = predictors - Y[:, None]
        return (np.square if self.is_squared_error else np.abs)(errors, out=errors)

    def mean(self, Y: Floats, predictors: Floats, weights: Floats) -> Floats:
        """The score of all the rows, as (lambdas, fits)."""
        if self.function is None:
            return np.tensordot(weights / weights.sum(), self.of_rows(Y, predictors), 1)
        extra = {"sample_weight": weights} if np.ptp(self.problem.weights) else {}
        return np.array(
            [
                [self.function(y, own, **extra) for y, own in zip(Y.T, outputs, strict=True)]
                for outputs in predictors.transpose(1, 2, 0)
            ],
            float,
        )

    def predictions(self, predictors: Floats) -> Floats:
        """As `Path.predict` gives them."""
        return predictors if predictors.shape[-1] > 1 else predictors[..., 0]
