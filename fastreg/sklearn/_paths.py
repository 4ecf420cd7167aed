"""The path functions. Like scikit-learn's, they fit no intercept."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

import fastreg as fr
from fastreg.sklearn._base import iterations, precision_of, read_weights
from fastreg.sklearn._parameters import (
    check_parameters,
    grid_options,
    solver_options,
    starting_model,
)

SOLVER_PARAMETERS = {
    "do_screening",
    "early_stopping",
    "max_iter",
    "random_state",
    "sample_weight",
    "selection",
    "tol",
}


def enet_path(
    X: Any, y: Any, *, l1_ratio: float = 0.5, eps: float = 1e-3, alphas: Any = 100,
    precompute: Any = "auto", Xy: Any = None, copy_X: bool = True, coef_init: Any = None,
    verbose: int = False, return_n_iter: bool = False, positive: bool = False,
    check_input: bool = True, standardize: bool = False, penalty_factor: Any = None, **params: Any,
) -> tuple:  # fmt: skip
    """`sklearn.linear_model.enet_path`: the alphas, the coefficients and the duality gaps."""
    if unknown := params.keys() - SOLVER_PARAMETERS:
        raise ValueError(f"Unexpected parameters in params: {sorted(unknown)}")
    params |= {"l1_ratio": l1_ratio, "eps": eps, "alphas": alphas, "positive": positive}
    params |= {"standardize": standardize, "penalty_factor": penalty_factor, "verbose": verbose}
    check_parameters(params)
    labels = list(getattr(X, "columns", []))
    names = labels if labels and all(isinstance(label, str) for label in labels) else None
    # As plain arrays, rows pair by position whatever their index.
    X = X if sparse.issparse(X) else np.asarray(X)
    y = y.toarray() if sparse.issparse(y) else np.asarray(y)
    outputs = y.shape[1:]
    if outputs and positive:
        raise ValueError("positive=True cannot be combined with a y of several columns")
    options = solver_options(params, names) | grid_options(alphas, eps, l1_ratio)
    if coef_init is not None:
        options["warm_start"] = starting_model(coef_init, options.get("lambdas", [np.inf])[0])
    weights = read_weights(params.get("sample_weight"), y)
    path = fr.enet_path(X, y, l1_ratio=l1_ratio, multi_task=True, sample_weight=weights, **options)
    coefs = np.moveaxis(path.coefs.reshape(len(path), *outputs, -1), 0, -1)
    coefs = coefs.astype(precision_of(X), copy=False)
    result = alphas_of(path, alphas), coefs, dual_gaps(path)[:, 0]
    return (*result, iterations(path)[:, 0].tolist()) if return_n_iter else result


def lasso_path(X: Any, y: Any, **parameters: Any) -> tuple:
    """`sklearn.linear_model.lasso_path`: `enet_path` with an `l1_ratio` of 1."""
    return enet_path(X, y, l1_ratio=1.0, **parameters)


def alphas_of(path: fr.Path, alphas: Any) -> NDArray:
    """Where no column ever enters, fastreg's automatic grid starts at 1 and scikit-learn's at 0."""
    is_void = isinstance(alphas, Integral) and path.lambdas[0] == 1 and not len(path.columns)
    return np.full(len(path), np.finfo(float).resolution) if is_void else path.lambdas.copy()


def dual_gaps(path: fr.Path) -> NDArray:
    """Bounds on the absolute gaps, as (lambdas, separate fits): no objective exceeds the null's."""
    null_objectives = path.null_deviance * path.n_outputs / len(path.null_deviance) / 2
    return path.gaps[:, None] * null_objectives
