"""Every form of `cv`, as sets of training and held-out rows."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastreg._checks import integer, read_labels, refuse
from fastreg._types import Floats, Indices

FORMS = "a number of folds, a label for each row, (train, test) pairs, a splitter or 'loo'"


@dataclass
class Folds:
    """Unless `splits` lists them, each fold trains on all the rows that it does not hold out."""

    codes: Indices  # for each row, a fold that holds it out, or -1
    labels: NDArray  # the same, as the caller would know the folds
    splits: list[tuple[Indices, Indices]] | None = None

    @cached_property
    def tests(self) -> list[Indices]:
        if self.splits is not None:
            return [test for _, test in self.splits]
        return _rows_by_code(self.codes)

    def training_weights(self, fold: int, weights: Floats) -> Floats:
        if self.splits is None:
            weights = weights * (self.codes != fold)
        else:
            weights = weights * np.bincount(self.splits[fold][0], minlength=len(weights))
        return weights / weights.sum()

    def atoms(self, limit: int) -> tuple[list[Indices], NDArray, NDArray] | None:
        """At most `limit` sets of rows that no fold splits, and which each trains and tests on."""
        if self.splits is None:
            if len(self.tests) > limit or self.codes.min() < 0:
                return None
            held = np.eye(len(self.tests), dtype=bool)
            return self.tests, ~held, held
        n, codes = len(self.codes), np.zeros(len(self.codes), np.intp)
        for split in self.splits:
            train, test = (np.bincount(rows, minlength=n) for rows in split)
            codes = np.unique(4 * codes + 2 * train + test, return_inverse=True)[1]
            if max(train.max(), test.max()) > 1 or codes.max() >= limit:
                return None
        atoms = _rows_by_code(codes)
        firsts = [rows[0] for rows in atoms]
        member = np.array([[np.isin(firsts, rows) for rows in split] for split in self.splits])
        return atoms, member[:, 0], member[:, 1]


def _rows_by_code(codes: Indices) -> list[Indices]:
    order = codes.astype(np.min_scalar_type(-codes.max() - 2)).argsort(kind="stable")
    return np.split(order, np.bincount(codes + 1).cumsum()[:-1])[1:]


def shuffled(rows: Indices, seed: int, strata: Indices | None) -> Indices:
    """The rows in a random order, but with each stratum together."""
    rows = np.random.default_rng(seed).permutation(rows)
    return rows if strata is None else rows[strata[rows].argsort(kind="stable")]


def read_folds(
    cv: Any, data: tuple[Any, Any, Any], weights: Floats, seed: int, strata: Indices | None
) -> Folds:
    """`data` is X, y and the groups, as a splitter takes them."""
    n, counted = len(weights), weights.nonzero()[0]
    is_splitter = hasattr(cv, "split") and not isinstance(cv, str)
    if data[2] is not None and not is_splitter:
        raise ValueError("cv_groups needs a splitter as cv. Or pass a label for each row as cv")
    if is_splitter:
        folds = _from_splits(list(cv.split(*data)), n)
    elif isinstance(cv, str):
        if cv != "loo":
            raise ValueError(f"cv must be {FORMS}, not {cv!r}")
        codes = np.where(weights > 0, (weights > 0).cumsum() - 1, -1)
        folds = Folds(codes, codes)
    elif isinstance(cv, Integral):
        count = integer("cv", cv, 2)
        if count > len(counted):
            raise ValueError(f"cv={count} needs that many rows, but only {len(counted)} count")
        codes = np.arange(n) % count
        codes[shuffled(counted, seed, strata)] = codes[: len(counted)].copy()
        folds = Folds(codes, codes)
    elif not np.iterable(cv):
        raise TypeError(f"cv must be {FORMS}, not {cv!r}")
    else:
        items = cv if hasattr(cv, "__len__") else list(cv)
        is_pairs = isinstance(next(iter(items), None), tuple | list | np.ndarray)
        folds = _from_splits(list(items), n) if is_pairs else _from_labels(items, n)
    _check_weights(folds, weights)
    return folds


def _from_labels(values: Any, n: int) -> Folds:
    names, codes = read_labels("cv", values, n, "row")
    return Folds(codes, names[codes])


def _from_splits(pairs: list[Any], n: int) -> Folds:
    splits, codes = [], np.full(n, -1)
    for fold, pair in enumerate(pairs):
        if len(pair) != 2:
            raise ValueError(f"cv must be {FORMS}, but its item {fold} is not a pair")
        train, test = (_rows(f"cv's fold {fold}", rows, n) for rows in pair)
        codes[test] = fold
        splits.append((train, test))
    return Folds(codes, codes, splits)


def _rows(name: str, values: Any, n: int) -> Indices:
    rows = np.asarray(values)
    if rows.dtype == bool and rows.shape == (n,):
        return rows.nonzero()[0]
    if rows.ndim != 1 or rows.dtype.kind not in "iu" or not len(rows):
        raise ValueError(f"{name} must list some training rows and some test rows, by position")
    refuse(name, rows, (rows < 0) | (rows >= n), f"rows from 0 to {n - 1}")
    return rows.astype(np.intp)


def _check_weights(folds: Folds, weights: Floats) -> None:
    held = folds.codes[weights > 0]
    if held.max() < 0:
        raise ValueError("cv holds out no row that has weight")
    if folds.splits is None and held.min() == held.max():
        raise ValueError("cv needs at least 2 folds that have weight")
    for fold, (train, _) in enumerate(folds.splits or []):
        if not weights[train].any():
            raise ValueError(f"cv's fold {fold} trains on no row that has weight")
