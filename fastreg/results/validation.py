"""Scores on held-out rows."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastreg._types import Floats, Indices
from fastreg.results.plots.validation import plot_scores
from fastreg.results.schema import Record


class Errors(NamedTuple):
    """The mean deviance at each lambda; for least squares, the mean squared error."""

    train: Floats
    test: Floats
    gap: Floats  # test - train


@dataclass(eq=False, repr=False, kw_only=True)
class CrossValidation(Record):
    """The held-out score at each of `lambdas`. Separate responses add a last axis.

    `mean` is weighted over all held-out rows, and `se` is its standard error among the folds.
    `higher_is_better` says which way the metric runs. `fold_losses` has a row for each fold (None
    for a leave-one-out with over 2**24 of them, or scored as a whole), and `folds` says which fold
    held each row out, or -1. `predictions` are that fold's (NaN where there is none), given
    `cv_predictions=True`; of several folds, the last counts. `relax` is the share of the
    unpenalized refit in each model.
    """

    lambdas: Floats
    mean: Floats
    se: Floats
    fold_losses: Floats | None
    folds: NDArray
    metric: str
    higher_is_better: bool = False
    predictions: Floats | None = None
    relax: float = 0.0

    def __post_init__(self) -> None:
        self.higher_is_better |= self.metric == "auc"

    @property
    def lambda_min(self) -> Any:
        """The lambda with the best score."""
        return self.lambdas[self.position("min")]

    @property
    def lambda_1se(self) -> Any:
        """The largest lambda whose score is within one standard error of the best."""
        return self.lambdas[self.position("1se")]

    @property
    def _losses(self) -> Floats:
        losses = -self.mean if self.higher_is_better else self.mean
        return np.where(np.isnan(losses), np.inf, losses)

    @property
    def best_loss(self) -> float:
        return float(self._losses.min(axis=0).sum())

    def position(self, rule: str) -> Any:
        """Where among `lambdas` the rule "min" or "1se" lands."""
        best = largest_within(self.lambdas, self._losses)
        if rule == "min":
            return best
        margin = np.take_along_axis(self.se, best[None], 0)[0]
        if np.isnan(margin).any():
            raise ValueError(
                "the rule '1se' needs a standard error, and so at least 2 folds with scores"
            )
        return largest_within(self.lambdas, self._losses, margin)

    @property
    def is_still_falling(self) -> bool:
        """Whether the smallest lambda is the best, by 1% or more over twice that lambda."""
        order = (-self.lambdas).argsort()
        lambdas, losses = self.lambdas[order], self._losses[order].reshape(len(order), -1)
        if lambdas[-1] in (0, lambdas[0]):
            return False
        before = max(int(np.count_nonzero(lambdas >= 2 * lambdas[-1])) - 1, 0)
        gain = (losses[before] - losses[-1]) / np.log2(lambdas[before] / lambdas[-1])
        is_best = losses.argmin(axis=0) == len(losses) - 1
        return bool((is_best & (gain > 0.01 * abs(losses[-1]) + 1e-8 * abs(losses[0]))).any())

    def take(self, order: Indices) -> "CrossValidation":
        """The scores at these positions among `lambdas`."""
        wide = {name: getattr(self, name) for name in ("fold_losses", "predictions")}
        taken: dict[str, Any] = {
            name: array[:, order] for name, array in wide.items() if array is not None
        }
        return replace(
            self, lambdas=self.lambdas[order], mean=self.mean[order], se=self.se[order], **taken
        )

    def plot(self, ax: Any = None, *, output: int | None = None) -> Any:
        """Draws the scores with their band and both chosen lambdas; returns the matplotlib Axes.

        Separate responses have a line each, unless `output` is the position of one.
        """
        return plot_scores(self, ax, output)

    def __repr__(self) -> str:
        chosen = np.array2string(
            np.asarray(self.lambda_min), formatter={"all": "{:.4g}".format}, threshold=6
        )
        return f"CrossValidation({len(self.lambdas)} lambdas, {self.metric}, lambda_min={chosen})"


def largest_within(lambdas: Floats, losses: Floats, margin: Any = 0) -> Any:
    """The position of the largest lambda whose loss is within `margin` of the least."""
    is_near = losses <= losses.min(axis=0) + margin
    return np.where(is_near.T, lambdas, -1).argmax(axis=-1)
