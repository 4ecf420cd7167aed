"""The problems of the race: seeded generators, real data sets and a user's own file."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

Matrix = np.ndarray | sparse.csc_matrix | sparse.csr_matrix
Data = tuple[Matrix, np.ndarray]

N_LAMBDAS = 100
SIGNAL_TO_NOISE = 3


@dataclass(frozen=True)
class Penalty:
    """A sum of norms over runs of adjacent columns: for each output, or `joint`ly for all."""

    group_size: int
    joint: bool

    def _norms(self, values: np.ndarray) -> np.ndarray:
        blocks = values.reshape(*values.shape[:-1], -1, self.group_size)
        return np.sqrt(np.square(blocks).sum(axis=(-3, -1) if self.joint else -1, keepdims=True))

    def __call__(self, coefs: np.ndarray) -> np.ndarray:
        """Return the penalty of (..., outputs, columns) coefficients, at a lambda of 1."""
        return self._norms(coefs).sum(axis=(-3, -2, -1)) * np.sqrt(self.group_size)

    def dual_norm(self, gradients: np.ndarray) -> np.ndarray:
        """Return the smallest lambda that balances (..., outputs, columns) gradients."""
        return self._norms(gradients).max(axis=(-3, -2, -1)) / np.sqrt(self.group_size)


@dataclass(frozen=True)
class Problem:
    """What every contestant solves. `X` is `(raw_X - centres) / scales`, column-major."""

    name: str
    family: str
    penalty: Penalty
    X: Matrix
    y: np.ndarray  # (outputs, n): one response, several tasks, or an indicator for each class
    lambdas: np.ndarray
    raw_X: Matrix  # as users hold it: row-major and unscaled
    centres: np.ndarray
    scales: np.ndarray


@dataclass(frozen=True)
class Workload:
    """The recipe for a problem. `end` is the last lambda over the first."""

    source: Callable[[str], Data] | str  # a generator, or a file in the folder FASTREG_DATA
    end: float | None = None
    family: str = "gaussian"  # fastreg's, or "multi_task": Gaussian with a joint penalty
    group_size: int = 1

    def load(self, name: str) -> Problem | None:
        """Build the problem, or return None where its data file is absent."""
        penalty = Penalty(self.group_size, joint=self.family == "multi_task")
        if callable(self.source):
            X, y = self.source(self.family)
        else:
            file = Path(os.environ.get("FASTREG_DATA", ""), self.source)
            if not file.is_file():
                return None
            X, y = read_npz(file, "Y" if penalty.joint else "y")
        if self.family == "multinomial":
            y = y[:, None] == np.unique(y)
        y = np.atleast_2d(y.T).astype(float)
        n, p = X.shape
        scaled, centres, scales = standardize(X)
        lambda_max = penalty.dual_norm((y - y.mean(axis=1, keepdims=True)) @ scaled) / n
        end = self.end or (1e-4 if n > p else 1e-2)
        lambdas = lambda_max * np.geomspace(1, end, N_LAMBDAS)
        raw_X = X.tocsr() if sparse.issparse(X) else np.ascontiguousarray(X)
        return Problem(name, self.family, penalty, scaled, y, lambdas, raw_X, centres, scales)


def read_npz(file: Path, response: str) -> Data:
    """Read a response, and either `X` or the CSC parts `data`, `indices`, `indptr` and `shape`."""
    with np.load(file) as arrays:
        if "X" in arrays:
            X = arrays["X"]
        else:
            parts = arrays["data"], arrays["indices"], arrays["indptr"]
            X = sparse.csc_matrix(parts, shape=tuple(arrays["shape"]))
        return X.astype(float), arrays[response]


def standardize(X: Matrix) -> tuple[Matrix, np.ndarray, np.ndarray]:
    """Give columns unit variance, and centre them unless that would fill in a sparse matrix."""
    means = np.asarray(X.mean(axis=0)).ravel()
    if not sparse.issparse(X):
        scales = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1)
        return np.asfortranarray((X - means) / scales), means, scales
    variances = np.asarray(X.power(2).mean(axis=0)).ravel() - means**2
    scales = np.sqrt(np.where(variances > 0, variances, 1))
    return sparse.csc_matrix(X.multiply(1 / scales)), np.zeros_like(means), scales


def draw_response(columns: np.ndarray, family: str, rng: np.random.Generator) -> np.ndarray:
    """Draw y from normal effects of `columns`. Classes are the sign of a noisy latent response."""
    signal = columns @ rng.standard_normal(columns.shape[1])
    signal = (signal - signal.mean()) / signal.std() * np.sqrt(SIGNAL_TO_NOISE)
    if family == "binomial":
        unit_noise = rng.logistic(scale=np.sqrt(3) / np.pi, size=len(signal))
        return (signal + unit_noise > 0).astype(float)
    return signal + rng.standard_normal(len(signal))


def correlated(
    n: int, p: int, k: int, family: str, ar: float = 0, shared: float = 0, group_size: int = 1
) -> Data:
    """Normal columns, correlated by `ar` with their neighbours or by `shared` with all others.

    `k` groups of adjacent columns have effects.
    """
    rng = np.random.default_rng([n, p])
    columns = rng.standard_normal((p, n))
    for j in range(1, p):
        columns[j] = ar * columns[j - 1] + np.sqrt(1 - ar**2) * columns[j]
    X = (np.sqrt(1 - shared) * columns + np.sqrt(shared) * rng.standard_normal(n)).T
    effective = rng.choice(np.arange(p).reshape(-1, group_size), k, replace=False)
    y = draw_response(X[:, effective.ravel()], family, rng)
    # Real columns come in units of their own, which leaves standardize=True some work to do.
    return X * rng.lognormal(size=p) + rng.standard_normal(p), y


def word_counts(n: int, vocabulary: int, length: int, k: int, family: str) -> Data:
    """Counts of `length` words a row, drawn by Zipf's law. Unused words get no column."""
    rng = np.random.default_rng([n, vocabulary])
    frequencies = 1 / np.arange(1, vocabulary + 1)
    words = rng.choice(vocabulary, n * length, p=frequencies / frequencies.sum())
    columns = np.unique(words, return_inverse=True)[1]
    X = sparse.csc_matrix((np.ones(n * length), (np.repeat(np.arange(n), length), columns)))
    # Only common words carry effects: those of words seen once or twice could not be learnt.
    effective = X[:, rng.choice(vocabulary // 25, k, replace=False)].toarray()
    return X, draw_response(effective / effective.std(axis=0), family, rng)


WORKLOADS = {
    "small": Workload(partial(correlated, 200, 50, 10, ar=0.5), 1e-4),
    "wide": Workload(partial(correlated, 500, 50_000, 50, ar=0.5), 1e-2),
    "wide_equi": Workload(partial(correlated, 200, 20_000, 20, shared=0.5), 1e-2),
    "square": Workload(partial(correlated, 2_000, 2_000, 100, ar=0.9), 1e-3),
    "riboflavin": Workload("riboflavin.npz", 1e-2),
    "gasoline": Workload("gasoline.npz", 1e-3),
    "mice": Workload("mice.npz", 5e-2),
    "diamonds": Workload("diamonds.npz", 1e-4),
    "tall": Workload(partial(correlated, 100_000, 500, 50, ar=0.5), 1e-4),
    "sparse": Workload(partial(word_counts, 10_000, 50_000, 100, 100), 5e-2),
    "movie_review": Workload("movie_review.npz", 5e-2),
    "logit_wide": Workload(partial(correlated, 500, 20_000, 30, ar=0.5), 1e-2, "binomial"),
    "logit_tall": Workload(partial(correlated, 20_000, 200, 30, ar=0.5), 1e-3, "binomial"),
    "logit_golub": Workload("golub.npz", 1e-2, "binomial"),
    "logit_movie": Workload("movie_review.npz", 5e-2, "binomial"),
    "poisson": Workload("bikeshare.npz", family="poisson"),
    "multinomial": Workload("khan_srbct.npz", family="multinomial"),
    "multi_task": Workload("wheat.npz", family="multi_task"),
    "groups": Workload(partial(correlated, 500, 20_000, 10, ar=0.5, group_size=5), group_size=5),
}

# The sets whose geometric means are reported. Tall is in none: one dsyrk bounds everyone there.
DENSE = ["small", "wide", "wide_equi", "square", "riboflavin", "gasoline", "mice", "diamonds"]
SUITES = {
    "dense_eight": DENSE,
    "ten": [*DENSE, "sparse", "movie_review"],
    "logit_four": ["logit_wide", "logit_tall", "logit_golub", "logit_movie"],
}
