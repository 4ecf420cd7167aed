"""Every instruction set that this processor has gives the same certified paths."""

import numpy as np
import pytest
from oracles import assert_certified
from problems import regression

import fastreg as fr
from fastreg._simd import kernels


def test_the_baseline_is_always_available():
    assert kernels.available()[0] == "baseline"


def test_an_unknown_instruction_set_is_refused():
    with pytest.raises(ValueError, match="abacus"):
        kernels.use("abacus")


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("order", ["C", "F"])
class TestEachInstructionSet:
    def test_paths_are_certified(self, any_shape, order):
        X, y = any_shape
        assert_certified(X, y, fr.lasso_path(np.asarray(X, order=order), y))

    @pytest.mark.parametrize("solver", ["auto", "cd"])
    def test_lengths_that_leave_every_remainder_of_a_vector(self, order, solver):
        for extra in range(17):
            for shape in (40 + extra, 3 + extra), (8 + extra, 300 + extra):
                X, y = regression(*shape, seed=extra)
                X = np.asarray(X, order=order)
                path = fr.lasso_path(X, y, n_lambdas=15, lambda_min_ratio=0.1, solver=solver)
                assert_certified(X, y, path)

    @pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.float32])
    @pytest.mark.parametrize("shape", [(45, 301), (203, 21)], ids=["wide", "tall"])
    def test_narrow_types_are_read_as_their_values(self, order, dtype, shape):
        rng = np.random.default_rng(0)
        X = rng.integers(-128, 128, shape).astype(dtype).copy(order)
        values = X.astype(float)
        y = values[:, :3] @ [1, -2, 3] + rng.standard_normal(len(X))
        assert_certified(values, y, fr.lasso_path(X, y, n_lambdas=15))
