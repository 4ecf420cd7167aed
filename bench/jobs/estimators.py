"""`fastreg.sklearn` against scikit-learn, both at their defaults, from tiny data upward."""

import warnings
from functools import partial
from typing import Any

import numpy as np
from sklearn import linear_model

from bench.jobs.job import Contest, Job, difference, regression
from fastreg import sklearn as adapters

SHAPES = [(100, 10), (1_000, 100), (100, 1_000), (10_000, 300)]
# scikit-learn's default tolerance leaves its predictions this far from the optimum's.
DEFAULT_ACCURACY = 0.05


def data_for(name: str, n: int, p: int) -> tuple[np.ndarray, np.ndarray]:
    """Draw a response of the estimator's kind. The default alpha of 1 keeps some columns in."""
    X, y = regression(n, p)
    X, y, rng = np.ascontiguousarray(X), (y - y.mean()) / y.std(), np.random.default_rng(0)
    if name.startswith("Logistic"):
        return X, (3 * y > rng.logistic(size=n)).astype(int)
    if name.startswith("Poisson"):
        return X, rng.poisson(np.exp(y)).astype(float)
    if name.startswith("MultiTask"):
        return X, 10 * (np.outer(y, [1, -1, 0.5]) + rng.standard_normal((n, 3)))
    return X, 20 * y


def fit(library: Any, name: str, X: np.ndarray, y: np.ndarray, **parameters: Any) -> Any:
    """Return a fitted estimator, or what a path function returns."""
    with warnings.catch_warnings(action="ignore"):  # of scikit-learn's changing defaults
        call = getattr(library, name)
        return call(X, y) if name.endswith("_path") else call(**parameters).fit(X, y)


def at_defaults(name: str, n: int, p: int) -> Contest:
    """Both must predict alike, or score alike where a search may land on another penalty."""
    X, y = data_for(name, n, p)

    def answer(fitted: Any) -> np.ndarray:
        if name.endswith("_path"):
            return X @ fitted[1]
        if hasattr(fitted, "mse_path_"):
            return fitted.mse_path_.mean(axis=1)
        if hasattr(fitted, "scores_"):
            scores = fitted.scores_[1] if isinstance(fitted.scores_, dict) else fitted.scores_
            return scores.mean(axis=0).ravel()
        return X @ fitted.coef_.T

    return Contest(
        *(partial(fit, library, name, X, y) for library in (adapters, linear_model)),
        lambda ours, theirs: difference(answer(ours), answer(theirs)),
    )


def sparse_logistic(solver: str, n: int, p: int) -> Contest:
    """The rival gets the loosest `tol` that brings its objective within 1e-6 of fastreg's."""
    X, y = data_for("Logistic", n, p)
    C = 20 / np.abs(X.T @ (y - 0.5)).max()
    # With no intercept, because liblinear would penalize it.
    fit_l1 = partial(fit, name="LogisticRegression", X=X, y=y, C=C, l1_ratio=1, fit_intercept=False)

    def objective(fitted: Any) -> float:
        margins = (2 * y - 1) * fitted.decision_function(X)
        return C * np.logaddexp(0, -margins).sum() + np.abs(fitted.coef_).sum()

    def error(ours: Any, theirs: Any) -> float:
        return difference(objective(ours), objective(theirs))

    ours = partial(fit_l1, adapters)
    for tol in 10 ** np.arange(-2, -9, -0.5):
        rival = partial(fit_l1, linear_model, solver=solver, tol=tol, max_iter=9999, random_state=0)
        if error(ours(), rival()) <= 1e-6:
            break
    return Contest(ours, rival, error)


def default_job(name: str, shape: tuple[int, int], speedup: float) -> Job:
    """An estimator or a path function against its namesake."""
    label = "{}_{}x{}".format(name, *shape)
    return Job(label, partial(at_defaults, name), shape, name, speedup, tolerance=DEFAULT_ACCURACY)


JOBS = [
    *(default_job(name, shape, 1) for name in adapters.__all__ for shape in SHAPES),
    *(default_job("LassoCV", shape, 10) for shape in [(300, 3_000), (50_000, 300)]),
    *(
        Job(f"l1_{solver}_{kind}", partial(sparse_logistic, solver), shape, solver, speedup=3)
        for solver in ("liblinear", "saga")
        for kind, shape in {"tall": (10_000, 300), "wide": (300, 3_000)}.items()
    ),
]
