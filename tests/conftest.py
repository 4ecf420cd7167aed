import os
from pathlib import Path

import numpy as np
import pytest
from problems import SHAPES, regression

import fastreg
from fastreg import reference
from fastreg._simd import kernels


@pytest.fixture
def data_folder():
    if not os.path.isdir(os.environ.get("FASTREG_DATA", "")):
        pytest.skip("FASTREG_DATA does not name a folder of data sets")
    return Path(os.environ["FASTREG_DATA"])


@pytest.fixture
def load_data(data_folder):
    def load(name):
        with np.load(data_folder / f"{name}.npz") as archive:
            return dict(archive)

    return load


@pytest.fixture(params=[fastreg, reference], ids=["engine", "reference"])
def library(request):
    """Each implementation of the fitting calls in turn."""
    return request.param


@pytest.fixture(params=SHAPES)
def any_shape(request):
    """X and y of each shape in turn."""
    return regression(*SHAPES[request.param], n_effects=12)


@pytest.fixture(params=["small", "wide"])
def small_or_wide(request):
    """X and y for each of the solver's routes: one Gram matrix, and a growing working set."""
    return regression(*SHAPES[request.param])


@pytest.fixture(params=kernels.available())
def instruction_set(request):
    kernels.use(request.param)
    yield
    kernels.use(kernels.available()[-1])
