"""What `curve` returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastreg._types import Floats, Indices
from fastreg.complexity.families import Expansion
from fastreg.complexity.inputs import Columns
from fastreg.results.plots import axes

ROOM_BELOW = 30  # for the training errors, below the least held-out one
HIGHEST_PEAK = 1e5  # times the first value; a higher one would flatten the rest


@dataclass(eq=False, repr=False)
class FeatureModel:
    """A linear model of `features(X, size)`."""

    features: Expansion
    size: int
    coef: Floats
    intercept: float
    _columns: Columns

    def predict(self, X: Any) -> Floats:
        """The prediction for each row of the raw X. Named columns are matched by name."""
        return self.features(self._columns.read(X), self.size) @ self.coef + self.intercept

    def __repr__(self) -> str:
        return f"FeatureModel(size {self.size}, {len(self.coef)} features)"


@dataclass(eq=False, repr=False, kw_only=True)
class Curve:
    """Mean squared errors at each of `sizes`, whose models have `widths` features.

    `train` and `norm` (of the coefficients, without the intercept) are of the fit to all rows.
    `test` is the error on the test rows, or under `cv` the mean over all held-out rows, with its
    standard error `se`. `threshold` is the first size with as many parameters as there are rows,
    and `fold_threshold` the same for a fold's training rows; either is None outside `sizes`.
    """

    sizes: Indices
    widths: Indices
    train: Floats
    test: Floats | None
    se: Floats | None
    norm: Floats
    threshold: int | None
    fold_threshold: int | None
    size_name: str
    _best: FeatureModel | None

    @property
    def gap(self) -> Floats | None:
        """The generalization gap, `test - train`."""
        return None if self.test is None else self.test - self.train

    @property
    def best_model(self) -> FeatureModel:
        """The fit to all rows at the smallest size of least held-out error, or the only size."""
        if self._best is None:
            raise ValueError("a best size needs held-out rows: call curve with cv=10 or with test")
        return self._best

    @property
    def best_size(self) -> int:
        """The size of `best_model`."""
        return self.best_model.size

    def plot(self, ax: Any = None, *, norm: bool = False) -> Any:
        """Draws the errors, or else the `norm`, with the threshold; returns the matplotlib Axes."""
        ax, order = axes.axes_or_new(ax), self.sizes.argsort()
        x = self.sizes[order]
        if x[-1] > 50 and np.median(x) < x[-1] / 3:
            axes.log_axis(ax, x.astype(float))
        else:
            ax.locator_params("x", integer=True)
        ax.set_xlabel(self.size_name)
        ax.set_ylabel("norm of the coefficients" if norm else "mean squared error")
        curves = {"norm": self.norm} if norm else {"training": self.train}
        if self.test is not None and not norm:
            curves["test" if self.se is None else "cross-validation"] = self.test
        for label, values in curves.items():
            ax.plot(x, values[order], ".-", markersize=4, label=label)
        if norm:
            _scale_to(ax, self.norm[order], 2)
        elif self.test is not None:
            _scale_to(ax, self.test[order], ROOM_BELOW)
        if self._best is not None and self.test is not None and not norm:
            least = self.test[self.sizes == self.best_size][0]
            ax.plot(self.best_size, least, "ko", fillstyle="none", label=f"best: {self.best_size}")
        for size, label, dashes in (
            (self.threshold, "interpolation threshold", "--"),
            (None if norm else self.fold_threshold, "the same within a fold", ":"),
        ):
            if size is not None:
                ax.axvline(size, linestyle=dashes, label=f"{label}: {size}", **axes.GUIDE)
        ax.legend(fontsize="small")
        return ax

    def __repr__(self) -> str:
        best = "" if self._best is None else f", best_size={self.best_size}"
        return f"Curve({len(self.sizes)} sizes from {self.sizes.min()} to {self.sizes.max()}{best})"


def _scale_to(ax: Any, values: Floats, room_below: float) -> None:
    """A log scale if `values` need one, cut short of the rounding that stands for an error of 0."""
    positive = values[np.isfinite(values) & (values > 0)]
    if len(positive) and positive.max() > 20 * positive.min():
        least = max(positive.min(), 1e-12 * positive[0])
        ax.set_ylim(least / room_below, 2 * min(positive.max(), HIGHEST_PEAK * positive[0]))
        ax.set_yscale("log")
