"""Training and held-out error against model size."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fastreg._checks import flag, integer, number, per_row, read_weights
from fastreg._problem.folds import Folds, read_folds
from fastreg._threads import Team, usable_cores
from fastreg._types import EPSILON, Floats, Indices
from fastreg.complexity.families import read_family
from fastreg.complexity.inputs import Columns, read_inputs
from fastreg.complexity.nested import nested_fits
from fastreg.complexity.results import Curve, FeatureModel


class Rows(NamedTuple):
    X: Floats
    y: Floats

    def take(self, rows: Any) -> "Rows":
        return Rows(self.X[rows], self.y[rows])


class Fit(NamedTuple):
    coef: Floats
    intercept: float
    norm: float
    train: float
    test: float


def curve(
    X: Any, y: Any, features: Any, cv: Any = None, test: Any = None, lam: float = 0, *,
    sizes: Any = None, standardize: bool = False, cv_groups: Any = None, seed: int = 0,
    n_threads: int | None = None,
) -> Curve:  # fmt: skip
    """Fits `features` of X at many sizes, and scores each by `cv` or on `test=(X_test, y_test)`.

    Each fit is `fastreg.ridge(features(X, size), y, lam, standardize=standardize)`: at `lam=0`,
    least squares, of least norm if there are several. A feature map's own size is the largest,
    unless `sizes` lists them. Its class needs `sizes`, as does a function of an array and a size,
    which must treat each row on its own.
    """
    lam, standardize = number("lam", lam), flag("standardize", standardize)
    seed = integer("seed", seed, 0)
    n_threads = usable_cores() if n_threads is None else integer("n_threads", n_threads, 1)
    if cv is not None and test is not None:
        raise ValueError("give cv or test, but not both")
    inputs, columns, paired = read_inputs(X, y=y, cv=cv, cv_groups=cv_groups)
    n, y, cv, cv_groups = len(inputs), paired["y"], paired["cv"], paired["cv_groups"]
    data = Rows(inputs, per_row("y", y, n))
    held_out = data.take(slice(0)) if test is None else _read_test(test, columns)
    folds, counts = None, [n]
    if cv is not None or cv_groups is not None:
        folds = read_folds(cv, (X, y, cv_groups), read_weights(None, n), seed, None)
        counts.append(int(np.median([len(train) for train, _ in _splits(folds)])))
    family, given = read_family(features, sizes, columns.count, counts, n + len(held_out.y))
    rising, order = np.unique(given, return_inverse=True)

    def fit_sizes(train: Rows, other: Rows) -> Iterator[Fit]:
        for F, F_other, widths in family.nests(train.X, other.X, rising):
            with team.blas(F.size * min(F.shape) / 10):
                for coef, intercept, norm in nested_fits(F, train.y, widths, lam, standardize):
                    team.checkpoint()
                    error = _error(F, coef, train.y - intercept)
                    other_error = _error(F_other, coef, other.y - intercept)
                    yield Fit(coef, intercept, norm, error, other_error)

    with Team(n_threads) as team:
        fits = list(fit_sizes(data, held_out))
        scores, se = None if test is None else np.array([fit.test for fit in fits]), None
        if folds is not None:
            losses = [
                [fit.test for fit in fit_sizes(data.take(train), data.take(rows))]
                for train, rows in _splits(folds)
            ]
            scores, se = _mean_and_se(np.array(losses), [len(rows) for rows in folds.tests])

    model = None
    if scores is not None or len(rising) == 1:
        rounding = EPSILON * data.y.var()  # which alone would pick the winner among exact fits
        best = 0 if scores is None else int(np.argmax(scores <= scores.min() + rounding))
        model = FeatureModel(
            family.fitted(inputs), int(rising[best]), fits[best].coef, fits[best].intercept, columns
        )
    widths = np.array([len(fit.coef) for fit in fits])
    return Curve(
        sizes=given,
        widths=widths[order],
        train=np.array([fit.train for fit in fits])[order],
        test=None if scores is None else scores[order],
        se=None if se is None else se[order],
        norm=np.array([fit.norm for fit in fits])[order],
        threshold=family.threshold(n, rising, widths),
        fold_threshold=None if folds is None else family.threshold(counts[1], rising, widths),
        size_name=family.size_name,
        _best=model,
    )


def _read_test(test: Any, columns: Columns) -> Rows:
    if not isinstance(test, tuple | list) or len(test) != 2:
        raise TypeError("test must be a pair, (X_test, y_test)")
    try:
        inputs, paired = columns.read_with(test[0], {"y": test[1]})
        return Rows(inputs, per_row("y", paired["y"], len(inputs)))
    except (TypeError, ValueError) as error:
        raise type(error)(f"in test, {error}") from None


def _splits(folds: Folds) -> Iterator[tuple[Indices, Indices]]:
    for fold, test in enumerate(folds.tests):
        yield np.arange(len(folds.codes)).repeat(folds.training_counts(fold)), test


def _error(features: Floats, coef: Floats, target: Floats) -> float:
    """The mean squared error, which is inf where a polynomial overflows far from its range."""
    residuals = target - features[:, : len(coef)] @ coef
    error = residuals @ residuals / len(residuals)
    return np.inf if np.isnan(error) else float(error)


def _mean_and_se(losses: Floats, counts: list[int]) -> tuple[Floats, Floats]:
    mean = np.average(losses, axis=0, weights=counts)
    spread = np.average((losses - mean) ** 2, axis=0, weights=counts)
    return mean, np.sqrt(spread / (len(counts) - 1 or np.nan))
