import numpy as np
import pytest
from scipy import sparse


@pytest.fixture(params=[(100, 20), (40, 200)], ids=["tall", "wide"])
def data(request):
    """Standard normal X, and y with five true effects."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal(request.param)
    return X, X[:, :5] @ [2, -1.5, 1, 1, -0.5] + rng.standard_normal(len(X))


@pytest.fixture(params=[True, False], ids=["standardized", "raw"])
def standardize(request):
    return request.param


@pytest.fixture(params=[np.asarray, np.asfortranarray, sparse.csc_array], ids=["C", "F", "csc"])
def form(request):
    """Each way of storing X that has loops of its own."""
    return request.param
