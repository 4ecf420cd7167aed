"""What the cross-validating estimators share."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import process_routing

from fastreg.sklearn._base import Adapter, Data

Split = tuple[NDArray, NDArray]


@dataclass(eq=False, repr=False, kw_only=True)
class CrossValidated(Adapter):
    cv: Any = None
    rule: str = "min"

    def _route(self, data: Data, params: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """The metadata for the splitter, and for the scorer."""
        weights = {} if data.weights is None else {"sample_weight": data.weights}
        self._check_metadata(params)
        if not get_config()["enable_metadata_routing"]:
            return {}, weights
        routed = process_routing(self, "fit", **weights, **params)
        return routed["splitter"]["split"], routed.get("scorer", {}).get("score", {})

    def _split(self, data: Data, params: dict[str, Any]) -> list[Split]:
        splitter = check_cv(self.cv, data.y, classifier=is_classifier(self))
        rows = np.arange(len(data.y))  # turns masks and negative indices into positions
        return [(rows[train], rows[test]) for train, test in splitter.split(*data[:2], **params)]

    def _choose(self, losses: NDArray, strengths: NDArray) -> tuple[int, int]:
        """The best position in (folds, penalties, l1 ratios) losses, or the first among equals.

        "1se" then moves to the strongest penalty within a standard error, at the same l1 ratio.
        """
        means = losses.mean(axis=0)
        means[np.isnan(means)] = np.inf
        best, ratio = divmod(int(means.argmin()), means.shape[1])
        if self.rule == "1se":
            if len(losses) < 2:
                raise ValueError("rule='1se' needs a standard error, and so at least 2 folds")
            margin = losses[:, best, ratio].std(ddof=1) / np.sqrt(len(losses))
            is_near = means[:, ratio] <= means[best, ratio] + margin
            best = int(np.where(is_near, strengths, -np.inf).argmax())
        return best, ratio


def rows_of(data: Data, rows: NDArray) -> Data:
    return Data(data.X[rows], data.y[rows], None if data.weights is None else data.weights[rows])


def metadata_of(params: dict[str, Any], rows: NDArray, n: int) -> dict[str, Any]:
    """With whatever has a value for each of `n` rows cut down to `rows`."""
    return {
        name: np.asarray(value)[rows] if np.shape(value)[:1] == (n,) else value
        for name, value in params.items()
    }
