"""scikit-learn's own checks of an estimator."""

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastreg import sklearn as adapters

ESTIMATORS = {name: getattr(adapters, name)() for name in adapters.__all__ if name[0].isupper()}
ESTIMATORS["LogisticRegressionCV"].set_params(cv=3)  # one check has 3 rows in each class


@pytest.mark.filterwarnings("ignore:Can't check dok sparse matrix", "ignore:The least populated")
@parametrize_with_checks(list(ESTIMATORS.values()))
def test_estimator_check(estimator, check):
    check(estimator)
