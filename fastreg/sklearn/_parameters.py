"""From scikit-learn's parameters to fastreg's options."""

import warnings
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_scalar

import fastreg as fr
from fastreg.sklearn._versions import is_deprecated

# scikit-learn's default `tol` over fastreg's.
TOL_RATIO = 100
# An iteration here may be far less work than one there, so only a lower limit is taken literally.
USUAL_MAX_ITER, AMPLE_MAX_ITER = 100, 100_000

# The type and the range of a number, or of each number in a list.
NUMBERS: dict[str, tuple[type, float, float, str]] = {
    "alpha": (Real, 0, np.inf, "left"),
    "alphas": (Real, 0.0, np.inf, "left"),
    "C": (Real, 0, np.inf, "right"),
    "Cs": (Real, 0, np.inf, "right"),
    "eps": (Real, 0, 1, "right"),
    "l1_ratio": (Real, 0, 1, "both"),
    "l1_ratios": (Real, 0, 1, "both"),
    "max_iter": (Integral, 0, np.inf, "left"),
    "tol": (Real, 0, np.inf, "left"),
}
FLAGS = {"alpha_per_target", "fit_intercept", "positive", "refit", "store_cv_results", "warm_start"}
CHOICES = {
    "gcv_mode": (None, "auto", "svd", "eigen"),
    "rule": ("min", "1se"),
    "selection": ("cyclic", "random"),
    "solver": (
        "auto", "cholesky", "lbfgs", "liblinear", "lsqr", "newton-cd", "newton-cd-gram",
        "newton-cg", "newton-cholesky", "sag", "saga", "sparse_cg", "svd",
    ),
    "use_legacy_attributes": (False,),
}  # fmt: skip
DEPRECATED_NAMES = {"C", "Cs", "use_legacy_attributes"}


def check_parameters(parameters: Mapping[str, Any]) -> None:
    for name, value in parameters.items():
        if name in DEPRECATED_NAMES and is_deprecated(value):
            continue
        if name in FLAGS and not isinstance(value, bool):
            check_scalar(value, name, (bool, np.bool_))
        elif name in CHOICES and value not in CHOICES[name]:
            raise ValueError(f"{name} must be one of {CHOICES[name]}, not {value!r}")
        elif name in NUMBERS and (name, value is None) != ("max_iter", True):
            _check_numbers(name, value)


def _check_numbers(name: str, value: Any) -> None:
    kind, low, high, closed = NUMBERS[name]
    if name == "alphas" and isinstance(value, Integral):
        low = 1  # the length of a grid
    if type(value) is (float if kind is Real else int) and low < value < high:
        return  # the usual case, at a fraction of the cost
    is_list = np.iterable(value) and not isinstance(value, str)
    if is_list and not len(value):
        raise ValueError(f"{name} is empty")
    for i, number in enumerate(np.array(value, object).flat if is_list else [value]):
        label = f"{name}[{i}]" if is_list else name
        check_scalar(number, label, kind, min_val=low, max_val=high, include_boundaries=closed)
        if number != number:
            raise ValueError(f"{label} must be a number, not NaN")


def solver_options(parameters: Mapping[str, Any], names: Any) -> dict[str, Any]:
    """`names` are those of X's columns, or None."""
    max_iter = parameters.get("max_iter")
    if max_iter is None or max_iter >= USUAL_MAX_ITER:
        max_iter = max(max_iter or 0, AMPLE_MAX_ITER)
    return {
        "standardize": parameters.get("standardize", False),
        "intercept": parameters.get("fit_intercept", False),
        "penalty_factor": _by_position(parameters.get("penalty_factor"), names),
        "bounds": (0, np.inf) if parameters.get("positive") else None,
        "tol": parameters.get("tol", 1e-4) / TOL_RATIO,
        "max_iter": max(max_iter, 1),
        "progress": "auto" if parameters.get("verbose") else False,
        "on_warning": _warn_of_convergence,
    }


def _by_position(factors: Any, names: Any) -> Any:
    """Where the columns have no names, a Series counts as a list."""
    if not hasattr(factors, "keys"):
        return factors
    if names is None:
        if isinstance(factors, Mapping):
            raise ValueError("penalty_factor can be given by name only if X has named columns")
        return np.asarray(factors)
    if unknown := set(factors.keys()) - set(names):
        raise ValueError(f"penalty_factor names {unknown.pop()!r}, not a column of X")
    return [factors.get(name, 1) for name in names]


def _warn_of_convergence(warning: Warning) -> None:
    if isinstance(warning, fr.ConvergenceWarning):
        warnings.warn(f"Objective did not converge: {warning}", ConvergenceWarning, stacklevel=2)


def grid_options(alphas: Any, eps: float, l1_ratio: float) -> dict[str, Any]:
    """`alphas` is a list, or the length of an automatic grid."""
    if not isinstance(alphas, Integral):
        return {"lambdas": np.sort(np.ravel(alphas))[::-1]}
    if l1_ratio == 0:
        raise ValueError("l1_ratio=0 has no automatic grid: pass a list as alphas")
    return {"n_lambdas": alphas, "lambda_min_ratio": eps, "extend_grid": False}


def starting_model(coef: Any, lam: float) -> fr.Model:
    """A warm start from coefficients that were fitted at about `lam`."""
    coef = np.atleast_2d(coef.toarray() if hasattr(coef, "toarray") else coef).astype(float)
    columns = coef.any(axis=0).nonzero()[0]
    return fr.Model(
        columns=columns, values=coef[:, columns], n_features=coef.shape[1], feature_names=None,
        l1_ratio=1, intercept=0, lam=lam, gap=np.inf, converged=False,
    )  # fmt: skip
