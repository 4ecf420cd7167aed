"""Ridge's exact bias and variance."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastreg._checks import finite_floats, flag, number
from fastreg._design.labels import by_position
from fastreg._problem.options import read_lambdas
from fastreg._types import EPSILON, Floats
from fastreg.complexity.features import varies
from fastreg.complexity.inputs import read_inputs
from fastreg.results.plots import axes


@dataclass(eq=False, repr=False)
class BiasVariance:
    """The two parts of ridge's `risk` at each of `lambdas`."""

    lambdas: Floats
    bias2: Floats
    variance: Floats

    @property
    def risk(self) -> Floats:
        """The expected squared distance of a prediction from the true mean, without new noise."""
        return self.bias2 + self.variance

    def plot(self, ax: Any = None) -> Any:
        """Draws both parts and their sum, and returns the matplotlib Axes."""
        ax, order = axes.axes_or_new(ax), axes.falling(self.lambdas)
        x, best = self.lambdas[order], self.lambdas[self.risk.argmin()]
        axes.log_axis(ax, x)
        parts = {"squared bias": self.bias2, "variance": self.variance, "risk": self.risk}
        for (label, values), color in zip(parts.items(), ("C0", "C1", "black"), strict=True):
            ax.plot(x, values[order], color=color, label=label, **axes.line_style(x))
        ax.axvline(best, linestyle="--", label=f"least risk: {best:.4g}", **axes.GUIDE)
        ax.set_ylabel("mean squared error")
        ax.legend(fontsize="small")
        return ax

    def __repr__(self) -> str:
        least = f"least risk {self.risk.min():.4g} at {self.lambdas[self.risk.argmin()]:.4g}"
        return f"BiasVariance({len(self.lambdas)} lambdas, {least})"


def bias_variance(
    X: Any, coef: Any, noise_var: float, lambdas: Any, *, standardize: bool = True,
    intercept: bool = True, X_test: Any = None,
) -> BiasVariance:  # fmt: skip
    """The risk of `fastreg.ridge_path` on this X, if y is `X @ coef` plus independent noise.

    It is the mean, over the rows of `X_test` or else of X, of the expected squared difference
    between the prediction and the true mean. Add `noise_var` for the error on new responses.
    `standardize` and `intercept` are the fit's. An intercept absorbs any constant in y, and adds
    `noise_var / n` to the variance.
    """
    noise_var = number("noise_var", noise_var)
    lambdas = read_lambdas("lambdas", lambdas)
    standardize, intercept = flag("standardize", standardize), flag("intercept", intercept)
    train, columns, _ = read_inputs(X)
    rows = train if X_test is None else columns.read(X_test)
    if (named := by_position("coef", coef, columns.names)) is not None:
        coef = [named[j] for j in sorted(named)]
    (n, p), coef = train.shape, finite_floats("coef", coef)
    if coef.shape != (p,):
        raise ValueError(f"coef must have a value for each of {p} columns, not {coef.shape}")
    used = varies(train) if intercept else train.any(axis=0)
    center = train.mean(axis=0) if intercept else 0
    train, rows = train - center, rows - center
    scales = np.sqrt(np.mean(train[:, used] ** 2, axis=0)) if standardize else 1
    left, sigmas, right = np.linalg.svd(train[:, used] / scales, full_matrices=False)
    rank = np.count_nonzero(sigmas[: n - intercept] > EPSILON * max(n, p) * sigmas.max(initial=0))
    # A prediction is (loadings * gains) @ left.T @ y, and left.T keeps the noise uncorrelated.
    loadings = rows[:, used] / scales @ right[:rank].T
    gains = sigmas[:rank] / (sigmas[:rank] ** 2 + n * lambdas[:, None])
    expected = (gains * (train @ coef @ left[:, :rank])) @ loadings.T
    bias2 = np.mean((expected - rows @ coef) ** 2, axis=1)
    variance = noise_var * (gains**2 @ np.mean(loadings**2, axis=0) + intercept / n)
    return BiasVariance(lambdas, bias2, variance)
