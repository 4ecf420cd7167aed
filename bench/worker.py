"""Times one Python contestant, in that contestant's own environment.

The arguments are: contestant, folder, family, order (F or C), rows, columns, group size. The folder
holds the problem as raw arrays, which R reads as easily as NumPy. Once they are loaded, the worker
prints "ready".
For each line "tolerance threads budget" it then fits until `budget` seconds are spent, printing
"fitted" after the first fit, stores the path, and prints "best_seconds peak_extra_bytes".
"""

import importlib
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

AMPLE = 10**8  # iterations: only the tolerance may end a fit
Fit = tuple[Any, Any]  # intercepts (L, outputs), coefficients (L, outputs * p), dense or sparse


class Task(NamedTuple):
    """A problem, and the settings to solve it with."""

    X: Any
    y: np.ndarray
    lambdas: np.ndarray
    family: str
    group_size: int
    standardize: bool
    tol: float
    threads: int


def fit_fastreg(library: ModuleType, task: Task) -> Callable[[], Fit]:
    """Like each `fit_` function, do the timed work and return a way to read the result."""
    options: dict[str, Any] = {"lambdas": task.lambdas, "standardize": task.standardize}
    y = task.y.argmax(axis=1) if task.family == "multinomial" else task.y
    if task.family == "multi_task":
        options["multi_task"] = True
    elif task.family != "gaussian":
        options["family"] = task.family
    if task.group_size > 1:
        options["groups"] = np.arange(task.X.shape[1]) // task.group_size
    if task.tol:
        options["tol"] = task.tol
    path = library.lasso_path(task.X, y, **options)
    return lambda: (
        path.intercepts,
        path.sparse_coefs if hasattr(path, "sparse_coefs") else path.coefs,
    )


def fit_adelie(library: ModuleType, task: Task) -> Callable[[], Fit]:
    """Fit by `grpnet`, which averages the loss over responses where fastreg adds it."""
    p, outputs = task.X.shape[1], task.y[0].size
    starts = np.arange(0, p, task.group_size)
    wrap = library.matrix.sparse if sparse.issparse(task.X) else library.matrix.dense
    state = library.grpnet(
        wrap(task.X, n_threads=task.threads),
        getattr(library.glm, task.family.replace("multi_task", "multigaussian"))(task.y),
        groups=starts,
        penalty=np.full(len(starts), np.sqrt(task.group_size) / outputs),
        lmda_path=task.lambdas,
        tol=task.tol,
        irls_tol=task.tol,
        max_iters=AMPLE,
        early_exit=False,
        n_threads=task.threads,
        progress_bar=False,
    )
    return lambda: (
        state.intercepts,
        state.betas[:, np.arange(p * outputs).reshape(p, -1).T.ravel()],
    )


def fit_centred(solve: Callable[..., Any], task: Task, **options: Any) -> Callable[[], Fit]:
    """Get an intercept from a path function that has none. Dense columns arrive centred."""
    means = np.zeros(task.X.shape[1])
    if sparse.issparse(task.X):
        means = np.asarray(task.X.mean(axis=0)).ravel()
        options.update(X_offset=means, X_scale=np.ones_like(means))
    coefs = solve(task.X, task.y - task.y.mean(), alphas=task.lambdas, tol=task.tol, **options)[1]
    return lambda: (task.y.mean() - means @ coefs, coefs.T)


def fit_sklearn(library: ModuleType, task: Task) -> Callable[[], Fit]:
    """Fit by `lasso_path`, which picks the Gram matrix itself on tall data."""
    return fit_centred(library.lasso_path, task, max_iter=AMPLE, copy_X=False)


def fit_precomputed(library: ModuleType, task: Task) -> Callable[[], Fit]:
    """Fit by `lasso_path` on the Gram matrix, which `check_input` would scan at every lambda."""
    return fit_centred(library.lasso_path, task, max_iter=AMPLE, precompute=True, check_input=False)


def fit_lars(library: ModuleType, task: Task, gram: bool) -> Callable[[], Fit]:
    """Fit by `lars_path`, and interpolate its knots, between which the path is linear."""
    knots, _, at_knots = library.lars_path(
        task.X,
        task.y - task.y.mean(),
        Gram=gram,
        method="lasso",
        alpha_min=task.lambdas[-1],
        max_iter=500 + 5 * min(task.X.shape),  # it sizes arrays, so it cannot be AMPLE
    )
    # LARS may give up early. It takes a knot within float32's epsilon for `alpha_min`.
    reached = task.lambdas[task.lambdas >= knots[-1] - np.finfo(np.float32).eps]
    steps = np.arange(len(knots))
    distances = np.abs(np.interp(-reached, -knots, steps)[:, None] - steps)
    coefs = sparse.csr_matrix(np.maximum(0, 1 - distances)) @ at_knots.T
    return lambda: (np.full(len(coefs), task.y.mean()), coefs)


def fit_celer(library: ModuleType, task: Task) -> Callable[[], Fit]:
    """Fit by `celer_path`. Its `max_iter` counts working sets and sizes an array."""
    return fit_centred(library.celer_path, task, pb="lasso", max_iter=1000)


def gram_alone(library: ModuleType, task: Task) -> Callable[[], Fit]:
    """Form X'X and fit nothing: the floor under every solver on tall data."""
    library.dsyrk(1.0, task.X, trans=1)
    return lambda: (np.zeros(0), np.zeros((0, 0)))


CONTESTANTS = {
    "fastreg": ("fastreg", fit_fastreg),
    "reference": ("fastreg.reference", fit_fastreg),
    "adelie": ("adelie", fit_adelie),
    "scikit-learn": ("sklearn.linear_model", fit_sklearn),
    "sklearn-precompute": ("sklearn.linear_model", fit_precomputed),
    "sklearn-lars": ("sklearn.linear_model", partial(fit_lars, gram=False)),
    "sklearn-lars-gram": ("sklearn.linear_model", partial(fit_lars, gram=True)),
    "celer": ("celer", fit_celer),
    "dsyrk": ("scipy.linalg.blas", gram_alone),
}


def resident_bytes(field: str) -> float:
    """Read a memory figure from Linux. `getrusage` would report the parent's peak instead."""
    status = Path("/proc/self/status")
    if not status.exists():
        return np.nan
    return 1024 * float(status.read_text().split(f"{field}:")[1].split()[0])


def read_matrix(folder: Path, order: Any, shape: tuple[int, int]) -> Any:
    """Load X without a temporary copy, which would hide a fit's peak memory."""
    values = np.fromfile(folder / "X")
    if not (folder / "indptr").exists():
        return values.reshape(shape, order=order)
    structure = [np.fromfile(folder / name, np.int32) for name in ("indices", "indptr")]
    layout = sparse.csc_matrix if order == "F" else sparse.csr_matrix
    return layout((values, *structure), shape=shape)


def serve(contestant: str, folder: Path, family: str, order: str, *sizes: str) -> None:
    """Answer requests until standard input closes."""
    replies, sys.stdout = sys.stdout, sys.stderr  # a library's prints must not pass for replies
    module, fit = CONTESTANTS[contestant]
    library = importlib.import_module(module)
    n, p, group_size = map(int, sizes)
    X, lambdas = read_matrix(folder, order, (n, p)), np.fromfile(folder / "lambdas")
    y = np.ascontiguousarray(np.fromfile(folder / "y").reshape(-1, n).T.squeeze())
    print("ready", file=replies, flush=True)
    for request in sys.stdin:
        tol, threads, budget = map(float, request.split())
        # Only data as users hold it is row-major, and only it is unscaled.
        task = Task(X, y, lambdas, family, group_size, order == "C", tol, int(threads))
        times: list[float] = []
        with threadpool_limits(task.threads or None):
            memory_before = resident_bytes("VmRSS")
            while sum(times) <= budget:
                start = time.perf_counter()
                read_result = fit(library, task)
                times.append(time.perf_counter() - start)
                if len(times) == 1:
                    extra_bytes = resident_bytes("VmHWM") - memory_before
                    print("fitted", file=replies, flush=True)
        intercepts, coefs = read_result()
        entries = sparse.coo_matrix(coefs)
        np.asarray(intercepts, float).tofile(folder / "intercepts")
        positions = np.int64(entries.row) * entries.shape[1] + entries.col
        np.array([entries.data, positions], float).tofile(folder / "coefs")
        print(min(times), extra_bytes, file=replies, flush=True)


if __name__ == "__main__":
    serve(sys.argv[1], Path(sys.argv[2]), *sys.argv[3:])
