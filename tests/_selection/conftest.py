import warnings

import pytest
from problems import regression

import fastreg as fr


@pytest.fixture(params=["lasso", "enet", "ridge", "gd"])
def fit(request):
    """Each path in turn. Whether its best model lies at the grid's end is beside the point."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", fr.GridWarning)
        yield getattr(fr, f"{request.param}_path")


@pytest.fixture(params=[(61, 12), (41, 230)], ids=["tall", "wide"])
def data(request):
    return regression(*request.param)


@pytest.fixture
def short(fit):
    """Options for a short path that is solved to many digits."""
    return {"n_steps": 30} if fit is fr.gd_path else {"n_lambdas": 12, "tol": 1e-11}
