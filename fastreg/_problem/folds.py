"""Every form of `cv`, as sets of training and held-out rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastreg._checks import brief, integer, read_labels, refuse
from fastreg._design.labels import refuse_other_orders
from fastreg._types import Floats, Indices

FORMS = "a number of folds, a label for each row, (train, test) pairs, a splitter or 'loo'"


@dataclass
class Folds:
    """Unless `splits` lists them, each fold trains on all the rows that it does not hold out."""

    codes: Indices  # for each row, a fold that holds it out, or -1
    labels: NDArray  # the same, as the caller would know the folds
    splits: list[tuple[Indices | None, Indices]] | None = None  # None trains on all the others

    @cached_property
    def tests(self) -> list[Indices]:
        if self.splits is not None:
            return [test for _, test in self.splits]
        return _rows_by_code(self.codes)

    def training_counts(self, fold: int) -> NDArray:
        """How often the fold trains on each row."""
        if self.splits is None:
            return self.codes != fold
        (train, test), n = self.splits[fold], len(self.codes)
        return _counts(test, n) == 0 if train is None else _counts(train, n)

    def training_weights(self, fold: int, weights: Floats) -> Floats:
        weights = weights * self.training_counts(fold)
        return weights / weights.sum()

    def atoms(self, limit: int) -> tuple[list[Indices], NDArray, NDArray] | None:
        """At most `limit` sets of rows that no fold splits, and which each trains and tests on."""
        if self.splits is None:
            parts = self.tests
            if self.codes.min() < 0:
                parts = [*parts, np.flatnonzero(self.codes < 0)]
            if len(parts) > limit:
                return None
            held = np.eye(len(self.tests), len(parts), dtype=bool)
            return parts, ~held, held
        codes, roles = np.zeros(len(self.codes), np.intp), np.zeros((0, 1), np.int8)
        for fold, rows in enumerate(self.tests):
            train, test = self.training_counts(fold), _counts(rows, len(codes))
            if max(train.max(), test.max()) > 1:
                return None
            codes = 4 * codes + 2 * train + test
            used = np.bincount(codes).nonzero()[0]
            if len(used) > limit:
                return None
            codes, roles = used.searchsorted(codes), np.vstack([roles[:, used // 4], used % 4])
        return _rows_by_code(codes), roles >= 2, roles % 2 == 1


def _counts(rows: Indices, n: int) -> Indices:
    return np.bincount(rows, minlength=n)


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
    is_splitter = hasattr(cv, "split") and not isinstance(cv, str | bytes | type)
    if data[2] is not None and not is_splitter:
        raise ValueError("cv_groups needs a splitter as cv. Or pass a label for each row as cv")
    if is_splitter:
        folds = _from_splits(_split(cv, data), data[0], n)
    elif isinstance(cv, str | bytes):
        if cv != "loo":
            raise ValueError(f"cv must be {FORMS}, not {brief(cv)}")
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
        raise TypeError(f"cv must be {FORMS}, not {brief(cv)}")
    else:
        items: Any = cv if hasattr(cv, "__len__") else list(cv)
        if not len(items):
            raise ValueError(f"cv must be {FORMS}, but it is empty. A generator serves only once")
        is_column = tuple(getattr(items, "shape", ())[1:]) == (1,)
        is_pairs = not is_column and isinstance(next(iter(items)), tuple | list | np.ndarray)
        folds = _from_splits(items, data[0], n) if is_pairs else _from_labels(items, n)
    _check_weights(folds, weights)
    return folds


def _from_labels(values: Any, n: int) -> Folds:
    names, codes = read_labels("cv", values, n, "row")
    labels = names[codes]
    if names.dtype.kind in "if" and -1 in names:  # never held out, as in a path's `cv.folds`
        codes = np.where(labels == -1, -1, codes - (labels > -1))
    return Folds(codes, labels)


def _split(splitter: Any, data: tuple[Any, Any, Any]) -> Iterator[Any]:
    try:
        yield from splitter.split(*data)
    except ValueError as error:
        groups = "no cv_groups" if data[2] is None else "these cv_groups"
        raise ValueError(f"cv cannot split the rows, with {groups}: {error!s:.300}") from error


def _from_splits(pairs: Iterable[Any], X: Any, n: int) -> Folds:
    splits: list[tuple[Indices | None, Indices]] = []
    codes = np.full(n, -1)
    for fold, pair in enumerate(pairs):
        if not hasattr(pair, "__len__") or len(pair) != 2:
            raise ValueError(f"cv must be {FORMS}, but its item {fold} is not a pair")
        train, test = (_rows(f"cv's fold {fold}", rows, X, n) for rows in pair)
        codes[test] = fold
        is_the_rest = (_counts(train, n) + _counts(test, n) == 1).all()
        splits.append((None if is_the_rest else train, test))
    return Folds(codes, codes, splits)


def _rows(name: str, values: Any, X: Any, n: int) -> Indices:
    rows = np.asarray(values)
    if rows.dtype == bool and rows.shape == (n,):
        refuse_other_orders({"X": X, "mask": values})
        rows = rows.nonzero()[0]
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
    for fold in range(len(folds.splits or [])):
        if not weights @ folds.training_counts(fold):
            raise ValueError(f"cv's fold {fold} trains on no row that has weight")
