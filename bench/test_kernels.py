"""The compiled kernels beside NumPy and `fastreg.reference`: one table for each group."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_limits

import fastreg as fr
from fastreg._design import dense_loops
from fastreg._simd import kernels

pytestmark = pytest.mark.benchmark(max_time=0.2, min_rounds=3)
WIDE, TALL = (500, 4_000), (10_000, 200)


@pytest.fixture(autouse=True)
def one_core():
    """A kernel runs on one thread, so BLAS does too."""
    with threadpool_limits(1):
        yield


@pytest.fixture(params=["numpy", *kernels.available()])
def compiled(request):
    """False for NumPy, then true under each instruction set of this processor."""
    if request.param != "numpy":
        kernels.use(request.param)
    yield request.param != "numpy"
    kernels.use(kernels.available()[-1])


def matrix(shape, dtype=float, order="C"):
    return np.random.default_rng(shape).integers(-9, 9, shape).astype(dtype, order=order)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(("dtype", "n_vectors"), [("float64", 1), ("float64", 12), ("int8", 12)])
def test_optimality_pass(benchmark, compiled, dtype, n_vectors, order):
    benchmark.group = f"V @ X: {n_vectors} vectors, {dtype}, order {order}"
    X, V, shift = matrix(WIDE, dtype, order), matrix((n_vectors, WIDE[0])), np.zeros(WIDE[1])
    result = benchmark(lambda: dense_loops.products(X, shift, V, False) if compiled else V @ X)
    assert_allclose(result, np.einsum("ki,ij->kj", V, X))


@pytest.mark.parametrize("order", ["C", "F"])
def test_gathering_a_working_set(benchmark, compiled, order):
    benchmark.group = f"gather and standardize columns, order {order}"
    X, columns = matrix(WIDE, order=order), np.arange(0, WIDE[1], 10)
    center, scale = X.mean(axis=0), 1 / X.std(axis=0)
    row_scale, out = np.linspace(1, 2, len(X)), kernels.aligned_rows(len(columns), len(X))

    def by_kernel():
        dense_loops.gather(X, columns, center, scale, row_scale, out)
        return out

    def by_numpy():
        return ((X[:, columns] - center[columns]) * scale[columns]).T * row_scale

    result = benchmark(by_kernel if compiled else by_numpy)
    assert_allclose(result, ((X - center) * scale).T[columns] * row_scale)


def test_weighted_gram_matrix(benchmark, compiled):
    benchmark.group = "centred, weighted cross-products"
    (n, p), X, Y = TALL, matrix(TALL), matrix((1, TALL[0]))
    weights, shift = np.linspace(1, 2, n), np.ones(p + 1)

    def by_kernel():
        total = np.zeros((p + 2, p + 2))
        dense_loops.add_cross_products(X, None, Y, weights, shift, total)
        return total

    def by_numpy():
        weighted = (X - 1) * np.sqrt(weights)[:, None]
        return weighted.T @ weighted

    result = benchmark(by_kernel if compiled else by_numpy)[:p, :p]
    assert_allclose(np.triu(result), np.triu((X - 1).T * weights @ (X - 1)), atol=1e-6)


@pytest.mark.parametrize("shape", [(200, 50), (100, 300)], ids=["tall", "wide"])
@pytest.mark.parametrize("solver", ["reference", "cd", "auto"])
def test_lasso_path(benchmark, solver, shape):
    benchmark.group = "lasso path, {} x {}".format(*shape)
    X = matrix(shape)
    y = X[:, :10].sum(axis=1) + np.random.default_rng(0).normal(scale=9, size=len(X))
    grid = {"n_lambdas": 20, "lambda_min_ratio": 0.1}
    if solver == "reference":
        path = benchmark(fr.reference.lasso_path, X, y, **grid)
    else:
        path = benchmark(fr.lasso_path, X, y, solver=solver, n_threads=1, **grid)
    assert fr.reference.duality_gap(X, y, path[-1]) <= 2e-6
