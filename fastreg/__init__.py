"""Fast, certified regularization paths for linear models.

Start with `lasso_path` and the `Path` that it returns. `enet_path` lists the options.
"""

from fastreg import bayes, complexity, reference
from fastreg._calls import enet, enet_path, gd_path, lasso, lasso_path, ridge, ridge_path
from fastreg._warnings import ConvergenceWarning, GridWarning, NoFiniteOptimum, SeparationWarning
from fastreg.results.loading import load
from fastreg.results.model import Model
from fastreg.results.path import Path

__all__ = [
    "ConvergenceWarning",
    "GridWarning",
    "Model",
    "NoFiniteOptimum",
    "Path",
    "SeparationWarning",
    "bayes",
    "complexity",
    "enet",
    "enet_path",
    "gd_path",
    "lasso",
    "lasso_path",
    "load",
    "reference",
    "ridge",
    "ridge_path",
]
