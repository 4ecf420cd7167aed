"""scikit-learn's own checks of an estimator."""

import pytest
from sklearn import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastreg import sklearn as adapters

ESTIMATORS = {name: getattr(adapters, name)() for name in adapters.__all__ if name[0].isupper()}
ESTIMATORS["LogisticRegressionCV"].set_params(cv=3)  # one check has 3 rows in each class


@pytest.mark.filterwarnings("ignore:Can't check dok sparse matrix", "ignore:The least populated")
@parametrize_with_checks(list(ESTIMATORS.values()))
def test_estimator_check(estimator, check):
    is_logistic = type(estimator) is adapters.LogisticRegression
    if is_logistic and "sample_weight_equivalence" in check.func.__name__:
        # Two fits must agree to 1e-7, which is more than the default `tol` promises.
        estimator = clone(estimator).set_params(tol=1e-7)
    check(estimator)
