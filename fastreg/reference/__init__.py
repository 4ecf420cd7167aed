"""fastreg's objectives in plain NumPy, written to be read and to check the fast solver against.

Start with `lasso.py` for the algorithm, then `certificate.py` for how it knows when to stop.
Nothing here is compiled or shared with the rest of the library, and inputs are not validated.
"""

from .certificate import duality_gap, objective
from .lasso import enet, enet_path, lasso, lasso_path
from .problem import soft_threshold
from .results import Model, Path

__all__ = [
    "Model",
    "Path",
    "duality_gap",
    "enet",
    "enet_path",
    "lasso",
    "lasso_path",
    "objective",
    "soft_threshold",
]
