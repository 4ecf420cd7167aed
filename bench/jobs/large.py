"""Data that is not in memory: a memory map, and Dask arrays."""

import resource
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import dask.array as da
import numpy as np

import fastreg as fr
from bench.jobs.inputs import SAME_PATH, SHAPES
from bench.jobs.job import Contest, Job, difference, path_difference, regression
from bench.workloads import draw_response

HEAP_BYTES = 10**9
STRIPE = 8192


@contextmanager
def capped_heap() -> Iterator[None]:
    """Make the whole process fail if it allocates more. Pages of a mapped file do not count."""
    limits = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (HEAP_BYTES, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, limits)


def mapped_genotypes(n: int, p: int) -> Contest:
    """A row-major file. NumPy's pass for the last model's optimality conditions judges it."""
    rng = np.random.default_rng(0)
    with tempfile.TemporaryFile() as file:  # the map keeps it until the process ends
        for _ in range(n):
            file.write(rng.integers(3, size=p, dtype=np.int8).data)
        file.flush()
        X = np.memmap(file, np.int8, "r", shape=(n, p))
    y = draw_response(X[:, rng.choice(p, 50, replace=False)], "gaussian", rng)

    def correlations(residuals: np.ndarray) -> np.ndarray:
        stripes = (X[:, j : j + STRIPE].astype(float) for j in range(0, p, STRIPE))
        return np.concatenate([residuals @ stripe / stripe.std(axis=0) / n for stripe in stripes])

    def violation(path: fr.Path, _: np.ndarray) -> float:
        model = path[-1]
        used = model.coef.nonzero()[0]
        shares = correlations(y - model.intercept - X[:, used] @ model.coef[used]) / model.lam
        return max(abs(shares).max() - 1, abs(shares[used] - np.sign(model.coef[used])).max())

    fit = capped_heap()(partial(fr.lasso_path, X, y))
    return Contest(fit, partial(correlations, y - y.mean()), violation)


def generated_tall(n: int, p: int) -> Contest:
    """y is made from X's chunks. The true coefficients judge the fit, to within sampling error."""
    rng = da.random.default_rng(0)
    X, effects = rng.standard_normal((n, p), chunks=(50_000, -1)), np.resize([1.0, 0, -0.5, 0], p)
    y = X @ effects + rng.standard_normal(n, chunks=50_000)
    return Contest(
        lambda: fr.lasso_path(X, y, cv=10).best(),
        (X.T @ X).compute,
        lambda model, _: difference(model.coef, effects),
    )


def threaded(n: int, p: int) -> Contest:
    """Eight chunks along the long side, against the array that they were cut from."""
    X, y = regression(n, p)
    lazy = da.from_array(X, (-(-n // 8), -1) if n > p else (-1, -(-p // 8)))
    fits = (partial(fr.lasso_path, data, y) for data in (lazy, X))
    return Contest(*fits, path_difference)


JOBS = [
    Job(
        "memmap_1gb_heap", mapped_genotypes, (2_000, 2_000_000), "one pass in NumPy", passes=15,
        tolerance=SAME_PATH,
    ),
    Job(
        "dask_tall_cv", generated_tall, (20_000_000, 200), "Dask's X.T @ X", cost=1.5,
        extra_mb=3000, passes=1, tolerance=0.01,
    ),
    *(
        Job(f"dask_threads_{kind}", threaded, shape, "plain array", cost=2, tolerance=SAME_PATH)
        for kind, shape in SHAPES.items()
    ),
]  # fmt: skip
