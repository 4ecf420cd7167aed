"""What the reference solvers return. Coefficients are in the units of the caller's columns."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .families import FAMILIES, Family
from .general import GeneralProblem
from .problem import Problem


@dataclass(frozen=True, eq=False)
class Model:
    """The fit at one lambda. `gap` is the duality gap divided by the objective."""

    coef: np.ndarray
    intercept: Any
    lam: float
    gap: float
    converged: bool
    family: Family = FAMILIES["gaussian"]

    @classmethod
    def of(
        cls, problem: Problem | GeneralProblem, b: np.ndarray, lam: float, gap: float,
        converged: bool,
    ) -> Self:  # fmt: skip
        """From the coefficients of the standard form."""
        if isinstance(problem, GeneralProblem):
            return cls(*problem.to_caller_units(b), lam, gap, converged, problem.family)
        coef = b / problem.column_scales
        return cls(coef, problem.best_intercept(coef), lam, gap, converged)

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self.family.mean(self.intercept + np.asarray(X) @ self.coef.T)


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
    family: Family = FAMILIES["gaussian"]

    @classmethod
    def from_models(cls, models: list[Model]) -> "Path":
        return cls(
            coefs=np.array([model.coef for model in models]),
            intercepts=np.array([model.intercept for model in models]),
            lambdas=np.array([model.lam for model in models]),
            gaps=np.array([model.gap for model in models]),
            converged=np.array([model.converged for model in models]),
            family=models[0].family,
        )

    @property
    def n_nonzero(self) -> np.ndarray:
        return self.coefs.reshape(len(self), -1, self.coefs.shape[-1]).any(axis=1).sum(axis=1)

    def __len__(self) -> int:
        return len(self.lambdas)

    def __getitem__(self, index: int) -> Model:
        return Model(
            coef=self.coefs[index],
            intercept=self.intercepts[index],
            lam=float(self.lambdas[index]),
            gap=float(self.gaps[index]),
            converged=bool(self.converged[index]),
            family=self.family,
        )

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self.family.mean(self.intercepts + np.inner(X, self.coefs))
