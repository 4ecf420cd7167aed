"""Stand-ins for `sklearn.linear_model`, with its names, parameters, scaling and shapes.

The extras:

- `standardize=False`: penalize as if each column had unit variance. `coef_` keeps X's units.
- `penalty_factor`: one for each column, or a dict by name. 0 leaves a column unpenalized, and inf
  leaves it out.
- `rule="min"`, on the CV classes: "1se" takes the strongest penalty that scores within one standard
  error of the best.
- `path_`: the fitted `fastreg.Path`, in fastreg's lambdas.
"""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ModuleNotFoundError(
        "fastreg.sklearn needs scikit-learn: pip install 'fastreg[sklearn]'", name="sklearn"
    )

from fastreg.sklearn._elastic_net import (
    ElasticNet,
    ElasticNetCV,
    Lasso,
    LassoCV,
    MultiTaskElasticNet,
    MultiTaskElasticNetCV,
    MultiTaskLasso,
    MultiTaskLassoCV,
)
from fastreg.sklearn._logistic import LogisticRegression, LogisticRegressionCV
from fastreg.sklearn._paths import enet_path, lasso_path
from fastreg.sklearn._poisson import PoissonRegressor
from fastreg.sklearn._ridge import Ridge, RidgeCV

__all__ = [
    "ElasticNet",
    "ElasticNetCV",
    "Lasso",
    "LassoCV",
    "LogisticRegression",
    "LogisticRegressionCV",
    "MultiTaskElasticNet",
    "MultiTaskElasticNetCV",
    "MultiTaskLasso",
    "MultiTaskLassoCV",
    "PoissonRegressor",
    "Ridge",
    "RidgeCV",
    "enet_path",
    "lasso_path",
]
