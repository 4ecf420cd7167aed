"""fastreg's objectives in plain NumPy, written to be read and to check the fast solver against.

Start with `lasso.py` for the algorithm, then `certificate.py` for how it knows when to stop.
`families.py` and `general.py` extend both to classes, counts, groups and several responses.
Nothing here is compiled or shared with the rest of the library, and inputs are not validated.
"""

from .bayes import posterior
from .certificate import duality_gap, objective
from .descent import gd_path
from .lasso import enet, enet_path, lasso, lasso_path
from .problem import soft_threshold
from .results import Model, Path
from .ridge import leave_one_out, ridge, ridge_path

__all__ = [
    "Model",
    "Path",
    "duality_gap",
    "enet",
    "enet_path",
    "gd_path",
    "lasso",
    "lasso_path",
    "leave_one_out",
    "objective",
    "posterior",
    "ridge",
    "ridge_path",
    "soft_threshold",
]
