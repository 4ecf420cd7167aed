"""What y is taken for."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import fastreg as fr

X = np.repeat([[0.0], [1.0]], 3, axis=0)


def encoded(values):
    return pa.chunked_array([pa.array(values).dictionary_encode()])


@pytest.mark.parametrize("shares", [(0.2, 0.6), (0, 0.25), (0.5, 1), (0.3, 0.3)])
@pytest.mark.parametrize("form", [np.array, lambda y: [Decimal(str(share)) for share in y]])
def test_two_shares_are_not_labels(shares, form):
    y = np.repeat(shares, 3)
    model = fr.lasso(X, form(y), 1e-7, family="binomial")
    assert model.classes is None
    assert_allclose(model.predict(X), y, atol=1e-4)


@pytest.mark.parametrize("labels", [(0.0, 1.0), (-1.0, 1.0), (0.5, 1.5)])
def test_other_pairs_are_labels(labels):
    assert tuple(fr.lasso(X, np.repeat(labels, 3), 0.1, family="binomial").classes) == labels


@pytest.mark.parametrize(
    "form",
    [
        encoded,
        lambda values: pa.table({"y": encoded(values)}),
        lambda values: pd.Series(pd.arrays.ArrowExtensionArray(encoded(values))),
        lambda values: pl.from_arrow(encoded(values)),
        pd.Categorical,
        lambda values: [np.nan if value is None else value for value in values],
    ],
)
@pytest.mark.parametrize("values", [[*"abab", None, "a"], [1, 2, 1, 2, None, 1]])
def test_a_null_is_no_label_or_number(form, values):
    y = form(values)
    calls = [
        lambda: fr.lasso(X, y, 0.1, family="multinomial"),
        lambda: fr.lasso(X, y, 0.1, family="binomial"),
        lambda: fr.lasso_path(X, X[:, 0], cv=y),
        lambda: fr.lasso(np.eye(6), X[:, 0], 0.1, groups=y),
    ]
    if values[0] == 1:
        calls += [lambda: fr.lasso(X, y, 0.1), lambda: fr.lasso(X, X, 0.1, sample_weight=y)]
    for call in calls:
        with pytest.raises((ValueError, TypeError), match=r"(index|row) 4"):
            call()


@pytest.mark.parametrize("kind", [int, float, str])
def test_a_class_for_each_row_is_refused(kind):
    with pytest.raises(ValueError, match="10000 different values"):
        fr.lasso(np.ones((10_000, 1)), np.arange(10_000).astype(kind), 0.1, family="multinomial")
