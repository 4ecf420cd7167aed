"""What it costs a lasso path to take data as users hold it."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from scipy import sparse

import fastreg as fr
from bench import accuracy
from bench.jobs.job import Contest, Job, path_difference, regression
from bench.timing import Run
from bench.workloads import Workload, draw_response, word_counts

SHAPES = {"wide": (500, 50_000), "tall": (50_000, 300)}
# Two paths that each stop at a gap of 1e-6 agree in their coefficients to about its square root.
SAME_PATH = 1e-3


def narrow_type(dtype: type, n: int, p: int) -> Contest:
    """Row-major genotypes in a narrow type, against the same values in double."""
    rng = np.random.default_rng(0)
    genotypes = rng.integers(3, size=(n, p), dtype=np.int8)
    y = draw_response(genotypes[:, rng.choice(p, 50, replace=False)], "gaussian", rng)
    fits = (partial(fr.lasso_path, genotypes.astype(kind), y) for kind in (dtype, float))
    return Contest(*fits, path_difference)


def weights(X: np.ndarray, _: np.ndarray) -> dict[str, Any]:
    """Weigh every row differently."""
    return {"sample_weight": np.random.default_rng(0).uniform(0.5, 1.5, len(X))}


def factors(X: np.ndarray, _: np.ndarray) -> dict[str, Any]:
    """Leave two columns unpenalized, and vary the rest too little to change the path's size."""
    return {
        "penalty_factor": np.r_[0, 0, np.random.default_rng(0).uniform(0.9, 1.1, X.shape[1] - 2)]
    }


def bounds(X: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    """Hold the largest coefficients to half of what they would reach."""
    limit = np.abs(fr.lasso_path(X, y)[-1].coef).max() / 2
    return {"bounds": (-limit, limit)}


def with_option(choose: Callable[..., dict[str, Any]], n: int, p: int) -> Contest:
    """A path with an option against one without. They differ, so the reference judges ours."""
    X, y = regression(n, p)
    plain, options = partial(fr.lasso_path, X, y), choose(X, y)
    return Contest(
        partial(plain, **options),
        plain,
        lambda path, _: fr.reference.duality_gap(X, y, path[-1], **options),
    )


def as_table(library: str, constructor: str, n: int, p: int) -> Contest:
    """A table of doubles against a column-major array."""
    X, y = regression(n, p)
    columns = {f"x{j}": column.copy() for j, column in enumerate(X.T)}
    table = getattr(import_module(library), constructor)(columns)
    return Contest(partial(fr.lasso_path, table, y), partial(fr.lasso_path, X, y), path_difference)


def sparse_scaling(n: int, p: int) -> Contest:
    """Word counts and nine copies with shuffled rows: ten times the columns and the non-zeros."""
    X, y = word_counts(n, p // 10, 100, 100, "gaussian")
    rng = np.random.default_rng(0)
    tenfold = sparse.hstack([X, *(X[rng.permutation(n)] for _ in range(9))], format="csc")
    large, small = (Workload(lambda _, X=X: (X, y), 5e-2).load("sparse") for X in (tenfold, X))

    def duality_gap(path: fr.Path, _: fr.Path) -> float:
        run = Run(0, 0, path.intercepts, path.sparse_coefs)
        return accuracy.error(large, run, accuracy.lower_bounds(large, run))

    fits = (
        partial(fr.lasso_path, problem.X, y, lambdas=problem.lambdas, standardize=False)
        for problem in (large, small)
    )
    return Contest(*fits, duality_gap)


VARIANTS = {
    "weights": partial(with_option, weights),
    "factors": partial(with_option, factors),
    "bounds": partial(with_option, bounds),
    "pandas": partial(as_table, "pandas", "DataFrame"),
    "polars": partial(as_table, "polars", "DataFrame"),
    "arrow": partial(as_table, "pyarrow", "table"),
}

against_double = partial(
    Job, shape=(600, 200_000), rival="float64", cost=1, extra_mb=120, tolerance=SAME_PATH
)

JOBS = [
    against_double("float32", partial(narrow_type, np.float32)),
    against_double("int8", partial(narrow_type, np.int8)),
    *(
        Job(f"{variant}_{kind}", prepare, shape, "plain array", cost=1.25, tolerance=1e-5)
        for variant, prepare in VARIANTS.items()
        for kind, shape in SHAPES.items()
    ),
    Job("sparse_scaling", sparse_scaling, (10_000, 500_000), "a tenth of X", cost=12),
]
