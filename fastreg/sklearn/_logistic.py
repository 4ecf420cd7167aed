"""Logistic regression, whose C is 1 over fastreg's lambda times the total weight of the rows."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import linear_model as sk
from sklearn.metrics import get_scorer
from sklearn.utils import assert_all_finite
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

import fastreg as fr
from fastreg.sklearn._base import Adapter, Data, iterations, precision_of
from fastreg.sklearn._selection import CrossValidated, metadata_of, rows_of


@dataclass(eq=False, repr=False, kw_only=True)
class _Logistic(Adapter):
    dual: bool = False
    tol: float = 1e-4
    intercept_scaling: float = 1
    class_weight: Any = None
    random_state: Any = None
    solver: str = "lbfgs"
    max_iter: int = 100
    verbose: int = 0

    def _read_classes(self, X: Any, y: Any, sample_weight: Any) -> tuple[Data, Data]:
        """The data as given, and as fitted: with the classes numbered and weighted."""
        data = self._read(X, y, sample_weight, labels=True)
        if data.y.dtype.kind not in "biu":
            assert_all_finite(data.y, input_name="y")
            check_classification_targets(data.y)
        self.classes_, codes = np.unique(data.y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(f"y needs at least 2 classes, but has one class: {self.classes_[0]}")
        weights = data.weights
        if self.class_weight is not None:
            by_class = compute_class_weight(
                self.class_weight, classes=self.classes_, y=data.y, sample_weight=weights
            )
            weights = by_class[codes] * (1 if weights is None else weights)
        return data, Data(data.X, codes, weights)

    def _fit_Cs(self, data: Data, Cs: NDArray, l1_ratio: float) -> fr.Path:
        family = "binomial" if len(self.classes_) == 2 else "multinomial"
        path = self._fit_path(data, l1_ratio, lambdas=1 / (Cs * data.total_weight), family=family)
        is_object = self.classes_.dtype == object  # which `save` cannot store
        path.classes = np.array(self.classes_.tolist()) if is_object else self.classes_
        return path

    def _keep(self, stacked: NDArray) -> None:
        self.coef_, self.intercept_ = stacked[:, :-1].copy(), stacked[:, -1].copy()


def _stacked(path: fr.Path) -> NDArray:
    """As (Cs, classes or 1, columns and then the intercept)."""
    shape = len(path), path.n_outputs, -1
    return np.concatenate([path.coefs.reshape(shape), path.intercepts.reshape(shape)], axis=2)


@dataclass(eq=False, repr=False, kw_only=True)
class LogisticRegression(_Logistic, sk.LogisticRegression):
    """`sklearn.linear_model.LogisticRegression`, with `standardize`, `penalty_factor`, `path_`."""

    C: float = 1.0
    l1_ratio: float = 0.0
    warm_start: bool = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fits the model at `C`."""
        _, data = self._read_classes(X, y, sample_weight)
        path = self._fit_Cs(data, np.array([self.C], float), self.l1_ratio)
        self._keep(_stacked(path)[0].astype(precision_of(data.X)))
        self._keep_path(path)
        self.n_iter_ = iterations(path)[0]
        return self


@dataclass(eq=False, repr=False, kw_only=True)
class LogisticRegressionCV(_Logistic, CrossValidated, sk.LogisticRegressionCV):
    """`sklearn.linear_model.LogisticRegressionCV`, with `rule` and `LogisticRegression`'s extras.

    The fitted attributes are those of `use_legacy_attributes=False`.
    """

    Cs: Any = 10
    l1_ratios: Any = (0.0,)
    scoring: Any = None
    n_jobs: int | None = None
    refit: bool = True
    use_legacy_attributes: bool = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Scores each C and l1 ratio. Refits the best, or else averages each fold's best."""
        given, data = self._read_classes(X, y, sample_weight)
        split_params, score_params = self._route(given, params)
        is_count = isinstance(self.Cs, Integral)
        self.Cs_ = np.logspace(-4, 4, self.Cs) if is_count else np.array(self.Cs, float, ndmin=1)
        self.l1_ratios_ = np.ravel(self.l1_ratios)
        results = []
        for train, test in self._split(given, split_params):
            training = self._training(data, train)
            score = self._scorer(given, data.y, test, score_params)
            for ratio in self.l1_ratios_:
                path = self._fit_Cs(training, self.Cs_, ratio)
                results.append((_stacked(path), score(path), iterations(path)[:, 0]))
        models, self.scores_, self.n_iter_ = (
            np.reshape(each, (-1, len(self.l1_ratios_), *each[0].shape))
            for each in zip(*results, strict=True)
        )
        self.coefs_paths_ = models if self.fit_intercept else models[..., :-1]
        self._select(data, models)
        return self

    def _training(self, data: Data, rows: NDArray) -> Data:
        """A fold's rows. If they lack a class, the other rows stay in with no weight."""
        if len(np.unique(data.y[rows])) == len(self.classes_):
            return rows_of(data, rows)
        counts = np.bincount(np.arange(len(data.y))[rows], minlength=len(data.y))
        return data._replace(weights=counts * (1.0 if data.weights is None else data.weights))

    def _scorer(self, given: Data, codes: NDArray, rows: NDArray, params: dict) -> Callable:
        """A function that scores each model of a path on these rows."""
        test, params = rows_of(given, rows), metadata_of(params, rows, len(codes))
        weights = test.weights if self.scoring is None else params.get("sample_weight")
        if self.scoring in (None, "accuracy"):  # all Cs at once
            return lambda path: np.average(path.classify(test.X) == test.y[:, None], 0, weights)
        scorer, candidate = get_scorer(self.scoring), LogisticRegression()
        candidate.classes_ = self.classes_
        if isinstance(self.scoring, str):
            # Named metrics take class 1 for the positive one, and must see every class.
            candidate.classes_, firsts = np.unique(codes, return_index=True)
            extra = np.delete(firsts, codes[rows])
            if len(extra):
                weights = np.ones(len(test.y)) if weights is None else weights
                params["sample_weight"] = np.pad(weights, (0, len(extra)))
            test = rows_of(given._replace(y=codes), np.r_[np.arange(len(codes))[rows], extra])

        def score(C: float, model: NDArray) -> float:
            candidate.C = C
            candidate._keep(model)
            return scorer(candidate, test.X, test.y, **params)

        return lambda path: np.array(list(map(score, self.Cs_, _stacked(path))))

    def _select(self, data: Data, models: NDArray) -> None:
        losses = -self.scores_.swapaxes(1, 2)
        if self.refit:
            position, ratio = self._choose(losses, -self.Cs_)
            self.C_, self.l1_ratio_ = float(self.Cs_[position]), float(self.l1_ratios_[ratio])
            self._keep_path(self._fit_Cs(data, self.Cs_, self.l1_ratio_))
            self._keep(_stacked(self.path_)[position])
            return
        if self.rule != "min":
            raise ValueError(f"rule={self.rule!r} needs refit=True")
        best = losses.reshape(len(losses), -1).argmin(axis=1)
        positions, ratios = np.unravel_index(best, losses.shape[1:])
        self.C_, self.l1_ratio_ = self.Cs_[positions].mean(), self.l1_ratios_[ratios].mean()
        self._keep(models[np.arange(len(models)), ratios, positions].mean(axis=0))
        self.__dict__.pop("path_", None)
