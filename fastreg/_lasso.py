"""The lasso and the elastic net."""

from typing import Any

from fastreg._checks import number
from fastreg._fit import fit_path
from fastreg._problem.problem import read_problem
from fastreg.results.model import Model
from fastreg.results.path import Path


def enet_path(X: Any, y: Any, *, l1_ratio: float = 0.5, **options: Any) -> Path:
    """The elastic net at many lambdas, each certified by a duality gap."""
    l1_ratio = number("l1_ratio", l1_ratio, 0, 1)
    return fit_path(read_problem(X, y, options), l1_ratio)


def lasso_path(X: Any, y: Any, **options: Any) -> Path:
    """The lasso at many lambdas. It takes the options of `enet_path`."""
    return fit_path(read_problem(X, y, options), 1.0)


def enet(X: Any, y: Any, lam: float, *, l1_ratio: float = 0.5, **options: Any) -> Model:
    """The elastic net at one lambda. It takes the options of `enet_path`."""
    return enet_path(X, y, l1_ratio=l1_ratio, lambdas=[number("lam", lam)], **options)[0]


def lasso(X: Any, y: Any, lam: float, **options: Any) -> Model:
    """The lasso at one lambda. It takes the options of `enet_path`."""
    return enet(X, y, lam, l1_ratio=1.0, **options)
