"""A scikit-learn scorer as a function of y and its predictions. Imported only to meet one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from fastreg._types import Floats


class EchoRegressor(RegressorMixin, BaseEstimator):
    """Lets a scorer judge predictions that are already made, by taking them as X."""

    def predict(self, predicted: Floats) -> Floats:
        return predicted


class EchoClassifier(ClassifierMixin, BaseEstimator):
    classes_: NDArray

    def predict_proba(self, chances: Floats) -> Floats:
        return chances if chances.ndim > 1 else np.column_stack([1 - chances, chances])

    def predict(self, chances: Floats) -> NDArray:
        return self.classes_[self.predict_proba(chances).argmax(axis=1)]


def score(scorer: Any, classes: NDArray | None, y: Floats, predicted: Floats, **extra: Any) -> Any:
    """`y` holds positions in `classes`, if there are any."""
    if classes is None:
        return scorer(EchoRegressor(), predicted, y, **extra)
    echo = EchoClassifier()
    # scikit-learn takes no other objects as labels.
    echo.classes_ = classes if classes.dtype.kind in "biuU" else np.arange(len(classes))
    return scorer(echo, predicted, echo.classes_[y.astype(np.intp)], **extra)
