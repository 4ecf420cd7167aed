"""How held-out predictions are scored."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fastreg._families.response import by_fit
from fastreg._problem.problem import Problem
from fastreg._types import Floats

FAMILIES_OF = {"auc": ("binomial",), "misclassification": ("binomial", "multinomial")}
# Trial predictions are this far towards the mean, as some metrics refuse a chance or a rate of 0.
INSIDE = 1e-9


class Metric:
    """Y is (rows, outputs), and linear predictors are (rows, lambdas, outputs)."""

    def __init__(self, problem: Problem, metric: Any) -> None:
        self.problem, self.family = problem, problem.family
        self.function: Callable[..., Any] | None = metric if callable(metric) else None
        self.name = "custom" if callable(metric) else metric
        if self.family.name not in (families := FAMILIES_OF.get(self.name, [self.family.name])):
            raise ValueError(f"metric={metric!r} needs family={' or '.join(map(repr, families))}")
        self._runs_up: bool | None = None if callable(metric) else metric == "auc"
        if type(metric).__module__.startswith("sklearn."):
            from fastreg._selection.scorers import score

            self.function, self._runs_up = partial(score, metric, problem.classes), True
        self._random = np.random.default_rng(0) if self._runs_up is None else None
        # Whether the rows that are left out one by one are scored together.
        self.is_pooled = problem.options.leaves_one_out and self._compares_rows()
        if self.is_pooled and (self.name == "auc" or problem.classes is not None):
            # Leaving a row out moves the fit against its class, which biases any ranking.
            raise ValueError(
                f"metric={self.name!r} compares the rows of a fold, so it cannot take cv='loo'"
            )
        self.is_squared_error = problem.is_gaussian and self.name in ("deviance", "mse")

    @property
    def higher_is_better(self) -> bool:
        """For a function, this is known once it has scored some rows."""
        return bool(self._runs_up)

    def _compares_rows(self) -> bool:
        if self.function is None:
            return self.name == "auc"
        Y = self.problem.Y.T[:1]
        with warnings.catch_warnings(action="ignore"):
            return bool(np.isnan(self._call(Y, self._inside(Y[:, None]), np.ones(1))).all())

    def _inside(self, predicted: Floats) -> Floats:
        return predicted + INSIDE * (self.problem.Y @ self.problem.weights - predicted)

    def _find_direction(self, Y: Floats, weights: Floats) -> None:
        """A perfect prediction is the best there is, so any other score shows which way is worse.

        The others are random rows of y, moved down and moved up. A tie waits for the next rows.
        """
        assert self._random is not None
        every = self.problem.Y.T
        drawn = every[self._random.integers(len(every), size=len(Y))]
        poor = [0.6 * drawn + 0.4 * every[end] for end in every[:, 0].argsort()[[0, -1]]]
        scores = self._call(Y, self._inside(np.stack([Y, *poor], axis=1)), weights)
        gains = (scores[0] - scores[1:])[abs(scores[0] - scores[1:]) > 1e-6 * abs(scores[0])]
        if gains.size:
            self._runs_up = bool((gains > 0).all())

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
        if self._runs_up is None:
            self._find_direction(Y, weights)
        return self._call(Y, self.family.mean(predictors), weights)

    def _call(self, Y: Floats, predicted: Floats, weights: Floats) -> Floats:
        assert self.function is not None
        # Rows split off for validation have a weight of 0, even if the caller gave no weights.
        is_uneven = self.problem.total_weight is not None and np.ptp(self.problem.weights)
        extra = {"sample_weight": weights} if is_uneven else {}
        return self._each(self.function, Y, predicted, extra)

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
