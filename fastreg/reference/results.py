"""What the reference solvers return. Coefficients are in the units of the caller's columns."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .problem import Problem


@dataclass(frozen=True, eq=False)
class Model:
    """The fit at one lambda. `gap` is the duality gap divided by the objective."""

    coef: np.ndarray
    intercept: float
    lam: float
    gap: float
    converged: bool

    @classmethod
    def of(cls, problem: Problem, b: np.ndarray, lam: float, gap: float, converged: bool) -> Self:
        """From the coefficients of the standard form."""
        coef = b / problem.column_scales
        return cls(coef, problem.best_intercept(coef), lam, gap, converged)

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self.intercept + np.asarray(X) @ self.coef


@dataclass(frozen=True, eq=False)
class Path:
    """The fits at several lambdas, one to a row."""

    coefs: np.ndarray
    intercepts: np.ndarray
    lambdas: np.ndarray
    gaps: np.ndarray
    converged: np.ndarray
    steps: np.ndarray | None = None  # for gradient descent, as is `step`
    step: float | None = None

    @classmethod
    def from_models(cls, models: list[Model]) -> "Path":
        return cls(
            coefs=np.array([model.coef for model in models]),
            intercepts=np.array([model.intercept for model in models]),
            lambdas=np.array([model.lam for model in models]),
            gaps=np.array([model.gap for model in models]),
            converged=np.array([model.converged for model in models]),
        )

    @property
    def n_nonzero(self) -> np.ndarray:
        return np.count_nonzero(self.coefs, axis=1)

    def __len__(self) -> int:
        return len(self.lambdas)

    def __getitem__(self, index: int) -> Model:
        return Model(
            coef=self.coefs[index],
            intercept=float(self.intercepts[index]),
            lam=float(self.lambdas[index]),
            gap=float(self.gaps[index]),
            converged=bool(self.converged[index]),
        )

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self.intercepts + np.asarray(X) @ self.coefs.T
