"""The options that every fitting call shares, apart from those that are data."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fastreg._checks import brief, choice, finite_floats, flag, integer, number, refuse
from fastreg._families.losses import FAMILIES
from fastreg._threads import usable_cores
from fastreg._types import Floats
from fastreg.results.model import Model
from fastreg.results.path import Path

SOLVERS = ("auto", "cd", "ista", "fista")
METRICS = ("deviance", "mse", "mae", "auc", "misclassification")

Check = Callable[[str, Any], Any]


@dataclass
class Options:
    """`fastreg.enet_path` says what each one means."""

    lambdas: Any = None
    n_lambdas: int = 100
    lambda_min_ratio: float | None = None
    extend_grid: bool = True
    standardize: bool = True
    intercept: bool = True
    family: str = "gaussian"
    multi_task: bool = False
    max_features: int | None = None
    tol: float = 1e-6
    max_iter: int = 100_000
    solver: str = "auto"
    warm_start: Model | Path | None = None
    relax: bool | float = False
    cv: Any = None
    metric: Any = "deviance"
    cv_predictions: bool = False
    seed: int = 0
    n_threads: Any = None
    progress: bool | str = "auto"
    on_warning: Callable[[Warning], None] | None = None

    @property
    def leaves_one_out(self) -> bool:
        return isinstance(self.cv, str) and self.cv == "loo"

    @property
    def path_length(self) -> int:
        return self.n_lambdas if self.lambdas is None else len(self.lambdas)


def read_options(given: dict[str, Any]) -> Options:
    """Only what is given is checked, as a small fit would feel the rest."""
    options = Options(**{name: CHECKS[name](name, given[name]) for name in given if name in CHECKS})
    options.n_threads = options.n_threads or usable_cores()
    if options.cv_predictions and options.cv is None:
        raise ValueError("cv_predictions=True needs cv")
    return options


def _optional(check: Check) -> Check:
    return lambda name, value: None if value is None else check(name, value)


def read_lambdas(name: str, values: Any) -> Floats:
    lambdas = finite_floats(name, values).copy()
    if lambdas.ndim > 1 or not lambdas.size:
        raise ValueError(f"{name} must be a non-empty list, not {lambdas.shape}")
    refuse(name, lambdas, lambdas < 0, "at least 0")
    return lambdas


def _result(name: str, value: Any) -> Model | Path:
    if not isinstance(value, Model | Path):
        raise TypeError(f"{name} must be a Model or a Path, not a {type(value).__name__}")
    return value


def _progress(name: str, value: Any) -> bool | str:
    if value not in (True, False, "auto"):
        raise ValueError(f"{name} must be True, False or 'auto', not {brief(value)}")
    return value


def _function(name: str, value: Any) -> Callable:
    if not callable(value):
        raise TypeError(f"{name} must be a function, not {brief(value)}")
    return value


CHECKS: dict[str, Check] = {
    "lambdas": _optional(read_lambdas),
    "n_lambdas": partial(integer, low=1),
    "lambda_min_ratio": _optional(partial(number, high=1, strict=True)),
    "extend_grid": flag,
    "standardize": flag,
    "intercept": flag,
    "family": partial(choice, allowed=FAMILIES),
    "multi_task": flag,
    "max_features": _optional(partial(integer, low=0)),
    "tol": number,
    "max_iter": lambda name, value: min(integer(name, value, 1), 2**60),
    "solver": partial(choice, allowed=SOLVERS),
    "warm_start": _optional(_result),
    "relax": lambda name, value: (
        value if isinstance(value, bool | np.bool_) else number(name, value, 0, 1)
    ),
    "cv": lambda name, value: value,  # it is read with the data
    "metric": lambda name, value: value if callable(value) else choice(name, value, METRICS),
    "cv_predictions": flag,
    "seed": partial(integer, low=0),
    "n_threads": _optional(partial(integer, low=1)),
    "progress": _progress,
    "on_warning": _optional(_function),
}
