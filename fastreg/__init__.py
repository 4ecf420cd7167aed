"""Fast, certified regularization paths for linear models."""

from fastreg import reference
from fastreg._lasso import enet, enet_path, lasso, lasso_path
from fastreg._warnings import ConvergenceWarning
from fastreg.results.loading import load
from fastreg.results.model import Model
from fastreg.results.path import Path

__all__ = [
    "ConvergenceWarning",
    "Model",
    "Path",
    "enet",
    "enet_path",
    "lasso",
    "lasso_path",
    "load",
    "reference",
]
