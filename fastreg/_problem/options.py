"""The options that every fitting call shares, apart from those that are data."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastreg._checks import brief, choice, finite_floats, flag, integer, number, refuse
from fastreg._families.losses import FAMILIES
from fastreg._threads import usable_cores
from fastreg.results.model import Model
from fastreg.results.path import Path

SOLVERS = ("auto", "cd", "ista", "fista")
METRICS = ("deviance", "mse", "mae", "auc", "misclassification")


@dataclass
class Options:
    """Checked on creation. `fastreg.enet_path` says what each one means."""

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

    def __post_init__(self) -> None:
        if self.lambdas is not None:
            self.lambdas = finite_floats("lambdas", self.lambdas).copy()
            if self.lambdas.ndim > 1 or not self.lambdas.size:
                raise ValueError(f"lambdas must be a non-empty list, not {self.lambdas.shape}")
            refuse("lambdas", self.lambdas, self.lambdas < 0, "at least 0")
        self.n_lambdas = integer("n_lambdas", self.n_lambdas, 1)
        if self.lambda_min_ratio is not None:
            self.lambda_min_ratio = number("lambda_min_ratio", self.lambda_min_ratio, 0, 1, True)
        self.extend_grid = flag("extend_grid", self.extend_grid)
        self.standardize = flag("standardize", self.standardize)
        self.intercept = flag("intercept", self.intercept)
        choice("family", self.family, FAMILIES)
        self.multi_task = flag("multi_task", self.multi_task)
        if self.max_features is not None:
            self.max_features = integer("max_features", self.max_features, 0)
        self.tol = number("tol", self.tol)
        self.max_iter = min(integer("max_iter", self.max_iter, 1), 2**60)
        choice("solver", self.solver, SOLVERS)
        if not isinstance(self.warm_start, Model | Path | None):
            kind = type(self.warm_start).__name__
            raise TypeError(f"warm_start must be a Model or a Path, not a {kind}")
        if not isinstance(self.relax, bool | np.bool_):
            self.relax = number("relax", self.relax, 0, 1)
        if not callable(self.metric):
            choice("metric", self.metric, METRICS)
        if flag("cv_predictions", self.cv_predictions) and self.cv is None:
            raise ValueError("cv_predictions=True needs cv")
        self.seed = integer("seed", self.seed, 0)
        threads = self.n_threads
        self.n_threads = usable_cores() if threads is None else integer("n_threads", threads, 1)
        if self.progress not in (True, False, "auto"):
            raise ValueError(f"progress must be True, False or 'auto', not {brief(self.progress)}")
        if not (self.on_warning is None or callable(self.on_warning)):
            raise TypeError(f"on_warning must be a function, not {brief(self.on_warning)}")

    @property
    def leaves_one_out(self) -> bool:
        return isinstance(self.cv, str) and self.cv == "loo"

    @property
    def path_length(self) -> int:
        return self.n_lambdas if self.lambdas is None else len(self.lambdas)
