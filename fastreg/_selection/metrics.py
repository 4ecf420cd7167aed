"""How held-out predictions are scored."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastreg._families.response import by_fit
from fastreg._problem.problem import Problem
from fastreg._types import Floats

FAMILIES_OF = {"auc": ("binomial",), "misclassification": ("binomial", "multinomial")}


class Metric:
    """Y is (rows, outputs), and linear predictors are (rows, lambdas, outputs)."""

    def __init__(self, problem: Problem, metric: Any) -> None:
        self.problem, self.family = problem, problem.family
        self.function: Callable[..., Any] | None = metric if callable(metric) else None
        self.name = "custom" if callable(metric) else metric
        if self.family.name not in (families := FAMILIES_OF.get(self.name, [self.family.name])):
            raise ValueError(f"metric={metric!r} needs family={' or '.join(map(repr, families))}")
        if self.name == "auc" and problem.options.leaves_one_out:
            raise ValueError("metric='auc' compares the rows of a fold, so it cannot take cv='loo'")
        self.is_squared_error = problem.is_gaussian and self.name in ("deviance", "mse")

    def by_fit(self, scores: Floats) -> Floats:
        return by_fit(self.family.name, scores, self.problem.n_fits)

    def of_rows(self, Y: Floats, predictors: Floats) -> Floats:
        """Each row's own score, as (rows, lambdas, fits)."""
        if self.function is not None:
            rows = zip(Y[:, None], predictors[:, None], strict=True)
            return np.array([self.mean(y, own, np.ones(1)) for y, own in rows])
        Y = Y[:, None]
        if self.name == "deviance":
            return self.by_fit(self.family.deviances(predictors, Y))
        if self.name != "misclassification":
            errors = self.family.mean(predictors) - Y
            return self.by_fit((np.square if self.name == "mse" else np.abs)(errors, out=errors))
        if self.family.is_coupled:
            return 1 - np.take_along_axis(Y, predictors.argmax(axis=2, keepdims=True), 2)
        return self.by_fit(np.where(predictors > 0, 1 - Y, Y))

    def mean(self, Y: Floats, predictors: Floats, weights: Floats) -> Floats:
        """The score of all the rows, as (lambdas, fits)."""
        if self.name == "auc":
            return self._each(_auc, Y, predictors, {"weights": weights})
        if self.function is None:
            scores = self.of_rows(Y, predictors)
            means = weights / weights.sum() @ scores.reshape(len(Y), -1)
            return means.reshape(scores.shape[1:])
        extra = {"sample_weight": weights} if np.ptp(self.problem.weights) else {}
        return self._each(self.function, Y, self.family.mean(predictors), extra)

    def _each(self, score: Callable[..., Any], Y: Floats, predicted: Floats, extra: dict) -> Floats:
        if self.family.is_coupled:
            scores = [[score(Y.argmax(axis=1), own, **extra)] for own in predicted.swapaxes(0, 1)]
        else:
            scores = [
                [score(y, own, **extra) for y, own in zip(Y.T, outputs, strict=True)]
                for outputs in predicted.transpose(1, 2, 0)
            ]
        return self.by_fit(np.array(scores, float))

    def predictions(self, predictors: Floats) -> Floats:
        """As `Path.predict` gives them."""
        means = np.where(np.isnan(predictors), np.nan, self.family.mean(predictors))
        return means if means.shape[-1] > 1 else means[..., 0]


def _auc(y: Floats, scores: Floats, weights: Floats) -> float:
    """The chance that a positive outranks a negative, with ties as halves. NaN for one class."""
    _, ranks = np.unique(scores, return_inverse=True)
    positives, negatives = np.bincount(ranks, weights * y), np.bincount(ranks, weights * (1 - y))
    return positives @ (negatives.cumsum() - negatives / 2) / (positives.sum() * negatives.sum())
