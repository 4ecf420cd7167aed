"""Ridge, whose alpha is fastreg's lambda times the total weight of the rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import linear_model as sk
from sklearn.metrics import get_scorer

import fastreg as fr
from fastreg._selection.scorers import EchoRegressor
from fastreg.sklearn._base import Adapter, Data, iterations, precision_of
from fastreg.sklearn._selection import CrossValidated, Split, metadata_of, rows_of


class _Ridge(Adapter):
    def _keep(self, data: Data, path: fr.Path, positions: Sequence[int]) -> None:
        """Keeps the model at one position, or each target's model at its own."""
        first, *others = set(positions)
        model = path[first]
        coef, intercept = model.coef, model.intercept
        for position in others:
            model, own = path[position], np.equal(positions, position)
            coef[own], intercept[own] = model.coef[own], model.intercept[own]
        self._keep_regression(data, coef, intercept)
        self._keep_path(path)


@dataclass(eq=False, repr=False, kw_only=True)
class Ridge(_Ridge, sk.Ridge):
    """`sklearn.linear_model.Ridge`, with `standardize`, `penalty_factor` and `path_`."""

    alpha: Any = field(default=1.0, kw_only=False)
    copy_X: bool = True
    max_iter: int | None = None
    tol: float = 1e-4
    solver: str = "auto"
    positive: bool = False
    random_state: Any = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fits the model at `alpha`, which may have a value for each target."""
        data = self._read(X, y, sample_weight, multi_output=True)
        lambdas, n_targets = np.ravel(self.alpha) / data.total_weight, data.y[0].size
        if len(lambdas) not in (1, n_targets):
            raise ValueError(f"alpha has {len(lambdas)} penalties, but y has {n_targets} targets")
        if len(lambdas) > 1 or self.positive:
            path = self._fit_path(data, 0.0, lambdas=lambdas)
        else:  # one model needs no spectrum
            path = _as_path(fr.ridge(data.X, data.y, lambdas[0], **self._options(data)), data)
            path.has_intercept = self.fit_intercept
        self._keep(data, path, range(len(lambdas)))
        self.n_iter_, self.solver_ = iterations(path).max(axis=0), self.solver
        return self


def _as_path(model: fr.Model, data: Data) -> fr.Path:
    shared = {each.name for each in fields(fr.Model)} & {each.name for each in fields(fr.Path)}
    unknown = np.full((1, model.n_outputs), np.nan)
    own = {
        "values": model.values[None], "converged": np.array([model.converged]),
        "lambdas": np.array([model.lam]), "intercepts": np.array([model.intercept]),
        "gaps": np.array([model.gap]), "deviances": unknown, "null_deviance": unknown[0],
        "degrees": unknown[:, 0], "n_rows": len(data.y), "has_intercept": True,
    }  # fmt: skip
    return fr.Path(**{name: getattr(model, name) for name in shared} | own)


@dataclass(eq=False, repr=False, kw_only=True)
class RidgeCV(_Ridge, CrossValidated, sk.RidgeCV):
    """`sklearn.linear_model.RidgeCV`, with `rule` and the extras of `Ridge`."""

    alphas: Any = field(default=(0.1, 1.0, 10.0), kw_only=False)
    scoring: Any = None
    gcv_mode: str | None = None
    store_cv_results: bool = False
    alpha_per_target: bool = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Scores each alpha, by leaving one row out unless there is a `cv`."""
        data = self._read(X, y, sample_weight, multi_output=True)
        split_params, score_params = self._route(data, params)
        alphas = np.ravel(self.alphas).astype(float)
        if self.cv is None:
            path, losses = self._leave_one_out(data, alphas, score_params)
        else:
            for name in ("store_cv_results", "alpha_per_target"):
                if getattr(self, name):
                    raise ValueError(f"cv!=None and {name}=True are incompatible")
            splits = self._split(data, split_params)
            scores = [self._score_fold(data, alphas, split, score_params) for split in splits]
            path, losses = self._fit_alphas(data, alphas), -np.array(scores)[..., None]
        targets = np.arange(losses.shape[2])
        positions = [self._choose(losses[..., k, None], alphas)[0] for k in targets]
        self._keep(data, path, positions)
        self.alpha_ = alphas[positions].squeeze()[()]
        self.best_score_ = -losses[:, positions, targets].mean(axis=0).squeeze()[()]
        return self

    def _fit_alphas(self, data: Data, alphas: NDArray, **options: Any) -> fr.Path:
        return self._fit_path(data, 0.0, lambdas=alphas / data.total_weight, **options)

    def _score_fold(self, data: Data, alphas: NDArray, split: Split, params: dict) -> list[float]:
        train, test = (rows_of(data, rows) for rows in split)
        path, scorer = self._fit_alphas(train, alphas), get_scorer(self.scoring or "r2")
        params, candidate, scores = metadata_of(params, split[1], len(data.y)), Ridge(), []
        for position, candidate.alpha in enumerate(alphas):
            candidate._keep(train, path, [position])
            scores.append(scorer(candidate, test.X, test.y, **params))
        return scores

    def _leave_one_out(self, data: Data, alphas: NDArray, params: dict) -> tuple[fr.Path, NDArray]:
        """The path, and losses as (rows or 1, alphas, targets or 1)."""
        if not alphas.all():
            raise ValueError(f"alphas[{alphas.argmin()}] == 0, must be > 0.0 unless there is a cv")
        n, weights = len(data.y), np.ones(1) if data.weights is None else data.weights
        if n == 1:
            raise ValueError("leaving one row out needs more than 1 sample")
        needs_rows = self.scoring is not None or self.store_cv_results or self.rule == "1se"
        path = self._fit_alphas(data, alphas, cv="loo", cv_predictions=needs_rows)
        assert path.cv is not None
        if (predictions := path.cv.predictions) is None:
            losses = path.cv.mean.reshape(1, len(alphas), -1) * weights.mean()
        else:
            if not weights.all():
                predictions[weights == 0] = path.predict(data.X[weights == 0])
            predictions, Y = predictions.reshape(n, len(alphas), -1), data.y.reshape(n, 1, -1)
            losses = weights[:, None, None] * (predictions - Y) ** 2
            if self.store_cv_results:
                results = (losses if self.scoring is None else predictions).swapaxes(1, 2)
                results = results.astype(precision_of(data.X))
                self.cv_results_: NDArray = results.reshape(*data.y.shape, -1)
            if self.scoring is not None:
                return path, -self._score_predictions(predictions, data.y, params)[None]
        return path, losses if self.alpha_per_target else losses.mean(axis=2, keepdims=True)

    def _score_predictions(self, predictions: NDArray, y: NDArray, params: dict) -> NDArray:
        """From (rows, alphas, targets) to (alphas, targets or 1)."""
        scorer, Y = get_scorer(self.scoring), y.reshape(len(y), -1)
        parts = range(Y.shape[1]) if self.alpha_per_target or y.ndim == 1 else [slice(None)]
        echo, by_alpha = EchoRegressor(), predictions.swapaxes(0, 1)
        return np.array(
            [[scorer(echo, own[:, k], Y[:, k], **params) for k in parts] for own in by_alpha]
        )
