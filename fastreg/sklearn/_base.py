"""What all the estimators share.

Each also inherits from its namesake in scikit-learn, for prediction, scoring, tags and routing.
They are dataclasses, so that a parameter which several have is declared once.
"""

import warnings
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_array
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object
from sklearn.utils.validation import validate_data

import fastreg as fr
from fastreg.sklearn._parameters import check_parameters, solver_options, starting_model

# The ridge penalty that stands in for none, where the unpenalized coefficients are infinite.
TINY_LAMBDA = 1e-10


class Data(NamedTuple):
    X: Any
    y: NDArray
    weights: NDArray | None

    @property
    def total_weight(self) -> float:
        return len(self.y) if self.weights is None else float(self.weights.sum())


def precision_of(X: Any) -> type:
    return np.float32 if X.dtype == np.float32 else np.float64


def read_weights(sample_weight: Any, y: NDArray) -> NDArray | None:
    if sample_weight is None:
        return None
    if isinstance(sample_weight, Real):
        sample_weight = np.full(len(y), sample_weight)
    weights = check_array(
        sample_weight, dtype=float, ensure_2d=False, ensure_non_negative=True,
        input_name="sample_weight",
    )  # fmt: skip
    if weights.shape != (len(y),):
        raise ValueError(f"sample_weight must have shape {(len(y),)}, not {weights.shape}")
    if not weights.any():
        raise ValueError("sample_weight is zero for every row")
    return weights


def iterations(path: fr.Path) -> NDArray:
    """As (lambdas, separate fits). A closed form, or a start that is good enough, counts as 1."""
    counts = np.ones(path.deviances.shape) if path.n_iter is None else path.n_iter
    return np.maximum(counts, 1).astype(np.int32)


def _is_plain(array: Any, *dimensions: int) -> bool:
    is_array = type(array) is np.ndarray and array.ndim in dimensions
    return is_array and array.size > 0 and array.dtype.kind in "biuf"


@dataclass(eq=False, repr=False, kw_only=True)
class Adapter:
    fit_intercept: bool = True
    standardize: bool = False
    penalty_factor: Any = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.sparse, tags.array_api_support = True, False
        if tags.classifier_tags:
            tags.classifier_tags.multi_class = True
        return tags

    def _read(
        self, X: Any, y: Any, sample_weight: Any, multi_output: bool = False, labels: bool = False
    ) -> Data:
        check_parameters(vars(self))
        # fastreg looks for NaN in its own pass over X, so plain arrays need no other check.
        if _is_plain(X, 2) and _is_plain(y, 1, 1 + multi_output) and len(X) == len(y):
            self.n_features_in_ = X.shape[1]
            self.__dict__.pop("feature_names_in_", None)
        else:
            X, y = validate_data(
                self, X, y, accept_sparse=("csc", "csr"), multi_output=multi_output,
                y_numeric=not labels,
            )  # fmt: skip
        return Data(X, y, read_weights(sample_weight, y))

    def _check_metadata(self, params: dict[str, Any]) -> None:
        """Refuses arguments of `fit` that no splitter, scorer or callback has requested."""
        if not params:
            return
        if not get_config()["enable_metadata_routing"]:
            raise ValueError(
                f"passing {sorted(params)} to {type(self).__name__}.fit is only supported if "
                "enable_metadata_routing=True, which sklearn.set_config sets"
            )
        router = get_routing_for_object(self)
        if not isinstance(router, MetadataRouter):
            raise TypeError(f"{type(self).__name__}.fit got unexpected arguments {sorted(params)}")
        router.validate_metadata(method="fit", params=params)

    def _options(self, data: Data) -> dict[str, Any]:
        names = getattr(self, "feature_names_in_", None)
        return solver_options(vars(self), names) | {"sample_weight": data.weights}

    def _fit_path(self, data: Data, l1_ratio: float, **options: Any) -> fr.Path:
        options = self._options(data) | options
        if getattr(self, "warm_start", False) and hasattr(self, "coef_"):
            lambdas = self.path_.lambdas if hasattr(self, "path_") else options["lambdas"]
            options["warm_start"] = starting_model(self.coef_, lambdas[0])
        try:
            return fr.enet_path(data.X, data.y, l1_ratio=l1_ratio, **options)
        except fr.NoFiniteOptimum:
            if "lambdas" not in options or np.all(options["lambdas"]):
                raise
        # scikit-learn returns large coefficients where fastreg refuses infinite ones.
        options["lambdas"] = np.where(options["lambdas"], options["lambdas"], TINY_LAMBDA)
        path = fr.enet_path(data.X, data.y, l1_ratio=l1_ratio, **options)
        message = f"no unpenalized fit is finite, so this one has a penalty of {TINY_LAMBDA}"
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return path

    def _keep_path(self, path: fr.Path) -> None:
        if (names := getattr(self, "feature_names_in_", None)) is not None:
            path.feature_names = names.astype(str)
        self.path_: fr.Path = path

    def _keep_regression(self, data: Data, coef: NDArray, intercept: Any) -> None:
        dtype = precision_of(data.X)
        self.coef_: NDArray = coef.astype(dtype)
        intercept = np.array(intercept, dtype).reshape(data.y.shape[1:])[()]
        self.intercept_ = intercept if self.fit_intercept else 0.0
