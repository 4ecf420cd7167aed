"""Cross-validation against other libraries, on the same folds and lambdas."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
from sklearn.linear_model import LassoCV
from sklearn.model_selection import PredefinedSplit

import fastreg as fr
from bench import peers
from bench.jobs.job import Contest, Job, MissingPeerError, SelfTimed, difference, regression
from bench.workloads import correlated

N_RESPONSES = 1000


def fold_labels(n: int, n_folds: int) -> np.ndarray:
    """Deal the rows out in turn."""
    return np.arange(n) % n_folds


def lasso_against_sklearn(n: int, p: int) -> Contest:
    """Both sides must trace one error curve, as far as `LassoCV`'s default tolerance allows."""
    X, y = regression(n, p)
    folds = fold_labels(n, 10)
    rival = LassoCV(eps=1e-4, cv=PredefinedSplit(folds))
    return Contest(
        lambda: fr.lasso_path(X, y, standardize=False, cv=folds).cv.mean,
        lambda: rival.fit(X, y).mse_path_.mean(axis=1),
        difference,
    )


def cv_glmnet(X: np.ndarray, y: np.ndarray, folds: np.ndarray) -> SelfTimed:
    """Return the error curve of `cv.glmnet` at its defaults, timed inside R."""
    with tempfile.NamedTemporaryFile() as file:
        np.vstack([folds + 1, y, X.T]).tofile(file.name)
        script = Path(__file__).with_name("cv_glmnet.R")
        output = subprocess.check_output(
            [peers.interpreter("glmnet"), script, file.name, str(len(y))]
        )
    seconds, *curve = map(float, output.split())
    return SelfTimed(seconds, curve)


def lasso_against_glmnet(n: int, p: int) -> Contest:
    """The curves agree loosely: glmnet interpolates each fold's path, and may end it early."""
    if not peers.is_installed("glmnet"):
        raise MissingPeerError("glmnet (the race installs it)")
    X, y = correlated(n, p, 20, "gaussian", shared=0.5)
    folds = fold_labels(n, 10)
    return Contest(
        lambda: fr.lasso_path(X, y, cv=folds).cv.mean,
        lambda: cv_glmnet(X, y, folds),
        lambda ours, theirs: difference(ours[: len(theirs)], theirs),
    )


def ridge_against_himalaya(n: int, p: int) -> Contest:
    """Each side picks a lambda for each response and refits. The least errors must agree."""
    try:
        from himalaya.ridge import RidgeCV
    except ModuleNotFoundError:
        raise MissingPeerError("himalaya (`pip install himalaya`)") from None
    rng = np.random.default_rng(0)
    X, _ = regression(n, p)
    effects = rng.standard_normal((p, N_RESPONSES)) * rng.lognormal(size=N_RESPONSES) / np.sqrt(p)
    Y = X @ effects + rng.standard_normal((n, N_RESPONSES))
    folds, lambdas = fold_labels(n, 5), np.geomspace(1e2, 1e-3, 20)
    alphas = np.count_nonzero(folds) * lambdas  # himalaya sums its loss over the training rows
    rival = RidgeCV(alphas, fit_intercept=True, cv=PredefinedSplit(folds))

    def ours() -> np.ndarray:
        path = fr.ridge_path(X, Y, lambdas=lambdas, standardize=False, cv=folds)
        path.best()
        return path.cv.mean.min(axis=0)

    return Contest(ours, lambda: -rival.fit(X, Y).cv_scores_.ravel(), difference)


JOBS = [
    Job("cv_tall", lasso_against_sklearn, (50_000, 300), "LassoCV", speedup=10, tolerance=0.01),
    Job(
        "cv_wide_equi", lasso_against_glmnet, (200, 20_000), "cv.glmnet", speedup=5, tolerance=0.03
    ),
    Job("cv_1000_responses", ridge_against_himalaya, (2_000, 500), "himalaya", speedup=2),
]
