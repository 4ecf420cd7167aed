"""Logistic regression, whose alpha, or 1 / C, is fastreg's lambda times the rows' total weight."""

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
from fastreg.sklearn._versions import (
    SCORES_WITH_CLASS_WEIGHTS,
    PlainAttribute,
    default_of,
    is_deprecated,
)


@dataclass(eq=False, repr=False, kw_only=True)
class _Logistic(Adapter):
    dual: Any = default_of(sk.LogisticRegression, "dual")
    tol: float = 1e-4
    intercept_scaling: Any = default_of(sk.LogisticRegression, "intercept_scaling")
    class_weight: Any = None
    random_state: Any = None
    solver: str = default_of(sk.LogisticRegression, "solver")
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

    def _is_by_inverse(self, alpha: str, inverse: str) -> bool:
        """Whether the parameter named `inverse` sets the penalty, and not the one named `alpha`."""
        if is_deprecated(getattr(self, inverse)):
            return False
        if self._is_default(alpha):
            return True
        if self._is_default(inverse):
            return False
        raise ValueError(f"You must set either {alpha!r} or {inverse!r}, but not both")

    def _is_default(self, name: str) -> bool:
        value, default = getattr(self, name), getattr(type(self), name)
        return np.isscalar(value) and value == default

    def _fit_alphas(self, data: Data, alphas: NDArray, l1_ratio: float) -> fr.Path:
        family = "binomial" if len(self.classes_) == 2 else "multinomial"
        path = self._fit_path(data, l1_ratio, lambdas=alphas / data.total_weight, family=family)
        is_object = self.classes_.dtype == object  # which `save` cannot store
        path.classes = np.array(self.classes_.tolist()) if is_object else self.classes_
        return path

    def _keep(self, stacked: NDArray) -> None:
        self.coef_, self.intercept_ = stacked[:, :-1].copy(), stacked[:, -1].copy()


def _inverse(values: Any) -> Any:
    with np.errstate(divide="ignore"):
        return 1 / np.asarray(values, float)


def _grid_and_inverse(values: Any, first: int, last: int) -> tuple[NDArray, NDArray]:
    """`values` is a list, or the length of a grid between two powers of 10."""
    is_count = isinstance(values, Integral)
    grid = np.logspace(first, last, values) if is_count else np.array(values, float, ndmin=1)
    return grid, _inverse(grid)


def _stacked(path: fr.Path) -> NDArray:
    """As (alphas, classes or 1, columns and then the intercept)."""
    shape = len(path), path.n_outputs, -1
    return np.concatenate([path.coefs.reshape(shape), path.intercepts.reshape(shape)], axis=2)


@dataclass(eq=False, repr=False, kw_only=True)
class LogisticRegression(_Logistic, sk.LogisticRegression):
    """`sklearn.linear_model.LogisticRegression`, with `standardize`, `penalty_factor`, `path_`."""

    alpha: float = 1.0
    C: Any = default_of(sk.LogisticRegression, "C")
    l1_ratio: float = 0.0
    warm_start: bool = False

    def _options(self, data: Data) -> dict[str, Any]:
        """scikit-learn requires equivalent data to give the same chances to seven digits."""
        options = super()._options(data)
        return options if self.l1_ratio else options | {"tol": options["tol"] / 100}

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Fits the model at `alpha`, or at 1 / `C`. `params` are for callbacks, so are not used."""
        self._check_metadata(params)
        _, data = self._read_classes(X, y, sample_weight)
        alpha = 1 / self.C if self._is_by_inverse("alpha", "C") else self.alpha
        path = self._fit_alphas(data, np.array([alpha], float), self.l1_ratio)
        self._keep(_stacked(path)[0].astype(precision_of(data.X)))
        self._keep_path(path)
        self.n_iter_, self.solver_ = iterations(path)[0], self.solver
        return self


@dataclass(eq=False, repr=False, kw_only=True)
class LogisticRegressionCV(_Logistic, CrossValidated, sk.LogisticRegressionCV):
    """`sklearn.linear_model.LogisticRegressionCV`, with `rule` and `LogisticRegression`'s extras.

    The fitted attributes are those of `use_legacy_attributes=False`.
    """

    alphas: Any = 10
    Cs: Any = default_of(sk.LogisticRegressionCV, "Cs")
    l1_ratios: Any = (0.0,)
    scoring: Any = None
    n_jobs: int | None = None
    refit: bool = True
    use_legacy_attributes: bool = False

    C_, Cs_ = PlainAttribute(), PlainAttribute()

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Scores each alpha and l1 ratio. Refits the best, or else averages each fold's best."""
        given, data = self._read_classes(X, y, sample_weight)
        if SCORES_WITH_CLASS_WEIGHTS:
            given = given._replace(weights=data.weights)
        split_params, score_params = self._route(given, params)
        if self._is_by_inverse("alphas", "Cs"):
            self.Cs_, self.alphas_ = _grid_and_inverse(self.Cs, -4, 4)
        else:
            self.alphas_, self.Cs_ = _grid_and_inverse(self.alphas, 4, -4)
        self.l1_ratios_, self.solver_ = np.ravel(self.l1_ratios), self.solver
        results = []
        for train, test in self._split(given, split_params):
            training = self._training(data, train)
            score = self._scorer(given, data.y, test, score_params)
            for ratio in self.l1_ratios_:
                path = self._fit_alphas(training, self.alphas_, ratio)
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
        counts = np.bincount(rows, minlength=len(data.y))
        return data._replace(weights=counts * (1.0 if data.weights is None else data.weights))

    def _scorer(self, given: Data, codes: NDArray, rows: NDArray, params: dict) -> Callable:
        """A function that scores each model of a path on these rows."""
        test, params = rows_of(given, rows), metadata_of(params, rows, len(codes))
        weights = test.weights if self.scoring is None else params.get("sample_weight")
        if self.scoring in (None, "accuracy"):  # all alphas at once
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
            test = rows_of(given._replace(y=codes), np.r_[rows, extra])

        name, grid = self._grid_as_given()

        def score(penalty: float, model: NDArray) -> float:
            setattr(candidate, name, penalty)
            candidate._keep(model)
            return scorer(candidate, test.X, test.y, **params)

        return lambda path: np.array(list(map(score, grid, _stacked(path))))

    def _grid_as_given(self) -> tuple[str, NDArray]:
        return ("C", self.Cs_) if self._is_by_inverse("alphas", "Cs") else ("alpha", self.alphas_)

    def _select(self, data: Data, models: NDArray) -> None:
        losses = -self.scores_.swapaxes(1, 2)
        if self.refit:
            position, ratio = self._choose(losses, self.alphas_)
            self._keep_penalty(position, ratio)
            self._keep_path(self._fit_alphas(data, self.alphas_, self.l1_ratio_))
            self._keep(_stacked(self.path_)[position])
            return
        if self.rule != "min":
            raise ValueError(f"rule={self.rule!r} needs refit=True")
        best = losses.reshape(len(losses), -1).argmin(axis=1)
        positions, ratios = np.unravel_index(best, losses.shape[1:])
        self._keep_penalty(positions, ratios)
        self._keep(models[np.arange(len(models)), ratios, positions].mean(axis=0))
        self.__dict__.pop("path_", None)

    def _keep_penalty(self, positions: Any, ratios: Any) -> None:
        """Several positions are averaged as alphas or as Cs, whichever were given."""
        name, grid = self._grid_as_given()
        mean = grid[positions].mean()
        pair = float(mean), float(_inverse(mean))
        self.alpha_, self.C_ = pair if name == "alpha" else pair[::-1]
        self.l1_ratio_ = float(self.l1_ratios_[ratios].mean())
