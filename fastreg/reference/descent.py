"""Gradient descent from zero on the unpenalized loss."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .problem import standard_form
from .results import Model, Path


def gd_path(
    X: ArrayLike, y: ArrayLike, step: float | None = None, n_steps: int = 1000, *,
    steps: ArrayLike | None = None, **options: Any,
) -> Path:  # fmt: skip
    """The iterates after each of `steps`: by default, up to 100 log-spaced counts to `n_steps`.

    `step=None` is 1 over the largest curvature. `options` are those of `standard_form`, where a
    column's penalty factor divides its step.
    """
    problem = standard_form(X, y, l1_ratio=0.0, **options)
    rates = 1 / np.where(problem.movable, problem.l2_factor, np.inf)
    if step is None:
        step = float(1 / np.linalg.norm(problem.Z * np.sqrt(rates), 2) ** 2)
    steps = np.unique(np.geomspace(1, n_steps, 100).round() if steps is None else steps).astype(int)

    b = np.zeros(len(rates))
    models, recorded = [], set(steps)
    for count in range(1, steps[-1] + 1):
        gradient = -(problem.Z.T @ problem.residual(b))
        b = np.clip(b - step * rates * gradient, problem.lower, problem.upper)
        if count in recorded:
            models.append(Model.of(problem, b, 1 / (step * count), gap=np.nan, converged=True))
    return replace(Path.from_models(models), steps=steps, step=step)
