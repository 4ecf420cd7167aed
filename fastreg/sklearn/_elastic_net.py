"""The lasso and the elastic net: for one task or several, at one alpha or cross-validated."""

from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import linear_model as sk
from sklearn.utils import column_or_1d

import fastreg as fr
from fastreg.sklearn._base import Adapter, Data, iterations, precision_of
from fastreg.sklearn._parameters import grid_options
from fastreg.sklearn._paths import alphas_of, dual_gaps, enet_path, lasso_path
from fastreg.sklearn._selection import CrossValidated


@dataclass(eq=False, repr=False, kw_only=True)
class _Net(Adapter):
    max_iter: int = 1000
    tol: float = 1e-4
    copy_X: bool = True
    random_state: Any = None
    selection: str = "cyclic"

    path = staticmethod(enet_path)
    _multi_task: ClassVar[bool] = False

    def _read_tasks(self, X: Any, y: Any, sample_weight: Any) -> Data:
        data = self._read(X, y, sample_weight, multi_output=True)
        if self._multi_task and data.y.ndim == 1:
            single = type(self).__name__.removeprefix("MultiTask")
            raise ValueError(f"For mono-task outputs, use {single}")
        return data

    def _keep(self, data: Data, path: fr.Path, position: int) -> None:
        coef = path.coefs[0] if len(path) == 1 else path[position].coef
        coef = np.atleast_2d(coef) if self._multi_task else coef
        self._keep_regression(data, coef, path.intercepts[position])
        self._keep_path(path)
        self.dual_gap_ = dual_gaps(path)[position].astype(precision_of(data.X)).squeeze()[()]
        self.n_iter_ = iterations(path)[position].squeeze().tolist()


@dataclass(eq=False, repr=False, kw_only=True)
class _SingleNet(_Net):
    alpha: float = field(default=1.0, kw_only=False)
    warm_start: bool = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Fits the model at `alpha`. The input is always checked."""
        data, l1_ratio = self._read_tasks(X, y, sample_weight), getattr(self, "l1_ratio", 1.0)
        path = self._fit_path(data, l1_ratio, lambdas=[self.alpha], multi_task=self._multi_task)
        self._keep(data, path, 0)
        return self


@dataclass(eq=False, repr=False, kw_only=True)
class _NetCV(_Net, CrossValidated):
    eps: float = 1e-3
    alphas: Any = 100
    verbose: int = 0
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Fits a path for each l1 ratio, and keeps the model that `rule` picks."""
        data = self._read_tasks(X, y, sample_weight)
        if not self._multi_task and data.y.ndim > 1:
            if data.y.shape[1] > 1:
                raise ValueError(f"For multi-task outputs, use MultiTask{type(self).__name__}")
            data = data._replace(y=column_or_1d(data.y, warn=True))
        options = {"cv": self._split(data, self._route(data, params)[0])}
        ratios = np.ravel(getattr(self, "l1_ratio", 1.0))
        paths = [
            self._fit_path(
                data, ratio, multi_task=self._multi_task, **options,
                **grid_options(self.alphas, self.eps, ratio),
            )
            for ratio in ratios
        ]  # fmt: skip
        errors = np.array([path.cv.fold_losses for path in paths if path.cv is not None])
        has_weight = ~np.isnan(errors[0, :, 0])
        position, best = self._choose(errors.transpose(1, 2, 0)[has_weight], paths[0].lambdas)
        self._keep(data, paths[best], position)
        grids = np.array([alphas_of(path, self.alphas) for path in paths])
        self.alphas_ = grids if len(grids) > 1 and isinstance(self.alphas, Integral) else grids[0]
        self.alpha_, self.mse_path_ = grids[best, position], errors.swapaxes(1, 2).squeeze()
        if hasattr(self, "l1_ratio"):
            self.l1_ratio_ = ratios[best]
        return self


@dataclass(eq=False, repr=False, kw_only=True)
class ElasticNet(_SingleNet, sk.ElasticNet):
    """`sklearn.linear_model.ElasticNet`, with `standardize`, `penalty_factor` and `path_`."""

    l1_ratio: float = 0.5
    precompute: Any = False
    positive: bool = False


@dataclass(eq=False, repr=False, kw_only=True)
class Lasso(_SingleNet, sk.Lasso):
    """`sklearn.linear_model.Lasso`, with `standardize`, `penalty_factor` and `path_`."""

    precompute: Any = False
    positive: bool = False

    l1_ratio = 1.0


@dataclass(eq=False, repr=False, kw_only=True)
class MultiTaskElasticNet(_SingleNet, sk.MultiTaskElasticNet):
    """`sklearn.linear_model.MultiTaskElasticNet`, with the extras of `ElasticNet`."""

    l1_ratio: float = 0.5

    _multi_task = True


@dataclass(eq=False, repr=False, kw_only=True)
class MultiTaskLasso(_SingleNet, sk.MultiTaskLasso):
    """`sklearn.linear_model.MultiTaskLasso`, with the extras of `Lasso`."""

    l1_ratio, _multi_task = 1.0, True


@dataclass(eq=False, repr=False, kw_only=True)
class ElasticNetCV(_NetCV, sk.ElasticNetCV):
    """`sklearn.linear_model.ElasticNetCV`, with `rule` and the extras of `ElasticNet`."""

    l1_ratio: Any = 0.5
    precompute: Any = "auto"
    positive: bool = False


@dataclass(eq=False, repr=False, kw_only=True)
class LassoCV(_NetCV, sk.LassoCV):
    """`sklearn.linear_model.LassoCV`, with `rule` and the extras of `Lasso`."""

    precompute: Any = "auto"
    positive: bool = False

    path = staticmethod(lasso_path)


@dataclass(eq=False, repr=False, kw_only=True)
class MultiTaskElasticNetCV(_NetCV, sk.MultiTaskElasticNetCV):
    """`sklearn.linear_model.MultiTaskElasticNetCV`, with the extras of `ElasticNetCV`."""

    l1_ratio: Any = 0.5

    _multi_task = True


@dataclass(eq=False, repr=False, kw_only=True)
class MultiTaskLassoCV(_NetCV, sk.MultiTaskLassoCV):
    """`sklearn.linear_model.MultiTaskLassoCV`, with the extras of `LassoCV`."""

    path = staticmethod(lasso_path)
    _multi_task = True
